#pragma once

#include <string>
#include <string_view>

#include "glueball/fit/fit.h"
#include "glueball/fit/record.h"

namespace glueball::fitting {

/// The files of a run. All ranks make each call, and only rank 0 touches the disk. A call does
/// nothing if the options ask for no such file.
class Storage {
 public:
  Storage(const FitOptions& options, const nn::Block& model, Trainer& trainer,
          data::DataLoader& batches, Record& record);

  /// Makes the folders, loads the checkpoint if there is one, and cuts the log back to that point.
  /// Returns whether there was one.
  bool open();
  /// Writes the checkpoint.
  void save_checkpoint() const;
  /// Writes the model's parameters as the best.
  void save_best() const;
  /// A copy of those of the model's parameters that `save_best` wrote, with those values.
  ParameterStore load_best() const;
  /// Adds a line to the log.
  void log(std::string_view event, std::int64_t epoch, const Figures& figures);

 private:
  void on_first_rank(FunctionRef<void()> action) const;
  std::string checkpoint_path() const { return *options_.checkpoints + "/last.safetensors"; }
  std::string best_path() const { return *options_.checkpoints + "/best.safetensors"; }
  void open_log();

  const FitOptions& options_;
  ParameterStore params_;
  Trainer& trainer_;
  Record& record_;
  distributed::Group group_;
  CheckpointOptions kept_;
};

}  // namespace glueball::fitting
