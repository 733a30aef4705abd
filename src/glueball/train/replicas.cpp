#include "glueball/train/replicas.h"

#include <algorithm>

#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/shape.h"
#include "glueball/train/buckets.h"

namespace glueball::distributed {
namespace {

// Ranks whose hashes disagree for equal texts only take the slower way to the same result.
std::int64_t digest(std::string_view bytes) {
  return static_cast<std::int64_t>(std::hash<std::string_view>()(bytes) | 1);
}

/// What one rank says before a step, as the words that are sent.
class Report {
 public:
  Report(std::int64_t batch_size, std::int64_t description) : words_{batch_size, description} {}
  explicit Report(std::string_view note) : words_(from_note<std::int64_t>(note)) {}

  void add_slot(bool has_gradient, std::int64_t change, std::int64_t excerpt) {
    words_.insert(words_.end(), {has_gradient ? 1 : 0, change, excerpt});
  }
  std::string note() const { return to_note(words_); }

  std::int64_t batch_size() const { return words_[0]; }
  /// The digest of the rank's description.
  std::int64_t description() const { return words_[1]; }
  bool has_gradient(std::size_t slot) const { return words_[2 + 3 * slot] != 0; }
  /// The digest of the slot's value if that has changed, and otherwise 0.
  std::int64_t change(std::size_t slot) const { return words_[3 + 3 * slot]; }
  /// The digest of a few elements of the value if it is unchanged and in use, and otherwise 0.
  std::int64_t excerpt(std::size_t slot) const { return words_[4 + 3 * slot]; }

 private:
  std::vector<std::int64_t> words_;
};

/// The ranks on which a slot's value has changed.
struct Changes {
  Changes(const std::vector<Report>& reports, std::size_t slot) {
    for (int rank = 0; rank < std::ssize(reports); ++rank) {
      if (const std::int64_t change = reports[rank].change(slot); change != 0) {
        ranks.push_back(rank);
        samples += reports[rank].batch_size();
        differ = differ || change != reports[ranks[0]].change(slot);
      }
    }
  }

  /// The weight of a rank's value in their mean.
  double share(const std::vector<Report>& reports, int rank) const {
    if (std::ranges::find(ranks, rank) == ranks.end()) {
      return 0;
    }
    return samples == 0
               ? 1 / static_cast<double>(ranks.size())
               : static_cast<double>(reports[rank].batch_size()) / static_cast<double>(samples);
  }

  std::vector<int> ranks;
  std::int64_t samples = 0;
  bool differ = false;
};

// Hashing all of each weight at every step would cost about as much as the update.
std::int64_t digest_excerpt(const Tensor& value) {
  constexpr std::int64_t elements = 16;
  const hybrid::ForceEager eager;
  const Tensor flat = reshape(value, {value.size()});
  return digest(serialize(flat[Slice{0, elements}]));
}

/// Each rank applies the optimizer itself, so only the results can show that all do the same.
void check_no_drift(const std::vector<Report>& reports, std::size_t slot, std::string_view name) {
  const auto speaks = [&](const Report& report) { return report.excerpt(slot) != 0; };
  const auto first = std::ranges::find_if(reports, speaks);
  for (auto other = first; other != reports.end(); ++other) {
    if (speaks(*other) && other->excerpt(slot) != first->excerpt(slot)) {
      fail(
          "step: the ranks differ: the optimizer has given {} other values on rank {} than on rank "
          "{}; its settings, its state and any random draws must be the same on all",
          name, other - reports.begin(), first - reports.begin());
    }
  }
}

bool is_running_statistic(const Parameter& parameter) {
  return parameter.kind() == ParameterKind::state && is_floating(parameter.dtype()) &&
         !parameter.frozen();
}

/// The term of a rank that has nothing to add.
Tensor nothing_for(const Parameter& parameter) {
  return zeros(parameter.stored().shape(), compute_dtype(parameter.dtype()));
}

std::int64_t total_batch_size(const std::vector<Report>& reports) {
  std::int64_t total = 0;
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    const std::int64_t size = reports[rank].batch_size();
    if (size < 0 || __builtin_add_overflow(total, size, &total)) {
      fail("step: batch_size must be a count of samples, but is {} on rank {}", size, rank);
    }
  }
  if (total == 0) {
    fail("step: batch_size must be positive on some rank, but is 0 on all");
  }
  return total;
}

}  // namespace

/// The slots, and what each rank says of them. All ranks draw the same conclusions from it.
struct Replicas::Roll {
  std::vector<NamedParameter> slots;
  std::vector<Report> reports;
};

Replicas::Replicas(const Group& group, const ParameterStore& store, const Settings& settings)
    : group_(group), store_(store), deferred_(*group.transport()) {
  settle(call_roll("Trainer", 0, settings));
}

Replicas::Totals Replicas::combine(std::int64_t batch_size, const Settings& settings) {
  const Roll roll = call_roll("step", batch_size, settings);
  Totals totals{.batch_size = total_batch_size(roll.reports)};
  for (std::size_t i = 0; i < roll.slots.size(); ++i) {
    check_no_drift(roll.reports, i, roll.slots[i].name);
  }
  settle(roll);
  const hybrid::ForceEager eager;
  Tensors terms;
  for (std::size_t i = 0; i < roll.slots.size(); ++i) {
    if (std::ranges::any_of(roll.reports, [&](const Report& r) { return r.has_gradient(i); })) {
      const Parameter& parameter = roll.slots[i].parameter;
      const Tensor gradient = parameter.grad();
      totals.slots.push_back(roll.slots[i]);
      terms.push_back(gradient.defined() ? widen(gradient) : nothing_for(parameter));
    }
  }
  const auto held = group_.transport()->lock();
  totals.gradients = sum_in_buckets(*group_.transport(), terms);
  return totals;
}

void Replicas::keep_in_step(std::string_view call, std::int64_t batch_size) {
  settle(call_roll(call, batch_size, {}));
}

void Replicas::mark_settled() {
  decltype(settled_) settled;
  for (const auto& [name, parameter] : store_.slots()) {
    settled.emplace(parameter.id(), Settled{parameter, parameter.stored()});
  }
  settled_ = std::move(settled);
}

Replicas::Roll Replicas::call_roll(std::string_view call, std::int64_t batch_size,
                                   const Settings& settings) const {
  Roll roll{.slots = sorted_slots(store_)};
  const std::string description = describe(store_, settings);
  Report own(batch_size, digest(description));
  for (const auto& [name, parameter] : roll.slots) {
    const Tensor value = parameter.stored();
    const Tensor gradient = parameter.grad();
    if (gradient.defined()) {
      // Deferred arithmetic runs before the meeting, after which the others wait by spinning.
      engine::read(gradient);
    }
    const auto known = settled_.find(parameter.id());
    const bool same = known != settled_.end() && known->second.value.value() == value.value();
    own.add_slot(gradient.defined(), same || !value.defined() ? 0 : digest(serialize(value)),
                 same && value.defined() && gradient.defined() ? digest_excerpt(value) : 0);
  }
  for (const std::string& note : group_.transport()->meet(call, own.note())) {
    roll.reports.emplace_back(note);
  }
  const auto is_like_own = [&](const Report& r) { return r.description() == own.description(); };
  if (!std::ranges::all_of(roll.reports, is_like_own)) {
    check_alike(call, group_.gather(description));
  }
  return roll;
}

void Replicas::settle(const Roll& roll) {
  const hybrid::ForceEager eager;
  const auto unrecorded = autograd::pause();
  std::vector<Parameter> averaged;
  Tensors terms;
  for (std::size_t i = 0; i < roll.slots.size(); ++i) {
    const Parameter& parameter = roll.slots[i].parameter;
    const Changes changes(roll.reports, i);
    const bool everywhere = std::ssize(changes.ranks) == group_.size();
    if (changes.ranks.empty() || (everywhere && !changes.differ)) {
      continue;
    }
    const bool is_mean =
        changes.differ && is_running_statistic(parameter) && settled_.contains(parameter.id());
    // A rank that has no value learns the shape from this, even where a mean will replace it.
    if (!is_mean || !everywhere) {
      const Tensor lowest = group_.broadcast(parameter.stored(), changes.ranks[0]);
      if (!is_mean || !parameter.initialized()) {
        parameter.set_data(lowest);
      }
    }
    if (is_mean) {
      const double share = changes.share(roll.reports, group_.rank());
      averaged.push_back(parameter);
      terms.push_back(share == 0 ? nothing_for(parameter) : widen(parameter.stored()) * share);
    }
  }
  if (!terms.empty()) {
    const Tensors means = group_.sum(terms);
    for (std::size_t i = 0; i < means.size(); ++i) {
      averaged[i].set_data(narrow(means[i], averaged[i].dtype()));
    }
  }
  deferred_.watch(roll.slots);
  mark_settled();
}

}  // namespace glueball::distributed
