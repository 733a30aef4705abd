#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "glueball/base/function_ref.h"
#include "glueball/data/loader.h"
#include "glueball/fit/history.h"
#include "glueball/nn/block.h"
#include "glueball/train/group.h"
#include "glueball/train/metrics.h"

// A batch is a tuple, whose last item is the label, or a dict with the label under `label_key`. The
// other items are the model's arguments, by position or by keyword.

namespace glueball {

/// One of `glueball::loss`, or any function that gives one value for each sample of a batch.
using LossFunction = FunctionRef<Tensor(const Tree& prediction, const Tree& label)>;

/// A copy of a metric, under the name of its figure: `metric::Accuracy()`, or
/// `{"top5", metric::TopKAccuracy(5)}`. Of a model's several results it sees the first.
class NamedMetric {
 public:
  /// Under the metric's own name in snake case, such as "top_k_accuracy".
  template <std::derived_from<metric::Metric> Kind>
  NamedMetric(const Kind& metric) : NamedMetric(default_name(metric), metric) {}
  NamedMetric(std::string name, const metric::Metric& metric)
      : name_(std::move(name)), metric_(metric.clone()) {}

  const std::string& name() const { return name_; }
  const metric::Metric& metric() const { return *metric_; }

 private:
  static std::string default_name(const metric::Metric& metric);

  std::string name_;
  std::shared_ptr<const metric::Metric> metric_;
};

/// Options of `evaluate`.
struct EvaluateOptions {
  std::vector<NamedMetric> metrics = {};
  /// The key of the label in batches that are dicts. By default it is "label".
  std::optional<std::string> label_key = std::nullopt;
  /// The ranks that the loader is sharded over. All make the call, and get the same figures.
  distributed::Group group = {};
  /// Whether a terminal gets a progress bar.
  bool progress = true;
  /// Runs before each batch and during a wait for one, and may throw to end the call.
  std::function<void()> poll = nullptr;
};

/// The mean "loss" and the metrics of `model`, in predict mode. The batches are always those of the
/// loader's first epoch. An empty `loss`, `{}`, leaves that figure out. If the loader skips bad
/// samples, "skipped" counts them.
Figures evaluate(nn::Block& model, LossFunction loss, data::DataLoader& batches,
                 const EvaluateOptions& options = {});

}  // namespace glueball
