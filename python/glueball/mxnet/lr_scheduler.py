"""`mx.lr_scheduler`: learning rates as functions of the count of updates, which starts at 1.

Unlike those of `gb.optim`, they have state: `base_lr` is the current rate, and may be assigned.
"""

import bisect
import itertools
from collections.abc import Callable, Sequence

import glueball as gb
from glueball import errors
from glueball.mxnet._checks import check_choice
from glueball.mxnet._missing import missing

__getattr__ = missing("mx.lr_scheduler")


class LRScheduler:
    """The base of schedules. A subclass defines `__call__(num_update)`."""

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        self._require(warmup_steps >= 0, f"warmup_steps is negative: {warmup_steps}")
        self._require(
            warmup_begin_lr <= base_lr,
            f"warmup_begin_lr {warmup_begin_lr} is above base_lr {base_lr}",
        )
        check_choice(type(self).__name__, "warmup_mode", warmup_mode, "linear", "constant")
        self.base_lr = self.warmup_final_lr = base_lr
        self.warmup_steps = warmup_steps
        self.warmup_begin_lr = warmup_begin_lr
        self.warmup_mode = warmup_mode

    def _require(self, condition: bool, complaint: str) -> None:
        if not condition:
            raise errors.ValueError(f"{type(self).__name__}: {complaint}")

    def get_warmup_lr(self, num_update: int) -> float:
        """The rate at an update before `warmup_steps`."""
        share = num_update / self.warmup_steps if self.warmup_mode == "linear" else 0
        return self.warmup_begin_lr + share * (self.warmup_final_lr - self.warmup_begin_lr)

    def __call__(self, num_update: int) -> float:
        """The rate at an update."""
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        self._advance(num_update)
        return self.base_lr

    def _advance(self, num_update: int) -> None:
        raise NotImplementedError(f"{type(self).__name__}: define __call__(num_update)")


class FactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`."""

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._require(step >= 1, f"step is at least 1, not {step}")
        self._require(factor <= 1, f"factor is at most 1, not {factor}")
        self.step, self.factor, self.stop_factor_lr = step, factor, stop_factor_lr
        self._falls = 0

    def _advance(self, num_update: int) -> None:
        while (self._falls + 1) * self.step < num_update:
            self._falls += 1
            self.base_lr = max(self.base_lr * self.factor, self.stop_factor_lr)


class MultiFactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after each of the updates in the list `step`."""

    def __init__(
        self,
        step: Sequence[int],
        factor: float = 1,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        rises = all(before < after for before, after in itertools.pairwise([0, *step]))
        self._require(len(step) > 0 and rises, f"step must be positive and rise, but is {step}")
        self._require(factor <= 1, f"factor is at most 1, not {factor}")
        self.step, self.factor = step, factor
        self._falls = 0

    def _advance(self, num_update: int) -> None:
        while self._falls < bisect.bisect_left(self.step, num_update):
            self._falls += 1
            self.base_lr *= self.factor


class _Curve(LRScheduler):
    """Falls from the constructor's `base_lr`, whatever an optimizer's `learning_rate` is."""

    def _follow(self, curve: Callable[..., Callable[[int], float]], end: int, final: float) -> None:
        self._require(
            end > self.warmup_steps,
            f"max_update {end} must be above warmup_steps {self.warmup_steps}",
        )
        self.max_update, self.final_lr, self.base_lr_orig = end, final, self.base_lr
        self._height = curve(1.0, end - self.warmup_steps)

    def _advance(self, num_update: int) -> None:
        height = self._height(num_update - self.warmup_steps)
        self.base_lr = self.final_lr + height * (self.base_lr_orig - self.final_lr)


class PolyScheduler(_Curve):
    """Falls as the power `pwr` of what remains until `max_update`, and then stays at `final_lr`."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        pwr: float = 2,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._follow(lambda *span: gb.optim.Polynomial(*span, power=pwr), max_update, final_lr)


class CosineScheduler(_Curve):
    """Falls along half a cosine until `max_update`, and then stays at `final_lr`."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._follow(gb.optim.Cosine, max_update, final_lr)
