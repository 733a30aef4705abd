#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "glueball/fit/batch.h"

namespace glueball::fitting {

/// The figure that counts the samples that a loader has left out.
inline constexpr std::string_view skipped_name = "skipped";

/// The loss and the metrics over the batches of all ranks. Each batch is shared out at once, so all
/// ranks hold the same totals, and a checkpoint needs only one copy.
class Tally {
 public:
  /// The numbers behind each figure.
  using Totals = std::vector<std::vector<double>>;

  /// One batch, over all ranks.
  struct Batch {
    std::int64_t samples = 0;
    double mean_loss = 0;
  };

  /// The figures include `skipped_name` if `batches` skips bad samples.
  Tally(const std::vector<NamedMetric>& metrics, bool has_loss, const data::DataLoader& batches,
        distributed::Group group);

  /// Takes in a batch. All ranks call this together.
  Batch add(const Outcome& outcome);
  /// Forgets all the batches.
  void reset();
  /// The figures, with "loss" first.
  Figures figures() const;
  /// Which way the figure called `name` improves.
  metric::Better better(std::string_view name) const;

  Totals totals() const;
  /// A tally of the same figures that holds `totals`.
  Tally holding(const Totals& totals) const;

 private:
  struct Entry {
    std::string name;
    std::unique_ptr<metric::Metric> metric;
  };

  explicit Tally(distributed::Group group) : group_(group) {}
  Tally emptied() const;
  void update(const Outcome& outcome);
  void merge(const Totals& totals);

  std::vector<Entry> entries_;
  distributed::Group group_;
  bool shows_skipped_ = false;
};

}  // namespace glueball::fitting
