"""Resizing as OpenCV does it. `gb.data.resize` antialiases, which would shift a model's input."""

import functools
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet.ndarray.ndarray import NDArray, invoke

NEAREST, LINEAR, CUBIC, AREA, LANCZOS = range(5)
_AUTOMATIC, _RANDOM = 9, 10


def _cubic(distance: np.ndarray[Any, Any]) -> Any:
    """Keys's kernel with a = -0.75."""
    near = (1.25 * distance - 2.25) * distance**2 + 1
    far = -0.75 * (distance - 1) * (distance - 2) ** 2
    return np.where(distance <= 1, near, far)


# The radius of each filter, and its weight at a distance.
_FILTERS: dict[int, tuple[int, Any]] = {
    CUBIC: (2, _cubic),
    LANCZOS: (4, lambda distance: np.sinc(distance) * np.sinc(distance / 4)),
}


@functools.lru_cache(maxsize=1024)
def _taps(old: int, new: int, method: int, shrinks: bool) -> tuple[gb.Tensor, gb.Tensor]:
    """The pixels that each new pixel of an axis is made of, and their weights."""
    step = 1 / (new / old)
    starts = np.arange(new)[:, None] * step
    if method == AREA and shrinks:
        sources = np.floor(starts) + np.arange(int(step) + 2)
        weights = (np.minimum(sources + 1, starts + step) - np.maximum(sources, starts)).clip(0)
    elif method == AREA:
        # Unless both axes shrink, OpenCV blends just two pixels.
        sources = np.floor(starts) + np.arange(2)
        share = (np.arange(1, new + 1)[:, None] - sources[:, 1:] * (new / old)).clip(0) % 1
        weights = np.hstack([1 - share, share])
    else:
        radius, weight = _FILTERS[method]
        centres = starts + (step - 1) / 2
        sources = np.floor(centres) + np.arange(1 - radius, radius + 1)
        weights = weight(np.abs(sources - centres))
    weights = weights / weights.sum(axis=1, keepdims=True)
    return gb.asarray(sources.T.clip(0, old - 1), "int64"), gb.asarray(weights.T, "float32")


def _resize_axis(image: gb.Tensor, axis: int, new: int, method: int, shrinks: bool) -> gb.Tensor:
    if image.shape[axis] == new:
        return image
    sources, weights = _taps(image.shape[axis], new, method, shrinks)
    weights = weights.reshape(*weights.shape, *[1] * (-1 - axis))
    return (gb.take(image, sources, axis) * weights).sum(axis - 1)


def to_pixels(values: gb.Tensor, dtype: gb.DType) -> gb.Tensor:
    """`values` in an image's dtype, rounded and saturated if that is an integer."""
    if gb.isdtype(dtype, "integral") and values.dtype != dtype:
        values = gb.floor(values + 0.5).clip(gb.iinfo(dtype).min, gb.iinfo(dtype).max)
    return values.astype(dtype, copy=False)


def resize(image: gb.Tensor, width: int, height: int, method: int) -> gb.Tensor:
    """Resizes an image of (height, width, channels), or a batch of them."""
    if image.ndim not in (3, 4) or not image.size or min(width, height) < 1:
        raise errors.ValueError(
            f"imresize: cannot resize {image.shape} to a width of {width} and a height of "
            f"{height}; an image is (height, width, channels)"
        )
    old_height, old_width = image.shape[-3:-1]
    if method == _RANDOM:
        method = int(gb.random.integers((), 0, 5))
    elif method == _AUTOMATIC:
        grows = height > old_height and width > old_width
        method = CUBIC if grows else AREA if height < old_height and width < old_width else LINEAR
    if method not in range(5):
        raise errors.ValueError(f"imresize: interp is 0 to 4, 9 or 10, not {method!r}")
    if method in (NEAREST, LINEAR):
        attributes = {"size": (width, height), "interp": method}
        resized: gb.Tensor = invoke("_image_resize", [NDArray(image)], attributes)._tensor
        return resized
    shrinks = height <= old_height and width <= old_width
    rows = _resize_axis(image, -3, height, method, shrinks)
    return to_pixels(_resize_axis(rows, -2, width, method, shrinks), image.dtype)
