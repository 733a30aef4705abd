import pickle

import numpy
import pytest

import glueball as gb
import glueball.mxnet as mx
from glueball.mxnet import autograd, np, npx

RANDOM = numpy.random.default_rng(0)
VALUES = {
    "a": RANDOM.normal(size=(3, 4)).astype("float32"),
    "b": RANDOM.normal(size=(3, 4)).astype("float32"),
    "c": RANDOM.normal(size=(2, 4, 3)).astype("float32"),
    "v": RANDOM.normal(size=4).astype("float32"),
    "i": numpy.array([2, 0, 2, 1]),
}
# Each means the same to NumPy.
EXPRESSIONS = """
a + b; 2 - a; a / b; a // b; a % b; 2**a; -a; abs(a); a @ b.T; a > b; ~(a > 0); (a > 0) & (b > 0)
i / 2; i * 2; a[0, 1]; a[1:, ::2]; a[a > 0]; a[i]; a[None, ..., 1]; a[[0, 1], [2, 3]]; c.T
a.sum(); a.sum(1); a.mean(axis=0, keepdims=True); (a > 0).sum(); a.prod(0); a.max(1); a.min()
a.std(); a.var(0, ddof=1); a.argmax(); a.argmin(1); a.cumsum(); a.cumsum(1); a.argsort()
a.reshape(2, -1); a.reshape((12,)); a.flatten(); c.transpose(1, 0, 2); c.transpose((2, 0, 1))
c.swapaxes(0, 2); a[:1].squeeze(); a.clip(-0.5, 0.5); a.repeat(2, axis=0); a.repeat(2); a.dot(v)
a.round(1); (a > 0).any(0); (a > 0).all(); a.astype("int32"); a.take(i, 1); a.nonzero()[1]
np.dot(a, c); np.dot(v, v); np.dot(2, a); np.inner(a, b); np.outer(v, a); np.vdot(a, b)
np.tensordot(a, b); np.einsum("ij,kj", a, b); np.trace(c); np.diagonal(c, 1); np.diag(a, 1)
np.diag(v); np.diag(v, 2); np.diag(v, -1); np.tril(a, 1); np.eye(2, 3, 1); np.identity(2)
np.concatenate([a, b], axis=1); np.concatenate((a, v), None); np.stack([a, b], -1); np.append(a, v)
np.vstack([a, v]); np.hstack([v, v]); np.hstack([a, b]); np.dstack([v, v]); np.dstack([a, b])
np.column_stack([v, a.T]); np.split(a, 2, axis=1)[1]; np.split(a, [1])[1]; np.array_split(v, 3)[1]
np.hsplit(a, 2)[0]; np.vsplit(a, 3)[2]; np.atleast_2d(v); np.atleast_3d(v); np.expand_dims(a, 1)
np.tile(a, (2, 1, 2)); np.tile(v, 2); np.roll(a, 1); np.flip(a); np.fliplr(a); np.flipud(a)
np.moveaxis(c, 0, -1); np.broadcast_to(v, (2, 4)); np.pad(a, ((1, 0), (0, 2)), mode="edge")
np.where(a > 0, a, 0); np.where(i, v, -v); np.where(i)[0]; np.argwhere(a > 0); np.sort(a, None)
np.take(v, i + 3, mode="clip"); np.take(v, i + 3, mode="wrap"); np.unique(i); np.diff(a, 2, 1)
np.unique(i, return_counts=True)[1]; np.unique(i, True, True)[2]; np.meshgrid(v, i)[1]
np.maximum(a, 0); np.power(2, a); np.arctan2(a, b); np.degrees(a); np.radians(a); np.rint(a)
np.around(i * 17, -1); np.nan_to_num(np.array([np.nan, np.inf]), posinf=3); np.isclose(a, b, 1)
np.average(a, 0, v[:3]); np.average(a, weights=b); np.arange(1, 2, 0.25); np.linspace(0, 1, 5)
np.full((2, 4), v); np.zeros((0, 2)); np.ones(()); np.ones_like(i); np.copy(a); np.ravel(a)
np.linalg.norm(c); np.linalg.norm(a, axis=1); np.linalg.norm(v, 3); np.linalg.norm(v, 0)
np.linalg.norm(a, 1); np.linalg.norm(a, np.inf); np.linalg.norm(c, -1, (2, 0), True)
np.median(a, 0); np.bincount(i); np.histogram(a, 3)[1]; np.logspace(0, 1, 3); np.linalg.inv(a @ a.T)
"""


@pytest.fixture(autouse=True)
def _seeded():
    mx.random.seed(0)


@pytest.mark.parametrize("expression", EXPRESSIONS.strip().replace("\n", "; ").split("; "))
def test_results_are_numpys(expression):
    expected = numpy.asarray(eval(expression, {"np": numpy} | VALUES))
    result = eval(expression, {"np": np} | {key: np.array(x) for key, x in VALUES.items()})
    assert type(result) is np.ndarray
    assert result.shape == expected.shape
    assert result.dtype == (np.float32 if expected.dtype.kind == "f" else expected.dtype)
    numpy.testing.assert_allclose(result.asnumpy(), expected, rtol=1e-5, atol=1e-6)


def test_numbers_make_float32_and_arrays_keep_their_dtype():
    made = [np.array([1]), np.array(True), np.arange(2), np.full(2, 3), np.random.rand(2)]
    assert {array.dtype for array in made} == {numpy.dtype("float32")}
    assert np.array(numpy.ones(2)).dtype == "float64"
    assert np.ones(2, dtype="int32").sum().dtype == "int32"
    assert np.array([2**40 + 1], dtype=int).item() == 2**40 + 1


def test_arrays_print_as_in_mxnet():
    a = np.arange(4).reshape(2, 2)
    assert repr(a) == "array([[0., 1.],\n       [2., 3.]])"
    assert repr(a.argmax()) == "array(3, dtype=int64)"
    assert repr(np.zeros((0, 2))) == "array([], shape=(0, 2))"
    assert f"{a.sum()} {a.sum():.2f} {a[0] > 0!r}" == "6.0 6.00 array([False,  True])"


def test_writes_reach_every_view():
    a = np.zeros((2, 3))
    row, flat, classic = a[1], a.reshape(-1), a.as_nd_ndarray()
    row[0] = 5
    a[0] += 1
    a[:, 2] *= 7
    flat[4] = 2
    a[a == 1] = -1
    assert a.tolist() == classic.asnumpy().tolist() == [[-1, -1, 7], [5, 2, 0]]
    assert np.add(a, 1, out=a) is a
    assert row.tolist() == [6, 3, 1]
    assert (classic[0, 0].shape, classic.as_np_ndarray()[0, 0].shape) == ((1,), ())


def test_gradients_pass_through_functions_operators_and_conversions():
    x = np.array([-1, 2, 3])
    x.attach_grad()
    with autograd.record():
        y = np.dot(x, x) + npx.relu(x)[np.array([0, 1])].sum()
        y = y + mx.nd.sum(x.as_nd_ndarray()).as_np_ndarray()
    y.backward()
    assert type(x.grad) is np.ndarray
    assert x.grad.tolist() == [-1, 6, 7]
    x[:] = x - x.grad
    assert x.tolist() == [0, -4, -4]


def test_numpy_reads_arrays_but_never_drops_a_gradient():
    x = np.array([1, 5, 2])
    assert numpy.median(x) == 2
    assert type(numpy.float32(2) * x) is type(np.max(a=x)) is np.ndarray
    assert type(numpy.broadcast_arrays(x, None)[0]) is numpy.ndarray
    with autograd.record(), pytest.raises(gb.Error, match="median"):
        numpy.median(x)


def test_draws_follow_their_distributions():
    normal = np.random.normal(np.array([0, 10]), np.array([1, 2]), (20000, 2))
    assert np.allclose(normal.mean(0), [0, 10], atol=0.05)
    assert np.allclose(normal.std(0), [1, 2], atol=0.05)
    assert abs(np.random.uniform(2, 4, 20000).mean() - 3) < 0.02
    assert abs(np.random.exponential(2, 20000).mean() - 2) < 0.05
    assert abs(npx.random.bernoulli(0.2, size=20000).mean() - 0.2) < 0.02
    assert np.unique(np.random.randint(3, size=99)).tolist() == [0, 1, 2]
    counts = np.random.multinomial(10000, [0.2, 0, 0.8], size=2)
    assert counts.sum(1).tolist() == [10000, 10000]
    assert np.allclose(counts / 10000, [0.2, 0, 0.8], atol=0.02)
    assert sorted(np.random.choice(4, 3, False, [0.5, 0, 0.25, 0.25]).tolist()) == [0, 2, 3]
    assert np.random.choice(np.array([7, 8]), 3, p=[0, 1]).tolist() == [8, 8, 8]
    deck = np.arange(20)
    np.random.shuffle(deck)
    assert deck.tolist() != sorted(deck.tolist()) == list(range(20))


def test_neural_operators_give_numpy_arrays():
    x = np.ones((1, 2, 4))
    masked = npx.sequence_mask(x[0], np.array([1, 3]), True, value=-1, axis=1)
    assert masked.tolist() == [[1, -1, -1, -1], [1, 1, 1, -1]]
    assert npx.batch_dot(x, x, transpose_b=True).tolist() == [[[4, 4], [4, 4]]]
    assert npx.one_hot(np.array([1]), 2).tolist() == [[0, 1]]
    assert npx.softmax(x)[0, 0, 0].item() == 0.25
    assert npx.reshape(x, (-5, -2)).shape == (2, 4)


def test_files_and_pickles_keep_scalars_and_empty_arrays(tmp_path):
    npx.save(tmp_path / "a", {"scalar": np.array(3), "empty": np.zeros((0, 2))})
    loaded = pickle.loads(pickle.dumps(npx.load(tmp_path / "a")))
    assert repr(loaded) == "{'scalar': array(3.), 'empty': array([], shape=(0, 2))}"


def test_use_np_ends_with_the_call():
    @mx.util.use_np
    class Probe:
        def modes(self):
            return npx.is_np_shape(), npx.is_np_array()

        @property
        def fails(self):
            raise KeyError(npx.is_np_array())

    assert Probe().modes() == (True, True)
    with pytest.raises(KeyError, match="True"):
        _ = Probe().fails
    assert (npx.is_np_shape(), npx.is_np_array()) == (False, False)


def test_what_is_missing_is_named():
    with pytest.raises(gb.Error, match=r"mx\.np\.linalg\.svd"):
        _ = np.linalg.svd
    with pytest.raises(gb.Error, match="ord=2"):
        np.linalg.norm(np.eye(2), 2)


def test_comparisons_take_the_tolerance_of_the_coarser_dtype():
    mx.test_utils.assert_almost_equal(mx.nd.ones(2), numpy.full(2, 1.0005))
    assert not mx.test_utils.almost_equal(numpy.ones(2), numpy.full(2, 1.0005))
    with pytest.raises(AssertionError):
        mx.test_utils.assert_almost_equal(mx.nd.ones(2), numpy.full(2, numpy.nan))


class Mixer(mx.gluon.HybridBlock):
    def __init__(self, expression):
        super().__init__()
        self.expression = expression

    def hybrid_forward(self, F, a, b):
        return eval(self.expression, {"np": F.np, "npx": F.npx, "a": a, "b": b})


GRAPHS = """
a[0]; a[-1, 1]; a[1:, ::2]; 1 - a / 2; 2 / -a; a[0] * b; (a > b) * 2**a; (0 < a).sum(); a @ b.T
np.maximum(0, a); np.abs(a).mean(1, keepdims=True); a.reshape(2, -1).max(axis=0); a.flatten()
np.concatenate([a, b], 1); np.stack([a, b], -1); np.split(a, 2, 1)[1]; np.split(a, [1])[0]
np.where(a > 0, a, b); np.where(a > 0, 2, b); np.where(a > 0, a, 2); np.where(a > 0, 1.0, 2.0)
np.expand_dims(a, 1).squeeze(); a.swapaxes(0, 1); np.einsum("ij,kj->ik", a, b); np.dot(a, b.T)
a.argmax(1); a.argmin(); a.cumsum(1); a.std(0); np.tile(a, (2, 1)); a.repeat(2, 0); np.flip(a, 1)
np.clip(a, 0, 1); np.zeros_like(a) + np.ones((4,)); a.astype(np.int32); np.tril(a, 1); (a > 0).any()
np.broadcast_to(a[0], (2, 4)); a.transpose(1, 0); a.repeat(2); a.var(ddof=1); np.flip(a)
"""


@pytest.mark.parametrize("expression", GRAPHS.strip().replace("\n", "; ").split("; "))
def test_blocks_agree_eagerly_hybridized_and_exported(expression, tmp_path):
    expected = numpy.asarray(eval(expression, {"np": numpy} | VALUES))
    inputs, block = (np.array(VALUES["a"]), np.array(VALUES["b"])), Mixer(expression)
    results = [block(*inputs)]
    block.hybridize()
    results.append(block(*inputs))
    graph, _ = block.export(tmp_path / "mixer")
    arguments = dict(zip(("data0", "data1"), inputs, strict=True))
    symbol = mx.sym.load(graph)
    results += symbol.eval(**{name: arguments[name] for name in symbol.list_inputs()})
    for result in results:
        assert (result.shape, result.asnumpy().dtype) == (expected.shape, results[0].dtype)
        numpy.testing.assert_allclose(result.asnumpy(), expected, rtol=1e-5, atol=1e-6)


@mx.util.use_np
def test_a_product_completes_a_deferred_weight():
    class Linear(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.weight = self.params.get("weight", shape=(-1, 2), allow_deferred_init=True)

        def hybrid_forward(self, F, x, weight):
            return F.npx.relu(x).dot(weight)

    block = Linear()
    block.initialize(mx.init.One())
    assert repr(block(np.ones((1, 3)))) == "array([[3., 3.]])"
    assert type(block.weight.grad()) is np.ndarray


@mx.util.use_np
def test_a_regression_trains_on_numpy_arrays_throughout():
    features = np.random.normal(size=(64, 2))
    samples = mx.gluon.data.ArrayDataset(features, np.dot(features, np.array([2, -3])) + 4)
    net = mx.gluon.nn.Dense(1)
    net.initialize()
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.3})
    for _ in range(10):
        for x, y in mx.gluon.data.DataLoader(samples, 16):
            with autograd.record():
                loss = mx.gluon.loss.L2Loss()(net(x), y)
            loss.backward()
            trainer.step(len(x))
    assert {type(each) for each in (x, y, loss, net.weight.data())} == {np.ndarray}
    assert np.allclose(np.append(net.weight.data(), net.bias.data()), [2, -3, 4], atol=1e-3)
