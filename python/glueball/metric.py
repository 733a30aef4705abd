"""Metrics, which accumulate over batches: `update(labels, predictions)`, `get()`, `reset()`."""

from glueball._core.metric import *
