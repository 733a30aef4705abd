#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "glueball/data/batching.h"
#include "glueball/data/dataset.h"
#include "glueball/io/resumable.h"

namespace glueball::data {

/// What becomes of the samples at the end of an epoch that do not fill a batch.
enum class LastBatch : std::uint8_t {
  keep,      ///< They are a shorter batch.
  discard,   ///< They are left out.
  rollover,  ///< They start the next epoch.
};

/// The indices of an epoch's samples, in order. It must depend only on the epoch and on draws from
/// the default generator, which the loader seeds.
using Sampler = std::function<std::vector<std::int64_t>(std::int64_t epoch)>;

/// The same, already cut into batches.
using BatchSampler = std::function<std::vector<std::vector<std::int64_t>>(std::int64_t epoch)>;

/// Options of `DataLoader`.
struct LoaderOptions {
  /// The samples in a batch, over all ranks together.
  std::int64_t batch_size = 1;
  /// Takes the samples in a new order each epoch.
  bool shuffle = false;
  /// Decides the order, and the draws of random transforms. All ranks must give the same.
  std::uint64_t seed = 0;
  LastBatch last_batch = LastBatch::keep;
  /// Threads that make batches ahead. With none, the caller makes each when it asks for it.
  int workers = 0;
  /// The most batches that are made ahead. The default is two for each worker.
  std::optional<int> prefetch = std::nullopt;
  /// Each batch is cut into `ranks` runs, as even as can be, and this loader gives run `rank`. A
  /// run may be empty: its tensors then have a first axis of size 0.
  int rank = 0;
  int ranks = 1;
  /// Leaves a sample out of its batch if reading it raises `FormatError` or `FileError`. The
  /// number of batches stays the same.
  bool skip_bad_samples = false;
  /// The default is `stack_samples`.
  Batchify batchify = nullptr;
  /// An order of your own, in place of `shuffle`.
  Sampler sampler = nullptr;
  /// Batches of your own, in place of `batch_size`, `shuffle`, `last_batch` and `sampler`.
  BatchSampler batch_sampler = nullptr;
};

/// A place in a loader's sequence of batches.
struct LoaderPosition {
  std::int64_t epoch = 0;
  /// How many batches of that epoch have been handed out.
  std::int64_t batch = 0;
  bool operator==(const LoaderPosition&) const = default;
};

/// A second base for an exception of your own, through which a loader names the sample in it.
class SampleFailure {
 public:
  /// Adds `note` to what the exception reports.
  virtual void add_note(const std::string& note) = 0;
  /// What is wrong with the sample, if `skip_bad_samples` should skip it.
  virtual std::optional<std::string> damage() const = 0;

 protected:
  ~SampleFailure() = default;
};

class Pass;

/// The batches of a dataset: `for (const Tree& batch : loader)` is one epoch. They depend on the
/// seed and the epoch, and never on the workers. Other threads may watch a loop's position.
class DataLoader : public io::Resumable {
 public:
  class Iterator;

  explicit DataLoader(SharedDataset dataset, LoaderOptions options = {});
  DataLoader(DataLoader&&) noexcept = default;
  DataLoader& operator=(DataLoader&&) noexcept = default;
  ~DataLoader() override = default;

  const SharedDataset& dataset() const;
  const LoaderOptions& options() const;

  /// The number of batches in the whole of the current epoch. It is the same on all ranks.
  std::int64_t size() const;
  /// Where the loader stands. The epoch goes up when a loop finds that no batch is left.
  LoaderPosition position() const;
  /// `position().epoch`.
  std::int64_t epoch() const { return position().epoch; }
  /// Makes the next loop start at `position`.
  void seek(LoaderPosition position);

  /// Starts a loop, and ends any earlier one. After `seek` or a restore it starts there, and
  /// otherwise at the start of an epoch: the rest of one that was left early is dropped.
  Pass start();
  /// `start` for a range-based `for`.
  Iterator begin();
  std::default_sentinel_t end() const { return {}; }

  /// The samples that this loader has skipped so far, by index, each with its error's message.
  /// They are this rank's alone, and no part of the saved state.
  std::map<std::int64_t, std::string> skipped() const;
  /// The index of the sample whose exception ended the latest loop, if one did.
  std::optional<std::int64_t> failed_sample() const;

  /// The position, and what decides the batches. It is the same on all ranks, and it fits a loader
  /// with other workers or ranks.
  std::string save_state() const override;
  [[nodiscard]] std::function<void()> prepare_restore(std::string_view state) override;

 private:
  friend Pass;
  struct State;

  std::shared_ptr<State> state_;
};

/// One loop over a loader. Destroying it stops its workers, each after the sample that it is at.
class Pass {
 public:
  Pass(Pass&&) noexcept;
  Pass& operator=(Pass&&) noexcept;
  ~Pass();

  /// The next batch, or nothing at the end. A batch that raises is not counted, and ends the loop.
  std::optional<Tree> next();
  /// Waits at most `patience` for the workers. True means that `next` will not wait for them.
  bool wait(std::chrono::milliseconds patience);
  /// How many samples the latest batch holds on this rank.
  std::int64_t batch_size() const;
  /// How many more it would hold if none had been skipped.
  std::int64_t skipped_count() const;

 private:
  friend DataLoader;
  struct State;

  explicit Pass(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// A `Pass` as an input iterator.
class DataLoader::Iterator {
 public:
  using value_type = Tree;
  using difference_type = std::ptrdiff_t;

  explicit Iterator(Pass pass) : pass_(std::move(pass)), batch_(pass_.next()) {}

  const Tree& operator*() const { return *batch_; }
  Iterator& operator++() {
    batch_.reset();
    batch_ = pass_.next();
    return *this;
  }
  void operator++(int) { ++*this; }
  bool operator==(std::default_sentinel_t /*end*/) const { return !batch_; }

 private:
  Pass pass_;
  std::optional<Tree> batch_;
};

}  // namespace glueball::data
