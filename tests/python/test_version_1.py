"""The files in version_1/ stand for those that users keep, so every release must open them.

`write_files` shows how they were made. If a test fails, mend the reader and leave the files alone.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import glueball as gb
import glueball.mxnet as mx
from command import refuse
from glueball import data, nn, optim

FILES = Path(__file__).with_name("version_1")
WEIGHT = np.float32([[0.5, -1], [0.25, 2]])
SHIFT = np.float32([10, 20])
SAMPLES = np.linspace(-1, 1, 16, dtype="float32").reshape(8, 2) ** 3
TARGETS = SAMPLES[:, ::-1] + 1
RATE, MOMENTUM = 0.1, 0.5


def close(actual, expected):
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-5, atol=1e-6)


def dense(weight):
    layer = nn.Dense(2, use_bias=False)
    layer(gb.ones((1, 2)))
    layer.weight.set_data(gb.asarray(weight))
    return layer


class Sequences(nn.Block):
    """A shared weight, running statistics, a constant, sizes, and each kind of control flow."""

    def __init__(self, weight):
        super().__init__()
        self.first = self.second = dense(weight)
        self.norm = nn.BatchNorm(momentum=0.5, epsilon=0.25)

    def forward(self, x):
        def step(state, row):
            state = gb.tanh(self.first(state) + row)
            return state, state

        last, states = gb.scan(step, gb.zeros((x.shape[0], 2)), x, axis=1)
        signed = gb.cond(x.sum() > 0, lambda: self.second(last), lambda: -last)
        halved = gb.while_loop(lambda v: v.max() > 1, lambda v: v / 2, last + gb.asarray(SHIFT))
        return {
            "flat": states[:, ::-1].reshape(-1) / x.shape[1],
            "others": (signed, halved, self.norm(last)),
        }


def sequences_in_numpy(x):
    states = [np.zeros((len(x), 2))]
    for row in x.swapaxes(0, 1):
        states.append(np.tanh(states[-1] @ WEIGHT.T + row))
    last = states[-1]
    halved = last + SHIFT
    while halved.max() > 1:
        halved /= 2
    flat = np.stack(states[:0:-1], 1).ravel() / x.shape[1]
    return flat, last @ WEIGHT.T if x.sum() > 0 else -last, halved, last


def batches():
    return data.DataLoader(data.ArrayDataset(SAMPLES, TARGETS), batch_size=2, shuffle=True, seed=3)


def fit(folder, weight, stop_at=None):
    net = dense(weight)
    trainer = gb.Trainer(net.collect_params(), optim.SGD(RATE, momentum=MOMENTUM))
    history = gb.fit(
        net,
        lambda result, target: gb.square(result - target).sum(1) / 2,
        trainer,
        batches(),
        epochs=3,
        checkpoints=folder,
        on_step=lambda state: setattr(state, "stop", state.step == stop_at),
    )
    return net, trainer, history


def fit_in_numpy(steps):
    """The weight, the velocity and each step's loss."""
    weight, velocity, losses, loader = WEIGHT.astype(float), 0, [], batches()
    for x, target in [map(np.asarray, batch) for _ in range(3) for batch in loader][:steps]:
        error = x @ weight.T - target
        velocity = MOMENTUM * velocity + error.T @ x / len(x)
        weight = weight - RATE * velocity
        losses.append(np.square(error).sum(1).mean() / 2)
    return weight, velocity, losses


def gluon_step(states=None):
    """One step from a weight of 0 with a gradient of 1."""
    weight = mx.gluon.Parameter("weight", shape=(2,), init="zeros")
    weight.initialize()
    trainer = mx.gluon.Trainer([weight], "sgd", {"learning_rate": RATE, "momentum": MOMENTUM})
    if states:
        trainer.load_states(states)
    with mx.autograd.record():
        total = weight.data().sum()
    total.backward()
    trainer.step(1)
    return weight.data().asnumpy(), trainer


def write_files(folder):
    gb.random.seed(7)
    model = Sequences(WEIGHT)
    dynamic = {"x": {0: "batch", 1: "steps"}}
    model.export(folder / "export.glueball", gb.ones((2, 3, 2)), dynamic=dynamic)
    model.save_parameters(folder / "parameters.safetensors")
    fit(folder / "run", WEIGHT, stop_at=6)
    gluon_step()[1].save_states(folder / "gluon.states")


def test_saved_parameters_load():
    model = Sequences(np.zeros_like(WEIGHT))
    model.load_parameters(FILES / "parameters.safetensors")
    close(model.second.weight.data, WEIGHT)
    close(model.norm.running_var.data, [1, 1])


@pytest.mark.parametrize(("batch", "steps", "sign"), [(1, 1, 1), (3, 5, -1), (4, 2, 1)])
def test_an_export_runs_at_any_size(batch, steps, sign):
    x = sign * np.linspace(0, 1, batch * steps * 2, dtype="float32").reshape(batch, steps, 2)
    flat, signed, halved, last = sequences_in_numpy(x)
    result = nn.SymbolBlock.imports(FILES / "export.glueball")(gb.asarray(x))
    close(result["flat"], flat)
    close(result["others"], [signed, halved, last / np.sqrt(1.25)])


def test_an_export_keeps_its_sharing_and_its_train_mode():
    model = nn.SymbolBlock.imports(FILES / "export.glueball")
    parameters = model.collect_params()
    x = SAMPLES.reshape(4, 2, 2)
    with gb.autograd.train_mode():
        model(gb.asarray(x))
    close(parameters["norm.running_mean"].data, sequences_in_numpy(x)[-1].mean(0) / 2)
    parameters["first.weight"].set_data(gb.zeros((2, 2)))
    close(parameters["second.weight"].data, np.zeros((2, 2)))


def test_a_run_resumes_in_the_middle_of_its_second_epoch(tmp_path):
    shutil.copytree(FILES / "run", tmp_path / "run")
    weight, velocity, _ = fit_in_numpy(6)
    stored = safetensors.numpy.load_file(FILES / "run/last.safetensors")
    close(stored["weight"], weight)
    close(stored[".glueball.optimizer.weight.velocity"], velocity)

    net, trainer, history = fit(tmp_path / "run", np.zeros_like(WEIGHT))
    weight, _, losses = fit_in_numpy(12)
    assert trainer.steps == 12
    close(net.weight.data, weight)
    close(history["loss"], np.reshape(losses, (3, 4)).mean(1))


def test_the_states_of_gluons_trainer_load():
    close(gluon_step(FILES / "gluon.states")[0], [-RATE * (1 + MOMENTUM)] * 2)


# A checkpoint names its optimizer and that one's state, so neither can ever be renamed.
@pytest.mark.parametrize(
    ("name", "options", "tensors"),
    [
        ("SGD", {"momentum": 0.5}, ["velocity"]),
        ("Adam", {}, ["mean", "mean_square"]),
        ("AdamW", {}, ["mean", "mean_square"]),
        ("Adamax", {}, ["mean", "peak"]),
        ("Nadam", {}, ["mean", "mean_square"]),
        ("RMSProp", {"momentum": 0.5, "centered": True}, ["mean", "mean_square", "velocity"]),
        ("AdaGrad", {}, ["sum_square"]),
        ("AdaDelta", {}, ["mean_square", "mean_square_step"]),
        ("Ftrl", {}, ["linear", "sum_square"]),
        ("LARS", {"momentum": 0.5}, ["velocity"]),
        ("LAMB", {}, ["mean", "mean_square"]),
    ],
)
def test_optimizers_keep_their_stored_names(name, options, tensors, tmp_path):
    net = dense(WEIGHT)
    net.cast("float16")
    trainer = gb.Trainer(net.collect_params(), getattr(optim, name)(RATE, **options))
    with gb.autograd.record():
        result = net(gb.ones((1, 2), dtype="float16"))
    result.backward()
    trainer.step(1)
    trainer.save_checkpoint(tmp_path / "state")
    with safetensors.safe_open(tmp_path / "state", "numpy") as file:
        assert f'"optimizer":"{name}"' in file.metadata()["glueball.trainer"]
        states = {f".glueball.optimizer.weight.{each}" for each in ["master_weight", *tensors]}
        assert set(file.keys()) == {"weight", *states}


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("parameters.safetensors", lambda path: Sequences(WEIGHT).load_parameters(path)),
        ("export.glueball", nn.SymbolBlock.imports),
        ("run/last.safetensors", lambda path: fit(path.parent, WEIGHT)),
    ],
)
def test_a_newer_version_is_refused(name, load, tmp_path):
    newer = (FILES / name).read_bytes().replace(b'version":"1"', b'version":"2"')
    path = tmp_path / Path(name).name
    path.write_bytes(newer)
    cause = "format version is 2, and this release reads 1; upgrade"
    with pytest.raises(gb.errors.FormatError, match=cause):
        load(path)
    assert cause in refuse("inspect", path)
    assert path.read_bytes() == newer
