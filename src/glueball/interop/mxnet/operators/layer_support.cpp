#include "glueball/interop/mxnet/operators/layer_support.h"

#include "glueball/base/fail.h"
#include "glueball/base/text.h"
#include "glueball/ops/rearranging.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::mxnet {
namespace {

/// MXNet keeps these attributes in 32 bits, and so no product of two can overflow.
constexpr std::int64_t largest_count = std::numeric_limits<std::int32_t>::max();

}  // namespace

std::int64_t count_attribute(Op& op, Op::Key key) {
  const std::int64_t count = op.integer(key);
  op.check(count >= 1 && count <= largest_count, key, "a positive 32-bit integer");
  return count;
}

std::int64_t data_size(const ShapeInference& shapes, std::int64_t axis) {
  const std::optional<Dims> data = shapes.get(operand(0));
  return data ? (*data)[normalize_axis("the input", axis, std::ssize(*data))] : unknown_size;
}

void check_weight(const Tensor& weight, const Dims& start) {
  const Dims dims = weight.shape().dims();
  if (dims.size() < start.size() ||
      !std::equal(start.begin(), start.end(), dims.begin(), [](auto wanted, auto size) {
        return wanted == unknown_size || wanted == size;
      })) {
    fail("its weight has the shape {}, but must have {}", dims, symbol::shape_text(start));
  }
}

Window::Window(Op& op) : kernel(op.tuple("kernel")), channels_last(has_channels_last(op)) {
  op.check(!kernel.empty() && kernel.size() <= 3, "kernel", "the sizes of 1 to 3 axes");
  kernel = per_axis(op, "kernel", 1);
  stride = per_axis(op, "stride", 1);
  pad = per_axis(op, "pad", 0);
}

Dims Window::per_axis(Op& op, Op::Key key, std::int64_t least) const {
  Dims values = op.tuple(key, {});
  const auto is_default = [&](std::int64_t value) { return value == least; };
  // The oldest files spell out a default for two axes, however many the kernel has.
  if (key != "kernel" && std::all_of(values.begin(), values.end(), is_default)) {
    values = Dims(kernel.size(), least);
  }
  const auto fits = [&](std::int64_t value) { return value >= least && value <= largest_count; };
  op.check(values.size() == kernel.size() && std::all_of(values.begin(), values.end(), fits), key,
           fmt::format("{} 32-bit integers of at least {}", kernel.size(), least));
  return values;
}

std::string Window::settings() const {
  return stride == Dims(stride.size(), 1)
             ? window_text(kernel)
             : fmt::format("{}/{}", window_text(kernel), window_text(stride));
}

Tensor Window::to_channels_first(const Tensor& x) const {
  if (x.rank() != std::ssize(kernel) + 2) {
    fail("the kernel {} needs an input of {} axes, but it has the shape {}", kernel,
         kernel.size() + 2, x.shape());
  }
  return channels_last ? moveaxis(x, {-1}, {1}) : x;
}

Tensor Window::to_layout(const Tensor& y) const {
  return channels_last ? moveaxis(y, {1}, {-1}) : y;
}

bool has_channels_last(Op& op) {
  return op.choice("layout", {"NCHW", "NCW", "NCDHW", "NWC", "NHWC", "NDHWC"}).ends_with('C');
}

}  // namespace glueball::mxnet
