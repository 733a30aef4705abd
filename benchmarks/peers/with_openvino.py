"""An ONNX file in OpenVINO, tuned for latency and held to float32."""

import importlib
import sys
from collections.abc import Callable
from typing import Any

from peers.jobs import Job
from peers.rows import Array

# Importing OpenVINO reports its use over the network, unless this module is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
openvino = importlib.import_module("openvino")


def load(job: Job, x: Array) -> Callable[[], Any]:
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": job.threads,
    }
    request = openvino.Core().compile_model(job.file, "CPU", settings).create_infer_request()
    return lambda: request.infer(x, share_inputs=True, share_outputs=True)[0]
