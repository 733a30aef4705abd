import math
import os
import pickle
import sys

import numpy as np
import pytest

import glueball as gb
from fitting import LOSS, Job, samples
from glueball import autograd, nn
from test_process import run_python


def scripted(*scores):
    """Options under which the epochs get these scores, of which more is better."""

    def score(state):
        state.figures["score"] = scores[state.epoch - 1]

    return {"epochs": len(scores), "monitor": "score", "maximize": True, "on_epoch": score}


def cross_entropies(logits, labels):
    logits = logits.astype("float64")
    return np.log(np.exp(logits).sum(1)) - logits[np.arange(len(labels)), labels]


@pytest.mark.parametrize("hybridized", [False, True])
def test_it_gives_the_bits_and_the_figures_of_the_plain_loop(hybridized):
    plain = Job()
    expected = []
    for _ in range(3):
        losses, hits = [], []
        for x, y in plain.batches:
            with autograd.record():
                scores = plain.net(x)
                loss = LOSS(scores, y)
            loss.backward()
            rate = plain.trainer.learning_rate
            plain.trainer.step(len(x))
            losses += loss.tolist()
            hits += (scores.argmax(1) == y).tolist()
        x, y = samples(13, seed=2)
        logits = plain.net(x).numpy()
        expected.append(
            {
                "loss": pytest.approx(np.mean(losses), rel=1e-12),
                "accuracy": np.mean(hits),
                "validation_loss": pytest.approx(cross_entropies(logits, y).mean(), rel=1e-5),
                "validation_accuracy": np.mean(logits.argmax(1) == y),
                "learning_rate": rate,
            }
        )

    job = Job(workers=2)
    job.net.hybridize(hybridized)
    history = job.fit(metrics=[gb.metric.Accuracy()])
    assert job.bits() == plain.bits()
    assert history.epochs == expected
    assert history.best_epoch == 1 + np.argmin(history["validation_loss"])


def test_evaluate_weighs_each_sample_once_and_changes_nothing():
    job = Job()
    job.fit(epochs=1)
    before = job.bits()
    top2 = gb.metric.TopKAccuracy(2)
    metrics = {"top2": top2, "peak": lambda labels, scores: scores.max(1)}
    figures = gb.evaluate(job.net, LOSS, job.validation, metrics=metrics)
    x, y = samples(13, seed=2)
    logits = job.net(x).numpy()
    assert figures == pytest.approx(
        {
            "loss": cross_entropies(logits, y).mean(),
            "top2": np.mean(logits.argmin(1) != y),
            "peak": logits.max(1).mean(),
        },
        rel=1e-5,
    )
    assert job.bits() == before
    assert math.isnan(top2.get())
    assert list(gb.evaluate(job.net, None, job.validation, metrics=[top2])) == ["top_k_accuracy"]


def test_validating_on_the_training_loader_leaves_its_order_alone():
    job = Job()
    job.fit(validation=job.batches)
    bits = job.bits()
    job = Job()
    job.fit(validation=None)
    assert job.bits() == bits


def test_a_model_may_take_and_give_several_tensors():
    class Pair(nn.Block):
        def __init__(self):
            super().__init__()
            self.dense = nn.Dense(1)

        def forward(self, a, b):
            return self.dense(a - b), a

    a, b = samples(32, seed=1)[0], samples(32, seed=2)[0]
    batches = gb.data.DataLoader(gb.data.ArrayDataset(a, b, (a - b).sum(1)), batch_size=8)
    gb.random.seed(0)
    net = Pair()
    trainer = gb.Trainer(net.collect_params(), gb.optim.SGD(0.1))

    def loss(result, label):
        return gb.loss.L2()(result[0], label)

    history = gb.fit(net, loss, trainer, batches, epochs=50, metrics=[gb.metric.MSE()])
    assert history["mse"][0] == pytest.approx(2 * history["loss"][0], rel=1e-5)
    np.testing.assert_allclose(net.dense.weight.data.numpy(), 1, atol=1e-2)


def test_a_batch_of_only_bad_samples_takes_no_step():
    def read(sample):
        if sample[1].item() < 2:
            raise gb.errors.FormatError("damaged")
        return sample

    job = Job(plain=True)
    data = gb.data.ArrayDataset(samples(4, seed=1)[0], np.array([0, 1, 2, 2]))
    data = data.transform(lambda *sample: read(sample))
    job.batches = gb.data.DataLoader(data, batch_size=2, skip_bad_samples=True)
    assert np.isfinite(job.fit()["loss"]).all()
    assert job.trainer.steps == 3


@pytest.mark.parametrize(
    ("scores", "options", "epochs", "best"),
    [
        ((1, 3, 2, 3, 9), {"patience": 2}, 4, 2),
        ((1, 0, 2, 0, 3), {"patience": 2}, 5, 5),
        ((1, 1.1, 1.2, 9), {"patience": 2, "min_delta": 0.5}, 3, 3),
        ((1, 1.3, 1.6, 1.7), {"patience": 2, "min_delta": 0.5}, 4, 4),
        ((math.nan, 1, math.nan, 9), {"patience": 2}, 4, 4),
        ((math.nan, math.nan, 9), {"patience": 2, "restore_best": True}, 2, None),
        ((3, 2, 4, 1), {"patience": 1, "maximize": False}, 3, 2),
    ],
)
def test_early_stopping(scores, options, epochs, best):
    history = Job().fit(**scripted(*scores) | options)
    assert (len(history.epochs), history.best_epoch) == (epochs, best)


def test_the_best_parameters_are_saved_and_restored(tmp_path):
    job = Job()
    job.fit(epochs=2)
    second = job.bits()
    job = Job()
    job.fit(**scripted(1, 3, 2, 2), restore_best=True, checkpoints=tmp_path)
    assert job.bits() == second
    job.net.load_parameters(tmp_path / "last.safetensors")
    assert job.bits() != second
    job.net.load_parameters(tmp_path / "best.safetensors")
    assert job.bits() == second


@pytest.mark.parametrize(("name", "pick"), [("accuracy", np.argmax), ("loss", np.argmin)])
def test_a_figure_knows_which_way_is_better(name, pick):
    history = Job().fit(monitor=name, epochs=5)
    assert history.best_epoch == 1 + pick(history[name]) > 1


def test_callbacks_see_where_the_run_stands():
    starts, steps, epochs = [], [], []
    history = Job().fit(
        epochs=2, on_start=starts.append, on_step=steps.append, on_epoch=epochs.append
    )
    assert [(s.epoch, s.batch, s.step, s.figures) for s in starts] == [(1, 0, 0, {})]
    assert [(s.epoch, s.batch, s.step) for s in steps[3:5]] == [(1, 4, 4), (2, 1, 5)]
    assert [s.figures for s in epochs] == history.epochs
    assert [len(s.history.epochs) for s in epochs] == [0, 1]
    batch_losses = [s.figures["batch_loss"] for s in steps[:4]]
    assert np.average(batch_losses, weights=[8, 8, 8, 4]) == pytest.approx(history["loss"][0])


@pytest.mark.parametrize(("when", "steps"), [("on_start", 0), ("on_step", 1), ("on_epoch", 4)])
def test_a_callback_stops_the_run_or_raises_through_it(when, steps):
    job = Job()
    history = job.fit(**{when: lambda state: setattr(state, "stop", True)})
    assert (job.trainer.steps, len(history.epochs)) == (steps, steps // 4)
    with pytest.raises(ZeroDivisionError):
        Job(workers=1).fit(**{when: lambda state: 1 / 0})


def test_only_a_terminal_gets_output_unless_it_is_asked_for(capfd):
    Job().fit()
    assert capfd.readouterr() == ("", "")
    Job().fit(progress=True)
    lines = capfd.readouterr().err.splitlines()
    assert [line[:15] for line in lines] == [f"epoch {n}/3  loss" for n in (1, 2, 3)]


@pytest.mark.parametrize("progress", [None, False])
def test_a_terminal_gets_bars_and_lines(tmp_path, progress):
    Job().fit(checkpoints=tmp_path, on_step=lambda state: setattr(state, "stop", True))
    screen, terminal = os.openpty()
    saved = os.dup(2)
    os.dup2(terminal, 2)
    try:
        Job().fit(epochs=1, checkpoints=tmp_path, progress=progress)
    finally:
        os.dup2(saved, 2)
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    for descriptor in (screen, terminal, saved):
        os.close(descriptor)
    for part in (
        b"resuming",
        b"epoch 1/1 [############  ",
        b"evaluating [",
        b"validation_accuracy",
    ):
        assert (part in shown) == (progress is None)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"epochs": -1}, ValueError, "epochs must"),
        ({"patience": 0}, ValueError, "patience must"),
        ({"min_delta": 0.1}, ValueError, "needs patience"),
        ({"checkpoint_every": 5}, ValueError, "checkpoint_every needs a path in checkpoints"),
        ({"log": "log", "log_every": 0}, ValueError, "log_every must"),
        ({"checkpoints": ""}, ValueError, "checkpoints is empty"),
        ({"checkpoints": __file__}, OSError, "cannot make the folder"),
        ({"monitor": "val_loss"}, KeyError, "'val_loss'.*validation_loss"),
        ({"monitor": "validation_loss", "validation": None}, KeyError, "cannot monitor"),
        ({"monitor": "validation_loss", "validation": None, "maximize": False}, KeyError, "cannot"),
        ({"monitor": "own", "metrics": {"own": max}}, ValueError, "set maximize"),
        ({"metrics": [gb.metric.MAE(), gb.metric.MAE()]}, KeyError, "'mae' is taken"),
        ({"metrics": {"step": gb.metric.MAE()}}, KeyError, "field of the log"),
        ({"metrics": gb.metric.MAE()}, TypeError, "metrics is a list"),
        ({"metrics": ["accuracy"]}, TypeError, "metrics is a list"),
        ({"metrics": {"mae": gb.metric.MAE}}, TypeError, "'mae' must be a function"),
        ({"on_step": [print]}, TypeError, "on_step must be a function"),
        ({"validation": samples(4, seed=0)}, TypeError, "DataLoader"),
        ({"validation": gb.data.DataLoader([])}, ValueError, "validation loader has no batch"),
        ({"keep": {"loader": 1}}, TypeError, "loader"),
        ({"loss": gb.loss.L2}, TypeError, "loss must be a function"),
        ({"loss": lambda p, y: LOSS(p, y).mean()}, ValueError, "each of the batch's 8 samples"),
        ({"on_start": lambda s: s.figures.update(a="b")}, TypeError, "figures are numbers"),
    ],
)
def test_a_mistake_is_named_before_any_step(options, error, message):
    job = Job()
    with pytest.raises(error, match=message) as caught:
        job.fit(**options)
    assert isinstance(caught.value, gb.Error)
    assert job.trainer.steps == 0


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        (1, {}, "a batch is a tuple"),
        (2, {"batch_size": 9, "last_batch": "discard"}, "no batch in epoch 1"),
        (2, {"batch_size": 2, "rank": 1, "ranks": 2}, "rank 1 of 2"),
    ],
)
def test_a_loader_that_cannot_serve_is_refused(arrays, options, message):
    job = Job()
    job.batches = gb.data.DataLoader(gb.data.ArrayDataset(*samples(4, 0)[:arrays]), **options)
    with pytest.raises(gb.Error, match=message):
        job.fit()


def test_the_trainer_of_another_model_is_refused():
    job = Job()
    job.trainer = Job().trainer
    with pytest.raises(ValueError, match="none of the model's parameters"):
        job.fit()


def test_the_weights_of_a_loss_can_be_kept_too(tmp_path):
    def train(**options):
        job = Job()
        both = nn.Sequential(job.net, nn.Dense(3))
        job.trainer = gb.Trainer(both.collect_params(), gb.optim.Adam())
        keep = {"model": both.collect_params()}
        return job.fit(lambda y, label: LOSS(both[1](y), label), keep=keep, **options).epochs

    train(epochs=1, checkpoints=tmp_path)
    assert train(checkpoints=tmp_path) == train()


def test_a_layer_that_never_runs_does_not_keep_the_best_from_being_restored():
    first, job = Job(), Job()
    job.net[0].idle = nn.Dense(2, use_bias=False)
    job.fit(**scripted(2, 1), restore_best=True)
    gb.random.seed(3)
    first.fit(epochs=1)
    assert job.bits() == first.bits()


def test_a_history_prints_pickles_and_fills_gaps():
    history = gb.History([{"loss": 0.5}, {"loss": 0.25, "extra": 3}], best_epoch=2)
    assert repr(pickle.loads(pickle.dumps(history))).splitlines() == [
        "epoch        loss       extra",
        "    1         0.5         nan",
        "    2        0.25           3 *",
    ]
    np.testing.assert_array_equal(history["extra"], [math.nan, 3])
    with pytest.raises(KeyError, match=r"'lost' among \[loss, extra\]"):
        history["lost"]


def test_a_history_plots_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    history = Job().fit()
    figure = history.plot(path=tmp_path / "all.png")
    assert [axes.get_title() for axes in figure.axes] == ["loss", "accuracy", "f1", "learning_rate"]
    training, validation, best = figure.axes[0].lines
    assert list(training.get_xdata()) == [1, 2, 3]
    assert list(training.get_ydata()) == history["loss"]
    assert list(validation.get_ydata()) == history["validation_loss"]
    assert best.get_xdata()[0] == history.best_epoch
    assert (tmp_path / "all.png").read_bytes().startswith(b"\x89PNG")
    assert len(history.plot("f1", path=tmp_path / "one.svg").axes) == 1

    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"glueball\[plot\]"):
        history.plot()


class Weighted(nn.Block):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(3, weight_init=gb.init.Constant(0.1))

    def forward(self, x, scale):
        return self.dense(x) * scale[:, None]


def test_the_fields_of_a_dict_are_passed_by_keyword():
    def outcome(sample, **options):
        net = Weighted()
        rows = [sample(x, 0.5 + i, y) for i, (x, y) in enumerate(zip(*samples(6, 0), strict=True))]
        loader = gb.data.DataLoader(rows, 4)
        trainer = gb.Trainer(net.collect_params(), gb.optim.SGD())
        options["metrics"] = [gb.metric.Accuracy()]
        history = gb.fit(net, LOSS, trainer, loader, validation=loader, **options)
        return history.epochs, gb.evaluate(net, LOSS, loader, **options)

    def as_dict(key):
        return lambda x, scale, y: {"scale": scale, key: y, "x": x}

    expected = outcome(lambda *fields: fields)
    assert outcome(as_dict("label")) == expected
    assert outcome(as_dict("stars"), label_key="stars") == expected
    with pytest.raises(KeyError, match="no key 'label'; label_key names"):
        outcome(as_dict("stars"))
    with pytest.raises(KeyError, match="no key 'stars'"):
        outcome(lambda *fields: fields, label_key="stars")


def test_the_interpreter_exits_while_a_daemon_thread_fits():
    result = run_python("""
        import threading, glueball as gb
        started = threading.Event()
        def train():
            net = gb.nn.Dense(2)
            batches = gb.data.DataLoader(gb.data.ArrayDataset(gb.ones((4, 3)), gb.arange(4) % 2))
            trainer = gb.Trainer(net.collect_params(), gb.optim.SGD(lambda step: 0.1))
            loss = gb.loss.SoftmaxCrossEntropy()
            gb.fit(net, loss, trainer, batches, epochs=10**9, on_step=lambda _: started.set())
        threading.Thread(target=train, daemon=True).start()
        started.wait()
    """)
    assert result.returncode == 0, result.stderr
