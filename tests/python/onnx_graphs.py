"""Small ONNX models, written in ONNX's text syntax."""

import numpy as np
import onnx
import onnxruntime

from glueball import nn

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, dtype=np.float32)


def parse(text, opset=18, **initializers):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    model = onnx.parser.parse_model(header + text)
    for name, value in initializers.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def load(model, **options):
    return nn.SymbolBlock.imports(model.SerializeToString(), **options)


def arrays(result):
    return [tensor.numpy() for tensor in (result if isinstance(result, tuple) else [result])]


def check(block, model, *inputs):
    """`block` gives what ONNX Runtime makes of `model`."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [value.name for value in session.get_inputs()]
    expected = session.run(None, dict(zip(names, inputs, strict=True)))
    for ours, theirs in zip(arrays(block(*inputs)), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5, strict=True)
