"""Errors for the parts of MXNet that this layer does not cover."""

from collections.abc import Callable
from typing import Any

from glueball import errors

# With one copy of each parameter, none of these has anything to sum.
_LOCAL_STORES = (None, "device", "local", "local_allreduce_cpu", "local_allreduce_device", "nccl")


class NotCoveredError(errors.AttributeError):
    """MXNet has this, or may have, and `glueball.mxnet` does not."""


def not_covered(what: str, advice: str = "") -> errors.Error:
    """The error to raise for `what`, such as "mx.gpu()"."""
    advice = advice or "docs/gluon.md lists what is"
    return NotCoveredError(f"{what} is not covered by glueball.mxnet: {advice}")


def missing(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of the module that MXNet's users know as `module`."""

    def refuse(name: str) -> Any:
        raise not_covered(f"{module}.{name}")

    return refuse


def require_dense(who: str, stype: str | None) -> None:
    """Raises unless the storage type `stype` is the dense one."""
    if stype not in (None, "default"):
        raise errors.ValueError(
            f"{who}: sparse storage ('{stype}') is not covered by glueball.mxnet; "
            "every array is dense"
        )


def require_local(kvstore: object) -> None:
    """Raises unless `kvstore` names a store within one process."""
    if kvstore not in _LOCAL_STORES:
        raise not_covered(f"the kvstore {kvstore!r}", "gb.Trainer takes a group of processes")
