#include "glueball/io/progress.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "support/errors.h"

namespace glueball::testing {
namespace {

TEST(ProgressBar, DrawsOnATerminal) {
  const int screen = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_TRUE(screen >= 0 && grantpt(screen) == 0 && unlockpt(screen) == 0);
  std::FILE* terminal = std::fopen(ptsname(screen), "w");
  ASSERT_NE(terminal, nullptr);
  ProgressBar("epoch 1", 4, terminal).advance("loss 0.5");
  std::array<char, 256> shown{};
  ASSERT_GT(read(screen, shown.data(), shown.size() - 1), 0);
  EXPECT_TRUE(mentions(shown.data(), {"epoch 1 [######                  ] 1/4", "loss 0.5"}));
  std::fclose(terminal);
  close(screen);
}

TEST(ProgressBar, WritesNothingToAFile) {
  std::FILE* file = std::tmpfile();
  ProgressBar("epoch 1", 4, file).advance("loss 0.5");
  EXPECT_EQ(std::ftell(file), 0);
  std::fclose(file);
}

}  // namespace
}  // namespace glueball::testing
