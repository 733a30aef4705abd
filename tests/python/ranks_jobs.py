"""What the ranks run for test_ranks.py: `ranks_jobs.py JOB`, in a folder for its files."""

import copy
import json
import os
import pickle
import signal
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest

import fitting
import glueball as gb
from glueball import autograd, nn

CHECKS = {}
# Some ranks' shares are empty, from the first batch on.
BATCHES = (1, 7, 2, 6, 1, 5)


def check(function):
    CHECKS[function.__name__] = function
    return function


def values(store):
    return {name: p.data.astype("float64").numpy() for name, p in store.slots() if p.initialized}


def gathered(group, value):
    return [pickle.loads(data) for data in group.gather(pickle.dumps(value))]


def assert_same_everywhere(group, store):
    for theirs in gathered(group, values(store)):
        np.testing.assert_equal(theirs, values(store))


def scalars(*names, **options):
    store = gb.ParameterStore()
    for name in names:
        (store / "p").create(name, (), init=gb.init.Constant(1.0), **options)
    return store


class Branches(nn.Block):
    """A tied layer, a frozen one, one for rare samples and one that is never called."""

    def __init__(self):
        super().__init__()
        self.first = nn.Dense(4)
        self.frozen = nn.Dense(4)
        self.again = self.first
        self.rare = nn.Dense(4)
        self.idle = nn.Dense(4)
        self.frozen.collect_params().freeze()

    def forward(self, x, is_rare):
        y = self.again(gb.tanh(self.frozen(gb.tanh(self.first(x)))))
        return y + self.rare(x) * is_rare[:, None] if is_rare.sum().item() else y


def train_branches(group, *, hybrid=False, dtype="float32", accumulate=False, **options):
    # The ranks start from different seeds, and rank 0's is that of a process alone.
    gb.random.seed(group.rank)
    net = Branches()
    store = net.collect_params()
    store.cast(dtype)
    store.set_grad_req("add" if accumulate else "write")
    optimizer = gb.optim.SGD(0.1, momentum=0.9, weight_decay=0.01)
    trainer = gb.Trainer(store, optimizer, group=group, **options)

    def step(x, is_rare):
        parts = [slice(i, i + 1) for i in range(len(x))] if accumulate else [slice(None)]
        for part in parts if len(x) else []:
            with autograd.record():
                loss = gb.square(net(x[part], is_rare[part]) - 1).mean(axis=1)
            loss.backward()
        trainer.step(len(x))

    data = np.random.default_rng(0)
    for size in BATCHES:
        share = slice(group.rank, None, group.size)
        x = gb.asarray(data.standard_normal((size, 4))[share]).astype(dtype)
        # Only the first sample of some batches is rare, so the other ranks leave that layer out.
        is_rare = gb.asarray((np.arange(size) < size % 2)[share]).astype(dtype)
        (gb.hybridize(step) if hybrid else step)(x, is_rare)
    assert not net.idle.weight.initialized
    return store


def assert_like_one_process(group, tolerance=1e-5, **options):
    store = train_branches(group, **options)
    assert_same_everywhere(group, store)
    alone = gathered(group, values(train_branches(gb.distributed.Group(), **options)))[0]
    assert alone.keys() == values(store).keys()
    for name, value in values(store).items():
        np.testing.assert_allclose(value, alone[name], rtol=0, atol=tolerance, err_msg=name)


@check
def agrees_with_one_process(group):
    assert_like_one_process(group)


@check
def clips_the_whole_batchs_gradient(group):
    assert_like_one_process(group, clip_norm=0.1, clip_value=0.02)


@check
def accumulates_gradients(group):
    assert_like_one_process(group, accumulate=True)


@check
def trains_in_other_floats(group):
    assert_like_one_process(group, 1e-13, dtype="float64")
    # Each rank rounds its own gradient, to 11 or 8 bits.
    assert_like_one_process(group, 2**-8, dtype="float16")
    assert_like_one_process(group, 2**-5, dtype="bfloat16")


@check
def hybridizing_changes_no_bit(group):
    eager = values(train_branches(group))
    np.testing.assert_equal(values(train_branches(group, hybrid=True)), eager)


@check
def sums_half_gradients_beyond_their_range(group):
    store = scalars("w", dtype="float16")
    trainer = gb.Trainer(store, gb.optim.SGD(2**-16), group=group)
    store["p.w"].set_grad(gb.asarray(2.0**15).astype("float16"))
    trainer.step(1)
    assert store["p.w"].data.item() == 0.5


@check
def divides_by_the_summed_batch_and_skips_what_none_used(group):
    store = scalars("last", "none")
    trainer = gb.Trainer(store, gb.optim.SGD(1.0, weight_decay=0.25), group=group)
    if group.rank == group.size - 1:
        store["p.last"].set_grad(gb.asarray(4.0))
    trainer.step(7 if group.rank == 0 else group.rank // (group.size - 1))
    assert values(store) == {"p.last": 1 - 4 / 8 - 0.25, "p.none": 1}
    assert trainer.state("p.none").updates == 0


@check
def broadcasts_when_built_and_as_parameters_appear(group):
    def dense(**options):
        layer = nn.Dense(2, weight_init=gb.init.Constant(group.rank + 1.0), **options)
        return layer, gb.Trainer(layer.collect_params(), gb.optim.SGD(0.0), group=group)

    known, _ = dense(in_units=3)
    assert known.weight.data.tolist() == [[1] * 3] * 2
    deferred, _trainer = dense()
    assert deferred(gb.ones((1, 3))).tolist() == [[3, 3]]

    without_rank_0, trainer = dense()
    if group.rank > 0:
        assert without_rank_0(gb.ones((1, 3))).tolist() == [[6, 6]]
    trainer.step(group.rank)
    assert without_rank_0.weight.data.tolist() == [[2] * 3] * 2


@check
def settles_what_is_added_or_set_later(group):
    store = scalars("w")
    trainer = gb.Trainer(store, gb.optim.SGD(), group=group)
    (store / "p").create("late", (), init=gb.init.Constant(5.0 + group.rank))
    (store / "p").constant("table", gb.asarray(7.0 + group.rank))
    if group.rank == 1:
        store["p.w"].set_data(gb.asarray(3.0))
    trainer.step(1)
    assert values(store) == {"p.w": 3, "p.late": 5, "p.table": 7}


@check
def weighs_running_statistics_by_batch_size(group):
    norm = nn.BatchNorm(momentum=0.5)
    store = norm.collect_params()
    mask = (store / "fixed").constant("mask", gb.asarray([0.1, -np.inf]))
    trainer = gb.Trainer(store, gb.optim.SGD(), group=group)
    expected = 0
    data = np.random.default_rng(0)
    for sizes in ([0, 2, 5], [3, 2, 0], [2, 4, 3]):
        shares = [data.standard_normal((n, 3), "float32") for n in sizes[: group.size]]
        if len(x := shares[group.rank]):
            with autograd.train_mode():
                norm(x)
        trainer.step(len(x))
        expected = (expected + np.concatenate(shares).mean(axis=0)) / 2
        np.testing.assert_allclose(norm.running_mean.data.numpy(), expected, atol=1e-6)
        assert_same_everywhere(group, store)
    np.testing.assert_equal(mask.data.numpy(), np.float32([0.1, -np.inf]))


@check
def draws_differ_between_ranks_and_repeat(group):
    gb.Trainer(scalars("w"), gb.optim.SGD(), group=group)

    def masks():
        gb.random.seed(3)
        return [gb.dropout(gb.ones(64), 0.5).numpy().tobytes() for _ in range(3)]

    assert len({mask for theirs in gathered(group, masks()) for mask in theirs}) == 3 * group.size
    assert masks() == masks()


@check
def names_the_difference_between_models(group):
    last = group.size - 1
    odd = group.rank == last

    def differs(text, store, optimizer=gb.optim.SGD, **options):
        with pytest.raises(ValueError, match=f"Trainer: the ranks differ: {text} on rank {last}"):
            gb.Trainer(store, optimizer(), group=group, **options)

    differs(r"bias is .*\(2,\) on rank 0 but .*\(3,\)", nn.Dense(2 + odd).collect_params())
    differs("p.b is missing on rank 0 but .*", scalars(*"ab"[: 1 + odd]))
    differs("p.a is float32 .* but float64 .*", scalars("a", dtype=f"float{32 << odd}"))
    differs("the optimizer is SGD .* Adam", scalars(), gb.optim.Adam if odd else gb.optim.SGD)
    differs("the option clip_norm is unset .* 1(.0)?", scalars(), clip_norm=1 if odd else None)
    frozen, tied = scalars("a"), scalars("a")
    frozen["p.a"].frozen = odd
    differs("p.a is float32 .* but frozen .*", frozen)
    (tied / "p").share("b", tied["p.a"] if odd else scalars("b")["p.b"])
    differs("p.b is .* but tied to p.a", tied)


@check
def names_a_difference_that_appears_later(group):
    layer = nn.Dense(2)
    trainer = gb.Trainer(layer.collect_params(), gb.optim.SGD(), group=group)
    with pytest.raises(ValueError, match="but is -1 on rank 1"):
        trainer.step(-1 if group.rank == 1 else 1)
    with pytest.raises(ValueError, match="is 0 on all"):
        trainer.step(0)
    trainer.learning_rate = 0.5 + group.rank
    with pytest.raises(ValueError, match=r"learning rate is 0\.5 on rank 0 but 1\.5 on rank 1"):
        trainer.step(1)
    trainer.learning_rate = 0.5
    layer(gb.ones((1, 3 + group.rank)))
    with pytest.raises(ValueError, match=r"weight is .*\(2, 3\) on rank 0 but .*\(2, 4\)"):
        trainer.step(1)
    with pytest.raises(TypeError, match="cannot be pickled"):
        copy.deepcopy(trainer)


@check
def notices_optimizers_that_differ(group):
    store = scalars("w")
    trainer = gb.Trainer(store, gb.optim.SGD(momentum=0.5 if group.rank else 0.9), group=group)
    # Momentum first bears on the second step.
    for _ in range(2):
        store["p.w"].set_grad(gb.asarray(1.0))
        trainer.step(1)
    store["p.w"].set_grad(gb.asarray(1.0))
    with pytest.raises(ValueError, match=r"given p\.w other values on rank 1 than on rank 0"):
        trainer.step(1)


@check
def fit_keeps_in_step_what_the_trainer_does_not_hold(group):
    def outcome(is_part, **options):
        job = fitting.Job(group=group)
        gb.random.seed(group.rank)
        job.net = nn.Sequential(nn.Dense(8), nn.BatchNorm(), nn.Dense(3))
        store = job.net.collect_params()
        for name in ("0.weight", "0.bias", "1.gamma", "1.beta"):
            store[name].grad_req = "null"
        trained = job.net[2].collect_params() if is_part else store
        job.trainer = gb.Trainer(trained, gb.optim.Adam(), group=group)
        history = job.fit(**options)
        assert_same_everywhere(group, store)
        return history.epochs, job.bits()

    expected = outcome(is_part=False)
    assert outcome(is_part=True) == expected
    outcome(is_part=True, epochs=1, checkpoints="part")
    assert outcome(is_part=True, checkpoints="part") == expected


@check
def fit_refuses_loaders_that_differ(group):
    shard = {"rank": group.rank, "ranks": group.size}
    for name in ("batches", "validation"):
        job = fitting.Job(group=group)
        samples = getattr(job, name).dataset
        setattr(job, name, gb.data.DataLoader(samples, 8, shuffle=True, seed=group.rank, **shard))
        with pytest.raises(ValueError, match=r"loader must be the same on all ranks.*seed"):
            job.fit()


@check
def fit_counts_what_all_ranks_skip(group):
    job = fitting.Job(group=group, plain=True)
    shard = {"rank": group.rank, "ranks": group.size}
    samples = fitting.Damaged(9, 0, 5, 6, 7, 8)
    job.batches = gb.data.DataLoader(samples, 4, skip_bad_samples=True, **shard)
    assert job.fit()["skipped"] == [5] * 3


@check
def refuses_calls_that_do_not_match(group):
    with pytest.raises(RuntimeError, match="rank 0 called barrier but rank 1 called sum"):
        group.sum(1.0) if group.rank else group.barrier()
    with pytest.raises(ValueError, match=r"float32 \(1,\) on rank 0 but float32 \(2,\) on rank 1"):
        group.sum(gb.ones(1 + group.rank))
    assert group.sum(group.rank).item() == sum(range(group.size))
    assert group.broadcast([1, 2] if group.rank == 1 else None, root=1).tolist() == [1, 2]


@check
def merges_metrics(group):
    labels, scores = np.random.default_rng(0).standard_normal((2, 9))
    # Rank 0 has no samples.
    share = slice(group.rank - 1, None, group.size - 1) if group.rank else slice(0)
    expected = {
        gb.metric.MSE: np.mean((labels - scores) ** 2),
        gb.metric.Pearson: np.corrcoef(labels, scores)[0, 1],
    }
    for kind, figure in expected.items():
        own = kind()
        own.update(labels[share], scores[share])
        before = own.get()
        assert gb.distributed.merged(own, group).get() == pytest.approx(figure, rel=1e-12)
        np.testing.assert_equal(own.get(), before)
    with pytest.raises(ValueError, match="MSE on rank 0 but MAE on rank 1"):
        gb.distributed.merged(gb.metric.MAE() if group.rank else gb.metric.MSE(), group)


@check
def raises_file_errors_on_all_ranks(group):
    trainer = gb.Trainer(scalars("w"), gb.optim.SGD(), group=group)
    with pytest.raises(FileNotFoundError, match="absent"):
        trainer.load_checkpoint("absent.safetensors")
    with pytest.raises(FileNotFoundError, match="absent"):
        trainer.save_checkpoint("absent/run.safetensors")


@check
def shares_the_cores(group):
    assert gb.num_threads() == max(1, len(os.sched_getaffinity(0)) // group.size)


@check
def keeps_a_forked_child_out(group):
    if (child := os.fork()) == 0:
        try:
            group.barrier()
        except RuntimeError as error:
            os._exit(0 if "forked" in str(error) else 1)
        os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    group.barrier()


def run_checks(group):
    outcomes = {}
    for name, function in CHECKS.items():
        try:
            function(group)
            outcomes[name] = "passed"
        except (Exception, pytest.fail.Exception):
            outcomes[name] = traceback.format_exc()
    Path(f"checks-{group.rank}.json").write_text(json.dumps(outcomes))


def train(group, fatal_step=None):
    """Three epochs with all that has state, going on from a checkpoint if there is one."""
    data = np.random.default_rng(0)
    samples = gb.data.ArrayDataset(
        data.standard_normal((13, 2, 5, 5), "float32"), data.integers(3, size=13)
    )
    loader = gb.data.DataLoader(samples, 6, shuffle=True, rank=group.rank, ranks=group.size)
    net = nn.Sequential(
        nn.Conv2D(4, 3), nn.BatchNorm(), nn.ReLU(), nn.Flatten(), nn.Dropout(0.3), nn.Dense(3)
    )
    net.hybridize()
    trainer = gb.Trainer(net.collect_params(), gb.optim.Adam(0.01), group=group)
    if Path("run.safetensors").exists():
        trainer.load_checkpoint("run.safetensors", resumables={"loader": loader})
    Path(f"start-{group.rank}").write_text(str(trainer.steps))
    while loader.epoch < 3:
        for x, y in loader:
            if len(x):
                with autograd.record():
                    loss = gb.loss.SoftmaxCrossEntropy()(net(x), y)
                loss.backward()
            if trainer.steps == fatal_step and group.rank == 1:
                os.kill(os.getpid(), signal.SIGKILL)
            trainer.step(len(x))
            if trainer.steps % 4 == 0:
                trainer.save_checkpoint("run.safetensors", resumables={"loader": loader})
    net.save_parameters(f"final-{group.rank}.safetensors")


def leave(group, how):
    if group.rank == 1:
        raise how
    group.barrier()


JOBS = {
    "checks": run_checks,
    "train": train,
    "killed": lambda group: train(group, fatal_step=6),
    "raises": lambda group: leave(group, ZeroDivisionError("rank 1 has a bug")),
    "exits": lambda group: leave(group, SystemExit(0)),
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](gb.distributed.init())
