"""The names that symbols get when their author gives none."""

from collections import Counter
from typing import Any, ClassVar

from glueball.mxnet import _missing
from glueball.mxnet._scope import Current


class NameManager:
    """Numbers the symbols of each kind from 0. It applies within a `with` statement."""

    current: ClassVar["Current[NameManager]"]

    def __init__(self) -> None:
        self._counter: Counter[str] = Counter()

    def get(self, name: str | None, hint: str) -> str:
        """`name`, or without one `hint` and its next number."""
        if name:
            return name
        self._counter[hint] += 1
        return f"{hint}{self._counter[hint] - 1}"

    def __enter__(self) -> "NameManager":
        _current.enter(self)
        return self

    def __exit__(self, *error: Any) -> None:
        _current.leave()


class Prefix(NameManager):
    """Puts `prefix` before the name of each operator, given or not."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        """The name with the prefix."""
        return self._prefix + super().get(name, hint)


_current = NameManager.current = Current(NameManager)

__getattr__ = _missing.missing("mx.name")
