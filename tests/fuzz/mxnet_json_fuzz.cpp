#include "fuzz/graphs.h"
#include "fuzz/mutations.h"

namespace glueball::fuzz {

void read(const std::string& contents) { run_model(contents, {.fresh_weights = true}); }

std::string mutate(std::string contents, Random& random) {
  return mutate_text(std::move(contents), random);
}

}  // namespace glueball::fuzz
