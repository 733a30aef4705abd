#include <cmath>
#include <limits>

#include "glueball/engine/value.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/sorting.h"
#include "glueball/ops/unique.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

TEST(Concat, KeepsChannelsLast) {
  const Tensor x = moveaxis(sample({2, 4, 5, 3}, 1), {-1}, {1});
  const Tensor joined = concat({zeros({2, 1, 4, 5}), x}, 1);
  EXPECT_TRUE(engine::layout_of(joined).is_dense(engine::Order::channels_last));
  EXPECT_TRUE(same_bits(split_at(joined, {1}, 1)[1], x));
}

TEST(Concat, PromotesDTypes) {
  EXPECT_TRUE(same_bits(concat({asarray({std::uint8_t{200}}), asarray({std::int8_t{-1}})}),
                        asarray<std::int16_t>({200, -1})));
}

TEST(Joining, MismatchedShapesRaise) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(
      raises<ValueError>([&] { concat({x, transpose(x)}); }, {"concat", "(3, 2)", "(2, 3)"}));
  EXPECT_TRUE(raises<ValueError>([&] { concat({x, asarray(1.F)}, 1); }, {"concat", "()"}));
  EXPECT_TRUE(raises<ValueError>([&] { concat({}); }, {"concat", "one or more"}));
  EXPECT_TRUE(raises<ValueError>([&] { stack({x, transpose(x)}); }, {"stack", "(3, 2)"}));
  EXPECT_TRUE(raises<ValueError>([&] { split(x, 2, 1); }, {"split", "size 3", "2 equal"}));
  EXPECT_TRUE(raises<ValueError>([&] { split(x, 0); }, {"split", "not 0"}));
  EXPECT_TRUE(raises<ValueError>([&] { split_at(x, {2, 1}); }, {"split_at", "(2, 1)"}));
  EXPECT_TRUE(raises<ValueError>([&] { meshgrid({x}); }, {"meshgrid", "(2, 3)"}));
}

TEST(Rearranging, BadCountsAndWidthsRaise) {
  const Tensor x = zeros({2});
  const Tensor huge = asarray(std::numeric_limits<std::uint64_t>::max());
  EXPECT_TRUE(raises<ValueError>([&] { tile(x, {-1}); }, {"tile", "-1"}));
  EXPECT_TRUE(raises<ValueError>([&] { repeat(x, asarray({1, -2})); }, {"repeat", "-2"}));
  EXPECT_TRUE(raises<ValueError>([&] { repeat(x, asarray({1, 1, 1})); }, {"repeat", "(3,)"}));
  EXPECT_TRUE(raises<ValueError>([&] { repeat(x, huge); }, {"repeat", "more than"}));
  EXPECT_TRUE(raises<ValueError>([&] { roll(x, {1, 2}, {0}); }, {"roll", "(1, 2)"}));
  EXPECT_TRUE(raises<ValueError>([&] { tril(x); }, {"tril", "(2,)"}));
  EXPECT_TRUE(raises<ValueError>([&] { pad(x, {{-1, 0}}); }, {"pad", "-1"}));
  EXPECT_TRUE(raises<ValueError>([&] { pad(x, {{1, 1}, {1, 1}}); }, {"pad", "(2,)", "got 2"}));
  EXPECT_TRUE(raises<ValueError>([&] { pad(zeros({0}), {{1, 0}}, PadMode::wrap); }, {"empty"}));
}

TEST(Rearranging, EveryDTypeIsKept) {
  for (const DType dtype : all_dtypes) {
    SCOPED_TRACE(std::string(to_string(dtype)));
    const auto square = [&](std::initializer_list<int> x) {
      return astype(asarray(x, {2, 2}), dtype);
    };
    EXPECT_TRUE(same_bits(tril(ones({2, 2}, dtype)), square({1, 0, 1, 1})));
    EXPECT_TRUE(same_bits(pad(ones({1, 1}, dtype), {{1, 0}}), square({0, 0, 0, 1})));
    EXPECT_TRUE(same_bits(roll(square({1, 0, 0, 0}), 1), square({0, 1, 0, 0})));
    EXPECT_TRUE(same_bits(sort(square({1, 0, 0, 1})), square({0, 1, 0, 1})));
  }
}

TEST(Sort, PutsNaNAboveInfinityAndTreatsTheZerosAsEqual) {
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    const Tensor x = astype(asarray({-nan, 0.0, infinity, -0.0, nan, -infinity}), dtype);
    EXPECT_TRUE(holds(argsort(x), {6}, {5, 1, 3, 2, 0, 4}));
    EXPECT_TRUE(holds(argsort(x, {.descending = true}), {6}, {0, 4, 2, 1, 3, 5}));
    EXPECT_TRUE(std::signbit(sort(x).to_vector<double>()[2]));
    EXPECT_TRUE(holds(searchsorted(sort(x), nan), {}, {4}));
    EXPECT_TRUE(holds(searchsorted(sort(x), 0, {.side = Side::right}), {}, {3}));
  }
}

TEST(Sort, IsExactAtTheEndsOfTheWidestIntegers) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const Tensor x = asarray({most, -most - 1, most - 1});
  EXPECT_TRUE(holds(argsort(x), {3}, {1, 2, 0}));
  EXPECT_TRUE(holds(argsort(astype(x, DType::uint64)), {3}, {2, 0, 1}));
}

TEST(Sorting, BadArgumentsRaise) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(raises<ValueError>([&] { topk(x, 4); }, {"topk", "4 elements", "size 3"}));
  EXPECT_TRUE(raises<IndexError>([&] { sort(x, {.axis = 2}); }, {"sort", "axis 2"}));
  EXPECT_TRUE(raises<ValueError>([&] { searchsorted(x, 0); }, {"searchsorted", "(2, 3)"}));
  EXPECT_TRUE(raises<ValueError>([&] { nonzero(asarray(1)); }, {"nonzero", "one axis"}));
}

TEST(Unique, KeepsEachNaNAndMergesTheZeros) {
  const UniqueAll found = unique_all(asarray({3.0, nan, 0.0, 3.0, -0.0, nan}, {2, 3}));
  EXPECT_TRUE(same_bits(found.values, asarray({0.0, 3.0, nan, nan})));
  EXPECT_TRUE(holds(found.indices, {4}, {2, 0, 1, 5}));
  EXPECT_TRUE(holds(found.inverse_indices, {2, 3}, {1, 2, 0, 1, 0, 3}));
  EXPECT_TRUE(holds(found.counts, {4}, {2, 2, 1, 1}));
}

TEST(Unique, TakesEmptyAndRankZeroTensors) {
  EXPECT_TRUE(holds(unique_counts(zeros({2, 0})).counts, {0}, {}));
  EXPECT_TRUE(holds(unique_inverse(zeros({2, 0})).inverse_indices, {2, 0}, {}));
  EXPECT_TRUE(holds(unique_counts(asarray(5)).counts, {1}, {1}));
  EXPECT_TRUE(holds(unique_inverse(asarray(5)).inverse_indices, {}, {0}));
}

}  // namespace
}  // namespace glueball::testing
