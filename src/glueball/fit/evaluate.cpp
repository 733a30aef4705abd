#include "glueball/fit/evaluate.h"

#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/fit/batch.h"
#include "glueball/fit/tally.h"
#include "glueball/io/progress.h"

namespace glueball {

std::string NamedMetric::default_name(const metric::Metric& metric) {
  const std::string& name = metric.name();
  const auto is_upper = [&](std::size_t i) { return name[i] >= 'A' && name[i] <= 'Z'; };
  const auto is_lower = [&](std::size_t i) { return name[i] >= 'a' && name[i] <= 'z'; };
  std::string snake;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && is_upper(i) && (is_lower(i - 1) || (is_upper(i - 1) && is_lower(i + 1)))) {
      snake += '_';
    }
    snake += is_upper(i) ? static_cast<char>(name[i] - 'A' + 'a') : name[i];
  }
  return snake;
}

std::optional<Figures> fitting::evaluate_unless(FunctionRef<bool()> gives_up, nn::Block& model,
                                                LossFunction loss, data::DataLoader& batches,
                                                const EvaluateOptions& options) {
  Tally tally(options.metrics, static_cast<bool>(loss), batches, options.group);
  const data::LoaderPosition before = batches.position();
  batches.seek({});
  std::optional<ProgressBar> bar;
  if (options.progress && options.group.rank() == 0) {
    bar.emplace("evaluating", batches.size());
  }
  const auto predicting = autograd::pause();
  bool gave_up = false;
  for (data::Pass pass = batches.start(); !gave_up;) {
    const std::optional<Tree> batch = next_batch(pass, options.poll);
    if (!batch) {
      break;
    }
    tally.add(run_batch(model, loss, *batch, pass, options.label_key));
    if (bar) {
      bar->advance(to_string(tally.figures()));
    }
    gave_up = gives_up();
  }
  // The loader may also serve for training, whose order must not depend on this call.
  batches.seek({.epoch = before.epoch + (before.batch > 0 ? 1 : 0)});
  return gave_up ? std::nullopt : std::optional(tally.figures());
}

Figures evaluate(nn::Block& model, LossFunction loss, data::DataLoader& batches,
                 const EvaluateOptions& options) {
  fitting::check_sharding("evaluate", batches, options.group);
  if (!loss && options.metrics.empty()) {
    fail("evaluate: there is nothing to measure; give a loss or metrics");
  }
  return *fitting::evaluate_unless([] { return false; }, model, loss, batches, options);
}

}  // namespace glueball
