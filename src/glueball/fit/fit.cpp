#include "glueball/fit/fit.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/base/checks.h"
#include "glueball/base/fail.h"
#include "glueball/fit/monitor.h"
#include "glueball/fit/signals.h"
#include "glueball/fit/storage.h"
#include "glueball/hybrid/region.h"
#include "glueball/io/progress.h"
#include "glueball/ops/random.h"
#include "glueball/params/part.h"
#include "glueball/train/replicas.h"

namespace glueball {
namespace fitting {
namespace {

using Clock = std::chrono::steady_clock;

void check_interval(std::string_view name, std::optional<std::int64_t> steps,
                    std::string_view path_name, const std::optional<std::string>& path) {
  if (path && path->empty()) {
    fail("fit: the path of {} is empty", path_name);
  }
  if (steps && !path) {
    fail("fit: {} needs a path in {}", name, path_name);
  }
  check_positive("fit", name, static_cast<double>(steps.value_or(1)));
}

void check_options(const FitOptions& options) {
  check_not_negative("fit", "epochs", static_cast<double>(options.epochs));
  check_positive("fit", "patience", static_cast<double>(options.patience.value_or(1)));
  check_not_negative("fit", "min_delta", options.min_delta);
  if (options.min_delta > 0 && !options.patience) {
    fail("fit: min_delta only bears on early stopping, so it needs patience");
  }
  if (options.validation != nullptr && options.validation->size() == 0) {
    fail("fit: the validation loader has no batch; its dataset has {} samples",
         options.validation->dataset()->size());
  }
  check_interval("checkpoint_every", options.checkpoint_every, "checkpoints", options.checkpoints);
  check_interval("log_every", options.log_every, "log", options.log);
  for (const NamedMetric& metric : options.metrics) {
    const std::string& name = metric.name();
    if (name == "learning_rate" || name == "batch_loss" || name.starts_with(validation_prefix)) {
      fail<KeyError>("fit: the name '{}' is kept for its own figures; rename the metric", name);
    }
  }
}

// A trainer that was made for another model would step for ever and change nothing.
void check_trains(const Trainer& trainer, const ParameterStore& model) {
  const std::vector<NamedParameter> trained = trainer.params().slots();
  const std::vector<NamedParameter> own = model.slots();
  const auto slot = &NamedParameter::parameter;
  if (!trained.empty() &&
      std::ranges::find_first_of(trained, own, {}, slot, slot) == trained.end()) {
    fail(
        "fit: the trainer has none of the model's parameters; make it from model.collect_params()");
  }
}

void check_names(const Figures& figures) {
  for (const std::string_view name : {"event", "epoch", "step"}) {
    if (figures.get(name)) {
      fail<KeyError>("fit: '{}' is a field of the log, so no figure can have that name", name);
    }
  }
}

Purpose purpose_of(const Tally& tally, const Monitor& monitor) {
  std::vector<std::string> names = History{.epochs = {tally.figures()}}.names();
  std::erase(names, skipped_name);
  return {.figures = std::move(names), .monitor = monitor.name(), .maximize = monitor.maximizes()};
}

/// One call of `fit`.
class Run {
 public:
  Run(nn::Block& model, LossFunction loss, Trainer& trainer, data::DataLoader& batches,
      const FitOptions& options)
      : model_(model),
        loss_(loss),
        trainer_(trainer),
        batches_(batches),
        options_(options),
        group_(trainer.options().group),
        record_(Tally(options.metrics, /*has_loss=*/true, batches, group_)),
        // The callback that adds the figure may be on rank 0 alone.
        monitor_(options, record_.tally, options.on_epoch || group_.rank() != 0),
        storage_(options, model, trainer, batches, record_) {
    record_.purpose = purpose_of(record_.tally, monitor_);
    check_names(record_.tally.figures());
  }

  /// Trains to the end or to a stop.
  History operator()() {
    check_ranks_agree();
    if (storage_.open()) {
      resume();
    }
    check_same("the loader", batches_.save_state());
    share_untrained();
    if (options_.hold_signals) {
      signals_.emplace();
    }
    call(options_.on_start, {});
    agree_on_halting();
    while (halt_ == Halt::none && epoch() <= options_.epochs &&
           !monitor_.is_exhausted(record_.epochs)) {
      run_epoch();
    }
    if (halt_ == Halt::signal) {
      end_by_signal();
    }
    if (monitor_.is_exhausted(record_.epochs)) {
      say(fmt::format("stopped early: the last {} epochs did not improve", *options_.patience));
    }
    if (best_) {
      restore_best();
    }
    return *history_;
  }

 private:
  /// Why the run ends early. Of the ranks' reasons, the later one in this list wins.
  enum class Halt : char { none = 'a', callback, signal };

  std::int64_t epoch() const { return std::ssize(record_.epochs) + 1; }
  bool shows_bar() const { return group_.rank() == 0 && options_.progress.value_or(true); }
  bool is_due(std::optional<std::int64_t> every) const {
    return every && trainer_.steps() % *every == 0;
  }

  void say(const std::string& line) const {
    if (group_.rank() == 0 && options_.progress.value_or(isatty(STDERR_FILENO) != 0)) {
      std::fprintf(stderr, "%s\n", line.c_str());
    }
  }

  // These decide which calls the ranks make together.
  void check_ranks_agree() const {
    check_same(
        "the call",
        fmt::format("epochs {}, batches {}, validation batches {}, patience {}, min_delta {}, "
                    "restore_best {}, "
                    "checkpoints {}, checkpoint_every {}, log {}, log_every {}, {}",
                    options_.epochs, batches_.size(),
                    options_.validation != nullptr ? options_.validation->size() : 0,
                    options_.patience.value_or(0), options_.min_delta, options_.restore_best,
                    options_.checkpoints.has_value(), options_.checkpoint_every.value_or(0),
                    options_.log.has_value(), options_.log_every.value_or(0),
                    to_string(record_.purpose)));
    if (const data::DataLoader* validation = options_.validation) {
      const data::LoaderOptions& order = validation->options();
      check_same(
          "the validation loader",
          fmt::format("samples {}, batch_size {}, shuffle {}, seed {}",
                      validation->dataset()->size(), order.batch_size, order.shuffle, order.seed));
    }
  }

  void check_same(std::string_view subject, const std::string& own) const {
    const std::vector<std::string> texts = group_.gather(own);
    for (std::size_t rank = 1; rank < texts.size(); ++rank) {
      if (texts[rank] != texts[0]) {
        fail("fit: {} must be the same on all ranks, but rank 0 has {}; and rank {} has {}",
             subject, texts[0], rank, texts[rank]);
      }
    }
  }

  // The trainer keeps only its own store in step, but the rest of the model has first values and
  // running statistics too.
  void share_untrained() {
    if (group_.size() == 1) {
      return;
    }
    const std::vector<NamedParameter> trained = trainer_.params().slots();
    const ParameterStore rest = part_of(
        options_.keep.model.value_or(model_.collect_params()), [&](const NamedParameter& item) {
          return std::ranges::count(trained, item.parameter, &NamedParameter::parameter) == 0;
        });
    untrained_.emplace(group_, rest, distributed::Settings());
    if (rest.items().empty()) {
      untrained_.reset();  // All ranks agree on that by now, and are spared a meeting at each step.
    }
  }

  void resume() {
    say(fmt::format("resuming from {} after {} epochs and {} batches", *options_.checkpoints,
                    record_.epochs.size(), record_.batches));
    update_history();
    // The checkpoint is written first, so the run may have ended before the best was.
    if (history_->best_epoch == epoch() - 1 && record_.batches == 0) {
      keep_as_best();
    } else if (history_->best_epoch && options_.restore_best) {
      best_ = storage_.load_best();
    }
  }

  void run_epoch() {
    const Clock::time_point started = Clock::now();
    if (!record_.validating) {
      train();
    }
    std::optional<Figures> figures;
    if (halt_ == Halt::none) {
      figures = validate();
    }
    if (!figures) {
      storage_.save_checkpoint();
      return;
    }
    finish_epoch(call(options_.on_epoch, *figures));
    const std::chrono::duration<double> spent = Clock::now() - started;
    say(fmt::format("epoch {}/{}  {}  ({:.0f} s)", epoch() - 1, options_.epochs,
                    to_string(record_.epochs.back()), spent.count()));
    agree_on_halting();
  }

  void train() {
    data::Pass pass = batches_.start();
    std::optional<ProgressBar> bar;
    if (shows_bar()) {
      bar.emplace(fmt::format("epoch {}/{}", epoch(), options_.epochs), batches_.size());
      bar->skip(record_.batches);
    }
    while (const std::optional<Tree> batch = next_batch(pass, options_.poll)) {
      const bool stepped = take_step(*batch, pass);
      if (bar) {
        bar->advance(to_string(record_.tally.figures()));
      }
      if (agree_on_halting()) {
        return;
      }
      if (stepped && is_due(options_.checkpoint_every)) {
        storage_.save_checkpoint();
      }
    }
    if (record_.batches == 0) {
      fail("fit: the loader has no batch in epoch {}; its dataset has {} samples", epoch(),
           batches_.dataset()->size());
    }
    record_.validating = true;
  }

  Outcome differentiate(const Tree& batch, const data::Pass& pass) {
    const hybrid::Region region(model_.hybridized());
    const auto recording = autograd::record();
    Outcome outcome = run_batch(model_, loss_, batch, pass, options_.label_key);
    if (outcome.samples > 0) {
      backward(outcome.losses);
    }
    return outcome;
  }

  /// Returns false for a batch whose samples were all skipped.
  bool take_step(const Tree& batch, const data::Pass& pass) {
    const Tally::Batch whole = record_.tally.add(differentiate(batch, pass));
    ++record_.batches;
    if (whole.samples == 0) {
      return false;
    }
    record_.learning_rate = trainer_.learning_rate();
    trainer_.step(pass.batch_size());
    if (untrained_) {
      untrained_->keep_in_step("fit", pass.batch_size());
    }
    if (options_.on_step || is_due(options_.log_every)) {
      Figures figures = record_.tally.figures();
      figures.set("batch_loss", whole.mean_loss);
      figures.set("learning_rate", record_.learning_rate);
      figures = call(options_.on_step, std::move(figures));
      if (is_due(options_.log_every)) {
        storage_.log("step", epoch(), figures);
      }
    }
    return true;
  }

  /// The epoch's figures, or none if the run halts meanwhile.
  std::optional<Figures> validate() {
    Figures figures = record_.tally.figures();
    if (options_.validation != nullptr) {
      std::map<random::Generator*, random::Generator::State> before = {
          {&random::default_generator(), random::default_generator().state()}};
      for (const auto& [name, generator] : options_.keep.generators) {
        if (generator != nullptr) {
          before[generator] = generator->state();
        }
      }
      const std::optional<Figures> validated =
          evaluate_unless([&] { return agree_on_halting(); }, model_, loss_, *options_.validation,
                          {.metrics = options_.metrics,
                           .label_key = options_.label_key,
                           .group = group_,
                           .progress = shows_bar(),
                           .poll = options_.poll});
      if (!validated) {
        // A resumed run validates from the start, and must draw what this one did.
        for (const auto& [generator, state] : before) {
          generator->set_state(state);
        }
        return std::nullopt;
      }
      for (const auto& [name, value] : *validated) {
        figures.set(std::string(validation_prefix) + name, value);
      }
    }
    figures.set("learning_rate", record_.learning_rate);
    return figures;
  }

  void finish_epoch(const Figures& own) {
    // A callback may have set figures on rank 0 alone, or other ones on each rank.
    const Figures figures = decode_figures(group_.gather(encode(own))[0]);
    record_.epochs.push_back(figures);
    record_.steps.push_back(trainer_.steps());
    record_.batches = 0;
    record_.validating = false;
    record_.tally.reset();
    update_history();
    storage_.log("epoch", epoch() - 1, figures);
    storage_.save_checkpoint();
    if (history_->best_epoch == epoch() - 1) {
      keep_as_best();
    }
  }

  void update_history() {
    history_ = std::make_shared<const History>(
        History{.epochs = record_.epochs, .best_epoch = monitor_.best_epoch(record_.epochs)});
  }

  void keep_as_best() {
    storage_.save_best();
    if (options_.restore_best) {
      // A layer that has not run yet has no value to go back to.
      best_ = initialized_part(model_.collect_params()).clone();
    }
  }

  void restore_best() {
    const ParameterStore params = model_.collect_params();
    for (const auto& [name, parameter] : best_->slots()) {
      params[name].set_data(parameter.stored());
    }
    say(fmt::format("restored epoch {}, which has {}", *history_->best_epoch,
                    record_.purpose.goal()));
  }

  /// Runs `callback`, if there is one, and returns the figures as it leaves them.
  Figures call(const FitCallback& callback, Figures figures) {
    if (!callback) {
      return figures;
    }
    FitState state{.epoch = epoch(),
                   .batch = record_.batches,
                   .step = trainer_.steps(),
                   .figures = std::move(figures),
                   .history = history_};
    callback(state);
    check_names(state.figures);
    halt_ = state.stop ? Halt::callback : halt_;
    return std::move(state.figures);
  }

  /// Whether any rank has a reason to halt. All ranks call this together.
  bool agree_on_halting() {
    const auto own = static_cast<char>(signals_ && signals_->pending() ? Halt::signal : halt_);
    halt_ = static_cast<Halt>(std::ranges::max(group_.gather({&own, 1}))[0]);
    return halt_ != Halt::none;
  }

  [[noreturn]] void end_by_signal() {
    const std::string message =
        fmt::format("interrupted after step {}{}", trainer_.steps(),
                    options_.checkpoints ? "; the same call resumes from there" : "");
    say(message);
    // Once one rank dies of its signal, the launcher kills the rest.
    group_.barrier();
    signals_.reset();
    throw Interrupted("fit: " + message);
  }

  nn::Block& model_;
  LossFunction loss_;
  Trainer& trainer_;
  data::DataLoader& batches_;
  const FitOptions& options_;
  distributed::Group group_;
  Record record_;
  Monitor monitor_;
  Storage storage_;
  std::shared_ptr<const History> history_ = std::make_shared<const History>();
  std::optional<ParameterStore> best_;
  std::optional<distributed::Replicas> untrained_;
  std::optional<HeldSignals> signals_;
  Halt halt_ = Halt::none;
};

}  // namespace
}  // namespace fitting

History fit(nn::Block& model, LossFunction loss, Trainer& trainer, data::DataLoader& batches,
            const FitOptions& options) {
  if (!loss) {
    fail("fit: the loss is empty");
  }
  fitting::check_options(options);
  fitting::check_trains(trainer, options.keep.model.value_or(model.collect_params()));
  fitting::check_sharding("fit", batches, trainer.options().group);
  if (options.validation != nullptr) {
    fitting::check_sharding("fit: validation", *options.validation, trainer.options().group);
  }
  return fitting::Run(model, loss, trainer, batches, options)();
}

}  // namespace glueball
