#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "glueball/fit/tally.h"
#include "glueball/io/resumable.h"

namespace glueball::fitting {

/// What a run measures, and how it judges an epoch.
struct Purpose {
  std::vector<std::string> figures;
  std::string monitor;
  bool maximize = false;

  /// Such as "the lowest validation_loss".
  std::string goal() const;
  bool operator==(const Purpose&) const = default;
};

/// Such as "the figures [loss, accuracy] and aims for the lowest validation_loss".
std::string to_string(const Purpose& purpose);

/// All that `fit` itself must remember to go on from a checkpoint.
struct Record : io::Resumable {
  explicit Record(Tally start) : tally(std::move(start)) {}

  std::string save_state() const override;
  [[nodiscard]] std::function<void()> prepare_restore(std::string_view state) override;

  /// The figures of each finished epoch, and the trainer's count of steps at its end.
  std::vector<Figures> epochs;
  std::vector<std::int64_t> steps;
  /// Of the current epoch: the batches that are done, their figures and the last learning rate.
  std::int64_t batches = 0;
  Tally tally;
  double learning_rate = 0;
  /// Whether the loader has moved on, and only the validation is left.
  bool validating = false;
  /// How many lines of the log come before this point.
  std::int64_t log_lines = 0;
  /// A restored state must have the same.
  Purpose purpose;
};

/// `figures` as text that keeps every bit, and back.
std::string encode(const Figures& figures);
Figures decode_figures(std::string_view text);

}  // namespace glueball::fitting
