#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <set>

#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/autograd/variable.h"
#include "glueball/engine/thread_state.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/random.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/shape.h"
#include "ops/cases.h"
#include "ops/inputs.h"
#include "support/machines.h"
#include "support/tensors.h"

namespace glueball::testing {

void PrintTo(const Case& row, std::ostream* out) { *out << row.name; }

namespace {

using Function = std::function<Tensors(const Tensors&)>;

struct Precision {
  DType dtype;
  double tolerance;
};

constexpr std::array<Precision, 4> precisions = {{{DType::float64, 1e-13},
                                                  {DType::float32, 4e-6},
                                                  {DType::float16, 4e-3},
                                                  {DType::bfloat16, 3e-2}}};

Tensor call(const Case& row, const Tensors& inputs) {
  random::seed(7);
  return row.call(inputs);
}

Tensors floats_among(const Tensors& tensors) {
  Tensors floats;
  std::ranges::copy_if(tensors, std::back_inserter(floats),
                       [](const Tensor& x) { return is_floating(x.dtype()); });
  return floats;
}

/// The gradients of `function`'s outputs, weighted by `weights`, with respect to its float inputs.
Tensors gradients(const Function& function, Tensors inputs, const Tensors& weights) {
  const bool create_graph = autograd::is_recording();
  for (Tensor& input : inputs) {
    if (is_floating(input.dtype()) && !input.edge().node) {
      attach_grad(input);
    }
  }
  const auto scope = autograd::record();
  Tensors heads = function(inputs);
  for (Tensor& head : heads) {
    if (!head.edge().node) {
      attach_grad(head);  // The gradients are then zeros, which finite differences must confirm.
    }
  }
  return autograd::grad(heads, floats_among(inputs),
                        {.head_grads = weights, .create_graph = create_graph});
}

Tensors weights_for(const Tensors& outputs) {
  Tensors weights;
  for (const Tensor& output : outputs) {
    weights.push_back(sample(output.shape().dims(), 100 + std::ssize(weights), output.dtype()));
  }
  return weights;
}

double dot(const Tensor& a, const Tensor& b) {
  const std::vector<double> x = a.to_vector<double>();
  const std::vector<double> y = b.to_vector<double>();
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

double central_difference(const Function& function, const Tensors& inputs, const Tensors& weights,
                          std::size_t moved, const Tensor& direction) {
  constexpr double step = 1e-6;
  const std::vector<double> offsets = direction.to_vector<double>();
  double difference = 0;
  for (const double sign : {1.0, -1.0}) {
    Reference shifted = to_reference(inputs[moved]);
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      shifted.values[i] += sign * step * offsets[i];
    }
    Tensors nearby = inputs;
    nearby[moved] = to_tensor(shifted, DType::float64);
    const Tensors outputs = function(nearby);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      difference += sign * dot(outputs[i], weights[i]);
    }
  }
  return difference / (2 * step);
}

void expect_finite_differences(const Function& function, const Tensors& inputs) {
  const Tensors weights = weights_for(function(inputs));
  const Tensors found = gradients(function, inputs, weights);
  auto gradient = found.begin();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_floating(inputs[i].dtype())) {
      continue;
    }
    ASSERT_EQ(to_string(gradient->shape()), to_string(inputs[i].shape())) << "input " << i;
    for (const int seed : {200, 201}) {
      const Tensor direction = sample(inputs[i].shape().dims(), seed, DType::float64);
      const double expected = central_difference(function, inputs, weights, i, direction);
      EXPECT_NEAR(dot(*gradient, direction), expected, 1e-6 * (1 + std::abs(expected)))
          << "input " << i;
    }
    ++gradient;
  }
}

Function forward_of(const Case& row) {
  return [&row](const Tensors& inputs) { return Tensors{call(row, inputs)}; };
}

/// The row's gradients as a function of its inputs and, after them, the output's weight.
Function backward_of(const Case& row) {
  return [&row](const Tensors& inputs) {
    return gradients(forward_of(row), {inputs.begin(), inputs.end() - 1}, {inputs.back()});
  };
}

bool has_gradients(const Case& row, const Tensors& inputs) {
  return !row.dtype && !floats_among(inputs).empty();
}

/// The row's output, and its gradients if it has any.
Tensors everything(const Case& row, const Tensors& inputs) {
  Tensors results = {call(row, inputs)};
  if (has_gradients(row, inputs)) {
    const Tensors found = gradients(forward_of(row), inputs, weights_for(results));
    results.insert(results.end(), found.begin(), found.end());
  }
  return results;
}

class Table : public ::testing::TestWithParam<Case> {};

TEST_P(Table, ValuesMatchTheReference) {
  for_each_target([](const SimdTarget&) {
    for (const Precision& precision : precisions) {
      SCOPED_TRACE(std::string(to_string(precision.dtype)));
      const Tensors inputs = make_inputs(GetParam(), precision.dtype);
      References references;
      std::ranges::transform(inputs, std::back_inserter(references), to_reference);
      const Tensor result = call(GetParam(), inputs);
      EXPECT_EQ(to_string(result.dtype()), to_string(GetParam().dtype.value_or(precision.dtype)));
      const auto* coarser = std::ranges::find(precisions, result.dtype(), &Precision::dtype);
      const double tolerance =
          coarser == precisions.end() ? 0 : std::max(coarser->tolerance, precision.tolerance);
      EXPECT_TRUE(is_close(result, GetParam().reference(references), tolerance));
    }
  });
}

TEST_P(Table, TwoOrdersOfGradientMatchFiniteDifferences) {
  Tensors inputs = make_inputs(GetParam(), DType::float64);
  if (has_gradients(GetParam(), inputs)) {
    expect_finite_differences(forward_of(GetParam()), inputs);
    inputs.push_back(weights_for({call(GetParam(), inputs)})[0]);
    SCOPED_TRACE("second order");
    expect_finite_differences(backward_of(GetParam()), inputs);
  }
}

TEST_P(Table, NoBitDependsOnModeThreadsOrTarget) {
  for (const Precision& precision : precisions) {
    SCOPED_TRACE(std::string(to_string(precision.dtype)));
    const Tensors inputs = make_inputs(GetParam(), precision.dtype);
    const Tensors expected = everything(GetParam(), inputs);
    for_each_equivalent_machine([&] {
      EXPECT_TRUE(same_bits(everything(GetParam(), inputs), expected));
      EXPECT_TRUE(same_bits(hybridize(everything)(GetParam(), inputs), expected)) << "hybridized";
    });
  }
}

TEST_P(Table, NoBitDependsOnStrides) {
  Tensors inputs = make_inputs(GetParam(), DType::float32);
  const Tensors expected = everything(GetParam(), inputs);
  for (Tensor& input : inputs) {
    input = transpose(contiguous(transpose(input)));
  }
  EXPECT_TRUE(same_bits(everything(GetParam(), inputs), expected)) << "column-major";
  for (Tensor& input : inputs) {
    input = input.rank() < 2 ? input : swapaxes(contiguous(swapaxes(input, 1, -1)), 1, -1);
  }
  EXPECT_TRUE(same_bits(everything(GetParam(), inputs), expected)) << "axis 1 innermost";
}

INSTANTIATE_TEST_SUITE_P(Operators, Table, ::testing::ValuesIn(all_cases()),
                         [](const auto& row) { return row.param.name; });

class Census final : public engine::Tracer {
 public:
  void on_apply(const engine::Op& op, engine::Words, std::span<const Tensor* const>,
                std::span<const Tensor>) override {
    seen.insert(&op);
  }
  void on_read(const Tensor&, SourceLine) override {}
  void on_untraceable(std::string_view) override {}

  std::set<const engine::Op*> seen;
};

TEST(Registry, EveryOperatorHasARowAndEveryRowsOperatorsAreRegistered) {
  Census census;
  for (const Case& row : all_cases()) {
    const Tensors inputs = make_inputs(row, DType::float64);
    const engine::Override tracing(engine::thread_state.tracer, &census);
    everything(row, inputs);
  }
  for (const engine::Op* op : all_ops()) {
    EXPECT_TRUE(census.seen.contains(op)) << op->name << " has no row in tests/ops/cases/";
  }
  for (const engine::Op* op : census.seen) {
    EXPECT_EQ(find_op(op->name), op) << op->name << " is unregistered, or its name is taken";
  }
}

}  // namespace
}  // namespace glueball::testing
