#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "glueball/fit/fit.h"
#include "glueball/fit/tally.h"

namespace glueball::fitting {

/// Starts the names of the figures of validation.
inline constexpr std::string_view validation_prefix = "validation_";

/// Judges epochs by one figure. It has no state, so a resumed run is judged as a whole one is.
class Monitor {
 public:
  /// Raises unless `options` name a figure that can appear, with a known direction.
  /// With `may_be_added`, that need not be one of the tally's.
  Monitor(const FitOptions& options, const Tally& tally, bool may_be_added);

  /// The best of `epochs`, counted from 1.
  std::optional<std::int64_t> best_epoch(const std::vector<Figures>& epochs) const;
  /// Whether the patience has run out.
  bool is_exhausted(const std::vector<Figures>& epochs) const;
  /// The figure that decides, and whether more of it is better.
  const std::string& name() const { return name_; }
  bool maximizes() const { return maximize_; }

 private:
  /// The last epoch that beat the one before it in this sense by more than `margin`, or 0.
  std::int64_t last_improvement(const std::vector<Figures>& epochs, double margin) const;

  std::string name_;
  bool maximize_ = false;
  std::optional<std::int64_t> patience_;
  double min_delta_;
};

}  // namespace glueball::fitting
