#include <limits>

#include "glueball/interop/onnx/export/table.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/trailing_axes.h"

namespace glueball::onnx::exporting {
namespace {

bool averages(const Attributes& a) { return a.op().name == "average_pool"; }

std::int64_t value_at(const Dims& values, std::size_t index, std::int64_t otherwise) {
  return values.empty() ? otherwise : values[index % values.size()];
}

/// The windows along one spatial axis.
struct Window {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;
  std::int64_t after = 0;
  /// Further padding that no average counts. With it, rounding down gives the windows of
  /// `ceil_mode` at every size, whereas runtimes disagree about that mode's last window.
  std::int64_t overhang = 0;

  std::int64_t reach() const { return (size - 1) * dilation + 1; }
};

Window window_at(const Attributes& a, int index, int count) {
  Window window;
  window.size = value_at(a.list("size"), index, 1);
  window.stride = value_at(a.list("stride"), index, window.size);
  window.dilation = value_at(a.list("dilation"), index, 1);
  window.before = value_at(a.list("padding"), index, 0);
  window.after = value_at(a.list("padding"), count + index, 0);
  if (a.flag("ceil_mode")) {
    window.overhang = std::min(window.stride, window.reach() - window.after) - 1;
  }
  return window;
}

/// The taps of each window along one axis, as (windows, taps).
struct Taps {
  Tensor positions;
  /// Which of them are elements of the window, and which an average counts.
  Tensor inside;
  Tensor counted;
};

Taps adaptive_taps(Size length, std::int64_t count) {
  const Tensor bounds = expand_dims(arange(count), 1) * length;
  const Tensor starts = floor_divide(bounds, count);
  const Tensor positions = starts + arange(length / count + 2);
  const Tensor inside = positions < floor_divide(bounds + (length + count - 1), count);
  return {positions, inside, inside};
}

Taps sliding_taps(Size length, const Window& w, bool counts_padding) {
  const Size count = (length + (w.before + w.after + w.overhang - w.reach())) / w.stride + 1;
  const Tensor starts = expand_dims(arange(count) * w.stride - w.before, 1);
  const Tensor positions = starts + arange(w.size) * w.dilation;
  const Tensor has_begun = positions >= 0;
  const Tensor inside = has_begun & (positions < length);
  return {positions, inside, counts_padding ? positions < length + w.after : inside};
}

/// Any pooling, as a gather and a reduction for each axis in turn.
Tensor pool_by_gathering(const Tensors& x, const Attributes& a) {
  const int rank = x[0].rank();
  const Dims output_size = a.list("output_size");
  Tensor result = widen(x[0]);
  for (int axis = 2; axis < rank; ++axis) {
    const Size length = x[0].size(axis);
    const Taps taps =
        output_size.empty()
            ? sliding_taps(length, window_at(a, axis - 2, rank - 2), a.flag("count_include_pad"))
            : adaptive_taps(length, value_at(output_size, axis - 2, 1));
    const Tensor inside = with_trailing_axes(taps.inside, rank - 1 - axis);
    const Tensor windows = take(result, clip(taps.positions, 0, length - 1), axis);
    if (averages(a)) {
      const Tensor counts = with_trailing_axes(sum(taps.counted, 1), rank - 1 - axis);
      result = sum(where(inside, windows, 0), axis + 1) / counts;
    } else {
      result = max(where(inside, windows, -std::numeric_limits<double>::infinity()), axis + 1);
    }
  }
  return result;
}

/// The windows of each spatial axis, if ONNX's own pooling has such.
std::optional<std::vector<Window>> regular_windows(const Step& s) {
  const int count = s[0].rank() - 2;
  std::vector<Window> windows;
  for (int i = 0; i < count; ++i) {
    Window window = window_at(s, i, count);
    if (const std::int64_t parts = value_at(s.list("output_size"), i, 0); parts != 0) {
      if (!s[0].is_fixed(2 + i) || s[0].extents[2 + i].value % parts != 0) {
        return std::nullopt;
      }
      window.size = window.stride = s[0].extents[2 + i].value / parts;
    }
    if (std::max(window.before, window.after + window.overhang) >= window.size ||
        (averages(s) && window.dilation > 1)) {
      return std::nullopt;
    }
    windows.push_back(window);
  }
  return windows;
}

Wire pool(Builder& b, const Step& s, Wire x, const std::vector<Window>& windows) {
  const auto each = [&](std::int64_t Window::* field) {
    Dims values;
    for (const Window& window : windows) {
      values.push_back(window.*field);
    }
    return values;
  };
  const auto any = [&](std::int64_t Window::* field) { return std::ranges::max(each(field)) > 0; };
  const bool counts_padding =
      averages(s) && s.flag("count_include_pad") && (any(&Window::before) || any(&Window::after));
  // ONNX counts all of the padding or none, so then the part that counts has to be real zeros.
  const bool pads_first = counts_padding && any(&Window::overhang);
  const std::size_t count = windows.size();
  Dims zeros(2 * (2 + count));
  Dims pads(2 * count);
  for (std::size_t i = 0; i < count; ++i) {
    (pads_first ? zeros[2 + i] : pads[i]) = windows[i].before;
    (pads_first ? zeros[4 + count + i] : pads[count + i]) = windows[i].after;
    pads[count + i] += windows[i].overhang;
  }
  if (pads_first) {
    x = b.add("Pad", {x, b.integers(zeros)});
  }
  return b.add(averages(s) ? "AveragePool" : "MaxPool", {x},
               {{"kernel_shape", each(&Window::size)},
                {"strides", each(&Window::stride)},
                {"pads", pads},
                averages(s) ? Setting("count_include_pad", counts_padding && !pads_first)
                            : Setting("dilations", each(&Window::dilation))});
}

Wires pool_row(Builder& b, const Step& s) {
  const Wire x = b.cast(s[0], working_dtype(s.dtype()));
  if (const Dims sizes = s.list("output_size"); !sizes.empty() && std::ranges::max(sizes) == 1) {
    return {b.add(averages(s) ? "GlobalAveragePool" : "GlobalMaxPool", {x})};
  }
  const auto windows = regular_windows(s);
  return windows ? Wires{pool(b, s, x, *windows)} : decomposed(pool_by_gathering)(b, s);
}

}  // namespace

Rows pooling_rows() { return {{"average_pool", pool_row}, {"max_pool", pool_row}}; }

}  // namespace glueball::onnx::exporting
