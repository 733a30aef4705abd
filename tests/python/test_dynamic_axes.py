"""Exports with dynamic axes give the original's bits at other sizes, or an error."""

import copy
import json
import math

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn
from models import Function, Net, batch, bits, values


@pytest.fixture
def exported(tmp_path):
    def run(block, *example, dynamic=None, **options):
        block.export(tmp_path / "m.glueball", *example, dynamic=dynamic, **options)
        return nn.SymbolBlock.imports(tmp_path / "m.glueball")

    return run


@pytest.fixture
def last_nodes(tmp_path):
    """The nodes of the predict graph in the last export."""

    def read():
        data = (tmp_path / "m.glueball").read_bytes()
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return json.loads(header["__metadata__"]["glueball.graph"])["predict"]["nodes"]

    return read


def conditions(nodes):
    return [node["attributes"]["condition"] for node in nodes if node["op"] == "size_check"]


def sample(*shape):
    return gb.random.normal(shape, generator=gb.random.Generator(sum(shape)))


def of_length(function):
    """A block whose one argument is called x."""
    return nn.Lambda(lambda x: function(x)), {"x": {0: "n"}}


def leaves(tree):
    nested = isinstance(tree, list | tuple)
    return [leaf for item in tree for leaf in leaves(item)] if nested else [tree]


def everything(block, inputs):
    """Predictions, and then a training call's outputs, gradients and state."""
    results = bits(*leaves(block(*inputs)))
    inputs = [copy.deepcopy(x) for x in inputs]
    variables = [x for x in inputs if x.dtype == "float32"]
    for x in variables:
        x.attach_grad()
    gb.random.seed(3)
    with autograd.record():
        outputs = leaves(block(*inputs))
        total = sum(gb.sum(y * sample(*y.shape)) for y in outputs)
    total.backward()
    weights = dict(block.collect_params().items()).values()
    gradients = [holder.grad for holder in (*variables, *weights)]
    return results, bits(*outputs, *(g for g in gradients if g is not None)), values(block)


class Call(nn.Block):
    """Calls `layer` in some way, with arguments called x0, x1 and so on."""

    def __init__(self, layer, how):
        super().__init__()
        self.layer = layer
        self.how = how

    def forward(self, *x):
        return self.how(self.layer, *x)


def case(name, layer, *shapes, how=lambda layer, *x: layer(*x)):
    """A shape's letters are dynamic. Before it may stand a function that converts the sample."""
    return pytest.param(layer, how, shapes, id=name)


def ids(x):
    return (gb.abs(x) * 100).astype("int64") % 3


def flags(x):
    return x > -0.5


IMAGES, STEPS = ("b", 4, "t", "u"), ("b", "t", 8)
LAYERS = [
    case("dense", lambda: nn.Dense(3), STEPS),
    case("conv", lambda: nn.Conv2D(2, 3, stride=2, padding=1, groups=2), IMAGES),
    case("conv_transpose", lambda: nn.Conv2DTranspose(2, 3, stride=2), IMAGES),
    case("max_pool", lambda: nn.MaxPool2D(2, ceil_mode=True, padding=1), IMAGES),
    case("avg_pool", lambda: nn.AvgPool2D(3, padding=1), IMAGES),
    case("adaptive_pool", lambda: nn.AdaptiveAvgPool2D(2), IMAGES),
    case("global_pool", lambda: nn.Sequential(nn.GlobalMaxPool2D(), nn.Flatten()), IMAGES),
    case("batch_norm", lambda: nn.Sequential(nn.BatchNorm(), nn.Dropout(0.3)), IMAGES),
    case("pad", lambda: nn.Pad2D(1, mode="edge"), IMAGES),
    case("upsample", lambda: nn.Upsample(scale_factor=2, mode="linear"), IMAGES),
    case("upsample_by_a_fraction", lambda: nn.Upsample(scale_factor=1.7), IMAGES),
    case("resize", lambda: nn.Upsample(size=3, mode="linear", align_corners=True), IMAGES),
    case("pixel_shuffle", lambda: nn.PixelShuffle2D(2), IMAGES),
    case("prelu", lambda: nn.PReLU(in_channels=None), IMAGES),
    case("concatenate", lambda: nn.Concatenate(nn.Dense(2), nn.GELU(), axis=-1), STEPS),
    case("layer_norm", nn.LayerNorm, STEPS),
    case("rms_norm", nn.RMSNorm, STEPS),
    case("group_norm", lambda: nn.GroupNorm(2), IMAGES),
    case("instance_norm", nn.InstanceNorm, IMAGES),
    case("embedding", lambda: nn.Embedding(3, 4, padding_index=0), (ids, "b", "t")),
    case("attention", lambda: nn.MultiHeadAttention(8, 2, causal=True, dropout=0.2), STEPS),
    case(
        "masked_cross_attention",
        lambda: nn.MultiHeadAttention(8, 2),
        STEPS,
        ("b", "u", 8),
        (flags, "b", "u"),
        ("t", "u"),
        how=lambda layer, x, memory, real, bias: layer(x, memory, key_mask=real, mask=bias),
    ),
    case(
        "cached_attention",
        lambda: nn.MultiHeadAttention(8, 2, causal=True),
        STEPS,
        ("b", 2, "u", 4),
        how=lambda layer, x, past: layer(x, cache=[past, past]),
    ),
    case(
        "encoder",
        lambda: nn.TransformerEncoder(8, 2, 2, dropout=0.1),
        STEPS,
        (flags, "b", "t"),
    ),
    case("decoder", lambda: nn.TransformerDecoder(8, 2, 1), STEPS, ("b", "u", 8)),
    case("lstm_cell", lambda: nn.LSTMCell(3), ("b", 8)),
    case("l2", gb.loss.L2, STEPS, STEPS, ("b",)),
    case("l1_of_a_column", gb.loss.L1, ("b", 1), ("b",)),
    case(
        "cross_entropy",
        lambda: gb.loss.SoftmaxCrossEntropy(ignore_label=1, label_smoothing=0.1),
        STEPS,
        (ids, "b", "t"),
    ),
    case("sigmoid_cross_entropy", gb.loss.SigmoidCrossEntropy, STEPS, STEPS),
    case("triplet", gb.loss.Triplet, STEPS, STEPS, STEPS),
    case("cosine", gb.loss.CosineEmbedding, ("b", 8), ("b", 8), (ids, "b")),
    case("ctc", lambda: gb.loss.CTC(zero_infinity=True), STEPS, (ids, "b", "u")),
]


def inputs_for(shapes, **sizes):
    inputs = []
    for i, shape in enumerate(shapes):
        convert, axes = (shape[0], shape[1:]) if callable(shape[0]) else (gb.asarray, shape)
        inputs.append(convert(sample(*(sizes.get(axis, axis) for axis in axes)) + i / 8))
    return inputs


def axes_of(shapes):
    named = ([axis for axis in shape if not callable(axis)] for shape in shapes)
    return {
        f"x{i}": {k: axis for k, axis in enumerate(axes) if isinstance(axis, str)}
        for i, axes in enumerate(named)
    }


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize(("layer", "how", "shapes"), LAYERS)
def test_every_layer_keeps_its_bits_at_other_sizes(layer, how, shapes, size, exported, last_nodes):
    block = Call(layer(), how)
    model = exported(block, *inputs_for(shapes, b=size, t=size, u=size), dynamic=axes_of(shapes))
    assert conditions(last_nodes()) == []
    for b, t, u in [(3, 5, 4), (1, 3, 1), (2, 1, 6)]:
        inputs = inputs_for(shapes, b=b, t=t, u=u)
        assert everything(model, inputs) == everything(block, inputs)
        model.hybridize()


TABLE = gb.arange(40.0).reshape(20, 2)
SIZE_USES = {
    "arange": lambda x: gb.arange(x.shape[0]),
    "operand": lambda x: x / x.shape[0] + x.size - x.shape[0] * x,
    "power": lambda x: x.shape[0] ** gb.abs(x),
    "reshape": lambda x: x.reshape(2 * x.shape[0], 1).reshape(x.shape),
    "slice": lambda x: TABLE[: x.shape[0]] + x,
    "position": lambda x: x[x.shape[0] // 2] - x[-(x.shape[0] % 2)],
    "assign": lambda x: assigned(gb.zeros((x.shape[0] + 1, 2)), x),
    "asarray": lambda x: gb.asarray(x.shape) + gb.asarray(x.shape[0], dtype="float32"),
    "pad": lambda x: gb.pad(x, [(0, -x.shape[0] % 4), (0, 0)]),
    "creation": lambda x: gb.eye(x.shape[0], k=x.shape[0] - 2) + gb.linspace(0, 1, x.shape[0]),
    "random": lambda x: gb.random.uniform(x.shape) + gb.random.permutation(x.shape[0])[:, None],
    "tile": lambda x: gb.roll(gb.tile(x, (x.shape[0], 1)), x.shape[0] - 1),
    "einsum": lambda x: gb.einsum("ij,ij->i", TABLE[:1], x),
    "resize": lambda x: gb.interpolate(TABLE[None], size=x.size + 1),
    "mask": lambda x: x[x > 0] / (x[x > 0].size + 1),
    "unique": lambda x: gb.unique_inverse(gb.round(x))[1],
    "child": lambda x: Function(lambda y, n: y * n)(x, x.shape[0]),
    "printing": lambda x: x * len(f"{x.shape} {x.shape[0]:d}"[:1]),
    "in_place": lambda x: added(x, x[:1] * 2),
}


def assigned(target, x):
    target[: x.shape[0]] = x
    target[-1] = x.shape[0]
    return target


def added(x, y):
    x += y
    return x


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("use", SIZE_USES)
def test_a_size_stays_dynamic_through_two_exports(use, size, exported):
    block, dynamic = of_length(SIZE_USES[use])
    model = exported(block, sample(size, 2), dynamic=dynamic)
    again = exported(model, sample(2, 2))
    for length in (1, 4, 5):
        results = []
        for candidate in (block, model, again):
            gb.random.seed(length)
            results.append(bits(candidate(sample(length, 2))))
        assert results[0] == results[1] == results[2]


def test_a_size_read_while_tracing_is_no_constant(exported):
    block, dynamic = of_length(lambda x: gb.arange(x.shape[0]))
    assert exported(block, gb.ones(3), dynamic=dynamic)(gb.ones(5)).tolist() == [0, 1, 2, 3, 4]


def test_an_example_of_size_one_deletes_no_reduction(exported):
    block, dynamic = of_length(lambda x: gb.sum(gb.take(gb.asarray([1, 2, 4]), x)))
    model = exported(block, gb.asarray([0]), dynamic=dynamic)
    assert [model(gb.asarray(x)).item() for x in ([0], [0, 1, 2])] == [1, 7]


def test_a_convolutional_network_runs_any_batch_and_reads_no_size(exported, last_nodes):
    net = Net()
    model = exported(net, batch(1)[0], dynamic={"images": {0: "batch"}})
    assert not [node for node in last_nodes() if node["op"].startswith("size_")]
    for size in (1, 3):
        assert everything(model, batch(size)[:1]) == everything(net, batch(size)[:1])
    with pytest.raises(ValueError, match=r"must have the shape \(batch, 2, 6, 6\)"):
        model(gb.ones((1, 2, 8, 8)))


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x * len(x),
        lambda x: x * int(x.shape[0]),
        lambda x: x * (1 / x.shape[0]),
        lambda x: x * x.shape[0] ** -0.5,
        lambda x: x * math.sqrt(x.shape[0]),
        lambda x: x * np.sqrt(x.shape[0]),
        lambda x: x * (np.float32(0.1) * x.shape[0]),
        lambda x: x * {3: 1, 4: 2}[x.shape[0]],
        lambda x: gb.asarray(np.ones(x.shape, np.float32)),
        lambda x: sum(x[i] for i in range(x.shape[0])),
        lambda x: sum(row for row in x),
        lambda x: gb.unstack(x)[-1],
    ],
)
def test_a_size_that_becomes_a_number_is_checked(use, exported):
    block, dynamic = of_length(use)
    model = exported(block, sample(3), dynamic=dynamic)
    for candidate in (model, exported(model, sample(3))):
        assert bits(candidate(sample(3))) == bits(block(sample(3)))
        with pytest.raises(ValueError, match="holds only where n == 3, but 4 == 3 is false"):
            candidate(sample(4))


def test_a_returned_size_is_checked(exported):
    block, dynamic = of_length(lambda x: (x, x.shape[0]))
    model = exported(block, sample(3), dynamic=dynamic)
    assert model(sample(3))[1] == 3
    with pytest.raises(ValueError, match="n == 3"):
        model(sample(4))


def test_a_branch_checks_only_its_outcome(exported, last_nodes):
    block, dynamic = of_length(lambda x: x if x.shape[0] % 2 or x.shape[0] > 6 else -x)
    model = exported(block, gb.ones(2), dynamic=dynamic)
    assert conditions(last_nodes()) == ["n % 2 == 0", "n <= 6"]
    assert model(gb.ones(4)).tolist() == [-1] * 4
    for length in (3, 8):
        with pytest.raises(ValueError, match="holds only where"):
            model(gb.ones(length))


def test_only_dynamic_sizes_within_a_trace_are_no_ints():
    seen = []
    conv = nn.Conv2D(4, 3)
    block, dynamic = of_length(lambda x: seen.append(conv(x).reshape(x.shape[0], -1).shape) or x)
    block.conv = conv
    gb.trace(block, sample(2, 1, 5, 5), dynamic=dynamic)
    block(sample(2, 1, 5, 5))
    assert [type(size) for size in seen[0] + seen[-1]] == [gb.Size, int, int, int]
    assert seen[0] == (2, 36)
    assert type(seen[0][0] + 1) is int


def test_a_size_that_values_decide_needs_no_declaration(exported):
    model = exported(Function(lambda x: gb.ones(x[x > 0].shape)), gb.asarray([1, 0, 0]))
    assert model(gb.asarray([1, 0, 1])).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("layer", "good", "bad"),
    [
        (nn.LayerNorm, [(2, 3)], [(2, 1)]),
        (nn.BatchNorm, [(2, 3)], [(2, 1)]),
        (lambda: nn.PReLU(in_channels=None), [(2, 3)], [(2, 1)]),
        (gb.loss.L2, [(2, 3), (2, 3)], [(2, 3), (3, 2)]),
        (gb.loss.L2, [(2, 3), (2, 3), (2,)], [(1, 3), (1, 3), (2,)]),
        (lambda: nn.MultiHeadAttention(4, 2), [(2, 3, 4), (2, 3, 4)], [(2, 3, 4), (1, 3, 4)]),
        (lambda: Function(added), [(2,), (2,)], [(1,), (2,)]),
    ],
)
def test_what_the_original_refuses_does_not_broadcast_in_an_export(layer, good, bad, exported):
    block = Call(layer(), lambda layer, *x: layer(*x))
    dynamic = {f"x{i}": {k: f"n{i}{k}" for k in range(len(s))} for i, s in enumerate(good)}
    model = exported(block, *map(gb.ones, good), dynamic=dynamic)
    for candidate in (block, model):
        with pytest.raises(ValueError, match=r"shape|holds only where"):
            candidate(*map(gb.ones, bad))


def test_a_fixed_model_stays_fixed_inside_a_dynamic_one(exported):
    fixed = gb.trace(of_length(lambda x: x / x.shape[0])[0], gb.ones(2))
    model = exported(nn.Sequential(fixed), gb.ones(2), dynamic={"x": {0: "n"}})
    with pytest.raises(ValueError, match="n == 2"):
        model(gb.ones(3))


def test_axes_of_one_name_must_agree(exported):
    block = Call(nn.Identity(), lambda _, x, state: x + state[0] + state[1])
    dynamic = {"x0": {0: "batch"}, "x1": {-1: "batch"}}
    model = exported(block, gb.ones(2), [gb.ones(2)] * 2, dynamic=dynamic)
    assert model(gb.ones(3), [gb.ones(3)] * 2).tolist() == [3] * 3
    with pytest.raises(
        ValueError, match=r"'batch' has the size 3 in the input 'x0', but 1 in 'x1.1'"
    ):
        model(gb.ones(3), [gb.ones(3), gb.ones(1)])
    with pytest.raises(ValueError, match="'batch' has the size 2 in the example's 'x0', but 1"):
        gb.trace(block, gb.ones(2), [gb.ones(1)] * 2, dynamic=dynamic)


@pytest.mark.parametrize(
    ("dynamic", "error", "message"),
    [
        ({"y": {0: "n"}}, KeyError, "no input is called 'y'; the inputs are 'x'"),
        ({"x": {1: "n"}}, IndexError, "'x': axis 1 is out of range"),
        ({"x": {0: ""}}, ValueError, "needs a name"),
        ({"x": {0: "n", -1: "m"}}, ValueError, "called both"),
        ({"x": [0]}, TypeError, "names axes of inputs"),
        (True, TypeError, "names axes of inputs"),
    ],
)
def test_a_wrong_declaration_is_explained(dynamic, error, message):
    with pytest.raises(error, match=message):
        gb.trace(nn.ReLU(), gb.ones(2), dynamic=dynamic)


def test_an_export_can_be_cut_at_a_child_and_exported_again(exported, tmp_path):
    net, x = Net(), batch(3)[0]
    whole = exported(net, batch(1)[0], dynamic={"images": {0: "batch"}})
    exported(whole, x)
    names = ["body.0_output", "body_output"]
    part = nn.SymbolBlock.imports(tmp_path / "m.glueball", outputs=names)
    again = exported(part, x)
    assert again.output_names == names
    assert "head.weight" not in again.collect_params().names()
    x = batch(5)[0]
    assert bits(*part(x)) == bits(*again(x)) == bits(net.body[0](x), net.body(x))


def test_repeated_nested_and_several_outputs_have_names_of_their_own(exported, tmp_path):
    def loop(layers, x):
        return layers[1](layers[0](layers[0](x)))

    layers = nn.Sequential(Function(lambda x: x * 2), Function(lambda x: (x + 1, x - 1)))
    exported(Call(layers, loop), gb.ones(1))
    names = ["layer.0_output", "layer.0_output_1", "layer.1_output0", "layer.1_output1"]
    model = nn.SymbolBlock.imports(tmp_path / "m.glueball", outputs=names)
    assert [y.item() for y in model(gb.ones(1))] == [2, 4, 5, 3]


def test_a_cast_import_exports_with_its_axes_and_multipliers(exported):
    net = nn.Dense(2, in_units=3)
    net.weight.learning_rate_multiplier, net.bias.weight_decay_multiplier = 0.25, 0
    model = exported(net, sample(1, 3), dynamic={"x": {0: "batch"}})
    model.cast("float64")
    net.cast("float64")
    model = exported(model, sample(1, 3).astype("float64"))
    x, params = sample(4, 3).astype("float64"), model.collect_params()
    assert bits(model(x)) == bits(net(x))
    assert params["weight"].learning_rate_multiplier == 0.25
    assert params["bias"].weight_decay_multiplier == 0
