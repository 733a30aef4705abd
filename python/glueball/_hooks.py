"""Forward hooks. A block keeps its own as `__hooks__`, which the compiled call runs."""

from collections.abc import Callable
from typing import Any

from glueball import errors
from glueball._core.nn import Block

_Args = tuple[Any, ...]
_Kwargs = dict[str, Any]


class HookHandle:
    """Takes a hook off its block, with `remove` or at the end of a `with` statement.

    Dropping the handle leaves the hook on.
    """

    def __init__(self, hooks: list["HookHandle"], hook: Callable[..., Any], with_kwargs: bool):
        if not callable(hook):
            raise errors.TypeError(f"a hook is a function, not {type(hook).__name__}")
        self._hooks = hooks
        self._hook = hook
        self._with_kwargs = with_kwargs
        hooks.append(self)

    def remove(self) -> None:
        """It is harmless to call this twice, from the hook itself, or once the block is gone."""
        if self in self._hooks:
            self._hooks.remove(self)

    def __enter__(self) -> "HookHandle":
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


class Hooks:
    """The hooks of one block. A call runs a copy of each list, so a hook may add or remove any."""

    def __init__(self) -> None:
        self.early: list[HookHandle] = []
        self.late: list[HookHandle] = []

    def before(self, block: Block, args: _Args, kwargs: _Kwargs) -> tuple[_Args, _Kwargs]:
        """The arguments that the pre-hooks leave."""
        for handle in tuple(self.early):
            if not handle._with_kwargs:
                if (changed := handle._hook(block, args)) is not None:
                    args = changed if type(changed) is tuple else (changed,)
            elif (changed := handle._hook(block, args, kwargs)) is not None:
                match changed:
                    case (tuple() | list() as positional, dict() as keywords):
                        args, kwargs = tuple(positional), keywords
                    case _:
                        raise errors.TypeError("a pre-hook with_kwargs returns (args, kwargs)")
        return args, kwargs

    def after(self, block: Block, args: _Args, kwargs: _Kwargs, output: Any) -> Any:
        """The output that the hooks leave."""
        for handle in tuple(self.late):
            given = (args, kwargs) if handle._with_kwargs else (args,)
            if (changed := handle._hook(block, *given, output)) is not None:
                output = changed
        return output


def _hooks_of(block: Block) -> Hooks:
    fresh = Hooks()
    hooks: Hooks = vars(block).setdefault("__hooks__", fresh)
    if hooks is fresh:
        block._connect_hooks()
    return hooks


def register_before(
    self: Block, hook: Callable[..., Any], *, with_kwargs: bool = False
) -> HookHandle:
    """`Block.register_forward_pre_hook`."""
    return HookHandle(_hooks_of(self).early, hook, with_kwargs)


def register_after(
    self: Block, hook: Callable[..., Any], *, with_kwargs: bool = False
) -> HookHandle:
    """`Block.register_forward_hook`."""
    return HookHandle(_hooks_of(self).late, hook, with_kwargs)
