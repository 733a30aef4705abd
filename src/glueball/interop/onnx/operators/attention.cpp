#include <cmath>

#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/control_flow.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/sequence.h"
#include "glueball/ops/softmax.h"
#include "glueball/ops/trailing_axes.h"

namespace glueball::onnx {
namespace {

constexpr double hidden = -std::numeric_limits<double>::infinity();

/// (batch, steps, heads * size) as (batch, steps, heads, size).
Tensor split_heads(std::string_view input, const Tensor& x, std::int64_t heads) {
  expect_rank(input, x, 3);
  if (heads < 1 || x.size(2).untraced() % heads != 0) {
    fail("its input '{}' of the shape {} does not divide into {} heads", input, x.shape(), heads);
  }
  return reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads});
}

/// `x` with `axis` cut into `groups` and the places in a group. A size of 1 becomes two of them.
Tensor in_groups(const Tensor& x, int axis, Size groups) {
  Shape shape = x.shape();
  const Size outer = min_size(shape[axis], groups);
  shape[axis] = shape[axis] / outer;
  shape.insert(shape.begin() + axis, outer);
  return reshape(x, shape);
}

/// `mask` that hides also what `visible` does not show. It may be undefined, bools or a bias.
Tensor restricted(const Tensor& mask, const Tensor& visible) {
  if (!mask.defined()) {
    return visible;
  }
  return mask.dtype() == DType::boolean ? mask & visible : where(visible, mask, hidden);
}

/// Inside, tensors are (batch, key heads, query heads of each, steps, size), so that shared keys
/// broadcast and are not copied.
class Attention {
 public:
  explicit Attention(Op& op)
      : query_heads_(read_count(op, "q_num_heads", 1, 0)),
        key_heads_(read_count(op, "kv_num_heads", 1, 0)),
        left_(read_count(op, "left_window_size", -1, -1)),
        right_(read_count(op, "right_window_size", -1, -1)),
        stage_(op.integer("qk_matmul_output_mode", 0)),
        scale_(op.optional_real("scale")),
        cap_(op.real("softcap", 0)),
        // Anything less is done in float32.
        is_precise_(op.optional_dtype("softmax_precision") == DType::float64),
        shows_scores_(op.wants(3)) {
    op.takes(3, 7);
    op.fixed({3});
    op.outputs = 4;
    op.check(stage_ >= 0 && stage_ <= 3, "qk_matmul_output_mode", "from 0 to 3");
    if (op.flag("is_causal", false)) {
      right_ = 0;
    }
    if (op.has_operand(4) != op.has_operand(5)) {
      fail<FormatError>("it needs both of 'past_key' and 'past_value', or neither");
    }
  }

  Outputs operator()(const Call& x) const {
    const bool is_packed = x[0].rank() == 3;
    const auto unpacked = [&](std::string_view name, int operand, std::int64_t heads) {
      expect_rank(name, x[operand], is_packed ? 3 : 4);
      return is_packed ? swapaxes(split_heads(name, x[operand], heads), 1, 2) : x[operand];
    };
    const Tensor query = unpacked("Q", 0, query_heads_);
    Tensor key = unpacked("K", 1, key_heads_);
    Tensor value = unpacked("V", 2, key_heads_);
    if (x.has(4)) {
      key = concat({x[4], key}, 2);
      value = concat({x[5], value}, 2);
    }
    const Size groups = key.size(1);
    if (groups < 1 || query.size(1) % groups != 0) {
      fail("{} query heads cannot share {} key heads", query.size(1), groups);
    }
    const Tensor mask = mask_for(x, query.size(2), key.size(2));
    const Attended attended =
        attend(in_groups(query, 1, groups), expand_dims(key, 2), expand_dims(value, 2),
               mask.defined() ? in_groups(mask, 1, groups) : mask);
    const Tensor y = flatten(attended.output, 1, 2);
    Outputs outputs = {is_packed ? flatten(swapaxes(y, 1, 2), 2) : y, key, value};
    if (shows_scores_) {
      outputs.tensors.push_back(flatten(attended.scores, 1, 2));
    }
    return outputs;
  }

 private:
  /// All that hides keys, with four axes, or undefined.
  Tensor mask_for(const Call& x, Size queries, Size keys) const {
    Tensor mask = x[3];
    if (mask.defined()) {
      expect_least_rank("attn_mask", mask, 1);
      const bool is_bool = mask.dtype() == DType::boolean;
      mask = is_bool ? mask : in_dtype(mask, x[0].dtype());
      if (mask.size(-1) < keys) {
        std::vector<PadWidth> widths(mask.rank());
        widths.back().after = keys - mask.size(-1);
        mask = pad(mask, widths, astype(asarray(is_bool ? 0 : hidden), mask.dtype()));
      }
    }
    const Tensor lengths = x.has(6) ? reshape(x[6], {-1, 1, 1, 1}) : Tensor();
    if (lengths.defined()) {
      mask = restricted(mask, arange(keys) < lengths);
    }
    if (left_ >= 0 || right_ >= 0) {
      const Tensor steps = expand_dims(arange(queries), -1);
      const Tensor places = lengths.defined() ? steps + (lengths - queries)
                                              : steps + (x.has(4) ? x[4].size(2) : Size(0));
      const Tensor ahead = arange(keys) - places;
      mask = left_ >= 0 ? restricted(mask, ahead >= -left_) : mask;
      mask = right_ >= 0 ? restricted(mask, ahead <= right_) : mask;
    }
    while (mask.defined() && mask.rank() < 4) {
      mask = expand_dims(mask, 0);
    }
    return mask;
  }

  struct Attended {
    Tensor output;
    Tensor scores;
  };

  Attended attend(const Tensor& query, const Tensor& key, const Tensor& value,
                  const Tensor& mask) const {
    if (cap_ <= 0 && !shows_scores_ && !is_precise_ && value.dtype() == query.dtype()) {
      return {scaled_dot_product_attention(query, key, value, {.mask = mask, .scale = scale_})};
    }
    const double scale = scale_ ? *scale_ : 1 / std::sqrt(std::int64_t{query.size(-1)});
    std::array<Tensor, 4> stages;
    stages[0] = matmul(widen(query) * scale, matrix_transpose(widen(key)));
    stages[1] = cap_ > 0 ? tanh(stages[0] / cap_) * cap_ : stages[0];
    stages[2] = stages[1];
    if (mask.defined()) {
      stages[2] =
          mask.dtype() == DType::boolean ? where(mask, stages[1], hidden) : stages[1] + mask;
    }
    const Tensor is_blind = all(stages[2] == hidden, -1, {.keepdims = true});
    const Tensor scores = where(is_blind, 0, stages[2]);
    const Tensor weights = softmax(is_precise_ ? astype(scores, DType::float64) : scores);
    stages[3] = where(is_blind, 0, in_dtype(weights, scores.dtype()));
    return {in_dtype(matmul(stages[3], widen(value)), query.dtype()),
            shows_scores_ ? in_dtype(stages[stage_], query.dtype()) : Tensor()};
  }

  std::int64_t query_heads_;
  std::int64_t key_heads_;
  /// How far a query sees to each side, or -1 for all the way.
  std::int64_t left_;
  std::int64_t right_;
  /// Which form of the scores the last output is.
  std::int64_t stage_;
  std::optional<double> scale_;
  double cap_;
  bool is_precise_;
  bool shows_scores_;
};

void rotary_embedding_row(Op& op) {
  op.takes(3, 4);
  op.fixed({1, 2});
  const std::int64_t heads = read_count(op, "num_heads", 0, 0);
  const std::int64_t turned = read_count(op, "rotary_embedding_dim", 0, 0);
  op.run = [=, interleaved = op.flag("interleaved", false)](const Call& x) {
    const bool is_packed = x[0].rank() != 4;
    const Tensor data = widen(is_packed ? split_heads("X", x[0], heads) : x[0]);
    const auto by_step = [&](const Tensor& cache) {
      const Tensor rows = x.has(3) ? embedding(x[3], cache) : cache;
      expect_rank("cos_cache or sin_cache", rows, 3);
      return expand_dims(rows, is_packed ? 2 : 1);
    };
    const Tensor cosine = by_step(x[1]);
    const Tensor sine = by_step(x[2]);
    const Size size = turned > 0 ? Size(turned) : data.size(-1);
    if (size > data.size(-1) || cosine.size(-1) * 2 != size) {
      fail("a cache of {} cannot turn {} of a head's {} elements", x[1].shape(), size,
           data.size(-1));
    }
    const Tensor a = data[{ellipsis, interleaved ? Slice(0, size, 2) : Slice(0, size / 2)}];
    const Tensor b = data[{ellipsis, interleaved ? Slice(1, size, 2) : Slice(size / 2, size)}];
    Tensors parts = {a * cosine - b * sine, a * sine + b * cosine};
    if (interleaved) {
      parts = {flatten(stack(parts, -1), -2)};
    }
    if (turned > 0) {
      parts.push_back(data[{ellipsis, Slice(size, {})}]);
    }
    const Tensor y = narrow(concat(parts, -1), x[0].dtype());
    return is_packed ? flatten(y, 2) : y;
  };
}

/// A scan whose state is a matrix for each value head.
class LinearAttention {
 public:
  explicit LinearAttention(Op& op)
      : query_heads_(read_count(op, "q_num_heads")),
        key_heads_(read_count(op, "kv_num_heads")),
        value_heads_(std::max(read_count(op, "v_num_heads", 0, 0), key_heads_)),
        scale_(op.real("scale", 0)),
        shows_states_(op.wants(2)) {
    op.takes(3, 6);
    op.outputs = 3;
    op.ignore({"chunk_size"});
    const std::string_view rule =
        op.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
    op.check(rule.starts_with("gated") == op.has_operand(4) &&
                 rule.ends_with("delta") == op.has_operand(5),
             "update_rule", "the one that uses just those of 'decay' and 'beta' that are given");
    op.check(query_heads_ % key_heads_ == 0, "q_num_heads", "a multiple of kv_num_heads");
    op.check(value_heads_ == key_heads_ ||
                 (query_heads_ == key_heads_ && value_heads_ % key_heads_ == 0),
             "v_num_heads", "a multiple of kv_num_heads, with as many query heads as that");
  }

  Outputs operator()(const Call& x) const {
    const auto shared = [&](const Tensor& heads) {
      return value_heads_ == key_heads_ ? heads : repeat(heads, value_heads_ / key_heads_, 2);
    };
    const Tensor query = shared(split_heads("query", widen(x[0]), query_heads_));
    const Tensor key = shared(split_heads("key", widen(x[1]), key_heads_));
    const Tensor value = split_heads("value", widen(x[2]), value_heads_);
    Tensors sequences = {in_groups(query, 2, value_heads_), expand_dims(key, -2),
                         expand_dims(value, -2)};
    if (x.has(4)) {
      sequences.push_back(expand_dims(exp(split_heads("decay", widen(x[4]), value_heads_)), -1));
    }
    if (x.has(5)) {
      sequences.push_back(with_trailing_axes(widen(x[5]), 2));
    }
    const auto step = [&](const Tensors& state, const Tensors& items) {
      const Tensor decayed = x.has(4) ? state[0] * items[3] : state[0];
      const Tensor news =
          x.has(5) ? items.back() * (items[2] - matmul(items[1], decayed)) : items[2];
      const Tensor next = decayed + matrix_transpose(items[1]) * news;
      Scanned result = {.state = {next}, .outputs = {matmul(items[0], next)}};
      if (shows_states_) {
        result.outputs.push_back(next);
      }
      return result;
    };
    const Shape shape = {key.size(0), value_heads_, key.size(3), value.size(3)};
    const Tensor start = x.has(3) ? in_dtype(x[3], key.dtype()) : zeros(shape, key.dtype());
    const Scanned all = scan(step, {broadcast_to(start, shape)}, sequences, {.axis = 1});
    const double scale = scale_ != 0 ? scale_ : 1 / std::sqrt(std::int64_t{key.size(3)});
    const DType kept = x[x.has(3) ? 3 : 0].dtype();
    Outputs outputs = {in_dtype(flatten(all.outputs[0], 2) * scale, x[0].dtype()),
                       in_dtype(all.state[0], kept)};
    if (shows_states_) {
      outputs.tensors.push_back(in_dtype(all.outputs[1], kept));
    }
    return outputs;
  }

 private:
  std::int64_t query_heads_;
  std::int64_t key_heads_;
  std::int64_t value_heads_;
  double scale_;
  bool shows_states_;
};

}  // namespace

Rows attention_rows() {
  return {
      {"Attention", 23, [](Op& op) { op.run = Attention(op); }},
      {"LinearAttention", 27, [](Op& op) { op.run = LinearAttention(op); }},
      {"RotaryEmbedding", 23, rotary_embedding_row},
  };
}

}  // namespace glueball::onnx
