#include "glueball/nn/sequential.h"

#include "glueball/base/fail.h"

namespace glueball::nn {

Block& Sequential::operator[](std::int64_t index) const {
  const std::int64_t count = std::ssize(children());
  if (index < -count || index >= count) {
    fail<IndexError>("Sequential: there is no layer {} among {}", index, count);
  }
  return *children()[index < 0 ? index + count : index].block;
}

Tree Sequential::forward_tree(const Arguments& arguments) {
  if (children().empty()) {
    return arguments.bind(label(), {"x"})[0];
  }
  Tree result = children().front().block->call(arguments);
  for (std::size_t i = 1; i < size(); ++i) {
    result = children()[i].block->call({.positional = {std::move(result)}});
  }
  return result;
}

// After a removal the number of layers may be a name that is in use.
std::string Sequential::next_name() const {
  for (std::size_t number = size();; ++number) {
    std::string name = std::to_string(number);
    if (std::none_of(children().begin(), children().end(),
                     [&](const Child& child) { return child.name == name; })) {
      return name;
    }
  }
}

}  // namespace glueball::nn
