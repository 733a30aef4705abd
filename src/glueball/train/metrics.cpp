#include "glueball/train/metrics.h"

#include <cmath>
#include <limits>

#include "glueball/base/fail.h"
#include "glueball/nn/layer_support.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/math.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/softmax.h"

namespace glueball::metric {
namespace {

using nn::dims_of;

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

// What scores with a NaN among them predict.
constexpr std::int64_t no_class = -1;

// The labels, which must be one for each place of `wanted`.
std::vector<double> read_labels(const Metric& metric, const Tensor& labels, const Dims& wanted) {
  if (!nn::same_but_for_ones(dims_of(labels), wanted)) {
    fail("{}: the labels come first, and these predictions call for the shape {}, not {}",
         metric.name(), wanted, dims_of(labels));
  }
  return labels.to_vector<double>();
}

std::int64_t as_class(const Metric& metric, double value, std::int64_t classes = max_elements) {
  if (!(value >= 0 && value < static_cast<double>(classes)) || value != std::floor(value)) {
    fail<IndexError>("{}: classes are whole numbers from 0{}, but one is {}", metric.name(),
                     classes == max_elements ? "" : fmt::format(" to {}", classes - 1), value);
  }
  return static_cast<std::int64_t>(value);
}

/// A row of scores for each label.
struct Scores {
  Scores(const Metric& metric, const Tensor& targets, const Tensor& predictions, int axis) {
    const Dims& dims = dims_of(predictions);
    if (!is_floating(predictions.dtype()) || nn::same_but_for_ones(dims, dims_of(targets)) ||
        axis < -predictions.rank() || axis >= predictions.rank()) {
      fail(
          "{}: scores are floats with several classes on axis {}, but these are {} {} for labels "
          "of shape {}; turn a single score into a class, as by `score > 0.5`",
          metric.name(), axis, predictions.dtype(), dims, dims_of(targets));
    }
    const Tensor moved = moveaxis(detach(predictions), {axis}, {-1});
    const Dims places(dims_of(moved).begin(), dims_of(moved).end() - 1);
    classes = dims_of(moved).back();
    labels = read_labels(metric, targets, places);
    rows = reshape(moved, {labels.size(), classes});
  }

  std::int64_t classes;
  std::vector<double> labels;
  Tensor rows;
};

bool has_nan(std::span<const double> row) {
  return std::any_of(row.begin(), row.end(), [](double score) { return std::isnan(score); });
}

/// A label and what was predicted for it.
struct Outcome {
  std::int64_t label;
  std::int64_t predicted;
};

std::vector<Outcome> outcomes_of(const Metric& metric, const Tensor& labels,
                                 const Tensor& predictions, int axis) {
  std::vector<Outcome> outcomes;
  if (!is_floating(predictions.dtype())) {
    const std::vector<double> truth = read_labels(metric, labels, dims_of(predictions));
    for (const double predicted : predictions.to_vector<double>()) {
      outcomes.push_back({as_class(metric, truth[outcomes.size()]), as_class(metric, predicted)});
    }
    return outcomes;
  }
  const Scores scores(metric, labels, predictions, axis);
  const std::vector<double> values = scores.rows.to_vector<double>();
  for (const double label : scores.labels) {
    const auto row = std::span(values).subspan(outcomes.size() * scores.classes, scores.classes);
    const std::int64_t best = std::max_element(row.begin(), row.end()) - row.begin();
    outcomes.push_back({as_class(metric, label, scores.classes), has_nan(row) ? no_class : best});
  }
  return outcomes;
}

std::vector<double> errors_of(const Metric& metric, const Tensor& labels,
                              const Tensor& predictions) {
  const std::vector<double> truth = read_labels(metric, labels, dims_of(predictions));
  std::vector<double> errors = predictions.to_vector<double>();
  std::transform(errors.begin(), errors.end(), truth.begin(), errors.begin(), std::minus());
  return errors;
}

void check_totals(const Metric& metric, std::span<const double> totals, bool fit) {
  if (!fit) {
    fail("{}: these {} numbers are not the totals of such a metric", metric.name(), totals.size());
  }
}

bool is_count(double value) { return value >= 0 && value <= static_cast<double>(max_elements); }

}  // namespace

double Mean::get() const { return count_ == 0 ? no_value : sum_ / static_cast<double>(count_); }

void Mean::reset() {
  sum_ = 0;
  count_ = 0;
}

std::vector<double> Mean::totals() const { return {sum_, static_cast<double>(count_)}; }

void Mean::merge(std::span<const double> totals) {
  check_totals(*this, totals, totals.size() == 2 && is_count(totals[1]));
  sum_ += totals[0];
  count_ += static_cast<std::int64_t>(totals[1]);
}

void Mean::add(const std::vector<double>& terms) {
  for (const double term : terms) {
    sum_ += term;
  }
  count_ += std::ssize(terms);
}

void Custom::update(const Tensor& labels, const Tensor& predictions) {
  add(function_(labels, detach(predictions)).to_vector<double>());
}

void Accuracy::update(const Tensor& labels, const Tensor& predictions) {
  std::vector<double> hits;
  for (const Outcome& outcome : outcomes_of(*this, labels, predictions, axis_)) {
    hits.push_back(outcome.predicted == outcome.label ? 1 : 0);
  }
  add(hits);
}

TopKAccuracy::TopKAccuracy(std::int64_t k, ClassOptions options)
    : Mean("TopKAccuracy", Better::higher),
      k_(nn::positive("TopKAccuracy: k", k)),
      axis_(options.axis) {}

void TopKAccuracy::update(const Tensor& labels, const Tensor& predictions) {
  const Scores scores(*this, labels, predictions, axis_);
  const std::vector<double> values = scores.rows.to_vector<double>();
  std::vector<double> hits;
  for (const double value : scores.labels) {
    const auto row = std::span(values).subspan(hits.size() * scores.classes, scores.classes);
    const std::int64_t label = as_class(*this, value, scores.classes);
    std::int64_t better = 0;
    for (std::int64_t i = 0; i < scores.classes; ++i) {
      better += row[i] > row[label] || (row[i] == row[label] && i < label) ? 1 : 0;
    }
    hits.push_back(better < k_ && !has_nan(row) ? 1 : 0);
  }
  add(hits);
}

void MAE::update(const Tensor& labels, const Tensor& predictions) {
  std::vector<double> errors = errors_of(*this, labels, predictions);
  std::ranges::transform(errors, errors.begin(), [](double error) { return std::abs(error); });
  add(errors);
}

void MSE::update(const Tensor& labels, const Tensor& predictions) {
  std::vector<double> errors = errors_of(*this, labels, predictions);
  std::ranges::transform(errors, errors.begin(), [](double error) { return error * error; });
  add(errors);
}

// The logarithm and the exponential are the library's, whose bits are the same on every platform.
void Perplexity::update(const Tensor& labels, const Tensor& predictions) {
  const Scores scores(*this, labels, predictions, options_.axis);
  std::vector<std::int64_t> places;
  for (std::int64_t row = 0; row < std::ssize(scores.labels); ++row) {
    const double label = scores.labels[row];
    if (!options_.ignore_label || label != static_cast<double>(*options_.ignore_label)) {
      places.push_back(row * scores.classes + as_class(*this, label, scores.classes));
    }
  }
  const Tensor rows = astype(scores.rows, DType::float64);
  const Tensor chosen =
      take(flatten(options_.from_logits ? log_softmax(rows) : rows), asarray(places));
  if (options_.from_logits) {
    add(chosen.to_vector<double>());
    return;
  }
  for (const double probability : chosen.to_vector<double>()) {
    if (probability < 0 || probability > 1) {
      fail("Perplexity: {} is no probability; for logits, set from_logits", probability);
    }
  }
  add(log(chosen).to_vector<double>());
}

double Perplexity::get() const { return exp(asarray(-Mean::get())).item<double>(); }

void Confusion::update(const Tensor& labels, const Tensor& predictions) {
  const std::vector<Outcome> outcomes = outcomes_of(*this, labels, predictions, axis_);
  for (const Outcome& outcome : outcomes) {
    if (outcome.predicted == no_class) {
      fail("{}: the scores have a NaN among them", name());
    }
    if (const std::int64_t highest = std::max(outcome.label, outcome.predicted);
        classes_ == Classes::binary && highest > 1) {
      fail<IndexError>("{}: it takes the classes 0 and 1, but one is {}; for more, set macro",
                       name(), highest);
    }
  }
  for (const Outcome& outcome : outcomes) {
    ++tallies_[outcome.label].labelled;
    ++tallies_[outcome.predicted].predicted;
    tallies_[outcome.label].both += outcome.label == outcome.predicted ? 1 : 0;
  }
}

std::vector<double> Confusion::totals() const {
  std::vector<double> totals;
  for (const auto& [number, tally] : tallies_) {
    totals.insert(totals.end(),
                  {static_cast<double>(number), tally.labelled, tally.predicted, tally.both});
  }
  return totals;
}

void Confusion::merge(std::span<const double> totals) {
  check_totals(*this, totals, totals.size() % 4 == 0 && std::ranges::all_of(totals, is_count));
  for (std::size_t i = 0; i < totals.size(); i += 4) {
    Tally& tally = tallies_[static_cast<std::int64_t>(totals[i])];
    tally.labelled += totals[i + 1];
    tally.predicted += totals[i + 2];
    tally.both += totals[i + 3];
  }
}

double F1::get() const {
  double total = 0;
  for (const auto& [number, tally] : tallies()) {
    if (macro_ || number == 1) {
      total += 2 * tally.both / (tally.labelled + tally.predicted);
    }
  }
  return tallies().empty() ? no_value : total / static_cast<double>(macro_ ? tallies().size() : 1);
}

// The correlation between the one-hot forms of the labels and of the predictions.
double MCC::get() const {
  double count = 0;
  for (const auto& [number, tally] : tallies()) {
    count += tally.labelled;
  }
  double joint = 0;
  double of_labels = 0;
  double of_predictions = 0;
  for (const auto& [number, tally] : tallies()) {
    joint += count * tally.both - tally.labelled * tally.predicted;
    of_labels += tally.labelled * (count - tally.labelled);
    of_predictions += tally.predicted * (count - tally.predicted);
  }
  const double scale = std::sqrt(of_labels * of_predictions);
  if (count == 0) {
    return no_value;
  }
  return scale == 0 ? 0 : joint / scale;
}

// Welford's updates, which lose nothing to a large mean as plain sums of squares would.
void Pearson::update(const Tensor& labels, const Tensor& predictions) {
  const std::vector<double> x = read_labels(*this, labels, dims_of(predictions));
  const std::vector<double> y = predictions.to_vector<double>();
  Moments& m = moments_;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double dx = x[i] - m.label_mean;
    const double dy = y[i] - m.prediction_mean;
    ++m.count;
    m.label_mean += dx / m.count;
    m.prediction_mean += dy / m.count;
    m.label_spread += dx * (x[i] - m.label_mean);
    m.prediction_spread += dy * (y[i] - m.prediction_mean);
    m.joint_spread += dx * (y[i] - m.prediction_mean);
  }
}

std::vector<double> Pearson::totals() const {
  const Moments& m = moments_;
  return {m.count,        m.label_mean,        m.prediction_mean,
          m.label_spread, m.prediction_spread, m.joint_spread};
}

// The pairwise form of those updates, by Chan, Golub and LeVeque.
void Pearson::merge(std::span<const double> totals) {
  check_totals(*this, totals, totals.size() == 6 && is_count(totals[0]));
  const Moments other{totals[0], totals[1], totals[2], totals[3], totals[4], totals[5]};
  Moments& m = moments_;
  if (m.count == 0) {
    m = other;
    return;
  }
  const double dx = other.label_mean - m.label_mean;
  const double dy = other.prediction_mean - m.prediction_mean;
  const double share = other.count / (m.count + other.count);
  m.label_mean += dx * share;
  m.prediction_mean += dy * share;
  m.label_spread += other.label_spread + dx * dx * m.count * share;
  m.prediction_spread += other.prediction_spread + dy * dy * m.count * share;
  m.joint_spread += other.joint_spread + dx * dy * m.count * share;
  m.count += other.count;
}

double Pearson::get() const {
  const double scale = std::sqrt(moments_.label_spread * moments_.prediction_spread);
  return std::clamp(moments_.joint_spread / scale, -1.0, 1.0);
}

}  // namespace glueball::metric
