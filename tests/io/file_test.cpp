#include "glueball/io/file.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "support/errors.h"
#include "support/files.h"

namespace glueball::testing {
namespace {

using Names = std::vector<std::string>;

class Files : public ::testing::Test {
 protected:
  Files() { write_bytes(path, "old"); }

  static void write(const std::string& target, const std::string& text = "new") {
    io::write_file(target, [&](std::ostream& stream) { stream << text << '\n'; });
  }
  void expect_untouched() const {
    EXPECT_EQ(read_bytes(path), "old");
    EXPECT_EQ(folder.list(), Names{"é model"});
  }

  TemporaryFolder folder;
  std::string path = folder / "é model";
};

TEST_F(Files, TheOldContentsStayUntilTheWriteIsComplete) {
  io::write_file(path, [&](std::ostream& stream) {
    stream << "new" << std::flush;
    EXPECT_EQ(read_bytes(path), "old");
  });
  EXPECT_EQ(read_bytes(path), "new");
  EXPECT_EQ(folder.list(), Names{"é model"});
}

TEST_F(Files, AnExceptionLeavesTheOldFileAndNothingElse) {
  const auto give_up = [](std::ostream& stream) {
    stream << "half";
    throw ValueError("gave up");
  };
  EXPECT_TRUE(raises<ValueError>([&] { io::write_file(path, give_up); }, {"gave up"}));
  expect_untouched();
}

TEST_F(Files, RunningOutOfRoomLeavesTheOldFileAndNothingElse) {
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  // One write fails when it is flushed, and the other at once.
  for (const int size : {200, 100'000}) {
    setrlimit(RLIMIT_FSIZE, &small);
    const auto result =
        raises<FileError>([&] { write(path, std::string(size, 'x')); }, {path, "too large"});
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_TRUE(result);
    expect_untouched();
  }
  std::signal(SIGXFSZ, handler);
}

TEST_F(Files, LinksAndPermissionsSurviveAWrite) {
  ASSERT_EQ(chmod(path.c_str(), 0640), 0);
  ASSERT_EQ(symlink(path.c_str(), (folder / "link").c_str()), 0);
  write(folder / "link");
  EXPECT_EQ(read_bytes(path), "new\n");
  struct stat status = {};
  stat(path.c_str(), &status);
  EXPECT_EQ(status.st_mode & ACCESSPERMS, 0640);
}

TEST_F(Files, WhatIsNoFileIsRefusedWithTheReason) {
  const auto read = [](const std::string& source) { io::read_file(source, [](std::istream&) {}); };
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_TRUE(raises<FileError>([&] { read(folder / "absent"); }, {"absent", "No such file"}));
  EXPECT_TRUE(raises<FileError>([&] { read(folder / "."); }, {folder / ".", "directory"}));
  EXPECT_TRUE(raises<FileError>([&] { write(folder / "no/file"); }, {"no/file", "No such file"}));
  EXPECT_TRUE(raises<FileError>([&] { write(folder / "."); }, {"directory"}));
  EXPECT_TRUE(raises<FileError>([&] { write(folder / "pipe"); }, {"pipe", "not a regular file"}));
}

}  // namespace
}  // namespace glueball::testing
