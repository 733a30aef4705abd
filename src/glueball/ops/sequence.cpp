#include "glueball/ops/sequence.h"

#include <cmath>
#include <limits>
#include <utility>

#include "glueball/base/size_observer.h"
#include "glueball/engine/thread_state.h"
#include "glueball/kernels/visit_element.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/random.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/selection.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/size_checks.h"
#include "glueball/ops/softmax.h"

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
    const std::int64_t limit = last;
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
    call.view(x.dims, x.strides);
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

Dims batch_of(const Layout& x) { return {x.dims.begin(), x.dims.end() - 2}; }

// Returns the shape of the scores.
Dims check_attention(const Layout& query, const Layout& key, const Layout& value) {
  if (!is_floating(query.dtype) || key.dtype != query.dtype || value.dtype != query.dtype) {
    fail<TypeError>(
        "{}: the query, the key and the value must have one float dtype, not {}, {} "
        "and {}; cast them with astype",
        attention, query.dtype, key.dtype, value.dtype);
  }
  if (std::min({query.rank(), key.rank(), value.rank()}) < 2 ||
      query.dims.back() != key.dims.back() || key.dims.end()[-2] != value.dims.end()[-2]) {
    fail(
        "{}: takes (..., queries, size), (..., keys, size) and (..., keys, value_size), but was "
        "given {}, {} and {}",
        attention, query.dims, key.dims, value.dims);
  }
  const std::string_view who = "scaled_dot_product_attention: leading axes";
  Dims scores = broadcast_dims(who, batch_of(query), batch_of(key));
  broadcast_dims(who, scores, batch_of(value));
  scores.push_back(query.dims.end()[-2]);
  scores.push_back(key.dims.end()[-2]);
  return scores;
}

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

// What the mask and causality add to `scores`, in no more axes than they need.
Tensor bias_for(const Tensor& scores, const AttentionOptions& options) {
  Tensor bias = zeros({1}, scores.dtype());
  if (const Tensor& mask = options.mask; mask.defined()) {
    bias =
        is_floating(mask.dtype()) ? bias + astype(mask, scores.dtype()) : where(mask, bias, hidden);
  }
  if (options.causal) {
    const Size keys = scores.size(-1);
    const Tensor own_key = expand_dims(arange(keys - scores.size(-2), keys), -1);
    bias = where(arange(keys) <= own_key, bias, hidden);
  }
  return bias;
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
  Tensor scores = matmul(scaled, matrix_transpose(widen(key)));
  if (options.mask.defined() && !stretches_to(options.mask, scores)) {
    fail("{}: the mask {} is larger than the scores {}", attention, options.mask.shape(),
         scores.shape());
  }
  // The softmax of a row that is all hidden is NaN, so such a row sees every key and is zeroed
  // afterwards. Both steps are on tensors that are smaller than the scores.
  Tensor is_blind;
  if (options.mask.defined() || options.causal) {
    const Tensor bias = bias_for(scores, options);
    is_blind = all(bias == hidden, -1, {.keepdims = true});
    // The bias fits if the mask does, which a trace need not check.
    const engine::Override unchecked(size_observer, nullptr);
    scores += where(is_blind, 0, bias);
  }
  Tensor weights = softmax(scores);
  if (options.dropout > 0) {
    weights = dropout(weights, options.dropout);
  }
  const Tensor mixed = matmul(weights, widen(value));
  return narrow(is_blind.defined() ? where(is_blind, 0, mixed) : mixed, query.dtype());
}

engine::OpList sequence_ops() { return engine::op_list<CheckIds, CheckLengths>; }

}  // namespace glueball
