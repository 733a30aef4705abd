"""MXNet's optimizers, each as a call of those in `gb.optim`.

They differ in where the rate, the decay, the clipping and epsilon enter, and that is what is here.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import glueball as gb
from glueball import optim
from glueball.mxnet._missing import not_covered
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.optimizer.optimizer import Index, Optimizer, register


@functools.lru_cache(maxsize=64)
def _native(rule: Callable[..., optim.Optimizer], **settings: Any) -> optim.Optimizer:
    # MXNet's settings are attributes that may change between steps, and the native ones are fixed.
    return rule(**settings)


def _widened(tensor: gb.Tensor) -> gb.Tensor:
    return tensor.astype("float32") if tensor.dtype == gb.float16 else tensor


@dataclasses.dataclass
class _Turn:
    """One parameter's update, with its state under the native names."""

    index: Index
    weight: gb.Tensor
    gradient: gb.Tensor
    rate: float
    decay: float
    limit: float | None
    count: int
    state: dict[str, gb.Tensor]

    def clipped(self, gradient: gb.Tensor | None = None) -> gb.Tensor:
        gradient = self.gradient if gradient is None else gradient
        if not self.limit or self.limit < 0:
            return gradient
        return gb.clip(gradient, -self.limit, self.limit)

    def decayed(self, gradient: gb.Tensor | None = None) -> gb.Tensor:
        gradient = self.gradient if gradient is None else gradient
        return gradient + self.decay * self.weight if self.decay else gradient

    def shrunk(self, share: float) -> gb.Tensor:
        return (1 - share) * self.weight if share else self.weight

    def apply(
        self,
        rule: optim.Optimizer,
        weight: gb.Tensor,
        gradient: gb.Tensor,
        rate: float,
        decay: float = 0.0,
    ) -> gb.Tensor:
        update = optim.Update(weight, gradient, rate, decay, self.count)
        for name, tensor in self.state.items():
            update[name] = tensor
        result = rule.apply(update)
        self.state = {name: update[name] for name in self.state}
        return result

    def glide(self, step: gb.Tensor, momentum: float, nesterov: bool = False) -> gb.Tensor:
        """Adds a step, rate and sign included, to the velocity, and that to the weight."""
        rule = _native(optim.SGD, momentum=momentum, nesterov=nesterov and momentum > 0)
        return self.apply(rule, self.weight, step, -1.0)


class _Adapted(Optimizer):
    """An optimizer whose state is None, one array, or a tuple of them, as `_state_names` says."""

    def _state_names(self) -> tuple[str, ...]:
        return ("velocity",) if getattr(self, "momentum", 0) else ()

    def _step(self, turn: _Turn) -> gb.Tensor:
        raise NotImplementedError

    def create_state(self, index: Index, weight: NDArray) -> Any:
        """Zeros like the weight, which are float32 for a float16 one."""
        arrays = [NDArray(gb.zeros_like(_widened(weight._tensor))) for _ in self._state_names()]
        return arrays[0] if len(arrays) == 1 else tuple(arrays) or None

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        """Changes `weight` and `state` in place."""
        arrays = (state,) if isinstance(state, NDArray) else state or ()
        named = dict(zip(self._state_names(), arrays, strict=False))
        self._update_count(index)
        with gb.autograd.pause():
            gradient = _widened(grad._tensor)
            turn = _Turn(
                index,
                _widened(weight._tensor),
                gradient if self.rescale_grad == 1 else gradient * float(self.rescale_grad),
                float(self._get_lr(index)),
                float(self._get_wd(index)),
                self.clip_gradient,
                self._index_update_count[index],
                {name: array._tensor for name, array in named.items()},
            )
            weight._tensor = self._step(turn).astype(weight._tensor.dtype)
            for name, array in named.items():
                array._tensor = turn.state[name]


@register
class SGD(_Adapted):
    """Gradient descent. The rate scales each gradient as it joins the momentum, not their sum."""

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lazy_update = momentum, lazy_update

    def _step(self, turn: _Turn) -> gb.Tensor:
        return turn.glide(-turn.rate * turn.decayed(turn.clipped()), self.momentum)


@register
class ccSGD(SGD):
    """An old name of `SGD`."""


@register
class NAG(_Adapted):
    """`SGD` with Nesterov's momentum."""

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def _step(self, turn: _Turn) -> gb.Tensor:
        weight = turn.glide(-turn.rate * turn.decayed(turn.clipped()), self.momentum, nesterov=True)
        if self.momentum and turn.decay:
            # MXNet writes the weight first, so the velocity that it keeps has the new one's decay.
            lag = turn.rate * turn.decay * (weight - turn.weight)
            turn.state["velocity"] = turn.state["velocity"] - lag
        return weight


@register
class SGLD(_Adapted):
    """Langevin dynamics: half a step of `SGD`, and normal noise whose variance is the rate."""

    def _step(self, turn: _Turn) -> gb.Tensor:
        noise = gb.random.normal(turn.weight.shape, dtype=turn.weight.dtype)
        descended = turn.glide(-turn.rate / 2 * turn.decayed(turn.clipped()), 0.0)
        return descended + math.sqrt(turn.rate) * noise


@register
class Signum(_Adapted):
    """Steps by the sign of the momentum. `wd_lh` is a decay that bypasses it."""

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.wd_lh = momentum, wd_lh

    def _step(self, turn: _Turn) -> gb.Tensor:
        if not self.momentum:
            weight = turn.shrunk(turn.rate * (turn.decay + self.wd_lh))
            return weight - turn.rate * gb.sign(turn.gradient)
        turn.glide((self.momentum - 1) * turn.decayed(turn.clipped()), self.momentum)
        return turn.shrunk(turn.rate * self.wd_lh) + turn.rate * gb.sign(turn.state["velocity"])


class _LikeAdam(_Adapted):
    def __init__(self, beta1: float, beta2: float, epsilon: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def _state_names(self) -> tuple[str, ...]:
        return ("mean", "mean_square")

    def _rule(self, rule: Callable[..., optim.Optimizer], **changes: float) -> optim.Optimizer:
        settings = {"beta1": self.beta1, "beta2": self.beta2, "epsilon": self.epsilon}
        return _native(rule, **(settings | changes))


@register
class Adam(_LikeAdam):
    """Adam, with `epsilon` added before the correction for the averages' start at zero."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(beta1, beta2, epsilon, learning_rate=learning_rate, **kwargs)
        self.lazy_update = lazy_update

    def _step(self, turn: _Turn) -> gb.Tensor:
        epsilon = self.epsilon / math.sqrt(1 - self.beta2**turn.count)
        rule = self._rule(optim.Adam, epsilon=epsilon)
        return turn.apply(rule, turn.weight, turn.clipped(turn.decayed()), turn.rate)


@register
class Adamax(_LikeAdam):
    """Adam with a decaying maximum in the place of the root mean square."""

    def __init__(
        self, learning_rate: float = 0.002, beta1: float = 0.9, beta2: float = 0.999, **kwargs: Any
    ) -> None:
        # MXNet has no epsilon here. This one only keeps a gradient of 0 from giving its NaN.
        super().__init__(beta1, beta2, 1e-30, learning_rate=learning_rate, **kwargs)

    def _state_names(self) -> tuple[str, ...]:
        return ("mean", "peak")

    def _step(self, turn: _Turn) -> gb.Tensor:
        gradient = turn.clipped(turn.decayed())
        return turn.apply(self._rule(optim.Adamax), turn.weight, gradient, turn.rate)


@register
class Nadam(_LikeAdam):
    """Adam with Nesterov's momentum. As in MXNet, all parameters advance one `m_schedule`."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        schedule_decay: float = 0.004,
        **kwargs: Any,
    ) -> None:
        super().__init__(beta1, beta2, epsilon, learning_rate=learning_rate, **kwargs)
        self.schedule_decay, self.m_schedule = schedule_decay, 1.0

    def _step(self, turn: _Turn) -> gb.Tensor:
        now, ahead = (
            self.beta1 * (1 - 0.96 ** (count * self.schedule_decay) / 2)
            for count in (turn.count, turn.count + 1)
        )
        self.m_schedule *= now
        gradient_rate = turn.rate * (1 - now) / (1 - self.m_schedule)
        mean_rate = turn.rate * ahead * (1 - self.beta1**turn.count) / (1 - self.m_schedule * ahead)
        # The native Nadam has a schedule for each parameter. This is its step as two of Adam's from
        # one state: along the gradient alone, and along the mean.
        gradient, before = turn.clipped(turn.decayed()), turn.state
        weight = turn.apply(self._rule(optim.Adam, beta1=0.0), turn.weight, gradient, gradient_rate)
        turn.state = before
        return turn.apply(self._rule(optim.Adam), weight, gradient, mean_rate)


@register
class LAMB(_LikeAdam):
    """Adam with a decay that bypasses the averages, and a rate for each layer."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        if lower_bound or upper_bound:
            raise not_covered("LAMB's lower_bound or upper_bound", "leave them None")
        super().__init__(beta1, beta2, epsilon, learning_rate=learning_rate, **kwargs)
        self.bias_correction = bias_correction

    def _step(self, turn: _Turn) -> gb.Tensor:
        if not self.bias_correction:
            turn.count += 2**40  # So late in training, the corrections are exactly 1.
        rule = self._rule(optim.LAMB)
        return turn.apply(rule, turn.weight, turn.clipped(), turn.rate, turn.decay)


@register
class LARS(_Adapted):
    """`SGD` with a rate for each layer, but for biases, gammas and betas in `param_idx2name`."""

    def __init__(
        self,
        momentum: float = 0.0,
        lazy_update: bool = True,
        eta: float = 0.001,
        eps: float = 0,
        momentum_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if self.clip_gradient:
            raise not_covered("LARS's clip_gradient", "clip the gradients before the step")
        self.momentum, self.lazy_update, self.eta, self.eps = momentum, lazy_update, eta, eps
        self.momentum_correction = momentum_correction
        self._last_rates: dict[Index, float] = {}

    def _decays(self, name: str) -> bool:
        return name.endswith("_weight")

    def _step(self, turn: _Turn) -> gb.Tensor:
        last, self._last_rates[turn.index] = self._last_rates.get(turn.index), turn.rate
        if self.momentum and self.momentum_correction and last and last != turn.rate:
            turn.state["velocity"] = turn.state["velocity"] * (turn.rate / last)
        if self.idx2name.get(turn.index, str(turn.index)).endswith(("bias", "gamma", "beta")):
            return turn.glide(-turn.rate * turn.decayed(), self.momentum)
        rule = _native(optim.LARS, momentum=self.momentum, trust=self.eta, epsilon=self.eps)
        return turn.apply(rule, turn.weight, turn.gradient, turn.rate, turn.decay)


@register
class AdaGrad(_Adapted):
    """Divides by the root of `eps` plus all squared gradients. The decay bypasses that."""

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def _state_names(self) -> tuple[str, ...]:
        return ("sum_square",)

    def create_state(self, index: Index, weight: NDArray) -> Any:
        """The sum of squares. It starts at `eps`, which puts that under the root."""
        return NDArray(super().create_state(index, weight)._tensor + self.float_stable_eps)

    def _step(self, turn: _Turn) -> gb.Tensor:
        weight = turn.shrunk(turn.rate * turn.decay)
        return turn.apply(_native(optim.AdaGrad, epsilon=0.0), weight, turn.clipped(), turn.rate)


@register
class AdaDelta(_Adapted):
    """Scales by the ratio of recent steps to recent gradients. As in MXNet, it has no rate."""

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho, self.epsilon = rho, epsilon

    def _state_names(self) -> tuple[str, ...]:
        return ("mean_square", "mean_square_step")

    def _step(self, turn: _Turn) -> gb.Tensor:
        rule = _native(optim.AdaDelta, rho=self.rho, epsilon=self.epsilon)
        return turn.apply(rule, turn.shrunk(turn.decay), turn.clipped(), 1.0)


@register
class RMSProp(_Adapted):
    """Divides by the root mean square, or if `centered` the deviation, with momentum `gamma2`."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.gamma1, self.gamma2, self.epsilon = gamma1, gamma2, epsilon
        self.centered, self.clip_weights = centered, clip_weights

    def _state_names(self) -> tuple[str, ...]:
        return ("mean_square", "mean", "velocity") if self.centered else ("mean_square",)

    def _step(self, turn: _Turn) -> gb.Tensor:
        rule = _native(
            optim.RMSProp,
            rho=self.gamma1,
            epsilon=self.epsilon,
            centered=bool(self.centered),
            epsilon_in_root=True,
        )
        gradient = turn.clipped(turn.decayed())
        if self.centered:
            step = turn.apply(rule, gb.zeros_like(turn.weight), gradient, turn.rate)
            weight = turn.glide(step, self.gamma2)
        else:
            weight = turn.apply(rule, turn.weight, gradient, turn.rate)
        limit = self.clip_weights
        return gb.clip(weight, -limit, limit) if limit and limit > 0 else weight


@register
class Ftrl(_Adapted):
    """FTRL-Proximal, whose L1 penalty is `lamda1` and whose L2 penalty is `wd`."""

    def __init__(
        self, lamda1: float = 0.01, learning_rate: float = 0.1, beta: float = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.lamda1, self.lr, self.beta = lamda1, learning_rate, beta

    def _state_names(self) -> tuple[str, ...]:
        return ("linear", "sum_square")

    def _step(self, turn: _Turn) -> gb.Tensor:
        rule = _native(optim.Ftrl, beta=self.beta, l1=self.lamda1)
        return turn.apply(rule, turn.weight, turn.clipped(), turn.rate, turn.decay)
