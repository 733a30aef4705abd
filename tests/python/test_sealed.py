"""A hybridized tree of the library's own layers goes straight to its plan, and nobody can tell."""

import copy
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, models, nn
from models import Scale, bits

CALLS = 6
X = np.linspace(-2, 2, 10, dtype="float32").reshape(2, 5)


def perceptron():
    return nn.Sequential(nn.Dense(7), nn.Sequential(nn.ReLU(), nn.Dropout(0.5)), nn.Dense(3))


def by_numpy(net, x=X):
    first, last = ((p.weight.data.numpy(), p.bias.data.numpy()) for p in (net[0], net[2]))
    return np.maximum(x @ first[0].T + first[1], 0) @ last[0].T + last[1]


def warmed(net, x=X):
    net.hybridize()
    for _ in range(CALLS):
        net(x)
    return net


def eagerly(net, x=X):
    with gb.hybrid.force_eager():
        return bits(net(x))


def stays_right(net, x=X):
    return [bits(net(x)) for _ in range(CALLS)] == [eagerly(net, x)] * CALLS


def cuts_short(net, x=X):
    """The shortcut keeps its own plan, so it misses no other that has left the cache."""
    for size in range(1, 260):
        with gb.hybrid.region():
            _held = gb.ones(size) + 1
    before = gb.hybrid.statistics().plans_made
    net(x)
    return gb.hybrid.statistics().plans_made == before


def test_new_inputs_and_weights_are_used():
    net = warmed(perceptron())
    for parameter in net.collect_params().values():
        parameter.set_data(parameter.data * 0.5 + 0.125)
        np.testing.assert_allclose(net(X[::-1]).numpy(), by_numpy(net, X[::-1]), atol=1e-6)
        assert stays_right(net)
    assert cuts_short(net)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.Conv2D(4, 3), nn.BatchNorm(), nn.PReLU(), nn.MaxPool2D(2)),
        lambda: nn.Sequential(nn.Flatten(), nn.Dense(2), nn.Activation("softrelu")),
        lambda: nn.Concatenate(nn.Identity(), nn.GELU(), nn.LayerNorm(), nn.GroupNorm(3), axis=1),
        lambda: nn.Sequential(nn.Pad2D(1), nn.Conv2DTranspose(2, 2), nn.GlobalAvgPool2D()),
        lambda: models.ResNet(18, classes=4, width=4),
        lambda: models.MobileNetV2(multiplier=0.25, classes=4),
    ],
)
def test_layers_and_models_keep_their_bits(make):
    net = warmed(make(), gb.random.normal((2, 3, 8, 8)))
    x = gb.random.normal((2, 3, 8, 8))
    assert cuts_short(net, x)
    assert stays_right(net, x)


@pytest.mark.parametrize("register", ["register_forward_hook", "register_forward_pre_hook"])
def test_a_later_hook_at_any_depth_runs_on_every_call(register):
    for find in (lambda net: net, lambda net: net[1][0]):
        net, calls = warmed(perceptron()), []
        getattr(find(net), register)(lambda *_, calls=calls: calls.append(None))
        warmed(net)
        assert len(calls) == CALLS


def test_a_users_forward_runs_on_every_call():
    calls = []

    class Counting(nn.Dense):
        def forward(self, x):
            calls.append(None)
            return super().forward(x)

    for layer in (Counting(3), nn.Lambda(lambda x: calls.append(None) or x + 1)):
        net = warmed(perceptron())
        net[1].append(nn.Sequential(layer, nn.Dense(7)))
        calls.clear()
        warmed(net)
        assert len(calls) == CALLS
        assert not cuts_short(net)


def test_changes_to_the_children_are_seen():
    net = warmed(perceptron())
    net[1][0] = nn.Tanh()
    assert stays_right(net)
    del net[1][0]
    assert stays_right(net)
    net.append(nn.Dense(2))
    assert stays_right(net)
    assert cuts_short(net)
    net.append(Scale())
    assert stays_right(net)


@pytest.mark.parametrize("mode", [autograd.record, gb.hybrid.force_eager, gb.hybrid.region])
def test_a_removed_layer_is_freed_by_a_call_in_any_mode(mode):
    gc.collect()
    before = gb.packed_bytes()
    net = warmed(nn.Sequential(nn.ReLU(), nn.Sequential(nn.Dense(64))))
    assert gb.packed_bytes() > before
    del net[1][0]
    with mode():
        net(X)
    assert gb.packed_bytes() == before


def test_tied_cast_and_unlisted_parameters_are_seen():
    net = warmed(perceptron())
    net[2].bias = gb.Parameter((3,), init=gb.init.Constant(5))
    np.testing.assert_allclose(net(X).numpy(), by_numpy(net), atol=1e-6)
    net.cast("float64")
    with pytest.raises(TypeError, match="the input is float32 but the parameters are float64"):
        net(X)

    net = perceptron()
    net.collect_params().remove("2.bias")
    warmed(net)[2].bias.set_data(gb.full(3, 5.0))
    np.testing.assert_allclose(net(X).numpy(), by_numpy(net), atol=1e-6)


def test_other_shapes_and_modes_go_the_long_way():
    net = warmed(perceptron())
    assert stays_right(net, X[:1])
    with pytest.raises(ValueError, match=r"0 \(Dense\): an input of shape \(2, 4\)"):
        net(X[:, :4])
    with autograd.record(train_mode=False):
        y = warmed(net)(X)
    y.backward()
    assert net[2].bias.grad.tolist() == [2] * 3
    with autograd.train_mode():
        assert bits(net(X)) != bits(y)
    assert "matmul with epilogue" in net.explain(X)
    assert stays_right(copy.deepcopy(net))


def test_a_stray_id_raises_the_error_of_eager_mode():
    ids = np.array([[0, 2]])
    net = warmed(nn.Sequential(nn.Embedding(3, 4), nn.Dense(2)), ids)
    with pytest.raises(IndexError, match="must be from 0 to 2, but one is 3"):
        net(ids + 1)
    assert cuts_short(net, ids)
    assert stays_right(net, ids // 2)


def test_within_a_region_the_graph_is_not_cut():
    net = warmed(perceptron())
    before = gb.hybrid.statistics().runs
    _held = gb.hybridize(lambda: net(X) + 1)()
    assert gb.hybrid.statistics().runs == before + 1


def test_threads_get_their_own_results():
    net = warmed(perceptron())
    expected = [eagerly(net, X * i) for i in range(200)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda i: bits(net(X * i)), range(200))) == expected
