"""What MXNet cannot vouch for in the tensor rows: dynamic axes, distributions and bad graphs."""

import math

import numpy as np
import pytest

import glueball as gb
from glueball import nn
from mxnet_oracle import Given, Op, Uniform


def block_of(case):
    symbol = gb.symbol.load(case.json(1).encode())
    return nn.SymbolBlock(symbol, [gb.symbol.var(name) for name in case.variables])


def result_of(case):
    return block_of(case)(*(np.float32(array) for array in case.arrays().values())).numpy()


X = Uniform((2, 6, 4))
LABELS = Op("argmax", X, axis=-1)


@pytest.mark.parametrize(
    "case",
    [
        Op("Reshape", X, shape=(-3, -4, 2, -1)),
        Op("Reshape", X, shape=(0, -4, -1, 2, 0)),
        Op("_npx_reshape", X, newshape=(-2, -1), reverse=True),
        Op("reshape_like", Op("Flatten", X), X),
        Op("elemwise_add", Op("sum", X, axis=1), Op("_ones", shape=(0, 4))),
        Op("Concat", X, Op("_ones", shape=(0, 1, 4)), X, num_args=3),
        Op("stack", X, X, num_args=2, axis=1),
        Op("relu", Op("SliceChannel", X, num_outputs=2)[1]),
        Op("relu", Op("_split_v2", X, indices=(), sections=4)[1]),
        Op("slice", X, begin=(None, -3), end=(None, None)),
        Op("slice_axis", X, axis=1, begin=1, end=3),
        Op("slice_like", Op("tile", X, reps=(2, 2, 1)), X),
        Op("broadcast_like", Op("mean", X, axis=1, keepdims=True), X),
        Op("broadcast_axis", Op("expand_dims", X, axis=1), axis=1, size=3),
        Op("repeat", Op("reverse", X, axis=1), repeats=2, axis=1),
        Op("space_to_depth", Op("expand_dims", X, axis=1), block_size=2),
        Op("Pad", X, mode="reflect", pad_width=(0, 0, 1, 2, 0, 0)),
        Op("_contrib_arange_like", X, axis=1),
        Op("_contrib_div_sqrt_dim", Op("batch_dot", X, X, transpose_b=True)),
        Op("shape_array", X),
        Op("size_array", X),
        Op("ones_like", X),
        Op("take", X, Op("_arange", start=20), axis=1),
        Op("pick", X, LABELS),
        Op("one_hot", LABELS, depth=4),
        Op("topk", X, axis=1, k=0, ret_typ="value"),
        Op("topk", X, k=2, ret_typ="mask"),
        Op("dot", X, Op("_eye", N=4)),
        Op("where", Op("max", X, axis=0, exclude=True), X, Op("zeros_like", X)),
    ],
    ids=lambda case: case.name,
)
def test_a_row_traces_with_dynamic_axes(case):
    block = block_of(case)
    random = np.random.default_rng(0)
    example = random.random((2, 6, 4), "float32")
    traced = gb.trace(block, example, dynamic={"x0": {0: "batch", 1: "length"}})
    for shape in [(5, 10, 4), (3, 4, 4), (1, 6, 4)]:
        x = random.random(shape, "float32")
        np.testing.assert_array_equal(traced(x).numpy(), block(x).numpy(), strict=True)


@pytest.mark.parametrize(
    "between",
    [
        lambda w: Op("_mul_scalar", w, scalar=0.5, is_int=False),
        lambda w: Op("transpose", Op("exp", w)),
        lambda w: Op("sum", w, axis=0),
    ],
)
def test_an_input_dtype_reaches_a_weight_that_states_another(between):
    case = Op("broadcast_add", X, between((4, 4)))
    symbol = gb.symbol.load(case.json(1, {"x1": "float32"}).encode())
    assert [str(dtype) for dtype in symbol.infer_type(x0="float16")[0]] == ["float16"] * 2


COUNT = 20_000


@pytest.mark.parametrize(
    ("case", "mean", "deviation"),
    [
        (Op("_random_uniform", low=2, high=5, shape=COUNT), 3.5, math.sqrt(0.75)),
        (Op("_random_normal", loc=2, scale=5, shape=COUNT), 2, 5),
        (Op("_random_exponential", lam=4, shape=COUNT), 0.25, 0.25),
        (Op("_random_randint", low=2, high=5, shape=COUNT), 3, math.sqrt(2 / 3)),
        (Op("_random_normal_like", (COUNT,), loc=-1, scale=2), -1, 2),
        (Op("_sample_uniform", Given([2]), Given([5]), shape=COUNT), 3.5, math.sqrt(0.75)),
        (Op("_sample_normal", Given([2]), Given([5]), shape=COUNT), 2, 5),
        (Op("_sample_multinomial", Given([0.2, 0, 0.8]), shape=COUNT), 1.6, 0.8),
        (Op("_npi_normal", Given([5]), loc=2, scale=None, size=COUNT), 2, 5),
        (Op("_npi_uniform", low=2, high=5, size=COUNT), 3.5, math.sqrt(0.75)),
    ],
)
def test_a_sampler_has_the_stated_distribution(case, mean, deviation):
    gb.random.seed(0)
    draws = result_of(case)
    assert draws.mean() == pytest.approx(mean, abs=4 * deviation / math.sqrt(COUNT))
    assert draws.std() == pytest.approx(deviation, rel=0.04)


def test_shuffle_reorders_whole_rows():
    rows = np.arange(40).reshape(20, 2).tolist()
    shuffled = result_of(Op("_shuffle", Given(rows))).tolist()
    assert shuffled != rows
    assert sorted(shuffled) == rows


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Op("Reshape", X, shape=(0, 0, 0, 0)), "cannot apply the codes"),
        (Op("Reshape", X, shape=(0, -4, 0, -1)), "cannot apply the codes"),
        (Op("Reshape", X, shape=(0, -4, 4, -1, 0)), "cannot apply the codes"),
        (Op("Reshape", X, shape=(-4, 2)), "cannot apply the codes"),
        (Op("Reshape", X), "'shape' is missing"),
        (Op("reshape_like", X, X, lhs_begin=5), "has no axes from 5"),
        (Op("elemwise_add", X, (4,)), "tensors of one shape"),
        (Op("expand_dims", X, axis=2**32), "must be an axis"),
        (Op("slice", X, begin=(0, 0), end=(1,)), "as long as 'begin'"),
        (Op("slice_axis", X, axis=1, begin=0, end=7), "ends before 7"),
        (Op("slice_like", X, (3, 1, 1)), "cannot cut axis 0"),
        (Op("SliceChannel", X, num_outputs=10**9), "outputs"),
        (Op("depth_to_space", X, block_size=2), "4 axes"),
        (Op("depth_to_space", X, block_size=0), "block_size"),
        (Op("_arange", start=0, stop=1e30), "within reach"),
        (Op("_arange", start=0, stop=1, step=0), "other than 0"),
        (Op("_arange", start=0, infer_range=True), "infer_range=True"),
        (Op("_np_sum", X, initial=1), "initial=1"),
        (Op("_npi_norm", X, flag=2, axis=(1, 2)), "flag=2"),
        (Op("_npi_pad", X, pad_width=((1, 1),), mode="symmetric"), "mode=symmetric"),
        (Op("_np_reshape", X, newshape=-1, order="F"), "order=F"),
    ],
)
def test_a_bad_node_is_an_error_that_names_the_cause(case, message):
    with pytest.raises(gb.Error, match=message):
        result_of(case)
