"""Attributes for all the symbols that are made within a `with` statement."""

from collections.abc import Mapping
from typing import Any, ClassVar

from glueball import errors
from glueball.mxnet import _missing
from glueball.mxnet._scope import Current


class AttrScope:
    """Gives new symbols these attributes, and those of the scopes around it."""

    current: ClassVar["Current[AttrScope]"]

    def __init__(self, **kwargs: str) -> None:
        for key, value in kwargs.items():
            if not isinstance(value, str):
                raise errors.ValueError(f"AttrScope: {key} must be a string, not {value!r}")
        self._attr = kwargs

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """The scope's attributes and `attr`, which wins."""
        return {**self._attr, **(attr or {})}

    def __enter__(self) -> "AttrScope":
        _current.enter(AttrScope(**_current.value.get(self._attr)))
        return self

    def __exit__(self, *error: Any) -> None:
        _current.leave()


_current = AttrScope.current = Current(AttrScope)

__getattr__ = _missing.missing("mx.attribute")
