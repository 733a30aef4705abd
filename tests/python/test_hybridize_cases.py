"""What went wrong in other libraries when eager code was compiled. Each case runs in both modes."""

import math
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn
from models import Function, bits


@pytest.fixture(params=[False, True], ids=["eager", "hybridized"])
def active(request):
    return request.param


@pytest.fixture
def prepare(active):
    """Puts a block, or a function as a block, in the mode under test."""

    def prepared(function):
        block = function if isinstance(function, nn.Block) else Function(function)
        block.hybridize(active)
        return block

    return prepared


def floats(*elements):
    return gb.asarray(elements, dtype="float32")


def test_an_integer_index_picks_an_element(prepare):
    first = prepare(lambda a: a[0])(gb.asarray([5, 6, 7]))
    assert (first.item(), first.shape, first.dtype) == (5, (), "int64")


def test_operator_signs_broadcast(prepare):
    results = prepare(lambda a, b: (a + b, a - b, a * b, a / b))(floats(1, 2, 3), floats(10))
    assert [x.tolist() for x in results[:3]] == [[11, 12, 13], [-9, -8, -7], [10, 20, 30]]
    assert bits(results[3]) == bits(floats(0.1, 0.2, 0.3))


def test_a_write_to_a_reshaped_tensor_leaves_the_original(prepare):
    def forward(x):
        y = gb.reshape(x, -1)
        y *= y
        return x + y

    assert prepare(forward)(floats(2, 3)).tolist() == [6, 12]


def test_overlapping_inputs_can_be_written_to(prepare):
    @prepare
    def block(x, y):
        x *= 3
        return x + y

    b = gb.ones(4)
    assert block(gb.ones(3), gb.ones(3)).tolist() == [4, 4, 4]
    assert block(b[0:3], b[1:4]).tolist() == [4, 4, 4]
    assert block(b, b).tolist() == [4, 4, 4, 4]
    assert b.tolist() == [1, 1, 1, 1]


def test_a_kept_output_survives_the_next_call(prepare):
    double = prepare(lambda x: 2 * x)
    a, b = double(floats(1)), double(floats(5))
    assert (a.tolist(), b.tolist()) == ([2], [10])


def test_a_branch_follows_the_training_mode_of_each_call(prepare):
    block = prepare(lambda x: (x, 2 * x) if autograd.is_training() else x)
    with autograd.train_mode():
        assert [y.tolist() for y in block(floats(1))] == [[1], [2]]
    assert block(floats(1)).tolist() == [1]


def test_dropout_exported_in_training_drops_only_in_training(prepare, tmp_path):
    with autograd.train_mode():
        prepare(nn.Dropout(0.5)).export(tmp_path / "m.glueball", gb.ones(8))
    model = prepare(nn.SymbolBlock.imports(tmp_path / "m.glueball"))
    assert model(gb.ones(8)).tolist() == [1] * 8
    gb.random.seed(0)
    with autograd.train_mode():
        assert set(model(gb.ones(8)).tolist()) == {0, 2}


def test_an_argument_can_change_its_kind(prepare):
    @prepare
    def add(a, b):
        if isinstance(b, list):
            return a + b[0][0] + b[1]
        return a if b is None else a + b

    a = floats(1, 2)
    assert add(a, 3).tolist() == [4, 5]
    assert add(a, floats(4, 5)).tolist() == [5, 7]
    assert add(a, None).tolist() == [1, 2]
    assert add(a, [[floats(10, 20)], 1]).tolist() == [12, 23]


def test_equal_arguments_of_other_types_stay_apart(prepare):
    block = prepare(gb.asarray)
    assert [block(k).dtype for k in (1, True, 1.0)] == ["int64", "bool", "float32"]


def test_a_changed_field_changes_the_result(prepare):
    settings = types.SimpleNamespace(k=2)
    block = prepare(lambda x: x * settings.k)
    assert block(floats(1)).tolist() == [2]
    settings.k = 3
    assert block(floats(1)).tolist() == [3]


def test_a_size_is_read_anew_on_each_call(prepare):
    block = prepare(lambda x: gb.arange(x.shape[0]))
    assert block(gb.ones(3)).tolist() == [0, 1, 2]
    assert block(gb.ones(5)).tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(ValueError, match=r"must have the shape \(3,\), but has \(5,\)"):
        gb.trace(block, gb.ones(3))(gb.ones(5))


def test_a_first_axis_of_size_one_keeps_its_reduction(prepare):
    block = prepare(lambda index: gb.sum(gb.take(floats(1, 2, 4), index)))
    assert block(gb.asarray([0])).item() == 1
    assert block(gb.asarray([0, 1, 2])).item() == 7


def test_a_value_can_be_read_on_the_host_but_not_exported(prepare, tmp_path):
    block = prepare(lambda x: gb.full(2, (x + 0)[0].item()))
    assert block(floats(3)).tolist() == [3, 3]
    assert block(floats(4)).tolist() == [4, 4]
    with pytest.raises(gb.Error, match="read"):
        block.export(tmp_path / "m.glueball", floats(3))
    assert not list(tmp_path.iterdir())


def test_one_plan_serves_a_scheduled_learning_rate(active):
    store = gb.ParameterStore()
    w = store.root().create("w", (3,), init=gb.init.Constant(1.0), dtype="float64")
    trainer = gb.Trainer(store, gb.optim.SGD(lambda t: 0.1 * 0.9**t))

    def step():
        with autograd.record():
            loss = w.data * w.data
        loss.backward()
        trainer.step(1)

    run = gb.hybridize(step) if active else step
    run()
    plans = gb.hybrid.statistics().plans_made
    for _ in range(99):
        run()
    assert gb.hybrid.statistics().plans_made == plans
    expected = math.prod(1 - 2 * 0.1 * 0.9**t for t in range(100))
    assert w.data.tolist() == pytest.approx([expected] * 3, rel=1e-12)


@pytest.mark.parametrize("constant", [1 / 3, 0.1])
def test_a_float_constant_keeps_its_digits(prepare, constant):
    x = np.arange(1, 1001, dtype=np.float32)
    result = prepare(lambda x: x * constant)(x)
    assert result.numpy().tobytes() == (x * np.float32(constant)).tobytes()


def test_a_chain_of_integer_casts_feeds_a_product(prepare):
    block = prepare(lambda a, b: b[:, None] @ a.astype("int32").astype("float32")[None, :])
    assert block(gb.asarray([3, 4], dtype="uint16"), floats(1, 2)).tolist() == [[3, 4], [6, 8]]


def test_nan_times_zero_stays_nan(prepare):
    a, b = floats(2), floats(math.nan)
    results = [
        prepare(lambda a, b: a + 0 * b)(a, b),
        *prepare(lambda a, b: (0 * b, a + 0 * b))(a, b),
    ]
    assert [math.isnan(x.item()) for x in results] == [True] * 3


def test_a_narrowing_cast_rounds(prepare):
    assert prepare(lambda x: x.astype("bfloat16").astype("float32"))(floats(1.001)).item() == 1.0


def test_dropout_draws_a_new_mask_on_each_call(prepare):
    gb.random.seed(3)
    expected = [gb.dropout(gb.ones(64), 0.5).tolist() for _ in range(2)]
    block = prepare(nn.Dropout(0.5))
    gb.random.seed(3)
    with autograd.train_mode():
        masks = [block(gb.ones(64)).tolist() for _ in range(2)]
    assert masks == expected
    assert masks[0] != masks[1]


def test_tracing_leaves_running_statistics_alone(prepare):
    norm, x = prepare(nn.BatchNorm(momentum=0.9)), gb.asarray([[1.0], [3.0]])
    with autograd.train_mode():
        gb.trace(norm, x)
        assert norm.running_mean.data.item() == 0
        norm(x)
    assert norm.running_mean.data.item() == pytest.approx(0.2)


def test_a_block_can_return_a_parameter_unchanged(prepare):
    w = gb.Parameter.holding([2.0])
    block = prepare(lambda x: w.data)
    block.w = w
    with autograd.record():
        loss = 3 * block(floats(1))
    loss.backward()
    assert w.grad.tolist() == [3]


def test_a_block_can_return_its_input_or_one_tensor_twice(prepare):
    x = floats(2)
    x.attach_grad()
    with autograd.record():
        passed = 3 * prepare(lambda x: x)(x)
        first, second = prepare(lambda x: (x * x,) * 2)(x)
        repeated = first + 10 * second
    assert autograd.grad(passed, [x])[0].tolist() == [3]
    assert autograd.grad(repeated, [x])[0].tolist() == [44]


def test_an_ignored_argument_stays_in_the_signature(prepare):
    class Ignoring(nn.Block):
        def __init__(self):
            super().__init__()
            self.dense = nn.Dense(1, weight_init=gb.init.Constant(2.0))

        def forward(self, x, lengths):
            return self.dense(x)

    block, arguments = prepare(Ignoring()), (gb.ones((2, 3)), gb.asarray([3, 2]))
    assert block(*arguments).tolist() == [[6], [6]]
    traced = prepare(gb.trace(block, *arguments))
    assert traced.input_names == ["x", "lengths"]
    assert traced(*arguments).tolist() == [[6], [6]]


def test_gradients_in_predict_mode_use_the_running_statistics(prepare):
    x = np.arange(96, dtype=np.float32).reshape(2, 3, 4, 4)
    conv = nn.Conv2D(1, 1, weight_init=gb.init.Constant(1.0))
    norm = nn.BatchNorm(epsilon=0, in_channels=1)
    norm.running_var.set_data([4.0])
    net = prepare(nn.Sequential(conv, norm))
    with autograd.record(train_mode=False):
        y = net(x)
    y.backward()
    assert conv.weight.grad.numpy().ravel().tolist() == (x.sum((0, 2, 3)) / 2).tolist()
    assert (conv.bias.grad.item(), norm.beta.grad.item()) == (16, 32)
    assert norm.gamma.grad.item() == x.sum() / 2
    assert norm.running_mean.data.item() == 0


def test_second_derivatives_are_right(prepare):
    x = floats(2)
    x.attach_grad()
    with autograd.record():
        (first,) = autograd.grad(prepare(lambda x: x**3)(x), [x], create_graph=True)
    (second,) = autograd.grad(first, [x])
    assert (first.item(), second.item()) == (12, 12)


def test_threads_can_race_through_the_first_call(prepare):
    block = prepare(nn.Sequential(nn.Dense(2, weight_init=gb.init.Constant(1.0)), nn.ReLU()))
    start = threading.Barrier(4)

    def call(value):
        start.wait()
        return block(gb.full(3, float(value))).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, range(4))) == [[0, 0], [3, 3], [6, 6], [9, 9]]
