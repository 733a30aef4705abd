"""Branches and loops that a trace keeps, over any nesting of tensors."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar

from glueball import errors
from glueball._core import Tensor, asarray, control_flow

if TYPE_CHECKING:
    from glueball.typing import TensorLike

_Result = TypeVar("_Result")
_UNSEEN: Any = object()


class _Nesting:
    """The lists, tuples and dicts around some tensors, as the first tree that it is shown has them.

    In later trees a list does for a tuple, and a dict may be in any order.
    """

    def __init__(self, who: str, first: str, later: str = "") -> None:
        self.who = who
        self.first = first
        self.later = later
        self.form = _UNSEEN

    def flatten(self, tree: object) -> list[Tensor]:
        if self.form is _UNSEEN:
            self.form = _form_of(tree)
        leaves: list[object] = []
        if not _gather(self.form, tree, leaves):
            raise errors.TypeError(
                f"{self.who}: {self.first} is nested as {self.form!r}, "
                f"but {self.later} as {_form_of(tree)!r}"
            )
        return [leaf if isinstance(leaf, Tensor) else self.convert(leaf) for leaf in leaves]

    def convert(self, leaf: Any) -> Tensor:
        try:
            return asarray(leaf)
        except TypeError:
            raise errors.TypeError(
                f"{self.who}: cannot carry a {type(leaf).__name__}; use tensors, numbers and None, "
                "in lists, tuples and dicts"
            ) from None

    def unflatten(self, tensors: list[Tensor]) -> Any:
        remaining = iter(tensors)
        return _map(lambda _: next(remaining), self.form)


class _Place:
    """Where a tensor stands in a form."""

    def __repr__(self) -> str:
        return "tensor"


def _map(function: Callable[[object], object], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _map(function, item) for key, item in tree.items()}
    if isinstance(tree, list):
        return [_map(function, item) for item in tree]
    if isinstance(tree, tuple):
        make = getattr(tree, "_make", tuple)  # A named tuple has it.
        return make(_map(function, item) for item in tree)
    return None if tree is None else function(tree)


def _form_of(tree: object) -> Any:
    return _map(lambda _: _Place(), tree)


def _gather(form: Any, tree: object, leaves: list[object]) -> bool:
    """Appends the leaves of `tree` in the order of `form`, and returns whether the two agree."""
    if isinstance(tree, dict):
        return (
            isinstance(form, dict)
            and form.keys() == tree.keys()
            and all(_gather(item, tree[key], leaves) for key, item in form.items())
        )
    if isinstance(tree, list | tuple):
        return (
            isinstance(form, list | tuple)
            and len(form) == len(tree)
            and all(_gather(*pair, leaves) for pair in zip(form, tree, strict=True))
        )
    if tree is None:
        return form is None
    leaves.append(tree)
    return isinstance(form, _Place)


def _check_callable(who: str, **functions: object) -> None:
    for name, function in functions.items():
        if not callable(function):
            raise errors.TypeError(
                f"{who}: {name} must be a function, not a {type(function).__name__}"
            )


def cond(
    predicate: "TensorLike", if_true: Callable[[], _Result], if_false: Callable[[], _Result]
) -> _Result:
    """`if_true() if predicate else if_false()`, as a branch that a trace keeps.

    `predicate` is one bool. The two results must agree in nesting, dtypes and ranks, which only a
    trace can check, as only it calls both. A number among them becomes a tensor.
    """
    _check_callable("cond", if_true=if_true, if_false=if_false)
    results = _Nesting("cond", "the result of if_true", "that of if_false")
    tensors = control_flow.cond(
        predicate, lambda: results.flatten(if_true()), lambda: results.flatten(if_false())
    )
    result: _Result = results.unflatten(tensors)
    return result


def while_loop(
    condition: Callable[[Any], "TensorLike"],
    body: Callable[[Any], object],
    state: object,
    *,
    max_iterations: SupportsIndex | None = None,
) -> Any:
    """`while condition(state): state = body(state)`, as a loop that a trace keeps.

    Args:
        condition: Returns one bool.
        body: Returns the next state, with the same nesting, dtypes and ranks. Sizes may change.
        state: Tensors in any nesting. A number among them becomes a tensor.
        max_iterations: The loop ends after this many rounds, without asking `condition` again.

    Returns:
        The last state.
    """
    _check_callable("while_loop", condition=condition, body=body)
    states = _Nesting("while_loop", "the state", "the state that the body returns")
    last = control_flow.while_loop(
        lambda now: states.convert(condition(states.unflatten(now))),
        lambda now: states.flatten(body(states.unflatten(now))),
        states.flatten(state),
        max_iterations,
    )
    return states.unflatten(last)


def scan(
    body: Callable[[Any, Any], tuple[object, object]],
    state: object,
    sequences: object,
    *,
    axis: int = 0,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Carries `state` through the slices of `sequences`, as a loop that a trace keeps.

    With no steps, `body` runs once on zeros, to no effect, to give the empty outputs their shapes.

    Args:
        body: Takes `(state, items)` and returns `(state, outputs)`. Either may be `None`.
        state: As for `while_loop`.
        sequences: Equally long tensors in any nesting, which `items` has too.
        axis: The axis that the steps are on, in the sequences and in the outputs.
        reverse: Goes from the last step to the first. The outputs keep the order of the sequences.

    Returns:
        The last state, and the outputs with each tensor stacked over the steps.
    """
    _check_callable("scan", body=body)
    states = _Nesting("scan", "the state", "the state that the body returns")
    slices = _Nesting("scan", "the sequences")
    outputs = _Nesting("scan", "the first step's output", "a later step's")

    def step(now: list[Tensor], items: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        pair: object = body(states.unflatten(now), slices.unflatten(items))
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise errors.TypeError(
                f"scan: the body must return (state, outputs), not {_form_of(pair)!r}"
            )
        return states.flatten(pair[0]), outputs.flatten(pair[1])

    last, stacked = control_flow.scan(
        step, states.flatten(state), slices.flatten(sequences), axis, reverse
    )
    return states.unflatten(last), outputs.unflatten(stacked)
