#include <sstream>

#include "fuzz/mutations.h"
#include "glueball/interop/mxnet/arrays.h"

namespace glueball::fuzz {

void read(const std::string& contents) {
  std::istringstream stream(contents);
  for (const io::NamedTensor& named : mxnet::load_arrays(stream)) {
    touch(named.tensor);
  }
}

std::string mutate(std::string contents, Random& random) {
  return mutate_bytes(std::move(contents), random);
}

}  // namespace glueball::fuzz
