"""Has MXNet run whole models, and leaves what test_mxnet_models.py compares with in a folder.

For each there is NAME.npz, with "data" and some values of the graph. A model that has no weights
of its own gets NAME.params, and one that MXNet makes here also NAME.json.
"""

import argparse
import json
import re
from pathlib import Path

import mxnet as mx
import numpy as np

from mxnet_oracle import models


def load_graph(model):
    """The graph, changed where MXNet 1.9.1 has no option for what the model needs."""
    graph = json.loads(model.graph.read_text())
    for index, node in enumerate(graph["nodes"]):
        if node["op"] == "Pooling" and model.name in models.LEGACY_POOLING:
            node["param"]["pooling_convention"] = "full"
        if node["op"].endswith("RegressionOutput"):
            node.get("attr", {}).pop("out_grad", None)
        if node["op"] == "Custom":
            # It is beyond the cut, so any operator that loads will do.
            inputs = node["inputs"]
            stand_in = {"op": "add_n", "name": "cut", "attrs": {"num_args": str(len(inputs))}}
            graph["nodes"][index] = stand_in | {"inputs": inputs}
            graph["heads"] = [[index, 0, 0]]
    return mx.sym.load_json(json.dumps(graph))


def operator_of(head):
    return json.loads(head.tojson())["nodes"][-1]["op"]


def compared_values(graph, cut):
    """The outputs, and the logits too, whose errors a softmax or a sigmoid can hide."""
    internals = graph.get_internals()
    if cut:
        return mx.sym.Group([internals[name] for name in cut])
    heads = [head for head in graph if re.search("oftmax|sigmoid", operator_of(head))]
    return mx.sym.Group([graph, *(head.get_children()[0] for head in heads)])


def random_weight(random, name, shape):
    if name.endswith(("var", "gamma")):
        return random.uniform(0.5, 1.5, shape)
    spread = np.sqrt(3 / np.prod(shape[1:])) if len(shape) > 1 else 0.1
    return spread * (2 * random.random(shape, "float32") - 1)


def record_model(model, folder):
    random = np.random.default_rng(0)
    graph = load_graph(model)
    values = compared_values(graph, models.CUTS.get(model.name))
    arguments, states = values.list_arguments(), values.list_auxiliary_states()
    takes_ids = "embedding" in graph.tojson().lower()
    # A language model reshapes its label, whose shape then follows from nothing.
    labels = {name: model.shape for name in arguments if takes_ids and name.endswith("label")}
    argument_shapes, _, state_shapes = values.infer_shape(data=model.shape, **labels)
    shapes = dict(zip(arguments + states, argument_shapes + state_shapes, strict=True))
    if model.weights:
        saved = mx.nd.load(str(model.weights))
    else:
        saved = {
            ("aux:" if name in states else "arg:") + name: mx.nd.array(
                random_weight(random, name, shape)
            )
            for name, shape in shapes.items()
            if name != "data" and not name.endswith("label")
        }
        mx.nd.save(str(folder / f"{model.name}.params"), saved)
    data = (
        random.integers(0, 1000, model.shape) if takes_ids else random.uniform(-1, 1, model.shape)
    )
    arrays = {
        name: mx.nd.zeros(shape) for name, shape in shapes.items() if f"arg:{name}" not in saved
    }
    arrays |= {key[4:]: array for key, array in saved.items()} | {"data": mx.nd.array(data)}
    # Unlike `bind`, this takes a graph with two variables of one name.
    result = mx.nd.CachedOp(values)(*(arrays[name] for name in values.list_inputs()))
    outputs = [y.asnumpy() for y in (result if isinstance(result, list) else [result])]
    named = dict(zip(values.list_outputs(), outputs, strict=True))
    np.savez(folder / f"{model.name}.npz", data=data.astype("float32"), **named)


def record_cast_model(dtype, folder):
    """A Gluon model that was cast and exported."""
    layers = mx.gluon.nn
    net = layers.HybridSequential()
    net.add(layers.Conv2D(4, 3), layers.BatchNorm(), layers.PReLU(), layers.MaxPool2D())
    net.add(layers.Dense(5))
    mx.random.seed(0)
    net.initialize(mx.init.Xavier())
    net.cast(dtype)
    net.hybridize()
    data = mx.nd.random.normal(shape=(2, 3, 8, 8)).astype(dtype)
    # MXNet has no 16-bit matrix product on a CPU, so the same weights run in float64.
    net.infer_shape(data)
    for weight in net.collect_params().values():
        weight._finish_deferred_init()
    net._build_cache(data)
    net.export(str(folder / dtype))
    net.cast("float64")
    np.savez(folder / f"{dtype}.npz", data=data.asnumpy(), y=net(data.astype("float64")).asnumpy())


def record_sparse_arrays(folder):
    dense = mx.nd.array([[0, 1, 0], [0, 0, 0], [2, 0, 3]])
    arrays = [x.tostype(kind) for x in (dense, 0 * dense) for kind in ("csr", "row_sparse")]
    arrays += [mx.nd.sparse.zeros(kind, (3, 3)) for kind in ("csr", "row_sparse")]
    mx.nd.save(str(folder / "sparse.params"), arrays)
    np.savez(folder / "sparse.npz", *(array.asnumpy() for array in arrays))


def record_arrays(model, folder):
    saved = mx.nd.load(str(model.weights))
    items = saved.items() if isinstance(saved, dict) else enumerate(saved)
    np.savez(folder / f"{model.name}.npz", **{str(key): x.asnumpy() for key, x in items})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder / "models"
    folder.mkdir(parents=True, exist_ok=True)
    for dtype in ("float16", "float64"):
        record_cast_model(dtype, folder)
    record_sparse_arrays(folder)
    for model in models.listed():
        print(model.name, flush=True)
        if model.runs:
            with mx.np_shape("is_np_shape" in model.graph.read_text()):
                record_model(model, folder)
        elif model.expected.startswith("loads"):
            record_arrays(model, folder)


if __name__ == "__main__":
    main()
