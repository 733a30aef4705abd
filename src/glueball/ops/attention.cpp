#include "glueball/ops/attention.h"

#include <limits>

#include "glueball/base/size_observer.h"
#include "glueball/engine/thread_state.h"
#include "glueball/kernels/sequence/attention.h"
#include "glueball/kernels/visit_float.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/optional_input.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/random.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/size_checks.h"
#include "glueball/ops/softmax.h"

namespace glueball {
namespace {

constexpr auto who = "scaled_dot_product_attention";
constexpr auto who_of_batch = "scaled_dot_product_attention: leading axes";
constexpr double hidden = -std::numeric_limits<double>::infinity();

Dims batch_of(const Dims& dims) { return {dims.begin(), dims.end() - 2}; }

Dims with_matrix(Dims batch, std::int64_t rows, std::int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

/// The softmax of the scores, and which of its rows stand for zeros.
struct Weights {
  Tensor values;
  /// It is undefined if nothing is hidden.
  Tensor is_blind;

  Tensor unless_blind(const Tensor& rows) const {
    return is_blind.defined() ? where(is_blind, 0, rows) : rows;
  }
};

// The softmax of a row that is all hidden is NaN, so such a row sees every key and is zeroed
// afterwards. Both steps are on tensors that are smaller than the scores.
Weights weights_of(const Attended& x) {
  Tensor scores = matmul(x.query, matrix_transpose(x.key));
  if (!x.bias.defined() && !x.causal) {
    return {softmax(scores), {}};
  }
  if (x.bias.defined() && !stretches_to(x.bias, scores)) {
    fail("{}: the mask {} is larger than the scores {}", who, x.bias.shape(), scores.shape());
  }
  Tensor bias = x.bias.defined() ? x.bias : zeros({1}, scores.dtype());
  if (x.causal) {
    const Size keys = scores.size(-1);
    const Tensor own_key = expand_dims(arange(keys - scores.size(-2), keys), -1);
    bias = where(arange(keys) <= own_key, bias, hidden);
  }
  const Tensor is_blind = all(bias == hidden, -1, {.keepdims = true});
  {
    // That the bias fits is known by now, so a trace need not check it.
    const engine::Override unchecked(size_observer, nullptr);
    scores += where(is_blind, 0, bias);
  }
  return {softmax(scores), is_blind};
}

/// `x` less the mean of each of its rows under `weights`.
Tensor centered(const Tensor& x, const Tensor& weights) {
  return x - sum(x * weights, -1, {.keepdims = true});
}

/// `a @ b.mT`, and `a.mT @ b`.
Tensor row_products(const Tensor& a, const Tensor& b) { return matmul(a, matrix_transpose(b)); }
Tensor column_products(const Tensor& a, const Tensor& b) { return matmul(matrix_transpose(a), b); }

/// `array` for each of the heads that `batch` counts, broadcast to matrices of these extents.
template <class T>
kernels::Heads<T> heads_of(const Array& array, const Dims& batch, std::int64_t rows,
                           std::int64_t columns) {
  const Dims dims = with_matrix(batch, rows, columns);
  kernels::gemm::Axes axes;
  for (int axis = array.layout->rank() - std::ssize(dims); const std::int64_t extent : dims) {
    axes.push_back({extent, axis < 0 || array.dims()[axis] == 1 ? 0 : array.strides()[axis]});
    ++axis;
  }
  return {array.data<T>(), {axes.begin(), axes.end() - 2}, axes.end()[-2], axes.back()};
}

template <class T>
kernels::Heads<T> heads_of(const Array& array, const Dims& batch) {
  return heads_of<T>(array, batch, array.dims().end()[-2], array.dims().back());
}

/// An operator whose inputs are the query, the key and the value, then `own_inputs` others, and
/// then perhaps the bias.
template <int own_inputs>
struct OnHeads {
  static constexpr int inputs = engine::variadic;
  static constexpr int bias_input = 3 + own_inputs;
  bool causal = false;
  void fields(auto& field) { field("causal", causal); }

  /// Returns the shape of the attention's result.
  static Dims check(Call& call) {
    if (call.input_count() != bias_input && call.input_count() != bias_input + 1) {
      fail("{}: takes {} or {} tensors, not {}", call.name(), +bias_input, bias_input + 1,
           call.input_count());
    }
    const Dims scores = check_attention(call.input(0), call.input(1), call.input(2));
    if (call.input_count() > bias_input) {
      const Dims& bias = call.input(bias_input).dims;
      if (broadcast_dims("scaled_dot_product_attention: the mask and the scores", bias, scores) !=
          scores) {
        fail("{}: the mask {} is larger than the scores {}", who, bias, scores);
      }
    }
    for (int i = 3; i < call.input_count(); ++i) {
      call.convert(i, compute_dtype(call.input(0).dtype));
    }
    const Dims& value = call.input(2).dims;
    return with_matrix(broadcast_dims(who_of_batch, batch_of(scores), batch_of(value)),
                       scores.end()[-2], value.back());
  }

  /// Declares an output in the memory order of `model`, if that has dense rows. Heads that were
  /// split off by a view can then be merged by one.
  static void output_like(Call& call, const Layout& model, const Dims& dims) {
    const Dims order = model.memory_order();
    const bool fits = order.size() == dims.size() && order.back() == model.rank() - 1;
    call.output(fits ? Layout::dense(model.dtype, dims, order) : Layout::dense(model.dtype, dims));
  }

  template <class T>
  kernels::Attention<T> problem(const KernelArguments& a, const Dims& batch) const {
    kernels::Attention<T> result = {.query = heads_of<const T>(a.inputs[0], batch),
                                    .key = heads_of<const T>(a.inputs[1], batch),
                                    .value = heads_of<const T>(a.inputs[2], batch),
                                    .causal = causal};
    if (std::ssize(a.inputs) > bias_input) {
      result.bias = heads_of<const T>(a.inputs[bias_input], batch, result.query.rows.extent,
                                      result.key.rows.extent);
    }
    return result;
  }

  static Saves saves(int /*input*/) { return Saves::all_inputs(); }

  Attended operands(const Backward& b) const {
    return {widen(b.input(0)), widen(b.input(1)), widen(b.input(2)),
            b.input_count() > bias_input ? widen(b.input(bias_input)) : Tensor(), causal};
  }
};

/// The gradients for the query, the key and the value, from that of the result in input 3. Each
/// has all the leading axes of the result.
struct AttentionGradient : OnHeads<1> {
  static constexpr auto name = "attention_gradient";

  static void infer(Call& call) {
    const Dims result = check(call);
    if (call.input(3).dims != result) {
      fail("{}: input 3 must have the shape {}, not {}", name, result, call.input(3).dims);
    }
    for (int i = 0; i < 3; ++i) {
      const Layout& x = call.input(i);
      output_like(call, x, with_matrix(batch_of(result), x.dims.end()[-2], x.dims.back()));
    }
  }

  void run(const KernelArguments& a) const {
    const Dims batch = batch_of(a.outputs[0].dims());
    kernels::visit_float(a.outputs[0].dtype(), [&]<class T>(T) {
      kernels::attention_gradients<T>(
          problem<T>(a, batch), heads_of<const T>(a.inputs[3], batch),
          {heads_of<T>(a.outputs[0], batch), heads_of<T>(a.outputs[1], batch),
           heads_of<T>(a.outputs[2], batch)});
    });
  }

  // With the weights p, the outputs are `s @ key`, `s.mT @ query` and `p.mT @ g`, where s is
  // `p * centered(g @ value.mT)`. A name that starts with `to_` is a gradient of this step.
  void gradient(Backward& b) const {
    const Attended x = operands(b);
    const Tensor g = widen(b.input(3));
    const Tensors given = {widen(b.grad(0)), widen(b.grad(1)), widen(b.grad(2))};
    const Weights weights = weights_of(x);
    const Tensor p = weights.unless_blind(weights.values);
    const Tensor slopes = centered(row_products(g, x.value), p);
    const Tensor s = p * slopes;

    const Tensor through_query = row_products(given[0], x.key);
    const Tensor to_s = centered(through_query + row_products(x.query, given[1]), p);
    const Tensor to_slopes = p * to_s;
    const Tensor through_value = row_products(g, given[2]);
    const Tensor to_scores = p * centered(through_value + to_s * slopes, p);

    const auto set_sum = [&](int i, auto product, const Tensors& factors) {
      if (b.needs(i)) {
        const Tensor first = product(factors[0], factors[1]);
        b.set(i, first + product(factors[2], factors[3]));
      }
    };
    set_sum(0, matmul, {to_scores, x.key, s, given[1]});
    set_sum(1, column_products, {to_scores, x.query, s, given[0]});
    b.set(2, column_products(to_slopes, g));
    set_sum(3, matmul, {to_slopes, x.value, p, given[2]});
    if (x.bias.defined()) {
      b.set(bias_input, to_scores);
    }
  }
};

struct Attention : OnHeads<0> {
  static constexpr auto name = "attention";

  static void infer(Call& call) { output_like(call, call.input(0), check(call)); }

  void run(const KernelArguments& a) const {
    const Dims batch = batch_of(a.outputs[0].dims());
    kernels::visit_float(a.outputs[0].dtype(), [&]<class T>(T) {
      kernels::attend(problem<T>(a, batch), heads_of<T>(a.outputs[0], batch));
    });
  }

  void gradient(Backward& b) const {
    const Attended x = operands(b);
    const Tensor g = widen(b.grad());
    engine::Results results =
        apply_with_optional(AttentionGradient{{causal}}, x.bias, x.query, x.key, x.value, g);
    for (int i = 0; i < 3; ++i) {
      b.set(i, std::move(results[i]));
    }
    // This one can be as large as the scores, so there is nothing to gain by not storing them.
    if (x.bias.defined() && b.needs(bias_input)) {
      const Weights weights = weights_of(x);
      const Tensor slopes = centered(row_products(g, x.value), weights.values);
      b.set(bias_input, weights.unless_blind(weights.values * slopes));
    }
  }
};

}  // namespace

Dims check_attention(const Layout& query, const Layout& key, const Layout& value) {
  if (!is_floating(query.dtype) || key.dtype != query.dtype || value.dtype != query.dtype) {
    fail<TypeError>(
        "{}: the query, the key and the value must have one float dtype, not {}, {} "
        "and {}; cast them with astype",
        who, query.dtype, key.dtype, value.dtype);
  }
  if (std::min({query.rank(), key.rank(), value.rank()}) < 2 ||
      query.dims.back() != key.dims.back() || key.dims.end()[-2] != value.dims.end()[-2]) {
    fail(
        "{}: takes (..., queries, size), (..., keys, size) and (..., keys, value_size), but was "
        "given {}, {} and {}",
        who, query.dims, key.dims, value.dims);
  }
  const Dims batch = broadcast_dims(who_of_batch, batch_of(query.dims), batch_of(key.dims));
  broadcast_dims(who_of_batch, batch, batch_of(value.dims));
  return with_matrix(batch, query.dims.end()[-2], key.dims.end()[-2]);
}

Tensor attend(const Attended& x) {
  return std::move(apply_with_optional(Attention{{x.causal}}, x.bias, x.query, x.key, x.value)[0]);
}

Tensor attend_in_steps(const Attended& x, double rate) {
  const Weights weights = weights_of(x);
  return weights.unless_blind(
      matmul(rate > 0 ? dropout(weights.values, rate) : weights.values, x.value));
}

engine::OpList attention_ops() { return engine::op_list<Attention, AttentionGradient>; }

}  // namespace glueball
