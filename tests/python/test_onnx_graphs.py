"""What the ONNX reader makes of a graph: parameters, shapes, control flow and fused functions."""

import numpy as np
import pytest

import glueball as gb
from glueball import autograd
from onnx_graphs import arrays, check, floats, load, parse


def check_every_mode(model, dynamic, *calls):
    """Eager, hybridized, and traced at the first call, it agrees with ONNX Runtime at each."""
    block, hybrid = load(model), load(model)
    hybrid.hybridize()
    traced = gb.trace(block, *calls[0], dynamic=dynamic)
    for inputs in calls:
        check(block, model, *inputs)
        for other in [hybrid, traced]:
            np.testing.assert_equal(arrays(other(*inputs)), arrays(block(*inputs)))
    return hybrid, traced


def test_only_weights_are_trained():
    model = parse(
        """g (float[1, 2, 2, 2] x) => (y) {
            beta = Identity(mean)
            a = BatchNormalization(x, gamma, beta, mean, gamma)
            b = Mul(a, half)  c = Mul(b, mask)
            scales = Concat<axis = 0>(front, back)
            y = Resize(c, "", scales) }""",
        gamma=np.float32([1, 2]),
        mean=floats(2),
        half=np.float32(0.5),
        mask=np.tri(2, dtype="f4"),
        front=np.float32([1, 1]),
        back=np.float32([2, 2]),
    )
    block, x = load(model), floats(1, 2, 2, 2)
    check(block, model, x)
    assert block.symbol.list_arguments() == ["x", "gamma", "beta"]
    assert block.symbol.list_auxiliary_states() == ["mean", "gamma_3"]
    with autograd.record():
        y = block(x)
    y.backward()
    # Each of the three elements under the mask is halved, and then repeated four times.
    assert block.collect_params()["beta"].grad.tolist() == [6, 6]


def test_constants_are_folded_unless_they_grow():
    model = parse(
        """g (float[2] x) => (y, huge) { a = Constant<value_floats = [1.0, 4.0]>()  b = Sqrt(a)
            y = Add(x, b)  huge = ConstantOfShape(size) }""",
        size=[2**40],
    )
    drawing = load(model).symbol.to_dot()
    assert "Sqrt" not in drawing
    assert "ConstantOfShape" in drawing
    assert load(model, outputs=["b"])().tolist() == [1, 2]


def test_axes_of_one_name_have_one_size():
    block = load(parse("g (float[n] a, float[n] b) => (y) { y = Add(a, b) }"))
    with pytest.raises(ValueError, match="the axis 'n'"):
        block(floats(1), floats(2))


def test_shape_arithmetic_cuts_no_graph_and_stays_symbolic():
    model = parse(
        """g (float[batch, steps, 4] x) => (y) {
            h = Relu(x)  shape = Shape(h)
            batch = Gather(shape, zero)  first = Unsqueeze(batch, axes)
            steps = Gather(shape, one)  twice = Mul(steps, two)  second = Unsqueeze(twice, axes)
            wanted = Concat<axis = 0>(first, second, rest)  r = Reshape(h, wanted)
            length = Shape(wanted)  ones = ConstantOfShape<value = int64[1] {1}>(length)
            open = Equal(wanted, rest)  full = Where(open, ones, wanted)
            places = Range(zero, twice, one)  rows = Gather(table, places)  e = Expand(rows, full)
            y = Add(r, e) }""",
        zero=0, one=1, two=2, axes=[0], rest=[-1], table=floats(20, 2),
    )  # fmt: skip
    calls = [floats(1, 1, 4)], [floats(3, 5, 4)]
    hybrid, traced = check_every_mode(model, {"x": {0: "batch", 1: "steps"}}, *calls)
    assert "plan 2" not in hybrid.explain(*calls[1])
    assert "as_size" not in traced.symbol.to_dot()


def test_functions_take_attributes_defaults_and_absent_inputs():
    model = parse("""g (float[3] x) => (y) { a = local.Outer<slope = 0.5>(x)  y = local.Outer(a) }
        <domain: "local", opset_import: ["" : 18, "local" : 1]>
        Outer <slope: float = 0.25> (x) => (y) { y = local.Inner<alpha: float = @slope>(x) }
        <domain: "local", opset_import: ["" : 18]>
        Inner <alpha> (x, low) => (y) { a = LeakyRelu<alpha: float = @alpha>(x)  y = Clip(a, low) }
    """)
    assert load(model)(np.float32([-8, 0, 8])).tolist() == [-1, 0, 8]


def test_a_branch_uses_and_trains_what_is_outside_it():
    model = parse(
        """g (bool c, float[n] x) => (y) { y = If(c) <
            then_branch = a () => (float[n] p) { p = Mul(h, w) },
            else_branch = b () => (float[n] q) { q = Neg(h) }>
            h = Relu(x) }""",
        w=floats(1),
    )
    calls = [np.array(True), floats(2)], [np.array(False), floats(3)]
    block, _ = check_every_mode(model, {"x": {0: "n"}}, *calls)
    with autograd.record():
        y = block(np.array(True), np.float32([1, 2]))
    y.backward()
    assert block.collect_params()["w"].grad.tolist() == [3]


def test_a_loop_ends_by_its_count_or_its_condition():
    model = parse(
        """g (int64 most, bool go, float[2] x) => (last, all) { last, all = Loop(most, go, x) <
            body = b (int64 i, bool c, float[2] v) => (bool more, float[2] next, float[2] row) {
                more = Less(i, three)  next = Add(v, x)  row = Neg(next) }> }""",
        three=3,
    )
    calls = [[np.array(most), np.array(True), floats(2)] for most in [2, 9, 0]]
    check_every_mode(model, {}, *calls)


def test_a_scan_follows_its_axes_and_directions():
    model = parse("""g (float[2] s, float[2, n] x) => (last, all) { last, all = Scan(s, x) <
        num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
        scan_output_axes = [-1], body = b (float[2] v, float[2] item) => (float[2] t, float[2] row)
            { t = Add(v, item)  row = Neg(t) }> }""")
    check_every_mode(model, {"x": {1: "n"}}, [floats(2), floats(2, 3)], [floats(2), floats(2, 5)])


ERF = "a = Div(x, root)  b = Erf(a)  c = Add(b, one)"
TANH = """p = Pow(x, three)  q = Mul(p, cubic)  r = Add(x, q)  a = Mul(slope, r)  b = Tanh(a)
    c = Add(one, b)"""
NORM = """m = ReduceMean<axes = [-1]>(x)  c = Sub(x, m)  p = Pow(c, two)
    v = ReduceMean<axes = [-1]>(p)  e = Add(v, tiny)  s = Sqrt(e)  n = Div(c, s)"""
SCORES = "k = Transpose<perm = [0, 2, 1]>(x)  s = MatMul(x, k)  c = Div(s, two)"
MIX = "p = Softmax<axis = 2>(m)  y = MatMul(p, x)"
GUARDED = """p = Softmax<axis = -1>(m)  n = IsNaN(p)  zero = Constant<value = float[1] {0}>()
    w = Where(n, zero, p)  y = MatMul(w, x)"""
NUMBERS = {"root": 2**0.5, "one": 1, "two": 2, "three": 3, "half": 0.5, "tiny": 1e-3, "low": -3e38}
NUMBERS |= {"cubic": 0.044715, "slope": (2 / np.pi) ** 0.5}


@pytest.mark.parametrize(
    ("body", "function"),
    [
        (ERF + " d = Mul(x, c)  y = Mul(d, half)", "Gelu"),
        (ERF + " d = Mul(half, c)  y = Mul(x, d)", "Gelu"),
        (ERF + " d = Mul(x, c)  y = Mul(d, two)", None),
        (TANH + " d = Mul(x, half)  y = Mul(d, c)", "Gelu"),
        (NORM + " g = Mul(n, row)  y = Add(row, g)", "LayerNormalization"),
        (NORM + " g = Mul(n, square)  y = Add(g, x)", "LayerNormalization"),
        (NORM.replace("Pow(c", "Pow(x") + " y = Mul(n, row)", None),
        (SCORES + " m = Add(c, square) " + MIX, "Attention"),
        (SCORES + " m = Where(causal, c, low) " + MIX, "Attention"),
        (SCORES + " m = Add(c, square) " + MIX.replace("2", "1"), "Attention"),
        (SCORES + " m = Add(c, square) " + GUARDED, "Attention"),
        (SCORES + " m = Tanh(c) " + MIX, None),
    ],
)
def test_decomposed_functions_are_recognised_and_their_parts_remain(body, function):
    values = {name: np.float32(value) for name, value in NUMBERS.items()}
    values |= {"row": floats(4), "square": floats(4, 4), "causal": np.tri(4, dtype=bool)}
    model, both = (
        parse(f"g (float[batch, 4, 4] x) => ({outputs}) {{ {body} }}", 11, **values)
        for outputs in ["y", "y, c"]
    )
    x = floats(2, 4, 4)
    block, _ = check_every_mode(model, {"x": {0: "batch"}}, [floats(1, 4, 4)], [x])
    drawing = block.symbol.to_dot()
    found = [name for name in ["Gelu", "LayerNormalization", "Attention"] if name in drawing]
    assert found == ([function] if function else [])
    check(load(both), both, x)
    check(block.cut(["y", "c"]), both, x)
