#include "glueball/interop/mxnet/operators/vision.h"

#include <cmath>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"

namespace glueball::mxnet {
namespace {

constexpr std::int64_t largest_attribute = 1 << 20;

Tensor first_pair(const Tensor& x) { return x[{ellipsis, Slice(0, 2)}]; }
Tensor second_pair(const Tensor& x) { return x[{ellipsis, Slice(2, 4)}]; }

}  // namespace

void expect_shape(std::string_view who, std::string_view input, const Tensor& x,
                  const Dims& pattern) {
  const Dims& dims = engine::layout_of(x).dims;
  const auto fits = [](std::int64_t size, std::int64_t wanted) {
    return wanted == unknown_size || size == wanted;
  };
  if (!std::ranges::equal(dims, pattern, fits)) {
    std::string sizes;
    for (const std::int64_t size : pattern) {
      sizes += (sizes.empty() ? "" : ", ") + (size == unknown_size ? "?" : std::to_string(size));
    }
    fail("{}: its input '{}' must have the shape ({}), not {}", who, input, sizes, dims);
  }
}

void expect_images(std::string_view who, const Tensor& x) {
  if (x.rank() != 4) {
    fail("{}: takes (batch, channels, height, width), not the shape {}", who, x.shape());
  }
}

std::int64_t read_small(Op& op, Op::Key key, std::int64_t least,
                        std::optional<std::int64_t> fallback) {
  const std::int64_t value = fallback ? op.integer(key, *fallback) : op.integer(key);
  op.check(value >= least && value <= largest_attribute, key,
           fmt::format("from {} to {}", least, largest_attribute));
  return value;
}

Dims read_pair(Op& op, Op::Key key, std::int64_t least, std::optional<std::int64_t> fallback) {
  Dims pair = fallback ? op.tuple(key, {}) : op.tuple(key);
  if (pair.empty() && fallback) {
    pair = {*fallback};
  }
  const auto fits = [&](std::int64_t value) {
    return value >= least && value <= largest_attribute;
  };
  op.check(!pair.empty() && pair.size() <= 2 && std::ranges::all_of(pair, fits), key,
           fmt::format("two numbers from {} to {}", least, largest_attribute));
  return {pair[0], pair.back()};
}

double read_threshold(Op& op, Op::Key key, std::optional<double> fallback) {
  const double value = fallback ? op.real(key, *fallback) : op.real(key);
  op.check(!std::isnan(value), key, "a number");
  return static_cast<float>(value);
}

Tensor vector_like(const Tensor& x, const std::vector<double>& numbers) {
  return astype(asarray(numbers), x.dtype());
}

Tensor grid_places(Size height, Size width) {
  return stack(meshgrid({arange(width), arange(height)}), -1);
}

Boxes Boxes::from_corners(const Tensor& corners) {
  const Tensor low = first_pair(corners);
  const Tensor high = second_pair(corners);
  return {.centre = (low + high) / 2, .size = high - low};
}

Boxes Boxes::from_centres(const Tensor& centres) {
  return {.centre = first_pair(centres), .size = second_pair(centres)};
}

Tensor Boxes::corners() const {
  const Tensor half = size / 2;
  return concat({centre - half, centre + half}, -1);
}

Boxes Boxes::moved_by(const Tensor& offsets) const {
  return {.centre = first_pair(offsets) * size + centre, .size = exp(second_pair(offsets)) * size};
}

Tensor Boxes::offsets_to(const Boxes& targets) const {
  return concat({(targets.centre - centre) / size, log(targets.size / size)}, -1);
}

}  // namespace glueball::mxnet
