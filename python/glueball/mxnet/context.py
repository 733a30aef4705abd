"""Devices. Every array lives on the CPU, and `cpu(1)` is the same memory as `cpu(0)`."""

from typing import Any

from glueball import errors
from glueball.mxnet import _missing
from glueball.mxnet._scope import Current

_TYPE_IDS = {"cpu": 1, "cpu_pinned": 3, "cpu_shared": 5}


class Context:
    """A name for the CPU. In a `with` statement it becomes the `current_context`."""

    def __init__(self, device_type: "str | Context", device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id = device_type.device_id
            device_type = device_type.device_type
        if device_type not in _TYPE_IDS:
            raise errors.ValueError(
                f"mx.{device_type}({device_id}) is not covered by glueball.mxnet, "
                "which runs on the CPU: use mx.cpu()"
            )
        self.device_type: str = device_type
        self.device_id: int = device_id

    @property
    def device_typeid(self) -> int:
        """MXNet's number for the kind of device."""
        return _TYPE_IDS[self.device_type]

    def empty_cache(self) -> None:
        """Does nothing, as on MXNet's CPU."""

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Context) and vars(self) == vars(other))

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __enter__(self) -> "Context":
        _current.enter(self)
        return self

    def __exit__(self, *error: Any) -> None:
        _current.leave()


_current = Current(lambda: Context("cpu"))


def cpu(device_id: int = 0) -> Context:
    """The CPU."""
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """The CPU, as there is no GPU to pin memory for."""
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """Raises, as there is no GPU."""
    return Context("gpu", device_id)


def num_gpus() -> int:
    """Always 0."""
    return 0


def current_context() -> Context:
    """The context of this thread's innermost `with`, or else `cpu(0)`."""
    return _current.value


__getattr__ = _missing.missing("mx.context")
