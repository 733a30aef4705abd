#include "glueball/ops/pooling.h"

#include <numeric>

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/layer_support.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/dtypes.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"

namespace glueball::mxnet {
namespace {

/// What a window is reduced to.
struct Reduction {
  explicit Reduction(Op& op) : type(op.choice("pool_type", {"max", "avg", "sum", "lp"})) {
    const std::optional<std::int64_t> p = op.optional_integer("p_value");
    if (type == "lp") {
      op.check(p >= 1 && p <= 3, "p_value", "1, 2 or 3");
      power = *p;
    }
  }

  /// For "sum" and "lp", from what sums each window.
  Tensor norm(const Tensor& x, FunctionRef<Tensor(const Tensor&)> sums) const {
    const Tensor wide = widen(x);
    if (power == 1) {
      return narrow(sums(wide), x.dtype());
    }
    const Tensor total = sums(power == 2 ? square(wide) : square(wide) * wide);
    // The root has no slope at 0, which is what a window of ReLU's zeros gives.
    const Tensor magnitude = where(total == 0, 1, abs(total));
    return narrow(sign(total) * (power == 2 ? sqrt(magnitude) : pow(magnitude, 1.0 / 3)),
                  x.dtype());
  }

  std::string_view type;
  std::int64_t power = 1;
};

/// `x` with `before` and `after` more elements of `value` on its spatial axes.
Tensor bordered(const Tensor& x, const Dims& before, const Dims& after, double value) {
  std::vector<PadWidth> widths(2);
  for (std::size_t i = 0; i < before.size(); ++i) {
    widths.push_back({before[i], after[i]});
  }
  return pad(x, widths, value);
}

/// Pooling by windows. Our primitives leave out a window that has none of the input in it, whereas
/// MXNet keeps it. Where there can be one, the input is padded first.
class Pooler : public Window {
 public:
  Pooler(Op& op, Reduction reduction)
      : Window(op),
        reduction_(reduction),
        counts_padding_(op.flag("count_include_pad", true)),
        is_first_version_(op.name == "Pooling_v1"),
        zeros_(kernel.size(), 0),
        overhang_(zeros_) {
    const bool is_legacy = op.context.options.legacy_pooling && !op.has("pooling_convention");
    const std::string_view convention = op.choice("pooling_convention", {"valid", "full", "same"});
    op.check(convention != "same" || pad == Dims{0}, "pooling_convention",
             "valid or full, unless there is one axis and no pad");
    rounds_up_ = is_legacy || convention != "valid";
    for (std::size_t i = 0; i < kernel.size(); ++i) {
      if (rounds_up_) {
        const std::int64_t step = is_legacy ? std::min(stride[i], kernel[i]) : stride[i];
        overhang_[i] = (convention == "same" ? kernel[i] : step) - 1;
      }
      is_direct_ = is_direct_ && pad[i] + (rounds_up_ ? stride[i] : 1) <= kernel[i];
    }
    is_direct_ = is_direct_ && convention != "same" && !is_first_version_;
  }

  Tensor operator()(const Tensor& x) const {
    if (reduction_.type == "max") {
      return is_direct_ ? max_pool(x, direct_options()) : padded_maxima(x);
    }
    if (reduction_.type == "avg") {
      return is_direct_ ? average_pool(x, direct_options()) : padded_averages(x);
    }
    return reduction_.norm(x, [this](const Tensor& terms) {
      const double taps = std::accumulate(kernel.begin(), kernel.end(), 1.0, std::multiplies());
      return zero_padded_means(terms) * taps;
    });
  }

 private:
  PoolOptions direct_options() const {
    return {.size = kernel,
            .stride = stride,
            .padding = pad,
            .ceil_mode = rounds_up_,
            .count_include_pad = counts_padding_};
  }

  Tensor with_overhang(const Tensor& x, double value) const {
    return bordered(x, zeros_, overhang_, value);
  }

  Tensor padded_maxima(const Tensor& x) const {
    const double lowest = finfo(x.dtype()).min;
    const Tensor padded = bordered(x, pad, pad, is_first_version_ ? 0 : lowest);
    return max_pool(with_overhang(padded, lowest), {.size = kernel, .stride = stride});
  }

  Tensor whole_means(const Tensor& padded) const {
    return average_pool(with_overhang(padded, 0), {.size = kernel, .stride = stride});
  }

  Tensor zero_padded_means(const Tensor& x) const { return whole_means(bordered(x, pad, pad, 0)); }

  Tensor padded_averages(const Tensor& x) const {
    if (is_first_version_) {
      return zero_padded_means(x);
    }
    const Tensor wide = widen(x);
    Shape plane = x.shape();
    plane[0] = 1;
    plane[1] = 1;
    const Tensor counted =
        whole_means(bordered(ones(plane, wide.dtype()), pad, pad, counts_padding_ ? 1 : 0));
    return narrow(zero_padded_means(wide) / where(counted == 0, 1, counted), x.dtype());
  }

  Reduction reduction_;
  bool counts_padding_;
  /// `Pooling_v1` pads with zeros even for a maximum, and always divides by the whole window.
  bool is_first_version_;
  Dims zeros_;
  /// How far the last window may reach beyond the padding.
  Dims overhang_;
  bool rounds_up_ = false;
  bool is_direct_ = true;
};

Tensor pool_globally(const Tensor& x, const Reduction& reduction) {
  if (reduction.type == "max") {
    return adaptive_max_pool(x, {1});
  }
  if (reduction.type == "avg") {
    return adaptive_average_pool(x, {1});
  }
  return reduction.norm(x, [](const Tensor& terms) {
    Size taps = 1;
    for (int axis = 2; axis < terms.rank(); ++axis) {
      taps = taps * terms.size(axis);
    }
    return adaptive_average_pool(terms, {1}) * taps;
  });
}

void global_pooling(Op& op, const Reduction& reduction) {
  op.ignore({"kernel", "stride", "pad", "pooling_convention", "count_include_pad"});
  op.settings = fmt::format("global {}", reduction.type);
  op.run = [reduction, channels_last = has_channels_last(op)](const Call& x) {
    return channels_last ? moveaxis(pool_globally(moveaxis(x[0], {-1}, {1}), reduction), {1}, {-1})
                         : pool_globally(x[0], reduction);
  };
}

void pooling_row(Op& op) {
  const Reduction reduction(op);
  if (op.flag("global_pool", false)) {
    global_pooling(op, reduction);
    return;
  }
  const Pooler pooler(op, reduction);
  op.settings = fmt::format("{} {}", reduction.type, pooler.settings());
  if (!op.has("pooling_convention")) {
    op.legacy_advice =
        "the shapes fit if pooling rounds its sizes up, as MXNet's did before July 2016: import "
        "the model with legacy_pooling";
  }
  op.run = [=](const Call& x) { return pooler.to_layout(pooler(pooler.to_channels_first(x[0]))); };
}

}  // namespace

Rows pooling_rows() { return {{"Pooling Pooling_v1 _npx_pooling", pooling_row}}; }

}  // namespace glueball::mxnet
