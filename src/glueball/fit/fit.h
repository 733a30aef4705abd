#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "glueball/base/error.h"
#include "glueball/fit/evaluate.h"
#include "glueball/train/trainer.h"

namespace glueball {

/// Where `fit` stands, as a callback sees it.
struct FitState {
  /// The current epoch, counted from 1.
  std::int64_t epoch = 1;
  /// How many of that epoch's batches are done.
  std::int64_t batch = 0;
  /// The trainer's count of steps.
  std::int64_t step = 0;
  /// The epoch's figures so far, over all ranks. What a callback sets here is reported with them.
  Figures figures;
  /// The epochs before this one.
  std::shared_ptr<const History> history;
  /// Set it, on any rank, to have all write a checkpoint and return. The same call then goes on.
  bool stop = false;
};

/// A callback of `fit`. It runs on each rank that was given it.
using FitCallback = std::function<void(FitState&)>;

/// Options of `fit`.
struct FitOptions {
  /// The number of epochs in all, those before a checkpoint included.
  std::int64_t epochs = 1;
  /// Evaluated after each epoch, for the figures "validation_loss" and so on.
  data::DataLoader* validation = nullptr;
  std::vector<NamedMetric> metrics = {};
  /// The key of the label in batches that are dicts. By default it is "label".
  std::optional<std::string> label_key = std::nullopt;

  /// The figure that decides the best epoch. By default it is "validation_loss", or else "loss".
  std::optional<std::string> monitor = std::nullopt;
  /// Whether more of that figure is better. The losses and the library's metrics know.
  std::optional<bool> maximize = std::nullopt;
  /// Stops after this many epochs in a row that do not improve it by more than `min_delta`.
  std::optional<std::int64_t> patience = std::nullopt;
  double min_delta = 0;
  /// Leaves the model with the parameters of the best epoch, instead of the last.
  bool restore_best = false;

  /// A folder for last.safetensors, a checkpoint after each epoch, and best.safetensors, the best
  /// epoch's parameters. If that checkpoint is there already, the call resumes from it.
  std::optional<std::string> checkpoints = std::nullopt;
  /// Also writes the checkpoint at every so many steps.
  std::optional<std::int64_t> checkpoint_every = std::nullopt;
  /// What else the checkpoint keeps, such as the state of a callback.
  CheckpointOptions keep = {};
  /// A JSON Lines file with a line for each epoch.
  std::optional<std::string> log = std::nullopt;
  /// Also writes a line at every so many steps.
  std::optional<std::int64_t> log_every = std::nullopt;
  /// By default only a terminal gets output: a bar, and a line for each epoch. True prints those
  /// lines anywhere, and false prints nothing.
  std::optional<bool> progress = std::nullopt;

  /// Runs once, after any checkpoint is loaded.
  FitCallback on_start = nullptr;
  /// Runs after each step. The figures then include that step's "batch_loss".
  FitCallback on_step = nullptr;
  /// Runs after each epoch's validation, and before the epoch is judged, logged and saved.
  FitCallback on_epoch = nullptr;

  /// Makes SIGINT and SIGTERM wait for the end of the step and for a checkpoint.
  bool hold_signals = true;
  /// Runs before each batch and during a wait for one, and may throw to end the call.
  std::function<void()> poll = nullptr;
};

/// A signal ended `fit`: one that the program handles, or one that reached another rank.
class Interrupted : public Error {
 public:
  using Error::Error;
};

/// Trains `model`, with the bits of the plain loop of `record`, `backward` and `step`. If the
/// trainer has a group, all ranks make the call and get the same history, and only rank 0 writes.
///
///     const History history = fit(net, loss::SoftmaxCrossEntropy(), trainer, batches,
///                                 {.epochs = 10, .metrics = {metric::Accuracy()}});
History fit(nn::Block& model, LossFunction loss, Trainer& trainer, data::DataLoader& batches,
            const FitOptions& options = {});

}  // namespace glueball
