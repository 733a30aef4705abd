"""Automatic differentiation: record a computation, and then ask for its gradients.

x.attach_grad()
with autograd.record():
    y = (x * x).sum()
y.backward()  # x.grad is 2 * x
"""

from glueball._core.autograd import (
    backward,
    grad,
    is_recording,
    is_training,
    pause,
    predict_mode,
    record,
    train_mode,
)
from glueball._function import Function

__all__ = [
    "Function",
    "backward",
    "grad",
    "is_recording",
    "is_training",
    "pause",
    "predict_mode",
    "record",
    "train_mode",
]
