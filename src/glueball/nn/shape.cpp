#include "glueball/nn/shape.h"

#include "glueball/base/fail.h"
#include "glueball/nn/layer_support.h"

namespace glueball::nn {

Padding::Padding(int spatial_rank, const PerAxis& padding, const Options& options)
    : spatial_rank_(spatial_rank), padding_(padding.values), options_(options) {
  const auto count = static_cast<int>(padding_.size());
  if ((count != 1 && count != spatial_rank && count != 2 * spatial_rank) ||
      *std::min_element(padding_.begin(), padding_.end()) < 0) {
    fail("Pad: needs one width, or one or two for each of {} axes, and none negative, but got {}",
         spatial_rank, padding_);
  }
  if (options.mode != PadMode::constant && options.value != 0) {
    fail("Pad: the value {} is only for the constant mode", options.value);
  }
}

std::string Padding::type_name() const { return fmt::format("Pad{}D", spatial_rank_); }

std::string Padding::settings() const {
  constexpr std::array modes = {"constant", "edge", "reflect", "wrap"};
  return fmt::format("{}{}{}", modes.at(static_cast<int>(options_.mode)),
                     setting("padding", padding_),
                     options_.value == 0 ? "" : fmt::format(", value={}", options_.value));
}

Tensor Padding::forward(const Tensor& x) {
  check_spatial_rank(*this, x, spatial_rank_);
  std::vector<PadWidth> widths(2);
  for (int axis = 0; axis < spatial_rank_; ++axis) {
    widths.push_back({.before = padding_[axis % padding_.size()],
                      .after = padding_[(spatial_rank_ + axis) % padding_.size()]});
  }
  return options_.mode == PadMode::constant ? pad(x, widths, options_.value)
                                            : pad(x, widths, options_.mode);
}

Upsample::Upsample(Options options) : options_(std::move(options)) {
  if (options_.size.empty() == options_.scale_factor.empty()) {
    fail("Upsample: give either a size or a scale_factor");
  }
}

std::string Upsample::settings() const {
  std::string factors;
  for (const double factor : options_.scale_factor) {
    factors += fmt::format("{}{}", factors.empty() ? ", scale_factor=" : " x ", factor);
  }
  return fmt::format("{}{}{}{}", options_.mode == Interpolation::linear ? "linear" : "nearest",
                     setting("size", options_.size.dims()), factors,
                     options_.align_corners ? ", align_corners" : "");
}

Shuffling::Shuffling(int spatial_rank, const PerAxis& factor)
    : factor_(window_sizes("PixelShuffle: factor", factor.values, spatial_rank)) {}

std::string Shuffling::type_name() const { return fmt::format("PixelShuffle{}D", factor_.size()); }

std::string Shuffling::settings() const { return fmt::format("factor={}", factor_); }

Tensor Shuffling::forward(const Tensor& x) {
  check_spatial_rank(*this, x, static_cast<int>(factor_.size()));
  return pixel_shuffle(x, factor_);
}

}  // namespace glueball::nn
