"""Arrays in files and pickles, and the runner of scripts that import `mxnet`."""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import glueball as gb
import glueball.mxnet as mx
from glueball.mxnet import nd

# What MXNet 1.9.1 saves for {"arg:w": [[1, 2]], "é": [3] as int8}.
SAVED = bytes.fromhex(
    "120100000000000000000000000000000200000000000000c9fa93f9000000000200000001000000000000000200"
    "0000000000000100000000000000000000000000803f00000040c9fa93f900000000010000000100000000000000"
    "01000000000000000500000003020000000000000005000000000000006172673a770200000000000000c3a9"
)
# Its pickle of [1, 2].
PICKLED = bytes.fromhex(
    "8004957f000000000000008c156d786e65742e6e6461727261792e6e646172726179948c074e4441727261799493"
    "944e859452947d948c0668616e646c65948c086275696c74696e73948c096279746561727261799493944328c9fa"
    "93f9000000000100000002000000000000000100000000000000000000000000803f00000040948594529473622e"
)


def test_a_saved_file_has_the_bytes_that_mxnet_writes(tmp_path):
    nd.save(tmp_path / "a b.params", {"arg:w": nd.array([[1, 2]]), "é": nd.array([3], dtype="i1")})
    assert (tmp_path / "a b.params").read_bytes() == SAVED
    assert nd.load_frombuffer(SAVED)["é"].dtype is np.int8


@pytest.mark.parametrize("shape", [(2, 3), (), (0, 2)])
@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8", "int64", "bool"])
def test_a_list_comes_back_in_order(tmp_path, shape, dtype):
    values = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    nd.save(tmp_path / "x", [nd.array(values, dtype=dtype).T, nd.ones(1)])
    first, second = nd.load(tmp_path / "x")
    np.testing.assert_array_equal(first.asnumpy(), values.T, strict=True)
    assert second.asscalar() == 1


@pytest.mark.parametrize(
    ("bad", "cause"), [(nd.zeros(1, dtype="int16"), "'b' is int16"), ([1], "list under 'b'")]
)
def test_a_failed_save_leaves_the_older_file(tmp_path, bad, cause):
    (tmp_path / "x").write_bytes(SAVED)
    with pytest.raises(mx.MXNetError, match=cause):
        nd.save(tmp_path / "x", {"a": nd.ones(1), "b": bad})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [SAVED]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_of_a_view_is_on_its_own(clone):
    x = nd.arange(4)
    part = clone(x[2:])
    part += 1
    assert (part.asnumpy().tolist(), x.asnumpy().tolist()) == ([3, 4], [0, 1, 2, 3])


def run(*arguments, cwd):
    environment = os.environ | {"PYTHONPATH": str(Path(gb.__file__).parents[1])}
    command = [sys.executable, "-m", "glueball.mxnet", *arguments]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


SCRIPT = f"""
import multiprocessing, pickle, sys
import mxnet as mx
import mxnet.ndarray.random
from mxnet.ndarray.contrib import foreach
import beside, glueball.mxnet

def double(x):
    return mx.nd.add(x, x)

if __name__ == "__main__":
    assert mx is glueball.mxnet and sys.modules["mxnet.ndarray"] is mx.nd
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(double, [pickle.loads({PICKLED!r})]).asnumpy(), sys.argv[1:])
    try:
        import mxnet.tvmop
    except ImportError as error:
        sys.exit(str(error))
"""


@pytest.mark.parametrize(
    ("folder", "program"), [(".", ["old code/a.py"]), ("old code", ["-m", "a"])]
)
def test_a_script_and_its_children_import_this_layer_as_mxnet(tmp_path, folder, program):
    (tmp_path / "old code").mkdir()
    (tmp_path / "old code/a.py").write_text(SCRIPT, "utf-8-sig", newline="\r\n")
    (tmp_path / "old code/beside.py").touch()
    done = run(*program, "--help", "x y", cwd=tmp_path / folder)
    assert done.stderr == "mxnet.tvmop is not covered by glueball.mxnet\n"
    assert (done.stdout, done.returncode) == ("[2. 4.] ['--help', 'x y']\n", 1)


def test_the_runner_names_a_script_that_is_not_there(tmp_path):
    assert "cannot open 'nothing.py'" in run("nothing.py", cwd=tmp_path).stderr


def test_only_the_runner_brings_back_the_old_names_of_numpy(tmp_path):
    (tmp_path / "a.py").write_text("import mxnet, numpy as np; print(np.ones(1, np.int), np.NaN)")
    assert run("a.py", cwd=tmp_path).stdout == "[1] nan\n"
    assert "int" not in vars(np)
