"""Writes the files that `./dev fuzz` starts from: a folder and a dictionary for each fuzzer."""

import contextlib
import gzip
import io
import json
import re
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

import glueball as gb
import mxnet_files
from glueball import data, nn
from mxnet_oracle import records
from test_onnx_node_cases import CASES as ONNX_CASES, as_array, as_tensor

LARGEST_SEED = 6000
ARRAYS = [
    np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
    for dtype in mxnet_files.DTYPE_CODES
    for shape in [(), (0, 2), (2, 3, 2)]
]


def mxnet_json(_):
    for family in records.FAMILIES:
        recorded = records.read(family)
        for case in records.cases_of(family):
            dtypes = case.input_dtypes(case.options.dtypes[0])
            graph = json.loads(case.json(len(recorded[case.key]["outputs"]), dtypes))
            shapes = case.stated_shapes()
            for node in graph["nodes"]:
                if node["name"] in shapes:
                    node.setdefault("attrs", {})["__shape__"] = str(shapes[node["name"]])
            del graph["arg_nodes"]
            yield json.dumps(graph).encode()


def onnx_models():
    """Each case with its float inputs. The others become constants, for the fuzzer to change."""
    for case in ONNX_CASES.values():
        model = onnx.ModelProto.FromString(case.model.SerializeToString())
        model.ClearField("producer_name")
        model.graph.name = "g"
        floats = []
        for variable, value in zip(list(model.graph.input), case.data_sets[0][0], strict=True):
            array = as_array(value)
            if array.dtype.kind == "f" and array.size > 4:
                floats.append(array)
            else:
                model.graph.initializer.append(onnx.numpy_helper.from_array(array, variable.name))
                model.graph.input.remove(variable)
        if sum(array.size for array in floats) < 2000:
            yield model.SerializeToString(), floats


def exports(path):
    """Between them, ONNX's operators come to nearly all of our primitives."""
    for contents, floats in onnx_models():
        path.write_bytes(contents)
        with contextlib.suppress(ValueError, TypeError, RuntimeError):
            nn.SymbolBlock.imports(path).export(path, *map(as_tensor, floats))
            yield path.read_bytes()
    net = nn.Sequential(nn.Conv2D(2, 3), nn.BatchNorm(), nn.Flatten(), nn.Dense(2))
    net.export(path, gb.ones((2, 1, 4, 4)), dynamic={"x": {0: "batch"}})
    yield path.read_bytes()
    net.save_parameters(path)
    yield path.read_bytes()


def saved_by(save, *arguments, **named):
    stream = io.BytesIO()
    save(stream, *arguments, **named)
    return stream.getvalue()


def numpy_files(_):
    for array in ARRAYS:
        yield saved_by(np.save, array)
        yield saved_by(np.save, array.T.astype(array.dtype.newbyteorder()))
    for save in (np.savez, np.savez_compressed):
        yield saved_by(save, a=ARRAYS[2], b=ARRAYS[3])


def mxnet_params(path):
    for version in range(4):
        for array in ARRAYS:
            yield mxnet_files.container([mxnet_files.record(array, version)], ["arg:w"])
    values, indices = np.ones((2, 2), "float32"), np.array([0, 2])
    by_rows = mxnet_files.sparse_record((3, 2), values, indices)
    compressed = mxnet_files.sparse_record((2, 3), values[0], np.arange(3), indices)
    yield from (mxnet_files.container([record]) for record in (by_rows, compressed))
    yield from numpy_files(path)


def idx(_):
    for code, dtype in {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}.items():
        contents = struct.pack(">4B2I", 0, 0, code, 2, 2, 3) + np.ones(6, dtype).tobytes()
        yield from (contents, gzip.compress(contents, mtime=0))


def recordio(path):
    image = gb.ones((2, 2, 3), dtype="uint8")
    png, jpeg = data.encode_png(image), data.encode_jpeg(image)
    # The writer cuts a record into parts wherever it holds the format's magic number.
    parts = struct.pack("<I", 0xCED7230A) * 2
    faces = [([2, 3], b""), ([0, 1], png), ([1, 2], b"")]
    for labelled in ([(1, png), (2, jpeg)], [([1, 2], parts)], faces):
        with data.RecordWriter(path.with_suffix(".rec")) as writer:
            for key, (label, payload) in enumerate(labelled):
                writer.write(data.pack_record(data.RecordHeader(label, key), payload), key)
        for index in (b"", path.with_suffix(".idx").read_bytes()):
            yield index + b"|" + path.with_suffix(".rec").read_bytes()


WRITERS = {
    "idx": idx,
    "mxnet_json": mxnet_json,
    "mxnet_params": mxnet_params,
    "numpy": numpy_files,
    "onnx": lambda _: (contents for contents, _ in onnx_models()),
    "recordio": recordio,
    "safetensors": exports,
}


def main(root):
    for name, writer in WRITERS.items():
        with tempfile.TemporaryDirectory() as scratch:
            seeds = {seed for seed in writer(Path(scratch) / "seed") if len(seed) <= LARGEST_SEED}
        (root / name).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(sorted(seeds)):
            (root / name / f"seed-{number}").write_bytes(seed)
        words = {word for seed in seeds for word in re.findall(rb"[A-Za-z_]\w{2,30}", seed)}
        lines = [b'"%s"\n' % word for word in sorted(words | {b"\\xff\\xff\\xff\\x7f"})]
        (root / f"{name}.dict").write_bytes(b"".join(lines))
        print(f"{name}: {len(seeds)} seeds")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
