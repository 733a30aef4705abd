#pragma once

#include <mutex>
#include <vector>

#include "glueball/engine/thread_state.h"
#include "glueball/hybrid/plan_cache.h"
#include "glueball/hybrid/region.h"

namespace glueball::hybrid {

/// One thread's open graph, and its plans. Only that thread appends, but any may make it run.
///
/// A thread holds at most one graph's lock, and calls no user code under it, so none can deadlock.
class Graph final : public engine::Recorder {
 public:
  /// The graph of the calling thread.
  static Graph& current();

  void defer(const engine::Task& task) override;
  void fulfil(const engine::Storage& storage, const engine::Cut& cut) override;

  /// Runs whatever is deferred. If memory runs out, it all stays deferred.
  void run(const engine::Cut& cut) { run(cut, nullptr); }

  Statistics statistics();

 private:
  /// The numbers of the inputs, by open addressing. They cannot be kept in the storages, which
  /// other threads' graphs use at the same time.
  class InputTable {
   public:
    struct Entry {
      const engine::Storage* storage = nullptr;
      std::int64_t epoch = 0;
      int slot = -1;
    };

    /// Makes room for `count` entries in all.
    void reserve(std::size_t count);
    /// The entry for `storage`, whose slot is -1 if it is new.
    Entry& operator[](const engine::Storage* storage);
    void clear() { ++epoch_; }

   private:
    std::vector<Entry> entries_;
    std::int64_t epoch_ = 1;
  };

  std::int64_t* extend(std::size_t words);
  int bind_input(const engine::Value& input);
  void append(const engine::Task& task);
  engine::Words key();
  void run(const engine::Cut& cut, const engine::Storage* only_if_pending);

  std::mutex mutex_;
  std::vector<std::int64_t> words_;  // Its size is its capacity.
  std::size_t used_words_ = 0;
  int nodes_ = 0;
  std::vector<Binding> bindings_;
  std::vector<std::string> blocks_;  // By buffer, and only while a profiler is active.
  InputTable inputs_;
  PlanCache plans_;
  std::int64_t runs_ = 0;
};

}  // namespace glueball::hybrid
