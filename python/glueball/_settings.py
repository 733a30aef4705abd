"""The settings of compiled classes: the arguments of the constructor, which `__recipe__` keeps."""

import ast
import copy
from typing import Any

from glueball import errors
from glueball._core import Parameter
from glueball._core.nn import Block


def _settings(self: Any) -> dict[str, Any]:
    settings: dict[str, Any] = getattr(self, "__dict__", {}).get("__recipe__", (None, {}))[1]
    return settings


def get_attribute(self: Any, name: str) -> Any:
    """`__getattr__`."""
    settings = _settings(self)
    if name in settings:
        return copy.copy(settings[name])
    # This raises the error of the look-up again, which may have come from inside a property.
    return object.__getattribute__(self, name)


def set_attribute(self: Any, name: str, value: Any) -> None:
    """`__setattr__`."""
    check_assignment(self, name, value)
    object.__setattr__(self, name, value)


def check_assignment(self: Any, name: str, value: Any) -> None:
    """Raises if the compiled class would ignore the assignment."""
    cls = type(self)
    member = getattr(cls, name, None)
    if getattr(member, "fset", None) is not None or name.startswith("__"):
        return
    is_compiled = cls.__module__.startswith("glueball._core") and cls is not Block
    is_part = isinstance(self, Block) and isinstance(value, Block | Parameter)
    holds_part = isinstance(vars(self).get(name), Block | Parameter)
    settings = _settings(self)
    if name in settings and not holds_part:
        # A subclass may note what it passed on.
        if is_compiled or not _is_same(value, settings[name]):
            raise errors.AttributeError(
                f"{cls.__name__}.{name}: it is fixed once the object is built; "
                f"build another with {name}=..."
            )
    elif is_compiled and not is_part and name not in vars(self):
        names = [key for key in dir(cls) if getattr(getattr(cls, key), "fset", None) is not None]
        advice = f"what can be assigned is {', '.join(names)}; " if names else ""
        raise errors.AttributeError(
            f"{cls.__name__}.{name}: the class would ignore it; {advice}pass settings to the "
            "constructor, and define a subclass for attributes of your own"
        )


def _is_same(value: Any, setting: Any) -> bool:
    # A setting for each axis is kept as a tuple, however it was given.
    if isinstance(setting, tuple):
        given = () if value is None else value if isinstance(value, list | tuple) else (value,)
        return tuple(given) == setting
    return bool(setting == value)


def check_keywords(cls: Any, keywords: tuple[str, ...]) -> None:
    """Raises if the constructor of the compiled `cls` does not know one of `keywords`."""
    accepted: dict[str, None] = {}
    for signature, *_ in getattr(cls.__init__, "__nb_signature__", ()):
        # A backslash and a number stand for each default value.
        for node in ast.walk(ast.parse(signature.replace("\\=", "").replace("\\", "") + ": ...")):
            if isinstance(node, ast.arguments):
                accepted |= {argument.arg: None for argument in node.args + node.kwonlyargs}
    accepted.pop("self", None)
    for keyword in keywords:
        if keyword not in accepted:
            raise errors.TypeError(
                f"{cls.__name__}: it has no argument {keyword!r}; it takes "
                f"{', '.join(accepted) or 'none'}"
            )
