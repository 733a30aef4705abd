"""Who competes, and what one process is asked to do."""

import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path

from peers.rows import Row

ROOT = Path(__file__).resolve().parents[2]
# Weights, PyTorch's ONNX files and the compilers' caches.
CACHE = Path(os.environ.get("GLUEBALL_BENCH_CACHE") or ROOT / ".cache" / "bench").resolve()


@dataclass(frozen=True)
class Contender:
    """A library in one of its modes. `function` is in the module `peers.with_<library>`."""

    key: str
    title: str
    library: str
    function: str
    # What it reads: "weights", "onnx", or our "export".
    reads: str = "weights"
    # Whether it can be held to AVX2.
    limits_simd: bool = True

    @property
    def is_ours(self) -> bool:
        return self.library == "glueball"

    def takes(self, row: Row) -> bool:
        return self.reads == "weights" or not row.optimizer


CONTENDERS = {
    contender.key: contender
    for contender in [
        Contender("glueball", "Glueball", "glueball", "hybridized"),
        Contender("eager", "eager", "glueball", "eager"),
        Contender("export", "from its export", "glueball", "imported", "export"),
        Contender("onnx", "from ONNX", "glueball", "imported", "onnx"),
        Contender("onnxruntime", "ONNX Runtime", "onnxruntime", "load", "onnx", limits_simd=False),
        Contender("openvino", "OpenVINO", "openvino", "load", "onnx"),
        Contender("torch", "PyTorch", "torch", "eager"),
        Contender("compile", "torch.compile", "torch", "compiled"),
        Contender("jax", "JAX", "jax", "load", limits_simd=False),
    ]
}


@dataclass(frozen=True)
class Job:
    """One contender on one row."""

    contender: Contender
    row: Row
    threads: int
    avx2: bool
    # Where our exports go. They are not cached, since they change with the library.
    scratch: Path

    @property
    def weights(self) -> Path:
        return CACHE / f"{self.row.key}.safetensors"

    @property
    def file(self) -> Path:
        """What the contender reads."""
        if self.contender.reads == "export":
            return self.scratch / f"{self.row.key}.glueball"
        if self.contender.reads == "onnx":
            return (self.scratch if self.row.folder else CACHE) / f"{self.row.key}.onnx"
        return self.row.folder or self.weights

    def obstacle(self) -> str | None:
        """Why it cannot run here, if it cannot."""
        if not importlib.util.find_spec(self.contender.library):
            return "not installed"
        if self.avx2 and not self.contender.limits_simd:
            return "it cannot be held to AVX2"
        needs_torch = self.contender.reads == "onnx" and not (self.row.folder or self.file.exists())
        if needs_torch and not importlib.util.find_spec("torch"):
            return "PyTorch, which writes the ONNX file, is not installed"
        return None

    def environment(self) -> dict[str, str]:
        """What the libraries read when they are imported."""
        settings = {
            "OMP_NUM_THREADS": str(self.threads),
            "TORCHINDUCTOR_CACHE_DIR": str(CACHE / "inductor"),
            "JAX_COMPILATION_CACHE_DIR": str(CACHE / "jax"),
            "JAX_PLATFORMS": "cpu",
            "ORT_DISABLE_TELEMETRY": "1",
            # Workers are killed, and the tracker would warn as it cleans up after them.
            "PYTHONWARNINGS": "ignore:resource_tracker",
        }
        if self.avx2:
            settings["ONEDNN_MAX_CPU_ISA"] = settings["MKL_ENABLE_INSTRUCTIONS"] = "AVX2"
            settings["ATEN_CPU_CAPABILITY"] = "avx2"
        return settings
