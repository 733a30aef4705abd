#include "fuzz/mutations.h"
#include "glueball/data/idx.h"

namespace glueball::fuzz {

void read(const std::string& contents) { touch(data::load_idx(as_file("array.idx", contents))); }

std::string mutate(std::string contents, Random& random) {
  return mutate_bytes(std::move(contents), random);
}

}  // namespace glueball::fuzz
