"""An ONNX file in ONNX Runtime, with all of its graph optimisations."""

from collections.abc import Callable
from typing import Any

import onnxruntime

from peers.jobs import Job
from peers.rows import Array

onnxruntime.disable_telemetry_events()


def load(job: Job, x: Array) -> Callable[[], Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(job.file, options, ["CPUExecutionProvider"])
    outputs = [output.name for output in session.get_outputs()]
    feed = {session.get_inputs()[0].name: x}
    return lambda: session.run(outputs, feed)[0]
