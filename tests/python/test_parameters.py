"""Parameters, stores, initialisers and the settings of the first layers."""

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn
from models import Net, batch, values


def test_a_parameter_waits_for_its_shape():
    w = gb.Parameter((2, -1), init=lambda shape, dtype: np.full(shape, 3, str(dtype)))
    assert (w.shape, w.initialized, w.grad) == ((2, -1), False, None)
    with pytest.raises(gb.Error, match="no value yet"):
        _ = w.data
    w.complete_shape((2, 1))
    assert (w.data.tolist(), w.dtype, w.initializer) == ([[3], [3]], "float32", None)


def test_gradients_follow_the_request_and_the_freezing():
    w = gb.Parameter.holding([1.0], grad_req="add")
    for _ in range(2):
        with autograd.record():
            y = 3 * w.data
        y.backward()
    assert w.grad.tolist() == [6]
    w.set_grad(None)
    assert w.grad is None
    with pytest.raises(ValueError, match="grad_req must be one of 'write', 'add', 'null'"):
        w.grad_req = "sum"


def test_a_faulty_initializer_raises():
    with pytest.raises(TypeError, match=r"such as init.Xavier\(\)"):
        nn.Dense(2, weight_init=gb.init.Xavier)
    with pytest.raises(ValueError, match=r"asked for float32 \(2,\) but returned float32 \(1,\)"):
        gb.Parameter((2,), init=lambda *_: gb.ones(1))
    dense = nn.Dense(1, weight_init=lambda *_: dense(gb.ones(1)))
    with pytest.raises(RecursionError):
        dense(gb.ones(1))


@pytest.mark.parametrize(
    ("initializer", "variance", "uniform"),
    [
        (gb.init.Uniform(3), 3, True),
        (gb.init.Normal(2), 4, False),
        (gb.init.Xavier(), 2 / 500, True),
        (gb.init.Xavier("normal", gain=2), 8 / 500, False),
        (gb.init.Kaiming(), 2 / 400, False),
        (gb.init.Kaiming("uniform", fan="out", slope=1), 1 / 100, True),
    ],
    ids=repr,
)
def test_initializers_have_their_spread(initializer, variance, uniform):
    gb.random.seed(0)
    x = initializer((100, 400)).numpy()
    assert x.var() == pytest.approx(variance, rel=0.03)
    assert (abs(x).max() < 1.8 * variance**0.5) == uniform


def test_a_store_reads_like_a_dict():
    store = gb.ParameterStore()
    w = (store / "a").create("w", (1,), init=gb.init.Constant(1))
    (store / "b").share("w", w)
    assert dict(store) == {"a.w": w, "b.w": w}
    assert (len(store), store.slots(), "a.w" in store, "a" in store) == (
        2,
        [("a.w", w)],
        True,
        False,
    )
    assert repr(store) == "ParameterStore(\n  a.w: float32 (1,)\n  b.w: float32 (1,)\n)"
    with pytest.raises(KeyError, match=r"c\.w: there is no such parameter"):
        store["c.w"]
    with pytest.raises(KeyError, match="taken"):
        (store / "a").create("w", (1,))


def test_parameters_load_into_a_block_that_never_ran(tmp_path):
    net, other, path = Net(), Net(), tmp_path / "net.safetensors"
    net(batch()[0])
    net.save_parameters(path)
    assert other.load_parameters(path).loaded == net.collect_params().names()
    assert values(other) == values(net)
    del other.gain
    other.extra = gb.Parameter.holding([1.0])
    report = other.load_parameters(path, allow_missing=True, ignore_extra=True)
    assert (report.missing, report.extra) == (["extra"], ["gain.factor"])
    with pytest.raises(FileNotFoundError):
        other.load_parameters(tmp_path / "absent")


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (nn.MaxPool1D(), [2, 4]),
        (nn.MaxPool1D(2, ceil_mode=True), [2, 4, 5]),
        (nn.MaxPool1D(2, stride=1, dilation=3), [4, 5]),
        (nn.AvgPool1D(2, padding=1), [0.5, 2.5, 4.5]),
        (nn.AvgPool1D(2, padding=1, count_include_pad=False), [1, 2.5, 4.5]),
        (nn.Conv1D(1, 2, stride=2, padding=1, weight_init=gb.init.Constant(1)), [1, 5, 9]),
        (
            nn.Conv1D(
                1, 2, dilation=3, weight_init=gb.init.Constant(1), bias_init=gb.init.Constant(1)
            ),
            [6, 8],
        ),
        (nn.BatchNorm(epsilon=3, scale=False, center=False), [0.5, 1, 1.5, 2, 2.5]),
    ],
    ids=repr,
)
def test_layers_take_their_settings(layer, expected):
    assert layer(gb.asarray([[[1.0, 2, 3, 4, 5]]])).tolist() == [[expected]]


def test_an_idx_file_loads(tmp_path):
    (tmp_path / "labels").write_bytes(bytes([0, 0, 8, 1, 0, 0, 0, 2, 7, 9]))
    labels = gb.data.load_idx(tmp_path / "labels")
    assert (labels.tolist(), labels.dtype) == ([7, 9], "uint8")
