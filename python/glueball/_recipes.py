"""Pickling for compiled classes, which note the call of their constructor as `__recipe__`."""

from typing import Any

from glueball._core.optim import Optimizer


def rebuild(cls: type, base: Any, settings: dict[str, Any]) -> Any:
    """A new `cls`, on which only the constructor of its compiled `base` has run."""
    instance = base.__new__(cls)
    base.__init__(instance, **settings)
    return instance


def reduce(self: Any) -> tuple[Any, ...]:
    """`__reduce__`."""
    return rebuild, (type(self), *self.__recipe__), self.__getstate__()


def get_state(self: Any) -> dict[str, Any]:
    """`__getstate__`."""
    state = {name: value for name, value in vars(self).items() if name != "__recipe__"}
    if isinstance(self, Optimizer):
        state["learning_rate"] = self.learning_rate
    return state


def set_state(self: Any, state: dict[str, Any]) -> None:
    """`__setstate__`."""
    for name, value in state.items():
        setattr(self, name, value)


def describe(self: Any) -> str:
    """`__repr__`."""
    settings = {"learning_rate": self.learning_rate} if isinstance(self, Optimizer) else {}
    settings |= self.__recipe__[1]
    listed = ", ".join(f"{name}={value!r}" for name, value in settings.items())
    return f"{type(self).__name__}({listed})"
