"""Samplers: the orders in which a loader reads a dataset."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from glueball import errors
from glueball.mxnet._checks import check_choice


class Sampler:
    """An iterable of indices with a length."""

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError


class SequentialSampler(Sampler):
    """`length` indices in order, from `start`."""

    def __init__(self, length: int, start: int = 0) -> None:
        self._length, self._start = length, start

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._start, self._start + self._length))

    def __len__(self) -> int:
        return self._length


class RandomSampler(Sampler):
    """A new order each time, from NumPy's generator: `np.random.seed` gives MXNet's order."""

    def __init__(self, length: int) -> None:
        self._length = length

    def __iter__(self) -> Iterator[int]:
        return map(int, np.random.permutation(self._length))

    def __len__(self) -> int:
        return self._length


class FilterSampler(Sampler):
    """The indices of the samples for which `fn` is true."""

    def __init__(self, fn: Callable[[Any], object], dataset: Any) -> None:
        self._indices = [index for index in range(len(dataset)) if fn(dataset[index])]

    def __iter__(self) -> Iterator[int]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)


class BatchSampler(Sampler):
    """Lists of a sampler's indices. `last_batch` is "keep", "discard" or "rollover"."""

    def __init__(self, sampler: Any, batch_size: int, last_batch: str = "keep") -> None:
        check_choice("BatchSampler", "last_batch", last_batch, "keep", "discard", "rollover")
        if batch_size < 1:
            raise errors.ValueError(f"batch_size must be at least 1, not {batch_size}")
        self._sampler, self._batch_size, self._last_batch = sampler, batch_size, last_batch
        self._left_over: list[int] = []

    def __iter__(self) -> Iterator[list[int]]:
        indices, size = [*self._left_over, *self._sampler], self._batch_size
        end = len(indices) - (0 if self._last_batch == "keep" else len(indices) % size)
        self._left_over = []
        yield from (indices[start : start + size] for start in range(0, end, size))
        if self._last_batch == "rollover":
            self._left_over = indices[end:]

    def __len__(self) -> int:
        batches, rest = divmod(len(self._left_over) + len(self._sampler), self._batch_size)
        return batches + (rest > 0 and self._last_batch == "keep")
