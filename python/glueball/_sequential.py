"""The methods that make `Sequential` read like a list."""

import itertools
import operator
from collections.abc import Iterator
from typing import cast

from glueball import _blocks, errors
from glueball._core.nn import Block, Sequential


def add(self: Sequential, *layers: Block) -> None:
    """`Sequential.add`. After a removal the number of layers may be a name that is in use."""
    for layer in layers:
        taken = Block.children(self)
        names = map(str, itertools.count(len(taken)))
        self._add_child(next(name for name in names if name not in taken), layer)


def iterate(self: Sequential) -> Iterator[Block]:
    """`Sequential.__iter__`."""
    return iter(Block.children(self).values())


def _name_at(self: Sequential, index: int) -> str:
    names = list(Block.children(self))
    if not -len(names) <= operator.index(index) < len(names):
        raise errors.IndexError(f"Sequential: there is no layer {index} among {len(names)}")
    return names[index]


def get(self: Sequential, index: int | slice) -> Block:
    """`Sequential.__getitem__`."""
    if isinstance(index, slice):
        container, settings = vars(self)["__recipe__"]
        return cast(Block, container(*list(iterate(self))[index], **settings))
    return Block.children(self)[_name_at(self, index)]


def replace(self: Sequential, index: int, layer: Block) -> None:
    """`Sequential.__setitem__`."""
    name = _name_at(self, index)
    _blocks.replace_child(self, name, layer)
    if name in vars(self):
        vars(self)[name] = layer


def delete(self: Sequential, index: int) -> None:
    """`Sequential.__delitem__`."""
    name = _name_at(self, index)
    _blocks.remove_child(self, name)
    vars(self).pop(name, None)
