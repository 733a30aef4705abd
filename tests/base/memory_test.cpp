#include "glueball/base/memory.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <vector>

namespace glueball::testing {
namespace {

TEST(Blocks, KeepTheirContentsWhileOthersAreReusedAndReleased) {
  std::mt19937 random(1);
  std::vector<Buffer> buffers(16);
  for (int round = 0; round < 1000; ++round) {
    const std::size_t index = random() % buffers.size();
    Buffer& buffer = buffers[index];
    const std::vector<char> expected(buffer.size(), static_cast<char>(index + 1));
    ASSERT_TRUE(expected.empty() ||
                std::memcmp(buffer.data(), expected.data(), buffer.size()) == 0);
    const std::size_t limit = std::size_t{8192} << random() % 8;
    buffer = Buffer(1 + random() % limit);
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(buffer.data()) % block_alignment, 0);
    std::memset(buffer.data(), static_cast<int>(index + 1), buffer.size());
  }
}

}  // namespace
}  // namespace glueball::testing
