"""Reading, resizing and cropping images of (height, width, channels). Sizes are (width, height)."""

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet.image._resize import CUBIC, LINEAR, resize
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.numpy._array import in_mode, unwrap

__all__ = [
    "center_crop",
    "color_normalize",
    "copyMakeBorder",
    "fixed_crop",
    "imdecode",
    "imread",
    "imresize",
    "imrotate",
    "random_crop",
    "random_rotate",
    "random_size_crop",
    "resize_short",
    "scale_down",
]

_Crop = tuple[NDArray, tuple[int, int, int, int]]
# By OpenCV's number for a border; 0 is a constant one.
_BORDERS = {1: "edge", 2: "symmetric", 3: "wrap", 4: "reflect"}
_CROP_ATTEMPTS = 10


def _decoded(read: Callable[..., gb.Tensor], source: Any, flag: int, to_rgb: bool) -> NDArray:
    # MXNet ignores the EXIF orientation, and boxes that were drawn for it depend on that.
    image = read(source, mode="rgb" if flag else "grey", upright=False)
    return in_mode(image if to_rgb else gb.flip(image, -1))


def imread(filename: str | os.PathLike[str], flag: int = 1, to_rgb: bool = True) -> NDArray:
    """A JPEG or PNG file as uint8: grey if `flag` is 0, else RGB or BGR."""
    return _decoded(gb.data.load_image, filename, flag, to_rgb)


def imdecode(buf: Any, flag: int = 1, to_rgb: bool = True) -> NDArray:
    """`imread` of a file's contents, as bytes or an array of uint8."""
    contents = bytes(buf.asnumpy() if isinstance(buf, NDArray) else buf)
    return _decoded(gb.data.decode_image, contents, flag, to_rgb)


def imresize(src: NDArray, w: int, h: int, interp: int = LINEAR) -> NDArray:
    """Resizes. `interp` 0 to 4 is nearest, linear, cubic, area, Lanczos; 9 chooses, 10 draws."""
    return in_mode(resize(gb.asarray(unwrap(src)), int(w), int(h), interp))


def resize_short(src: NDArray, size: int, interp: int = CUBIC) -> NDArray:
    """Resizes so that the shorter side is `size`."""
    height, width = src.shape[-3:-1]
    shorter = min(height, width)
    return imresize(src, size * width // shorter, size * height // shorter, interp)


def scale_down(src_size: Sequence[int], size: Sequence[int]) -> tuple[int, int]:
    """`size`, made smaller in proportion until it fits into `src_size`."""
    (most_width, most_height), (width, height) = src_size, size
    if width <= most_width and height <= most_height:
        return width, height
    if width * most_height > height * most_width:
        return most_width, height * most_width // width
    return width * most_height // height, most_height


def fixed_crop(
    src: NDArray,
    x0: int,
    y0: int,
    w: int,
    h: int,
    size: Sequence[int] | None = None,
    interp: int = CUBIC,
) -> NDArray:
    """The box at (`x0`, `y0`), resized to `size` if that is given."""
    box = gb.asarray(unwrap(src))[..., y0 : y0 + h, x0 : x0 + w, :]
    return in_mode(box if size is None else resize(box, size[0], size[1], interp))


def _crop(src: NDArray, box: Sequence[int], size: Sequence[int], interp: int, draw: bool) -> _Crop:
    width, height = box
    margins = src.shape[-2] - width, src.shape[-3] - height
    x, y = (int(gb.random.integers((), 0, m + 1)) if draw else m // 2 for m in margins)
    return fixed_crop(src, x, y, width, height, size, interp), (x, y, width, height)


def center_crop(src: NDArray, size: Sequence[int], interp: int = CUBIC) -> _Crop:
    """The middle of the image, and its box. An image that is too small is cut and enlarged."""
    return _crop(src, scale_down(src.shape[-2:-4:-1], size), size, interp, draw=False)


def random_crop(src: NDArray, size: Sequence[int], interp: int = CUBIC) -> _Crop:
    """As `center_crop`, at a random place."""
    return _crop(src, scale_down(src.shape[-2:-4:-1], size), size, interp, draw=True)


def random_size_crop(
    src: NDArray,
    size: Sequence[int],
    area: float | Sequence[float],
    ratio: Sequence[float],
    interp: int = CUBIC,
) -> _Crop:
    """A box with a random share of the area and a random aspect ratio, resized to `size`."""
    height, width = src.shape[-3:-1]
    least, most = area if isinstance(area, Sequence) else (area, 1.0)
    for share, shape in gb.random.uniform((_CROP_ATTEMPTS, 2)).numpy().tolist():
        pixels = (least + share * (most - least)) * height * width
        aspect = ratio[0] * (ratio[1] / ratio[0]) ** shape
        box = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
        if 0 < box[0] <= width and 0 < box[1] <= height:
            return _crop(src, box, size, interp, draw=True)
    return center_crop(src, size, interp)


def imrotate(
    src: NDArray, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """Turns float32 of (channels, height, width) anticlockwise, or a batch by an angle for each.

    `zoom_in` leaves no empty corner, and `zoom_out` cuts nothing off.
    """
    if zoom_in and zoom_out:
        raise errors.ValueError("imrotate: give zoom_in or zoom_out, not both")
    if src.dtype != np.float32 or src.ndim not in (3, 4):
        raise errors.TypeError("imrotate: takes float32 with the channels first, as ToTensor gives")
    batch = src._tensor.reshape(-1, *src.shape[-3:])
    height, width = src.shape[-2:]
    angles = gb.asarray(unwrap(rotation_degrees), "float32").reshape(-1, 1, 1) * (math.pi / 180)
    cos, sin = (each(angles).broadcast_to((len(batch), 1, 1)) for each in (gb.cos, gb.sin))
    if zoom_in or zoom_out:
        # How much larger the box around the turned image is.
        growth = abs(cos) + abs(sin) * max(height / width, width / height)
        cos, sin = (each * growth if zoom_out else each / growth for each in (cos, sin))
    x, y = gb.linspace(-1, 1, width), gb.linspace(-1, 1, height)[:, None]
    aspect = max(height - 1, 1) / max(width - 1, 1)
    grid = gb.stack([x * cos - y * sin * aspect, x * sin / aspect + y * cos], -1)
    return in_mode(gb.grid_sample(batch, grid, align_corners=True).reshape(src.shape))


def random_rotate(
    src: NDArray, angle_limits: Sequence[float], zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """`imrotate` by an angle between the limits, drawn for each image."""
    angles = gb.random.uniform(src.shape[:-3], angle_limits[0], angle_limits[1])
    return imrotate(src, angles, zoom_in, zoom_out)


def color_normalize(src: NDArray, mean: Any, std: Any = None) -> NDArray:
    """Subtracts `mean` from `src` and divides it by `std`, in place, and returns it."""
    if mean is not None:
        src -= mean
    if std is not None:
        src /= std
    return src


def copyMakeBorder(
    src: NDArray,
    top: int,
    bot: int,
    left: int,
    right: int,
    type: int = 0,
    value: float = 0,
    values: Sequence[float] = (),
) -> NDArray:
    """Pads with one of OpenCV's borders. For type 0, `values` has a number for each channel."""
    image = gb.asarray(unwrap(src))
    widths = [(top, bot), (left, right)]
    if type == 0:
        channels = image.shape[-1]
        colour = gb.asarray([*(values or [value]), *[0] * channels][:channels], image.dtype)
        inside = gb.pad(gb.ones((*image.shape[:2], 1), "bool"), [*widths, (0, 0)])
        return in_mode(gb.where(inside, gb.pad(image, [*widths, (0, 0)]), colour))
    if type not in _BORDERS:
        raise errors.ValueError(f"copyMakeBorder: type is 0 to 4, not {type!r}")
    mode: Any = _BORDERS[type]
    for axis, width in enumerate(widths):
        image = gb.take(image, np.pad(np.arange(image.shape[axis]), width, mode), axis)
    return in_mode(image)
