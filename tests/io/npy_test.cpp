#include "glueball/io/npy.h"

#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/tensors.h"

// The Python tests exchange files with NumPy itself.

namespace glueball::testing {
namespace {

using namespace std::string_literals;

class Npy : public ::testing::Test {
 protected:
  Tensor load(const std::string& header, const std::string& data) const {
    write_bytes(file, "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data);
    return io::load_npy(file);
  }

  const TemporaryFolder folder;
  const std::string file = folder / "arrays";
};

TEST_F(Npy, EveryDTypeOfNumPysKeepsItsBitsInAnyLayout) {
  for (const DType dtype : all_dtypes) {
    if (dtype != DType::bfloat16) {
      const Tensor x = transpose(astype(abs(sample({2, 3}, 1)) * 100, dtype));
      io::save_npy(file, x);
      EXPECT_TRUE(same_bits(io::load_npy(file), x));
    }
  }
}

TEST_F(Npy, ReadsBigEndianColumnsUnderAHeaderOfPython2) {
  EXPECT_TRUE(holds(
      load("{'shape': (2L, 2L), \"descr\": '>u2', 'fortran_order': True}\n", "\0\1\0\2\0\3\1\0"s),
      {2, 2}, {1, 3, 2, 256}));
}

TEST_F(Npy, DamageIsRefusedWithTheCause) {
  const auto refuses = [&](const std::string& fields, std::string_view cause) {
    return raises<FormatError>([&] { load("{'fortran_order': False, " + fields, "ab"); },
                               {file, cause});
  };
  EXPECT_TRUE(refuses("'descr': '|u1', 'shape': (3,)}", "truncated"));
  EXPECT_TRUE(refuses("'descr': '|u1', 'shape': (1,)}", "followed by other data"));
  EXPECT_TRUE(refuses("'descr': '|u1', 'shape': (-2,)}", "shape"));
  EXPECT_TRUE(refuses("'descr': '|u1', 'shape': (4294967296, 4294967296)}", "shape"));
  EXPECT_TRUE(refuses("'descr': '|u1', 'shape': (2,), 'shape': (2,)}", "damaged"));
  EXPECT_TRUE(refuses("'descr': '|u1', 'shape': (2,", "damaged"));
  EXPECT_TRUE(refuses("'descr': '<', 'shape': (2,)}", "damaged"));
  EXPECT_TRUE(refuses("'shape': (2,)}", "damaged"));
}

TEST_F(Npy, WhatCouldNotBeReadBackIsNotWritten) {
  const Tensor x = ones({1}, DType::bfloat16);
  EXPECT_TRUE(raises<FormatError>([&] { io::save_npy(file, x); }, {file, "bfloat16"}));
  EXPECT_TRUE(raises<FormatError>([&] { io::save_npz(file, {{"w", x}}); }, {"w: ", "bfloat16"}));
  const io::NamedTensor twice = {"w", ones({1})};
  EXPECT_TRUE(raises<FormatError>([&] { io::save_npz(file, {twice, twice}); }, {"w: "}));
  EXPECT_TRUE(folder.list().empty());
}

TEST_F(Npy, AnArchiveKeepsNamesAndOrderAndMayBeCompressedOrEmpty) {
  const Tensor large = ones({100, 100});
  for (const bool compressed : {false, true}) {
    io::save_npz(file, {{"z.é", large}, {"a", zeros({0, 2})}}, {.compressed = compressed});
    const std::vector<io::NamedTensor> arrays = io::load_npz(file);
    ASSERT_EQ(arrays.size(), 2);
    EXPECT_EQ(arrays[0].name + arrays[1].name, "z.éa");
    EXPECT_TRUE(same_bits({arrays[0].tensor, arrays[1].tensor}, {large, zeros({0, 2})}));
    EXPECT_EQ(read_bytes(file).size() < 1000, compressed);
  }
  io::save_npz(file, {});
  EXPECT_TRUE(io::load_npz(file).empty());
}

TEST_F(Npy, NoCutOrChangedByteOfAnArchiveGivesWrongValues) {
  const Tensor x = sample({3}, 1);
  for (const bool compressed : {false, true}) {
    io::save_npz(file, {{"x", x}}, {.compressed = compressed});
    const std::string whole = read_bytes(file);
    for (std::size_t at = 0; at < whole.size(); ++at) {
      write_bytes(file, whole.substr(0, at));
      EXPECT_THROW(io::load_npz(file), FormatError) << at;
      std::string changed = whole;
      changed[at] ^= 0x55;
      write_bytes(file, changed);
      try {
        EXPECT_TRUE(same_bits(io::load_npz(file).at(0).tensor, x)) << at;
      } catch (const FormatError& error) {
        EXPECT_TRUE(mentions(error.what(), {file}));
      }
    }
  }
}

}  // namespace
}  // namespace glueball::testing
