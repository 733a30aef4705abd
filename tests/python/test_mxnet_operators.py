"""Compares the rows of the MXNet operator table with MXNet: see mxnet_oracle/__init__.py."""

import functools
import os
from pathlib import Path

import numpy as np
import pytest

import glueball as gb
from glueball import nn
from mxnet_oracle import Op, records
from mxnet_oracle.cases import LAST_NODE, head_gradient

# Relative to 1 plus the size of the expected array. MXNet keeps most attributes and constants as
# floats, so its float64 is little more exact than its float32.
TOLERANCES = {"float64": 1e-6, "float32": 1e-5, "float16": 1e-2}
# Where `./dev mxnet` left MXNet's whole arrays.
ARRAYS = os.environ.get("GLUEBALL_MXNET_ARRAYS")

CASES = [
    pytest.param(family, case, id=f"{family}-{case.name}")
    for family in records.FAMILIES
    for case in records.cases_of(family)
]


@functools.cache
def whole_arrays(family):
    with np.load(Path(ARRAYS) / f"{family}.npz") as arrays:
        return dict(arrays)


def run(case, symbol, dtype, hybridized):
    """The outputs ("y0"), the gradients ("dx0") and the next states ("x3") of one call."""
    dtypes = case.input_dtypes(dtype)
    block = nn.SymbolBlock(symbol, [gb.symbol.var(name, dtype=d) for name, d in dtypes.items()])
    block.hybridize(hybridized)
    params, inputs = block.collect_params(), {}
    for name, array in case.arrays().items():
        if name in dtypes:
            inputs[name] = gb.asarray(np.asarray(array, dtypes[name]))
        else:
            dtypes[name] = str(params[name].dtype)
            params[name].set_data(gb.asarray(np.asarray(array, dtypes[name])))
    states = symbol.list_auxiliary_states()
    variables = case.differentiated(dtypes, states)
    for name in inputs.keys() & variables:
        inputs[name].attach_grad()
    gb.random.seed(0)
    with gb.autograd.record(train_mode=case.options.train):
        outputs = block(*inputs.values())
        outputs = outputs if isinstance(outputs, tuple | list) else [outputs]
        # These give a gradient of zero to a variable that no output has one for.
        terms = [0 * (inputs[name] if name in inputs else params[name].data) for name in variables]
        for i, y in enumerate(outputs):
            if "float" in str(y.dtype):
                terms.append(y * gb.asarray(head_gradient(i, y.shape, str(y.dtype))))
        total = sum(gb.sum(term).astype("float64") for term in terms)
    if variables:
        total.backward()
    results = {f"y{i}": output for i, output in enumerate(outputs)}
    results |= {f"d{name}": (inputs if name in inputs else params)[name].grad for name in variables}
    results |= {name: params[name].data for name in states}
    return {name: result.numpy() for name, result in results.items()}


def tolerance_for(case, *dtypes):
    return case.options.tolerance * max(TOLERANCES.get(str(dtype), 0) for dtype in dtypes)


def compare_digests(case, dtype, results, record):
    recorded = "float64" if "float64" in record else case.options.dtypes[0]
    # Rounded inputs can tie, or cross a threshold, so float16 is only compared with its like.
    if dtype != recorded and not {dtype, recorded} <= {"float32", "float64"}:
        return
    assert results.keys() == record[recorded].keys()
    for name, (norm, *sums) in record[recorded].items():
        tolerance = tolerance_for(case, "float64", dtype, recorded, results[name].dtype)
        np.testing.assert_allclose(
            records.digest(results[name])[1:],
            sums,
            rtol=0,
            atol=tolerance * (1 + norm),
            err_msg=f"the digest of {name} in {dtype}",
        )


def compare_elements(case, dtype, results, arrays):
    key = case.key
    for name, actual in results.items():
        expected = arrays.get(f"{key} {dtype} {name}")
        if expected is not None:
            assert (name, actual.shape, actual.dtype) == (name, expected.shape, expected.dtype)
            actual, expected = actual.astype("float64"), expected.astype("float64")
            size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
            atol = tolerance_for(case, dtype, results[name].dtype) * (1 + size)
            np.testing.assert_allclose(actual, expected, 0, atol, err_msg=f"{name} in {dtype}")


def check_names_and_shapes(case, symbol, record):
    assert symbol.list_outputs() == record["outputs"]
    assert symbol.list_auxiliary_states() == record.get("states", [])
    if isinstance(case, Op):
        internals = symbol.get_internals().list_outputs()
        assert [n for n in internals if n.startswith(f"{LAST_NODE}_")] == record["outputs"]
    if "dynamic" not in record:
        arguments, outputs, states = symbol.infer_shape(**case.stated_shapes())
        names = symbol.list_arguments() + symbol.list_auxiliary_states()
        shapes = {name: np.shape(array) for name, array in case.arrays().items()}
        assert dict(zip(names, [*arguments, *states], strict=True)) == shapes
        assert records.spell_shapes([outputs]) == record["shapes"]


@pytest.mark.parametrize(("family", "case"), CASES)
def test_both_modes_agree_with_mxnet_and_in_every_bit_with_each_other(family, case):
    record = records.read(family).get(case.key)
    assert record, f"the case is new or has changed: run `./dev mxnet {family}`"
    for dtype, inferred in zip(case.options.dtypes, record["dtypes"], strict=True):
        if not inferred:
            continue
        # Asking a graph for another dtype than it states would cast the floats in its attributes.
        symbol = gb.symbol.load(
            case.json(len(record["outputs"]), case.input_dtypes(dtype)).encode()
        )
        assert records.spell_dtypes(symbol.infer_type()) == inferred
        if dtype == case.options.dtypes[0]:
            check_names_and_shapes(case, symbol, record)
        eager = run(case, symbol, dtype, hybridized=False)
        outputs = [eager[f"y{i}"] for i in range(len(record["outputs"]))]
        assert records.spell_shapes([[y.shape for y in outputs]]) == record["shapes"]
        assert records.spell_dtypes([[y.dtype for y in outputs]]) == inferred.split(" ")[1]
        if case.options.values:
            if ARRAYS:
                compare_elements(case, dtype, eager, whole_arrays(family))
            compare_digests(case, dtype, eager, record)
        for name, array in run(case, symbol, dtype, hybridized=True).items():
            np.testing.assert_array_equal(array, eager[name], strict=True, err_msg=name)
            assert np.isnan(array).any() or array.tobytes() == eager[name].tobytes(), name


def test_every_row_has_a_case():
    used = {name for param in CASES for name in param.values[1].operators}
    assert [names[0] for names in gb.symbol.mxnet_operators() if used.isdisjoint(names)] == []
