#include "glueball/ops/sequence.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/autograd/variable.h"
#include "glueball/ops/attention.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/lstm.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"
#include "support/machines.h"
#include "support/tensors.h"

// The kernels of attention and of the LSTM, at sizes that cross their blocks. The same formulas in
// separate float64 operators are the reference.

namespace glueball::testing {
namespace {

using Function = std::function<Tensor(const Tensors&)>;

Tensors with_gradients(const Function& function, const Tensors& given, DType dtype,
                       bool create_graph = false) {
  Tensors inputs;
  for (const Tensor& input : given) {
    attach_grad(inputs.emplace_back(astype(input, dtype)));
  }
  const auto scope = autograd::record();
  const Tensor output = function(inputs);
  Tensors results = autograd::grad(
      {output}, inputs,
      {.head_grads = {sample(output.shape().dims(), 9)}, .create_graph = create_graph});
  results.push_back(output);
  return results;
}

void expect_agreement(const Function& fused, const Function& in_steps, const Tensors& inputs) {
  const Tensors expected = with_gradients(in_steps, inputs, DType::float64);
  const Tensors precise = with_gradients(fused, inputs, DType::float64);
  const Tensors found = with_gradients(fused, inputs, DType::float32);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(is_close(precise[i], to_reference(expected[i]), 1e-13)) << i;
    EXPECT_TRUE(is_close(found[i], to_reference(expected[i]), 4e-6)) << i;
  }
  for_each_equivalent_machine(
      [&] { EXPECT_TRUE(same_bits(with_gradients(fused, inputs, DType::float32), found)); });
  EXPECT_TRUE(same_bits(with_gradients(fused, inputs, DType::float32, true), found))
      << "while the gradients are recorded";
}

/// Heads as a layer has them: a view of (batch, steps, heads, size).
Tensor heads(std::int64_t count, std::int64_t steps, std::int64_t size, int seed) {
  return swapaxes(sample({2, steps, count, size}, seed), 1, 2);
}

TEST(Attention, AgreesWithItsFormula) {
  struct Sizes {
    std::int64_t queries, keys, size, value_size;
  };
  for (const Sizes s : {Sizes{1, 70, 16, 48}, Sizes{64, 64, 64, 64}, Sizes{37, 261, 5, 19},
                        Sizes{290, 33, 7, 1}, Sizes{3, 2, 259, 70}, Sizes{0, 3, 2, 2},
                        Sizes{3, 0, 2, 2}, Sizes{3, 4, 0, 2}, Sizes{3, 4, 2, 0}}) {
    const Tensors inputs = {heads(3, s.queries, s.size, 1) * 0.5, heads(3, s.keys, s.size, 2),
                            heads(1, s.keys, s.value_size, 3)};
    for (const Dims& mask : {Dims{}, Dims{2, 1, 1, s.keys}, Dims{s.queries, s.keys}}) {
      const Tensor noise = sample(mask, 4);
      const Tensor bias = mask.empty() ? Tensor() : where(noise > -0.5, noise, -HUGE_VAL);
      for (const bool causal : {false, true}) {
        SCOPED_TRACE(to_string(Dims{s.queries, s.keys, std::ssize(mask), causal}));
        const auto operands = [&](const Tensors& x) {
          return Attended{x[0], x[1], x[2], mask.empty() ? bias : astype(bias, x[0].dtype()),
                          causal};
        };
        expect_agreement([&](const Tensors& x) { return attend(operands(x)); },
                         [&](const Tensors& x) { return attend_in_steps(operands(x)); }, inputs);
      }
    }
  }
}

TEST(Attention, ACausalQueryHasTheSameBitsAloneAsAmongOthers) {
  const Tensor query = heads(2, 300, 9, 1);
  const Tensor key = heads(2, 300, 9, 2);
  const Tensor value = heads(2, 300, 9, 3);
  const Tensor whole = scaled_dot_product_attention(query, key, value, {.causal = true});
  for (const int step : {0, 31, 32, 100, 256, 299}) {
    const auto own = [&](const Tensor& x) { return x[{1, Slice(), Slice(step, step + 1)}]; };
    const auto past = [&](const Tensor& x) { return x[{1, Slice(), Slice(0, step + 1)}]; };
    EXPECT_TRUE(
        same_bits(scaled_dot_product_attention(own(query), past(key), past(value)), own(whole)));
  }
}

TEST(Attention, WeightsThatUnderflowGraduallyHaveTheSameBitsOnEveryMachine) {
  // With these values, a query's result is the weight of the second key.
  const Tensor query = reshape(arange(0.0, 110.0, 0.25), {440, 1});
  const auto weights = [&] {
    return scaled_dot_product_attention(query, asarray({0.F, -1.F}, {2, 1}),
                                        asarray({0.F, 1.F}, {2, 1}));
  };
  const Tensor expected = weights();
  for (int i = 0; i < 440; ++i) {
    const double exact = 1 / (1 + std::exp(i / 4.0));
    EXPECT_NEAR((expected[{i, 0}].item<double>()), exact, exact * 0x1p-22 + 0x1p-149) << i;
  }
  for_each_equivalent_machine([&] { EXPECT_TRUE(same_bits(weights(), expected)); });
}

TEST(Attention, AQueryThatSeesNoKeyGivesZerosWhateverTheKeysHold) {
  const Tensor spoilt = full({3, 2}, NAN);
  EXPECT_TRUE(holds(scaled_dot_product_attention(ones({1, 2}), spoilt, spoilt,
                                                 {.mask = zeros({3}, DType::boolean)}),
                    {1, 2}, {0, 0}));
}

TEST(Attention, HeadsAreMergedWithoutACopy) {
  const Tensor x = heads(3, 5, 4, 1);
  const Tensor merged = swapaxes(scaled_dot_product_attention(x, x, x), 1, 2);
  EXPECT_TRUE(engine::layout_of(merged).is_dense(engine::Order::row_major));
}

Tensor joined(const Unrolled& all) { return concat({all.outputs, stack(all.state)}); }

TEST(Lstm, AgreesWithAScanOfItsCell) {
  for (const Dims& sizes : {Dims{3, 1, 131}, Dims{3, 14, 128}, Dims{2, 101, 19}, Dims{5, 3, 1},
                            Dims{4, 23, 70}, Dims{2, 7, 150}, Dims{0, 2, 3}, Dims{2, 0, 3}}) {
    const std::int64_t batch = sizes[1];
    const std::int64_t units = sizes[2];
    const Tensors inputs = {sample({sizes[0], batch, 4 * units}, 1), sample({batch, units}, 2),
                            sample({batch, units}, 3), sample({4 * units, units}, 4) * 0.2};
    for (const Tensor& is_real : {Tensor(), sample({sizes[0], batch, 1}, 5) > -0.5}) {
      for (const bool reverse : {false, true}) {
        SCOPED_TRACE(to_string(sizes) + to_string(Dims{is_real.defined(), reverse}));
        const auto operands = [&](const Tensors& x) {
          return LstmOperands{x[0], x[1], x[2], x[3], is_real, reverse};
        };
        const auto fused = [&](const Tensors& x) { return joined(unroll_lstm(operands(x))); };
        const auto scanned = [&](const Tensors& x) { return joined(scan_lstm(operands(x))); };
        expect_agreement(fused, scanned, inputs);
        EXPECT_TRUE(same_bits(fused(inputs), scanned(inputs)));
      }
    }
  }
}

}  // namespace
}  // namespace glueball::testing
