"""Writes MXNet's files from the description of their formats, with no MXNet."""

import json
import struct

import numpy as np

DTYPE_CODES = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"]
MAGIC = {1: 0xF993FAC8, 2: 0xF993FAC9, 3: 0xF993FACA}
ON_A_GPU = struct.pack("<ii", 2, 1)


def shape_field(shape):
    return struct.pack(f"<i{len(shape)}q", len(shape), *shape)


def dtype_field(array):
    return struct.pack("<i", DTYPE_CODES.index(array.dtype.name))


def record(array, version=2):
    """A dense array. Version 0 is the one from before there were versions."""
    if version == 0:
        start = struct.pack(f"<I{array.ndim}I", array.ndim, *array.shape)
    else:
        storage = struct.pack("<i", 0) if version > 1 else b""
        start = struct.pack("<I", MAGIC[version]) + storage + shape_field(array.shape)
    return start + ON_A_GPU + dtype_field(array) + array.tobytes()


def sparse_record(shape, values, *indices):
    """`row_sparse` for one array of indices, and `csr` for two."""
    start = struct.pack("<Ii", MAGIC[2], len(indices)) + shape_field(values.shape)
    start += shape_field(shape) + ON_A_GPU + dtype_field(values)
    start += b"".join(dtype_field(index) + shape_field(index.shape) for index in indices)
    return start + b"".join(part.tobytes() for part in (values, *indices))


def container(records, names=()):
    keys = b"".join(struct.pack("<Q", len(name.encode())) + name.encode() for name in names)
    start = struct.pack("<QQQ", 0x112, 0, len(records))
    return start + b"".join(records) + struct.pack("<Q", len(names)) + keys


def params(dtype="float32", **arrays):
    """A checkpoint. Lists become arrays of `dtype`."""
    values = [a if isinstance(a, np.ndarray) else np.array(a, dtype) for a in arrays.values()]
    names = [("aux:" if "moving" in name else "arg:") + name for name in arrays]
    return container([record(value) for value in values], names)


class Graph:
    """A symbol's JSON. A name that no node has yet is a variable."""

    def __init__(self, version=10901):
        self.version = version
        self.nodes = []

    def entry(self, name):
        if name not in [node["name"] for node in self.nodes]:
            self.add("null", name)
        return [[node["name"] for node in self.nodes].index(name), 0, 0]

    def add(self, op, name, /, *inputs, **attributes):
        entries = [self.entry(source) for source in inputs]
        texts = {key: str(value) for key, value in attributes.items()}
        field = "attrs" if self.version else "param"
        self.nodes.append({"op": op, "name": name, field: texts, "inputs": entries})
        return self

    def layer(self, op, name, source, /, **attributes):
        """Adds a layer whose weights have MXNet's usual names."""
        norm = ("gamma", "beta", "moving_mean", "moving_var")
        weights = norm if op == "BatchNorm" else ("weight", "bias")
        return self.add(op, name, source, *(f"{name}_{w}" for w in weights), **attributes)

    def json(self):
        """The graph whose output is the last node."""
        graph = {"nodes": self.nodes, "heads": [[len(self.nodes) - 1, 0, 0]]}
        if self.version:
            graph["attrs"] = {"mxnet_version": ["int", self.version]}
        return json.dumps(graph, indent=1).encode()
