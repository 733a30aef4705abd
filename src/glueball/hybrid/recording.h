#pragma once

#include <string>
#include <vector>

#include "glueball/engine/thread_state.h"
#include "glueball/hybrid/plan.h"

namespace glueball::hybrid {

/// Deferred arithmetic: its words, as dataflow.h describes them, and the storages that they number.
class Recording {
 public:
  int nodes() const { return nodes_; }
  /// What each buffer is.
  std::span<const Binding> bindings() const { return bindings_; }

  /// Adds `task`, whose outputs become pending on `owner`. An input that is pending must be a
  /// result of this recording.
  void append(const engine::Task& task, engine::Recorder* owner);
  /// Notes that the result `fresh` replaces `old` as state, for `roll_back`.
  void add_fallback(const engine::Value& fresh, const engine::Value& old);

  /// The key of the plan. It is valid until the next change.
  engine::Words key();
  /// Runs `plan`, publishes the results and starts afresh. If that throws, nothing has changed.
  void run(const Plan& plan);

  /// Makes the results pending on `owner`.
  void hand_over(engine::Recorder* owner);
  /// Whether `storage` is one of the results that are still pending.
  bool owes(const engine::Storage& storage) const;
  /// Whether any tensor refers to such a result.
  bool is_needed() const;
  /// Gives each result that has a fallback the contents of that, and abandons the others.
  void roll_back();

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

  struct Fallback {
    int fresh;
    engine::Layout layout;
    Use old;
  };

  std::int64_t* extend(std::size_t words);
  void reserve_buffers(std::size_t more);
  int bind_input(const engine::Value& input);

  std::vector<std::int64_t> words_;  // Its size is its capacity.
  std::size_t used_words_ = 0;
  int nodes_ = 0;
  std::vector<Binding> bindings_;
  std::vector<std::string> blocks_;  // By buffer, and only while a profiler is active.
  InputTable inputs_;
  std::vector<Fallback> fallbacks_;
};

/// The `slot` of a pending storage whose recording was rolled back.
inline constexpr int abandoned_slot = -1;

}  // namespace glueball::hybrid
