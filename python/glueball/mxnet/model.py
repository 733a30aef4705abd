"""Checkpoints, and prediction with the oldest of MXNet's model classes."""

from __future__ import annotations

from typing import Any

import numpy as np

from glueball import errors
from glueball.mxnet import _missing, io, module, symbol as sym
from glueball.mxnet._checkpoints import (
    Parameters,
    load_checkpoint as load_checkpoint,
    load_params as load_params,
    save_checkpoint as save_checkpoint,
)
from glueball.mxnet.callback import BatchEndParam as BatchEndParam
from glueball.mxnet.ndarray import NDArray


class FeedForward:
    """A symbol with its weights, for prediction. To train one, use `mx.mod.Module`."""

    def __init__(
        self,
        symbol: sym.Symbol,
        ctx: Any = None,
        num_epoch: int | None = None,
        *,
        numpy_batch_size: int = 128,
        arg_params: Parameters | None = None,
        aux_params: Parameters | None = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **training_options: Any,
    ) -> None:
        self.symbol, self.ctx, self.num_epoch = symbol, ctx, num_epoch
        self.arg_params, self.aux_params = arg_params or {}, aux_params or {}
        self.numpy_batch_size, self.begin_epoch = numpy_batch_size, begin_epoch
        self.allow_extra_params = allow_extra_params
        self._module: module.Module | None = None

    @staticmethod
    def load(prefix: Any, epoch: int, ctx: Any = None, **kwargs: Any) -> FeedForward:
        """The model in a checkpoint."""
        symbol, args, states = load_checkpoint(prefix, epoch)
        return FeedForward(
            symbol, ctx, arg_params=args, aux_params=states, begin_epoch=epoch, **kwargs
        )

    def save(self, prefix: Any, epoch: int | None = None, remove_amp_cast: bool = True) -> None:
        """Writes a checkpoint, by default of the epoch `num_epoch`."""
        epoch = self.num_epoch if epoch is None else epoch
        if epoch is None:
            raise errors.ValueError("FeedForward.save: it needs an epoch")
        args, states = self.arg_params, self.aux_params
        save_checkpoint(prefix, epoch, self.symbol, args, states, remove_amp_cast)

    def predict(
        self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True
    ) -> Any:
        """The outputs for an array or an iterator, as one NumPy array or a list of them."""
        if not isinstance(X, io.DataIter):
            X = io.NDArrayIter(X, np.zeros(len(X)), min(len(X), self.numpy_batch_size))
        outputs, data, labels = [], [], []
        for arrays, _, batch in self._bound(X).iter_predict(X, num_batch, reset):
            outputs.append(arrays)
            if return_data:
                data.append(io.unpadded(batch.data, batch))
                labels.append(io.unpadded(batch.label or (), batch))
        joined = _joined(outputs)
        return (joined, _joined(data), _joined(labels)) if return_data else joined

    def score(
        self,
        X: io.DataIter,
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        reset: bool = True,
    ) -> Any:
        """The value of a metric over an iterator."""
        pairs = self._bound(X).score(X, eval_metric, num_batch, batch_end_callback, reset=reset)
        return pairs[0][1] if len(pairs) == 1 else [value for _, value in pairs]

    def _bound(self, batches: Any) -> module.Module:
        if self._module is None:
            extra = {*self.arg_params, *self.aux_params} - set(self.symbol.list_inputs())
            if extra and not self.allow_extra_params:
                raise errors.ValueError(
                    f"FeedForward: the symbol does not use {sorted(extra)[:10]}; "
                    "allow_extra_params=True ignores them"
                )
            names = [description[0] for description in batches.provide_data]
            bound = module.Module(self.symbol, names, label_names=None)
            bound._holding(self.arg_params, self.aux_params)
            bound.bind(batches.provide_data, for_training=False)
            self._module = bound
        return self._module

    def __getattr__(self, name: str) -> Any:
        raise _missing.not_covered(f"FeedForward.{name}", "train with mx.mod.Module")


def _joined(batches: list[list[NDArray]]) -> Any:
    arrays = [np.concatenate([x.asnumpy() for x in parts]) for parts in zip(*batches, strict=True)]
    return arrays[0] if len(arrays) == 1 else arrays


__getattr__ = _missing.missing("mx.model")
