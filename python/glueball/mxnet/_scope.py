"""Objects that a `with` statement makes current for one thread."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

_T = TypeVar("_T")


class Current(threading.local, Generic[_T]):
    """Each thread's innermost object is `value`, which starts as `make()`."""

    def __init__(self, make: Callable[[], _T]) -> None:
        self.value = make()
        self._outer: list[_T] = []

    def enter(self, value: _T) -> None:
        """Makes `value` the current one until `leave`."""
        self._outer.append(self.value)
        self.value = value

    def leave(self) -> None:
        """Undoes the last `enter`."""
        self.value = self._outer.pop()

    def __get__(self, instance: object, owner: type) -> _T:
        return self.value
