"""Gluon's pooling layers. The order of `layout` and `ceil_mode` varies among them, as in MXNet."""

from typing import Any, ClassVar

from glueball.mxnet.gluon.block import HybridBlock
from glueball.mxnet.gluon.nn._windows import Sizes, checked_layout, per_axis

__all__ = [
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "GlobalAvgPool1D",
    "GlobalAvgPool2D",
    "GlobalAvgPool3D",
    "GlobalMaxPool1D",
    "GlobalMaxPool2D",
    "GlobalMaxPool3D",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
]


class _Pooling(HybridBlock):
    """The `_pool_type` of windows over `_rank` axes. By default they touch without overlapping."""

    _rank: ClassVar[int]
    _pool_type: ClassVar[str]

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str | None = None,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        kernel = per_axis(self, "pool_size", pool_size, self._rank)
        self._kwargs: dict[str, Any] = {
            "kernel": kernel,
            "stride": kernel if strides is None else per_axis(self, "strides", strides, self._rank),
            "pad": per_axis(self, "padding", padding, self._rank),
            "global_pool": False,
            "pool_type": self._pool_type,
            "layout": checked_layout(self, layout, self._rank),
            "pooling_convention": "full" if ceil_mode else "valid",
        }
        if self._pool_type == "avg":
            self._kwargs["count_include_pad"] = count_include_pad

    def _alias(self) -> str:
        return "pool"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Pooling(x, name="fwd", **self._kwargs)

    def __repr__(self) -> str:
        ceil_mode = self._kwargs["pooling_convention"] == "full"
        return (
            "{0}(size={kernel}, stride={stride}, padding={pad}, ceil_mode={1}, "
            "global_pool={global_pool}, pool_type={pool_type}, layout={layout})"
        ).format(type(self).__name__, ceil_mode, **self._kwargs)


class _PoolingWithCeilModeFirst(_Pooling):
    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str | None = None,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            pool_size, strides, padding, layout, ceil_mode, count_include_pad, **kwargs
        )


class _GlobalPooling(_Pooling):
    def __init__(self, layout: str | None = None, **kwargs: Any) -> None:
        super().__init__(1, layout=layout, ceil_mode=True, **kwargs)
        self._kwargs["global_pool"] = True


class MaxPool1D(_Pooling):
    """The maximum of each window of a sequence."""

    _pool_type, _rank = "max", 1


class MaxPool2D(_Pooling):
    """The maximum of each window of an image."""

    _pool_type, _rank = "max", 2


class MaxPool3D(_PoolingWithCeilModeFirst):
    """The maximum of each window of a volume."""

    _pool_type, _rank = "max", 3


class AvgPool1D(_Pooling):
    """The mean of each window of a sequence."""

    _pool_type, _rank = "avg", 1


class AvgPool2D(_PoolingWithCeilModeFirst):
    """The mean of each window of an image."""

    _pool_type, _rank = "avg", 2


class AvgPool3D(_PoolingWithCeilModeFirst):
    """The mean of each window of a volume."""

    _pool_type, _rank = "avg", 3


class GlobalMaxPool1D(_GlobalPooling):
    """The maximum of each channel of a sequence."""

    _pool_type, _rank = "max", 1


class GlobalMaxPool2D(_GlobalPooling):
    """The maximum of each channel of an image."""

    _pool_type, _rank = "max", 2


class GlobalMaxPool3D(_GlobalPooling):
    """The maximum of each channel of a volume."""

    _pool_type, _rank = "max", 3


class GlobalAvgPool1D(_GlobalPooling):
    """The mean of each channel of a sequence."""

    _pool_type, _rank = "avg", 1


class GlobalAvgPool2D(_GlobalPooling):
    """The mean of each channel of an image."""

    _pool_type, _rank = "avg", 2


class GlobalAvgPool3D(_GlobalPooling):
    """The mean of each channel of a volume."""

    _pool_type, _rank = "avg", 3
