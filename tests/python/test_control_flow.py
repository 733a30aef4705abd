"""cond, while_loop and scan against Python's own `if`, `while` and `for`, in every mode."""

import collections
import itertools
import json
import types

import numpy as np
import pytest
import safetensors.numpy

import glueball as gb
from glueball import autograd, nn
from models import Function, bits, values


def plain_cond(predicate, if_true, if_false):
    return if_true() if predicate else if_false()


def plain_while_loop(condition, body, state, max_iterations=None):
    rounds = 0
    while rounds != max_iterations and condition(state):
        state, rounds = body(state), rounds + 1
    return state


def plain_scan(body, state, sequence, axis=0, reverse=False):
    items, order = gb.unstack(sequence, axis=axis), slice(None, None, -1 if reverse else 1)
    outputs = []
    for item in items[order]:
        state, output = body(state, item)
        outputs.append(output)
    return state, gb.stack(outputs[order], axis=axis)


PLAIN = types.SimpleNamespace(cond=plain_cond, while_loop=plain_while_loop, scan=plain_scan)


class Model(nn.Block):
    """`program(self, flow, x, n)`, where `flow` is the library or `PLAIN`."""

    def __init__(self, program, flow):
        super().__init__()
        self.program, self.flow = program, flow
        gb.random.seed(3)
        self.dense = nn.Dense(3, in_units=3)
        self.norm = nn.BatchNorm(in_channels=3)
        self.drop = nn.Dropout(0.25)

    def layers(self, x):
        return gb.tanh(self.drop(self.norm(self.dense(x))))

    def forward(self, x, n):
        return self.program(self, self.flow, x, n)


def branches(net, flow, x, n):
    shared = gb.sin(x[0])
    chosen = flow.cond(n > 1, lambda: net.layers(shared) * shared, lambda: shared + x[-1])
    return net.layers(chosen) + shared


def branches_of_two_sizes(net, flow, x, n):
    chosen = flow.cond(n > 1, lambda: net.dense(x[0])[:, :2], lambda: x[0] * x[0])
    return gb.reshape(chosen, (chosen.shape[0] * chosen.shape[1],)) / chosen.shape[1]


def counted_loop(net, flow, x, n):
    first = net.layers(x[0])
    stale = net.norm.running_mean.data

    def body(state):
        return state[0] + 1, net.layers(state[1]) * first + stale

    _, last = flow.while_loop(lambda state: state[0] < n, body, (gb.asarray(0), first))
    return net.layers(last) + net.norm.running_mean.data


def limited_loop(net, flow, x, n):
    def condition(state):
        return gb.sum(x[state[0]]) < 100 * n - 50

    def body(state):
        return state[0] + 1, gb.tanh(net.dense(state[1]) + x[state[0]])

    return flow.while_loop(condition, body, (gb.asarray(0), x[0]), max_iterations=x.shape[0])[1]


def growing_loop(net, flow, x, n):
    def body(state):
        rows = state[1]
        return state[0] + 1, gb.concat([rows, net.dense(rows[-1:]) / rows.shape[0]])

    rows = flow.while_loop(lambda state: state[0] < n, body, (gb.asarray(0), x[0, :1]))[1]
    return rows * rows.shape[0]


def random_loop(net, flow, x, n):
    return flow.while_loop(lambda _: gb.random.uniform(()) < 0.2 * n, net.layers, gb.cos(x[0]))


def scanned(net, flow, x, n):
    def body(state, item):
        state = net.layers(state + item)
        return state, state * item

    last, outputs = flow.scan(body, gb.zeros(x.shape[1:]), x)
    return outputs + last


def scanned_backwards_with_outer_sizes(net, flow, x, n):
    steps, batch = x.shape[1], x.shape[0]

    def body(state, item):
        flat = gb.reshape(net.dense(item), (batch * 3,))
        return gb.tanh(state + flat / steps), gb.reshape(state, (batch, 3))

    last, outputs = flow.scan(body, gb.ones(batch * 3), x, axis=1, reverse=True)
    return gb.reshape(outputs, (steps, batch * 3)) * last


def nested(net, flow, x, n):
    def inner(state):
        i, h = state
        return i + 1, flow.cond(i % 2 == 1, lambda: net.layers(h), lambda: h * x[0])

    def outer(state, item):
        _, state = flow.while_loop(lambda s: s[0] < n, inner, (gb.asarray(0), state + item))
        return state, state

    return flow.cond(n < 4, lambda: flow.scan(outer, x[0], x)[1], lambda: net.dense(x))


def paused_within(net, flow, x, n):
    def body(state, item):
        with autograd.pause():
            scale = gb.cos(state)
        return state * scale + item * item.detach(), state

    return net.dense(flow.scan(body, x[0], x)[1])


PROGRAMS = [
    branches,
    branches_of_two_sizes,
    counted_loop,
    limited_loop,
    growing_loop,
    random_loop,
    scanned,
    scanned_backwards_with_outer_sizes,
    nested,
    paused_within,
]
DYNAMIC = {"x": {0: "steps", 1: "batch"}}


def sequence(steps, batch, features=3):
    return gb.random.normal((steps, batch, features), generator=gb.random.Generator(steps))


def outcome(block, x, *others):
    """The bits of outputs, two orders of gradient, the next draw and the state, in both modes."""
    found = []
    for train_mode in (False, True):
        gb.random.seed(1)
        leaf = x.detach()
        leaf.attach_grad()
        with autograd.record(train_mode=train_mode):
            y = block(leaf, *others)
            y = y if isinstance(y, gb.Tensor) else gb.concat([y[0], *y[1]], axis=None)
            (slope,) = autograd.grad(gb.sum(y * y), [leaf], create_graph=True)
            total = gb.sum(slope * slope) + gb.sum(y)
        total.backward()
        grads = [p.grad for _, p in sorted(block.collect_params().items()) if p.grad is not None]
        found.append((bits(y, slope, leaf.grad, *grads, gb.random.uniform(())), values(block)))
    return found


def exported(block, path, *example, **options):
    block.export(path, *example, **options)
    return nn.SymbolBlock.imports(path)


def metadata_in(path):
    with safetensors.safe_open(path, "numpy") as file:
        return file.metadata()


def graph_in(path):
    return json.loads(metadata_in(path)["glueball.graph"])


@pytest.mark.parametrize("example", [0, 2])
@pytest.mark.parametrize("program", PROGRAMS)
def test_every_mode_has_the_bits_of_plain_python(program, example, tmp_path):
    inputs, path = (sequence(2, 4), gb.asarray(example)), tmp_path / "m.glueball"
    hybridized = Model(program, gb)
    hybridized.hybridize()
    imported = exported(Model(program, gb), path, *inputs, dynamic=DYNAMIC)
    again = exported(imported, tmp_path / "again.glueball", *inputs, dynamic=DYNAMIC)
    again.hybridize()
    traced = gb.trace(Model(program, gb), *inputs, dynamic=DYNAMIC)
    blocks = [Model(program, gb), hybridized, traced, imported, again]
    plain = Model(program, PLAIN)
    for steps, batch, n in [(2, 4, 2), (1, 2, 0), (5, 3, 3), (3, 5, 4), (4, 2, 1)]:
        expected = outcome(plain, sequence(steps, batch), gb.asarray(n))
        for block in blocks:
            assert outcome(block, sequence(steps, batch), gb.asarray(n)) == expected


@pytest.mark.parametrize("program", [branches_of_two_sizes, growing_loop])
def test_sizes_that_values_decide_stay_open_without_dynamic_axes(program):
    x = sequence(2, 4)
    traced = gb.trace(Model(program, gb), x, gb.asarray(0))
    assert bits(traced(x, gb.asarray(3))) == bits(Model(program, PLAIN)(x, gb.asarray(3)))


@pytest.mark.parametrize("example_steps", [0, 2])
def test_a_scan_of_no_steps_gives_empty_outputs_and_has_no_effect(example_steps):
    net = Model(scanned, gb)
    traced = gb.trace(net, sequence(example_steps, 4), 0, dynamic=DYNAMIC)
    before = values(net)
    gb.random.seed(1)
    first_draw = gb.random.uniform(()).item()
    for block in (net, traced, gb.hybridize(net)):
        gb.random.seed(1)
        with autograd.record():
            assert block(sequence(0, 5), 0).shape == (0, 5, 3)
        assert (gb.random.uniform(()).item(), values(net)) == (first_draw, before)
    assert bits(traced(sequence(3, 2), 0)) == bits(Model(scanned, PLAIN)(sequence(3, 2), 0))


def test_the_branch_not_taken_may_be_one_that_would_fail_or_never_end():
    def guarded(table, i):
        def look_up():
            top = gb.while_loop(lambda k: k != 3, lambda k: k + 1, i)
            return table[i] + gb.embedding(i, table[:, None])[0] + top

        return gb.cond(i < 3, look_up, lambda: -table[0])

    table = gb.asarray([1.0, 2.0, 4.0])
    traced = gb.trace(Function(guarded), table, gb.asarray(7))
    assert [traced(table, gb.asarray(i)).item() for i in (2, 9)] == [11, -1]
    with pytest.raises(IndexError):
        traced(table, gb.asarray(-4))


def test_any_nesting_is_carried_and_numbers_become_tensors():
    pair = collections.namedtuple("Pair", "total count")

    def body(state, items):
        total, count = state["sums"]
        return {"none": None, "sums": [total + items["a"], count + 1]}, (items["b"][0] * 2, None)

    sequences = {"a": gb.asarray([1.0, 2.0]), "b": [gb.asarray([3, 4])]}
    state, (doubled, nothing) = gb.scan(body, {"sums": pair(0.0, 0), "none": None}, sequences)
    assert (state["sums"].total.item(), state["sums"].count.item()) == (3, 2)
    assert (state["none"], doubled.tolist(), nothing) == (None, [6, 8], None)
    assert gb.cond(False, lambda: 1, lambda: 2).item() == 2


def once(body):
    return lambda x: gb.while_loop(lambda _: True, body, x, max_iterations=1)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: gb.cond(x[0], list, list), TypeError, "predicate must be a bool, not float32"),
        (lambda x: gb.cond(x > 0, list, list), ValueError, r"one bool, but has the shape \(2,\)"),
        (lambda x: gb.cond(True, x, x), TypeError, "if_true must be a function, not a Tensor"),
        (lambda x: gb.cond(True, object, object), TypeError, "cannot carry a object"),
        (once(lambda x: x > 0), TypeError, "float32 in the state, but bool in the state that"),
        (once(gb.sum), ValueError, r"\(2,\) in the state, but \(\) in .*ranks must be equal"),
        (once(lambda x: [x, x]), TypeError, r"nested as tensor, but .* as \[tensor, tensor\]"),
        (lambda x: gb.while_loop(gb.sum, gb.sin, x), TypeError, "condition must be a bool"),
        (lambda x: gb.while_loop(gb.any, gb.sin, x, max_iterations=-1), ValueError, "negative"),
        (lambda x: gb.scan(max, x, []), ValueError, "at least one sequence"),
        (lambda x: gb.scan(max, x, [x, x[1:]]), ValueError, "sequence 1 has 1 steps"),
        (lambda x: gb.scan(gb.add, x, x), TypeError, r"must return \(state, outputs\), not tensor"),
        (
            lambda x: gb.scan(lambda s, _: (gb.concat([s, s]), s), x, x),
            ValueError,
            r"\(2,\) in the first step's output, but \(4,\) in a later",
        ),
    ],
)
def test_a_mistake_raises_the_same_error_in_every_mode(function, error, message):
    for call in (function, gb.hybridize(function), lambda x: gb.trace(Function(function), x)):
        with pytest.raises(error, match=message):
            call(gb.ones(2))


@pytest.mark.parametrize(
    ("other", "error", "message"),
    [
        (lambda x: x > 0, TypeError, "float32 in the result of if_true, but bool in that of"),
        (gb.sum, ValueError, "the ranks must be equal"),
        (lambda x: {"x": x}, TypeError, "if_true is nested as tensor, but that of if_false as {"),
    ],
)
def test_a_trace_refuses_branches_that_disagree(other, error, message):
    with pytest.raises(error, match=message):
        gb.trace(Function(lambda x: gb.cond(x[0] > 0, lambda: x, lambda: other(x))), gb.ones(2))


def test_a_trace_refuses_what_a_graph_would_get_wrong():
    def leaking(x):
        seen = []
        gb.scan(lambda _, item: (None, seen.append(item * 2)), None, x)
        return seen[-1]

    def deep(x, depth=17):
        return gb.cond(x[0] > 0, lambda: deep(x, depth - 1), lambda: x) if depth else x

    def counting(x):
        steps = itertools.count()
        return gb.scan(lambda _, item: (None, item * next(steps)), None, x)[1]

    for function, message in [
        (counting, "something else in each round"),
        (leaking, "outside the branch or the loop that made it"),
        (deep, "more than 16 deep"),
        (lambda x: x if x[0] > 0 else -x, "cond, while_loop or scan"),
    ]:
        with pytest.raises(gb.Error, match=message):
            gb.trace(Function(function), gb.ones(2))


def test_shapes_are_inferred_unless_values_decide_them():
    def output_shape(program):
        traced = gb.trace(Model(program, gb), sequence(2, 4), gb.asarray(2), dynamic=DYNAMIC)
        return traced.symbol.infer_shape(x=(7, 5, 3))[1]

    assert output_shape(nested) == [(7, 5, 3)]
    assert output_shape(counted_loop) == [(5, 3)]
    assert output_shape(growing_loop) == [None]


def test_an_imported_loop_casts_and_leaves_frozen_state_alone():
    x, n = sequence(3, 4), gb.asarray(2)
    blocks = Model(nested, PLAIN), gb.trace(Model(nested, gb), x, n)
    for block in blocks:
        block.cast("float64")
        block.collect_params()["norm.running_mean"].frozen = True
    first, second = (outcome(block, x.astype("float64"), n) for block in blocks)
    assert first == second


@pytest.mark.parametrize("layout", ["TNC", "NTC"])
@pytest.mark.parametrize("layer", [nn.RNN, nn.LSTM, nn.GRU])
def test_a_recurrent_layer_exports_for_any_length_and_batch(layer, layout, tmp_path):
    net = layer(4, layers=2, bidirectional=True, dropout=0.25, layout=layout)
    time_axis, path = layout.index("T"), tmp_path / "m.glueball"

    def inputs(*shape):
        lengths = np.arange(shape[1 - time_axis]) * 2 % (shape[time_axis] + 1)
        return sequence(*shape), None, gb.asarray(lengths)

    dynamic = {"x": {time_axis: "steps", 1 - time_axis: "batch"}, "lengths": {0: "batch"}}
    imported = exported(net, path, *inputs(2, 3), dynamic=dynamic)
    operators = [node["op"] for node in graph_in(path)["predict"]["nodes"]]
    assert operators.count("lstm" if layer is nn.LSTM else "scan") == 4
    for shape in [(2, 3), (1, 1), (7, 5)]:
        assert outcome(imported, *inputs(*shape)) == outcome(net, *inputs(*shape))


def test_a_cut_keeps_a_loop_that_updates_what_it_uses():
    class Counter(nn.Block):
        def __init__(self):
            super().__init__()
            self.count = gb.Parameter((), init=gb.init.Constant(0.0), kind="state")

        def step(self, state, item):
            self.count.update_state(self.count.data + item)
            return state, None

        def forward(self, x):
            before = self.count.data * 1
            return before, gb.scan(self.step, x, x)[0]

    x = gb.asarray([1.0, 2.0])
    first = gb.trace(Counter(), x).cut(["output.0"])
    assert [first(x).item() for _ in range(3)] == [0, 3, 6]


def nested_too_deep(node):
    for _ in range(16):
        inner = json.loads(json.dumps(node)) | {"inputs": ["$0", "$1"]}
        node["subgraphs"][0]["nodes"] = [inner]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda node: node["attributes"].update(states=3), "its attributes do not fit"),
        (lambda node: node["attributes"].update(updates=-1), "its attributes do not fit"),
        (lambda node: node["attributes"].update(unroll=2), "the attribute 'unroll' of scan"),
        (lambda node: node.update(outputs=2), "has 1 results, but must have 2"),
        (lambda node: node.update(subgraphs=[]), "scan has 1 subgraphs, not 0"),
        (lambda node: node.pop("subgraphs"), "subgraphs"),
        (lambda node: node["subgraphs"][0].update(result={"tensor": "%1"}), "may use only"),
        (lambda node: node["subgraphs"][0].update(result={"tensor": "$2"}), "may use only"),
        (lambda node: node["subgraphs"][0].update(result={"tensor": 0.5}), "may use only"),
        (lambda node: node["subgraphs"][0]["nodes"][0].update(inputs=["%0", "$0"]), "may use only"),
        (nested_too_deep, "nested more than 16 deep"),
    ],
)
def test_a_file_with_a_malformed_loop_is_refused(edit, message, tmp_path):
    path = tmp_path / "m.glueball"
    Function(lambda x: gb.scan(lambda s, item: (s + item, None), x, x)[0]).export(path, gb.ones(2))
    metadata, graph = metadata_in(path), graph_in(path)
    edit(graph["predict"]["nodes"][0])
    safetensors.numpy.save_file({}, path, metadata | {"glueball.graph": json.dumps(graph)})
    with pytest.raises(gb.errors.FormatError, match=message):
        nn.SymbolBlock.imports(path)
