"""The augmenters of `mx.image`: calls on one image that remember their settings."""

import inspect
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet.image import _colours, image
from glueball.mxnet.image._resize import CUBIC, to_pixels
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.numpy._array import in_mode, unwrap

__all__ = [
    "Augmenter",
    "BrightnessJitterAug",
    "CastAug",
    "CenterCropAug",
    "ColorJitterAug",
    "ColorNormalizeAug",
    "ContrastJitterAug",
    "CreateAugmenter",
    "ForceResizeAug",
    "HorizontalFlipAug",
    "HueJitterAug",
    "LightingAug",
    "RandomCropAug",
    "RandomGrayAug",
    "RandomOrderAug",
    "RandomSizedCropAug",
    "ResizeAug",
    "SaturationJitterAug",
    "SequentialAug",
]

_Size = Sequence[int]
_IMAGENET_MEAN, _IMAGENET_STD = (123.68, 116.28, 103.53), (58.395, 57.12, 57.375)
_LUMINANCE = (0.21, 0.72, 0.07)


class Augmenter:
    """The base class. A subclass defines `__call__`, and passes its settings on for `dumps`."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def __call__(self, src: NDArray) -> NDArray:
        """The changed image."""
        raise NotImplementedError(f"{type(self).__name__} does not define __call__")

    def dumps(self) -> Any:
        """Its name and its settings, as JSON."""
        described = [type(self).__name__.lower(), self._kwargs]
        return json.dumps(described, default=lambda array: np.asarray(array).tolist())


def _augmenter(function: Callable[..., Any]) -> Callable[..., Augmenter]:
    """`function(src, *settings)` as a class whose attributes are the settings."""
    signature = inspect.signature(function)

    def keep(self: Augmenter, *args: Any, **kwargs: Any) -> None:
        call = signature.bind(None, *args, **kwargs)
        call.apply_defaults()
        del call.arguments["src"]
        Augmenter.__init__(self, **call.arguments)
        vars(self).update(call.arguments)

    def apply(self: Augmenter, src: NDArray) -> Any:
        return function(src, **{name: getattr(self, name) for name in self._kwargs})

    members = {"__init__": keep, "__call__": apply, "__doc__": function.__doc__}
    return type(function.__name__, (Augmenter,), members | {"__module__": __name__})


@_augmenter
def ResizeAug(src: NDArray, size: int, interp: int = CUBIC) -> NDArray:
    """`resize_short`."""
    return image.resize_short(src, size, interp)


@_augmenter
def ForceResizeAug(src: NDArray, size: _Size, interp: int = CUBIC) -> NDArray:
    """`imresize` to (width, height)."""
    return image.imresize(src, size[0], size[1], interp)


@_augmenter
def CenterCropAug(src: NDArray, size: _Size, interp: int = CUBIC) -> NDArray:
    """`center_crop`."""
    return image.center_crop(src, size, interp)[0]


@_augmenter
def RandomCropAug(src: NDArray, size: _Size, interp: int = CUBIC) -> NDArray:
    """`random_crop`."""
    return image.random_crop(src, size, interp)[0]


@_augmenter
def RandomSizedCropAug(
    src: NDArray, size: _Size, area: Any, ratio: Sequence[float], interp: int = CUBIC
) -> NDArray:
    """`random_size_crop`."""
    return image.random_size_crop(src, size, area, ratio, interp)[0]


@_augmenter
def HorizontalFlipAug(src: NDArray, p: float) -> NDArray:
    """Mirrors with the probability `p`."""
    return in_mode(gb.flip(src._tensor, 1)) if gb.random.bernoulli((), p) else src


@_augmenter
def CastAug(src: NDArray, typ: Any = "float32") -> Any:
    """Changes the dtype."""
    return src.astype(typ)


@_augmenter
def ColorJitterAug(src: NDArray, brightness: float, contrast: float, saturation: float) -> NDArray:
    """Random changes of up to these amounts, in a random order."""
    return in_mode(_colours.jitter(src._tensor, brightness, contrast, saturation))


@_augmenter
def BrightnessJitterAug(src: NDArray, brightness: float) -> NDArray:
    """`ColorJitterAug` of the brightness alone."""
    return in_mode(_colours.jitter(src._tensor, brightness=brightness))


@_augmenter
def ContrastJitterAug(src: NDArray, contrast: float) -> NDArray:
    """`ColorJitterAug` of the contrast alone."""
    return in_mode(_colours.jitter(src._tensor, contrast=contrast))


@_augmenter
def SaturationJitterAug(src: NDArray, saturation: float) -> NDArray:
    """`ColorJitterAug` of the saturation alone."""
    return in_mode(_colours.jitter(src._tensor, saturation=saturation))


@_augmenter
def HueJitterAug(src: NDArray, hue: float) -> NDArray:
    """Turns the hue either way by up to `hue` half turns."""
    return in_mode(_colours.jitter(src._tensor, hue=hue / 2))


@_augmenter
def LightingAug(src: NDArray, alphastd: float, eigval: Any, eigvec: Any) -> NDArray:
    """Moves the colours along the columns of `eigvec`, by normal draws times `eigval`."""
    return in_mode(_colours.relight(src._tensor, alphastd, unwrap(eigval), unwrap(eigvec)))


@_augmenter
def RandomGrayAug(src: NDArray, p: float) -> NDArray:
    """With the probability `p`, gives every channel the luminance."""
    if not gb.random.bernoulli((), p):
        return src
    grey = src._tensor.astype("float32") @ gb.asarray(_LUMINANCE)
    return in_mode(to_pixels(grey[..., None].broadcast_to(src.shape), src._tensor.dtype))


@_augmenter
def ColorNormalizeAug(src: NDArray, mean: Any, std: Any) -> NDArray:
    """`color_normalize`, by arrays or lists. Either may be None."""
    arrays = (x if x is None else in_mode(gb.asarray(unwrap(x), "float32")) for x in (mean, std))
    return image.color_normalize(src, *arrays)


class SequentialAug(Augmenter):
    """Each of the augmenters `ts` in turn."""

    def __init__(self, ts: Sequence[Augmenter]) -> None:
        super().__init__()
        self.ts = ts

    def _order(self) -> Sequence[Augmenter]:
        return self.ts

    def __call__(self, src: NDArray) -> NDArray:
        """The changed image."""
        for step in self._order():
            src = step(src)
        return src

    def dumps(self) -> Any:
        """Its name, and the `dumps` of each part."""
        return [type(self).__name__.lower(), [step.dumps() for step in self.ts]]


class RandomOrderAug(SequentialAug):
    """Each of the augmenters `ts`, in a new order for each image."""

    def _order(self) -> Sequence[Augmenter]:
        return [self.ts[i] for i in gb.random.permutation(len(self.ts)).numpy()]


def CreateAugmenter(
    data_shape: _Size,
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = CUBIC,
) -> list[Augmenter]:
    """The usual steps to float32 of that size. A `mean` or `std` of True is ImageNet's."""
    if rand_resize and not rand_crop:
        raise errors.ValueError("CreateAugmenter: rand_resize needs rand_crop")
    size, amounts = (data_shape[2], data_shape[1]), (brightness, contrast, saturation)
    mean, std = _IMAGENET_MEAN if mean is True else mean, _IMAGENET_STD if std is True else std
    steps = [
        (resize > 0, ResizeAug(resize, inter_method)),
        (rand_resize, RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method)),
        (rand_crop and not rand_resize, RandomCropAug(size, inter_method)),
        (not rand_crop, CenterCropAug(size, inter_method)),
        (rand_mirror, HorizontalFlipAug(0.5)),
        (True, CastAug()),
        (any(amounts), ColorJitterAug(*amounts)),
        (hue, HueJitterAug(hue)),
        (pca_noise, LightingAug(pca_noise, _colours.SCALES, _colours.COMPONENTS)),
        (rand_gray, RandomGrayAug(rand_gray)),
        (mean is not None or std is not None, ColorNormalizeAug(mean, std)),
    ]
    return [step for is_wanted, step in steps if is_wanted]
