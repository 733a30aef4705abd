"""`Module`: a symbol with its weights, which predicts and trains on batches."""

from __future__ import annotations

import itertools
import logging
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball._core.symbol._mxnet import write_file
from glueball.mxnet import (
    _checkpoints,
    _missing,
    initializer as init,
    metric,
    optimizer as optimizers,
)
from glueball.mxnet._checkpoints import Parameters
from glueball.mxnet._lists import listed
from glueball.mxnet.callback import BatchEndParam
from glueball.mxnet.executor import Executor, Requests, allocate, assign, converted
from glueball.mxnet.io import DataBatch, DataDesc, unpadded
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.symbol import Symbol

_SMALL_WEIGHTS = init.Uniform(0.01)
_SLOW_STEPS = (("learning_rate", 0.01),)


def _descriptions(given: Iterable[Any] | None) -> list[DataDesc]:
    return [item if isinstance(item, DataDesc) else DataDesc(*item) for item in given or ()]


def _notify(callbacks: Any, *arguments: Any) -> None:
    for callback in listed(callbacks):
        if callback is not None:
            callback(*arguments)


def _batches(source: Any, count: int | None, reset: bool) -> Iterator[tuple[int, DataBatch]]:
    if reset:
        source.reset()
    return enumerate(itertools.islice(source, count))


class Module:
    """A symbol whose arguments are inputs, labels or weights. All contexts are the one CPU."""

    def __init__(
        self,
        symbol: Symbol,
        data_names: Iterable[str] | None = ("data",),
        label_names: Iterable[str] | None = ("softmax_label",),
        logger: Any = logging,
        context: Any = None,
        work_load_list: Any = None,
        fixed_param_names: Iterable[str] | None = None,
        state_names: Any = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        if state_names or compression_params:
            raise _missing.not_covered("a Module's state_names or compression_params")
        self.symbol, self.logger = symbol, logger
        self.data_names, self.label_names = list(data_names or ()), list(label_names or ())
        self.output_names = symbol.list_outputs()
        self._fixed = list(fixed_param_names or ())
        arguments = symbol.list_arguments()
        if unknown := [name for name in self.data_names + self._fixed if name not in arguments]:
            raise errors.ValueError(
                f"Module: the symbol has no argument '{unknown[0]}'; its first are {arguments[:5]}"
            )
        self.for_training = self.inputs_need_grad = self.params_initialized = False
        self.data_shapes: list[DataDesc] = []
        self.label_shapes: list[DataDesc] | None = None
        self._executor: Executor | None = None
        self._args: Parameters = {}
        self._states: Parameters = {}
        self._outputs: list[gb.Tensor] = []
        self._updater: Any = None
        self._states_path: str | None = None

    @staticmethod
    def load(prefix: Any, epoch: int, load_optimizer_states: bool = False, **kwargs: Any) -> Module:
        """The module in a checkpoint, which is yet to be bound."""
        symbol, args, states = _checkpoints.load_checkpoint(prefix, epoch)
        module = Module(symbol, **kwargs)._holding(args, states)
        if load_optimizer_states:
            module._states_path = _checkpoints.path_of(prefix, epoch, "states")
        return module

    def _holding(self, args: Parameters, states: Parameters) -> Module:
        self._args, self._states, self.params_initialized = args, states, True
        return self

    @property
    def binded(self) -> bool:
        """Whether `bind` has been called."""
        return self._executor is not None

    @property
    def optimizer_initialized(self) -> bool:
        """Whether `init_optimizer` has."""
        return self._updater is not None

    @property
    def _symbol(self) -> Symbol:
        return self.symbol

    @property
    def _label_shapes(self) -> list[DataDesc] | None:
        # MXNet's own tutorial reads this before `bind`, and so do many scripts.
        return self.label_shapes

    @property
    def output_shapes(self) -> list[tuple[str, Any]]:
        """The name and the shape of each output, for the current inputs."""
        shapes = {name: array.shape for name, array in self._args.items()} | dict(self.data_shapes)
        outputs = self._bound("output_shapes")._symbol.infer_shape_partial(**shapes)[1]
        return list(zip(self.output_names, outputs, strict=True))

    def _bound(self, who: str, needs_weights: bool = False) -> Executor:
        if self._executor is None:
            raise errors.StateError(f"Module.{who}: call bind first")
        if needs_weights and not self.params_initialized:
            raise errors.StateError(f"Module.{who}: call set_params or init_params first")
        return self._executor

    def bind(
        self,
        data_shapes: Iterable[Any],
        label_shapes: Iterable[Any] | None = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Module | None = None,
        grad_req: Requests = "write",
    ) -> None:
        """Makes the weights, whose shapes follow from those of the inputs."""
        if self.binded and not force_rebind:
            self.logger.warning("Module.bind: it is bound already, so nothing changes")
            return
        data, labels = _descriptions(data_shapes), _descriptions(label_shapes)
        if sorted(item.name for item in data) != sorted(self.data_names):
            raise errors.ValueError(
                f"Module.bind: data_shapes has {[item.name for item in data]}, "
                f"but data_names are {self.data_names}"
            )
        shared = {} if shared_module is None else shared_module._args | shared_module._states
        shapes = {k: x.shape for k, x in (self._args | shared).items() if not k.endswith("label")}
        dtypes = {item.name: item.dtype for item in data + labels}
        arrays = allocate(self.symbol, shapes | dict(data + labels), dtypes, shared)
        inputs = {*self.data_names, *self.label_names, *dtypes}
        weights = [name for name in self.symbol.list_arguments() if name not in inputs]
        wanted = [name for name in weights if name not in self._fixed]
        wanted += self.data_names if inputs_need_grad else []
        if isinstance(grad_req, str):
            grad_req = dict.fromkeys(wanted, grad_req)
        elif isinstance(grad_req, Mapping):
            grad_req = dict.fromkeys(wanted, "write") | dict(grad_req)
        executor = Executor._over(self.symbol, arrays, grad_req if for_training else "null", inputs)
        # A label that `label_names` leaves out is still no weight.
        labels_left = {name for name in executor._program.labels if name.endswith("label")}
        args = {name: arrays[name] for name in weights if name not in labels_left}
        if self.params_initialized and shared_module is None:
            assign("bind", arrays, _pick(args, self._args) | _pick(executor.aux_dict, self._states))
        self._executor, self._args, self._states = executor, args, dict(executor.aux_dict)
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.data_shapes, self.label_shapes = data, labels or None
        if shared_module is not None:
            self.params_initialized = shared_module.params_initialized
            self._updater = shared_module._updater

    def reshape(self, data_shapes: Iterable[Any], label_shapes: Any = None) -> None:
        """Notes other input shapes. `forward` takes any that fit the weights, without this."""
        self._bound("reshape")
        self.data_shapes = _descriptions(data_shapes)
        self.label_shapes = _descriptions(label_shapes) or self.label_shapes

    def get_params(self) -> tuple[Parameters, Parameters]:
        """Copies of the weights and of the auxiliary states, by name."""
        if not self.params_initialized:
            raise errors.StateError("Module.get_params: call set_params or init_params first")
        args = {name: array.copy() for name, array in self._args.items()}
        return args, {name: array.copy() for name, array in self._states.items()}

    def init_params(
        self,
        initializer: Any = _SMALL_WEIGHTS,
        arg_params: Parameters | None = None,
        aux_params: Parameters | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Copies the given values, and initialises the rest. As in MXNet, it ignores extra ones."""
        if self.params_initialized and not force_init:
            warnings.warn("the module has its weights; force_init replaces them", stacklevel=2)
            return
        self._bound("init_params")
        values: Parameters = {}
        for own, given in ((self._args, arg_params), (self._states, aux_params)):
            may_lack = allow_missing or (given is None and initializer is not None)
            values |= _pick(own, given or {}, may_lack)
        arrays = self._args | self._states
        attributes = self.symbol.attr_dict()
        for name in sorted(arrays.keys() - values.keys()) if initializer is not None else ():
            values[name] = arrays[name].copy()
            initializer(init.InitDesc(name, attributes.get(name)), values[name])
        assign("Module", arrays, values)
        self.params_initialized = True

    def set_params(
        self,
        arg_params: Parameters,
        aux_params: Parameters | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copies values by name. With `allow_missing`, extra ones need `allow_extra`."""
        if allow_missing and (force_init or not self.params_initialized):
            self._bound("set_params").copy_params_from(arg_params, aux_params, allow_extra)
            self.params_initialized = True
        else:
            self.init_params(None, arg_params, aux_params, force_init=force_init)

    def save_params(self, fname: Any) -> None:
        """Writes the weights and the auxiliary states."""
        _checkpoints.write_params(fname, *self.get_params())

    def load_params(self, fname: Any) -> None:
        """Reads what `save_params` wrote."""
        self.set_params(*_checkpoints.read_params(fname))

    def save_checkpoint(
        self,
        prefix: Any,
        epoch: int,
        save_optimizer_states: bool = False,
        remove_amp_cast: bool = True,
    ) -> None:
        """Writes the files that `load` reads."""
        if save_optimizer_states:
            self.save_optimizer_states(_checkpoints.path_of(prefix, epoch, "states"))
        args, states = self.get_params()
        _checkpoints.save_checkpoint(prefix, epoch, self.symbol, args, states, remove_amp_cast)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Computes the outputs, by default in train mode if it is bound `for_training`."""
        executor = self._bound("forward", needs_weights=True)
        if len(data_batch.data) != len(self.data_shapes):
            raise errors.ValueError(
                f"Module.forward: got {len(data_batch.data)} inputs for {self.data_names}"
            )
        self.data_shapes = _feed(executor, self.data_shapes, data_batch.data)
        labels = getattr(data_batch, "label", None)
        if labels and self.label_shapes:
            self.label_shapes = _feed(executor, self.label_shapes, labels)
        is_train = self.for_training if is_train is None else bool(is_train)
        # Without its labels a batch is unlikely to be followed by `backward`.
        records = is_train and (labels or not executor._program.labels)
        self._outputs = executor._program.forward(is_train, executor._requests if records else ())

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The outputs of the last `forward`. A later one leaves these arrays as they are."""
        if not self._outputs:
            raise errors.StateError("Module.get_outputs: call forward first")
        outputs = [NDArray(tensor) for tensor in self._outputs]
        return outputs if merge_multi_context else [[output] for output in outputs]

    def iter_predict(
        self, eval_data: Any, num_batch: int | None = None, reset: bool = True
    ) -> Iterator[tuple[list[NDArray], int, DataBatch]]:
        """For each batch, the outputs without its padding, its number and the batch itself."""
        for number, batch in _batches(eval_data, num_batch, reset):
            self.forward(batch, is_train=False)
            yield unpadded(self.get_outputs(), batch), number, batch

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
    ) -> Any:
        """The outputs for an iterator, or the first output for one array, in predict mode."""
        if isinstance(eval_data, NDArray | np.ndarray):
            self.forward(DataBatch([eval_data]), is_train=False)
            return self.get_outputs()[0]
        batches = [outputs for outputs, _, _ in self.iter_predict(eval_data, num_batch, reset)]
        if not merge_batches:
            return batches
        merged = [
            NDArray(gb.concat([part._tensor for part in parts]))
            for parts in zip(*batches, strict=True)
        ]
        return merged[0] if len(merged) == 1 and not always_output_list else merged

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Adds the last outputs to a metric."""
        if pre_sliced:
            raise _missing.not_covered("update_metric's pre_sliced")
        names = [item.name for item in self.label_shapes or ()]
        if len(names) == len(labels):
            outputs = dict(zip(self.output_names, self.get_outputs(), strict=True))
            eval_metric.update_dict(dict(zip(names, labels, strict=True)), outputs)
        else:
            eval_metric.update(labels, self.get_outputs())

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
    ) -> Any:
        """The names and the values of a metric. As in MXNet, padding counts."""
        eval_metric = metric.create(eval_metric)
        eval_metric.reset()
        nbatch = -1
        for nbatch, eval_batch in _batches(eval_data, num_batch, reset):
            self.forward(eval_batch, is_train=False)
            self.update_metric(eval_metric, eval_batch.label)
            _notify(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
        _notify(score_end_callback, BatchEndParam(epoch, nbatch + 1, eval_metric, locals()))
        return eval_metric.get_name_value()

    def backward(self, out_grads: Any = None) -> None:
        """Computes the gradients of the last `forward`."""
        executor = self._bound("backward", needs_weights=True)
        if not self.for_training:
            raise errors.StateError("Module.backward: it is bound with for_training=False")
        executor.backward(out_grads)

    def forward_backward(self, data_batch: Any) -> None:
        """Both passes, in train mode."""
        self.forward(data_batch, is_train=True)
        self.backward()

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the inputs, after `backward`."""
        if not self.inputs_need_grad:
            raise errors.StateError("Module.get_input_grads: bind it with inputs_need_grad=True")
        gradients = [self._bound("get_input_grads").grad_dict[x.name] for x in self.data_shapes]
        return gradients if merge_multi_context else [[gradient] for gradient in gradients]

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = _SLOW_STEPS,
        force_init: bool = False,
    ) -> None:
        """Chooses the optimizer. One given by name divides gradients by the batch size."""
        self._bound("init_optimizer", needs_weights=True)
        _missing.require_local(kvstore)
        if self.optimizer_initialized and not force_init:
            self.logger.warning("Module.init_optimizer: it has one already, so nothing changes")
            return
        names = dict(enumerate(self._args))
        if isinstance(optimizer, str):
            first = self.data_shapes[0]
            options = {"rescale_grad": 1 / first.shape[DataDesc.get_batch_axis(first.layout)]}
            options.update(optimizer_params)
            optimizer = optimizers.create(
                optimizer, sym=self.symbol, param_idx2name=names, **options
            )
        optimizer.idx2name = optimizer.idx2name or names
        self._optimizer, self._updater = optimizer, optimizers.get_updater(optimizer)
        if self._states_path is not None:
            self.load_optimizer_states(self._states_path)
            self._states_path = None

    def _ready_updater(self, who: str) -> Any:
        if self._updater is None:
            raise errors.StateError(f"Module.{who}: call init_optimizer first")
        return self._updater

    def update(self) -> None:
        """Takes one step of the optimizer, with the gradients of the last `backward`."""
        updater, gradients = self._ready_updater("update"), self._bound("update").grad_dict
        for index, (name, weight) in enumerate(self._args.items()):
            if gradients[name] is not None:
                updater(index, gradients[name], weight)

    def save_optimizer_states(self, fname: Any) -> None:
        """Writes the optimizer's state."""
        states = self._ready_updater("save_optimizer_states").get_states()
        write_file(fname, states)

    def load_optimizer_states(self, fname: Any) -> None:
        """Reads what `save_optimizer_states` wrote."""
        self._ready_updater("load_optimizer_states").set_states(Path(fname).read_bytes())

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = _SLOW_STEPS,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = _SMALL_WEIGHTS,
        arg_params: Parameters | None = None,
        aux_params: Parameters | None = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
    ) -> None:
        """Binds, initialises, and trains from `begin_epoch` until `num_epoch`."""
        if num_epoch is None:
            raise errors.ValueError("Module.fit: it needs num_epoch")
        if monitor is not None:
            raise _missing.not_covered("Module.fit's monitor")
        self.bind(train_data.provide_data, train_data.provide_label, force_rebind=force_rebind)
        self.init_params(initializer, arg_params, aux_params, allow_missing, force_init)
        self.init_optimizer(kvstore, optimizer, optimizer_params)
        validation_metric = eval_metric if validation_metric is None else validation_metric
        for epoch in range(begin_epoch, num_epoch):
            self._train(epoch, train_data, metric.create(eval_metric), batch_end_callback)
            _notify(epoch_end_callback, epoch, self.symbol, *self.get_params())
            if eval_data is not None:
                callbacks = eval_batch_end_callback, eval_end_callback
                pairs = self.score(eval_data, validation_metric, None, *callbacks, True, epoch)
                for name, value in pairs:
                    self.logger.info("Epoch[%d] Validation-%s=%f", epoch, name, value)
            train_data.reset()

    def _train(self, epoch: int, batches: Any, eval_metric: Any, callbacks: Any) -> None:
        started = time.perf_counter()
        eval_metric.reset()
        for nbatch, data_batch in enumerate(batches):
            self.forward_backward(data_batch)
            self.update()
            self.update_metric(eval_metric, data_batch.label)
            _notify(callbacks, BatchEndParam(epoch, nbatch, eval_metric, locals()))
        for name, value in eval_metric.get_global_name_value():
            self.logger.info("Epoch[%d] Train-%s=%f", epoch, name, value)
        self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.perf_counter() - started)

    def __getattr__(self, name: str) -> Any:
        raise _missing.not_covered(f"Module.{name}")


def _pick(own: Parameters, given: Parameters, may_lack: bool = False) -> Parameters:
    """The values in `given` that `own` has a place for."""
    if not may_lack and (lacking := [name for name in own if name not in given]):
        raise errors.StateError(
            f"Module: the parameters lack {lacking[:10]}; nothing was loaded. Name them among "
            "the inputs or labels if they are no weights, or else pass allow_missing=True"
        )
    return {name: given[name] for name in own if name in given}


def _feed(executor: Executor, inputs: list[DataDesc], values: Sequence[Any]) -> list[DataDesc]:
    """Gives the executor's `inputs` these values, and returns what they are like now."""
    now = list(inputs)
    for place, (item, value) in enumerate(zip(inputs, values, strict=False)):
        if (array := executor.arg_dict.get(item.name)) is not None:
            array._tensor = converted(value, array)
            if array.shape != item.shape:
                now[place] = DataDesc(item.name, array.shape, item.dtype, item.layout)
    return now


__getattr__ = _missing.missing("mx.mod")
