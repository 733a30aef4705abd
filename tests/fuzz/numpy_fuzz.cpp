#include "fuzz/mutations.h"
#include "glueball/io/npy.h"

namespace glueball::fuzz {

void read(const std::string& contents) {
  if (!contents.starts_with("PK")) {
    touch(io::load_npy(as_file("array.npy", contents)));
    return;
  }
  for (const io::NamedTensor& named : io::load_npz(as_file("arrays.npz", contents))) {
    touch(named.tensor);
  }
}

std::string mutate(std::string contents, Random& random) {
  return contents.starts_with("PK") ? mutate_bytes(std::move(contents), random)
                                    : mutate_with_header(std::move(contents), 8, 2, random);
}

}  // namespace glueball::fuzz
