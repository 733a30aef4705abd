"""A hybridized SymbolBlock goes straight to its plan when layouts repeat, and nobody can tell."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn
from models import Function, Net, Scale, batch, bits
from mxnet_files import Graph

CALLS = 6


def warmed(block, *example, **options):
    model = gb.trace(block, *example, **options)
    model.hybridize()
    for _ in range(CALLS):
        model(*example)
    return model


def cuts_short(model, *inputs):
    """The shortcut runs its plan at the call, even within a region."""
    with gb.hybrid.region():
        before = gb.hybrid.statistics().runs
        model(*inputs)
        return gb.hybrid.statistics().runs > before


def test_new_inputs_and_new_weights_give_the_bits_of_the_original():
    net, (x, _) = Net(), batch()
    model = warmed(net, x)
    earlier, expected = model(x), bits(net(x))
    for parameter in net.collect_params().values():
        parameter.set_data(parameter.data * 0.5 + 0.125)
        x = gb.random.normal(x.shape)
        assert cuts_short(model, x)
        assert bits(model(x)) == bits(net(x))
    assert bits(earlier) == expected


def test_views_at_any_offset_and_aliased_inputs():
    net = Function(lambda a, b: ((y := a[1:] * 2 - b[:-1] + a[:-1]), y[::-1], y.sum()))
    rows = gb.random.normal((4, 5))
    model = warmed(net, rows[1], rows[1])
    for pair in [(rows[3], rows[0]), (rows[0], rows[2]), (rows[2], rows[2])]:
        assert cuts_short(model, *pair)
        assert bits(*model(*pair)) == bits(*net(*pair))


def test_neither_a_constant_nor_an_input_is_overwritten():
    model = warmed(Function(lambda x: gb.asarray([1.0, 2.0]) + x + 1), gb.ones(2))
    x = gb.asarray([10.0, 20.0])
    assert cuts_short(model, x)
    assert [model(x).tolist() for _ in range(3)] == [[12, 23]] * 3


def test_other_shapes_strides_and_dtypes_are_checked_and_computed_afresh():
    net, x = nn.Dense(3), gb.random.normal((4, 4))
    model = warmed(net, x, dynamic={"x": {0: "batch"}})
    with pytest.raises(TypeError, match="must be float32"):
        model(x.astype("int32"))
    for other in [x.T, x[:2], x[::-1], x]:
        assert [bits(model(other)) for _ in range(CALLS)] == [bits(net(other))] * CALLS
    net.cast("float64")
    with pytest.raises(TypeError, match="must be float64"):
        model(x)


def test_an_odd_shape_leaves_the_plan_and_a_lasting_one_replaces_it():
    model = warmed(Scale(2), gb.ones(1), dynamic={"x": {0: "batch"}})
    for _ in range(CALLS):
        assert not cuts_short(model, gb.ones(2))
        assert cuts_short(model, gb.ones(1))
    assert [model(gb.ones(2)).tolist() for _ in range(CALLS)] == [[2, 2]] * CALLS
    assert cuts_short(model, gb.ones(2))


def test_shapes_that_take_turns_stop_making_plans():
    model = warmed(Scale(2), gb.ones(1), dynamic={"x": {0: "batch"}})
    turns = [[cuts_short(model, gb.ones(size)) for _ in range(CALLS)] for size in [2, 1] * 3]
    assert turns[-2:] == [[True] * CALLS, [False] * CALLS]


def test_a_pending_input_is_waited_for():
    model = warmed(Scale(3), gb.ones(2))
    assert gb.hybridize(lambda x: model(model(x + 1)))(gb.ones(2)).tolist() == [18, 18]


def test_recording_and_train_mode_go_the_long_way():
    net, (x, _) = Net(), batch()
    model = warmed(net, x)
    with autograd.record(train_mode=False):
        y = model(x)
    y.backward()
    assert net.head.bias.grad.tolist() == [len(x)] * 10
    with autograd.train_mode():
        assert bits(model(x)) != bits(y)


def test_explain_and_the_profiler_still_see_the_steps():
    model = warmed(Scale(), gb.ones(2))
    assert "multiply" in model.explain(gb.ones(2))
    with gb.Profiler() as profiler:
        model(gb.ones(2))
    assert "multiply" in profiler.table()


def test_each_call_draws_once():
    net = Function(lambda x: x + gb.random.normal(2))
    model = gb.trace(net, gb.ones(2))
    model.hybridize()
    results = []
    for block in (net, model):
        gb.random.seed(3)
        results.append([bits(block(gb.ones(2))) for _ in range(CALLS)])
    assert results[0] == results[1]


def test_each_call_updates_once():
    class Counter(Scale):
        def forward(self, x):
            self.factor.set_data(self.factor.data + 1)
            return x * 2

    net = Counter(0)
    warmed(net, gb.ones(1))
    assert net.factor.data.item() == CALLS


def test_values_still_decide_branches_and_errors():
    branch = Function(lambda x: gb.cond(x.sum() > 0, lambda: x * 2, lambda: x * 3))
    assert warmed(branch, gb.ones(1))(-gb.ones(1)).item() == -3
    model = warmed(nn.Embedding(3, 2), gb.asarray([2]))
    with pytest.raises(IndexError):
        model(gb.asarray([3]))


TABLE = np.arange(12, dtype="float32").reshape(4, 3)


def taker(function, *example):
    return warmed(Function(lambda *ids: function(gb.asarray(TABLE), *ids)), *example)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_the_plan_checks_the_indices_of_each_call(dtype):
    model = taker(lambda table, ids: table[ids], gb.zeros(2, dtype=dtype))
    signed = dtype.startswith("int")
    good, bad = ([-4, 3], [4, -5]) if signed else ([3, 1], [4, np.iinfo(dtype).max])
    for stray in bad:
        with pytest.raises(IndexError, match=f"index {stray} is out of range"):
            model(np.array([0, stray], dtype))
        assert cuts_short(model, np.array(good, dtype))
        assert model(np.array(good, dtype)).tolist() == TABLE[good].tolist()


def test_indices_that_the_plan_computes_are_checked_in_turn():
    model = taker(lambda table, i: table[table[i, 0].astype("int32") - 1] + 1, gb.asarray([0]))
    assert cuts_short(model, gb.asarray([1]))
    assert model(gb.asarray([1])).tolist() == [[7, 8, 9]]
    for first, stray in [(10**12, 10**12), (2, 5)]:
        with pytest.raises(IndexError, match=f"index {stray} is out of range"):
            model(gb.asarray([first]))


def test_the_same_indices_are_checked_against_each_axis():
    model = taker(lambda table, i: table[i].sum() + table[:, i].sum(), gb.asarray([0]))
    assert cuts_short(model, gb.asarray([2]))
    assert model(gb.asarray([2])).item() == TABLE[2].sum() + TABLE[:, 2].sum()
    with pytest.raises(IndexError, match="axis 1 of size 3"):
        model(gb.asarray([3]))


def test_a_write_by_indices_is_checked_and_spares_its_input():
    def overwrite(x, ids):
        x[ids] = 5
        return x

    x = gb.zeros(3)
    model = warmed(Function(overwrite), x, gb.asarray([0]))
    with pytest.raises(IndexError):
        model(x, gb.asarray([3]))
    assert cuts_short(model, x, gb.asarray([1]))
    assert (model(x, gb.asarray([2])).tolist(), x.tolist()) == ([0, 0, 5], [0, 0, 0])


def test_indices_may_have_any_strides():
    ids = np.array([[0, 1, 2], [3, 2, 0]])
    for view in [lambda i: i.T, lambda i: i[:, ::-2], lambda i: i[1], lambda i: i[1, 0]]:
        model = taker(lambda table, i, view=view: table[view(i)], np.zeros_like(ids))
        assert model(ids).tolist() == TABLE[view(ids)].tolist()
        with pytest.raises(IndexError):
            model(ids + 4)


def test_an_embedding_still_refuses_negative_ids():
    model = warmed(nn.Embedding(3, 2), gb.asarray([2]))
    assert cuts_short(model, gb.asarray([1]))
    with pytest.raises(IndexError, match="must be from 0 to 2, but one is -1"):
        model(gb.asarray([-1]))


def test_an_input_may_be_returned_as_it_is():
    model = warmed(Function(lambda x: (x, x + 1)), gb.ones(1))
    assert [y.item() for y in model(gb.full(1, 5.0))] == [5, 6]


def test_a_custom_operator_runs_once_a_call():
    calls = []

    def count(operands, _attributes):
        calls.append(None)
        return [operands[0] * len(calls)]

    graph = Graph().add("Custom", "out", "data", op_type="count")
    model = nn.SymbolBlock.imports(graph.json(), custom_operators={"count": count})
    model.hybridize()
    assert [model(gb.ones(1)).item() for _ in range(CALLS)] == list(range(1, CALLS + 1))


def test_another_simd_target_gets_another_plan():
    net, (x, _) = Net(), batch()
    model = warmed(net, x)
    try:
        for target in gb.simd_targets():
            gb.set_simd_target(target.name)
            assert [bits(model(x)) for _ in range(CALLS)] == [bits(net(x))] * CALLS
            assert cuts_short(model, x)
    finally:
        gb.set_simd_target(gb.simd_targets()[0].name)


def test_threads_get_their_own_results():
    model = warmed(Scale(2), gb.ones(64))
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda i: model(np.full(64, i, "float32")).sum().item(), range(400))
        assert list(sums) == [128 * i for i in range(400)]
