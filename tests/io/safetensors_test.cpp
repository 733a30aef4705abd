#include "glueball/io/safetensors.h"

#include <sstream>

#include "glueball/ops/shape.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

using namespace std::string_literals;

std::string file_of(const std::string& header, const std::string& data = "") {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + header + data;
}

std::string entry(const std::string& name, const std::string& shape, const std::string& offsets,
                  const std::string& dtype = "U8") {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":[)" + shape +
         R"(],"data_offsets":[)" + offsets + "]}";
}

io::Safetensors load(const std::string& bytes) {
  std::istringstream stream(bytes);
  return io::load_safetensors(stream, "weights.bin");
}

std::string save(const io::Safetensors& contents) {
  std::ostringstream stream;
  io::save_safetensors(stream, contents, "weights.bin");
  return stream.str();
}

::testing::AssertionResult is_refused(const std::string& bytes, std::string_view cause) {
  return raises<FormatError>([&] { load(bytes); }, {"weights.bin", cause});
}

TEST(Safetensors, EveryDTypeKeepsItsBitsAndItsPlace) {
  io::Safetensors contents = {.metadata = {{"note", "a \"quoted\"\né"}}};
  for (const DType dtype : all_dtypes) {
    const std::string name(to_string(dtype));
    const Tensor matrix = to_tensor({{2, 3}, {0, 1, 2.5, 3, 40, 100}}, dtype);
    contents.tensors.push_back({name, matrix});
    contents.tensors.push_back({name + ".strided", transpose(matrix)});
    contents.tensors.push_back({name + ".empty", sample({0, 3}, 1, dtype)});
    contents.tensors.push_back({name + ".scalar", to_tensor({{}, {7}}, dtype)});
  }
  const TemporaryFolder folder;
  io::save_safetensors(folder / "all", contents);
  const io::Safetensors loaded = io::load_safetensors(folder / "all");
  EXPECT_EQ(loaded.metadata, contents.metadata);
  ASSERT_EQ(loaded.tensors.size(), contents.tensors.size());
  for (std::size_t i = 0; i < loaded.tensors.size(); ++i) {
    EXPECT_EQ(loaded.tensors[i].name, contents.tensors[i].name);
    EXPECT_TRUE(same_bits(loaded.tensors[i].tensor, contents.tensors[i].tensor));
  }
}

TEST(Safetensors, TheHeaderIsPaddedAndWideElementsComeFirst) {
  const io::Safetensors contents = {{{"a", asarray<std::uint8_t>({7})}, {"b", asarray(1.F)}}};
  const std::string header =
      '{' + entry("a", "1", "4,5") + ',' + entry("b", "", "0,4", "F32") + "}       ";
  EXPECT_EQ(save(contents), file_of(header, "\0\0\x80\x3f\x07"s));
}

TEST(Safetensors, AnyNonZeroByteIsTrue) {
  const auto loaded = load(file_of('{' + entry("a", "2", "0,2", "BOOL") + '}', "\0\xff"s));
  EXPECT_TRUE(holds(loaded.tensors[0].tensor, {2}, {0, 1}));
}

TEST(Safetensors, AStreamThatCannotSeekIsRead) {
  struct Pipe : std::stringbuf {
    using std::stringbuf::stringbuf;
    pos_type seekoff(off_type, std::ios::seekdir, std::ios::openmode) override { return -1; }
  } pipe(save({{{"a", asarray({1, 2})}}}));
  std::istream stream(&pipe);
  EXPECT_TRUE(holds(io::load_safetensors(stream).tensors[0].tensor, {2}, {1, 2}));
}

TEST(Safetensors, AFileCutAnywhereIsCalledTruncated) {
  const std::string whole = save({{{"a", sample({3}, 1)}, {"b", sample({2}, 2)}}});
  EXPECT_TRUE(is_refused("", "empty"));
  for (std::size_t size = 1; size < whole.size(); ++size) {
    EXPECT_TRUE(is_refused(whole.substr(0, size), "truncated")) << size;
  }
}

TEST(Safetensors, OtherKindsOfFileAreRefused) {
  EXPECT_TRUE(is_refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"));
  EXPECT_TRUE(is_refused("\x89HDF\r\n\x1a\n", "an HDF5 file"));
  EXPECT_TRUE(is_refused(std::string("GGUF\3\0\0\0", 8), "a GGUF file"));
  EXPECT_TRUE(is_refused("<!DOCTYPE html>", "not a safetensors file"));
  EXPECT_TRUE(is_refused(file_of("[]"), "expected an object"));
  EXPECT_TRUE(is_refused(file_of("{"), "invalid JSON"));
  EXPECT_TRUE(is_refused(file_of(std::string(100'000, '[')), "nested"));
  EXPECT_TRUE(is_refused(file_of(R"({"__metadata__":{"a":1}})"), "expected a string"));
}

TEST(Safetensors, DamagedEntriesAreRefusedWithTheCause) {
  const std::string first = entry("a", "2", "0,2") + ',';
  const std::vector<std::pair<std::string, std::string>> cases = {
      {first + entry("b", "3", "1,4"), "b: its data overlaps"},
      {first + entry("b", "1", "3,4"), "b: its data follows a gap"},
      {first + entry("a", "2", "2,4"), "\"a\" appears twice"},
      {entry("a", "2", "0,2"), "2 bytes belong to no tensor"},
      {entry("a", "4", "-4,0"), "offsets"},
      {entry("a", "4", "0,4,8"), "offsets"},
      {entry("a", "5", "0,4"), "do not span the 5 bytes"},
      {entry("a", "4", "0,18446744073709551615"), "fits int64"},
      {entry("a", "1099511627776", "0,1099511627776"), "truncated"},
      {entry("a", "4294967296,4294967296", "0,0"), "more than"},
      {entry("a", "-2,-2", "0,4"), "negative"},
      {entry("a", "4", "0,4", "F8_E4M3"), "a: the dtype \"F8_E4M3\""},
      {entry("a\xff", "4", "0,4"), "UTF-8"},
      {R"("a":{"dtype":"U8"})", "\"shape\" is missing"},
  };
  for (const auto& [entries, cause] : cases) {
    EXPECT_TRUE(is_refused(file_of('{' + entries + '}', "1234"), cause));
  }
}

TEST(Safetensors, WhatCouldNotBeReadBackIsNotWritten) {
  const Tensor x = asarray(1.F);
  EXPECT_TRUE(raises<FormatError>([&] { save({{{"a", x}, {"a", x}}}); }, {"\"a\"", "twice"}));
  EXPECT_TRUE(raises<FormatError>([&] { save({{{"__metadata__", x}}}); }, {"reserved"}));
  EXPECT_TRUE(raises<FormatError>([&] { save({{{"a\xff", x}}}); }, {"weights.bin", "UTF-8"}));
  EXPECT_TRUE(raises<FormatError>([&] { save({{{"a", Tensor()}}}); }, {"a: ", "undefined"}));
}

}  // namespace
}  // namespace glueball::testing
