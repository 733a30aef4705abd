#include "glueball/fit/fit.h"

#include <list>

#include "bindings/model/block.h"
#include "bindings/model/fit.h"
#include "bindings/model/trainer.h"
#include "bindings/model/trees.h"
#include "bindings/text.h"
#include "glueball/base/fail.h"
#include "glueball/ops/random.h"

namespace glueball::python {
namespace {

constexpr auto fit_documentation = R"(Trains a model, with the bits of the plain loop.

Ctrl-C ends it after the current step, with a checkpoint. If the trainer has a group, all ranks make
the call and get the same history, and only rank 0 prints and writes.

    history = gb.fit(net, gb.loss.SoftmaxCrossEntropy(), trainer, batches, epochs=10)

Args:
    model: It is called with all the items of a batch but the label, which is a tuple's last.
        Those of a dict are passed by keyword.
    loss: From the model's result and the label to one value for each sample.
    trainer: It takes a step for each batch. No other thread may use it meanwhile.
    batches: The loader of the training data.
    epochs: How many in all, those before a checkpoint included.
    validation: A loader that is evaluated after each epoch, for "validation_loss" and so on.
    metrics: A list of metrics, or a dict of them by name. In a dict, a function of the labels and
        the predictions stands for the mean of its values.
    label_key: The key of the label in batches that are dicts. By default it is "label".
    monitor: The figure that decides the best epoch: by default "validation_loss", or else "loss".
    maximize: Whether more of that figure is better. The losses and the library's metrics know.
    patience: Stops after this many epochs in a row that do not improve that figure.
    min_delta: What an improvement must exceed to count for `patience`.
    restore_best: Leaves the model with the parameters of the best epoch, instead of the last.
    checkpoints: A folder for last.safetensors, a checkpoint after each epoch, and best.safetensors,
        the best epoch's parameters. If that checkpoint is there already, the call resumes from it.
    checkpoint_every: Also writes the checkpoint at every so many steps.
    keep: What else the checkpoint keeps, by name: generators, and objects with the methods
        `save_state() -> str` and `restore_state(text)`. Under "model", a store with all the
        parameters, if the trainer has some that are not the model's.
    log: A JSON Lines file with a line for each epoch.
    log_every: Also writes a line at every so many steps.
    progress: By default only a terminal gets output: a bar, and a line for each epoch. True prints
        those lines anywhere, and False prints nothing.
    on_start: Is called with a `FitState` once, after any checkpoint is loaded.
    on_step: The same after each step. The figures then include that step's "batch_loss".
    on_epoch: The same after each validation, before the epoch is judged, logged and saved.
    hold_signals: Makes SIGINT and SIGTERM wait for the end of the step and for a checkpoint.)";

constexpr auto fit_signature =
    "def fit(model: glueball._core.nn.Block, loss: glueball.typing.Loss, trainer: Trainer, "
    "batches: glueball._core.data.DataLoader, *, epochs: int = 1, "
    "validation: glueball._core.data.DataLoader | None = None, "
    "metrics: glueball.typing.Metrics = (), label_key: str | None = None, "
    "monitor: str | None = None, "
    "maximize: bool | None = None, patience: int | None = None, min_delta: float = 0.0, "
    "restore_best: bool = False, checkpoints: str | os.PathLike[str] | None = None, "
    "checkpoint_every: int | None = None, keep: dict[str, typing.Any] | None = None, "
    "log: str | os.PathLike[str] | None = None, log_every: int | None = None, "
    "progress: bool | None = None, on_start: glueball.typing.FitCallback | None = None, "
    "on_step: glueball.typing.FitCallback | None = None, "
    "on_epoch: glueball.typing.FitCallback | None = None, hold_signals: bool = True) -> History";

constexpr auto evaluate_documentation = R"(The mean "loss" and the metrics, in predict mode.

Args:
    model: It is called with all the items of a batch but the label, which is a tuple's last.
        Those of a dict are passed by keyword.
    loss: From the model's result and the label to one value for each sample, or None.
    batches: A loader. The batches are always those of its first epoch.
    metrics: As for `fit`.
    label_key: As for `fit`.
    group: The ranks that the loader is sharded over. All make the call, and get the same figures.
    progress: Whether a terminal gets a progress bar.)";

constexpr auto evaluate_signature =
    "def evaluate(model: glueball._core.nn.Block, loss: glueball.typing.Loss | None, "
    "batches: glueball._core.data.DataLoader, *, metrics: glueball.typing.Metrics = (), "
    "label_key: str | None = None, "
    "group: glueball._core.distributed.Group | None = None, progress: bool = True) "
    "-> dict[str, float]";

/// A `FitState` whose figures are a dict. A callback may keep it beyond its call.
struct StateObject : FitState {
  nb::object dict;
};

void check_callable(std::string_view name, nb::handle function) {
  if (PyCallable_Check(function.ptr()) == 0 || PyType_Check(function.ptr())) {
    fail<TypeError>("{} must be a function or a callable object, not {}", name, repr_of(function));
  }
}

// The callables below borrow the arguments of a call that they do not outlive.

FitCallback to_callback(std::string_view name, nb::handle function) {
  if (function.is_none()) {
    return nullptr;
  }
  check_callable(name, function);
  return [function](FitState& state) {
    const AcquireGil gil;
    const nb::object given = nb::cast(StateObject{state, store_figures(state.figures)});
    call(function, nb::make_tuple(given));
    const auto& left = nb::cast<const StateObject&>(given);
    state.stop = left.stop;
    state.figures = {};
    load_figures(left.dict, state.figures);
  };
}

auto to_loss(nb::handle function) {
  if (!function.is_none()) {
    check_callable("loss", function);
  }
  return [function](const Tree& prediction, const Tree& label) {
    const AcquireGil gil;
    return to_tensor("the result of the loss",
                     call(function, nb::make_tuple(from_tree(prediction), from_tree(label))));
  };
}

NamedMetric to_metric(const std::string& name, nb::handle object) {
  if (nb::isinstance<metric::Metric>(object)) {
    return {name, nb::cast<const metric::Metric&>(object)};
  }
  check_callable(fmt::format("the metric '{}'", name), object);
  const auto values = [kept = share(object)](const Tensor& labels, const Tensor& predictions) {
    const AcquireGil gil;
    return to_tensor("the result of a metric",
                     call(kept.get(), nb::make_tuple(labels, predictions)));
  };
  return {name, metric::Custom(name, values)};
}

std::vector<NamedMetric> to_metrics(nb::handle metrics) {
  const bool is_named = nb::hasattr(metrics, "keys");
  const auto refuse = [&] {
    fail<TypeError>(
        "metrics is a list such as [metric.Accuracy()], or a dict of metrics or functions by "
        "name, not {}",
        repr_of(metrics));
  };
  if (!nb::isinstance<nb::iterable>(metrics)) {
    refuse();
  }
  std::vector<NamedMetric> result;
  for (const nb::handle item : metrics) {
    if (std::string name; is_named && nb::try_cast(item, name)) {
      result.push_back(to_metric(name, metrics[item]));
    } else if (!is_named && nb::isinstance<metric::Metric>(item)) {
      result.emplace_back(nb::cast<const metric::Metric&>(item));
    } else {
      refuse();
    }
  }
  return result;
}

/// Any object with `save_state` and `restore_state`.
class PythonResumable : public io::Resumable {
 public:
  explicit PythonResumable(nb::handle object) : object_(object) {}

  std::string save_state() const override {
    const AcquireGil gil;
    const nb::object state = call(object_.attr("save_state"), nb::tuple());
    std::string text;
    if (!nb::try_cast(state, text)) {
      fail<TypeError>("{}.save_state must return text, not {}", class_name(object_),
                      class_name(state));
    }
    return text;
  }

  // Only a trial can show whether the object takes the state.
  std::function<void()> prepare_restore(std::string_view state) override {
    const std::string before = save_state();
    restore(std::string(state));
    restore(before);
    return [this, text = std::string(state)] { restore(text); };
  }

 private:
  void restore(const std::string& text) const {
    const AcquireGil gil;
    call(object_.attr("restore_state"), nb::make_tuple(text));
  }

  nb::handle object_;
};

/// The argument `keep`, as options that are valid while this lives.
struct Kept {
  explicit Kept(const nb::dict& things) : held(nb::borrow<nb::dict>(things.attr("copy")())) {
    for (const auto [key, thing] : held) {
      const std::string name = text_of(nb::str(key));
      if (nb::isinstance<random::Generator>(thing)) {
        options.generators[name] = &nb::cast<random::Generator&>(thing);
      } else if (name == "model" && nb::isinstance<ParameterStore>(thing)) {
        options.model = nb::cast<ParameterStore>(thing);
      } else if (nb::hasattr(thing, "save_state") && nb::hasattr(thing, "restore_state")) {
        options.resumables[name] = &adapters.emplace_back(thing);
      } else {
        fail<TypeError>(
            "keep: '{}' must be a generator, or have save_state and restore_state, but is {}", name,
            class_name(thing));
      }
    }
  }

  nb::dict held;
  std::list<PythonResumable> adapters;
  CheckpointOptions options;
};

data::DataLoader& loader_in(nb::handle object) {
  if (!nb::isinstance<data::DataLoader>(object)) {
    fail<TypeError>("batches come from a data.DataLoader(dataset, batch_size), not from {}",
                    class_name(object));
  }
  check_constructed(object);
  return nb::cast<data::DataLoader&>(object);
}

std::optional<std::string> path_of(const std::optional<FilePath>& path) {
  return path ? std::optional(path->text) : std::nullopt;
}

void run_signal_handlers() {
  const AcquireGil gil;
  if (PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
}

using Count = std::optional<std::int64_t>;

History fit_model(nb::handle model, nb::handle loss, nb::handle trainer, nb::handle batches,
                  std::int64_t epochs, nb::handle validation, nb::handle metrics,
                  const std::optional<std::string>& label_key,
                  const std::optional<std::string>& monitor, std::optional<bool> maximize,
                  Count patience, double min_delta, bool restore_best,
                  const std::optional<FilePath>& checkpoints, Count checkpoint_every,
                  const std::optional<nb::dict>& keep, const std::optional<FilePath>& log,
                  Count log_every, std::optional<bool> progress, nb::handle on_start,
                  nb::handle on_step, nb::handle on_epoch, bool hold_signals) {
  const Kept kept(keep.value_or(nb::dict()));
  const FitOptions options{.epochs = epochs,
                           .validation = validation.is_none() ? nullptr : &loader_in(validation),
                           .metrics = to_metrics(metrics),
                           .label_key = label_key,
                           .monitor = monitor,
                           .maximize = maximize,
                           .patience = patience,
                           .min_delta = min_delta,
                           .restore_best = restore_best,
                           .checkpoints = path_of(checkpoints),
                           .checkpoint_every = checkpoint_every,
                           .keep = kept.options,
                           .log = path_of(log),
                           .log_every = log_every,
                           .progress = progress,
                           .on_start = to_callback("on_start", on_start),
                           .on_step = to_callback("on_step", on_step),
                           .on_epoch = to_callback("on_epoch", on_epoch),
                           .hold_signals = hold_signals,
                           .poll = run_signal_handlers};
  nn::Block& block = block_in(model);
  const auto losses = to_loss(loss);
  Trainer& stepper = trainer_in(trainer);
  data::DataLoader& loader = loader_in(batches);
  try {
    const ReleaseGil released;
    return fit(block, losses, stepper, loader, options);
  } catch (...) {
    // A held signal has just been raised again. For Ctrl-C, its handler gives the exception.
    run_signal_handlers();
    throw;
  }
}

Figures evaluate_model(nb::handle model, nb::handle loss, nb::handle batches, nb::handle metrics,
                       const std::optional<std::string>& label_key,
                       const std::optional<distributed::Group>& group, bool progress) {
  const EvaluateOptions options{.metrics = to_metrics(metrics),
                                .label_key = label_key,
                                .group = group.value_or(distributed::Group()),
                                .progress = progress,
                                .poll = run_signal_handlers};
  nn::Block& block = block_in(model);
  const auto losses = to_loss(loss);
  const LossFunction function = loss.is_none() ? LossFunction() : LossFunction(losses);
  data::DataLoader& loader = loader_in(batches);
  const ReleaseGil released;
  return evaluate(block, function, loader, options);
}

void bind_state(nb::module_& module) {
  nb::class_<StateObject>(module, "FitState", "Where `fit` stands, as a callback sees it.")
      .def_ro("epoch", &FitState::epoch, "The current epoch, counted from 1.")
      .def_ro("batch", &FitState::batch, "How many of that epoch's batches are done.")
      .def_ro("step", &FitState::step, "The trainer's count of steps.")
      .def_ro("figures", &StateObject::dict, nb::sig("def figures(self, /) -> dict[str, float]"),
              "The epoch's figures so far. What a callback sets here is reported with them.")
      .def_prop_ro(
          "history", [](const StateObject& self) { return *self.history; },
          "The epochs before this one.")
      .def_rw("stop", &FitState::stop,
              "Set it, on any rank, to have all write a checkpoint and return.");
}

}  // namespace

void bind_fit(nb::module_& module) {
  bind_history(module);
  bind_state(module);
  module.def("fit", fit_model, "model"_a, "loss"_a, "trainer"_a, "batches"_a, nb::kw_only(),
             "epochs"_a = 1, "validation"_a = nb::none(), "metrics"_a = nb::tuple(),
             "label_key"_a = nb::none(), "monitor"_a = nb::none(), "maximize"_a = nb::none(),
             "patience"_a = nb::none(), "min_delta"_a = 0.0, "restore_best"_a = false,
             "checkpoints"_a = nb::none(), "checkpoint_every"_a = nb::none(), "keep"_a = nb::none(),
             "log"_a = nb::none(), "log_every"_a = nb::none(), "progress"_a = nb::none(),
             "on_start"_a = nb::none(), "on_step"_a = nb::none(), "on_epoch"_a = nb::none(),
             "hold_signals"_a = true, nb::sig(fit_signature), fit_documentation);
  module.def("evaluate", evaluate_model, "model"_a, "loss"_a.none(), "batches"_a, nb::kw_only(),
             "metrics"_a = nb::tuple(), "label_key"_a = nb::none(), "group"_a = nb::none(),
             "progress"_a = true, nb::sig(evaluate_signature), evaluate_documentation);
}

}  // namespace glueball::python
