#include "glueball/hybrid/region.h"

#include <gtest/gtest.h>

#include <mutex>
#include <thread>

#include "glueball/engine/value.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/operators.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

bool is_pending(const Tensor& x) { return x.value()->storage->pending != nullptr; }

TEST(Region, AnIntegerIndexGivesTheSameElementInBothModes) {
  const auto first = [](const Tensor& a) { return a[0]; };
  EXPECT_TRUE(holds(first(ones({10})), {}, {1}));
  EXPECT_TRUE(holds(hybridize(first)(ones({10})), {}, {1}));
  EXPECT_TRUE(holds(hybridize([&] { return first(ones({10})); })(), {}, {1}));
}

TEST(Region, ArithmeticWaitsForTheOutermostEnd) {
  Tensor y;
  {
    const hybrid::Region outer;
    y = hybridize(square)(asarray({3.F}));
    EXPECT_TRUE(is_pending(y));
    EXPECT_EQ(y.shape(), Shape{1});
  }
  EXPECT_FALSE(is_pending(y));
  EXPECT_TRUE(holds(y, {1}, {9}));
}

TEST(Region, AHostReadRunsTheGraphAndTheRegionGoesOn) {
  const auto branch = hybridize([](const Tensor& x) {
    Tensor y = (x - 1).item<float>() > 0 ? x * 10 : x * -10;
    EXPECT_TRUE(is_pending(y));
    return y;
  });
  EXPECT_TRUE(holds(branch(asarray(2.F)), {}, {20}));
  EXPECT_TRUE(holds(branch(asarray(1.F)), {}, {-10}));
}

TEST(Region, AnErrorComesAtItsLineAndEarlierResultsSurvive) {
  Tensor kept;
  const auto faulty = hybridize([&] {
    kept = ones({2}) * 5;
    kept = kept + ones({3});
    ADD_FAILURE() << "the error came late";
  });
  EXPECT_TRUE(raises<ValueError>(faulty, {"add", "(2,)", "(3,)"}));
  EXPECT_FALSE(is_pending(kept));
  EXPECT_TRUE(holds(kept, {2}, {5, 5}));
}

TEST(Region, ForceEagerRunsEverythingAtOnce) {
  const hybrid::Region region;
  const Tensor waiting = ones({2});
  {
    const hybrid::ForceEager eager;
    const hybrid::Region ignored;
    EXPECT_FALSE(is_pending(waiting + 1));
  }
  EXPECT_TRUE(is_pending(waiting + 1));
}

TEST(Region, ALaterCallLeavesAnEarlierResultAlone) {
  const auto twice = hybridize([](const Tensor& x) { return 2 * x; });
  const Tensor a = twice(asarray({1.F}));
  const Tensor b = twice(asarray({5.F}));
  EXPECT_TRUE(holds(a, {1}, {2}));
  EXPECT_TRUE(holds(b, {1}, {10}));
}

TEST(Region, AVeryLongGraphRunsInPieces) {
  const std::int64_t before = hybrid::statistics().runs;
  const hybrid::Region region;
  Tensor x = zeros({3});
  for (int i = 0; i < 30'000; ++i) {
    x = x + 1;
  }
  EXPECT_GE(hybrid::statistics().runs - before, 3);
  EXPECT_TRUE(holds(x, {3}, {30'000, 30'000, 30'000}));
}

TEST(Region, RunningOutOfMemoryLosesNothing) {
  Tensor state = asarray({1.F, 2.F});
  Tensor huge;
  {
    const hybrid::Region region;
    state += 1;
    huge = zeros({std::int64_t{1} << 47}, DType::float64);
  }
  EXPECT_THROW(engine::read(huge), std::bad_alloc);
  huge = Tensor();
  EXPECT_TRUE(holds(state, {2}, {2, 3}));
}

TEST(Region, ThreadsCanReadEachOthersPendingTensors) {
  std::mutex mutex;
  Tensor shared = zeros({64});
  const auto work = [&] {
    const hybrid::Region region;
    for (int i = 0; i < 500; ++i) {
      std::unique_lock lock(mutex);
      const Tensor mine = shared = shared + 1;
      lock.unlock();
      const Tensor difference = (mine + 3) - mine;
      if (i % 7 == 0) {
        EXPECT_EQ(difference.to_vector<float>(), std::vector<float>(64, 3));
      }
    }
  };
  std::vector<std::jthread> threads(4);
  std::ranges::generate(threads, [&] { return std::jthread(work); });
  threads.clear();
  EXPECT_TRUE(holds(shared, {64}, std::vector<double>(64, 2000)));
}

TEST(PlanCache, ValuesScalarsAndSlicePositionsAreNotInTheKey) {
  const Tensor rows = sample({100, 4}, 1);
  const auto scale = hybridize([&](int i) { return rows[i] * (0.5 * i) + 1; });
  scale(0);
  const std::int64_t before = hybrid::statistics().plans_made;
  for (int i = 1; i < 100; ++i) {
    EXPECT_TRUE(same_bits(scale(i), rows[i] * (0.5 * i) + 1));
  }
  EXPECT_EQ(hybrid::statistics().plans_made, before);
}

TEST(PlanCache, WhichInputsOverlapIsInTheKey) {
  const auto f = hybridize([](Tensor x, const Tensor& y) { return (x *= 3) + y; });
  const Tensor b = asarray({1.F, 2.F, 3.F, 4.F});
  EXPECT_TRUE(holds(f(ones({3}), ones({3})), {3}, {4, 4, 4}));
  EXPECT_TRUE(holds(f(b[Slice(0, 3)], b[Slice(1, 4)]), {3}, {5, 9, 13}));
  EXPECT_TRUE(holds(f(b[Slice(1, 4)], b[Slice(0, 3)]), {3}, {7, 11, 15}));
  EXPECT_TRUE(holds(f(b[Slice(0, 3)], b[Slice(0, 3)]), {3}, {4, 8, 12}));
  EXPECT_TRUE(holds(b, {4}, {1, 2, 3, 4}));
}

TEST(PlanCache, IsBounded) {
  for (int length = 1; length < 1000; ++length) {
    hybridize(square)(ones({length}));
  }
  EXPECT_EQ(hybrid::statistics().plans_cached, 256);
}

}  // namespace
}  // namespace glueball::testing
