"""Whole models against MXNet, for `./dev mxnet models`: see record_mxnet_models.py."""

import os
from pathlib import Path

import numpy as np
import pytest

import glueball as gb
import onnx_runtime
from glueball import nn
from mxnet_oracle import models

imports = nn.SymbolBlock.imports
ARRAYS = os.environ.get("GLUEBALL_MXNET_ARRAYS")
RECORDS = Path(ARRAYS or "") / "models"
needs_mxnet = pytest.mark.skipif(not ARRAYS, reason="`./dev mxnet models` runs this")
# What the error of each refused model has to name.
CAUSES = {
    "binary-mnist": ["QActivation", "QConvolution", "QFullyConnected"],
    "head-pnet": ["Custom operator 'negativemining'"],
    "macos-sidecar": ["not an MXNet parameter file"],
    "resnet50-int8": ["_contrib_quantize_v2", "_contrib_dequantize", "_sg_mkldnn_conv"],
    "sockeye-transformer": ["positional_encodings", "variable_length_bias"],
}


def each_model(word):
    no_folder = pytest.mark.skip(reason="GLUEBALL_MXNET_MODELS names no folder of real models")
    chosen = [pytest.param(m, id=m.name) for m in models.listed() if word in m.expected]
    return pytest.mark.parametrize("model", chosen or [pytest.param(None, marks=no_folder)])


def outputs_of(block, data):
    result = block(data)
    return [y.numpy() for y in (result if isinstance(result, tuple) else [result])]


def relative_error(actual, expected):
    assert actual.shape == expected.shape
    return np.abs(actual.astype("float64") - expected).max() / (np.abs(expected).max() or 1)


def checked_outputs(block, data, folder):
    """The outputs, which have the same bits when hybridized and after an export of ours."""
    eager = outputs_of(block, data)
    block.hybridize()
    block.export(folder / "again.glueball", data)
    for other in (block, imports(folder / "again.glueball")):
        assert [y.tobytes() for y in outputs_of(other, data)] == [y.tobytes() for y in eager]
    (folder / "again.glueball").unlink()
    return eager


@each_model("refused")
def test_a_refusal_names_every_cause(model):
    with pytest.raises(ValueError, match=(model.graph or model.weights).name) as raised:
        imports(model.graph) if model.graph else gb.symbol.load_arrays(model.weights)
    assert [cause for cause in CAUSES[model.name] if cause not in str(raised.value)] == []


@needs_mxnet
@each_model("runs")
def test_a_model_agrees_with_mxnet(model, tmp_path):
    expected = dict(np.load(RECORDS / f"{model.name}.npz"))
    data = gb.asarray(expected.pop("data"))
    weights = model.weights or RECORDS / f"{model.name}.params"
    block = imports(
        model.graph,
        None,
        weights,
        outputs=list(expected),
        legacy_pooling=model.name in models.LEGACY_POOLING,
    )
    actual = zip(expected, checked_outputs(block, data, tmp_path), strict=True)
    errors = {name: relative_error(y, expected[name]) for name, y in actual}
    print(f"{model.name}: relative error {max(errors.values()):.1e}")
    assert max(errors.values()) < 1e-4, errors


@needs_mxnet
@each_model("runs")
def test_a_model_agrees_with_onnx_runtime(model, tmp_path):
    expected = dict(np.load(RECORDS / f"{model.name}.npz"))
    # The first sample of deepfm has a probability of 2e-12, which ONNX Runtime's Sigmoid makes 0.
    data = expected.pop("data")[-1:]
    block = imports(
        model.graph,
        None,
        model.weights or RECORDS / f"{model.name}.params",
        outputs=list(expected),
        legacy_pooling=model.name in models.LEGACY_POOLING,
    )
    path = tmp_path / "m.onnx"
    onnx_runtime.assert_agrees(block, path, [data], [np.concatenate([data, data[..., ::-1]])])
    path.unlink()


@needs_mxnet
@each_model("fresh weights")
def test_a_graph_runs_on_fresh_weights(model):
    expected = np.load(RECORDS / f"{model.name}.npz")
    block = imports(
        model.graph,
        ["data"],
        fresh_weights=True,
        legacy_pooling=model.name in models.LEGACY_POOLING,
    )
    shapes = [y.shape for y in outputs_of(block, gb.asarray(expected["data"]))]
    assert shapes == [expected[name].shape for name in gb.symbol.load(model.graph).list_outputs()]


@needs_mxnet
@each_model("loads")
def test_arrays_are_what_mxnet_loads(model):
    loaded = gb.symbol.load_arrays(model.weights)
    items = loaded.items() if isinstance(loaded, dict) else enumerate(loaded)
    expected = dict(np.load(RECORDS / f"{model.name}.npz"))
    np.testing.assert_equal({str(key): x.numpy() for key, x in items}, expected)


@needs_mxnet
def test_sparse_arrays_are_what_mxnet_saved():
    loaded = [x.numpy() for x in gb.symbol.load_arrays(RECORDS / "sparse.params")]
    np.testing.assert_equal(loaded, list(np.load(RECORDS / "sparse.npz").values()))


@needs_mxnet
@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 5e-3), ("float64", 1e-9)])
def test_a_model_that_mxnet_cast_and_saved_runs_in_its_dtype(dtype, tolerance, tmp_path):
    expected = np.load(RECORDS / f"{dtype}.npz")
    block = imports(RECORDS / f"{dtype}-symbol.json")
    (result,) = checked_outputs(block, gb.asarray(expected["data"]), tmp_path)
    assert result.dtype == dtype
    assert relative_error(result, expected["y"]) < tolerance
