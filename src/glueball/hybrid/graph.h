#pragma once

#include <list>
#include <mutex>

#include "glueball/hybrid/plan_cache.h"
#include "glueball/hybrid/recording.h"
#include "glueball/hybrid/region.h"

namespace glueball::hybrid {

/// One thread's open graph, and its plans. Only that thread appends, but any may make it run.
///
/// A thread holds at most one graph's lock, and calls no user code under it, so none can deadlock.
class Graph final : public engine::Recorder {
 public:
  /// A whole training step of a large model fits, and an endless loop still runs in bounded memory.
  static constexpr int max_nodes = 8192;

  /// The graph of the calling thread.
  static Graph& current();

  void defer(const engine::Task& task) override;
  void fulfil(const engine::Storage& storage, const engine::Cut& cut) override;

  /// Runs whatever is deferred. If memory runs out, that is set aside until a result is used.
  void run(const engine::Cut& cut) { run(cut, nullptr); }

  /// See `note_replacement`.
  void add_fallback(const engine::Value& fresh, const engine::Value& old);

  Statistics statistics();
  /// Counts a run of a plan that is kept elsewhere.
  void count_run() { runs_.fetch_add(1, std::memory_order_relaxed); }

  /// Keeps the graph from being copied by `fork` in the middle of a change.
  std::mutex& mutex() { return mutex_; }

 private:
  /// Owes the results of the recordings that ran out of memory, so that later work is free of them.
  class Stalled final : public engine::Recorder {
   public:
    explicit Stalled(Graph& graph) : graph_(graph) {}

    void defer(const engine::Task& task) override { graph_.defer(task); }
    void fulfil(const engine::Storage& storage, const engine::Cut& cut) override;

    std::list<Recording> recordings;

   private:
    Graph& graph_;
  };

  bool is_foreign(const engine::Value& value) const;
  void run(const engine::Cut& cut, const engine::Storage* only_if_pending);

  std::mutex mutex_;
  Recording open_;
  Stalled stalled_{*this};
  PlanCache plans_;
  std::atomic<std::int64_t> runs_ = 0;
};

}  // namespace glueball::hybrid
