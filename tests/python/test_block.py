"""Blocks written in Python: their parts, their calls, their hooks and their lifetimes."""

import collections
import dataclasses
import gc
import inspect
import weakref

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn
from models import Function, Net, Scale, batch

both_modes = pytest.mark.parametrize("active", [False, True], ids=["eager", "hybridized"])


def names(block):
    return block.collect_params().names()


def test_attributes_name_the_parameters():
    assert nn.HybridBlock is nn.Block
    assert names(Net()) == [
        *("body.0.weight", "body.0.bias", "body.1.gamma", "body.1.beta"),
        *("body.1.running_mean", "body.1.running_var", "gain.factor", "head.weight", "head.bias"),
    ]


def test_assignment_and_deletion_keep_the_parameters_in_step():
    block = nn.Block()
    store = block.collect_params()
    block.a, block.b, block.w = Scale(1), Scale(2), gb.Parameter.holding([1.0])
    block.a = nn.Dense(2, use_bias=False)
    block.w = gb.Parameter.holding([5.0])
    assert store.names() == ["a.weight", "b.factor", "w"]
    assert store["w"].data.tolist() == [5]
    block.w, block.b = Scale(), None
    del block.a
    assert (store.names(), list(block.children())) == (["w.factor"], ["w"])
    assert not hasattr(block, "a")


def test_a_refused_assignment_changes_nothing():
    outer = nn.Block()
    outer.inner = Scale()
    outer.inner.child = kept = Scale()
    for name in ("child", "factor", "new"):
        with pytest.raises(ValueError, match="part of itself"):
            setattr(outer.inner, name, outer)
    with pytest.raises(TypeError, match="set_data"):
        outer.inner.factor = gb.ones(1)
    assert outer.inner.child is kept
    assert sorted(names(outer)) == ["inner.child.factor", "inner.factor"]


@pytest.mark.parametrize(
    "make",
    [lambda: [Scale()], lambda: {"a": (1, Scale())}, lambda: (gb.Parameter.holding([1.0]),)],
)
def test_a_collection_of_unregistered_parts_is_refused(make):
    with pytest.raises(TypeError, match=r"Block\.parts: .* neither trained nor saved"):
        nn.Block().parts = make()


def test_a_list_that_is_filled_later_is_refused_when_parameters_are_collected():
    inner = Scale()
    inner.order = [inner.factor, "anything"]
    net = nn.Sequential(inner)
    assert names(net) == ["0.factor"]
    inner.order.append(nn.Dense(2))
    with pytest.raises(TypeError, match=r"Scale\.order: the Dense"):
        net.collect_params()


def test_forgetting_the_base_constructor_says_so():
    class Forgetful(nn.Block):
        def __init__(self, part=None):
            self.part = part

    for use in (
        lambda: Forgetful(nn.ReLU()),
        lambda: Forgetful(gb.Parameter.holding([1.0])),
        lambda: Forgetful()(1),
        lambda: Forgetful().collect_params(),
        lambda: nn.Sequential(Forgetful()),
    ):
        with pytest.raises(gb.Error, match=r"Forgetful: call super\(\).__init__\(\)"):
            use()


def test_a_missing_forward_says_so():
    with pytest.raises(gb.Error, match="Empty: it has no forward"):
        type("Empty", (nn.Block,), {})()(1)


def test_assigning_to_a_layer_s_parameter_ties_it():
    a, b = nn.Dense(2, in_units=3), nn.Dense(2, use_bias=False)
    b.weight = a.weight
    assert b.collect_params()["weight"] is a.weight
    with pytest.raises(ValueError, match="without a bias"):
        b.bias = a.bias


def test_a_block_on_a_reused_path_takes_what_is_there():
    class Pair(nn.Block):
        def __init__(self, params):
            super().__init__(params=params)
            self.w = gb.Parameter((2,), init=gb.init.Normal())
            self.v = self.params.create("v", (2,), init=gb.init.Normal())
            self.dense = nn.Dense(2)

    store = gb.ParameterStore()
    a, b = Pair(store / "pair"), Pair((store / "pair").reuse())
    assert (a.w, a.v, a.dense.weight) == (b.w, b.v, b.dense.weight)
    assert store.names() == ["pair.w", "pair.v", "pair.dense.weight", "pair.dense.bias"]


@both_modes
def test_calls_take_and_return_any_nesting(active):
    net = nn.Sequential(Function(lambda *a, **k: [a, k]), Function(lambda both: {"all": both}))
    net.hybridize(active)
    plain = (None, True, 3, 0.5, "é", 2**70, [()], {"k": [1]})
    args, kwargs = net(plain, np.ones(2, np.float16), self=(gb.ones(1),), n=np.int32(4))["all"]
    assert repr(args[0]) == repr(plain)
    assert (type(args[1]), args[1].dtype) == (gb.Tensor, "float16")
    assert (kwargs["self"][0].tolist(), kwargs["n"]) == ([1], 4)


@both_modes
def test_other_objects_pass_untouched_even_through_containers_and_hooks(active):
    point = collections.namedtuple("Point", "x y")(gb.ones(1), 2)
    record = dataclasses.make_dataclass("Record", ["x"])(gb.ones(1))
    net = nn.Sequential(Function(lambda x: x), nn.Sequential())
    net.register_forward_hook(lambda *_: None)
    net.hybridize(active)
    for thing in (point, record, print, {1: 2}, np.array(["a"]), "\ud800", net):
        assert net(thing) is thing


def test_a_built_in_layer_says_what_it_was_wrongly_given():
    with pytest.raises(TypeError, match=r"0 \(Dense\): it takes a tensor, but was given <range>"):
        nn.Sequential(nn.Dense(2))(range(2))


def test_a_list_that_holds_itself_raises():
    loop = []
    loop.append(loop)
    with pytest.raises(RecursionError):
        nn.Sequential()(loop)


@both_modes
def test_tensor_arguments_are_passed_by_value(active):
    def change(x, items, *, named):
        x += 1
        items[0][0] = 7
        named["y"] *= 2
        return x + items[0] + named["y"]

    block, x = Function(change), gb.ones(1)
    block.hybridize(active)
    assert block(x, [x], named={"y": x}).tolist() == [11]
    assert x.tolist() == [1]


@both_modes
def test_an_exception_crosses_a_container_as_itself(active):
    error = ZeroDivisionError("mine")

    def fail(x):
        raise error

    net = nn.Sequential(nn.ReLU(), Function(fail))
    net.hybridize(active)
    with pytest.raises(ZeroDivisionError) as caught:
        net(gb.ones(1))
    assert caught.value is error
    assert net[0](gb.asarray([-1.0])).tolist() == [0]


def test_a_built_in_layer_can_be_subclassed():
    class Residual(nn.Sequential):
        def forward(self, x):
            return x + super().forward(x)

    class Doubled(nn.Dense):
        def forward(self, x):
            return 2 * super().forward(x)

    net = nn.Sequential(Residual(Doubled(1, weight_init=gb.init.Constant(3.0))))
    assert net(gb.ones(1)).tolist() == [7]
    assert repr(net) == "Sequential(\n  0: Residual(\n    0: Doubled(1 -> 1)\n  )\n)"


def test_sequential_reads_like_a_list():
    net = nn.Sequential(Scale(2))
    net.add(Scale(3), Scale(5))
    net.append(last := Scale(7))
    assert (len(net), net[-1], list(net)[3]) == (4, last, last)
    assert net[1:3](gb.ones(1)).item() == 15
    net[1] = Function(lambda x: x + 1)
    del net[2]
    net.append(Scale(-1))
    assert net(gb.ones(1)).item() == -21
    assert names(net) == ["0.factor", "3.factor", "4.factor"]
    with pytest.raises(IndexError, match="no layer 4 among 4"):
        net[4]
    with pytest.raises(TypeError, match="expected a block"):
        nn.Sequential(gb.relu)


@both_modes
def test_hooks_run_in_order_on_every_call_until_removed(active):
    net, seen = nn.Sequential(nn.ReLU(), Scale(2)), []
    net.hybridize(active)
    handles = [
        net[0].register_forward_pre_hook(lambda block, args: args[0] + 1),
        net[0].register_forward_hook(lambda block, args, y: seen.append((block, args[0].item()))),
        net[1].register_forward_hook(lambda block, args, y: y + 1),
        net[1].register_forward_hook(lambda block, args, y: y * 10),
    ]
    assert [net(gb.asarray(x)).item() for x in (1.0, 2.0)] == [50, 70]
    assert seen == [(net[0], 2), (net[0], 3)]
    for handle in handles * 2:
        handle.remove()
    assert net(gb.ones(1)).item() == 2


def test_hooks_can_see_keywords_and_remove_themselves():
    def once(block, args, kwargs):
        handle.remove()
        return args, {"k": kwargs["k"] + 1}

    block = Function(lambda x, k: x * k)
    handle = block.register_forward_pre_hook(once, with_kwargs=True)
    with block.register_forward_hook(lambda b, a, kwargs, y: (y, kwargs), with_kwargs=True):
        assert block(2, k=3) == (8, {"k": 4})
    assert block(2, k=3) == 6


def test_a_hook_can_take_its_own_layer_out():
    net = nn.Sequential(nn.ReLU(), nn.Dense(1, weight_init=gb.init.Constant(3.0)))
    net[1].register_forward_pre_hook(lambda *_: net.__delitem__(1))
    assert [net(gb.ones(1)).item() for _ in range(2)] == [3, 1]


def test_hybridize_defers_until_it_is_undone():
    def runs_of_a_call():
        before = gb.hybrid.statistics().runs
        net(batch()[0])
        return gb.hybrid.statistics().runs - before

    net = Net()
    net.hybridize()
    assert (runs_of_a_call(), net.body[0].hybridized) == (1, True)
    net.hybridize(False)
    assert (runs_of_a_call(), net.body[0].hybridized) == (0, False)


def test_explain_names_the_block_and_the_line_of_a_cut():
    lines = []

    def branch(x):
        lines.append(inspect.currentframe().f_lineno + 1)
        return x if (x + 1).sum() > 0 else -x

    net = nn.Sequential(nn.Dense(2), nn.Sequential(Function(branch)), nn.ReLU())
    text = net.explain(gb.ones(3))
    assert f"in 1.0 at {__file__}:{lines[0]}" in text
    assert "plan 2" in text


def test_a_child_lives_as_long_as_any_owner():
    first = nn.Sequential(Scale(3))
    second, child = nn.Sequential(first[0]), weakref.ref(first[0])
    del first
    gc.collect()
    assert second(gb.ones(1)).item() == 3
    del second
    assert child() is None


def cycle_through_a_child(net):
    vars(net.body[0])["owner"] = lambda: net


def cycle_through_a_hook(net):
    net.body[2].register_forward_hook(lambda *_: net and None)


def cycle_through_an_initializer(net):
    net.extra = gb.Parameter((1,), init=lambda shape, dtype: net and gb.ones(shape, dtype=dtype))


def cycle_through_a_trainer(net):
    net.trainer = gb.Trainer(net.collect_params(), gb.optim.SGD(lambda step: net and 0.1))


@pytest.mark.parametrize(
    "tie",
    [
        cycle_through_a_child,
        cycle_through_a_hook,
        cycle_through_an_initializer,
        cycle_through_a_trainer,
    ],
)
def test_a_cycle_is_collected(tie):
    def count():
        gc.collect()
        return sum(isinstance(thing, Net) for thing in gc.get_objects())

    before, net = count(), Net()
    tie(net)
    with autograd.record():
        net(batch()[0])
    assert count() == before + 1
    del net
    assert count() == before
