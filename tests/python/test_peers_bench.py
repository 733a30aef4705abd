"""The peer benchmark runs, and notices a wrong result."""

import os
import subprocess
import sys
from pathlib import Path

import glueball as gb
from glueball import nn


def bench(cache, *contenders):
    script = Path(__file__).parents[2] / "benchmarks" / "peers_bench.py"
    options = ["--rows", "tiny", "--threads", "1", "--seconds", "0.01", "--contenders", *contenders]
    settings = {"GLUEBALL_BENCH_CACHE": str(cache), "PYTHONPATH": str(Path(gb.__file__).parents[1])}
    return subprocess.run(
        [sys.executable, script, *options],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )


def test_a_peer_is_compared_only_if_it_agrees(tmp_path):
    net = nn.Sequential(nn.Dense(32), nn.ReLU(), nn.Dense(32), nn.ReLU(), nn.Dense(4))
    net.export(tmp_path / "tiny.onnx", gb.ones((1, 16)))
    net.save_parameters(tmp_path / "tiny.safetensors")
    result = bench(tmp_path, "glueball", "onnxruntime")
    assert (result.returncode, result.stderr) == (0, "")
    assert "| MLP 16-32-32-4 | ONNX Runtime |" in result.stdout

    net[4].bias.set_data(gb.full(4, 0.1))
    net.save_parameters(tmp_path / "tiny.safetensors")
    result = bench(tmp_path, "glueball", "onnxruntime")
    assert result.returncode == 1
    assert "ONNX Runtime on MLP 16-32-32-4: it differs from Glueball" in result.stderr
    assert "best peer" not in result.stdout
