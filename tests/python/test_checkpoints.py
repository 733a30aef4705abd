"""The tests that need a new process run this file as a program."""

import json
import os
import re
import resource
import signal
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

import glueball as gb
from glueball import nn, optim


class Experiment:
    """A network with dropout and running statistics, on batches from a generator of its own."""

    def __init__(self, seed=7, dtype="float32", optimizer=optim.AdamW, units=3):
        gb.random.seed(seed)
        self.dtype = dtype
        self.generators = {"data": gb.random.Generator(2**64 - seed)}
        self.net = nn.Sequential(nn.Dense(16), nn.BatchNorm(), nn.Dropout(0.5), nn.Dense(units))
        self.net.cast(dtype)
        schedule = optim.Cosine(0.05, 20, warmup_steps=3)
        self.trainer = gb.Trainer(self.net.collect_params(), optimizer(schedule), clip_norm=1)

    def train(self, steps):
        for _ in range(steps):
            x = gb.random.normal((8, 5), dtype=self.dtype, generator=self.generators["data"])
            with gb.autograd.record():
                errors = gb.square(self.net(x) - x[:, :1])
            errors.backward()
            self.trainer.step(len(x))
        return self

    def save(self, path):
        self.trainer.save_checkpoint(path, generators=self.generators)
        with open(path, "rb") as file:
            return file.read()

    def load(self, path):
        self.trainer.load_checkpoint(path, generators=self.generators)
        return self


def resume(path, dtype):
    experiment = Experiment(seed=8, dtype=dtype).load(path)
    experiment.net.hybridize()
    experiment.train(10).save(path)


def die_while_saving(path, limit):
    experiment = Experiment().train(2)
    # The system ends a process at the very write that passes the limit, and no cleanup runs.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))
    experiment.save(path)


def in_a_new_process(function, *arguments):
    command = [sys.executable, __file__, function.__name__, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(command, env=environment, check=False).returncode


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.safetensors"


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_ten_steps_and_ten_in_a_new_process_give_the_bits_of_twenty(path, dtype):
    expected = Experiment(dtype=dtype).train(20).save(path)
    assert Experiment(dtype=dtype).train(10).save(path) != expected
    assert in_a_new_process(resume, path, dtype) == 0
    assert path.read_bytes() == expected


def test_a_process_killed_in_the_middle_of_a_save_leaves_the_previous_file(path):
    previous = Experiment().train(1).save(path)
    assert in_a_new_process(die_while_saving, path, len(previous) // 2) == -signal.SIGXFSZ
    (unfinished,) = path.parent.glob(".glueball-*")
    assert unfinished.stat().st_size == len(previous) // 2
    assert path.read_bytes() == previous


@pytest.mark.parametrize("name", ["Nadam", "Ftrl", "AdaDelta", "LARS"])
def test_loading_rolls_a_run_back(path, name):
    experiment = Experiment(optimizer=getattr(optim, name)).train(3)
    experiment.save(path)
    expected = experiment.train(3).save(path.with_name("later"))
    assert experiment.load(path).train(3).save(path) == expected


def test_state_follows_names_into_a_model_built_in_another_order(path):
    def trainer_of(names):
        store = gb.ParameterStore()
        for name in names:
            if name in ("tied", "alias") and (other := store.get("tied") or store.get("alias")):
                store.root().share(name, other)
            else:
                store.root().create(name, (), init=gb.init.Constant(1), dtype="float64")
        return gb.Trainer(store, optim.Adam(0.1), clip_norm=1)

    def step(trainer, **gradients):
        for name, gradient in gradients.items():
            trainer.params[name].set_grad(np.array(gradient))
        trainer.step(1)
        return {name: parameter.data.item() for name, parameter in trainer.params.items()}

    original = trainer_of(["a", "b", "tied", "alias"])
    step(original, a=1.0, b=-3.0, tied=0.5)
    original.save_checkpoint(path)
    rebuilt = trainer_of(["alias", "tied", "b", "a"])
    rebuilt.load_checkpoint(path)
    assert step(rebuilt, a=0.1, b=2.3, tied=0.7) == step(original, a=0.1, b=2.3, tied=0.7)


class Mine(optim.AdamW):
    pass


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"optimizer": optim.Adam}, ValueError, "state of AdamW, but the optimizer is Adam;"),
        ({"optimizer": Mine}, ValueError, "the optimizer is Mine;"),
        ({"units": 4}, ValueError, "3.weight: "),
        ({"dtype": "float64"}, TypeError, "float64"),
    ],
)
def test_the_checkpoint_of_another_run_changes_nothing(path, settings, error, cause):
    Experiment().train(3).save(path)
    other = Experiment(seed=9, **settings).train(1)
    before = other.save(path.with_name("other"))
    with pytest.raises(error, match=cause):
        other.load(path)
    assert other.save(path) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda net: net.params.create("more", (), init=gb.init.Constant(0)), "file lacks more"),
        (lambda net: net.collect_params().remove("1"), "model lacks 1.gamma"),
        (lambda net: net.cast("float64"), "the model has float64"),
        (nn.Sequential, "further prefix '0.'"),
    ],
)
def test_a_mismatch_suggests_no_option_that_a_checkpoint_lacks(path, change, cause):
    net = Experiment().train(1).net
    gb.Trainer(net.collect_params(), optim.SGD()).save_checkpoint(path)
    changed = change(net)
    params = (changed if isinstance(changed, nn.Block) else net).collect_params()
    option = "allow_missing|ignore_extra|dtype_from|rename"
    with pytest.raises(gb.Error, match=f"{cause}.*load the file as parameters") as refusal:
        gb.Trainer(params, optim.SGD()).load_checkpoint(path)
    assert not re.search(option, str(refusal.value))
    with pytest.raises(gb.Error, match=f"{cause}.*({option})"):
        params.load(path)


def test_a_checkpoint_does_not_pose_as_an_archive_of_numpys(tmp_path):
    with pytest.raises(ValueError, match=r"cannot end in \.npz"):
        Experiment().train(1).save(tmp_path / "run.npz")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda record: record.update(steps=-1), "-1 is not a count"),
        (lambda record: record.pop("generators"), "generators"),
        (lambda record: record["state"]["0.bias"]["tensors"].append("x"), "0.bias.x"),
        (lambda record: record["state"].update(x=record["state"]["0.bias"]), "refers to x"),
    ],
)
def test_a_damaged_record_is_refused_with_the_cause(path, damage, cause):
    Experiment().train(1).save(path)
    with safetensors.safe_open(path, "np") as file:
        record = json.loads(file.metadata()["glueball.trainer"])
    damage(record)
    tensors = safetensors.numpy.load(path.read_bytes())
    safetensors.numpy.save_file(tensors, path, {"glueball.trainer": json.dumps(record)})
    with pytest.raises(gb.errors.FormatError, match=f"run.safetensors: .*{cause}"):
        Experiment().load(path)


def test_no_generator_is_left_out_on_either_side(path):
    experiment = Experiment().train(1)
    experiment.save(path)
    with pytest.raises(KeyError, match="has the generator 'data'"):
        experiment.trainer.load_checkpoint(path)
    experiment.trainer.save_checkpoint(path)
    with pytest.raises(KeyError, match="lacks the generator 'data'"):
        experiment.load(path)


def test_a_checkpoint_serves_as_parameters_but_not_the_reverse(path):
    Experiment().train(1).save(path)
    net = Experiment().net
    assert net.load_parameters(path).loaded == net.collect_params().names()
    net.save_parameters(path)
    with pytest.raises(gb.errors.FormatError, match="no checkpoint"):
        Experiment().load(path)


def test_a_trainer_of_a_part_saves_the_whole_model(path):
    model = Experiment().train(1).net.collect_params()
    trainer = gb.Trainer(model.select("3"), optim.SGD())
    trainer.save_checkpoint(path, model=model)
    assert sorted(safetensors.numpy.load_file(path)) == sorted(model.names())
    with pytest.raises(ValueError, match=r"3\.weight, which is not in the model"):
        trainer.save_checkpoint(path, model=model.select("0"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])


def test_a_deferred_parameter_stays_so_and_later_draws_the_same_value(tmp_path):
    def make():
        layer = nn.Dense(2)
        return layer, gb.Trainer(layer.collect_params(), gb.optim.SGD())

    path = tmp_path / "run.safetensors"
    first, trainer = make()
    trainer.save_checkpoint(path)
    expected = first(gb.ones((1, 3))).tolist()
    with pytest.raises(KeyError, match="the file lacks weight; nothing was loaded"):
        trainer.load_checkpoint(path)
    second, trainer = make()
    trainer.load_checkpoint(path)
    assert not second.weight.initialized
    assert second(gb.ones((1, 3))).tolist() == expected
