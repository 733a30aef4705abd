"""Pickling for parameters, stores, paths and trainers, and the errors of a misused parameter.

A pickle leaves gradients behind.
"""

from typing import Any, NoReturn

from glueball import errors
from glueball._core import Parameter, ParameterStore, Path, Tensor, Trainer
from glueball._core.optim import Optimizer, State

_SETTINGS = ("frozen", "learning_rate_multiplier", "weight_decay_multiplier")


def _not_a_tensor(self: Parameter) -> str:
    return f"{self.name}: a Parameter is not a tensor; use its .data, and change it with set_data"


def refuse_as_tensor(self: Parameter, *_args: object, **_kwargs: object) -> NoReturn:
    """`Parameter.__array__`, and the operator signs."""
    raise errors.TypeError(_not_a_tensor(self))


def refuse_attribute(self: Parameter, name: str) -> Any:
    """`Parameter.__getattr__`."""
    if not name.startswith("_") and hasattr(Tensor, name):
        raise errors.AttributeError(_not_a_tensor(self))
    return object.__getattribute__(self, name)


def reduce_parameter(self: Parameter) -> tuple[Any, ...]:
    """`Parameter.__reduce__`."""
    # An object that was tied to another slot must come back as that slot's one copy.
    if (canonical := self._canonical()) is not self:
        return _same, (canonical,)
    options = self.name, self.initializer, self.dtype, self.kind, self.grad_req, self.full_precision
    settings = {name: getattr(self, name) for name in _SETTINGS}
    return _parameter, (options, self.shape, self._stored(), settings)


def _same(parameter: Parameter) -> Parameter:
    return parameter


def _parameter(
    options: tuple[Any, ...],
    shape: tuple[int, ...] | None,
    value: Tensor | None,
    settings: dict[str, Any],
) -> Parameter:
    parameter = Parameter._unshaped(*options)
    if value is not None:
        parameter.set_data(value)
    elif shape is not None:
        parameter.complete_shape(shape)
    for name, setting in settings.items():
        setattr(parameter, name, setting)
    return parameter


def reduce_store(self: ParameterStore) -> tuple[Any, ...]:
    """`ParameterStore.__reduce__`."""
    return _store, (self.items(),)


def _store(items: list[tuple[str, Parameter]]) -> ParameterStore:
    store = ParameterStore()
    for name, parameter in items:
        store.root().share(name, parameter)
    return store


def reduce_path(self: Path) -> tuple[Any, ...]:
    """`Path.__reduce__`."""
    return _path, (self.name, self.store(), self.reuses)


def _path(name: str, below: ParameterStore, reuses: bool) -> Path:
    path = below.root()
    if name:
        top = ParameterStore()
        top.mount(name, below)
        path = top / name
    return path.reuse() if reuses else path


def reduce_trainer(self: Trainer) -> tuple[Any, ...]:
    """`Trainer.__reduce__`."""
    if self.group.size > 1:
        raise errors.TypeError(
            "a trainer in a group cannot be pickled or copied; save a checkpoint"
        )
    states = {name: self.state(name) for name, _ in self.params.slots()}
    options = {name: getattr(self, name) for name in ("clip_norm", "clip_value", "master_weights")}
    return _trainer, (self.params, self.optimizer, options, self.steps, states)


def _trainer(
    params: ParameterStore,
    optimizer: Optimizer,
    options: dict[str, Any],
    steps: int,
    states: dict[str, State],
) -> Trainer:
    trainer = Trainer(params, optimizer, **options)
    trainer.steps = steps
    for name, state in states.items():
        trainer.set_state(name, state)
    return trainer
