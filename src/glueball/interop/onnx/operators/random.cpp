#include "glueball/ops/random.h"

#include <bit>
#include <memory>

#include "glueball/autograd/modes.h"
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/sampling.h"
#include "glueball/ops/unchanged.h"

namespace glueball::onnx {
namespace {

/// A node's own generator if it has a seed, and else null for the default one. ONNX does not say
/// which numbers a seed gives.
using Draws = std::shared_ptr<random::Generator>;

Draws read_draws(Op& op) {
  op.varies = true;
  if (!op.has("seed")) {
    return nullptr;
  }
  return std::make_shared<random::Generator>(op.name == "Dropout"
                                                 ? static_cast<std::uint64_t>(op.integer("seed"))
                                                 : std::bit_cast<std::uint64_t>(op.real("seed")));
}

/// The shape and the dtype of a result, which a `...Like` operator takes from its operand.
class Form {
 public:
  explicit Form(Op& op) : dtype_(op.optional_dtype("dtype")) {
    if (op.name == "RandomNormal" || op.name == "RandomUniform") {
      op.takes(0);
      shape_ = op.integers("shape");
      dtype_ = dtype_.value_or(DType::float32);
    }
  }

  Shape shape(const Call& x) const { return shape_ ? Shape(*shape_) : x[0].shape(); }
  DType dtype(const Call& x) const { return dtype_ ? x.actual(*dtype_) : x[0].dtype(); }

 private:
  std::optional<Dims> shape_;
  std::optional<DType> dtype_;
};

void normal_row(Op& op) {
  const double mean = op.real("mean", 0);
  const double scale = op.real("scale", 1);
  op.run = [=, form = Form(op), draws = read_draws(op)](const Call& x) {
    return random::normal(
        form.shape(x),
        {.mean = mean, .stddev = scale, .dtype = form.dtype(x), .generator = draws.get()});
  };
}

void uniform_row(Op& op) {
  const double low = op.real("low", 0);
  const double high = op.real("high", 1);
  op.run = [=, form = Form(op), draws = read_draws(op)](const Call& x) {
    return random::uniform(
        form.shape(x),
        {.low = low, .high = high, .dtype = form.dtype(x), .generator = draws.get()});
  };
}

void bernoulli_row(Op& op) {
  op.run = [form = Form(op), draws = read_draws(op)](const Call& x) {
    const Tensor chances = random::uniform(
        form.shape(x), {.dtype = compute_dtype(x[0].dtype()), .generator = draws.get()});
    return astype(chances < x[0], form.dtype(x));
  };
}

void multinomial_row(Op& op) {
  const DType dtype = op.dtype("dtype", DType::int32);
  const std::int64_t count = read_count(op, "sample_size", 1, 1);
  op.run = [=, draws = read_draws(op)](const Call& x) {
    expect_rank("input", x[0], 2);
    const Tensor logits = broadcast_to(expand_dims(x[0], 1), {x[0].size(0), count, x[0].size(1)});
    return astype(random::categorical(logits, {.generator = draws.get()}), dtype);
  };
}

/// From opset 12 on an input says whether it drops. Before that, the train mode does.
void dropout_row(Op& op) {
  const bool follows_mode = op.opset < 12;
  op.takes(1, follows_mode ? 1 : 3);
  op.fixed({1});
  op.outputs = 2;
  const double stated = follows_mode ? op.real("ratio", 0.5) : 0.5;
  const bool shows_mask = op.wants(1);
  op.run = [=, has_bools = op.opset >= 10, draws = read_draws(op)](const Call& x) -> Outputs {
    const bool drops = follows_mode ? autograd::is_training() : x.has(2) && x.real(2) != 0;
    const auto dropped = [&](const Tensor& data) {
      return drops ? dropout(data, x.has(1) ? x.real(1) : stated, {.generator = draws.get()})
                   : unchanged(data);
    };
    if (!shows_mask) {
      return dropped(x[0]);
    }
    const Tensor factors = dropped(ones_like(x[0]));
    const Tensor mask = factors != 0;
    return {x[0] * factors, has_bools ? mask : astype(mask, x[0].dtype())};
  };
}

}  // namespace

Rows random_rows() {
  return {
      {"Bernoulli", 15, bernoulli_row},      {"Dropout", 7, dropout_row},
      {"Multinomial", 7, multinomial_row},   {"RandomNormal", 1, normal_row},
      {"RandomNormalLike", 1, normal_row},   {"RandomUniform", 1, uniform_row},
      {"RandomUniformLike", 1, uniform_row},
  };
}

}  // namespace glueball::onnx
