"""Gluon's loader, over the native one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet import util
from glueball.mxnet.gluon.data.sampler import BatchSampler, RandomSampler, SequentialSampler
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.numpy._array import in_mode


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stacks samples, keeping their dtype. Tuples become a list with a batch for each field."""
    if isinstance(data[0], tuple):
        return [default_batchify_fn(field) for field in zip(*data, strict=True)]
    if isinstance(data[0], NDArray):
        return in_mode(gb.stack([sample._tensor for sample in data]))
    return in_mode(gb.asarray(np.asarray(data)))


default_mp_batchify_fn = default_batchify_fn


@dataclass
class _Sealed:
    """Takes a value through the native loader, which would turn numbers and arrays into tensors."""

    value: Any


class _Epoch:
    """What the native loader calls, on any thread, in the mode of the thread that loops."""

    def __init__(self, dataset: Any, batchify: Callable[[list[Any]], Any]) -> None:
        self._dataset, self._batchify = dataset, batchify
        self._shapes, self._arrays = util.is_np_shape(), util.is_np_array()

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: int) -> _Sealed:
        return self._call(self._dataset.__getitem__, index)

    def batchify(self, samples: list[_Sealed]) -> _Sealed:
        return self._call(self._batchify, [sample.value for sample in samples])

    def _call(self, function: Callable[[Any], Any], argument: Any) -> _Sealed:
        with util.np_shape(self._shapes), util.np_array(self._arrays):
            return _Sealed(function(argument))


class DataLoader:
    """Batches of a dataset. Workers are threads, and their number changes no batch.

    `pin_memory`, `pin_device_id`, `thread_pool`, `timeout` and `auto_reload` concern GPUs and
    worker processes, and change nothing here.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Any = None,
        last_batch: str | None = None,
        batch_sampler: Any = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float = 120,
        auto_reload: bool = False,
    ) -> None:
        if batch_sampler is None:
            if batch_size is None:
                raise errors.ValueError("DataLoader: give a batch_size or a batch_sampler")
            if sampler is None:
                sampler = (RandomSampler if shuffle else SequentialSampler)(len(dataset))
            elif shuffle:
                raise errors.ValueError("DataLoader: give shuffle or a sampler, not both")
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        elif shuffle or any(given is not None for given in (batch_size, sampler, last_batch)):
            raise errors.ValueError(
                "DataLoader: a batch_sampler replaces batch_size, shuffle, sampler and last_batch"
            )
        self._dataset, self._batch_sampler = dataset, batch_sampler
        self._batchify_fn = batchify_fn or default_batchify_fn
        self._num_workers, self._prefetch = max(num_workers, 0), prefetch

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        epoch = _Epoch(self._dataset, self._batchify_fn)
        # A native loader for each loop lets loops overlap, and `mx.random.seed` decide the draws.
        loader = gb.data.DataLoader(
            epoch,
            batch_sampler=[[int(index) for index in batch] for batch in self._batch_sampler],
            batchify=epoch.batchify,
            seed=int(gb.random.integers((), 0, 2**62)),
            workers=self._num_workers,
            prefetch=self._prefetch if self._num_workers and self._prefetch else None,
        )
        return (batch.value for batch in loader)
