// Random draws. They have MXNet's distributions, and the numbers of our own generator.

#include "glueball/ops/random.h"

#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/tensor_rules.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/sampling.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

/// A distribution: its parameters with their defaults, and a draw in a float dtype.
struct Distribution {
  struct Parameter {
    const char* name;
    double fallback;
  };

  std::vector<Parameter> parameters;
  Tensor (*draw)(const Shape& shape, DType dtype, const Tensors& parameters);
};

Tensor unit(const Shape& shape, DType dtype) { return random::uniform(shape, {.dtype = dtype}); }

Tensor unit_exponential(const Shape& shape, DType dtype) { return -log1p(-unit(shape, dtype)); }

Distribution uniform() {
  return {{{"low", 0}, {"high", 1}}, [](const Shape& shape, DType dtype, const Tensors& ends) {
            return ends[0] + (ends[1] - ends[0]) * unit(shape, dtype);
          }};
}

Distribution normal() {
  return {{{"loc", 0}, {"scale", 1}}, [](const Shape& shape, DType dtype, const Tensors& moments) {
            return moments[0] + moments[1] * random::normal(shape, {.dtype = dtype});
          }};
}

Distribution exponential() {
  return {{{"lam", 1}}, [](const Shape& shape, DType dtype, const Tensors& rate) {
            return unit_exponential(shape, dtype) / rate[0];
          }};
}

Tensor drawn(const Distribution& distribution, const Shape& shape, DType dtype,
             const Tensors& parameters) {
  const DType wide = dtype == DType::float64 ? dtype : DType::float32;
  return in_dtype(distribution.draw(shape, wide, parameters), dtype);
}

std::vector<double> read_parameters(Op& op, const Distribution& distribution) {
  std::vector<double> values;
  for (const auto& [name, fallback] : distribution.parameters) {
    values.push_back(op.real(name, fallback));
  }
  return values;
}

Tensors as_tensors(const std::vector<double>& numbers) {
  Tensors tensors;
  for (const double number : numbers) {
    tensors.push_back(Operand(number).tensor());
  }
  return tensors;
}

void of_shape(Op& op, const Distribution& distribution) {
  const Dims shape = op.tuple("shape", {1});
  const DType dtype = op.dtype("dtype", DType::float32);
  op.inputs = {};
  gives_dtype(op, dtype);
  op.run = [=, numbers = read_parameters(op, distribution)](const Call& x) {
    return drawn(distribution, shape, x.actual(dtype), as_tensors(numbers));
  };
}

void like(Op& op, const Distribution& distribution) {
  op.shapes = keeps_shape;
  op.run = [=, numbers = read_parameters(op, distribution)](const Call& x) {
    return drawn(distribution, x[0].shape(), x[0].dtype(), as_tensors(numbers));
  };
}

/// Tensors hold the parameters, and each of their elements gets draws of the stated shape.
void for_each_element(Op& op, const Distribution& distribution) {
  const Dims each = op.tuple("shape", {});
  const DType dtype = op.dtype("dtype", DType::float32);
  op.inputs.clear();
  for (const Distribution::Parameter& parameter : distribution.parameters) {
    op.inputs.emplace_back(parameter.name);
  }
  gives_dtype(op, dtype);
  op.run = [=](const Call& x) {
    Tensors parameters = x.all();
    Shape shape = x[0].shape();
    for (const std::int64_t size : each) {
      shape.push_back(size);
      for (Tensor& parameter : parameters) {
        parameter = expand_dims(parameter, -1);
      }
    }
    return detach(drawn(distribution, shape, x.actual(dtype), parameters));
  };
}

/// Each parameter is an attribute or else an input, and those broadcast.
void as_in_numpy(Op& op, const Distribution& distribution) {
  const std::optional<Dims> size = op.optional_tuple("size");
  const DType dtype = op.dtype("dtype", DType::float32);
  std::vector<std::optional<double>> numbers;
  op.inputs.clear();
  for (const Distribution::Parameter& parameter : distribution.parameters) {
    numbers.push_back(op.optional_real(parameter.name));
    if (!numbers.back()) {
      op.inputs.emplace_back(parameter.name);
    }
  }
  gives_dtype(op, dtype);
  op.run = [=](const Call& x) {
    Tensors parameters;
    int next = 0;
    for (const std::optional<double>& number : numbers) {
      parameters.push_back(number ? Operand(*number).tensor() : x[next++]);
    }
    const Shape shape = size ? Shape(*size) : (parameters.front() + parameters.back()).shape();
    return drawn(distribution, shape, x.actual(dtype), parameters);
  };
}

void randint(Op& op) {
  const std::int64_t low = op.integer("low");
  const std::int64_t high = op.integer("high");
  const Dims shape = op.tuple("shape", {1});
  const DType dtype = op.dtype("dtype", DType::int32);
  op.inputs = {};
  gives_dtype(op, dtype);
  op.run = [=](const Call& /*x*/) { return random::integers(shape, {low, high, dtype}); };
}

void multinomial(Op& op) {
  const Dims each = op.tuple("shape", {});
  const bool gives_likelihood = op.flag("get_prob", false);
  const DType dtype = op.dtype("dtype", DType::int32);
  if (gives_likelihood) {
    op.numbered_outputs(2);
  }
  op.types = [=](TypeInference& types) {
    types.require(output(), types.actual(dtype));
    types.same({operand(0), output(1)});
  };
  op.run = [=](const Call& x) -> Outputs {
    check_shape("sample_multinomial", each);
    const Tensor rows = reshape(x[0], {-1, x[0].size(-1)});
    const Tensor classes = random::categorical(broadcast_to(
        expand_dims(log(detach(rows)), 1), {rows.size(0), product(each), rows.size(1)}));
    Shape shape = x[0].shape();
    shape.pop_back();
    shape.append(each.begin(), each.end());
    const auto shaped = [&](const Tensor& flat) { return at_least_vector(reshape(flat, shape)); };
    const Tensor chosen = shaped(in_dtype(classes, x.actual(dtype)));
    if (!gives_likelihood) {
      return chosen;
    }
    return {chosen, shaped(log(take_along_axis(rows, classes)))};
  };
}

void shuffle(Op& op) {
  op.run = [](const Call& x) { return random::permutation(x[0]); };
}

}  // namespace

Rows random_rows() {
  return {
      {"_random_uniform random_uniform uniform", [](Op& op) { of_shape(op, uniform()); }},
      {"_random_normal random_normal normal", [](Op& op) { of_shape(op, normal()); }},
      {"_random_exponential random_exponential", [](Op& op) { of_shape(op, exponential()); }},
      {"_random_uniform_like", [](Op& op) { like(op, uniform()); }},
      {"_random_normal_like", [](Op& op) { like(op, normal()); }},
      {"_random_exponential_like", [](Op& op) { like(op, exponential()); }},
      // In the oldest graphs these two have no inputs, and mean the first two rows.
      {"_sample_uniform sample_uniform",
       [](Op& op) {
         (op.context.operand_count == 0 ? of_shape : for_each_element)(op, uniform());
       }},
      {"_sample_normal sample_normal",
       [](Op& op) { (op.context.operand_count == 0 ? of_shape : for_each_element)(op, normal()); }},
      {"_sample_exponential sample_exponential",
       [](Op& op) { for_each_element(op, exponential()); }},
      {"_npi_uniform", [](Op& op) { as_in_numpy(op, uniform()); }},
      {"_npi_normal",
       [](Op& op) {
         as_in_numpy(op, normal());
         // The noise is a hidden second output.
         op.numbered_outputs(1);
       }},
      {"_random_randint random_randint _npi_random_randint", randint},
      {"_sample_multinomial sample_multinomial _sample_categorical sample_categorical",
       multinomial},
      {"_shuffle shuffle _npi_shuffle", shuffle},
  };
}

}  // namespace glueball::mxnet
