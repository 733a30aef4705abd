"""A trace computes what the original does, or is refused by name."""

import threading

import pytest

import glueball as gb
from glueball import autograd, nn
from models import Function, Scale


def refusal(block, **options):
    with pytest.raises(gb.Error) as caught:
        gb.trace(nn.Sequential(block), gb.ones(2), **options)
    return str(caught.value)


def gradient(block):
    x = gb.asarray([1.0, 2.0])
    x.attach_grad()
    with autograd.record():
        y = block(x)
    y.backward()
    return x.grad.tolist()


@pytest.mark.parametrize("run", [gb.trace, nn.Block.summary])
def test_the_draws_of_other_threads_do_not_repeat(run):
    drawn = []

    def draw():
        drawn.append(gb.random.uniform((4,)).tolist())

    def forward(x):
        noise = gb.random.normal(x.shape)
        other = threading.Thread(target=draw)
        other.start()
        other.join()
        return x + noise

    gb.random.seed(3)
    run(Function(forward), gb.ones(2))
    draw()
    gb.random.seed(3)
    assert drawn == [gb.random.uniform((4,)).tolist() for _ in drawn]


def test_setting_a_generator_is_refused():
    def forward(x):
        gb.random.default_generator().state = (1, 2)
        return x

    assert "a change of a generator's state" in refusal(Function(forward))


@pytest.mark.parametrize("predict_only", [False, True])
def test_a_branch_on_recording_is_refused(predict_only):
    block = Function(lambda x: x * 2 if autograd.is_recording() else x)
    assert "0 computes something else when autograd::is_recording" in refusal(
        block, predict_only=predict_only
    )


def test_a_branch_on_recording_that_only_stops_gradients_is_kept():
    block = Function(lambda x: x * (gb.detach(x) if autograd.is_recording() else x))
    assert gradient(gb.trace(block, gb.ones(2))) == [1, 2]


def test_a_variable_made_of_an_intermediate_stops_the_gradient():
    def forward(x):
        y = x * 3
        y.attach_grad()
        return x * y

    assert gradient(gb.trace(Function(forward), gb.ones(2))) == [3, 6]


@pytest.mark.parametrize(
    ("start", "step", "message"),
    [
        (gb.zeros(2), lambda x: x, "0 uses a tensor that it kept from an earlier call"),
        (gb.zeros(2), lambda x: 1, "0 computes something else on each call"),
        (0, lambda x: 1, "0 computes something else on each call"),
    ],
)
def test_state_in_an_attribute_is_refused_with_predict_only_too(start, step, message):
    class Counter(nn.Block):
        total = start

        def forward(self, x):
            self.total = self.total + step(x)
            return x * self.total

    assert message in refusal(Counter(), predict_only=True)


def test_recording_inside_forward_is_refused():
    def forward(x):
        with autograd.record():
            return x * x

    assert "0 uses autograd::record" in refusal(Function(forward))


def test_a_captured_tensor_on_the_tape_is_refused_unless_its_gradient_is_stopped():
    captured = Scale(3.0).factor.data
    for forward in (lambda x: x * captured, lambda x: captured):
        assert "uses a tensor that is on the tape" in refusal(Function(forward))
    stopped = Function(lambda x: x * gb.detach(captured))
    assert gradient(gb.trace(stopped, gb.ones(2))) == [3, 3]
