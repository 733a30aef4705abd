"""What `Module.fit` calls after a batch or an epoch."""

import logging
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from glueball.mxnet import _missing
from glueball.mxnet._checkpoints import save_checkpoint


class BatchEndParam(NamedTuple):
    """What a callback gets after each batch."""

    epoch: int
    nbatch: int
    eval_metric: Any
    locals: Any


def _every(period: int, save: Callable[..., None]) -> Callable[..., None]:
    def after_epoch(epoch: int, *model: Any) -> None:
        if (epoch + 1) % max(int(period), 1) == 0:
            save(epoch + 1, *model)

    return after_epoch


def do_checkpoint(prefix: Any, period: int = 1) -> Callable[..., None]:
    """Saves the model after every `period` epochs."""
    return _every(period, lambda epoch, *model: save_checkpoint(prefix, epoch, *model))


def module_checkpoint(
    mod: Any, prefix: Any, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """Saves the module `mod` after every `period` epochs."""
    return _every(
        period, lambda epoch, *_: mod.save_checkpoint(prefix, epoch, save_optimizer_states)
    )


def _figures(param: BatchEndParam, reset: bool) -> list[str]:
    if param.eval_metric is None:
        return []
    pairs = param.eval_metric.get_name_value()
    if reset:
        param.eval_metric.reset_local()
    return [f"{name}={value:f}" for name, value in pairs]


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[BatchEndParam], None]:
    """Logs the metric after every `period` batches."""

    def after_batch(param: BatchEndParam) -> None:
        for figure in _figures(param, auto_reset) if param.nbatch % period == 0 else ():
            logging.info("Iter[%d] Batch[%d] Train-%s", param.epoch, param.nbatch, figure)

    return after_batch


class LogValidationMetricsCallback:
    """Logs the metric at the end of a validation."""

    def __call__(self, param: BatchEndParam) -> None:
        """Writes one line a figure."""
        for figure in _figures(param, reset=False):
            logging.info("Epoch[%d] Validation-%s", param.epoch, figure)


class Speedometer:
    """Logs the samples a second, and the metric, after every `frequent` batches."""

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        self.batch_size, self.frequent, self.auto_reset = batch_size, frequent, auto_reset
        # The batch at which the clock started, and when.
        self._start: tuple[int, float] | None = None

    def __call__(self, param: BatchEndParam) -> None:
        """Notes that a batch has ended."""
        if self._start is not None and param.nbatch > self._start[0]:
            if param.nbatch % self.frequent != 0:
                return
            first, started = self._start
            speed = (param.nbatch - first) * self.batch_size / (time.perf_counter() - started)
            where = f"Epoch[{param.epoch}] Batch [{first if self.auto_reset else 0}-{param.nbatch}]"
            figures = _figures(param, self.auto_reset)
            logging.info("\t".join([where, f"Speed: {speed:.2f} samples/sec", *figures]))
        self._start = param.nbatch, time.perf_counter()


__getattr__ = _missing.missing("mx.callback")
