#include "glueball/ops/sequence.h"

#include <cmath>
#include <limits>
#include <utility>

#include "glueball/engine/assumption.h"
#include "glueball/kernels/visit_element.h"
#include "glueball/ops/attention.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/selection.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

/// Passes on integers from 0 to `last`. As an operator, the check is part of an exported model.
struct RangeCheck {
  static constexpr int inputs = 1;
  Size last;
  void fields(auto& field) { field("last", last); }

  template <class Failure>
  void check(Call& call, std::string_view what) const {
    const Layout& x = call.input(0);
    if (!is_integer(x.dtype)) {
      fail<TypeError>("{} must be integers, not {}; cast them with astype", what, x.dtype);
    }
    call.view(x.dims, x.strides);
    const std::int64_t limit = last;
    if (engine::assume_within(0, {0, limit})) {
      return;
    }
    selection::read_batches(x, call.read(0), [&](const std::byte* bytes, std::int64_t count) {
      kernels::visit_integer(x.dtype, [&]<class T>(T) {
        const T* first = reinterpret_cast<const T*>(bytes);
        const T* stray = std::find_if(first, first + count, [&](T number) {
          return std::cmp_less(number, 0) || std::cmp_greater(number, limit);
        });
        if (stray != first + count) {
          fail<Failure>("{} must be from 0 to {}, but one is {}", what, limit,
                        std::to_string(*stray));
        }
      });
    });
  }
};

struct CheckIds : RangeCheck {
  static constexpr auto name = "check_ids";
  void infer(Call& call) const { check<IndexError>(call, "embedding: the ids"); }
};

struct CheckLengths : RangeCheck {
  static constexpr auto name = "check_lengths";
  void infer(Call& call) const { check<ValueError>(call, "sequence_mask: the lengths"); }
};

constexpr auto attention = "scaled_dot_product_attention";
constexpr double hidden = -std::numeric_limits<double>::infinity();

void check_options(const AttentionOptions& options, const Dims& scores) {
  if (!(options.dropout >= 0 && options.dropout <= 1)) {
    fail("{}: dropout must be from 0 to 1, but is {}", attention, options.dropout);
  }
  if (options.scale && !std::isfinite(*options.scale)) {
    fail("{}: the scale must be finite, but is {}", attention, *options.scale);
  }
  if (!options.mask.defined()) {
    return;
  }
  const Layout& mask = engine::layout_of(options.mask);
  if (is_integer(mask.dtype)) {
    fail<TypeError>(
        "{}: the mask must hold bools or floats, not {}; pass `mask != 0` if it marks "
        "the keys to attend to",
        attention, mask.dtype);
  }
  broadcast_dims("scaled_dot_product_attention: the mask and the scores", mask.dims, scores);
}

// A dynamic size is no number for the host, so operators take the same correctly rounded steps.
Tensor with_scale(const Tensor& query, std::optional<double> scale) {
  const Size size = query.size(-1);
  if (scale || size.term() == 0) {
    return query * (scale ? *scale : 1 / std::sqrt(std::int64_t{size}));
  }
  return query * astype(1 / sqrt(full({}, size, DType::float64)), query.dtype());
}

// What `mask` adds to the scores.
Tensor bias_for(const Tensor& mask, DType dtype) {
  if (!mask.defined()) {
    return mask;
  }
  const Tensor zero = zeros({1}, dtype);
  return is_floating(mask.dtype()) ? zero + astype(mask, dtype) : where(mask, zero, hidden);
}

}  // namespace

Tensor embedding(const Tensor& ids, const Tensor& weight,
                 std::optional<std::int64_t> padding_index) {
  const Dims& table = engine::layout_of(weight).dims;
  if (table.size() != 2) {
    fail("embedding: the weight must be a matrix, but has the shape {}", table);
  }
  if (padding_index && (*padding_index < 0 || *padding_index >= table[0])) {
    fail<IndexError>("embedding: padding_index must be from 0 to {}, but is {}", table[0] - 1,
                     *padding_index);
  }
  Tensor rows = take(weight, engine::apply(CheckIds{{weight.size(0) - 1}}, ids));
  if (!padding_index) {
    return rows;
  }
  const Tensor is_padding = expand_dims(astype(ids, DType::int64) == *padding_index, -1);
  return where(is_padding, detach(rows), rows);
}

Tensor sequence_mask(const Tensor& lengths, Size steps) {
  const Tensor checked = engine::apply(CheckLengths{{steps}}, lengths);
  const Tensor ends = expand_dims(astype(checked, DType::int64), -1);
  return arange(steps) < ends;
}

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options) {
  check_options(options, check_attention(engine::layout_of(query), engine::layout_of(key),
                                         engine::layout_of(value)));
  const Tensor scaled = with_scale(widen(query), options.scale);
  const Attended operands = {scaled, widen(key), widen(value),
                             bias_for(options.mask, scaled.dtype()), options.causal};
  return narrow(options.dropout > 0 ? attend_in_steps(operands, options.dropout) : attend(operands),
                query.dtype());
}

engine::OpList sequence_ops() { return engine::op_list<CheckIds, CheckLengths>; }

}  // namespace glueball
