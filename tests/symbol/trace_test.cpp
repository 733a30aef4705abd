#include "glueball/symbol/trace.h"

#include <thread>

#include "glueball/autograd/custom.h"
#include "glueball/autograd/modes.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/random.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
#include "glueball/symbol/graph.h"
#include "support/errors.h"
#include "support/models.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

Tensor pair_of(float a = 1, float b = 2) { return asarray({a, b}); }

::testing::AssertionResult is_refused(const std::function<Tensor(const Tensor&)>& function,
                                      std::initializer_list<std::string_view> fragments) {
  FunctionBlock block = block_of(function);
  return raises<Error>([&] { trace(block, pair_of()); }, fragments);
}

/// Adds its input to its state in training, and returns `10 * before + after`.
struct Accumulator : nn::Block {
  Parameter total =
      params().create("total", {2}, {.init = init::Constant(1), .kind = ParameterKind::state});

  Tensor forward(const Tensor& x) override {
    const Tensor before = total.data();
    if (autograd::is_training()) {
      total.update_state(before + x);
    }
    return 10 * before + total.data();
  }
};

TEST(Trace, MovesNeitherStateNorTheGenerator) {
  Accumulator accumulator;
  FunctionBlock noisy = block_of([](const Tensor& x) { return dropout(x, 0.5); });
  const random::Generator::State before = random::default_generator().state();
  trace(accumulator, pair_of());
  trace(noisy, pair_of());
  EXPECT_TRUE(is_refused([](const Tensor&) { return asarray(random::normal({}).item<float>()); },
                         {"reads a value"}));
  EXPECT_TRUE(holds(accumulator.total.data(), {2}, {1, 1}));
  EXPECT_EQ(random::default_generator().state(), before);
}

TEST(Trace, AReadAfterAnUpdateSeesItUnlessTheStateIsFrozen) {
  Accumulator accumulator;
  nn::SymbolBlock traced = trace(accumulator, pair_of(0, 0));
  EXPECT_TRUE(holds(traced(pair_of()), {2}, {11, 11}));
  const auto scope = autograd::train_mode();
  EXPECT_TRUE(holds(traced(pair_of()), {2}, {12, 13}));
  EXPECT_TRUE(holds(accumulator.total.data(), {2}, {2, 3}));
  traced.collect_params().freeze({.state = true});
  EXPECT_TRUE(holds(traced(pair_of()), {2}, {22, 33}));
}

TEST(Trace, EqualModesShareOneGraph) {
  FunctionBlock block = block_of([](const Tensor& x) { return x * pair_of(3, 4) + 0.5; });
  const Symbol same = trace(block, pair_of()).symbol();
  EXPECT_EQ(same.definition().train, same.definition().predict);
  Accumulator accumulator;
  const Symbol different = trace(accumulator, pair_of()).symbol();
  EXPECT_NE(different.definition().train, different.definition().predict);
}

TEST(Trace, ADrawThatNothingUsesStillAdvancesTheGenerator) {
  FunctionBlock block = block_of([](const Tensor& x) {
    random::uniform({3});
    return x + random::normal({2});
  });
  nn::SymbolBlock traced = trace(block, pair_of());
  EXPECT_TRUE(same_bits(outputs_and_gradients(traced, {pair_of()}),
                        outputs_and_gradients(block, {pair_of()})));
}

TEST(Trace, EveryWayToStopAGradientIsKept) {
  const std::vector<std::function<Tensor(Tensor)>> stops = {
      [](const Tensor& x) { return detach(x); },
      [](const Tensor& x) {
        const auto scope = autograd::pause();
        return x * 1;
      },
      [](Tensor x) {
        attach_grad(x);
        return x;
      }};
  for (const auto& stop : stops) {
    FunctionBlock block = block_of([&](const Tensor& x) { return x * stop(x); });
    nn::SymbolBlock imported = round_trip(block, {{pair_of()}});
    const Tensor weights = sample({2}, 100);
    EXPECT_TRUE(
        same_bits(outputs_and_gradients(imported, {pair_of(3, 4)})[1], weights * pair_of(3, 4)));
  }
}

TEST(Trace, ACastThatChangesNothingDoesNotRegroupGradients) {
  FunctionBlock block = block_of([](const Tensor& x) {
    const Tensor same = astype(x, DType::float32);
    const Tensor first = same * 0.3;
    const Tensor second = same * 1.7;
    return first + second + x * 0.9;
  });
  const Tensor x = sample({64}, 1);
  nn::SymbolBlock traced = trace(block, x);
  EXPECT_TRUE(same_bits(outputs_and_gradients(traced, {x}), outputs_and_gradients(block, {x})));
}

TEST(Trace, OneTensorInSeveralRolesStaysSeveralValues) {
  const Tensor shared = pair_of();
  const Parameter weight = Parameter::holding(shared);
  FunctionBlock block([&](const Arguments& a) {
    return a.positional[0].tensor() + 10 * a.positional[1].tensor() + 100 * weight.data() +
           1000 * shared;
  });
  block.params().share("weight", weight);
  nn::SymbolBlock traced = trace(block, shared, shared);
  weight.set_data(pair_of(7, 8));
  EXPECT_TRUE(holds(traced(pair_of(3, 4), pair_of(5, 6)), {2}, {1753, 2864}));
}

TEST(Trace, TheHostMayReadOnlyWhatCannotVary) {
  FunctionBlock fine = block_of([](const Tensor& x) { return x * sum(arange(4)).item<int>(); });
  EXPECT_TRUE(holds(trace(fine, pair_of())(pair_of(3, 4)), {2}, {18, 24}));

  const auto branch = [](const Tensor& x) { return sum(x).item<float>() > 0 ? x : -x; };
  const std::string place = "trace_test.cpp:" + std::to_string(__LINE__ - 1);
  FunctionBlock outer = block_of([&](const Tensor& x) { return (*outer.children()[0].block)(x); });
  outer.add("gate", std::make_shared<FunctionBlock>(block_of(branch)));
  EXPECT_TRUE(raises<Error>([&] { trace(outer, pair_of()); }, {"gate reads a value", place}));

  const Parameter weight = Parameter::holding(pair_of());
  EXPECT_TRUE(is_refused([&](const Tensor&) { return branch(weight.data()); }, {"reads a value"}));
}

TEST(Trace, WhatNoGraphCanHoldIsRefusedByName) {
  const auto custom = [](const Tensor& x) {
    return autograd::custom_function("straight", {x}, [](const Tensors& in) { return in; }, {})[0];
  };
  EXPECT_TRUE(is_refused(custom, {"custom gradient of straight"}));

  random::Generator own(1);
  EXPECT_TRUE(is_refused([&](const Tensor& x) { return dropout(x, 0.5, {.generator = &own}); },
                         {"generator other than the default"}));
  const auto reseed = [](const Tensor& x) {
    random::seed(1);
    return x;
  };
  EXPECT_TRUE(is_refused(reseed, {"random::seed"}));

  const Parameter stray = Parameter::holding(pair_of(), {.name = "stray"});
  EXPECT_TRUE(is_refused([&](const Tensor& x) { return x * stray.data(); }, {"'stray'", "share"}));

  Tensor memory = pair_of();
  EXPECT_TRUE(is_refused([&](const Tensor& x) { return memory = memory + x; }, {"earlier call"}));
}

TEST(Trace, ACachedConstantIsNoMemoryOfAnEarlierCall) {
  Tensor cache;
  FunctionBlock block = block_of([&](const Tensor& x) {
    cache = cache.defined() ? cache : arange(2.0) + 5;
    return x * cache;
  });
  nn::SymbolBlock traced = trace(block, pair_of());
  const auto scope = autograd::train_mode();
  EXPECT_TRUE(holds(traced(pair_of(3, 4)), {2}, {15, 24}));
}

TEST(Trace, PredictOnlyLeavesOutATrainModeThatCannotRun) {
  FunctionBlock block =
      block_of([](const Tensor& x) { return autograd::is_training() ? reshape(x, {3}) : x + 1; });
  EXPECT_TRUE(raises<Error>([&] { trace(block, pair_of()); }, {"reshape", "predict_only"}));
  nn::SymbolBlock imported = round_trip(block, {{pair_of()}}, {.predict_only = true});
  EXPECT_TRUE(holds(imported(pair_of()), {2}, {2, 3}));
  const auto scope = autograd::train_mode();
  EXPECT_TRUE(raises<Error>([&] { imported(pair_of()); }, {"no train mode"}));
}

TEST(SymbolBlock, AnotherShapeOrDTypeIsAnErrorThatNamesIt) {
  Accumulator accumulator;
  nn::SymbolBlock traced = trace(accumulator, {{pair_of()}}, {.argument_names = {"step"}});
  EXPECT_TRUE(raises<ValueError>([&] { traced(ones({1})); }, {"'step'", "(2,)", "(1,)"}));
  EXPECT_TRUE(raises<TypeError>([&] { traced(asarray({1, 2})); }, {"'step'", "float32", "int32"}));
  traced.cast(DType::float64);
  EXPECT_TRUE(raises<TypeError>([&] { traced(pair_of()); }, {"'step'", "float64", "float32"}));
}

TEST(SymbolBlock, ASizeThatValuesDecideIsDynamic) {
  FunctionBlock block = block_of([](const Tensor& n) {
    const Tensor steps = arange(n);
    return sum(steps) / steps.size();
  });
  nn::SymbolBlock imported = round_trip(block, {{asarray(3.F)}});
  EXPECT_TRUE(holds(imported(asarray(2.5F)), {}, {1}));
  EXPECT_TRUE(holds(imported(asarray(5.F)), {}, {2}));
}

TEST(SymbolBlock, SizesStaySymbolicUntilTheHostTakesTheNumber) {
  FunctionBlock block = block_of([](const Tensor& x) {
    const Size count = min_size(as_size(x[0]), x.size(0) - 1);
    return x[Slice({}, count)] * static_cast<double>(x.size(0) / 4);
  });
  nn::SymbolBlock imported =
      round_trip(block, {{asarray({1, 0, 0, 0})}}, {.dynamic = {{"x", {{0, "n"}}}}});
  EXPECT_TRUE(holds(imported(asarray({2, 3, 4, 5, 6})), {2}, {2, 3}));
  EXPECT_TRUE(holds(imported(asarray({9, 3, 4, 5})), {3}, {9, 3, 4}));
  EXPECT_TRUE(raises<ValueError>([&] { imported(asarray({1, 2})); }, {"n // 4 == 1"}));
}

TEST(SymbolBlock, SizesCutNoHybridGraph) {
  FunctionBlock block = block_of([](const Tensor& x) {
    const Tensor tail = relu(x[Slice(1, {})] * 2);
    return tail / tail.size(0) + 1;
  });
  nn::SymbolBlock traced = trace(block, {{sample({3}, 1)}}, {.dynamic = {{"x", {{0, "n"}}}}});
  EXPECT_EQ(traced.explain(sample({100}, 1)), block.explain(sample({100}, 1)));
}

TEST(SymbolBlock, IntermediatesAreDroppedSoThatAChainFuses) {
  FunctionBlock block = block_of([](const Tensor& x) { return relu(x * 2 + 1) * x - 3; });
  const Tensor x = sample({100}, 1);
  EXPECT_EQ(trace(block, x).explain(x), block.explain(x));
}

TEST(SymbolBlock, ThreadsShareOneModelAndItsInputsStayUnchanged) {
  FunctionBlock block = block_of([](const Tensor& x) { return (x + 1) * 2; });
  nn::SymbolBlock traced = trace(block, pair_of());
  const Tensor x = pair_of();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int call = 0; call < 100; ++call) {
        EXPECT_TRUE(holds(traced(x), {2}, {4, 6}));
      }
    });
  }
}

}  // namespace
}  // namespace glueball::testing
