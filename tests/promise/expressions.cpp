#include "glueball/glueball.h"
#include "promise/dice.h"

namespace glueball::testing {
namespace {

Tensor floats(const Tensor& x) { return is_floating(x.dtype()) ? x : astype(x, DType::float32); }

Tensor unary(Dice& dice, const Tensor& x) {
  return dice.among<Tensor (*)(const Tensor&)>({negative, abs, square, relu, tanh, sigmoid, gelu,
                                                exp, sin, floor, sqrt, log1p, softplus, detach,
                                                contiguous, isnan, logical_not})(x);
}

Tensor binary(Dice& dice, const Tensor& x) {
  const auto function = dice.among<Tensor (*)(const Operand&, const Operand&)>(
      {add, add, add, subtract, multiply, multiply, divide, maximum, minimum, remainder, pow, less,
       equal, atan2, bitwise_xor});
  switch (dice.below(6)) {
    case 0:
      return function(x, dice.number());
    case 1:
      return function(dice.among({1, 3, -2, 200}), x);
    case 2:
      return function(dice.partner(x), x);
    default:
      return function(x, dice.partner(x));
  }
}

Tensor ternary(Dice& dice, const Tensor& x) {
  const Tensor y = dice.partner(x);
  return dice.one_in(2) ? where(y > 0, x, dice.partner(x)) : clip(x, dice.number(), y);
}

Tensor cast(Dice& dice, const Tensor& x) { return astype(x, dice.among(all_dtypes)); }

Tensor view(Dice& dice, const Tensor& x) {
  switch (dice.below(6)) {
    case 0:
      return transpose(x);
    case 1:
      return swapaxes(x, dice.axis(x), -1);
    case 2:
      return reshape(x, {dice.among({1, 2, 3}), -1});
    case 3:
      return flatten(x, dice.axis(x));
    case 4:
      return flip(x, {dice.axis(x)});
    default:
      return broadcast_to(dice.partner(x), x.shape());
  }
}

Tensor reduction(Dice& dice, const Tensor& x) {
  const auto function = dice.among<Tensor (*)(const Tensor&, const Axes&, ReduceOptions)>(
      {sum, sum, mean, max, logsumexp, argmax, prod});
  const Axes axes = dice.one_in(4) ? Axes(all_axes) : Axes(dice.axis(x));
  return function(x, axes, {.keepdims = !dice.one_in(3)});
}

Index random_index(Dice& dice, const Tensor& x, int axis) {
  const std::int64_t size = x.size(axis);
  switch (dice.below(7)) {
    case 0:
      return dice.below(2 * size + 1) - size;
    case 1:
      return Slice({}, {}, dice.among({-1, 2, -3}));
    case 2:
      return Slice(dice.below(size), {});
    case 3:
      return random::integers({3}, {.low = -size, .high = size + (dice.one_in(4) ? 1 : 0)});
    case 4:
      return random::bernoulli({size});
    default:
      return Slice();
  }
}

std::vector<Index> random_indices(Dice& dice, const Tensor& x) {
  if (dice.one_in(8)) {
    return {x > dice.number()};
  }
  std::vector<Index> indices;
  for (int axis = 0, last = dice.axis(x); axis <= last && axis < x.rank(); ++axis) {
    indices.push_back(random_index(dice, x, axis));
  }
  if (dice.one_in(5)) {
    indices.insert(indices.end(), {ellipsis, newaxis});
  }
  return indices;
}

Tensor indexing(Dice& dice, const Tensor& x) { return subscript(x, random_indices(dice, x)); }

Tensor movement(Dice& dice, const Tensor& x) {
  const int axis = dice.axis(x);
  switch (dice.below(4)) {
    case 0:
      return concat({x, broadcast_to(dice.partner(x), x.shape())}, axis);
    case 1:
      return sort(x, {.axis = axis});
    case 2:
      return take_along_axis(x, argmax(x, axis, {.keepdims = true}), axis);
    default:
      return roll(x, {1}, {axis});
  }
}

Tensor product(Dice& dice, const Tensor& x) {
  if (x.rank() >= 2 && x.size(-2) < 100 && dice.one_in(3)) {
    return matmul(x, matrix_transpose(dice.one_in(2) ? x : dice.partner(x)));
  }
  const Size width = dice.one_in(2) ? x.size(-1) : Size(dice.among({1, 5, 32}));
  return matmul(x, random::normal({x.size(-1), std::min<Size>(width, 64)}, {.stddev = 0.5}));
}

Tensor layer(Dice& dice, const Tensor& given) {
  const Tensor x = floats(given);
  const std::int64_t window = dice.among({1, 2, 3});
  switch (dice.below(x.rank() >= 3 ? 6 : 3)) {
    case 0:
      return dice.one_in(2) ? softmax(x, dice.axis(x)) : log_softmax(x, dice.axis(x));
    case 1:
      return dropout(x, 0.3);
    case 2: {
      const Moments moments = channel_moments(x);
      return batch_norm(x, moments.mean, moments.variance, moments.variance + 1, moments.mean);
    }
    case 3:
      return (dice.one_in(2) ? max_pool : average_pool)(x, {.size = {window}});
    default: {
      Dims dims(x.rank(), window);
      dims[0] = dims[1] = x.size(1);
      const Tensor weight = random::normal(dims, {.dtype = x.dtype()}) * mean(x);
      return convolution(x, weight, {.stride = {dice.among({1, 1, 2})}, .padding = {window / 2}});
    }
  }
}

Tensor fresh(Dice& dice, const Tensor& x) {
  switch (dice.below(4)) {
    case 0:
      return random::uniform(x.shape());
    case 1:
      return random::normal({x.size(-1)}, {.dtype = floats(x).dtype()});
    case 2:
      return full_like(x, dice.number());
    default:
      return arange(x.size(-1));
  }
}

}  // namespace

Tensor Dice::partner(const Tensor& x) {
  const auto broadcasts = [](const Shape& from, const Shape& to) {
    return from.size() <= to.size() && std::equal(from.begin(), from.end(), to.end() - from.size(),
                                                  [](Size a, Size b) { return a == b || a == 1; });
  };
  for (int attempt = 0; attempt < 6; ++attempt) {
    if (Tensor y = among(variables); broadcasts(y.shape(), x.shape())) {
      return y;
    }
  }
  return one_in(4) ? variable() : x;
}

Tensor random_expression(Dice& dice) {
  const Tensor x = dice.variable();
  return dice.among({unary, unary, unary, binary, binary, binary, binary, binary, binary, ternary,
                     cast, view, view, reduction, indexing, movement, product, layer, fresh})(dice,
                                                                                              x);
}

void random_update(Dice& dice) {
  Tensor& x = dice.variable();
  switch (dice.below(5)) {
    case 0:
      x += dice.partner(x);
      break;
    case 1:
      x *= dice.number();
      break;
    case 2: {
      const std::vector<Index> indices = random_indices(dice, x);
      assign(x, indices, dice.number());
      break;
    }
    case 3: {
      const std::vector<Index> indices = random_indices(dice, x);
      const Tensor values = flip(subscript(x, indices));
      assign(x, indices, dice.one_in(2) ? values : values * 2);
      break;
    }
    default:
      x = x - dice.partner(x) * dice.number();
  }
}

}  // namespace glueball::testing
