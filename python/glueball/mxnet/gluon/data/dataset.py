"""Datasets: anything with a length and numbered samples."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import glueball as gb
from glueball import errors
from glueball.mxnet._lists import part_bounds
from glueball.mxnet.gluon.data.sampler import FilterSampler
from glueball.mxnet.ndarray import NDArray


def _on_first(function: Callable[[Any], Any], first: Any, *rest: Any) -> Any:
    return (function(first), *rest) if rest else function(first)


class Dataset:
    """The base of datasets. A subclass defines `__len__` and `__getitem__`."""

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def sample(self, sampler: Iterable[int]) -> "Dataset":
        """The samples at a sampler's indices, which are drawn now."""
        return _Subset(self, list(sampler))

    def filter(self, fn: Callable[[Any], object]) -> "Dataset":
        """The samples for which `fn` is true."""
        return self.sample(FilterSampler(fn, self))

    def take(self, count: int | None) -> "Dataset":
        """The first `count` samples at most."""
        return self.sample(range(len(self))[:count])

    def shard(self, num_shards: int, index: int) -> "Dataset":
        """One of `num_shards` runs of samples. The first runs are the longer ones."""
        if not 0 <= index < num_shards:
            raise errors.ValueError(f"shard: there is no shard {index} among {num_shards}")
        start, stop = part_bounds(len(self), num_shards)[index : index + 2]
        return self.sample(range(start, stop))

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> "Dataset":
        """`fn` of each sample, or of a tuple's items. Unless `lazy`, all are computed now."""
        transformed = _Transformed(self, fn)
        return transformed if lazy else SimpleDataset(list(transformed))

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> "Dataset":
        """`transform` of the first item alone."""
        return self.transform(functools.partial(_on_first, fn), lazy)


class SimpleDataset(Dataset):
    """A list or an array as a dataset."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx]


class _Transformed(SimpleDataset):
    def __init__(self, data: Dataset, function: Callable[..., Any]) -> None:
        super().__init__(data)
        self._function = function

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx]
        return self._function(*sample) if isinstance(sample, tuple) else self._function(sample)


class _Subset(SimpleDataset):
    def __init__(self, source: Dataset, indices: list[int]) -> None:
        super().__init__(indices)
        self._source = source

    def __getitem__(self, idx: Any) -> Any:
        return self._source[self._data[idx]]


class ArrayDataset(Dataset):
    """A tuple of a row of each array, list or dataset, or the row of the only one."""

    def __init__(self, *args: Any) -> None:
        lengths = [len(field) for field in args]
        if len(set(lengths)) != 1:
            raise errors.ValueError(f"ArrayDataset: needs arrays of one length, not {lengths}")
        # The rows of a classic vector have the shape (1,), and would batch into a column.
        self._data = [
            field.asnumpy() if isinstance(field, NDArray) and field.ndim == 1 else field
            for field in args
        ]

    def __len__(self) -> int:
        return len(self._data[0])

    def __getitem__(self, idx: Any) -> Any:
        rows = tuple(field[idx] for field in self._data)
        return rows if len(rows) > 1 else rows[0]


class RecordFileDataset(Dataset):
    """The records of a .rec file, as bytes, in the order of the .idx file beside it."""

    def __init__(self, filename: str | os.PathLike[str]) -> None:
        self.filename = filename
        self._record = gb.data.RecordFile(filename)

    def __len__(self) -> int:
        return len(self._record)

    def __getitem__(self, idx: Any) -> Any:
        return self._record[idx]
