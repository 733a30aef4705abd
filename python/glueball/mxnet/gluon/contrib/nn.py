"""`gluon.contrib.nn`: parallel branches, `SyncBatchNorm` and pixel shuffles."""

from typing import Any, ClassVar

from glueball.mxnet import ndarray
from glueball.mxnet._missing import missing
from glueball.mxnet.gluon.block import HybridBlock
from glueball.mxnet.gluon.nn import BatchNorm, HybridSequential, Sequential
from glueball.mxnet.gluon.nn._windows import Sizes, per_axis

__getattr__ = missing("mx.gluon.contrib.nn")


class Concurrent(Sequential):
    """Gives each child the input, and joins their outputs along `axis`."""

    def __init__(self, axis: int = -1, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def forward(self, x: Any) -> Any:
        return ndarray.concat(*(child(x) for child in self._children.values()), dim=self.axis)


class HybridConcurrent(HybridSequential):
    """A `Concurrent` that hybridizes and exports."""

    def __init__(self, axis: int = -1, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.concat(*(child(x) for child in self._children.values()), dim=self.axis)


class Identity(HybridBlock):
    """Returns its input, as the shortcut among concurrent branches."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class SyncBatchNorm(BatchNorm):
    """`BatchNorm` on axis 1 of a batch that is on one device. `args` follow `BatchNorm`'s axis."""

    def __init__(
        self, in_channels: int = 0, num_devices: int | None = None, *args: Any, **kwargs: Any
    ) -> None:
        kwargs["in_channels"] = in_channels
        super().__init__(1, *args, **kwargs)
        del self._kwargs["axis"]
        self._kwargs.update(ndev=num_devices or 1, key=self.prefix)

    def _operator(self, F: Any) -> Any:
        return F.contrib.SyncBatchNorm


class _PixelShuffle(HybridBlock):
    _rank: ClassVar[int]

    def __init__(self, factor: Sizes) -> None:
        super().__init__()
        self._factors = per_axis(self, "factor", factor, self._rank)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        # An axis at a time, as MXNet transposes six at most. Of reshape's codes, 0 keeps an axis,
        # -2 keeps the rest, -3 joins two and -4 splits one.
        for axis in reversed(range(self._rank)):
            x = F.reshape(x, (0, -4, -1, self._factors[axis], -2))
            spatial = list(range(3, self._rank + 3))
            spatial.insert(axis + 1, 2)
            x = F.transpose(x, (0, 1, *spatial))
            x = F.reshape(x, (0,) * (axis + 2) + (-3, -2))
        return x

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._factors if self._rank > 1 else self._factors[0]})"


class PixelShuffle1D(_PixelShuffle):
    """Rearranges (N, C * f, W) into (N, C, W * f)."""

    _rank = 1


class PixelShuffle2D(_PixelShuffle):
    """Rearranges (N, C * f1 * f2, H, W) into (N, C, H * f1, W * f2)."""

    _rank = 2


class PixelShuffle3D(_PixelShuffle):
    """Rearranges (N, C * f1 * f2 * f3, D, H, W) into (N, C, D * f1, H * f2, W * f3)."""

    _rank = 3
