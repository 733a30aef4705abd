#include "glueball/interop/onnx/operators/window.h"

#include "glueball/base/text.h"
#include "glueball/interop/onnx/operators/support.h"

namespace glueball::onnx {
namespace {

Dims or_default(std::string_view key, const Dims& given, std::size_t count, std::int64_t fallback) {
  if (given.empty()) {
    return Dims(count, fallback);
  }
  expect_length(key, given.size(), count);
  return given;
}

bool are_counts(const Dims& values, std::int64_t least) {
  return std::ranges::all_of(values, [=](auto n) { return n >= least && n <= largest_count; });
}

}  // namespace

Dims read_counts(Op& op, Op::Key key, std::int64_t least) {
  Dims values = op.integers(key, {});
  op.check(are_counts(values, least), key, fmt::format("from {} to {}", least, largest_count));
  return values;
}

Tensor Placement::taps(int i, Size count) const {
  return expand_dims(arange(count) * strides[i] - pads[i], -1) + arange(kernel[i]) * dilations[i];
}

Window::Window(Op& op)
    : given_{.kernel = read_counts(op, "kernel_shape", 1),
             .strides = read_counts(op, "strides", 1),
             .dilations = read_counts(op, "dilations", 1),
             .pads = read_counts(op, "pads", 0)},
      auto_pad_(op.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
  op.check(!is_automatic() || given_.pads == Dims(given_.pads.size(), 0), "pads",
           "absent if auto_pad is set");
}

Placement Window::stated(const Dims& kernel) const {
  if (kernel.empty() || !are_counts(kernel, 1)) {
    fail("the kernel {} must have sizes from 1 to {}", kernel, largest_count);
  }
  return {.kernel = kernel,
          .strides = or_default("strides", given_.strides, kernel.size(), 1),
          .dilations = or_default("dilations", given_.dilations, kernel.size(), 1),
          .pads = or_default("pads", given_.pads, 2 * kernel.size(), 0)};
}

Placement Window::over(const Tensor& x, const Dims& kernel) const {
  Placement windows = stated(kernel);
  expect_rank("X", x, windows.rank() + 2);
  for (int i = 0; keeps_size() && i < windows.rank(); ++i) {
    // Only the size's remainder by the stride counts, so a trace checks no more than that.
    const std::int64_t stride = windows.strides[i];
    const Size covered = stride == 1 ? Size(1) : (x.size(i + 2) - 1) % stride + 1;
    const std::int64_t total = max_size(windows.reach(i) - covered, 0);
    windows.pads[i] = share_before(total);
    windows.pads[windows.rank() + i] = total - windows.pads[i];
  }
  return windows;
}

Dims Window::kernel_of(const Tensor& weight) const {
  expect_least_rank("W", weight, 3);
  const Shape shape = weight.shape();
  Dims sizes(shape.begin() + 2, shape.end());
  if (!kernel().empty() && sizes != kernel()) {
    fail("its weight has the shape {}, but the kernel_shape is {}", shape, kernel());
  }
  return sizes;
}

std::string Window::settings() const {
  const bool is_strided = given_.strides != Dims(given_.strides.size(), 1);
  return window_text(kernel()) + (is_strided ? '/' + window_text(given_.strides) : "");
}

}  // namespace glueball::onnx
