"""Ways in which a gradient or a model's state could be lost without a word."""

import copy
import os
import signal
import threading

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn


def test_an_earlier_value_of_a_parameter_is_a_constant():
    layer = nn.Dense(1, in_units=2)
    anchor = layer.weight.data
    layer.weight.set_data(anchor + 1)
    with autograd.record():
        loss = (layer.weight.data * 3 - anchor).sum()
    loss.backward()
    assert layer.weight.grad.tolist() == [[3, 3]]


def test_an_earlier_value_of_a_variable_is_a_constant():
    x = gb.ones(2)
    x.attach_grad()
    anchor = copy.copy(x)
    x += 1
    with autograd.record():
        loss = ((x - anchor) ** 2).sum()
    loss.backward()
    assert x.grad.tolist() == [2, 2]


def test_a_tape_from_before_an_update_or_a_new_request_still_delivers():
    layer = nn.Dense(1, in_units=2)
    with autograd.record():
        loss = layer(gb.asarray([[3.0, 4.0]]))
    layer.weight.set_data(gb.zeros((1, 2)))
    layer.weight.grad_req = "add"
    loss.backward()
    assert layer.weight.grad.tolist() == [[3, 4]]


@pytest.mark.parametrize("steps_before", [0, 2])
def test_a_step_that_runs_out_of_memory_leaves_a_model_that_trains_on(steps_before):
    net = nn.Sequential(nn.Dense(4), nn.BatchNorm(), nn.Dense(1))
    batch = gb.asarray([[1.0, 2.0], [3.0, 5.0], [0.0, -1.0]])
    net(batch)
    trainer = gb.Trainer(net.collect_params(), gb.optim.SGD(learning_rate=0.1, momentum=0.9))

    def make_step(net, trainer):
        @gb.hybridize
        def step(x):
            with autograd.record():
                loss = gb.mean((net(x) - 1) ** 2)
            loss.backward()
            trainer.step(1)
            return loss

        return step

    twin = copy.deepcopy(net)
    step = make_step(net, trainer)
    twin_step = make_step(twin, gb.Trainer(twin.collect_params(), trainer.optimizer))
    for _ in range(steps_before):
        step(batch)
        twin_step(batch)

    # The first layer's output would take more than the address space.
    loss = step(gb.broadcast_to(batch[0], (2**45, 2)))
    assert gb.hybridize(lambda x: x + 1)(gb.ones(2)).tolist() == [2, 2]
    with pytest.raises(MemoryError):
        loss.item()

    assert step(batch).item() == twin_step(batch).item()
    for name in net.collect_params().names():
        ours, theirs = (model.collect_params()[name].data for model in (net, twin))
        np.testing.assert_array_equal(ours.numpy(), theirs.numpy())


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_forked_child_can_read_what_another_thread_was_computing():
    matrix = gb.ones((400, 400))
    latest = [matrix]
    stop = threading.Event()

    @gb.hybridize
    def compute():
        latest[0] = matrix @ matrix / 400

    def work():
        while not stop.is_set():
            compute()

    worker = threading.Thread(target=work)
    worker.start()
    try:
        for _ in range(10):
            child = os.fork()
            if child == 0:
                signal.alarm(60)
                os._exit(0 if latest[0][0, 0].item() == 1 else 1)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        stop.set()
        worker.join()
