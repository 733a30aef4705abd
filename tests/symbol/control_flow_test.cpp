#include "glueball/ops/control_flow.h"

#include <gtest/gtest.h>

#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/reduction.h"
#include "glueball/symbol/trace.h"

// tests/python/test_control_flow.py compares the modes. This shows the spellings of C++.

namespace glueball {
namespace {

/// The running totals of the magnitudes, halved until the last is at most 1.
struct Totals : nn::Block {
  Tensor forward(const Tensor& x) override {
    const auto add = [](const Tensors& state, const Tensors& items) -> Scanned {
      const Tensor& item = items[0];
      const Tensor total =
          cond(item > 0, [&] { return state[0] + item; }, [&] { return state[0] - item; });
      return {.state = {total}, .outputs = {total}};
    };
    const auto [last, totals] = scan(add, {zeros({})}, {x});
    return while_loop([](const Tensors& state) { return max(state[0]) > 1; },
                      [](const Tensors& state) { return Tensors{state[0] / 2}; }, totals)[0];
  }
};

TEST(ControlFlow, ATraceFollowsOtherBranchesRoundsAndLengths) {
  Totals block;
  nn::SymbolBlock traced = trace(block, {{asarray({0.5F})}}, {.dynamic = {{"x", {{0, "steps"}}}}});
  const Tensor x = asarray({1.F, -3.F, 4.F});
  const std::vector<float> expected = {0.125, 0.5, 1};
  EXPECT_EQ(Tensor(block(x)).to_vector<float>(), expected);
  EXPECT_EQ(Tensor(traced(x)).to_vector<float>(), expected);
}

}  // namespace
}  // namespace glueball
