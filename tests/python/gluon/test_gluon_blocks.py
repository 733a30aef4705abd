"""Gluon's blocks: names, calls in both modes, 2.0's style and gluon.utils."""

import hashlib

import numpy as np
import pytest

import glueball as gb
import glueball.mxnet as mx
from glueball.mxnet import autograd, gluon, nd
from glueball.mxnet.gluon import nn

both_modes = pytest.mark.parametrize("active", [False, True])


def values(array):
    return array.asnumpy().tolist()


def block_of(function, active):
    block = nn.HybridLambda(function)
    block.hybridize(active)
    return block


class Pair(gluon.HybridBlock):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        with self.name_scope():
            self.first, self.second = nn.Dense(2), nn.Dense(2)

    def hybrid_forward(self, F, x):
        return self.second(self.first(x))


class Scale(gluon.HybridBlock):
    """A block in 2.0's style."""

    def __init__(self):
        super().__init__()
        self.weight = gluon.Parameter("weight", shape=(-1,), allow_deferred_init=True)

    def infer_shape(self, x):
        self.weight.shape = (x.shape[-1],)

    def forward(self, x):
        return x * self.weight.data()


def test_names_follow_the_scopes():
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(Pair(), Pair(prefix="last_"))
    assert list(net.collect_params(".*weight")) == [
        "net_pair0_dense0_weight",
        "net_pair0_dense1_weight",
        "net_last_dense0_weight",
        "net_last_dense1_weight",
    ]
    assert net.collect_params()["1.first.bias"] is net[1].first.bias


def test_params_shares_the_parameters_of_children():
    one = Pair()
    other = Pair(params=one.collect_params())
    assert other.second.weight is one.second.weight


def test_parts_can_be_replaced_and_deleted():
    net = Pair(prefix="net_")
    net.second.weight = net.first.weight
    assert list(net.collect_params()) == ["net_dense0_weight", "net_dense0_bias", "net_dense1_bias"]
    with pytest.raises(TypeError, match="first is a Block"):
        net.first = 3
    del net.second
    assert list(net.collect_params()) == ["net_dense0_weight", "net_dense0_bias"]
    net.rest = [nn.Dense(1)]
    with pytest.warns(UserWarning, match=r"Pair\.rest holds blocks"):
        net.collect_params()


@both_modes
def test_an_index_picks_an_element(active):
    first = block_of(lambda F, a: a[0], active)
    assert values(first(nd.ones((10,)))) == [1.0]
    assert values(first(mx.np.ones((10,)))) == 1.0


@both_modes
def test_arguments_may_change_their_kind_and_nesting(active):
    add = block_of(lambda F, a, b: [a, (a + sum(b) if isinstance(b, list) else a + b,)], active)
    a = nd.array([1, 2])
    assert values(add(a, 3)[1][0]) == [4, 5]
    assert values(add(a, nd.array([10]))[1][0]) == [11, 12]
    assert values(add(a, [a, a])[1][0]) == [3, 6]


@both_modes
def test_a_branch_on_the_mode_is_taken_at_each_call(active):
    block = block_of(lambda F, x: 2 * x if autograd.is_training() else x, active)
    with autograd.train_mode():
        assert values(block(nd.ones(1))) == [2]
    assert values(block(nd.ones(1))) == [1]


@both_modes
def test_a_users_block_gets_its_deferred_shape_despite_an_unused_input(active):
    class Project(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.weight = self.params.get("weight", shape=(2, 0), allow_deferred_init=True)

        def hybrid_forward(self, F, x, lengths, weight):
            return F.FullyConnected(x, weight, num_hidden=2, no_bias=True)

    block = Project()
    block.initialize(mx.init.One())
    block.hybridize(active)
    assert values(block(nd.ones((1, 3)), nd.array([3]))) == [[3, 3]]


def test_both_modes_have_the_same_bits():
    net = nn.HybridSequential()
    net.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("tanh"), nn.Dense(3))
    net.initialize()
    x = nd.array(np.random.default_rng(0).normal(size=(2, 3, 6, 6)))

    def run():
        with autograd.record():
            output = net(x)
        output.backward()
        return values(output), values(net[0].weight.grad())

    eager = run()
    net.hybridize(static_alloc=True, static_shape=True)
    assert run() == eager


@both_modes
def test_only_a_hybridized_block_runs_a_plan(active):
    net = Pair()
    net.initialize()
    net.hybridize(active)
    net(nd.ones((1, 3)))
    before = gb.hybrid.statistics().runs
    net(nd.ones((1, 3)))
    assert gb.hybrid.statistics().runs - before == active


def test_a_parameter_of_2_0_belongs_to_each_block_that_holds_it():
    owner, borrower = Scale(), gluon.Block()
    borrower.gain = owner.weight
    assert list(borrower.collect_params().values()) == [owner.weight]


def test_saving_warns_of_a_parameter_that_has_no_path(tmp_path):
    block = gluon.Block(prefix="net_")
    block.params.get("hidden", shape=1)
    block.initialize()
    with pytest.warns(UserWarning, match="leaves out 'net_hidden'"):
        block.save_parameters(tmp_path / "net.params")


def test_hybridize_refuses_what_it_would_ignore():
    with pytest.raises(TypeError, match="no option 'static_aloc'"):
        Pair().hybridize(static_aloc=True)
    with pytest.raises(mx.MXNetError, match="backend='MKLDNN'"):
        Pair().hybridize(backend="MKLDNN")


@both_modes
def test_hooks_of_children_run_on_arrays_until_detached(active, tmp_path):
    net, seen = Pair(), []
    net.initialize(mx.init.One())
    net.hybridize(active)
    with net.first.register_forward_hook(lambda block, args, output: seen.append(values(output))):
        net(nd.ones((1, 3)))
        net.export(tmp_path / "net")
    net(nd.ones((1, 3)))
    assert seen == [[[3, 3]]]


def test_summary_counts_shared_parameters(capsys):
    net = nn.Sequential()
    net.add(nn.Dense(2))
    net.add(nn.Dense(2, params=net[0].params))
    net.initialize()
    net.summary(nd.ones((5, 2)))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"Dense-2 (5, 2) 6", "Total params: 12", "Unique params: 6"} <= set(lines)


@both_modes
def test_blocks_in_the_style_of_2_0_train_and_share(active):
    net, twin = nn.HybridSequential(), nn.HybridSequential()
    net.add(Scale(), Scale())
    twin.add(Scale(), Scale())
    twin.share_parameters(net.collect_params()).hybridize(active)
    net.initialize(mx.init.Constant(3))
    with autograd.record():
        output = twin(nd.array([[1, 2]]))
    output.backward()
    assert (values(output), values(net[0].weight.grad())) == ([[9, 18]], [3, 6])
    assert list(twin.collect_params()) == list(net.collect_params())
    with pytest.raises(ValueError, match="has no 'bias'"):
        Scale().share_parameters(nn.Dense(1).params)


def test_uneven_parts_are_those_of_numpy():
    data = np.arange(14.0).reshape(2, 7)
    parts = gluon.utils.split_data(nd.array(data), 3, batch_axis=1, even_split=False)
    assert list(map(values, parts)) == [part.tolist() for part in np.array_split(data, 3, axis=1)]
    with pytest.raises(ValueError, match="3 equal parts"):
        gluon.utils.split_data(nd.array(data), 3, batch_axis=1)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_clipping_scales_all_arrays_together(dtype):
    arrays = [nd.array([300], dtype=dtype), nd.array([400], dtype=dtype)]
    assert gluon.utils.clip_global_norm(arrays, 1000) == 500
    assert gluon.utils.clip_global_norm(arrays, 125) == 500
    assert list(map(values, arrays)) == [[75], [100]]
    with pytest.warns(UserWarning, match="the norm is nan"):
        gluon.utils.clip_global_norm([nd.array([np.nan])], 1)


def test_download_leaves_no_file_with_a_wrong_digest(tmp_path):
    source, folder = tmp_path / "words.txt", tmp_path / "cache"
    source.write_bytes(b"words")
    folder.mkdir()
    with pytest.raises(OSError, match="SHA-1"):
        gluon.utils.download(source.as_uri(), str(folder), sha1_hash="0" * 40)
    assert not list(folder.iterdir())
    gluon.utils.download(source.as_uri(), str(folder), sha1_hash=hashlib.sha1(b"words").hexdigest())
    assert (folder / "words.txt").read_bytes() == b"words"
