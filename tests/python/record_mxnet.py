"""Records what MXNet gives for the cases in mxnet_oracle/families/. It needs no Glueball."""

import argparse
import contextlib
import os
import sys
from pathlib import Path

# MXNet's own kernels define its operators, and this engine raises an error where it happens.
os.environ |= {
    "MXNET_MKLDNN_ENABLED": "0",
    "MXNET_USE_MKLDNN_RNN": "0",
    "MXNET_ENGINE_TYPE": "NaiveEngine",
    "MXNET_SAFE_ACCUMULATION": "1",
    "MXNET_STORAGE_FALLBACK_LOG_VERBOSE": "0",
    "OMP_NUM_THREADS": "1",
}

import mxnet as mx
import numpy as np

from mxnet_oracle import Op, records
from mxnet_oracle.cases import LAST_NODE, head_gradient


def load(case):
    symbol = mx.sym.load_json(case.json(1))
    if not isinstance(case, Op):
        return symbol
    names = symbol.get_internals().list_outputs()
    return mx.sym.load_json(case.json(sum(name.startswith(f"{LAST_NODE}_") for name in names)))


def infer_dtypes(case, symbol, dtype):
    triple = symbol.infer_type(**case.input_dtypes(dtype))
    if triple[0] is None:
        raise mx.MXNetError("some dtypes cannot be inferred")
    return [[np.dtype(item).name for item in part] for part in triple]


def to_mxnet(array):
    result = mx.nd.empty(array.shape, dtype=array.dtype)
    result._sync_copyfrom(array)
    return result


def run(case, options, symbol, triple):
    """The outputs ("y0"), the gradients ("dx0") and the next states ("x3") of one call."""
    states = symbol.list_auxiliary_states()
    dtypes = dict(zip(symbol.list_arguments() + states, triple[0] + triple[2], strict=True))
    arrays = {name: to_mxnet(np.asarray(a, dtypes[name])) for name, a in case.arrays().items()}
    variables = case.differentiated(dtypes, states) if options.gradients else []
    for name in variables:
        arrays[name].attach_grad()
    with (mx.autograd.record if variables else mx.autograd.pause)(train_mode=options.train):
        if arrays and options.gradients:
            # The operator has to outlive the backward pass.
            operator = mx.nd.CachedOp(symbol, flags=[("inline_limit", 0)])
            outputs = operator(*(arrays[name] for name in symbol.list_inputs()))
        else:
            executor = symbol.bind(mx.cpu(), arrays, grad_req="null", aux_states=arrays)
            outputs = executor.forward(is_train=options.train)
    outputs = outputs if isinstance(outputs, list) else [outputs]
    results = {f"y{i}": output.asnumpy() for i, output in enumerate(outputs)}
    if variables:
        heads = [to_mxnet(head_gradient(i, y.shape, y.dtype)) for i, y in enumerate(outputs)]
        mx.autograd.backward(outputs, heads, train_mode=options.train)
    results |= {f"d{name}": arrays[name].grad.asnumpy() for name in variables}
    return results | {name: arrays[name].asnumpy() for name in states}


def record_of(case, options):
    """The record of a case, and its arrays for each dtype that MXNet runs it in."""
    symbol = load(case)
    dtypes, results = {}, {}
    for dtype in options.dtypes:
        with contextlib.suppress(mx.MXNetError) if results else contextlib.nullcontext():
            dtypes[dtype] = infer_dtypes(case, symbol, dtype)
            results[dtype] = run(case, options, symbol, dtypes[dtype])
    best = "float64" if "float64" in results else options.dtypes[0]
    record = {
        "outputs": symbol.list_outputs(),
        "dtypes": [
            dtype in dtypes and records.spell_dtypes(dtypes[dtype]) for dtype in options.dtypes
        ],
    }
    if states := symbol.list_auxiliary_states():
        record["states"] = states
    # The variables' shapes are the case's, and an output's may depend on values.
    arrays = results[best]
    record["shapes"] = records.spell_shapes([[a.shape for n, a in arrays.items() if n[0] == "y"]])
    inferred = symbol.infer_shape_partial(**case.stated_shapes())[1]
    if records.spell_shapes([[shape or () for shape in inferred or []]]) != record["shapes"]:
        record["dynamic"] = True
    if options.values:
        record[best] = {name: records.digest(array) for name, array in arrays.items()}
    return record, results


def record_family(family, folder, verbose):
    """Writes the family's files, and returns how many of its cases MXNet refused."""
    cases, arrays, refused = {}, {}, 0
    for case in records.cases_of(family):
        if verbose:
            print(case.name, flush=True)
        theirs, key = case.options.oracle or case, case.key
        try:
            with mx.np_shape(theirs.numpy):
                cases[key], results = record_of(theirs, case.options)
        except mx.MXNetError as error:
            print(f"{family}: {case.name}: {str(error).strip().splitlines()[-1]}", file=sys.stderr)
            refused += 1
            continue
        for dtype, named in results.items():
            arrays |= {f"{key} {dtype} {name}": array for name, array in named.items()}
    records.write(family, mx.__version__, cases)
    print(f"wrote {records.path_of(family)}")
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / f"{family}.npz", **arrays)
    return refused


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", nargs="?", choices=records.FAMILIES, help="by default, all")
    parser.add_argument("--arrays", type=Path, help="a folder for the whole arrays")
    parser.add_argument("--verbose", action="store_true", help="name each case, to find a crash")
    given = parser.parse_args()
    families = [given.family] if given.family else records.FAMILIES
    if refused := sum(record_family(name, given.arrays, given.verbose) for name in families):
        sys.exit(f"MXNet refused {refused} cases")


if __name__ == "__main__":
    main()
