#include "glueball/data/idx.h"

#include <gtest/gtest.h>
#include <zlib.h>

#include "support/errors.h"
#include "support/files.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

using namespace std::string_literals;

// The int16 array [[1, -2, 258]].
const std::string small_file = "\0\0\x0b\2"s + "\0\0\0\1\0\0\0\3"s + "\0\1\xff\xfe\1\2"s;

class Idx : public ::testing::Test {
 protected:
  std::string gzipped(const std::string& bytes) {
    gzFile file = gzopen(path.c_str(), "wb");
    gzwrite(file, bytes.data(), bytes.size());
    gzclose(file);
    return read_bytes(path);
  }
  Tensor load(const std::string& bytes) {
    write_bytes(path, bytes);
    return data::load_idx(path);
  }

  TemporaryFolder folder;
  std::string path = folder / "données 1.idx";
};

TEST_F(Idx, ReadsBigEndianElementsGzippedOrNot) {
  EXPECT_TRUE(holds(load(small_file), {1, 3}, {1, -2, 258}));
  EXPECT_TRUE(same_bits(load(gzipped(small_file)), load(small_file)));
  EXPECT_TRUE(same_bits(load("\0\0\x0d\0\x3f\xc0\0\0"s), asarray(1.5F)));
}

TEST_F(Idx, RefusesEveryTruncation) {
  for (const std::string& whole : {small_file, gzipped(small_file)}) {
    for (std::size_t length = 0; length < whole.size(); ++length) {
      EXPECT_TRUE(raises<FormatError>([&] { load(whole.substr(0, length)); }, {path, "truncated"}))
          << length << " of " << whole.size();
    }
  }
}

TEST_F(Idx, NamesTheFileAndTheCause) {
  EXPECT_TRUE(raises<FileError>([&] { data::load_idx(path); }, {path, "No such file"}));
  EXPECT_TRUE(raises<FileError>([&] { data::load_idx(folder / ""); }, {"directory"}));
  EXPECT_TRUE(raises<FormatError>([&] { load("<html>"); }, {path, "not an IDX file"}));
  EXPECT_TRUE(raises<FormatError>([&] { load(small_file + "x"); }, {"goes on after"}));
  std::string flipped = gzipped(small_file);
  flipped[flipped.size() - 6] ^= 1;
  EXPECT_TRUE(raises<FormatError>([&] { load(flipped); }, {"damaged"}));
}

TEST_F(Idx, DoesNotTrustTheHeadersSizes) {
  EXPECT_TRUE(
      raises<FormatError>([&] { load("\0\0\x0e\2\xff\xff\xff\xff\0\0\xff\xff"s); }, {"truncated"}));
  EXPECT_TRUE(raises<FormatError>([&] { load("\0\0\x08\2"s + std::string(8, '\xff')); },
                                  {path, "more than"}));
}

}  // namespace
}  // namespace glueball::testing
