#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <set>

#include "glueball/engine/value.h"
#include "glueball/hybrid/arena.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/convolution.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/softmax.h"
#include "support/errors.h"
#include "support/machines.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

/// The plan for `function`, whose result must have the bits that it has eagerly.
std::string checked_plan(FunctionRef<Tensor()> function) {
  Tensor result;
  std::string plan;
  const Tensor expected = function();
  for_each_thread_count([&] {
    plan = explain([&] { result = function(); });
    EXPECT_TRUE(same_bits(result, expected));
  });
  return plan;
}

TEST(Plan, AChainIsOneStepWithNoMemoryBetween) {
  const Tensor x = sample({70, 1001}, 1);
  EXPECT_EQ(checked_plan([&] { return relu(x * 2 + 1); }),
            "plan 1: 3 operators in 1 step\n"
            "    1  fused [multiply, add, relu] -> float32 (70, 1001)\n"
            "  memory: 273.7 KiB of results; an arena of 0 B for 547.4 KiB of intermediates\n"
            "  ran because the region ended\n");
}

TEST(Plan, AChainFusesThroughReshapesAndTransposes) {
  const Tensor x = sample({6, 10}, 1);
  const auto chain = [&] { return transpose(reshape(x + 1, {4, 15})) * 3; };
  EXPECT_TRUE(mentions(checked_plan(chain), {"fused [add, multiply]"}));
}

TEST(Plan, AValueReadAtAnotherPositionIsStoredFirst) {
  const Tensor x = sample({40, 40}, 1);
  const auto symmetric = [&] {
    const Tensor y = x + 1;
    return y * transpose(y);
  };
  EXPECT_TRUE(mentions(checked_plan(symmetric), {"2 operators in 2 steps"}));
}

TEST(Plan, BiasResidualAndActivationAreAMatmulsEpilogue) {
  for (const std::int64_t width : {3, 16, 100, 700}) {
    const Tensor x = sample({131, 40}, 1);
    const Tensor weight = sample({40, width}, 2);
    const Tensor bias = sample({width}, 3);
    const Tensor residual = sample({131, width}, 4);
    const auto layer = [&] { return relu(matmul(x, weight) + bias * 2 + residual); };
    EXPECT_TRUE(
        mentions(checked_plan(layer), {"2 steps", "matmul with epilogue [add, add, relu]"}));
  }
}

TEST(Plan, BiasAndActivationAreAConvolutionsEpilogue) {
  const Tensor x = sample({3, 5, 17, 13}, 1);
  const Tensor weight = sample({20, 5, 3, 3}, 2);
  const Tensor bias = sample({20, 1, 1}, 3);
  const auto layer = [&] { return relu(convolution(x, weight) + bias); };
  EXPECT_TRUE(mentions(checked_plan(layer), {"convolution with epilogue [add, relu]", "of 0 B"}));
}

TEST(Plan, UnusedResultsAreNotComputed) {
  const Tensor x = sample({8, 8}, 1);
  const auto wasteful = [&] {
    relu(matmul(x, x));
    return -x;
  };
  EXPECT_TRUE(mentions(checked_plan(wasteful), {"1 operator in 1 step, and 2 unused"}));
}

TEST(Plan, IntermediatesTakeTurnsInTheArena) {
  const Tensor x = sample({16, 16}, 1);
  const auto deep = [&] {
    Tensor y = x;
    for (int i = 0; i < 11; ++i) {
      y = softmax(y);
    }
    return y;
  };
  EXPECT_TRUE(mentions(checked_plan(deep), {"an arena of 2.0 KiB for 10.0 KiB"}));
}

TEST(Plan, StateThatNothingElseHoldsIsUpdatedInPlace) {
  Tensor state = ones({1000});
  const std::byte* address = engine::read(state);
  const auto step = hybridize([&] { state = state * 2 + 1; });
  step();
  EXPECT_EQ(engine::read(state), address);
  const Tensor snapshot = state;
  step();
  EXPECT_TRUE(holds(snapshot, {1000}, std::vector<double>(1000, 3)));
  EXPECT_TRUE(holds(state, {1000}, std::vector<double>(1000, 7)));
}

TEST(Plan, StateThatAProductFeedsIsUpdatedInPlaceToo) {
  const Tensor x = ones({40, 40});
  Tensor weight = ones({40, 40});
  Tensor velocity = ones({40, 40});
  const std::set addresses = {engine::read(weight), engine::read(velocity)};
  hybridize([&] {
    velocity = 2 * velocity + matmul(x, x);
    weight = weight - velocity;
  })();
  EXPECT_EQ((std::set{engine::read(weight), engine::read(velocity)}), addresses);
  EXPECT_TRUE(holds(weight, {40, 40}, std::vector<double>(1600, -41)));
}

/// Three results of random arithmetic on `values` and on numbers. It lets go of all the others.
Tensors random_arithmetic(unsigned seed, Tensors values) {
  std::mt19937 random(seed);
  for (unsigned count = 3 + random() % 20; count > 0; --count) {
    const auto pick = [&] {
      return random() % 2 == 0 ? values.back() : values[random() % values.size()];
    };
    const Tensor a = pick();
    const Tensor b = pick();
    const std::array<std::function<Tensor()>, 10> choices = {
        [&] { return a + b; },
        [&] { return a - b; },
        [&] { return a * b; },
        [&] { return a / (b * b + 0.3); },
        [&] { return 0.7 - a; },
        [&] { return a / 3; },
        [&] { return sqrt(a * a); },
        [&] { return 0.1 * a; },
        [&] { return 0.9 * a - b * 0.2; },
        [&] { return 0.4 * a / (b * b + 0.3); }};
    values.push_back(choices[random() % choices.size()]());
  }
  return {values.back(), values[values.size() - 3], values[random() % values.size()]};
}

TEST(Plan, ArithmeticOnLongArraysKeepsItsBitsWhenItOverwritesThem) {
  for_each_target([](const SimdTarget&) {
    for (unsigned seed = 0; seed < 100; ++seed) {
      const std::int64_t count = seed % 10 == 0 ? 40'001 : 1024 + 7 * seed;
      const auto operands = [&] {
        return Tensors{sample({count}, 1), sample({count}, 2), sample({count}, 3)};
      };
      const Tensors expected = random_arithmetic(seed, operands());
      Tensors results = operands();
      hybridize([&] { results = random_arithmetic(seed, std::move(results)); })();
      for (std::size_t i = 0; i < results.size(); ++i) {
        ASSERT_TRUE(same_bits(results[i], expected[i])) << "seed " << seed;
      }
    }
  });
}

TEST(Plan, AnInputIsNotOverwrittenWhileALaterInstructionReadsIt) {
  Tensor a = full({64}, 2.F);
  Tensor b;
  hybridize([&] {
    const Tensor old = std::exchange(a, a + 1);
    b = a * old;
  })();
  EXPECT_TRUE(holds(b, {64}, std::vector<double>(64, 6)));
}

TEST(Plan, AChainTooLongForOneProgramIsSplit) {
  const Tensor x = sample({100}, 1, DType::float16);
  const auto chain = [&] {
    Tensor y = x;
    for (int i = 0; i < 200; ++i) {
      y = nextafter(y, i % 3 - 1);
    }
    return y;
  };
  EXPECT_TRUE(mentions(checked_plan(chain), {"200 operators"}));
}

TEST(Plan, ExplainSaysWhatCutTheGraphAndWhere) {
  const int line = __LINE__ + 1;
  const std::string plan = explain([] { (ones({}) + 1).item<float>(); });
  EXPECT_TRUE(mentions(plan, {"the host read a value", "plan_test.cpp:" + std::to_string(line)}));
}

TEST(ArenaLayout, LiveBlocksNeverOverlapAndFreedOnesMerge) {
  std::mt19937 random(1);
  hybrid::ArenaLayout arena;
  std::map<std::int64_t, std::int64_t> live;
  const auto free_one = [&] {
    const auto block = std::next(live.begin(), random() % live.size());
    arena.free(block->first, block->second);
    live.erase(block);
  };
  for (int i = 0; i < 2000; ++i) {
    const std::int64_t bytes = 1 + random() % 1000;
    ASSERT_TRUE(live.emplace(arena.allocate(bytes), bytes).second);
    std::int64_t end = 0;
    for (const auto& [offset, size] : live) {
      ASSERT_GE(offset, end);
      end = offset + size;
    }
    ASSERT_LE(end, arena.size());
    while (!live.empty() && random() % 2 == 0) {
      free_one();
    }
  }
  while (!live.empty()) {
    free_one();
  }
  const std::int64_t size = arena.size();
  EXPECT_EQ(arena.allocate(size), 0);
  EXPECT_EQ(arena.size(), size);
}

}  // namespace
}  // namespace glueball::testing
