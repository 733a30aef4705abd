#include "glueball/ops/indexing.h"

#include <limits>

#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/autograd/variable.h"
#include "glueball/engine/value.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"
#include "support/errors.h"
#include "support/machines.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

Tensor counting(const Dims& dims) { return reshape(arange(product(dims)), dims); }

/// Runs each test eagerly and in a hybrid region.
class Indexing : public ::testing::TestWithParam<bool> {
  hybrid::Region region_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Modes, Indexing, ::testing::Bool(),
                         [](const auto& mode) { return mode.param ? "hybridized" : "eager"; });

TEST_P(Indexing, TheFirstOfTenOnesIsAOneOfRankZero) {
  const Tensor a = ones({10});
  EXPECT_TRUE(holds(a[0], {}, {1}));
}

TEST_P(Indexing, SlicesClampAsPythonsDo) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const Tensor x = counting({5});
  EXPECT_TRUE(holds(x[Slice(-9, 9, 2)], {3}, {0, 2, 4}));
  EXPECT_TRUE(holds(x[Slice(9, -9, -2)], {3}, {4, 2, 0}));
  EXPECT_TRUE(holds(x[Slice({}, 0, -3)], {2}, {4, 1}));
  EXPECT_TRUE(holds(x[Slice(-9, {}, -1)], {0}, {}));
  EXPECT_TRUE(holds(x[Slice(-most - 1, most, most)], {1}, {0}));
  EXPECT_TRUE(holds(x[Slice(most, -most - 1, -most - 1)], {1}, {4}));
}

TEST_P(Indexing, TheAxesOfIndexTensorsGoWhereNumPyPutsThem) {
  const Tensor x = counting({2, 3, 4});
  const Tensor ids = asarray({3, 0});
  EXPECT_TRUE(holds(x[{Slice(), 1, ids}], {2, 2}, {7, 4, 19, 16}));
  EXPECT_TRUE(holds(x[{1, Slice(), ids}], {2, 3}, {15, 19, 23, 12, 16, 20}));
  EXPECT_TRUE(holds(x[{Slice(), 1, ellipsis, ids}], {2, 2}, {7, 19, 4, 16}));
  EXPECT_TRUE(holds(x[{Slice(), 1, newaxis, ids}], {2, 2, 1}, {7, 19, 4, 16}));
  EXPECT_TRUE(holds(x[{Slice(), asarray({true, false, true}), ids}], {2, 2}, {3, 8, 15, 20}));
}

TEST_P(Indexing, AMaskOfRankZeroAddsAnAxisOfOneOrNone) {
  Tensor x = counting({2});
  EXPECT_TRUE(holds(x[true], {1, 2}, {0, 1}));
  EXPECT_TRUE(holds(x[{ellipsis, false}], {2, 0}, {}));
  EXPECT_TRUE(holds(x[1][x[1] > 0], {1}, {1}));
  EXPECT_TRUE(holds(assign(x, false, 7), {2}, {0, 1}));
  EXPECT_TRUE(holds(assign(x, true, 7), {2}, {7, 7}));
}

TEST_P(Indexing, EveryDTypeIsReadAndWritten) {
  for (const DType dtype : all_dtypes) {
    SCOPED_TRACE(std::string(to_string(dtype)));
    Tensor x = astype(asarray({0, 1, 1, 0}), dtype);
    EXPECT_TRUE(same_bits(x[asarray({2, 0})], astype(asarray({1, 0}), dtype)));
    EXPECT_TRUE(same_bits(assign(x, Slice(1, 3), asarray({0.0, 1.0})),
                          astype(asarray({0, 0, 1, 0}), dtype)));
    EXPECT_TRUE(same_bits(index_add(x, asarray({0}), true), astype(asarray({1, 0, 1, 0}), dtype)));
  }
}

TEST_P(Indexing, NoOtherHandleSeesAnAssignment) {
  Tensor x = counting({4});
  const Tensor tail = x[Slice(2, {})];
  assign(x, 3, 9);
  const Tensor copy = x;
  assign(x, Slice(1, {}), x[Slice({}, -1)]);
  EXPECT_TRUE(holds(tail, {2}, {2, 3}));
  EXPECT_TRUE(holds(copy, {4}, {0, 1, 2, 9}));
  EXPECT_TRUE(holds(x, {4}, {0, 0, 1, 2}));
  EXPECT_TRUE(holds(assign(x, Slice({}, {}, -1), x), {4}, {2, 1, 0, 0}));
}

TEST_P(Indexing, OnlyTheLastWriteToAPlaceStaysAndGetsItsGradient) {
  Tensor values = asarray({1.F, 2.F, 3.F});
  attach_grad(values);
  const auto scope = autograd::record();
  Tensor x = zeros({3});
  assign(x, asarray({2, 0, -1}), values);
  EXPECT_TRUE(holds(x, {3}, {2, 0, 3}));
  const Tensors grads = autograd::grad({x}, {values}, {.head_grads = {asarray({4.F, 5.F, 6.F})}});
  EXPECT_TRUE(holds(grads[0], {3}, {0, 4, 6}));
}

TEST_P(Indexing, AnIndexOutOfRangeRaisesAtTheCall) {
  Tensor x = counting({2, 3});
  const Tensor computed = asarray({0, 2}) + 1;
  const Tensor huge = asarray({std::numeric_limits<std::uint64_t>::max()});
  EXPECT_TRUE(raises<IndexError>([&] { x[{0, -4}]; }, {"index -4", "axis 1", "size 3"}));
  EXPECT_TRUE(
      raises<IndexError>([&] { x[{ellipsis, computed}]; }, {"index 3", "axis 1", "size 3"}));
  EXPECT_TRUE(raises<IndexError>([&] { take(x, huge); }, {"take", "index 18446744073709551615"}));
  EXPECT_TRUE(raises<IndexError>([&] { take(x[Slice(0, 0)], asarray(0)); }, {"size 0"}));
  EXPECT_TRUE(raises<IndexError>([&] { one_hot(asarray({-1}), 3); }, {"one_hot", "index -1"}));
  EXPECT_TRUE(raises<IndexError>([&] { assign(x, computed, 9); }, {"index 3", "axis 0", "size 2"}));
  EXPECT_TRUE(holds(x, {2, 3}, {0, 1, 2, 3, 4, 5}));
}

TEST_P(Indexing, MalformedIndicesRaise) {
  Tensor x = astype(counting({2, 3}), DType::uint8);
  const Tensor pair = asarray({0, 1});
  EXPECT_TRUE(raises<IndexError>([&] { x[{0, 0, 0}]; }, {"too many", "3 axes", "(2, 3)"}));
  EXPECT_TRUE(raises<IndexError>([&] { x[{ellipsis, ellipsis}]; }, {"ellipsis"}));
  EXPECT_TRUE(raises<IndexError>([&] { x[asarray({0.F})]; }, {"float32"}));
  EXPECT_TRUE(raises<IndexError>([&] { x[asarray({true})]; }, {"mask of size 1", "size 2"}));
  EXPECT_TRUE(raises<IndexError>([&] { x[{pair, asarray({0, 1, 2})}]; }, {"(2,) and (3,)"}));
  EXPECT_TRUE(raises<ValueError>([&] { x[Slice(0, 1, 0)]; }, {"step"}));
  EXPECT_TRUE(raises<ValueError>([&] { assign(x, 0, pair); }, {"assign", "(2,)", "(3,)"}));
  EXPECT_TRUE(raises<ValueError>([&] { assign(x, 0, 256); }, {"256", "uint8"}));
  EXPECT_TRUE(raises<ValueError>([&] { take_along_axis(x, pair); }, {"(2,)", "(2, 3)"}));
  EXPECT_TRUE(
      raises<ValueError>([&] { take_along_axis(x, x[{0, ellipsis, newaxis}]); }, {"axis 0"}));
  EXPECT_TRUE(raises<TypeError>([&] { take(x, asarray({true})); }, {"take", "bool"}));
  EXPECT_TRUE(raises<TypeError>([&] { index_add(x, pair, 0.5); }, {"index_add", "uint8"}));
}

TEST(EagerIndexing, BasicIndexingCopiesNothing) {
  const Tensor x = zeros({4, 5});
  EXPECT_EQ(engine::read(x[{2, Slice(3, {}, -1)}]), engine::read(x) + 13 * sizeof(float));
}

TEST(EagerIndexing, ASoleOwnerIsAssignedInPlace) {
  Tensor x = zeros({4, 2});
  const std::byte* memory = engine::read(x);
  for (int i = 0; i < 4; ++i) {
    const auto scope = autograd::record();
    EXPECT_EQ(engine::read(assign(x, i, i)), memory);
  }
  EXPECT_EQ(engine::read(assign(x, x > 2, -1)), memory);
  EXPECT_TRUE(holds(x, {4, 2}, {0, 0, 1, 1, 2, 2, -1, -1}));
}

TEST(HybridIndexing, IndicesFromOutsideTheRegionDoNotCutTheGraph) {
  const Tensor ids = asarray({1, 0, 0, 1})[Slice({}, {}, 2)];
  const Tensor x = asarray({1.F, 2.F});
  const std::int64_t runs = hybrid::statistics().runs;
  const Tensor y = hybridize([&] { return take(x + 1, ids) * 2; })();
  EXPECT_EQ(hybrid::statistics().runs, runs + 1);
  EXPECT_TRUE(holds(y, {2}, {6, 4}));
}

TEST(ThreadedIndexing, RepeatedIndicesAddAndOverwriteInTheirOrder) {
  constexpr std::int64_t count = 500;
  for (const std::int64_t width : {1, 300}) {
    const Tensor values = sample({count, width}, 1);
    const std::vector<float> items = values.to_vector<float>();
    std::vector<float> sums(7 * width);
    std::vector<float> lasts(7 * width);
    for (std::size_t i = 0; i < items.size(); ++i) {
      sums[i % sums.size()] += items[i];
      lasts[i % lasts.size()] = items[i];
    }
    const Tensor ids = arange(count) % 7;
    for_each_thread_count([&] {
      Tensor x = zeros({7, width});
      EXPECT_TRUE(same_bits(index_add(x, ids, values), asarray(sums, {7, width})));
      const Tensor each = contiguous(broadcast_to(ids[{ellipsis, newaxis}], {count, width}));
      EXPECT_TRUE(same_bits(scatter_add(x, each, values, 0), asarray(sums, {7, width})));
      EXPECT_TRUE(same_bits(assign(x, ids, values), asarray(lasts, {7, width})));
      EXPECT_TRUE(same_bits(take(values, count - 1 - arange(count)), values[Slice({}, {}, -1)]));
    });
  }
}

}  // namespace
}  // namespace glueball::testing
