"""`gluon.loss`. These are written in `F`, not over `gb.loss`, as they must also run on symbols."""

import math
from typing import Any

from glueball import errors
from glueball.mxnet._checks import check_choice
from glueball.mxnet._missing import missing
from glueball.mxnet.gluon._classic import classic
from glueball.mxnet.gluon.block import HybridBlock

__all__ = [
    "CTCLoss",
    "CosineEmbeddingLoss",
    "HingeLoss",
    "HuberLoss",
    "KLDivLoss",
    "L1Loss",
    "L2Loss",
    "LogisticLoss",
    "Loss",
    "PoissonNLLLoss",
    "SDMLLoss",
    "SigmoidBCELoss",
    "SigmoidBinaryCrossEntropyLoss",
    "SoftmaxCELoss",
    "SoftmaxCrossEntropyLoss",
    "SquaredHingeLoss",
    "TripletLoss",
]
__getattr__ = missing("mx.gluon.loss")

# What MXNet adds under a logarithm, and its floor under a product of norms.
_TINY = 1e-12


# Users' losses import this function and the next by these names.
def _apply_weighting(
    F: Any, loss: Any, weight: float | None = None, sample_weight: Any = None
) -> Any:
    scaled = loss if sample_weight is None else F.broadcast_mul(loss, sample_weight)
    return scaled if weight is None or weight == 1 else scaled * weight


def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    return F.reshape_like(x, y)


def _softplus(F: Any, x: Any) -> Any:
    return F.Activation(x, act_type="softrelu")


class Loss(HybridBlock):
    """The base of losses, which give one value for each place on `batch_axis`, times `weight`."""

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight, self._batch_axis = weight, batch_axis

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"

    def _by_sample(self, F: Any, terms: Any, sample_weight: Any, reduction: str = "mean") -> Any:
        weighted = _apply_weighting(F, terms, self._weight, sample_weight)
        return getattr(F, reduction)(weighted, axis=self._batch_axis, exclude=True)


class _Pointwise(Loss):
    """The mean of a term for each element of the prediction and of the label."""

    @classic
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        """The loss of each sample. The label has as many elements as the prediction."""
        return self._by_sample(F, self._terms(F, pred, F.reshape_like(label, pred)), sample_weight)

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        raise NotImplementedError


class L2Loss(_Pointwise):
    """`(pred - label) ** 2 / 2`."""

    def __init__(self, weight: float | None = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return 0.5 * F.square(pred - label)


class L1Loss(_Pointwise):
    """`abs(pred - label)`."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.abs(pred - label)


class HuberLoss(_Pointwise):
    """For the distance `d`, `d * d / (2 * rho)` up to `rho`, and `d - rho / 2` beyond."""

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        if rho <= 0:
            raise errors.ValueError(f"HuberLoss: rho must be positive, but is {rho}")
        self._rho = rho

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.smooth_l1(pred - label, scalar=self._rho**-0.5)


class HingeLoss(_Pointwise):
    """`relu(margin - pred * label)`, for labels of -1 and 1."""

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * label)


class SquaredHingeLoss(HingeLoss):
    """The square of each term of `HingeLoss`."""

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(super()._terms(F, pred, label))


class LogisticLoss(_Pointwise):
    """`softplus(-pred * label)` for "signed" labels of -1 and 1. "binary" ones are 0 and 1."""

    def __init__(
        self,
        weight: float | None = None,
        batch_axis: int = 0,
        label_format: str = "signed",
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        check_choice("LogisticLoss", "label_format", label_format, "signed", "binary")
        self._label_format = label_format

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        share = label if self._label_format == "binary" else 0.5 * label + 0.5
        return share * _softplus(F, -pred) + (1 - share) * _softplus(F, pred)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """The cross-entropy of labels from 0 to 1 and logits, or probabilities if `from_sigmoid`."""

    def __init__(
        self,
        from_sigmoid: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_sigmoid = from_sigmoid

    @classic
    def hybrid_forward(
        self, F: Any, pred: Any, label: Any, sample_weight: Any = None, pos_weight: Any = None
    ) -> Any:
        """The loss of each sample. `pos_weight` multiplies the term of the positive labels."""
        if self._from_sigmoid:
            if_yes, if_no = -F.log(pred + _TINY), -F.log(1 - pred + _TINY)
        else:
            if_yes, if_no = _softplus(F, -pred), _softplus(F, pred)
        share = F.reshape_like(label, pred)
        positive = _apply_weighting(F, share * if_yes, None, pos_weight)
        return self._by_sample(F, positive + (1 - share) * if_no, sample_weight)


class SoftmaxCrossEntropyLoss(Loss):
    """Minus the log-probability of the label. With `from_logits`, `pred` is that already."""

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._sparse_label, self._from_logits = axis, sparse_label, from_logits

    @classic
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        """The loss of each sample. Labels are classes if `sparse_label`, or else distributions."""
        logs = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        along = {"axis": self._axis, "keepdims": True}
        if self._sparse_label:
            likelihood = F.pick(logs, label, **along)
        else:
            likelihood = F.sum(logs * F.reshape_like(label, logs), **along)
        return self._by_sample(F, -likelihood, sample_weight)


SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss
SoftmaxCELoss = SoftmaxCrossEntropyLoss


class KLDivLoss(Loss):
    """The sum of `label * (log(label) - pred)`. Unless `from_logits`, a log-softmax comes first."""

    def __init__(
        self,
        from_logits: bool = True,
        axis: int = -1,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._axis = from_logits, axis

    @classic
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        """The loss of each sample."""
        logs = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        return self._by_sample(F, (F.log(label + _TINY) - logs) * label, sample_weight, "sum")


class CTCLoss(Loss):
    """Connectionist temporal classification. The last class is the blank, and -1 pads labels."""

    def __init__(
        self,
        layout: str = "NTC",
        label_layout: str = "NT",
        weight: float | None = None,
        **kwargs: Any,
    ) -> None:
        check_choice("CTCLoss", "layout", layout, "NTC", "TNC")
        check_choice("CTCLoss", "label_layout", label_layout, "NT", "TN")
        self._layout, self._label_layout = layout, label_layout
        super().__init__(weight, label_layout.index("N"), **kwargs)

    @classic
    def hybrid_forward(
        self,
        F: Any,
        pred: Any,
        label: Any,
        pred_lengths: Any = None,
        label_lengths: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        """The loss of each sample."""
        losses = F.CTCLoss(
            pred if self._layout == "TNC" else F.transpose(pred, axes=(1, 0, 2)),
            label if self._label_layout == "NT" else F.transpose(label),
            *(lengths for lengths in (pred_lengths, label_lengths) if lengths is not None),
            use_data_lengths=pred_lengths is not None,
            use_label_lengths=label_lengths is not None,
            blank_label="last",
        )
        return _apply_weighting(F, losses, self._weight, sample_weight)


class TripletLoss(Loss):
    """`relu(margin + sum((pred - positive) ** 2) - sum((pred - negative) ** 2))`."""

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    @classic
    def hybrid_forward(self, F: Any, pred: Any, positive: Any, negative: Any) -> Any:
        """The loss of each sample."""
        near, far = (F.square(pred - F.reshape_like(x, pred)) for x in (positive, negative))
        gap = F.sum(near - far, axis=self._batch_axis, exclude=True)
        return _apply_weighting(F, F.relu(gap + self._margin), self._weight)


class PoissonNLLLoss(Loss):
    """`rate - target * log(rate)`. `compute_full` adds Stirling's `log(target!)` above 1."""

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._compute_full = from_logits, compute_full

    @classic
    def hybrid_forward(
        self, F: Any, pred: Any, target: Any, sample_weight: Any = None, epsilon: float = 1e-8
    ) -> Any:
        """One value, which as in MXNet is the mean over the batch too."""
        count = F.reshape_like(target, pred)
        rate, log_rate = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        terms = rate - count * log_rate
        if self._compute_full:
            n = F.maximum(count, 1)  # A count of 0 would give NaN, masked or not.
            terms = terms + (count > 1) * (n * (F.log(n) - 1) + 0.5 * F.log(math.tau * n))
        return F.mean(_apply_weighting(F, terms, self._weight, sample_weight))


class CosineEmbeddingLoss(Loss):
    """`1 - cosine` where the label is 1, and `relu(cosine - margin)` where it is -1."""

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    @classic
    def hybrid_forward(
        self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        """A column, with the loss of each pair of vectors."""
        first = F.reshape_like(input1, input2)
        lengths = F.maximum(F.norm(first, axis=-1) * F.norm(input2, axis=-1), _TINY)
        cosine = (F.sum(first * input2, axis=-1) / lengths).reshape((-1, 1))
        sign = label.reshape((-1, 1))
        terms = (sign == 1) * (1 - cosine) + (sign == -1) * F.relu(cosine - self._margin)
        return _apply_weighting(F, terms, self._weight, sample_weight)


class SDMLLoss(Loss):
    """Smoothed deep metric learning: each row of `x1` should be nearest to that row of `x2`."""

    def __init__(
        self,
        smoothing_parameter: float = 0.3,
        weight: float | None = 1.0,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self.kl_loss = KLDivLoss(weight=weight)
        self.smoothing_parameter = smoothing_parameter

    @classic
    def hybrid_forward(self, F: Any, x1: Any, x2: Any) -> Any:
        """The loss of each row. It reads the size of the batch, so it does not run on symbols."""
        rows = x1.shape[0]
        if x1.shape != x2.shape or rows < 2:
            raise errors.ValueError(
                f"SDMLLoss: it needs equal batches of 2 or more, not {x1.shape} and {x2.shape}"
            )
        distances = F.square(x1.expand_dims(1) - x2.expand_dims(0)).sum(axis=2)
        spread = self.smoothing_parameter / (rows - 1)
        labels = F.eye(rows, dtype=x1.dtype) * (1 - self.smoothing_parameter - spread) + spread
        return self.kl_loss(F.log_softmax(-distances, axis=1), labels)
