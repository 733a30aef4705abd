#include "glueball/symbol/inference.h"

#include <span>
#include <vector>

namespace glueball::symbol {
namespace {

void require_same(TypeInference& types, std::span<const Port> ports) {
  for (const Port known : ports) {
    if (const std::optional<DType> dtype = types.get(known)) {
      for (const Port port : ports) {
        types.require(port, *dtype);
      }
      return;
    }
  }
}

}  // namespace

void TypeInference::same(std::initializer_list<Port> ports) { require_same(*this, ports); }

void TypeInference::all_same() {
  std::vector<Port> ports;
  for (int i = 0; i < operand_count() + output_count(); ++i) {
    ports.push_back(i < operand_count() ? operand(i) : output(i - operand_count()));
  }
  require_same(*this, ports);
}

}  // namespace glueball::symbol
