"""The base of metrics, their registry, and the metrics that are made of users' parts."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from glueball import errors
from glueball.mxnet._lists import listed
from glueball.mxnet.ndarray import NDArray

Names = Sequence[str] | None
_Class = TypeVar("_Class", bound="type[EvalMetric]")

_registry: dict[str, type["EvalMetric"]] = {}


def check_label_shapes(
    labels: Any, preds: Any, wrap: bool = False, shape: bool = False
) -> tuple[Any, Any]:
    """Raises unless the lengths, or with `shape` the shapes, agree. `wrap` gives lists."""
    left, right = (labels.shape, preds.shape) if shape else (len(labels), len(preds))
    if left != right:
        raise errors.ValueError(f"the labels and the predictions differ: {left} against {right}")
    if wrap:
        labels, preds = ([x] if isinstance(x, NDArray) else x for x in (labels, preds))
    return labels, preds


class EvalMetric:
    """A mean over batches. A subclass's `update` adds to `sum_metric` and `num_inst`.

    The `global_` figures also cover the batches before the last `reset_local`.
    """

    def __init__(
        self, name: str, output_names: Names = None, label_names: Names = None, **kwargs: Any
    ) -> None:
        self.name = str(name)
        self.output_names, self.label_names = output_names, label_names
        self._has_global_stats = kwargs.pop("has_global_stats", False)
        self._kwargs = kwargs
        self.reset()

    def update(self, labels: Any, preds: Any) -> None:
        """Takes in a batch: two arrays, or two lists of them."""
        raise NotImplementedError(f"{type(self).__name__}: define update in a subclass")

    def update_dict(self, label: Mapping[str, NDArray], pred: Mapping[str, NDArray]) -> None:
        """`update` with the arrays that `label_names` and `output_names` select."""
        self.update(
            [label[name] for name in (label if self.label_names is None else self.label_names)],
            [pred[name] for name in (pred if self.output_names is None else self.output_names)],
        )

    def reset(self) -> None:
        """Forgets all batches."""
        self.sum_metric: Any = 0.0
        self.num_inst: Any = 0
        self.global_sum_metric: Any = 0.0
        self.global_num_inst: Any = 0

    def reset_local(self) -> None:
        """Forgets them for `get`, but not for `get_global`."""
        self.sum_metric, self.num_inst = 0.0, 0

    def get(self) -> tuple[Any, Any]:
        """The name and the figure, which is NaN while there are no samples."""
        return self.name, self._figure(self.sum_metric, self.num_inst)

    def get_global(self) -> tuple[Any, Any]:
        """The same since the last `reset`."""
        if not self._has_global_stats:
            return self.get()
        return self.name, self._figure(self.global_sum_metric, self.global_num_inst)

    def get_name_value(self) -> list[tuple[str, Any]]:
        """`get` as a list of pairs."""
        return list(zip(*map(listed, self.get()), strict=False))

    def get_global_name_value(self) -> list[tuple[str, Any]]:
        """`get_global` as a list of pairs."""
        return list(zip(*map(listed, self.get_global()), strict=False))

    def get_config(self) -> dict[str, Any]:
        """The keywords with which `create` makes such a metric."""
        names = {"output_names": self.output_names, "label_names": self.label_names}
        return {**self._kwargs, "metric": type(self).__name__, "name": self.name, **names}

    def _figure(self, total: Any, count: Any) -> Any:
        return total / count if count else math.nan

    def _add(self, total: Any, count: Any) -> None:
        self.sum_metric += total
        self.num_inst += count
        self.global_sum_metric += total
        self.global_num_inst += count

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"


def register(klass: _Class, name: str | None = None) -> _Class:
    """Lets `create` find a class by its name, in any case. It serves as a decorator."""
    _registry[(name or klass.__name__).lower()] = klass
    return klass


def alias(*aliases: str) -> Callable[[_Class], _Class]:
    """A decorator that registers a class under more names."""

    def decorate(klass: _Class) -> _Class:
        _registry.update({name.lower(): klass for name in aliases})
        return klass

    return decorate


def create(metric: Any, *args: Any, **kwargs: Any) -> EvalMetric:
    """A metric from a name, a function of NumPy arrays, a configuration, or a list of those."""
    if isinstance(metric, EvalMetric):
        return metric
    if callable(metric):
        return CustomMetric(metric, *args, **kwargs)
    if isinstance(metric, list):
        return CompositeEvalMetric([create(each, *args, **kwargs) for each in metric])
    if isinstance(metric, dict):
        return create(**metric)
    if str(metric).startswith("{"):
        return create(json.loads(metric))
    if str(metric).lower() not in _registry:
        raise errors.ValueError(
            f"mx.metric.create: there is no metric {metric!r} among {', '.join(sorted(_registry))}"
        )
    return _registry[metric.lower()](*args, **kwargs)


@register
@alias("composite")
class CompositeEvalMetric(EvalMetric):
    """Several metrics that see the same batches. `get` gives a list of names and one of figures."""

    def __init__(
        self,
        metrics: Sequence[Any] | None = None,
        name: str = "composite",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.metrics: list[EvalMetric] = []
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self.metrics += map(create, metrics or ())

    def add(self, metric: Any) -> None:
        """Appends anything that `create` takes."""
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        """The metric at a position."""
        return self.metrics[index]

    def update(self, labels: Any, preds: Any) -> None:
        """Passes a batch to each metric."""
        for metric in self.metrics:
            metric.update(labels, preds)

    def update_dict(self, label: Mapping[str, NDArray], pred: Mapping[str, NDArray]) -> None:
        """Lets each metric choose among the arrays that this one selects."""
        label, pred = (
            {name: array for name, array in arrays.items() if names is None or name in names}
            for arrays, names in ((label, self.label_names), (pred, self.output_names))
        )
        for metric in self.metrics:
            metric.update_dict(label, pred)

    def reset(self) -> None:
        """Resets each metric."""
        for metric in self.metrics:
            metric.reset()

    def reset_local(self) -> None:
        """Resets each metric's local figure."""
        for metric in self.metrics:
            metric.reset_local()

    def get(self) -> tuple[Any, Any]:
        """All names, and all figures."""
        pairs = [pair for metric in self.metrics for pair in metric.get_name_value()]
        return [name for name, _ in pairs], [value for _, value in pairs]

    def get_global(self) -> tuple[Any, Any]:
        """The same since the last `reset`."""
        pairs = [pair for metric in self.metrics for pair in metric.get_global_name_value()]
        return [name for name, _ in pairs], [value for _, value in pairs]

    def get_config(self) -> dict[str, Any]:
        """The keywords for `create`, with those of each metric."""
        return {**super().get_config(), "metrics": [each.get_config() for each in self.metrics]}


@register
class CustomMetric(EvalMetric):
    """The mean of `feval(label, pred)` on NumPy arrays, which gives a figure or `(sum, count)`."""

    def __init__(
        self,
        feval: Callable[..., Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if name is None:
            name = f"custom({feval.__name__})" if "<" in feval.__name__ else feval.__name__
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self._feval, self._allow_extra_outputs = feval, allow_extra_outputs

    def update(self, labels: Any, preds: Any) -> None:
        """Takes in a batch."""
        labels, preds = listed(labels), listed(preds)
        if not self._allow_extra_outputs:
            check_label_shapes(labels, preds)
        for label, pred in zip(labels, preds, strict=False):
            result = self._feval(label.asnumpy(), pred.asnumpy())
            self._add(*(result if isinstance(result, tuple) else (result, 1)))

    def get_config(self) -> dict[str, Any]:
        """Raises, as a function has no such form."""
        raise NotImplementedError("CustomMetric: a function has no configuration")


def np(
    numpy_feval: Callable[..., Any], name: str | None = None, allow_extra_outputs: bool = False
) -> CustomMetric:
    """A `CustomMetric` of the function."""
    return CustomMetric(numpy_feval, name, allow_extra_outputs)
