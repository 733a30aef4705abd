"""The methods of `Block` that keep its attributes and its registered parts in step."""

import collections
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from glueball import _settings, errors
from glueball._core import LoadReport, Parameter, ParameterStore, Tensor
from glueball._core.nn import Block

if TYPE_CHECKING:
    from glueball.typing import File

_COLLECTIONS = (list, tuple, set, frozenset, dict, collections.deque)
_WATCHED = (Block, Parameter, *_COLLECTIONS)


def set_attribute(self: Block, name: str, value: Any) -> None:
    """`Block.__setattr__`."""
    if hasattr(getattr(type(self), name, None), "__set__"):
        object.__setattr__(self, name, value)
        return
    if name == "forward" and type(self).__module__ == Block.__module__:
        raise errors.TypeError(f"{type(self).__name__}: to replace forward, define a subclass")
    _settings.check_assignment(self, name, value)
    old = vars(self).get(name)
    if isinstance(old, Parameter) and isinstance(value, Tensor):
        raise errors.TypeError(f"{name}: it is a parameter; change its value with set_data")
    if isinstance(value, _COLLECTIONS):
        _check_registered(self, self, name, value)
    if value is not old:
        _exchange(self, name, old, value)
    vars(self)[name] = value


def delete_attribute(self: Block, name: str) -> None:
    """`Block.__delattr__`."""
    _unregister(self, name, vars(self).get(name))
    object.__delattr__(self, name)


def _exchange(self: Block, name: str, old: Any, new: Any) -> None:
    if isinstance(old, Block) and isinstance(new, Block) and name in Block.children(self):
        replace_child(self, name, new)
        return
    _unregister(self, name, old)
    try:
        register(self, name, new)
    except errors.Error:
        register(self, name, old)
        raise


def register(self: Block, name: str, value: Any) -> None:
    """Makes `value` a part of the block, if it is a block or a parameter."""
    if isinstance(value, Block):
        self._add_child(name, value)
    elif isinstance(value, Parameter):
        if self.params.reuses and value not in self.params.store().values():
            value.tie_to(self.params.store()[name])
        elif not self.params.reuses:
            self.params.share(name, value)


def _unregister(self: Block, name: str, value: Any) -> None:
    if isinstance(value, Block) and name in Block.children(self):
        remove_child(self, name)
    # Reused parameters belong to the block that created them.
    elif isinstance(value, Parameter) and self.params.get(name) and not self.params.reuses:
        self.params.store().remove(name)


def is_built_in_part(self: Block, name: str, child: Block) -> bool:
    """Whether C++ made `child` for the block, and so refers to it."""
    owner, owned_name = vars(child).get("__part_of__", (lambda: None, None))
    return owner() is self and owned_name == name


def replaceable_parts(self: Block) -> tuple[str, ...]:
    """The built-in parts that the block's class lets a user replace, as a model does its head."""
    return getattr(type(self), "__replaceable__", ())


def remove_child(self: Block, name: str) -> None:
    """Takes the child called `name` out of the block."""
    child = Block.children(self)[name]
    if is_built_in_part(self, name, child) and name not in replaceable_parts(self):
        raise errors.TypeError(f"{type(self).__name__}: its part '{name}' cannot be taken out")
    self._remove_child(name)


def replace_child(self: Block, name: str, new: Block) -> None:
    """Puts `new` in the place of the child called `name`, in the order of the children too."""
    children = Block.children(self)
    names = list(children)
    remove_child(self, name)
    try:
        self._add_child(name, new)
    except errors.Error:
        self._add_child(name, children[name])
        raise
    finally:
        for later in names[names.index(name) + 1 :]:
            self._remove_child(later)
            self._add_child(later, children[later])


def _descendants(block: Block) -> Iterator[Block]:
    yield block
    for child in Block.children(block).values():
        yield from _descendants(child)


def _parts_in(value: Any, seen: set[int]) -> Iterator[Block | Parameter]:
    if isinstance(value, Block | Parameter):
        yield value
    elif isinstance(value, _COLLECTIONS) and id(value) not in seen:
        seen.add(id(value))
        items = value.values() if isinstance(value, dict) else value
        # This passes over a vocabulary or a history of losses without a loop in Python.
        if any(issubclass(kind, _WATCHED) for kind in set(map(type, items))):
            for item in items:
                yield from _parts_in(item, seen)


def _check_registered(root: Block, block: Block, name: str, value: Any) -> None:
    parts = list(_parts_in(value, set()))
    if not parts:
        return
    blocks = set(map(id, _descendants(root)))
    parameters = set(root.params.store().values())
    for part in parts:
        if not (id(part) in blocks if isinstance(part, Block) else part in parameters):
            raise errors.TypeError(
                f"{type(block).__name__}.{name}: the {type(part).__name__} in this "
                f"{type(value).__name__} would be neither trained nor saved; assign it to an "
                "attribute of its own, or keep blocks in an nn.Sequential"
            )


def collect_params(self: Block) -> ParameterStore:
    """`Block.collect_params`. A list may have been filled since it was assigned."""
    for block in _descendants(self):
        for name, value in vars(block).items():
            if isinstance(value, _COLLECTIONS) and not name.startswith("__"):
                _check_registered(self, block, name, value)
    return self.params.store()


def share_parameters(self: Block, other: ParameterStore) -> None:
    """`Block.share_parameters`."""
    if not isinstance(other, ParameterStore):
        raise errors.TypeError(
            f"share_parameters: it takes a ParameterStore, not {type(other).__name__}; "
            "pass a block's collect_params() or a path's store()"
        )
    collect_params(self).tie_to(other)


def cast_parameters(self: Block, dtype: str) -> None:
    """`Block.cast`."""
    collect_params(self).cast(dtype)


def save_parameters(self: Block, file: "File") -> None:
    """`Block.save_parameters`."""
    collect_params(self).save(file)


def load_parameters(self: Block, file: "File", **options: Any) -> LoadReport:
    """`Block.load_parameters`."""
    return collect_params(self).load(file, **options)
