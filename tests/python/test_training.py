"""Optimizers, losses and the trainer, and training in each mode and from many threads."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn
from models import Function, Net, batch, bits, train_step, values


def descend(optimizer, steps=1):
    """The weight after steps from 1 along a gradient of 2, and the trainer."""
    store = gb.ParameterStore()
    trainer = gb.Trainer(store, optimizer)
    w = store.root().create("w", (), init=gb.init.Constant(1.0))
    for _ in range(steps):
        w.set_grad(8.0)
        trainer.step(batch_size=4)
    return w.data.item(), trainer


def test_built_in_optimizers_take_their_settings():
    assert descend(gb.optim.SGD(0.25, momentum=0.5), 2)[0] == 1 - 0.25 * 2 - 0.25 * 3
    assert descend(gb.optim.SGD(0.25, weight_decay=1))[0] == 1 - 0.25 * 3
    assert descend(gb.optim.Adam(0.25, epsilon=2))[0] == pytest.approx(1 - 0.25 * 2 / 4)
    state = descend(gb.optim.Adam(beta1=0.5, beta2=0.75))[1].state("w")
    assert {name: x.item() for name, x in state.tensors.items()} == {"mean": 1, "mean_square": 1}


def test_a_learning_rate_is_a_number_a_schedule_or_any_function():
    weight, trainer = descend(gb.optim.SGD(lambda step: 0.25 / (step + 1)), 2)
    assert (weight, trainer.steps, trainer.learning_rate) == (0.25, 2, 0.25 / 3)
    trainer.learning_rate = gb.optim.Cosine(1.0, 4, floor=0.5)
    assert trainer.learning_rate == pytest.approx(0.75)
    trainer.learning_rate = 3
    assert trainer.optimizer.learning_rate == 3
    with pytest.raises(TypeError, match="a number or a function"):
        gb.optim.SGD("fast")
    with pytest.raises(ValueError, match="negative"):
        descend(gb.optim.SGD(lambda step: -1))


def test_an_optimizer_can_be_written_in_python():
    class Summing(gb.optim.Optimizer):
        def apply(self, update):
            self.last = update
            update["sum"] += update.gradient * update.updates
            return update.weight - update.learning_rate * update["sum"]

    weight, trainer = descend(Summing(0.5), 2)
    assert (weight, trainer.state("w").tensors["sum"].item()) == (1 - 0.5 * 2 - 0.5 * 6, 6)
    assert trainer.optimizer.last.weight.item() == 0


def test_a_built_in_optimizer_can_be_subclassed():
    class Clipped(gb.optim.SGD):
        def apply(self, update):
            update.gradient = gb.minimum(update.gradient, 1)
            return super().apply(update)

    assert descend(Clipped(0.25, momentum=0.5), 2)[0] == 1 - 0.25 - 0.25 * 1.5


def test_a_faulty_optimizer_says_what_is_wrong():
    with pytest.raises(gb.Error, match="define apply"):
        descend(gb.optim.Optimizer())
    with pytest.raises(TypeError, match="the result of apply"):
        descend(type("Silent", (gb.optim.Optimizer,), {"apply": lambda *_: None})())
    with pytest.raises(gb.Error, match=r"super\(\).__init__"):
        descend(type("Forgetful", (gb.optim.SGD,), {"__init__": lambda _: None})())
    with pytest.raises(TypeError, match="expected an optimizer"):
        descend("sgd")


def test_a_loss_gives_one_value_for_each_sample():
    class Absolute(gb.loss.Loss):
        def compute(self, prediction, label):
            return abs(prediction - label)

    logits = np.log(np.float32([[1, 3], [1, 1]]))
    losses = gb.loss.SoftmaxCrossEntropy(axis=0)(logits, np.array([0, 1]))
    assert losses.tolist() == pytest.approx(-np.log([1 / 2, 1 / 4]))
    assert Absolute()(gb.asarray([[1.0, 3.0], [0.0, 0.0]]), gb.ones((2, 2))).tolist() == [1, 1]


def trained(hybridize_block=False, wrap=lambda step: step):
    gb.random.seed(7)
    net = Net()
    net.hybridize(hybridize_block)
    trainer = gb.Trainer(net.collect_params(), gb.optim.Adam(gb.optim.Cosine(0.05, 10)))
    step = wrap(train_step)
    losses = [step(net, trainer, *batch()) for _ in range(8)]
    assert losses[-1].mean() < losses[0].mean() / 2
    return bits(*losses), values(net), bits(trainer.state("head.weight").tensors["mean_square"])


def test_training_has_the_same_bits_in_every_mode():
    assert trained() == trained(hybridize_block=True) == trained(wrap=gb.hybridize)


def test_a_whole_step_settles_into_one_plan():
    net, (x, y) = Net(), batch()
    trainer, step = gb.Trainer(net.collect_params(), gb.optim.Adam()), gb.hybridize(train_step)
    for _ in range(3):
        step(net, trainer, x, y)
    before = gb.hybrid.statistics()
    step(net, trainer, x, y)
    after = gb.hybrid.statistics()
    assert (after.runs, after.plans_made) == (before.runs + 1, before.plans_made)


def test_second_gradients_pass_through_convolution_and_batch_norm():
    def penalty():
        x.attach_grad()
        with autograd.record():
            (slope,) = autograd.grad((net(x) ** 3).sum(), [x], create_graph=True)
            return (slope * slope).sum()

    gb.random.seed(1)
    x = gb.random.normal((3, 2, 4, 4), dtype="float64")
    net = nn.Sequential(nn.Conv2D(2, 3, dtype="float64"), nn.BatchNorm(dtype="float64"))
    weight = net[0].weight
    penalty().backward()
    eager = weight.grad
    net.hybridize()
    penalty().backward()
    assert bits(weight.grad) == bits(eager)

    start, direction = weight.data, gb.random.normal(weight.shape, dtype="float64")
    ends = []
    for step in (1e-6, -1e-6):
        weight.set_data(start + step * direction)
        ends.append(penalty().item())
    assert (eager * direction).sum().item() == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-6)


def test_eight_threads_get_the_serial_results_from_the_first_call():
    def results(active, spread):
        def calls(size):
            start.wait()
            return [bits(net(batch(size)[0])) for _ in range(10)]

        gb.random.seed(4)
        net = Net()
        net.hybridize(active)
        net.body[2].register_forward_hook(lambda block, args, y: y * 2)
        return list(spread(calls, range(1, 9)))

    start = threading.Barrier(1)
    serial = results(False, map)
    start = threading.Barrier(8)
    with ThreadPoolExecutor(8) as pool:
        assert results(True, pool.map) == serial


def test_other_threads_run_while_a_plan_does():
    def forward(x, ready):
        y = x @ x @ x @ x
        ready.set()
        return y

    def watcher_ran_during_the_plan():
        ready, ran = threading.Event(), []
        watcher = threading.Thread(target=lambda: ran.append(ready.wait()))
        watcher.start()
        block(gb.ones((500, 500)), ready)
        in_time = bool(ran)
        watcher.join()
        return in_time

    block, interval = Function(forward), sys.getswitchinterval()
    block.hybridize()
    # The watcher then gets the GIL only when it is given up. A busy machine may wake it late.
    sys.setswitchinterval(1000)
    try:
        assert any(watcher_ran_during_the_plan() for _ in range(100))
    finally:
        sys.setswitchinterval(interval)


def race_an_initializer():
    def slow(shape, dtype):
        calls.append(shape)
        entered.set()
        time.sleep(0.05)
        return gb.ones(shape, dtype=dtype)

    calls, entered, store = [], threading.Event(), gb.ParameterStore()
    dense = nn.Dense(2, weight_init=slow, params=store / "fc")
    rivals = [
        lambda: dense(gb.ones(3)),
        lambda: dense.weight.complete_shape((2, 3)),
        lambda: store.cast("float32"),
        lambda: nn.Dense(2, params=(store / "fc").reuse()),
        lambda: (store / "fc").entry("weight").or_create((2, 3)),
        lambda: nn.Dense(2).share_parameters(dense.collect_params()),
        lambda: setattr(nn.Dense(2), "weight", dense.weight),
        lambda: setattr(nn.Block(params=store.root().reuse()), "fc", nn.Dense(2)),
    ]
    with ThreadPoolExecutor(9) as pool:
        futures = [pool.submit(lambda f=f: entered.wait() and f()) for f in rivals]
        assert dense(gb.ones(3)).tolist() == [3, 3]
    assert [future.exception() for future in futures] == [None] * len(rivals)
    assert calls == [(2, 3)]


def test_a_python_initializer_runs_once_and_deadlocks_no_rival():
    # A deadlock would hold the GIL, so only another process could report it.
    paths = [str(Path(gb.__file__).parent.parent), str(Path(__file__).parent)]
    program = f"import sys; sys.path += {paths}; import {__name__} as t; t.race_an_initializer()"
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
