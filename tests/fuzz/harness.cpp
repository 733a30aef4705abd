#include "fuzz/harness.h"

#include <algorithm>
#include <new>

#include "glueball/base/error.h"
#include "support/files.h"

namespace glueball::fuzz {

bool succeeds(FunctionRef<void()> action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

std::string as_file(std::string_view name, std::string_view contents) {
  static const testing::TemporaryFolder folder;
  testing::write_bytes(folder / name, contents);
  return folder / name;
}

void touch(const Tensor& tensor) {
  if (tensor.defined() && tensor.size() < 1 << 16) {
    tensor.to_vector<double>();
  }
}

}  // namespace glueball::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  glueball::fuzz::succeeds([&] { glueball::fuzz::read({data, size}); });
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  glueball::fuzz::Random random(seed);
  return glueball::fuzz::mutate({data, size}, random).copy(data, capacity);
}
