"""`mx.image.ImageIter`: batches from a RecordIO file or a list of image files."""

import os
import random
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball._files import read_lines
from glueball.mxnet import _missing, recordio
from glueball.mxnet._checks import check_choice
from glueball.mxnet.image import augmenters, image
from glueball.mxnet.io import DataBatch, DataDesc, DataIter
from glueball.mxnet.numpy._array import in_mode

_Path = str | os.PathLike[str]


def _read_list(path: _Path) -> dict[int, tuple[Any, str]]:
    """The labels and the file on each line of a .lst file, by the number that starts it."""
    rows = {}
    for line in read_lines(path):
        try:
            key, first, *others, name = line.split("\t")
            number, labels = int(key), list(map(float, [first, *others]))
        except ValueError:
            raise errors.FormatError(
                f"{path}: {line!r} is not a number, labels and a file, with tabs"
            ) from None
        if number in rows:
            raise errors.FormatError(
                f"{path}: the number {number} starts two lines; give each image its own"
            )
        rows[number] = (labels, name)
    return rows


class ImageIter(DataIter):
    """Batches of (channels, height, width). Other keywords go to `CreateAugmenter`.

    A short last batch is filled from the start ("pad"), dropped, or left for the next epoch.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        label_width: int = 1,
        path_imgrec: _Path | None = None,
        path_imglist: _Path | None = None,
        path_root: _Path | None = None,
        path_imgidx: _Path | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: Sequence[augmenters.Augmenter] | None = None,
        imglist: Sequence[Sequence[Any]] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: str = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(batch_size)
        check_choice(
            "ImageIter", "last_batch_handle", last_batch_handle, "pad", "discard", "roll_over"
        )
        if aug_list is not None and kwargs:
            warnings.warn(f"ImageIter: with aug_list, '{min(kwargs)}' does nothing", stacklevel=2)
        if path_imgrec and (path_imglist or imglist):
            raise _missing.not_covered("ImageIter with the labels of records in a list")
        self._records = None
        self._files = [(row[:-1], row[-1]) for row in imglist or ()]
        if path_imgrec:
            self._records = gb.data.RecordFile(path_imgrec, index=path_imgidx or None)
        elif path_imglist:
            self._files = list(_read_list(path_imglist).values())
        self.num_image = len(self._files if self._records is None else self._records) // num_parts
        if not (self.num_image and 0 <= part_index < num_parts and batch_size > 0):
            raise errors.ValueError(
                f"ImageIter: part {part_index} of {num_parts} has no batch of {batch_size}; "
                "the images come from path_imgrec, path_imglist or imglist"
            )
        self.seq = [part_index * self.num_image + place for place in range(self.num_image)]
        self.auglist = (
            augmenters.CreateAugmenter(data_shape, **kwargs) if aug_list is None else aug_list
        )
        self.data_shape, self.label_width, self.shuffle = tuple(data_shape), label_width, shuffle
        self.path_root, self.last_batch_handle, self._dtype = path_root, last_batch_handle, dtype
        label_shape = (batch_size, label_width) if label_width > 1 else (batch_size,)
        self.provide_data = [DataDesc(data_name, (batch_size, *data_shape))]
        self.provide_label = [DataDesc(label_name, label_shape)]
        self.hard_reset()

    def hard_reset(self) -> None:
        """Starts an epoch, without the images that the last one left over."""
        self._left_over: list[int] = []
        self.reset()

    def reset(self) -> None:
        """Starts the next epoch. Its order comes from Python's `random`, as in MXNet."""
        if self.shuffle:
            random.shuffle(self.seq)
        self._batches = self._epoch()

    def next(self) -> DataBatch:
        """The next batch. At the end of an epoch it raises `StopIteration`."""
        return next(self._batches)

    def _epoch(self) -> Iterator[DataBatch]:
        size, carried = self.batch_size, len(self._left_over)
        order, self._left_over = self._left_over + self.seq, []
        whole = len(order) - len(order) % size
        for start in range(0, whole, size):
            yield self._batch(order[start : start + size], -carried % size if start == 0 else 0)
        if self.last_batch_handle == "roll_over":
            self._left_over = order[whole:]
        elif self.last_batch_handle == "pad" and (pad := -len(order) % size):
            yield self._batch(order[whole:] + np.resize(self.seq, pad).tolist(), pad)

    def _sample(self, place: int) -> tuple[gb.Tensor, Any]:
        if self._records is None:
            label, name = self._files[place]
            picture = image.imread(os.path.join(self.path_root or "", name))
        else:
            header, contents = recordio.unpack(self._records[place])
            label, picture = header.label, image.imdecode(contents)
        pixels = augmenters.SequentialAug(self.auglist)(picture)._tensor.transpose(2, 0, 1)
        if pixels.shape != self.data_shape or np.size(label) != self.label_width:
            raise errors.ValueError(
                f"ImageIter: image {place} has the shape {pixels.shape} and {np.size(label)} "
                f"labels, but data_shape is {self.data_shape} and label_width {self.label_width}"
            )
        return pixels.astype("float32"), np.ravel(label)

    def _batch(self, places: list[int], pad: int) -> DataBatch:
        pictures, labels = zip(*map(self._sample, places), strict=True)
        label = gb.asarray(np.reshape(labels, self.provide_label[0].shape), self._dtype)
        return DataBatch([in_mode(gb.stack(pictures))], [in_mode(label)], pad)
