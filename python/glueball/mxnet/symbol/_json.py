"""Between nodes and MXNet's JSON. It reads every generation, and writes that of 1.9.1."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import glueball as gb
from glueball.mxnet._operators import Operator, dtype_name
from glueball.mxnet.symbol._graph import ANNOTATIONS, VERSION, Entry, Node, stored, walk

# That of a file which states none.
_FIRST_VERSION = 800
# Before these, files left out auxiliary inputs, and -1 was no axis but the whole array.
_STORES_ALL_INPUTS = 900
_HAS_NEGATIVE_AXES = 905

_DTYPES_BY_CODE = (
    *("float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"),
    *("int16", "uint16", "uint32", "uint64", "bfloat16"),
)


def dtype_code(dtype: Any) -> str:
    """What a variable's `__dtype__` holds."""
    name = dtype_name(dtype)
    if name not in _DTYPES_BY_CODE:
        raise gb.errors.TypeError(f"a symbol cannot have the dtype {name}")
    return str(_DTYPES_BY_CODE.index(name))


def write(
    heads: Sequence[Entry], remove_amp_cast: bool = False, dtypes: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The graph as `json.dumps` takes it. `dtypes` replace those that its variables state."""
    listed: list[dict[str, Any]] = []
    places: dict[Entry, list[int]] = {}
    nodes = walk(heads)
    for node in nodes:
        inputs = [places[entry] for entry in node.inputs]
        if remove_amp_cast and node.op in ("amp_cast", "amp_multicast"):
            places.update(zip(node.entries(), inputs, strict=True))
            continue
        places.update((entry, [len(listed), entry.output, 0]) for entry in node.entries())
        attributes = dict(node.attributes)
        if dtypes and node.is_variable and node.name in dtypes:
            attributes["__dtype__"] = dtype_code(dtypes[node.name])
        listed.append({"op": node.op, "name": node.name})
        if attributes:
            listed[-1]["attrs"] = dict(sorted(attributes.items()))
        listed[-1]["inputs"] = inputs
        if node.subgraphs:
            listed[-1]["subgraphs"] = [write(inner, dtypes=dtypes) for inner in node.subgraphs]
    stamps = {"mxnet_version": ["int", max(node.version for node in nodes)]}
    if any(node.numpy_shape for node in nodes):
        stamps["is_np_shape"] = ["int", 1]
    return {
        "nodes": listed,
        "arg_nodes": [place for place, node in enumerate(listed) if node["op"] == "null"],
        "heads": [places[head] for head in heads],
        "attrs": stamps,
    }


def read(text: bytes) -> list[Entry]:
    """The outputs of the graph in `text`, which the core's reader must have accepted."""
    return _read_graph(json.loads(text), _FIRST_VERSION, numpy_shape=False)


def _read_graph(graph: Mapping[str, Any], version: int, numpy_shape: bool) -> list[Entry]:
    stamps = graph.get("attrs", {})
    version = stamps.get("mxnet_version", ("int", version))[1]
    numpy_shape = numpy_shape or bool(stamps.get("is_np_shape", ("int", 0))[1])
    nodes = [Node(item["op"], item["name"], numpy_shape=numpy_shape) for item in graph["nodes"]]
    used_outputs = dict.fromkeys(nodes, 1)

    def entries(pairs: Sequence[Sequence[int]]) -> list[Entry]:
        found = [Entry(nodes[pair[0]], pair[1]) for pair in pairs]
        for node, output in found:
            used_outputs[node] = max(used_outputs[node], output + 1)
        return found

    for node, item in zip(nodes, graph["nodes"], strict=True):
        node.attributes = stored(item.get("param", {}) | item.get("attr", {}))
        node.attributes |= stored(item.get("attrs", {}))
        node.version = max(version, VERSION)
        node.inputs = entries(item["inputs"])
        node.subgraphs = [_read_graph(g, version, numpy_shape) for g in item.get("subgraphs", ())]
    heads = entries(graph["heads"])
    for node in walk(heads):
        if not node.is_variable:
            _complete(node, version, used_outputs[node])
    return heads


def _complete(node: Node, version: int, used_outputs: int) -> None:
    """Names the outputs of an operator, and brings it from `version` up to date."""
    if node.subgraphs:
        node.outputs = numbered_outputs(int(node.attributes.get("num_outputs", used_outputs)))
        return
    is_search = node.op in ("argmax", "argmin")
    if version < _HAS_NEGATIVE_AXES and is_search and node.attributes.get("axis") == "-1":
        del node.attributes["axis"]
    keys = [key for key in node.attributes if key.endswith(ANNOTATIONS)]
    for_inputs = {key: node.attributes.pop(key) for key in keys}
    made = Operator(node.op, node.attributes, len(node.inputs), node.numpy_shape)
    node.outputs = made.outputs
    if used_outputs > len(node.outputs):
        # Of an operator that we lack, only its uses say how many outputs it has.
        node.outputs = [*node.outputs, *numbered_outputs(used_outputs)[len(node.outputs) :]]
    if version < _STORES_ALL_INPUTS:
        lacking = made.inputs[len(node.inputs) :]
        node.inputs = [*node.inputs, *(Entry(Node("null", f"{node.name}_{x}")) for x in lacking)]
    # Old files have "weight_lr_mult" on the operator for "__lr_mult__" on its weight.
    for name, (source, _) in zip(made.inputs, node.inputs, strict=False):
        for annotation in ANNOTATIONS:
            if source.is_variable and f"{name}_{annotation}" in for_inputs:
                source.attributes |= stored({annotation: for_inputs[f"{name}_{annotation}"]})


def numbered_outputs(count: int) -> list[str]:
    """The names of the outputs of an operator that gives them none."""
    return ["output"] if count == 1 else [f"output{output}" for output in range(count)]
