"""Pickling and copying of blocks.

A copy is built by the compiled class's constructor, with no initialiser running. It then gets the
copies of the original's parameters and children, so whatever was tied or shared still is.
"""

from typing import Any

from glueball import _blocks, _recipes, errors
from glueball._core import Parameter, ParameterStore
from glueball._core.nn import Block, SymbolBlock
from glueball._core.symbol import Symbol

_NOT_COPIED = ("__recipe__", "__part_of__")


def reduce(self: Any) -> tuple[Any, ...]:
    """`Block.__reduce__`."""
    state = self.__getstate__()
    if isinstance(self, SymbolBlock):
        return _import, (self.symbol, self.collect_params()), state
    if "__part_of__" not in vars(self):
        return _rebuild, (type(self), *self.__recipe__), state
    owner, name = self.__part_of__
    if owner() is None or Block.children(owner()).get(name) is not self:
        raise errors.TypeError(f"'{name}' can be copied only with the layer that made it")
    return _part, (owner(), name), state


def _import(symbol: Symbol, parameters: ParameterStore) -> Block:
    return SymbolBlock._over(symbol, parameters)


def _rebuild(cls: type, base: type, settings: dict[str, Any]) -> Any:
    return Block._without_initializers(lambda: _recipes.rebuild(cls, base, settings))


def _part(owner: Block, name: str) -> Block:
    return Block.children(owner)[name]


def get_state(self: Block) -> dict[str, Any]:
    """`Block.__getstate__`."""
    children = Block.children(self)
    # The children keep their order, and the block's own parameters their places among them.
    parts: dict[str, Block | Parameter] = {}
    waiting = iter(children.items())
    for name, parameter in self.params.store().items():
        top = name.partition(".")[0]
        if top not in children:
            parts[name] = parameter
        while top in children and top not in parts:
            parts.update([next(waiting)])
    parts.update(waiting)
    attributes = {name: value for name, value in vars(self).items() if name not in _NOT_COPIED}
    return {**attributes, "__parts__": parts, "__hybridized__": self.hybridized}


def set_state(self: Block, state: dict[str, Any]) -> None:
    """`Block.__setstate__`. A cycle among the objects can make it run twice."""
    attributes = dict(state)
    parts = attributes.pop("__parts__")
    # This reaches the children too, so it comes before they do.
    if attributes.pop("__hybridized__") and not self.hybridized:
        Block.hybridize(self)
    _restore_replacements(self, parts)
    present = Block.children(self)
    for name, part in parts.items():
        if isinstance(part, Parameter):
            _restore_parameter(self, name, part)
        elif name not in present:
            _blocks.register(self, name, part)
        elif present[name] is not part:
            raise errors.TypeError(f"{type(self).__name__}: its parts allow only a deep copy")
    if "__hooks__" in attributes and "__hooks__" not in vars(self):
        self._connect_hooks()
    vars(self).update(attributes)


def _restore_replacements(self: Block, parts: dict[str, Any]) -> None:
    """Takes out what the constructor built where the original has a part of the user's, or none."""
    for name in _blocks.replaceable_parts(self):
        part = parts.get(name)
        if name in Block.children(self) and not hasattr(part, "__part_of__"):
            delattr(self, name)


def _restore_parameter(self: Block, name: str, parameter: Parameter) -> None:
    built = self.params.get(name)
    if built is None:
        self.params.share(name, parameter)
        return
    if built.dtype != parameter.dtype:
        built.cast(parameter.dtype)
    built.tie_to(parameter)
