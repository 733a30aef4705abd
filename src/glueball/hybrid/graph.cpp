#include "glueball/hybrid/graph.h"

#include <pthread.h>

#include <new>

#include "glueball/hybrid/report.h"

namespace glueball::hybrid {
namespace {

/// Lends a thread a graph for its lifetime. Graphs pass on to later threads and are never
/// destroyed, so a reader that races with the end of a thread still locks a live one.
class Lease {
 public:
  Lease() {
    [[maybe_unused]] static const int hooked = pthread_atfork(lock_all, unlock_all, unlock_all);
    for (slot_ = slots.load(); slot_ != nullptr; slot_ = slot_->next) {
      if (!slot_->taken.exchange(true)) {
        return;
      }
    }
    slot_ = new Slot;
    while (!slots.compare_exchange_weak(slot_->next, slot_)) {
    }
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { slot_->taken = false; }

  Graph& graph() const { return slot_->graph; }

 private:
  struct Slot {
    Graph graph;
    std::atomic<bool> taken = true;
    Slot* next = nullptr;
  };

  // A forked child has no other threads, but may read the tensors that were pending on theirs.
  static void lock_all() {
    for (Slot* slot = locked = slots.load(); slot != nullptr; slot = slot->next) {
      slot->graph.mutex().lock();
    }
  }
  static void unlock_all() {
    for (Slot* slot = locked; slot != nullptr; slot = slot->next) {
      slot->graph.mutex().unlock();
    }
  }

  static inline std::atomic<Slot*> slots = nullptr;
  static inline thread_local Slot* locked = nullptr;
  Slot* slot_;
};

}  // namespace

Graph& Graph::current() {
  thread_local const Lease lease;
  return lease.graph();
}

bool Graph::is_foreign(const engine::Value& value) const {
  const Recorder* owner = value.storage->pending.load(std::memory_order_acquire);
  return owner != nullptr && owner != this;
}

void Graph::defer(const engine::Task& task) {
  std::unique_lock lock(mutex_);
  // While the lock is off, an input that was ours can stall, so the search starts over.
  for (std::size_t i = 0; i < task.inputs.size();) {
    if (const engine::Value& input = *task.inputs[i++]; is_foreign(input)) [[unlikely]] {
      lock.unlock();
      input.storage->await({.reason = "another thread used a value", .op = task.op.name});
      lock.lock();
      i = 0;
    }
  }
  open_.append(task, this);
  if (open_.nodes() >= max_nodes) {
    lock.unlock();
    run({.reason = "the graph reached its greatest size"});
  }
}

void Graph::add_fallback(const engine::Value& fresh, const engine::Value& old) {
  const std::lock_guard lock(mutex_);
  if (fresh.storage->pending == this && !is_foreign(old)) {
    open_.add_fallback(fresh, old);
  }
}

void Graph::run(const engine::Cut& cut, const engine::Storage* only_if_pending) {
  Report* const report = Report::current();
  const std::string cause = report != nullptr ? report->describe(cut) : std::string();

  const std::lock_guard lock(mutex_);
  if (open_.nodes() == 0 || (only_if_pending != nullptr && only_if_pending->pending != this)) {
    return;
  }
  stalled_.recordings.remove_if([](const Recording& recording) { return !recording.is_needed(); });
  try {
    const Plan& plan = plans_.get(open_.key());
    if (report != nullptr) {
      report->add(plan, cause);
    }
    open_.run(plan);
    count_run();
  } catch (const std::bad_alloc&) {
    std::swap(open_, stalled_.recordings.emplace_back());
    stalled_.recordings.back().hand_over(&stalled_);
  }
}

void Graph::fulfil(const engine::Storage& storage, const engine::Cut& cut) { run(cut, &storage); }

// State is rolled back only here, where an exception tells of it.
void Graph::Stalled::fulfil(const engine::Storage& storage, const engine::Cut& /*cut*/) {
  const std::lock_guard lock(graph_.mutex_);
  for (Recording& recording : recordings) {
    if (!recording.owes(storage)) {
      continue;
    }
    try {
      recording.run(graph_.plans_.get(recording.key()));
    } catch (const std::bad_alloc&) {
      recording.roll_back();
      throw;
    }
  }
}

Statistics Graph::statistics() {
  const std::lock_guard lock(mutex_);
  return {.runs = runs_, .plans_made = plans_.misses(), .plans_cached = plans_.size()};
}

}  // namespace glueball::hybrid
