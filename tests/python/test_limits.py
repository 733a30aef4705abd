"""Files past the limits, and machines that run out. `under_a_cap` runs in a new process."""

import contextlib
import gzip
import io
import json
import os
import resource
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import glueball as gb
import glueball.mxnet as mx
import onnx_graphs
from glueball import data, nn

GIB = 1 << 30


def safetensors(header):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text


def tensor_of(shape):
    return safetensors({"x": {"dtype": "U8", "shape": shape, "data_offsets": [0, 0]}})


def npz_claiming(size, count):
    """Small members, for each of which the directory states `size`."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for index in range(count):
            archive.writestr(f"{index}.npy", b"")
            archive.filelist[-1].file_size = size
    return stream.getvalue()


def load_parameters(path):
    nn.Dense(1).load_parameters(path)


def load_folder(path):
    gb.models.load_pretrained(Path(path).parent)


# A file's name, its start, any greater length, its reader and the cause in the error.
PAST_THE_LIMITS = [
    ("rank", tensor_of([1] * 33), 0, load_parameters, "32"),
    ("elements", tensor_of([1 << 25] * 2), 0, load_parameters, "more than"),
    ("header", struct.pack("<Q", 3 * GIB), 4 * GIB, load_parameters, "over 100000000 bytes"),
    ("nesting", safetensors(b"[" * 129), 0, load_parameters, "more than 128 deep"),
    ("sum.npz", npz_claiming(GIB, 3), 0, load_parameters, "would unpack to 3221225472 bytes"),
    ("one.npz", npz_claiming(2**64 - 1, 1), 0, mx.nd.load, "would unpack"),
    ("a.gz", gzip.compress(b"\0\0\x08\1\xff\xff\xff\xff"), 0, data.load_idx, "would unpack"),
    ("a.params", struct.pack("<3Q", 0x112, 0, GIB), 4 * GIB, mx.nd.load, "limit is 1000000"),
    ("a.json", b'{"nodes": [', 3 * GIB, gb.symbol.load, "limit of 268435456 bytes"),
    ("config.json", b"{", 3 * GIB, load_folder, "limit of 268435456 bytes"),
]


def write_sparse(path, start, length):
    path.write_bytes(start)
    os.truncate(path, max(length, len(start)))


def under_a_cap(folder):
    resource.setrlimit(resource.RLIMIT_AS, (2 * GIB, 2 * GIB))
    for name, start, length, read, cause in PAST_THE_LIMITS:
        write_sparse(folder / name, start, length)
        with pytest.raises(gb.errors.FormatError, match=f"{name}: .*{cause}"):
            read(folder / name)

    # Either axis alone would fit in a tensor, and not in this process.
    image, sides = gb.ones((1, 1, 2, 2)), (GIB, GIB)
    resize = """g (float[1, 1, 2, 2] x) => (float[n, c, h, w] y) {
        y = Resize <axes = [2, 3], keep_aspect_ratio_policy = "not_smaller"> (x, "", "", sizes) }"""
    with pytest.raises(gb.Error, match=rf"Resize.*\(1, 1, {GIB}, {GIB}\) has more than"):
        onnx_graphs.load(onnx_graphs.parse(resize, sizes=[GIB, 3]))(image)
    with pytest.raises(gb.Error, match=rf"interpolate.*\(1, 1, {GIB}, {GIB}\) has more than"):
        gb.interpolate(image, size=sides)

    # These are within the limits, and only too large for this process.
    net = nn.Dense(2, use_bias=False)
    before = net(gb.ones((1, 3))).tolist()
    entry = {"dtype": "U8", "shape": [3 * GIB], "data_offsets": [0, 3 * GIB]}
    header = safetensors({"weight": entry})
    for name in ("large.safetensors", "large.npz"):
        write_sparse(folder / name, header, len(header) + 3 * GIB)
        with pytest.raises(MemoryError):
            net.load_parameters(folder / name)
    assert net(gb.ones((1, 3))).tolist() == before

    older = folder / "older.params"
    older.write_bytes(b"older")
    names = set(folder.iterdir())
    with pytest.raises(MemoryError):
        mx.nd.save(older, mx.nd.NDArray(gb.broadcast_to(gb.ones(1), (GIB,))))
    assert (older.read_bytes(), set(folder.iterdir())) == (b"older", names)


def test_refusals_and_a_lack_of_memory_are_errors_under_a_cap(tmp_path):
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # Each has a stack.
    environment = os.environ | threads | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, __file__, tmp_path], env=environment, check=True)


@contextlib.contextmanager
def disk_full_after(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def model():
    net = nn.Dense(16)
    net(gb.ones((1, 16)))
    return net


def fit(**options):
    net, x = model(), gb.ones((4, 16))
    trainer = gb.Trainer(net.collect_params(), gb.optim.SGD(0.01))
    batches = data.DataLoader(data.ArrayDataset(x, x), batch_size=4)
    return gb.fit(net, lambda a, b: abs(a - b).sum(1), trainer, batches, **options)


def save_checkpoint(path):
    gb.Trainer(model().collect_params(), gb.optim.SGD(0.1)).save_checkpoint(path)


def write_records(path):
    with data.RecordWriter(path) as writer:
        writer.write(bytes(200))


def write_long_index(path):
    writer = mx.recordio.MXIndexedRecordIO(path.with_suffix(".idx"), path, "w", key_type=str)
    writer.write_idx("key" * 100, b"x")
    writer.close()


def save_gluon_states(path):
    weight = mx.gluon.Parameter("weight", shape=(2,))
    weight.initialize()
    mx.gluon.Trainer([weight], "adam").save_states(path)


WRITERS = {
    "a.safetensors": lambda path: model().save_parameters(path),
    "a.npz": lambda path: model().save_parameters(path),
    "a.glueball": lambda path: model().export(path, gb.ones((1, 16))),
    "a.onnx": lambda path: model().export(path, gb.ones((1, 16))),
    "a.checkpoint": save_checkpoint,
    "a.rec": write_records,
    "a.mxrec": write_long_index,
    "a.jpg": lambda path: data.save_image(path, np.zeros((8, 8, 3), "uint8")),
    "a.params": lambda path: mx.nd.save(path, mx.nd.ones(100)),
    "a.json": lambda path: mx.sym.relu(mx.sym.var("data")).save(path),
    "a.states": save_gluon_states,
    "a.svg": lambda path: fit(epochs=1).plot(path=path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_older_files_whole(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path)
    older = dict.fromkeys(tmp_path.iterdir(), b"older")
    assert path in older
    for file, contents in older.items():
        file.write_bytes(contents)
    with disk_full_after(100):
        WRITERS[name](path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == older


def test_a_full_disk_leaves_only_whole_lines_in_the_log(tmp_path):
    log = tmp_path / "log.jsonl"
    with disk_full_after(200):
        fit(epochs=9, log=log)
    assert [json.loads(line)["epoch"] for line in log.read_text().splitlines()] == [1, 2]


if __name__ == "__main__":
    under_a_cap(Path(sys.argv[1]))
