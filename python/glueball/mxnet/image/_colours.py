"""Changes of colour, for images of (height, width, channels) in which white is 255."""

from typing import Any

import glueball as gb
from glueball.data import transforms as native
from glueball.mxnet.image._resize import to_pixels

# The principal components of ImageNet's colours, each a column, and their scales (AlexNet, 2012).
COMPONENTS = [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]]
SCALES = [55.46, 4.794, 1.148]


def jitter(
    x: gb.Tensor, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
) -> Any:
    """`x` with random changes of up to these amounts, in a random order."""
    # Half a turn either way reaches every hue.
    change = native.color_jitter(brightness, contrast, saturation, min(hue, 0.5))
    if x.dtype == gb.uint8:
        return change(x)
    return to_pixels(change(x.astype("float32") / 255) * 255, x.dtype)


def relight(x: gb.Tensor, spread: float, scales: Any, components: Any) -> gb.Tensor:
    """`x` with its colours moved along each component, by a normal draw times `spread`."""
    if x.shape[-1] == 1:
        return x
    steps = gb.random.normal(3) * spread * gb.asarray(scales, "float32")
    return to_pixels(x + gb.asarray(components, "float32") @ steps, x.dtype)
