"""`gluon.Trainer`, which applies an optimizer of `mx.optimizer` to parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

from glueball import errors
from glueball._core.symbol._mxnet import write_file
from glueball.mxnet import optimizer as optimizers
from glueball.mxnet._missing import missing, not_covered, require_local
from glueball.mxnet.gluon._parameter import Path
from glueball.mxnet.gluon.parameter import Parameter, ParameterDict

__getattr__ = missing("mx.gluon.trainer")


class Trainer:
    """Updates parameters from their gradients, which stay readable after the step."""

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Sequence[Parameter],
        optimizer: str | optimizers.Optimizer,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: str | None = "device",
        compression_params: Mapping[str, Any] | None = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        require_local(kvstore)
        if compression_params:
            raise not_covered("Trainer's compression_params", "no gradient leaves the process")
        if isinstance(params, ParameterDict | Mapping):
            params = [params[name] for name in sorted(params)]
        if not isinstance(params, list | tuple) or not all(
            isinstance(p, Parameter) for p in params
        ):
            raise errors.ValueError("Trainer: pass net.collect_params(), or a list of Parameters")
        # A parameter that is listed twice is stepped once.
        self._params = list(dict.fromkeys(params))
        if isinstance(optimizer, str):
            optimizer = optimizers.create(optimizer, **(optimizer_params or {}))
        elif optimizer_params:
            raise errors.ValueError("Trainer: optimizer_params go with the name of an optimizer")
        self._scale = optimizer.rescale_grad
        self._updaters = [optimizers.get_updater(optimizer)]
        optimizer.param_dict = dict(enumerate(self._params))

    @property
    def optimizer(self) -> optimizers.Optimizer:
        """The optimizer."""
        return self._updaters[0].optimizer

    # Scripts older than the public name read this one.
    _optimizer = optimizer

    @property
    def learning_rate(self) -> float:
        """The rate of the latest step."""
        return self.optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Changes the rate, unless it comes from a schedule."""
        self.optimizer.set_learning_rate(lr)

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """`allreduce_grads`, and then `update`."""
        self.allreduce_grads()
        Trainer.update(self, batch_size, ignore_stale_grad)

    def allreduce_grads(self) -> None:
        """Does nothing, as each parameter has one gradient."""

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Updates each parameter from its gradient divided by `batch_size`.

        A gradient that no `backward` reached since the last step is stale. That raises MXNet's
        `UserWarning` and changes nothing, or with `ignore_stale_grad` its parameter is skipped.
        """
        if not batch_size > 0:
            raise errors.ValueError(f"step: batch_size must be positive, but is {batch_size}")
        due = {}
        for index, parameter in enumerate(self._params):
            if parameter.grad_req == "null":
                continue
            if parameter._native.initialized and parameter._gradient().fresh:
                due[index] = parameter
            elif not ignore_stale_grad:
                raise UserWarning(
                    f"the gradient of {parameter.name} has not been updated by backward since the "
                    "last step; if only a part of the model ran, pass ignore_stale_grad=True"
                )
        self.optimizer.rescale_grad = self._scale / batch_size
        self._updaters[0](
            list(due), [p.grad() for p in due.values()], [p.data() for p in due.values()]
        )
        for parameter in due.values():
            parameter._gradient().spend()

    def save_states(self, fname: Path) -> None:
        """Replaces a file, in one step, with a pickle of the optimizer and its state."""
        write_file(fname, self._updaters[0].get_states(dump_optimizer=True))

    def load_states(self, fname: Path) -> None:
        """Restores what `save_states` wrote. Like any pickle, it must be from a trusted source."""
        with open(fname, "rb") as file:
            self._updaters[0].set_states(file.read())
        self.optimizer.param_dict = dict(enumerate(self._params))
