"""What all optimizers share: counts, rates by parameter, the registry, and state by index."""

import pickle
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy

import glueball as gb
from glueball import errors
from glueball.mxnet._lists import listed
from glueball.mxnet.lr_scheduler import LRScheduler
from glueball.mxnet.ndarray import NDArray

Index = int | str
_Class = TypeVar("_Class", bound="type[Optimizer]")

# It starts saved states, so that those of MXNet are refused before they are unpickled.
_STATES_HEADER = b"glueball.mxnet optimizer states 1\n"


class Optimizer:
    """The base of update rules. A subclass defines `update`, and `create_state` if it has any."""

    opt_registry: ClassVar[dict[str, type["Optimizer"]]] = {}

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[Index, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: LRScheduler | None = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: Mapping[Any, Any] | None = None,
    ) -> None:
        if lr_scheduler is not None and learning_rate is not None:
            lr_scheduler.base_lr = learning_rate
        self.lr = 0.01 if learning_rate is None else learning_rate
        self.lr_scheduler = lr_scheduler
        self.rescale_grad, self.wd, self.clip_gradient = rescale_grad, wd, clip_gradient
        self.multi_precision = multi_precision
        self.aggregate_num = 0
        self.num_update = self.begin_num_update = begin_num_update
        self._index_update_count: dict[Index, int] = {}
        self.idx2name = dict(param_idx2name or {})
        self.param_dict = param_dict or {}
        self._symbol_attributes = {} if sym is None else sym.attr_dict()
        self.set_lr_mult({})
        self.set_wd_mult({})

    @staticmethod
    def register(klass: _Class) -> _Class:
        """Lets `create` find a class by its name, in any case. It serves as a decorator."""
        name = klass.__name__.lower()
        if name in Optimizer.opt_registry:
            warnings.warn(f"the optimizer '{name}' is now {klass!r}", stacklevel=2)
        Optimizer.opt_registry[name] = klass
        return klass

    @staticmethod
    def create_optimizer(name: str, **kwargs: Any) -> "Optimizer":
        """An optimizer of the registered class called `name`."""
        if name.lower() not in Optimizer.opt_registry:
            raise errors.ValueError(
                f"the optimizer '{name}' is not covered by glueball.mxnet, which has "
                f"{', '.join(sorted(Optimizer.opt_registry))}"
            )
        return Optimizer.opt_registry[name.lower()](**kwargs)

    @property
    def learning_rate(self) -> float:
        """The rate of the latest update."""
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        """Changes the rate. It raises `UserWarning`, as MXNet does, if there is a schedule."""
        if self.lr_scheduler is not None:
            raise UserWarning("set_learning_rate: this optimizer's rate comes from lr_scheduler")
        self.lr = lr

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Replaces the multipliers of the rate, by name or index."""
        self.lr_mult = {**self._from_symbol("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Replaces those of the decay. Names in `param_idx2name` but weights and gammas get 0."""
        exempt = {name: 0.0 for name in self.idx2name.values() if not self._decays(name)}
        self.wd_mult = {**exempt, **self._from_symbol("__wd_mult__"), **args_wd_mult}

    def create_state(self, index: Index, weight: NDArray) -> Any:
        """What `update` is given for this parameter from now on."""
        return None

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        """Changes `weight` and `state` in place."""
        raise NotImplementedError(f"{type(self).__name__}: define update in a subclass")

    def create_state_multi_precision(self, index: Index, weight: NDArray) -> Any:
        """`create_state`, behind a float32 copy of the weight if `multi_precision` applies."""
        if not self._has_master(weight):
            return self.create_state(index, weight)
        master = weight.astype("float32")
        return master, self.create_state(index, master)

    def update_multi_precision(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any
    ) -> None:
        """`update`, by way of that copy if there is one."""
        if self._has_master(weight):
            master, rest = state
            self.update(index, master, grad.astype("float32"), rest)
            weight._tensor = master._tensor.astype("float16")
        else:
            self.update(index, weight, grad, state)

    def _has_master(self, weight: NDArray) -> bool:
        return self.multi_precision and weight.dtype == numpy.float16

    def _decays(self, name: str) -> bool:
        return name.endswith(("_weight", "_gamma"))

    def _from_symbol(self, key: str) -> dict[Any, float]:
        nodes = self._symbol_attributes.items()
        return {name: float(attributes[key]) for name, attributes in nodes if key in attributes}

    def _multiplier(self, index: Index, kind: str) -> float:
        if index in self.param_dict:
            return float(getattr(self.param_dict[index], kind))
        table = getattr(self, kind)
        return float(table.get(index, table.get(self.idx2name.get(index), 1.0)))

    # Users' subclasses call the rest by these names.

    def _update_count(self, index: Index | list[Index] | tuple[Index, ...]) -> None:
        for each in listed(index):
            count = self._index_update_count.get(each, self.begin_num_update) + 1
            self._index_update_count[each] = count
            self.num_update = max(self.num_update, count)

    def _get_lr(self, index: Index) -> float:
        return self._get_lrs([index])[0]

    def _get_wd(self, index: Index) -> float:
        return self._get_wds([index])[0]

    def _get_lrs(self, indices: Sequence[Index]) -> list[float]:
        return [self.learning_rate * self._multiplier(index, "lr_mult") for index in indices]

    def _get_wds(self, indices: Sequence[Index]) -> list[float]:
        return [self.wd * self._multiplier(index, "wd_mult") for index in indices]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "param_dict": {}}


register = Optimizer.register
create = Optimizer.create_optimizer


class Updater:
    """Applies an optimizer, and keeps its state for each index."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Index, Any] = {}

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        """Updates a weight in place, or a list of them in one plan."""
        if not isinstance(index, list | tuple):
            index, grad, weight = [index], [grad], [weight]
        with gb.hybrid.region(), gb.autograd.pause():
            for key, gradient, value in zip(index, grad, weight, strict=True):
                self._update(key, gradient, value)

    def _update(self, index: Index, grad: NDArray, weight: NDArray) -> None:
        if index not in self.states:
            self.states[index] = self.optimizer.create_state_multi_precision(index, weight)
        arguments: list[Any] = [index, weight, grad, self.states[index]]
        if self.optimizer.aggregate_num > 0:
            arguments = [[argument] for argument in arguments]
        self.optimizer.update_multi_precision(*arguments)

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The state as a pickle, with the optimizer and its counts if `dump_optimizer`."""
        return _STATES_HEADER + pickle.dumps(
            (self.states, self.optimizer if dump_optimizer else None)
        )

    def set_states(self, states: bytes) -> None:
        """Restores what `get_states` gave. Like any pickle, it must come from a trusted source."""
        if not states.startswith(_STATES_HEADER):
            raise errors.FormatError(
                "these optimizer states were not saved by glueball.mxnet, and those of MXNet "
                "cannot be read; load the parameters alone"
            )
        try:
            self.states, optimizer = pickle.loads(states.removeprefix(_STATES_HEADER))
        except (pickle.UnpicklingError, EOFError) as error:
            raise errors.FormatError(f"the optimizer states are damaged: {error}") from error
        self.optimizer = optimizer or self.optimizer


def get_updater(optimizer: Optimizer) -> Updater:
    """A function of `(index, grad, weight)` that applies `optimizer`."""
    return Updater(optimizer)
