#include "glueball/io/printing.h"

#include <gtest/gtest.h>

#include <cmath>
#include <sstream>

#include "glueball/ops/creation.h"
#include "glueball/ops/shape.h"
#include "support/errors.h"

// The expected texts are those of NumPy's `array2string`.

namespace glueball::testing {
namespace {

TEST(Printing, IntegersAndBoolsAlignOnTheRight) {
  EXPECT_EQ(to_string(asarray({1, -20, 300, 4}, {2, 2})), "[[  1 -20]\n [300   4]]");
  EXPECT_EQ(to_string(asarray({~std::uint64_t{0}})), "[18446744073709551615]");
  EXPECT_EQ(to_string(asarray({true, false})), "[ True False]");
}

TEST(Printing, FloatsAlignAtThePointWithTheDigitsOfTheirDType) {
  EXPECT_EQ(to_string(asarray({0.1F, -12.25F, 3.F, -0.F})), "[  0.1  -12.25   3.    -0.  ]");
  EXPECT_EQ(to_string(asarray({1.0 / 3})), "[0.33333333]");
  EXPECT_EQ(to_string(asarray({1.F / 3})), "[0.33333334]");
  EXPECT_EQ(to_string(full({1}, 1.0 / 3, DType::float16)), "[0.3333]");
  EXPECT_EQ(to_string(asarray({0.999, 0.5}), {.precision = 2}), "[1.  0.5]");
  EXPECT_EQ(to_string(asarray({std::nan(""), -HUGE_VAL, 1.5})), "[ nan -inf  1.5]");
}

TEST(Printing, LargeSmallOrSpreadFloatsGetExponents) {
  EXPECT_EQ(to_string(asarray({1e8})), "[1.e+08]");
  EXPECT_EQ(to_string(asarray({1.0, 1250.0})), "[1.00e+00 1.25e+03]");
  EXPECT_EQ(to_string(asarray({-1.5e-100, 0.0})), "[-1.5e-100  0.0e+000]");
}

TEST(Printing, RankZeroAndEmptyTensors) {
  EXPECT_EQ(to_string(asarray(2.5)), "2.5");
  EXPECT_EQ(to_string(asarray(true)), "True");
  EXPECT_EQ(to_string(zeros({2, 0})), "[]");
  EXPECT_EQ(to_string(Tensor()), "undefined");
}

TEST(Printing, BlankLinesPartMatricesAndRowsWrap) {
  EXPECT_EQ(to_string(reshape(arange(4), {2, 2, 1})), "[[[0]\n  [1]]\n\n [[2]\n  [3]]]");
  EXPECT_EQ(to_string(arange(6), {.line_width = 15, .separator = ", ", .indent = 4}),
            "[0, 1, 2,\n     3, 4, 5]");
}

TEST(Printing, ALargeTensorShowsAndReadsOnlyItsEdges) {
  EXPECT_EQ(to_string(arange(1001)), "[   0    1    2 ...  998  999 1000]");
  EXPECT_EQ(to_string(broadcast_to(asarray(7), {1 << 20, 1 << 20}), {.edge_items = 1}),
            "[[7 ... 7]\n ...\n [7 ... 7]]");
}

TEST(Printing, AStreamGetsTheSameText) {
  std::ostringstream out;
  out << arange(3);
  EXPECT_EQ(out.str(), "[0 1 2]");
}

TEST(Printing, BadOptionsRaise) {
  EXPECT_TRUE(raises<ValueError>([] { to_string(arange(3), {.precision = -1}); }, {"precision"}));
}

}  // namespace
}  // namespace glueball::testing
