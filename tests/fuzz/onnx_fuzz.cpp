#include "fuzz/graphs.h"
#include "fuzz/mutations.h"

namespace glueball::fuzz {

void read(const std::string& contents) { run_model(contents); }

std::string mutate(std::string contents, Random& random) {
  return mutate_message(std::move(contents), random);
}

}  // namespace glueball::fuzz
