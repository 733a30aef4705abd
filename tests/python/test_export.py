"""Tracing, exporting and importing models that are written in Python, and a tour of the API."""

import collections

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn
from models import Function, Net, batch, bits, train_step, values


class Mix(nn.Block):
    def forward(self, a, state, *rest, scale=1.0):
        return {"sum": (a + state[0]) * scale, "rest": rest}


def test_an_imported_model_predicts_and_trains_with_the_same_bits(tmp_path):
    net, (x, y) = Net(), batch()
    net.export(tmp_path / "net.glueball", x)
    model = nn.SymbolBlock.imports(tmp_path / "net.glueball")
    assert (model.input_names, model.output_names) == (["images"], ["output"])
    assert bits(model(images=x)) == bits(net(x))
    model.hybridize()
    losses = []
    for block in (net, model):
        gb.random.seed(1)
        trainer = gb.Trainer(block.collect_params(), gb.optim.Adam())
        losses.append(bits(*(train_step(block, trainer, x, y) for _ in range(3))))
    assert losses[0] == losses[1]
    assert values(model) == values(net)


def test_inputs_are_named_by_the_signature_of_forward():
    x = gb.ones(1)
    traced = gb.trace(nn.Sequential(Mix()), x, [x], x, scale=x)
    assert traced.input_names == ["a", "state.0", "rest0", "scale"]
    result = traced(x, [2 * x], 5 * x, scale=10 * x)
    assert (result["sum"].item(), result["rest"][0].item()) == (30, 5)
    assert gb.trace(traced, x, [x], x, x).input_names == traced.input_names
    assert gb.trace(nn.ReLU(), x).input_names == ["x"]


STEPS, ROWS, MASK = np.ones((2, 3, 4), "f"), np.ones((2, 4), "f"), np.ones((2, 3), bool)


@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        (lambda: nn.LSTM(4, layout="NTC"), {"x": STEPS, "state": None, "lengths": np.arange(2)}),
        (lambda: nn.GRUCell(4), {"x": ROWS, "state": [ROWS]}),
        (lambda: nn.Sequential(nn.GRUCell(4)), {"x": ROWS, "state": [ROWS]}),
        (lambda: nn.MultiHeadAttention(4, 2), {"query": STEPS, "key": STEPS, "value": STEPS}),
        (lambda: nn.TransformerEncoderLayer(4, 2), {"x": STEPS, "key_mask": MASK}),
        (lambda: nn.TransformerEncoder(4, 2, 1), {"x": STEPS, "key_mask": MASK}),
        (lambda: nn.TransformerDecoderLayer(4, 2), {"x": STEPS, "memory": STEPS}),
        (lambda: nn.TransformerDecoder(4, 2, 1), {"x": STEPS, "memory": STEPS}),
        (gb.loss.L2, {"prediction": ROWS, "label": ROWS}),
        (gb.loss.Triplet, {"anchor": ROWS, "positive": ROWS, "negative": ROWS}),
        (gb.loss.CosineEmbedding, {"first": ROWS, "second": ROWS, "label": np.ones(2, "f")}),
        (gb.loss.CTC, {"prediction": STEPS, "label": np.ones((2, 1), int)}),
    ],
)
def test_a_built_in_block_and_its_trace_take_the_same_keywords(make, arguments):
    block = make()
    traced = gb.trace(block, *arguments.values())
    assert traced.argument_names == list(arguments)
    results = [model(**arguments) for model in (block, traced)]
    first, second = (result[0] if isinstance(result, tuple) else result for result in results)
    assert bits(first) == bits(second)


def test_hooks_are_traced():
    relu = nn.ReLU()
    with relu.register_forward_hook(lambda block, args, y: y + 1):
        traced = gb.trace(relu, gb.ones(1))
    assert traced(gb.asarray([-3.0])).tolist() == [1]


def test_what_a_file_cannot_hold_is_refused_by_name(tmp_path):
    x, path, point = gb.ones(1), tmp_path / "m.glueball", collections.namedtuple("Point", "x")
    with pytest.raises(TypeError, match="cannot take or return <Point>"):
        Function(point).export(path, x)
    with pytest.raises(TypeError, match="cannot take or return <Point>"):
        Function(lambda p: p.x).export(path, point(x))
    assert not list(tmp_path.iterdir())


def test_a_tour_of_models(tmp_path, monkeypatch):
    class Classifier(nn.Block):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(
                nn.Conv2D(16, 3, padding=1),
                nn.BatchNorm(),
                nn.ReLU(),
                nn.MaxPool2D(2),
                nn.Flatten(),
                nn.Dropout(0.1),
            )
            self.head = nn.Dense(10)

        def forward(self, x):
            return self.head(self.body(x))

    monkeypatch.chdir(tmp_path)
    images, y = np.random.default_rng(0).random((4, 1, 8, 8), np.float32), np.arange(4)
    gb.random.seed(7)
    x = gb.asarray(images)
    net = Classifier()
    net.hybridize()
    trainer = gb.Trainer(net.collect_params(), gb.optim.Adam(learning_rate=1e-3))
    with autograd.record():
        loss = gb.loss.SoftmaxCrossEntropy()(net(x), y)
    loss.backward()
    trainer.step(batch_size=len(x))
    assert (loss.shape, net.head.weight.shape) == ((4,), (10, 256))
    assert np.abs(net.head.bias.data.numpy()) == pytest.approx(1e-3, rel=1e-3)
    assert "convolution" in net.explain(x)

    net.save_parameters("net.safetensors")
    net.load_parameters("net.safetensors")
    net.export("net.glueball", x)
    frozen = gb.trace(net, x)
    model = nn.SymbolBlock.imports("net.glueball")
    assert model.input_names == ["x"]
    assert bits(model(images)) == bits(frozen(x)) == bits(net(x))


def test_a_tour_of_stores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = gb.ParameterStore()
    w = (store / "encoder").create("weight", (4, 3), init=gb.init.Constant(1.0))
    assert (store / "encoder").get("weight") is w
    assert (store / "encoder").get("bias") is None
    assert (store / "encoder").entry("weight").or_create((4, 3), init=gb.init.Constant(0.0)) is w
    (store / "decoder").share("weight", w)
    a = nn.Dense(8, params=store / "fc")
    b = nn.Dense(8, params=(store / "fc").reuse())
    assert bits(a(w.data)) == bits(b(w.data))
    (store / "encoder").freeze()
    store.cast("float64")
    store.save("s.safetensors")
    w.set_data(w.data * 2)
    report = store.load("s.safetensors", allow_missing=False, ignore_extra=False)
    assert report.loaded == ["encoder.weight", "decoder.weight", "fc.weight", "fc.bias"]
    assert (w.frozen, a.weight.frozen, w.dtype, w.data.sum().item()) == (True, False, "float64", 12)


@pytest.mark.parametrize("file", ["net.glueball", "net.onnx"])
def test_an_input_and_a_parameter_may_share_a_name(tmp_path, file):
    class Lookup(nn.Block):
        def __init__(self):
            super().__init__()
            self.table = gb.Parameter((3, 2), init=gb.init.Constant(2.0))

        def forward(self, table, scale):
            return self.table.data[table] * scale

    ids, scale = gb.asarray([2]), gb.asarray([1.0, 3.0])
    Lookup().export(tmp_path / file, ids, scale)
    model = nn.SymbolBlock.imports(tmp_path / file)
    assert model(table=ids, scale=scale).tolist() == [[2, 6]]
    assert model.symbol.infer_shape(table=(1,)).outputs == [(1, 2)]
    swapped = nn.SymbolBlock.imports(tmp_path / file, ["scale", "table"], dtype="float64")
    assert bits(swapped(scale.astype("float64"), ids)) == bits(
        gb.asarray([[2, 6]], dtype="float64")
    )
