"""`mx.io.ImageRecordIter`, over the native loader."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet import _missing, image, recordio
from glueball.mxnet.gluon.data.vision import transforms
from glueball.mxnet.io import DataBatch, DataDesc, DataIter
from glueball.mxnet.ndarray import NDArray

# These concern logging, buffers and GPUs, and change no batch.
_HINTS = ("verbose", "prefetch_buffer", "ctx", "device_id")
# Augmentations that are not covered, with the value that turns each off.
_TURNED_OFF = {
    **dict.fromkeys(("max_rotate_angle", "max_shear_ratio", "random_h", "random_s", "random_l"), 0),
    **dict.fromkeys(("min_random_scale", "max_random_scale"), 1),
    **dict.fromkeys(("min_crop_size", "max_crop_size", "rotate"), -1),
    **dict.fromkeys(("mean_img", "path_imglist"), ""),
}


@dataclass
class _Augmenter:
    """The steps from a decoded image to an input, under MXNet's names for their options."""

    data_shape: Sequence[int]
    resize: int = -1
    inter_method: int = 1
    pad: int = 0
    fill_value: int = 255
    rand_crop: bool = False
    random_resized_crop: bool = False
    min_random_area: float = 1
    max_random_area: float = 1
    min_aspect_ratio: float | None = None
    max_aspect_ratio: float = 0
    brightness: float = 0
    contrast: float = 0
    saturation: float = 0
    pca_noise: float = 0
    mirror: bool = False
    rand_mirror: bool = False
    mean_r: float = 0
    mean_g: float = 0
    mean_b: float = 0
    std_r: float = 1
    std_g: float = 1
    std_b: float = 1
    scale: float = 1
    dtype: Any = None

    def __post_init__(self) -> None:
        if len(self.data_shape) != 3 or self.data_shape[0] not in (1, 3):
            raise errors.ValueError(
                f"ImageRecordIter: data_shape is (1 or 3, height, width), not {self.data_shape}"
            )
        least, most = self.min_aspect_ratio, self.max_aspect_ratio
        self._ratios = (1 - most, 1 + most) if least is None else (least, most)
        if self._ratios != (1, 1) and not self.random_resized_crop:
            raise _missing.not_covered("max_aspect_ratio without random_resized_crop")
        self.dtype = np.dtype(self.dtype or np.float32)
        self._colours: list[Any] = []
        if any(amounts := (self.brightness, self.contrast, self.saturation)):
            self._colours.append(transforms.RandomColorJitter(*amounts))
        if self.pca_noise:
            self._colours.append(transforms.RandomLighting(self.pca_noise))

    def _crop(self, picture: NDArray) -> NDArray:
        _, height, width = self.data_shape
        areas, method = (self.min_random_area, self.max_random_area), self.inter_method
        if self.random_resized_crop and (areas, self._ratios) != ((1, 1), (1, 1)):
            return image.random_size_crop(picture, (width, height), areas, self._ratios, method)[0]
        if (rows := picture.shape[0]) < height:
            picture = image.imresize(picture, picture.shape[1] * height // rows, height, method)
        if (columns := picture.shape[1]) < width:
            picture = image.imresize(picture, width, picture.shape[0] * width // columns, method)
        crop = image.random_crop if self.rand_crop else image.center_crop
        return crop(picture, (width, height), method)[0]

    def __call__(self, contents: bytes) -> gb.Tensor:
        channels = self.data_shape[0]
        picture = image.imdecode(contents, channels == 3)
        if self.resize != -1:
            picture = image.resize_short(picture, self.resize, self.inter_method)
        if pad := self.pad:
            colour = [self.fill_value] * channels
            picture = image.copyMakeBorder(picture, pad, pad, pad, pad, values=colour)
        picture = self._crop(picture)
        for step in self._colours:
            picture = step(picture)
        pixels = picture._tensor
        if self.mirror or (self.rand_mirror and gb.random.bernoulli()):
            pixels = gb.flip(pixels, 1)
        # As in MXNet, bytes are not normalised.
        if self.dtype != np.uint8:
            means = [self.mean_r, self.mean_g, self.mean_b][:channels]
            factors = [self.scale / std for std in (self.std_r, self.std_g, self.std_b)][:channels]
            pixels = (pixels.astype("float32") - means) * factors
        return pixels.astype(self.dtype).transpose(2, 0, 1)


class ImageRecordIter(DataIter):
    """Batches of a .rec file's images as (channels, height, width), with float32 labels.

    A short last batch is filled from the start. With `round_batch` the next epoch resumes there.
    """

    def __init__(
        self,
        *,
        path_imgrec: str | os.PathLike[str],
        batch_size: int,
        path_imgidx: str | os.PathLike[str] = "",
        label_width: int = 1,
        shuffle: bool = False,
        seed: int = 0,
        round_batch: bool = True,
        num_parts: int = 1,
        part_index: int = 0,
        preprocess_threads: int = 4,
        data_name: str = "data",
        label_name: str = "softmax_label",
        **options: Any,
    ) -> None:
        super().__init__(batch_size)
        covered = {f.name: options.pop(f.name) for f in fields(_Augmenter) if f.name in options}
        for name, value in options.items():
            if name not in _HINTS and (name, value) not in _TURNED_OFF.items():
                raise _missing.not_covered(f"ImageRecordIter({name}={value!r})")
        self._augment = _Augmenter(**covered)
        self._records = gb.data.RecordFile(path_imgrec, index=path_imgidx or None)
        self._part = np.array_split(np.arange(len(self._records)), num_parts)[part_index]
        if not 0 < batch_size <= len(self._part):
            raise errors.ValueError(
                f"ImageRecordIter: cannot make batches of {batch_size} of {len(self._part)} images"
            )
        self._label_shape = () if label_width == 1 else (label_width,)
        data_shape = (batch_size, *self._augment.data_shape)
        self.provide_data = [DataDesc(data_name, data_shape, self._augment.dtype.type)]
        self.provide_label = [DataDesc(label_name, (batch_size, *self._label_shape))]
        self._random = np.random.default_rng(seed)
        self._shuffle, self._rounds, self._workers = shuffle, round_batch, preprocess_threads
        self._next_order = self._order()
        self._batches: Iterator[DataBatch] = self._epoch()

    def _order(self) -> np.ndarray[Any, Any]:
        return self._random.permutation(self._part) if self._shuffle else self._part

    def _sample(self, position: Any) -> tuple[gb.Tensor, gb.Tensor]:
        header, contents = recordio.unpack(self._records[int(position)])
        return self._augment(contents), gb.asarray(header.label).reshape(self._label_shape)

    def _epoch(self) -> Iterator[DataBatch]:
        order, self._next_order = self._next_order, self._order()
        pad = -len(order) % self.batch_size
        loader = gb.data.DataLoader(
            gb.data.transform(np.append(order, self._next_order[:pad]).tolist(), self._sample),
            self.batch_size,
            seed=int(self._random.integers(2**62)),
            workers=self._workers,
        )
        batches = len(loader)
        for number, (pictures, labels) in enumerate(loader, 1):
            if number == batches and self._rounds:
                self._next_order = self._next_order[pad:]
            yield DataBatch([NDArray(pictures)], [NDArray(labels)], pad if number == batches else 0)

    def reset(self) -> None:
        """Starts the next epoch."""
        self._batches = self._epoch()

    def next(self) -> DataBatch:
        """The next batch. At the end of an epoch it raises `StopIteration`."""
        return next(self._batches)
