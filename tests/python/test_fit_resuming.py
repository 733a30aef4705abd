import json
import math
import signal
import sys

import pytest

import fitting
import glueball as gb
import test_ranks
from fitting import LOSS, Job
from glueball import nn


class CrashError(Exception):
    pass


def crash(state):
    raise CrashError


def stop(state):
    state.stop = True


def interrupt(state=None):
    signal.raise_signal(signal.SIGINT)


def at_step(step, action):
    return lambda state: action(state) if state.step == step else None


def run(folder, job=None, **options):
    """All that a run leaves behind."""
    job = job or Job(workers=1)
    defaults = {"checkpoints": folder, "log": folder / "log.jsonl", "log_every": 1}
    history = job.fit(**defaults | options)
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    return history.epochs, history.best_epoch, job.bits(), files


def strict_lines(path):
    lines = path.read_text("utf-8").splitlines()
    return [json.loads(line, parse_constant=pytest.fail) for line in lines]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return run(tmp_path_factory.mktemp("whole"))


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("step", [1, 4, 5, 7, 12])
def test_a_crashed_run_resumes_to_the_same_bits_history_and_files(tmp_path, whole, step):
    with pytest.raises(CrashError):
        run(tmp_path, checkpoint_every=3, on_step=at_step(step, crash))
    with (tmp_path / "log.jsonl").open("a") as log:
        log.write('{"event":"st')
    starts = []
    assert run(tmp_path, on_start=starts.append) == whole
    assert starts[0].step == {1: 0, 4: 3, 5: 4, 7: 6, 12: 9}[step]


@pytest.mark.parametrize("step", [2, 4, 12])
def test_a_stopped_run_goes_on(tmp_path, whole, step):
    run(tmp_path, on_step=at_step(step, stop))
    assert run(tmp_path) == whole


def test_a_finished_run_takes_no_step_and_may_be_extended(tmp_path, whole):
    run(tmp_path, epochs=2)
    assert run(tmp_path) == whole
    assert run(tmp_path, on_step=crash) == whole


def test_ctrl_c_waits_for_the_step_and_a_checkpoint(tmp_path, whole):
    job = Job(workers=1)

    def loss(scores, labels):
        if job.trainer.steps == 5:
            interrupt()
        return LOSS(scores, labels)

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, job, loss=loss)
    assert job.trainer.steps == 6
    assert run(tmp_path, on_step=at_step(6, crash)) == whole
    with pytest.raises(KeyboardInterrupt):
        interrupt()


def test_ctrl_c_in_a_validation_that_draws_loses_nothing(tmp_path):
    def noisy(interrupting):
        job = Job()
        job.net.add(nn.Lambda(lambda x: x + gb.random.normal(x.shape)))
        if interrupting:
            job.net.register_forward_hook(
                lambda *_: None if gb.autograd.is_training() else interrupt()
            )
        return job

    expected = run(tmp_path / "whole", noisy(False))
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "cut", noisy(True))
    assert run(tmp_path / "cut", noisy(False), on_step=at_step(4, crash)) == expected


@pytest.mark.parametrize(("presses", "hold"), [(2, True), (1, False)])
def test_a_second_or_an_unheld_ctrl_c_does_not_wait(tmp_path, presses, hold):
    def press(state):
        for _ in range(presses):
            interrupt()
        pytest.fail("the signal was held")

    with pytest.raises(KeyboardInterrupt):
        Job().fit(checkpoints=tmp_path, on_step=press, hold_signals=hold)
    assert not list(tmp_path.iterdir())


def test_an_ignored_signal_stays_ignored():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    assert len(Job().fit(on_step=interrupt).epochs) == 3


def test_sigterm_ends_the_process_after_a_checkpoint(tmp_path):
    settings = json.dumps({"who": 0, "what": "SIGTERM", "when": 6})
    ended = test_ranks.run([sys.executable, fitting.__file__, tmp_path, settings])
    assert ended.returncode == -signal.SIGTERM
    starts = []
    Job().fit(checkpoints=tmp_path / "rank0", on_start=starts.append)
    assert starts[0].step == 6


@pytest.mark.parametrize("step", [4, 6, 9])
def test_early_stopping_and_the_best_parameters_survive(tmp_path, step):
    def score(state):
        state.figures["score"] = -state.epoch

    options = {"epochs": 9, "monitor": "score", "maximize": True, "on_epoch": score}
    options |= {"patience": 2, "restore_best": True}
    expected = run(tmp_path / "whole", **options)
    assert (len(expected[0]), expected[1]) == (3, 1)
    run(tmp_path / "cut", on_step=at_step(step, stop), **options)
    assert run(tmp_path / "cut", **options) == expected
    assert run(tmp_path / "cut", on_step=crash, **options) == expected


def test_a_best_model_that_was_never_written_is_made_up_for(tmp_path):
    expected = run(tmp_path, epochs=1, restore_best=True)
    (tmp_path / "best.safetensors").unlink()
    assert run(tmp_path, epochs=1, restore_best=True) == expected


def test_a_callbacks_own_state_and_generator_are_kept(tmp_path):
    class Walk:
        def __init__(self):
            self.generator = gb.random.Generator(5)
            self.place = 0.0

        def __call__(self, state):
            self.place += gb.random.uniform((), generator=self.generator).item()
            state.figures["place"] = self.place

        def save_state(self):
            return repr(self.place)

        def restore_state(self, text):
            self.place = float(text)

    def run_drawing(folder, **options):
        walk = Walk()
        return run(folder, on_epoch=walk, keep={"walk": walk, "dice": walk.generator}, **options)

    run_drawing(tmp_path / "cut", epochs=1)
    assert run_drawing(tmp_path / "cut") == run_drawing(tmp_path / "whole")


def test_the_log_is_strict_json_and_the_checkpoint_keeps_what_it_cannot(tmp_path):
    odd = {'a "b"\n': math.nan, "é": -math.inf}
    log = tmp_path / "new" / "log.jsonl"
    options = {"checkpoints": tmp_path, "log": log, "on_epoch": lambda s: s.figures.update(odd)}
    Job().fit(epochs=1, log_every=3, **options)
    history = Job().fit(epochs=2, log_every=3, **options)
    assert math.isnan(history['a "b"\n'][0])
    assert history["é"][0] == -math.inf
    lines = strict_lines(log)
    places = [(line.pop("event"), line.pop("epoch"), line.pop("step")) for line in lines]
    assert places == [("step", 1, 3), ("epoch", 1, 4), ("step", 2, 6), ("epoch", 2, 8)]
    assert lines[1] == history.epochs[0] | dict.fromkeys(odd)


def test_a_lost_log_gets_its_epochs_back_and_a_new_run_starts_a_new_one(tmp_path):
    log = tmp_path / "log.jsonl"
    run(tmp_path, epochs=2)
    log.unlink()
    run(tmp_path, log_every=None)
    assert [(line["epoch"], line["step"]) for line in strict_lines(log)] == [
        (1, 4),
        (2, 8),
        (3, 12),
    ]
    Job().fit(epochs=1, log=log)
    assert len(strict_lines(log)) == 1


@pytest.mark.parametrize("options", [{"monitor": "accuracy"}, {"metrics": []}])
def test_the_checkpoint_of_another_run_is_refused_and_nothing_changes(tmp_path, options):
    files = run(tmp_path)[3]
    job = Job()
    with pytest.raises(ValueError, match="use another folder"):
        run(tmp_path, job, **options)
    assert job.trainer.steps == 0
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_a_damaged_checkpoint_is_an_error_and_not_a_new_start(tmp_path):
    last = run(tmp_path)[3]["last.safetensors"]
    (tmp_path / "last.safetensors").write_bytes(last[:-9])
    with pytest.raises(gb.errors.FormatError, match=r"last\.safetensors"):
        run(tmp_path)


class Growing(nn.Block):
    """One layer joins in the third epoch, and one never runs."""

    def __init__(self):
        super().__init__()
        self.first, self.late, self.idle = nn.Dense(3), nn.Dense(3), nn.Dense(3)
        self.is_grown = False

    def forward(self, x):
        return self.first(x) + self.late(x) if self.is_grown else self.first(x)


@pytest.mark.parametrize("step", [2, 6, 11])
def test_layers_that_have_not_run_stay_deferred_across_a_checkpoint(tmp_path, step):
    def run_growing(folder, last_step=None):
        job = Job()
        job.net = Growing()
        job.trainer = gb.Trainer(job.net.collect_params(), gb.optim.Adam(0.1))

        def grow(state):
            job.net.is_grown = state.step >= 9
            state.stop = state.step == last_step

        def score(state):
            state.figures["score"] = -state.epoch

        judging = {"monitor": "score", "maximize": True, "restore_best": True}
        return run(folder, job, on_start=grow, on_step=grow, on_epoch=score, **judging)

    expected = run_growing(tmp_path / "whole")
    assert sorted(expected[2]) == [
        "first.bias",
        "first.weight",
        "idle.bias",
        "late.bias",
        "late.weight",
    ]
    run_growing(tmp_path / "cut", step)
    assert run_growing(tmp_path / "cut") == expected


def test_a_run_that_a_bad_sample_ended_resumes_with_skipping_and_counts(tmp_path):
    def run_skipping(folder, skips=True, **options):
        job = Job()
        job.batches = gb.data.DataLoader(fitting.Damaged(28, 9, 10, 27), 8, skip_bad_samples=skips)
        job.validation = gb.data.DataLoader(fitting.Damaged(3, 1), 1, skip_bad_samples=True)
        return job.fit(checkpoints=folder, checkpoint_every=1, **options), job.bits()

    expected, bits = run_skipping(tmp_path / "whole")
    assert (expected["skipped"], expected["validation_skipped"]) == ([3] * 3, [1] * 3)
    with pytest.raises(OSError, match="damaged"):
        run_skipping(tmp_path / "cut", skips=False)
    run_skipping(tmp_path / "cut", on_step=at_step(3, stop))
    history, resumed = run_skipping(tmp_path / "cut")
    assert (history.epochs, resumed) == (expected.epochs, bits)
