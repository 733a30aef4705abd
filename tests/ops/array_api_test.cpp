#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/autograd/variable.h"
#include "glueball/ops/composites.h"
#include "glueball/ops/contraction.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/cumulative.h"
#include "glueball/ops/dtypes.h"
#include "glueball/ops/indexing.h"
#include "support/errors.h"
#include "support/machines.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

// The sum is a + ab + abc + abcd + abcde, at b = d = 0.
TEST(Cumulative, AProductHasThreeOrdersOfGradientAtZeros) {
  Tensor x = asarray({2.0, 0.0, 3.0, 0.0, 5.0});
  attach_grad(x);
  const auto scope = autograd::record();
  const auto gradient = [&](const Tensor& y) {
    return autograd::grad({y}, {x}, {.create_graph = true})[0];
  };
  const Tensor first = gradient(sum(cumulative_prod(x)));
  EXPECT_TRUE(holds(first, {5}, {1, 8, 0, 0, 0}));
  const Tensor by_b = gradient(first[1]);
  EXPECT_TRUE(holds(by_b, {5}, {4, 0, 2, 36, 0}));
  EXPECT_TRUE(holds(gradient(by_b[3]), {5}, {18, 0, 12, 0, 6}));
}

TEST(Cumulative, SmallTermsAreNotLostBesideALargeSum) {
  EXPECT_TRUE(
      holds(cumulative_sum(asarray({0x1p24F, 1.F, 1.F})), {3}, {0x1p24, 0x1p24, 0x1p24 + 2}));
}

TEST(Cumulative, AGivenDTypeCastsTheInputAndWrapsTheResult) {
  const Tensor result = cumulative_sum(asarray({100.9, 100.9}), 0, {.dtype = DType::int8});
  EXPECT_TRUE(same_bits(result, asarray<std::int8_t>({100, -56})));
}

TEST(Cumulative, ThreadsShareALargeScan) {
  for (const Dims& dims : {Dims{300, 400, 1}, Dims{2, 70, 1100}}) {
    const Reference expected =
        Reference::generate(dims, [](const Dims& i) { return static_cast<double>(i[1] + 1); });
    for_each_equivalent_machine(
        [&] { EXPECT_TRUE(is_close(cumulative_sum(ones(dims), 1), expected, 0)); });
  }
}

TEST(Cumulative, TheDifferenceOfBoolsIsWhetherTheyDiffer) {
  EXPECT_TRUE(same_bits(diff(asarray({true, true, false, true})), asarray({false, true, true})));
}

TEST(Cumulative, BadAxesAndOrdersRaise) {
  const Tensor x = ones({2, 3});
  EXPECT_TRUE(raises<ValueError>([&] { cumulative_sum(x); }, {"cumulative_sum", "(2, 3)"}));
  EXPECT_TRUE(raises<IndexError>([&] { cumulative_prod(x, 2); }, {"cumulative_prod", "axis 2"}));
  EXPECT_TRUE(raises<IndexError>([&] { diff(ones({})); }, {"diff", "rank 0"}));
  EXPECT_TRUE(raises<ValueError>([&] { diff(x, {.n = -1}); }, {"diff", "-1"}));
}

TEST(Einsum, ErrorsNameWhatDoesNotFit) {
  const auto refuses = [](std::string_view equation, std::string_view fragment) {
    return raises<ValueError>([&] { einsum(equation, {ones({2, 3}), ones({4, 5})}); },
                              {"einsum", fragment});
  };
  EXPECT_TRUE(refuses("ij", "is for 1 operand, but got 2"));
  EXPECT_TRUE(refuses("ij,klm", "operand 1 has rank 2, but its term 'klm' names 3"));
  EXPECT_TRUE(refuses("i,kl", "operand 0 has rank 2"));
  EXPECT_TRUE(refuses("i1,kl", "cannot read '1'"));
  EXPECT_TRUE(refuses("i..,kl", "cannot read '..'"));
  EXPECT_TRUE(refuses("...i...,kl", "at most one '...'"));
  EXPECT_TRUE(refuses("ij,kl->i->j", "cannot read '->j'"));
  EXPECT_TRUE(refuses("ij,kl->z", "'z', which no operand has"));
  EXPECT_TRUE(refuses("ij,kl->ii", "'i' more than once"));
  EXPECT_TRUE(refuses("...j,kl->j", "needs a '...'"));
  EXPECT_TRUE(refuses("ii,kl", "sizes 2 and 3"));
  EXPECT_TRUE(refuses("ij,jk", "'j' has size 3 in operand 0 but 4 in operand 1"));
  EXPECT_TRUE(refuses("...i,...j", "'...' has size 2 in operand 0 but 4"));
  EXPECT_TRUE(raises<ValueError>([] { einsum("", {}); }, {"einsum", "got 0"}));
}

TEST(Einsum, ASampleHasTheSameBitsInAnyBatch) {
  const Tensor x = sample({9, 20}, 1);
  const auto apply = [](const Tensor& batch) {
    return einsum("bi,ij,jk,bl->bkl", {batch, sample({20, 30}, 2), sample({30, 3}, 3), batch});
  };
  EXPECT_TRUE(same_bits(apply(x[Slice(4, 5)])[0], apply(x)[4]));
}

TEST(Einsum, FactorsThatShareNoLabelAreNotMultipliedFirst) {
  // The outer product of the first two would take four terabytes.
  const Tensor v = ones({1 << 20});
  EXPECT_TRUE(holds(einsum("i,j,i,j", {v, v, v, v}), {}, {0x1p40}));
}

TEST(Einsum, BoolsAreOrsOfAnds) {
  const Tensor x = asarray({true, true, false, false}, {2, 2});
  EXPECT_TRUE(same_bits(einsum("ij,ij->i", {x, x}), asarray({true, false})));
}

TEST(Contraction, SummedAxesDoNotBroadcast) {
  const Tensor a = ones({2, 1});
  const Tensor b = ones({3, 3});
  EXPECT_TRUE(raises<ValueError>([&] { tensordot(a, b, 1); }, {"tensordot", "(2, 1)", "(3, 3)"}));
  EXPECT_TRUE(raises<ValueError>([&] { vecdot(a, b); }, {"vecdot", "(2, 1)", "(3, 3)"}));
}

TEST(Contraction, BadAxesRaise) {
  const Tensor x = ones({3, 3});
  EXPECT_TRUE(raises<ValueError>([&] { tensordot(x, x, 3); }, {"tensordot", "3 axes"}));
  EXPECT_TRUE(raises<ValueError>([&] { tensordot(x, x, {0}, {0, 1}); }, {"numbers differ"}));
  EXPECT_TRUE(raises<IndexError>([&] { vecdot(x, ones({})); }, {"vecdot", "rank 0"}));
  EXPECT_TRUE(raises<ValueError>([&] { vecdot(x, ones({2, 3})); }, {"vecdot", "broadcast"}));
  EXPECT_TRUE(raises<ValueError>([&] { diagonal(x, {.axis1 = 1}); }, {"diagonal", "twice"}));
}

TEST(Composites, LinspaceEndsExactlyAtItsStop) {
  // 49 steps of 1 / 49 fall short of 1.
  EXPECT_TRUE(holds(linspace(0, 1, 50, {.dtype = DType::float64})[-1], {}, {1}));
}

TEST(Composites, NanIsNonzeroAndMinusZeroIsNot) {
  EXPECT_TRUE(holds(count_nonzero(asarray({std::nan(""), -0.0, 0.5})), {}, {2}));
}

TEST(Composites, BadArgumentsRaise) {
  EXPECT_TRUE(raises<ValueError>([] { eye(2, {.columns = -1}); }, {"eye", "negative"}));
  EXPECT_TRUE(raises<ValueError>([] { linspace(0, 1, -1); }, {"linspace", "negative"}));
  EXPECT_TRUE(raises<ValueError>([] { linspace(0, HUGE_VAL, 2); }, {"linspace", "finite"}));
  EXPECT_TRUE(raises<TypeError>([] { positive(asarray(true)); }, {"positive", "bool"}));
  EXPECT_TRUE(raises<IndexError>([] { count_nonzero(ones({2}), 1); }, {"count_nonzero"}));
}

template <class T>
void expect_limits() {
  using Limits = std::numeric_limits<T>;
  const auto info = [] {
    if constexpr (std::integral<T>) {
      return iinfo(dtype_of<T>());
    } else {
      return finfo(dtype_of<T>());
    }
  }();
  EXPECT_EQ(info.bits, 8 * sizeof(T));
  EXPECT_EQ(info.max, Limits::max());
  EXPECT_EQ(info.min, Limits::lowest());
  if constexpr (std::floating_point<T>) {
    EXPECT_EQ(info.eps, Limits::epsilon());
    EXPECT_EQ(info.smallest_normal, Limits::min());
  }
}

TEST(DTypes, LimitsAreThoseOfTheFormats) {
  expect_limits<std::int8_t>();
  expect_limits<std::int64_t>();
  expect_limits<std::uint16_t>();
  expect_limits<std::uint64_t>();
  expect_limits<float>();
  expect_limits<double>();
  EXPECT_EQ(finfo(DType::float16).max, 65504);
  EXPECT_EQ(finfo(DType::float16).smallest_normal, 0x1p-14);
  EXPECT_EQ(finfo(DType::bfloat16).eps, 0x1p-7);
  EXPECT_TRUE(raises<TypeError>([] { finfo(DType::int8); }, {"finfo", "int8"}));
  EXPECT_TRUE(raises<TypeError>([] { iinfo(DType::boolean); }, {"iinfo", "bool"}));
}

TEST(DTypes, CastsAndKindsFollowPromotion) {
  EXPECT_TRUE(can_cast(DType::uint8, DType::int16));
  EXPECT_FALSE(can_cast(DType::uint8, DType::int8));
  EXPECT_FALSE(can_cast(DType::float16, DType::bfloat16));
  EXPECT_TRUE(isdtype(DType::uint8, "integral"));
  EXPECT_FALSE(isdtype(DType::uint8, "signed integer"));
  EXPECT_FALSE(isdtype(DType::boolean, "numeric"));
  EXPECT_TRUE(raises<ValueError>([] { isdtype(DType::int8, "int"); }, {"'int'", "'integral'"}));
}

TEST(DTypes, TheResultTypeIgnoresOrderAndTheWidthOfNumbers) {
  EXPECT_EQ(result_type(ones({}, DType::int8), 1), DType::int8);
  EXPECT_EQ(result_type(ones({}, DType::int8), 1.0), DType::float32);
  std::array dtypes = {DType::uint64, DType::int64, DType::float16};
  do {
    EXPECT_EQ(result_type({}, dtypes), DType::float16);
  } while (std::next_permutation(dtypes.begin(), dtypes.end()));
  EXPECT_TRUE(raises<ValueError>([] { result_type(Tensors()); }, {"result_type"}));
}

}  // namespace
}  // namespace glueball::testing
