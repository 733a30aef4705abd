"""MXNet's metrics over those of `gb.metric`. Many are means over batches, not over samples."""

import math
from collections.abc import Iterator
from typing import Any

import glueball as gb
from glueball import errors
from glueball.mxnet._checks import check_choice
from glueball.mxnet._lists import listed
from glueball.mxnet.metric.base import (
    EvalMetric,
    Names,
    alias,
    check_label_shapes,
    register,
)

# MXNet's floor under a probability in a perplexity.
_LEAST_PROBABILITY = 1e-10


def _pairs(labels: Any, preds: Any) -> Iterator[tuple[gb.Tensor, gb.Tensor]]:
    for label, pred in zip(*check_label_shapes(listed(labels), listed(preds)), strict=True):
        yield label._tensor.detach(), pred._tensor.detach()


def _of_batch(native: gb.metric.Metric, label: gb.Tensor, pred: gb.Tensor) -> float:
    native.update(label, pred)
    return native.get()


class _Sum(EvalMetric):
    """A metric to which each pair of arrays adds a total and a count."""

    _default_name = ""

    def __init__(
        self,
        name: str | None = None,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        name = self._default_name if name is None else name
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, labels: Any, preds: Any) -> None:
        """Takes in a batch: two arrays, or two lists of them."""
        for total, count in [self._measure(*pair) for pair in _pairs(labels, preds)]:
            self._add(total, count)

    def _measure(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[float, int]:
        raise NotImplementedError

    def _classes(self, label: gb.Tensor, count: int) -> gb.Tensor:
        if label.size != count:
            raise errors.ValueError(f"{self.name}: {label.size} labels for {count} predictions")
        return label.reshape(-1).astype("int64")


@register
@alias("acc")
class Accuracy(_Sum):
    """The share of right predictions: scores on `axis`, or classes in the shape of the labels."""

    def __init__(
        self,
        axis: int = 1,
        name: str = "accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names)
        self._kwargs = {"axis": axis}
        self.axis = axis

    def _measure(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[float, int]:
        # The native metric refuses a label that is no class, as for padding; here it is a miss.
        chosen = pred if pred.shape == label.shape else gb.argmax(pred, axis=self.axis)
        hits = self._classes(label, chosen.size) == self._classes(chosen, label.size)
        return int(hits.sum()), hits.size


@register
@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(_Sum):
    """The share of labels among the `top_k` best scores."""

    def __init__(
        self,
        top_k: int = 1,
        name: str = "top_k_accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(f"{name}_{top_k}", output_names, label_names)
        self._kwargs = {"top_k": top_k}
        self.top_k = top_k

    def _measure(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[float, int]:
        classes = self._classes(label, len(pred))
        valid = (classes >= 0) & (classes < pred.shape[-1])
        native, count = gb.metric.TopKAccuracy(self.top_k), int(valid.sum())
        share = _of_batch(native, classes[valid], pred[valid]) if count else 0
        return round(share * count), len(pred)


@register
class Perplexity(_Sum):
    """`exp(-mean(log(p)))` of the labels' probabilities, leaving out `ignore_label`."""

    def __init__(
        self,
        ignore_label: int | None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names)
        self._kwargs = {"ignore_label": ignore_label, "axis": axis}
        self.ignore_label, self.axis = ignore_label, axis

    def _measure(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[float, int]:
        rows = gb.moveaxis(pred, self.axis, -1).reshape(-1, pred.shape[self.axis])
        native = gb.metric.Perplexity(ignore_label=self.ignore_label)
        floored = gb.maximum(rows.astype("float64"), _LEAST_PROBABILITY)
        native.update(self._classes(label, len(rows)), floored)
        log_likelihood, count = native.totals()
        return -log_likelihood, int(count)

    def _figure(self, total: Any, count: Any) -> Any:
        return math.exp(super()._figure(total, count))


@register
@alias("ce")
class CrossEntropy(_Sum):
    """The mean of `-log(p + eps)` of the labels' probabilities."""

    _default_name = "cross-entropy"

    def __init__(
        self,
        eps: float = 1e-12,
        name: str | None = None,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names)
        self._kwargs = {"eps": eps}
        self.eps = eps

    def _measure(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[float, int]:
        chosen = pred[gb.arange(len(pred)), self._classes(label, len(pred))]
        return -float(gb.log(chosen.astype("float64") + self.eps).sum()), len(pred)


@register
@alias("nll_loss")
class NegativeLogLikelihood(CrossEntropy):
    """`CrossEntropy` under another name."""

    _default_name = "nll-loss"


def _columns(label: gb.Tensor, pred: gb.Tensor) -> list[gb.Tensor]:
    return list(gb.broadcast_arrays(*(x[:, None] if x.ndim == 1 else x for x in (label, pred))))


@register
class MAE(_Sum):
    """The mean over batches of the mean absolute error."""

    _default_name = "mae"

    def _measure(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[float, int]:
        return _of_batch(gb.metric.MAE(), *_columns(label, pred)), 1


@register
class MSE(_Sum):
    """The mean over batches of the mean squared error."""

    _default_name = "mse"

    def _measure(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[float, int]:
        return _of_batch(gb.metric.MSE(), *_columns(label, pred)), 1


@register
class RMSE(_Sum):
    """The mean over batches of the root of the mean squared error."""

    _default_name = "rmse"

    def _measure(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[float, int]:
        return math.sqrt(_of_batch(gb.metric.MSE(), *_columns(label, pred))), 1


@register
class Loss(_Sum):
    """The mean of all elements of the predictions, which are losses. It ignores the labels."""

    _default_name = "loss"

    def update(self, labels: Any, preds: Any) -> None:
        """Takes in an array of losses, or a list of them."""
        super().update(preds, preds)

    def _measure(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[float, int]:
        return float(pred.astype("float64").sum()), pred.size


@register
class Torch(Loss):
    """`Loss` under another name."""

    _default_name = "torch"


@register
class Caffe(Loss):
    """`Loss` under another name."""

    _default_name = "caffe"


class _Pooled(_Sum):
    """A figure of all samples together if `average` is "micro", or else its mean over batches."""

    _native: type[gb.metric.F1 | gb.metric.MCC | gb.metric.Pearson]

    def __init__(
        self,
        name: str | None = None,
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        check_choice(type(self).__name__, "average", average, "macro", "micro")
        self.average = average
        super().__init__(name, output_names, label_names)
        self._kwargs = {"average": average}

    def reset(self) -> None:
        """Forgets all batches."""
        super().reset()
        self._totals = self._global_totals = self._native().totals()

    def reset_local(self) -> None:
        """Forgets them for `get`, but not for `get_global`."""
        super().reset_local()
        self._totals = self._native().totals()

    def update(self, labels: Any, preds: Any) -> None:
        """Takes in a batch: two arrays, or two lists of them."""
        pairs = [self._prepared(*pair) for pair in _pairs(labels, preds)]
        batch = self._native()
        for pair in pairs:
            batch.update(*pair)
        if self.average == "macro":
            self._add(batch.get(), 1)
            return
        self._add(0, sum(label.size for label, _ in pairs))
        self._totals, figure = self._merged(self._totals, batch)
        self.sum_metric = figure * self.num_inst
        self._global_totals, figure = self._merged(self._global_totals, batch)
        self.global_sum_metric = figure * self.global_num_inst

    def _merged(self, totals: list[float], batch: gb.metric.Metric) -> tuple[list[float], float]:
        native = self._native()
        native.merge(totals)
        native.merge(batch.totals())
        return native.totals(), native.get()

    def _prepared(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[gb.Tensor, gb.Tensor]:
        """Class 1 against the other label, which may be -1."""
        classes = self._classes(label, len(pred))
        if len(set(classes.tolist())) > 2:
            raise errors.ValueError(f"{self.name}: it is for two classes, but the labels have more")
        return classes == 1, gb.argmax(pred, axis=1) == 1


@register
class F1(_Pooled):
    """The harmonic mean of the precision and the recall of class 1, from scores for two classes."""

    _default_name, _native = "f1", gb.metric.F1


@register
class MCC(_Pooled):
    """The Matthews correlation coefficient, from scores for two classes."""

    _default_name, _native = "mcc", gb.metric.MCC


@register
class PCC(_Pooled):
    """`MCC` of all samples together, for any number of classes."""

    _default_name, _native = "pcc", gb.metric.MCC

    def __init__(
        self,
        name: str = "pcc",
        output_names: Names = None,
        label_names: Names = None,
        has_global_stats: bool = True,
    ) -> None:
        super().__init__(name, output_names, label_names, "micro")
        self._has_global_stats, self._kwargs = has_global_stats, {}

    def _prepared(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[gb.Tensor, gb.Tensor]:
        chosen = pred if pred.shape == label.shape else gb.argmax(pred, axis=1)
        return self._classes(label, chosen.size), self._classes(chosen, label.size)


@register
@alias("pearsonr")
class PearsonCorrelation(_Pooled):
    """Pearson's correlation between the elements of the labels and of the predictions."""

    _default_name, _native = "pearsonr", gb.metric.Pearson

    def update(self, labels: Any, preds: Any) -> None:
        """Takes in a batch. Each pair of arrays in two lists counts as a batch of its own."""
        for label, pred in zip(*check_label_shapes(listed(labels), listed(preds)), strict=True):
            super().update(label, pred)

    def _prepared(self, label: gb.Tensor, pred: gb.Tensor) -> tuple[gb.Tensor, gb.Tensor]:
        return label, pred
