#include <sstream>

#include "fuzz/graphs.h"
#include "fuzz/mutations.h"
#include "glueball/io/safetensors.h"

namespace glueball::fuzz {

void read(const std::string& contents) {
  std::istringstream stream(contents);
  for (const io::NamedTensor& named : io::load_safetensors(stream).tensors) {
    touch(named.tensor);
  }
  run_model(contents);
}

std::string mutate(std::string contents, Random& random) {
  return mutate_with_header(std::move(contents), 0, 8, random);
}

}  // namespace glueball::fuzz
