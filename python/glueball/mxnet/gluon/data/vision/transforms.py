"""Blocks that prepare images of (height, width, channels). Sizes are (width, height)."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet import image
from glueball.mxnet._missing import missing
from glueball.mxnet.gluon.block import Block, HybridBlock
from glueball.mxnet.gluon.nn import Sequential
from glueball.mxnet.image import _colours
from glueball.mxnet.image._resize import LINEAR, NEAREST
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.numpy._array import in_mode, unwrap

_Size = int | Sequence[int]


def _pair(size: _Size) -> Sequence[int]:
    return size if isinstance(size, Sequence) else (size, size)


class _Step(HybridBlock):
    """A block around a function of a tensor."""

    def _transform(self, x: gb.Tensor) -> Any:
        raise NotImplementedError

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """The transformed image."""
        if not isinstance(x, NDArray):
            raise errors.TypeError(
                f"{type(self).__name__}: takes an NDArray, not a {type(x).__name__}"
            )
        return in_mode(unwrap(self._transform(x._tensor)))


class Compose(Sequential):
    """Each of `transforms` in turn."""

    def __init__(self, transforms: Iterable[Block]) -> None:
        super().__init__()
        self.add(*transforms)


class RandomApply(Block):
    """Applies a transform with the probability `p`."""

    def __init__(self, transforms: Callable[[Any], Any], p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, x: Any) -> Any:
        """The image, transformed or not."""
        return self.transforms(x) if gb.random.bernoulli((), self.p) else x


class Cast(HybridBlock):
    """Changes the dtype."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """The transformed image."""
        return F.cast(x, self._dtype)


class ToTensor(HybridBlock):
    """Float32 of (channels, height, width), divided by 255 whatever the dtype."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """The transformed image."""
        return F.image.to_tensor(x)


class Normalize(HybridBlock):
    """After `ToTensor`, subtracts `mean` and divides by `std`: numbers, or one for each channel."""

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        super().__init__()
        self._mean, self._std = (np.ravel(each).tolist() for each in (mean, std))

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """The transformed image."""
        return F.image.normalize(x, self._mean, self._std)


class Resize(_Step):
    """Resizes. With `keep_ratio`, a single number is the size of the shorter side."""

    def __init__(self, size: _Size, keep_ratio: bool = False, interpolation: int = LINEAR) -> None:
        super().__init__()
        self._size, self._keep_ratio, self._interpolation = size, keep_ratio, interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """The transformed image. Only nearest and linear resizing export."""
        if self._interpolation in (NEAREST, LINEAR):
            return F.image.resize(x, self._size, self._keep_ratio, self._interpolation)
        return super().hybrid_forward(F, x)

    def _transform(self, x: gb.Tensor) -> NDArray:
        if self._keep_ratio and not isinstance(self._size, Sequence):
            return image.resize_short(NDArray(x), self._size, self._interpolation)
        width, height = _pair(self._size)
        return image.imresize(NDArray(x), width, height, self._interpolation)


class CenterCrop(_Step):
    """The middle of the image, enlarged if that is too small."""

    def __init__(self, size: _Size, interpolation: int = LINEAR) -> None:
        super().__init__()
        self._arguments = _pair(size), interpolation

    def _transform(self, x: gb.Tensor) -> NDArray:
        return image.center_crop(NDArray(x), *self._arguments)[0]


class CropResize(_Step):
    """A fixed box, resized if `size` is given."""

    def __init__(
        self,
        x: int,
        y: int,
        width: int,
        height: int,
        size: _Size | None = None,
        interpolation: int | None = None,
    ) -> None:
        super().__init__()
        self._box, self._size = (x, y, width, height), _pair(size) if size else None
        self._interpolation = LINEAR if interpolation is None else interpolation

    def _transform(self, x: gb.Tensor) -> NDArray:
        left, top, width, height = self._box
        if not (0 <= left < left + width <= x.shape[-2] and 0 <= top < top + height <= x.shape[-3]):
            raise errors.ValueError(f"CropResize: the box {self._box} is not inside {x.shape}")
        return image.fixed_crop(NDArray(x), *self._box, self._size, self._interpolation)


class RandomResizedCrop(_Step):
    """A box with a random share of the area and a random aspect ratio, resized to `size`."""

    def __init__(
        self,
        size: _Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: int = LINEAR,
    ) -> None:
        super().__init__()
        self._arguments = _pair(size), scale, ratio, interpolation

    def _transform(self, x: gb.Tensor) -> NDArray:
        return image.random_size_crop(NDArray(x), *self._arguments)[0]


class Rotate(_Step):
    """After `ToTensor`, turns the image as `mx.image.imrotate` does."""

    def __init__(
        self, rotation_degrees: float, zoom_in: bool = False, zoom_out: bool = False
    ) -> None:
        super().__init__()
        self._arguments = rotation_degrees, zoom_in, zoom_out

    def _transform(self, x: gb.Tensor) -> NDArray:
        return image.imrotate(NDArray(x), *self._arguments)


class RandomRotation(_Step):
    """`Rotate` by an angle between the limits, with the probability `rotate_with_proba`."""

    def __init__(
        self,
        angle_limits: Sequence[float],
        zoom_in: bool = False,
        zoom_out: bool = False,
        rotate_with_proba: float = 1.0,
    ) -> None:
        super().__init__()
        if angle_limits[0] >= angle_limits[1] or not 0 <= rotate_with_proba <= 1:
            raise errors.ValueError(
                "RandomRotation: needs rising limits and a probability, "
                f"not {angle_limits} and {rotate_with_proba}"
            )
        self._arguments, self._probability = (angle_limits, zoom_in, zoom_out), rotate_with_proba

    def _transform(self, x: gb.Tensor) -> Any:
        turns = gb.random.bernoulli((), self._probability)
        return image.random_rotate(NDArray(x), *self._arguments) if turns else x


def _flip_half(step: _Step, x: gb.Tensor, axis: int) -> gb.Tensor:
    # The native flips refuse what follows ToTensor, and MXNet's take it.
    if x.ndim != 3:
        raise errors.ValueError(
            f"{type(step).__name__}: takes an image of (height, width, channels), not {x.shape}"
        )
    return gb.flip(x, axis=axis) if gb.random.uniform(1, dtype="float64").item() < 0.5 else x


class RandomFlipLeftRight(_Step):
    """Mirrors half of the images."""

    def _transform(self, x: gb.Tensor) -> Any:
        return _flip_half(self, x, axis=1)


class RandomFlipTopBottom(_Step):
    """Turns half of the images upside down."""

    def _transform(self, x: gb.Tensor) -> Any:
        return _flip_half(self, x, axis=0)


class RandomColorJitter(_Step):
    """Random changes of up to these amounts, in a random order. White is 255 in every dtype."""

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        super().__init__()
        self._amounts = brightness, contrast, saturation, hue

    def _transform(self, x: gb.Tensor) -> Any:
        return _colours.jitter(x, *self._amounts)


class RandomBrightness(RandomColorJitter):
    """`RandomColorJitter` of the brightness alone."""

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)


class RandomContrast(RandomColorJitter):
    """`RandomColorJitter` of the contrast alone."""

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)


class RandomSaturation(RandomColorJitter):
    """`RandomColorJitter` of the saturation alone."""

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)


class RandomHue(RandomColorJitter):
    """`RandomColorJitter` of the hue alone."""

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)


class RandomLighting(_Step):
    """Shifts the colours along ImageNet's principal components, by normal draws times `alpha`."""

    def __init__(self, alpha: float) -> None:
        super().__init__()
        self._alpha = alpha

    def _transform(self, x: gb.Tensor) -> gb.Tensor:
        return _colours.relight(x, self._alpha, _colours.SCALES, _colours.COMPONENTS)


__getattr__ = missing("mx.gluon.data.vision.transforms")
