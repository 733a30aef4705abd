import copy

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn
from pytorch.cases import leaves
from pytorch.families.sequence_layers import CASES


def normal(*shape, dtype="float32"):
    return gb.asarray(np.random.default_rng(shape).normal(size=shape)).astype(dtype)


def bits(tree):
    return [(x.dtype, x.shape, x.astype("float64").numpy().tobytes()) for x in leaves(tree)]


def assert_close(actual, expected, tolerance=1e-5):
    for a, b in zip(leaves(actual), leaves(expected), strict=True):
        np.testing.assert_allclose(np.asarray(a), np.asarray(b), atol=tolerance, strict=True)


class Calling(nn.Block):
    def __init__(self, block, call):
        super().__init__()
        self.block = block
        self.call = call

    def forward(self, *inputs):
        return self.call(self.block, *inputs)


def trained_once(block, *inputs):
    """The outputs in train mode, and the gradients of the float inputs and of the parameters."""
    gb.random.seed(3)
    inputs = [gb.asarray(x).detach() for x in inputs]
    floats = [x for x in inputs if gb.isdtype(x.dtype, "real floating")]
    for x in floats:
        x.attach_grad()
    with autograd.record():
        outputs = leaves(block(*inputs))
        total = sum(gb.sum(y * normal(*y.shape, dtype=y.dtype)) for y in outputs)
    total.backward()
    params = block.collect_params()
    return outputs, [x.grad for x in floats], [params[n].grad for n in sorted(params.names())]


def assert_same_in_every_mode(block, inputs, path):
    expected = bits(trained_once(block, *inputs))
    block.export(path, *inputs)
    imported = nn.SymbolBlock.imports(path)
    assert bits(trained_once(imported, *inputs)) == expected
    assert bits(imported(*inputs)) == bits(block(*inputs))
    for model in block, imported:
        model.hybridize()
        assert bits(trained_once(model, *inputs)) == expected


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_every_mode_gives_the_same_bits(case, dtype, tmp_path):
    block, inputs = case.build(gb, dtype)
    assert_same_in_every_mode(Calling(block, case.call), inputs, tmp_path / "m.glueball")


WITH_DROPOUT = {
    "attention": lambda: nn.MultiHeadAttention(8, 2, dropout=0.3),
    "encoder": lambda: nn.TransformerEncoder(8, 2, 2, dropout=0.3, activation="gelu_tanh"),
    "gru": lambda: nn.GRU(8, layers=2, dropout=0.3, layout="NTC"),
}
LAYERS = WITH_DROPOUT | {
    "layer_norm": lambda: nn.LayerNorm(axis=(1, 2)),
    "rms_norm": nn.RMSNorm,
    "group_norm": lambda: nn.GroupNorm(5),
    "instance_norm": nn.InstanceNorm,
    "rnn": lambda: nn.RNN(3, activation="relu", layout="NTC"),
    "lstm": lambda: nn.LSTM(3, bidirectional=True, layout="NTC"),
}


@pytest.mark.parametrize("name", WITH_DROPOUT)
def test_dropout_acts_only_in_training_and_alike_in_every_mode(name, tmp_path):
    block, x = WITH_DROPOUT[name](), normal(3, 5, 8)
    predicted = bits(block(x))
    assert bits(block(x)) == predicted
    assert bits(trained_once(block, x)[0]) != predicted
    assert_same_in_every_mode(block, [x], tmp_path / "m.glueball")


@pytest.mark.parametrize("name", LAYERS)
def test_a_sample_does_not_depend_on_its_batch(name):
    block, x = LAYERS[name](), normal(7, 5, 8)
    whole = leaves(block(x))[0]
    for rows in slice(4, 5), slice(0, 0):
        assert bits(leaves(block(x[rows]))[0]) == bits(whole[rows])


@pytest.mark.parametrize("name", LAYERS)
def test_a_copy_has_the_same_settings_and_results(name):
    block, x = LAYERS[name](), normal(2, 5, 8)
    expected = bits(trained_once(block, x))
    twin = copy.deepcopy(block)
    assert (repr(twin), bits(trained_once(twin, x))) == (repr(block), expected)


@pytest.mark.parametrize("name", LAYERS)
def test_another_dtype_is_an_error_that_names_the_fix(name):
    block, x = LAYERS[name](), normal(2, 5, 8, dtype="float64")
    with pytest.raises(TypeError, match=r"float64 but the parameters are float32.*cast"):
        block(x)
    block.cast("float64")
    assert leaves(block(x))[0].dtype == "float64"


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: nn.TransformerEncoder(8, 2, 2, norm_first=True, **options),
        lambda **options: nn.LSTM(3, layers=2, bidirectional=True, **options),
    ],
)
def test_reuse_takes_the_same_parameters_and_runs_no_initialiser(make):
    store, x = gb.ParameterStore(), normal(2, 5, 8)
    first = make(params=store / "body")
    expected, names = bits(first(x)), store.names()
    second = make(params=(store / "body").reuse(), weight_init=lambda *_: pytest.fail("it ran"))
    assert (bits(second(x)), store.names()) == (expected, names)


def test_names_come_from_the_structure_alone(tmp_path):
    first, second = (nn.Sequential(nn.LSTM(3), nn.LSTM(2)) for _ in range(2))
    x = normal(4, 2, 5)
    expected = first[1](first[0](x)[0])
    first.save_parameters(tmp_path / "p.safetensors")
    second.load_parameters(tmp_path / "p.safetensors")
    assert second.collect_params().names()[0] == "0.l0.i2h_weight"
    assert bits(second[1](second[0](x)[0])) == bits(expected)


@pytest.mark.parametrize("center", [True, False])
def test_norms_have_third_derivatives(center):
    def by_definition(x):
        x = x - gb.mean(x, axis=-1, keepdims=True) if center else x
        return x / gb.sqrt(gb.mean(x * x, axis=-1, keepdims=True) + 1e-5)

    def third_derivative(function):
        x = normal(3, 5, dtype="float64")
        x.attach_grad()
        with autograd.record():
            y = function(x)
            for _ in range(3):
                (y,) = autograd.grad(gb.sum(gb.sin(y + 1)), [x], create_graph=True)
        return y

    norm = gb.layer_norm if center else gb.rms_norm
    assert_close(third_derivative(norm), third_derivative(by_definition), 1e-9)


def test_norms_keep_16_bit_statistics_in_float32():
    x = gb.asarray([[-60000, 60000, -60000, 60000]], dtype="float16")
    assert gb.layer_norm(x).tolist() == gb.rms_norm(x).tolist() == [[-1, 1, -1, 1]]


def test_a_large_mean_does_not_cancel_the_variance():
    assert gb.layer_norm(gb.asarray([1e6 - 1, 1e6 + 1]), epsilon=0).tolist() == [-1, 1]


def test_the_padding_row_starts_as_zeros():
    rows = nn.Embedding(3, 4, padding_index=1)(np.arange(3, dtype="uint8")).numpy()
    assert (rows != 0).sum(axis=1).tolist() == [4, 0, 4]


@pytest.mark.parametrize("mask", [np.array([[True], [False]]), np.array([[0], [-np.inf]])])
def test_a_query_that_sees_no_key_gives_zeros_and_no_gradient(mask):
    attend = Calling(None, lambda _, *x: gb.scaled_dot_product_attention(*x, mask=mask))
    (output,), gradients, _ = trained_once(attend, normal(2, 4), normal(3, 4), normal(3, 5))
    for x in output, gradients[0]:
        assert x.numpy().any(axis=1).tolist() == [True, False]
    assert all(np.isfinite(gradient.numpy()).all() for gradient in gradients)


def test_attention_to_no_keys_gives_zeros():
    output = gb.scaled_dot_product_attention(normal(2, 4), normal(0, 4), normal(0, 3), causal=True)
    assert output.tolist() == [[0, 0, 0]] * 2


def test_attention_drops_weights_and_scales_the_rest():
    gb.random.seed(1)
    query, key = gb.zeros((200, 1)), gb.zeros((8, 1))
    weights = gb.scaled_dot_product_attention(query, key, gb.eye(8), dropout=0.75).numpy()
    assert np.unique(weights).tolist() == [0, 0.5]
    assert (weights == 0).mean() == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize("kind", [nn.TransformerEncoder, nn.TransformerDecoder])
def test_steps_with_a_cache_agree_with_the_whole_sequence(kind):
    model, x = kind(8, 2, 2, causal=True, norm_first=True), normal(2, 6, 8)
    memory = [normal(2, 3, 8)] if kind is nn.TransformerDecoder else []
    real = gb.asarray([[1, 1, 1, 1, 1, 1], [0, 0, 1, 1, 1, 1]])
    cache, outputs = model.begin_cache(2), []
    for start, stop in (0, 3), (3, 4), (4, 6):
        output, cache = model(x[:, start:stop], *memory, key_mask=real[:, :stop], cache=cache)
        outputs.append(output)
    assert_close(gb.concat(outputs, axis=1), model(x, *memory, key_mask=real))


def test_a_key_mask_and_a_mask_of_bools_both_hide_keys():
    attention, x = nn.MultiHeadAttention(8, 2), normal(1, 4, 8)
    masked = attention(x, key_mask=np.array([[1, 1, 1, 0]]), mask=np.array([[0, 1, 1, 1]]) != 0)
    assert_close(masked, attention(x, x[:, 1:3]))


@pytest.mark.parametrize("kind", [nn.RNNCell, nn.LSTMCell, nn.GRUCell])
@pytest.mark.parametrize("reverse", [False, True])
def test_unroll_gives_the_bits_of_a_loop(kind, reverse):
    cell, x = kind(3, bias_init=gb.init.Normal(1)), normal(2, 4, 5)
    state, outputs = cell.begin_state(2), [None] * 4
    for t in reversed(range(4)) if reverse else range(4):
        outputs[t], state = cell(x[:, t], state)
    expected = gb.stack(outputs, axis=1), state
    assert bits(cell.unroll(x, layout="NTC", reverse=reverse)) == bits(expected)


def test_padding_reaches_no_output_state_or_gradient():
    lstm, lengths = nn.LSTM(3, layers=2, bidirectional=True), np.array([2, 0, 4])
    model = Calling(lstm, lambda block, x: block(x, lengths=lengths))
    real = np.arange(4)[:, None, None] < lengths[:, None]
    x = normal(4, 3, 5)
    assert bits(trained_once(model, gb.where(real, x, np.nan))) == bits(trained_once(model, x))


def test_a_length_of_zero_keeps_the_initial_state():
    state = normal(1, 2, 3)
    outputs, (last,) = nn.GRU(3)(normal(4, 2, 5), state, np.array([0, 0]))
    assert (outputs.numpy().any(), bits(last)) == (False, bits(state))


def test_an_export_still_checks_ids_and_lengths(tmp_path):
    layers = nn.Sequential(nn.Embedding(5, 2), nn.GRU(3))
    model = Calling(layers, lambda both, ids, lengths: both[1](both[0](ids), lengths=lengths))
    ids, lengths = np.array([[0], [4]]), np.array([2])
    model(ids, lengths)
    model.export(tmp_path / "m.glueball", ids, lengths)
    imported = nn.SymbolBlock.imports(tmp_path / "m.glueball")
    assert bits(imported(ids, lengths - 1)) == bits(model(ids, lengths - 1))
    with pytest.raises(IndexError, match="ids must be from 0 to 4, but one is -1"):
        imported(ids - 1, lengths)
    with pytest.raises(ValueError, match="lengths must be from 0 to 2, but one is 3"):
        imported(ids, lengths + 1)


def test_settings_are_shown():
    assert repr(nn.GRU(3, bidirectional=True, in_units=2, use_bias=False)) == (
        "GRU(3, layers=1, bidirectional, layout=TNC\n"
        "  l0: GRUCell(2 -> 3, no bias)\n"
        "  r0: GRUCell(2 -> 3, no bias)\n)"
    )
    assert repr(nn.Embedding(9, 4, padding_index=0)) == "Embedding(9 -> 4, padding_index=0)"
    assert repr(nn.GroupNorm(2, center=False)) == "GroupNorm(groups=2, epsilon=1e-05, no center)"


class OwnCell(nn.GRUCell):
    def forward(self, x, state=None):
        return super().forward(2 * x, state)


X = normal(2, 4, 8)
attend = gb.scaled_dot_product_attention


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: nn.LayerNorm(epsilon=-1), ValueError, "epsilon must be"),
        (lambda: nn.LayerNorm(axis=3)(X), ValueError, r"axis 3.*\(2, 4, 8\)"),
        (lambda: nn.RMSNorm(in_channels=4, scale=False)(X), ValueError, r"in_channels is \(4,\)"),
        (lambda: gb.layer_norm(X, normal(4)), ValueError, r"gamma has the shape \(4,\)"),
        (lambda: gb.layer_norm(X, axis=()), ValueError, "at least one axis"),
        (lambda: gb.rms_norm(X.astype("int32")), TypeError, "not defined for int32"),
        (lambda: nn.GroupNorm(3)(X), ValueError, "4 channels.*3 equal groups"),
        (lambda: nn.InstanceNorm()(X[0]), ValueError, "spatial"),
        (lambda: nn.Embedding(3, 2)(np.array([3])), IndexError, "0 to 2, but one is 3"),
        (lambda: nn.Embedding(3, 2)(X), TypeError, "ids must be integers"),
        (lambda: nn.Embedding(3, 2, padding_index=3), ValueError, "padding_index"),
        (lambda: attend(X, X[..., :2], X), ValueError, r"given \(2, 4, 8\), \(2, 4, 2\)"),
        (lambda: attend(X, X, X.astype("float64")), TypeError, "one float dtype"),
        (lambda: attend(X, X, X, mask=np.ones(4, int)), TypeError, "mask != 0"),
        (lambda: attend(X, X, X, mask=np.ones((3, 1, 4, 4))), ValueError, "larger than"),
        (lambda: attend(X, X, X, dropout=2), ValueError, "dropout must be"),
        (lambda: nn.MultiHeadAttention(8, 3), ValueError, "8 units equally among 3 heads"),
        (lambda: nn.MultiHeadAttention(8, 2)(X, X[:1]), ValueError, "their shapes are"),
        (lambda: nn.MultiHeadAttention(8, 2)(X, key_mask=X[..., 0]), TypeError, "bools or int"),
        (lambda: nn.MultiHeadAttention(8, 2)(X, key_mask=X[0] > 0), ValueError, r"\(2, 4\)"),
        (lambda: nn.MultiHeadAttention(8, 2)(X, mask=X), ValueError, "mask must broadcast"),
        (lambda: nn.MultiHeadAttention(8, 2)(X, cache=[X, X]), ValueError, "begin_cache"),
        (lambda: nn.TransformerEncoder(8, 2, 2)(X, cache=[]), TypeError, "each of 2 layers"),
        (lambda: nn.TransformerEncoderLayer(4, 2)(X), ValueError, r"\(batch, steps, 4\)"),
        (lambda: nn.TransformerEncoderLayer(8, 2, activation="gleu"), ValueError, "gleu"),
        (lambda: nn.TransformerDecoder(8, 2, 1)(X), TypeError, "'memory' is missing"),
        (lambda: nn.LSTM(3, dropout=0.1), ValueError, "only one"),
        (lambda: nn.LSTM(3, layout="NCT"), ValueError, "'TNC', 'NTC'"),
        (lambda: nn.LSTM(3)(X[:0]), ValueError, "at least one step"),
        (lambda: nn.LSTM(3)(X, normal(1, 4, 3)), TypeError, "list of 2 tensors"),
        (lambda: nn.GRU(3)(X, normal(1, 2, 3)), ValueError, r"which is \(1, 4, 3\)"),
        (lambda: nn.GRU(3)(X, lengths=np.array([1, 2])), ValueError, r"\(steps, batch"),
        (lambda: nn.GRU(3)(X, lengths=np.full(4, -1)), ValueError, "0 to 2, but one is -1"),
        (lambda: nn.GRUCell(3)(X), ValueError, "use unroll"),
        (lambda: nn.GRUCell(3)(X[0], normal(4, 3, dtype="float64")), TypeError, "state is float64"),
        (lambda: OwnCell(3).unroll(X), TypeError, "bypass its forward"),
    ],
)
def test_a_mistake_is_named(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()
