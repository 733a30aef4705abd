#include "glueball/fit/tally.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "glueball/base/fail.h"
#include "glueball/ops/creation.h"

namespace glueball::fitting {
namespace {

constexpr std::string_view loss_name = "loss";

/// The count of skipped samples. As a metric, it is shared out and checkpointed with the others.
class Skipped : public metric::Metric {
 public:
  Skipped() : Metric(std::string(skipped_name), metric::Better::lower) {}

  void update(const Tensor& /*labels*/, const Tensor& count) override {
    count_ += count.item<double>();
  }
  double get() const override { return count_; }
  void reset() override { count_ = 0; }
  std::unique_ptr<Metric> clone() const override { return std::make_unique<Skipped>(*this); }
  std::vector<double> totals() const override { return {count_}; }
  void merge(std::span<const double> totals) override {
    count_ = std::accumulate(totals.begin(), totals.end(), count_);
  }

 private:
  double count_ = 0;
};

/// Each row after its length, as bytes.
std::string pack(const Tally::Totals& rows) {
  std::vector<double> numbers;
  for (const std::vector<double>& row : rows) {
    numbers.push_back(static_cast<double>(row.size()));
    numbers.insert(numbers.end(), row.begin(), row.end());
  }
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)};
}

Tally::Totals unpack(const std::string& bytes) {
  std::vector<double> numbers(bytes.size() / sizeof(double));
  std::memcpy(numbers.data(), bytes.data(), bytes.size());
  Tally::Totals rows;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const auto first = next + 1;
    next = first + static_cast<std::ptrdiff_t>(*next);
    rows.emplace_back(first, next);
  }
  return rows;
}

Tensor first_tensor(const Tree& tree, std::string_view what) {
  const Tensors tensors = tree.flatten();
  if (tensors.empty()) {
    fail<TypeError>("a metric takes tensors, but the {} is {}", what, to_string(tree));
  }
  return tensors[0];
}

}  // namespace

Tally::Tally(const std::vector<NamedMetric>& metrics, bool has_loss,
             const data::DataLoader& batches, distributed::Group group)
    : group_(group), shows_skipped_(batches.options().skip_bad_samples) {
  if (has_loss) {
    const auto losses = [](const Tensor& /*labels*/, const Tensor& values) { return values; };
    const metric::Custom mean(std::string(loss_name), losses, metric::Better::lower);
    entries_.push_back({mean.name(), mean.clone()});
  }
  for (const NamedMetric& named : metrics) {
    if (named.name() == loss_name || named.name() == skipped_name ||
        std::ranges::count(entries_, named.name(), &Entry::name) > 0) {
      fail<KeyError>("metrics: the name '{}' is taken; give each metric a name of its own",
                     named.name());
    }
    entries_.push_back({named.name(), named.metric().clone()});
  }
  // It is always counted, so that a run that a bad sample ended can resume with skipping on.
  entries_.push_back({std::string(skipped_name), std::make_unique<Skipped>()});
  reset();
}

Tally::Batch Tally::add(const Outcome& outcome) {
  const std::vector<double> losses =
      outcome.losses.defined() ? outcome.losses.to_vector<double>() : std::vector<double>();
  const double loss_sum = std::accumulate(losses.begin(), losses.end(), 0.0);
  if (group_.size() == 1) {
    update(outcome);
    return {outcome.samples, loss_sum / static_cast<double>(outcome.samples)};
  }
  Tally share = emptied();
  share.update(outcome);
  Totals own = share.totals();
  own.push_back({static_cast<double>(outcome.samples), loss_sum});
  double samples = 0;
  double sum = 0;
  for (const std::string& bytes : group_.gather(pack(own))) {
    Totals theirs = unpack(bytes);
    samples += theirs.back()[0];
    sum += theirs.back()[1];
    theirs.pop_back();
    merge(theirs);
  }
  return {static_cast<std::int64_t>(samples), sum / samples};
}

void Tally::reset() {
  for (const Entry& entry : entries_) {
    entry.metric->reset();
  }
}

Figures Tally::figures() const {
  Figures figures;
  for (const Entry& entry : entries_) {
    if (shows_skipped_ || entry.name != skipped_name) {
      figures.set(entry.name, entry.metric->get());
    }
  }
  return figures;
}

metric::Better Tally::better(std::string_view name) const {
  return std::ranges::find(entries_, name, &Entry::name)->metric->better();
}

Tally::Totals Tally::totals() const {
  Totals totals;
  for (const Entry& entry : entries_) {
    totals.push_back(entry.metric->totals());
  }
  return totals;
}

Tally Tally::holding(const Totals& totals) const {
  Tally tally = emptied();
  tally.merge(totals);
  return tally;
}

Tally Tally::emptied() const {
  Tally tally(group_);
  tally.shows_skipped_ = shows_skipped_;
  for (const Entry& entry : entries_) {
    tally.entries_.push_back({entry.name, entry.metric->clone()});
  }
  tally.reset();
  return tally;
}

void Tally::update(const Outcome& outcome) {
  for (const Entry& entry : entries_) {
    if (entry.name == skipped_name) {
      entry.metric->update({}, asarray(outcome.skipped));
    } else if (outcome.samples > 0 && entry.name == loss_name) {
      entry.metric->update({}, outcome.losses);
    } else if (outcome.samples > 0) {
      entry.metric->update(first_tensor(outcome.label, "label"),
                           first_tensor(outcome.prediction, "model's result"));
    }
  }
}

void Tally::merge(const Totals& totals) {
  if (totals.size() != entries_.size()) {
    fail("metrics: another rank or run has {} figures, but this one has {}", totals.size(),
         entries_.size());
  }
  for (std::size_t i = 0; i < totals.size(); ++i) {
    entries_[i].metric->merge(totals[i]);
  }
}

}  // namespace glueball::fitting
