#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/vision.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/trailing_axes.h"

namespace glueball::mxnet {
namespace {

/// How an operator finds its steps, and the length of each sequence.
struct Steps {
  std::string who;
  /// That of time. The batch is on the other of the first two axes.
  int axis;
  bool has_lengths;

  explicit Steps(Op& op)
      : who(op.name),
        axis(op.choice("axis", {"0", "1"}) == "1" ? 1 : 0),
        has_lengths(op.flag("use_sequence_length", false)) {
    op.types = [](TypeInference& types) {
      types.same({operand(0), output()});
      if (const std::optional<DType> dtype = types.get(operand(0))) {
        types.suggest(operand(1), *dtype);
      }
    };
    if (has_lengths) {
      op.inputs = {"data", "sequence_length"};
      op.shapes = [batch_axis = 1 - axis](ShapeInference& shapes) {
        if (const std::optional<Dims> data = shapes.get(operand(0)); data && data->size() >= 2) {
          shapes.require(operand(1), {(*data)[batch_axis]});
        }
      };
    }
  }

  /// Operand 0, once it is checked.
  const Tensor& data(const Call& x) const {
    if (x[0].rank() < 2) {
      fail("{}: takes steps and a batch on the first two axes, not the shape {}", who,
           x[0].shape());
    }
    return x[0];
  }
  /// The lengths and the step numbers, as int64 that broadcast to the data.
  Tensor lengths(const Call& x) const {
    expect_shape(who, "sequence_length", x[1], {data(x).size(1 - axis).untraced()});
    return with_trailing_axes(expand_dims(astype(x[1], DType::int64), axis), x[0].rank() - 2);
  }
  Tensor numbers(const Call& x) const {
    return with_trailing_axes(expand_dims(arange(data(x).size(axis)), 1 - axis), x[0].rank() - 2);
  }
};

void mask(Op& op) {
  const Steps steps(op);
  const double value = op.real("value", 0);
  op.run = [=](const Call& x) {
    if (!steps.has_lengths) {
      return steps.data(x);
    }
    return where(steps.numbers(x) < steps.lengths(x), x[0], astype(asarray(value), x[0].dtype()));
  };
}

void last(Op& op) {
  const Steps steps(op);
  op.run = [=](const Call& x) {
    if (!steps.has_lengths) {
      return steps.axis == 0 ? steps.data(x)[-1] : steps.data(x)[{Slice(), -1}];
    }
    // MXNet reads out of bounds for an empty sequence, which here gives its first step.
    const Tensor ends = maximum(steps.lengths(x) - 1, 0);
    return squeeze(take_along_axis(x[0], ends, steps.axis), {steps.axis});
  };
}

void reverse(Op& op) {
  const Steps steps(op);
  op.check(steps.axis == 0, "axis", "0");
  op.run = [=](const Call& x) {
    if (!steps.has_lengths) {
      return flip(steps.data(x), {0});
    }
    const Tensor numbers = steps.numbers(x);
    const Tensor mirrored = steps.lengths(x) - 1 - numbers;
    return take_along_axis(x[0], where(mirrored >= 0, mirrored, numbers), 0);
  };
}

/// Projections of (steps, batch, heads * parts * size), whose parts are queries, keys or values.
struct Interleaved {
  std::string who;
  std::int64_t heads;

  explicit Interleaved(Op& op) : who(op.name), heads(read_small(op, "heads", 1)) {}

  /// One of `parts` parts, as (batch * heads, steps, size).
  Tensor part(const Tensor& x, int index, int parts) const {
    if (x.rank() != 3 || x.size(2) % (heads * parts) != 0) {
      fail("{}: takes (steps, batch, a multiple of {} * {}), not the shape {}", who, heads, parts,
           x.shape());
    }
    const Shape split = {x.size(0), x.size(1) * heads, parts, x.size(2) / (heads * parts)};
    return swapaxes(reshape(x, split)[{Slice(), Slice(), index}], 0, 1);
  }

  static Tensor scores(const Tensor& queries, const Tensor& keys) {
    const Tensor wide = widen(queries);
    const Tensor scaled = wide / sqrt(full({}, queries.size(2), wide.dtype()));
    return narrow(matmul(scaled, matrix_transpose(widen(keys))), queries.dtype());
  }

  /// The last of `parts` parts under `weights`, as (steps, batch, heads * size).
  Tensor mix(const Tensor& x, int parts, const Tensor& weights) const {
    const Tensor values = part(x, parts - 1, parts);
    expect_shape(who, "attention", weights,
                 {values.size(0).untraced(), unknown_size, values.size(1).untraced()});
    return reshape(swapaxes(matmul(weights, values), 0, 1),
                   {weights.size(1), x.size(1), x.size(2) / parts});
  }
};

void self_scores(Op& op) {
  op.inputs = {"queries_keys_values"};
  op.run = [layout = Interleaved(op)](const Call& x) {
    const Tensor queries = layout.part(x[0], 0, 3);
    return Interleaved::scores(queries, layout.part(x[0], 1, 3));
  };
}

void self_mix(Op& op) {
  op.inputs = {"queries_keys_values", "attention"};
  op.run = [layout = Interleaved(op)](const Call& x) { return layout.mix(x[0], 3, x[1]); };
}

void cross_scores(Op& op) {
  op.inputs = {"queries", "keys_values"};
  op.run = [layout = Interleaved(op)](const Call& x) {
    const Tensor queries = layout.part(x[0], 0, 1);
    return Interleaved::scores(queries, layout.part(x[1], 0, 2));
  };
}

void cross_mix(Op& op) {
  op.inputs = {"keys_values", "attention"};
  op.run = [layout = Interleaved(op)](const Call& x) { return layout.mix(x[0], 2, x[1]); };
}

}  // namespace

Rows sequence_rows() {
  return {
      {"SequenceMask _npx_sequence_mask", mask},
      {"SequenceLast _npx_sequence_last", last},
      {"SequenceReverse _npx_sequence_reverse", reverse},
      {"_contrib_interleaved_matmul_selfatt_qk _npx_interleaved_matmul_selfatt_qk", self_scores},
      {"_contrib_interleaved_matmul_selfatt_valatt _npx_interleaved_matmul_selfatt_valatt",
       self_mix},
      {"_contrib_interleaved_matmul_encdec_qk _npx_interleaved_matmul_encdec_qk", cross_scores},
      {"_contrib_interleaved_matmul_encdec_valatt _npx_interleaved_matmul_encdec_valatt",
       cross_mix}};
}

}  // namespace glueball::mxnet
