"""Batches and their iterators, as a `Module` takes them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet import _missing, ndarray
from glueball.mxnet._checks import check_choice
from glueball.mxnet._lists import listed
from glueball.mxnet.ndarray import NDArray


class _NamedShape(NamedTuple):
    name: str
    shape: tuple[int, ...]


class DataDesc(_NamedShape):
    """An input's name and shape, as which it unpacks, with its dtype and its layout."""

    dtype: Any
    layout: str | None

    def __new__(
        cls, name: str, shape: Sequence[int], dtype: Any = np.float32, layout: str | None = "NCHW"
    ) -> DataDesc:
        """The layout has a letter for each axis, with "N" for the batch."""
        self = super().__new__(cls, name, tuple(shape))
        self.dtype, self.layout = dtype, layout
        return self

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """Where "N" is in `layout`, or -1."""
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(shapes: Sequence[Any], types: Sequence[Any] | None) -> list[DataDesc]:
        """Descriptions from pairs of a name and a shape, and of a name and a dtype."""
        dtypes = dict(types or ())
        return [DataDesc(name, shape, dtypes.get(name, np.float32)) for name, shape in shapes]


@dataclass(eq=False)
class DataBatch:
    """Lists of inputs and of labels. The last `pad` samples only fill the batch."""

    data: Any
    label: Any = None
    pad: int | None = None
    index: Any = None
    bucket_key: Any = None
    provide_data: Any = None
    provide_label: Any = None

    def __post_init__(self) -> None:
        for name, arrays in (("data", self.data), ("label", self.label)):
            if not isinstance(arrays, list | tuple | None):
                raise errors.TypeError(f"DataBatch: {name} must be a list of arrays")

    def __str__(self) -> str:
        labels = [array.shape for array in self.label] if self.label else None
        shapes = [array.shape for array in self.data]
        return f"{type(self).__name__}: data shapes: {shapes} label shapes: {labels}"


def unpadded(arrays: Sequence[NDArray], batch: DataBatch) -> list[NDArray]:
    """`arrays` without the rows that only fill `batch`."""
    return [NDArray(x._tensor[: -batch.pad] if batch.pad else x._tensor) for x in arrays]


class DataIter:
    """The base of iterators. One defines `next`, or else `iter_next` and the `get` methods."""

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> DataIter:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def reset(self) -> None:
        """Starts the next epoch."""

    def next(self) -> DataBatch:
        """The next batch. At the end of an epoch it raises `StopIteration`."""
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def iter_next(self) -> bool:
        """Moves to the next batch, and returns whether there is one."""
        return False

    def getdata(self) -> Any:
        """The inputs of the current batch."""

    def getlabel(self) -> Any:
        """Its labels."""

    def getindex(self) -> Any:
        """The numbers of its samples."""

    def getpad(self) -> Any:
        """How many of its samples only fill it."""


def _named_arrays(given: Any, name: str) -> list[tuple[str, NDArray]]:
    if not isinstance(given, Mapping):
        arrays = [] if given is None else listed(given)
        given = {name if len(arrays) == 1 else f"_{i}_{name}": x for i, x in enumerate(arrays)}
    return [
        (key, given[key] if isinstance(given[key], NDArray) else ndarray.array(given[key]))
        for key in sorted(given)
    ]


class NDArrayIter(DataIter):
    """Batches of arrays in memory: one, a list or a dict of them, each for data and for labels.

    `last_batch_handle` says what becomes of a short last batch: "pad" fills it from the start,
    "discard" drops it, and "roll_over" starts the next epoch with it.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        super().__init__(batch_size)
        check_choice(
            "NDArrayIter", "last_batch_handle", last_batch_handle, "pad", "discard", "roll_over"
        )
        if batch_size < 1 or "N" not in layout:
            raise errors.ValueError("NDArrayIter: needs a positive batch_size, and N in the layout")
        self.data, self.label = _named_arrays(data, data_name), _named_arrays(label, label_name)
        self.shuffle, self.last_batch_handle, self.layout = shuffle, last_batch_handle, layout
        self._axis = layout.find("N")
        counts = {name: array.shape[self._axis] for name, array in self.data + self.label}
        if not self.data or len(set(counts.values())) != 1:
            raise errors.ValueError(
                f"NDArrayIter: needs data, with as many samples in each array, but got {counts}"
            )
        self.num_data = counts[self.data[0][0]]
        self.idx = np.arange(self.num_data)
        self.hard_reset()

    @property
    def provide_data(self) -> list[DataDesc]:
        """What the inputs of a batch are like."""
        return self._describe(self.data)

    @property
    def provide_label(self) -> list[DataDesc]:
        """What its labels are like."""
        return self._describe(self.label)

    def hard_reset(self) -> None:
        """Starts the next epoch, without any samples that were to roll over."""
        self._waiting = self._batch = self.idx[:0]
        self._pad = 0
        self.reset()

    def reset(self) -> None:
        """Starts the next epoch. As in MXNet, it shuffles with NumPy's global generator."""
        rolls = self.last_batch_handle == "roll_over" and len(self._waiting) < self.batch_size
        carried = self._waiting.copy() if rolls else self.idx[:0]
        if self.shuffle:
            np.random.shuffle(self.idx)
        self._carried = len(carried)
        self._waiting = np.concatenate([carried, self.idx])

    def iter_next(self) -> bool:
        """Moves to the next batch, and returns whether there is one."""
        lacking = max(self.batch_size - len(self._waiting), 0)
        if lacking == self.batch_size or (lacking and self.last_batch_handle != "pad"):
            return False
        self._batch, self._waiting = np.split(self._waiting, [self.batch_size])
        if lacking:
            self._batch = np.concatenate([self._batch, np.resize(self.idx, lacking)])
        self._pad, self._carried = lacking or self._carried, 0
        return True

    def getdata(self) -> list[NDArray]:
        """The inputs of the current batch."""
        return self._take(self.data)

    def getlabel(self) -> list[NDArray]:
        """Its labels."""
        return self._take(self.label)

    def getpad(self) -> int:
        """How many of its samples fill it, or have rolled over."""
        return self._pad

    def _take(self, arrays: list[tuple[str, NDArray]]) -> list[NDArray]:
        places = gb.asarray(self._batch)
        return [NDArray(gb.take(array._tensor, places, axis=self._axis)) for _, array in arrays]

    def _describe(self, arrays: list[tuple[str, NDArray]]) -> list[DataDesc]:
        axis, size = self._axis, self.batch_size
        return [
            DataDesc(name, (*x.shape[:axis], size, *x.shape[axis + 1 :]), x.dtype, self.layout)
            for name, x in arrays
        ]


def __getattr__(name: str) -> Any:
    if name == "ImageRecordIter":
        from glueball.mxnet._image_record_iter import ImageRecordIter  # It imports this module.

        return ImageRecordIter
    return _missing.missing("mx.io")(name)
