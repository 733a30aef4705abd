"""Exports to ONNX, and compares with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime

import glueball as gb
from glueball import nn

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.normal(size=shape).astype("float32")


def leaves(tree):
    """The arrays in a nested argument or result, depth first."""
    if isinstance(tree, dict):
        return leaves(list(tree.values()))
    if isinstance(tree, tuple | list):
        return [leaf for item in tree for leaf in leaves(item)]
    return [np.asarray(tree)] if isinstance(tree, gb.Tensor | np.ndarray) else []


def export(block, path, *example, dynamic=None):
    """The checked file. By default, the first axis of each input is dynamic."""
    if not isinstance(block, nn.Block):
        block = nn.Lambda(block)
    if dynamic is None:
        inputs = gb.trace(block, *example, predict_only=True).input_names
        dynamic = {name: {0: "batch"} for name in inputs}
    block.export(path, *example, dynamic=dynamic)
    onnx.checker.check_model(path, full_check=True)
    return path


def operators(path):
    return [node.op_type for node in onnx.load(path).graph.node if node.op_type != "Constant"]


def run(path, *arguments):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options)
    names = [entry.name for entry in session.get_inputs()]
    return session.run(None, dict(zip(names, leaves(arguments), strict=True)))


def assert_same(actual, expected, tolerance=1e-4):
    """Floats may differ by `tolerance` times the largest."""
    for ours, theirs in zip(leaves(expected), leaves(actual), strict=True):
        assert (theirs.dtype, theirs.shape) == (ours.dtype, ours.shape)
        if ours.dtype.kind == "f":
            scale = np.abs(ours[np.isfinite(ours)]).max(initial=0)
            np.testing.assert_allclose(theirs, ours, rtol=0, atol=tolerance * float(scale))
        else:
            np.testing.assert_array_equal(theirs, ours)


def assert_agrees(block, path, *calls, dynamic=None, tolerance=1e-4):
    """Exports on the first of `calls`, and runs each in ONNX Runtime and in our own import."""
    imported = nn.SymbolBlock.imports(export(block, path, *calls[0], dynamic=dynamic))
    for arguments in calls:
        tensors = [gb.asarray(x) if isinstance(x, np.ndarray) else x for x in arguments]
        expected = block(*tensors)
        assert_same(run(path, *arguments), expected, tolerance)
        assert_same(imported(*leaves(arguments)), expected, tolerance)
