"""What pytorch/families/optimizers.py cannot compare with PyTorch."""

import pickle

import numpy as np
import pytest
from numpy.linalg import norm

import glueball as gb
from glueball import optim

RANDOM = np.random.RandomState(0)
START = RANDOM.uniform(-1, 1, 12)
GRADIENTS = RANDOM.uniform(-1, 1, (6, 12))


def store_of(**arrays):
    store = gb.ParameterStore()
    for name, array in arrays.items():
        store.root().share(name, gb.Parameter.holding(array))
    return store


def step(trainer, batch_size=1, **gradients):
    """The weights that got a gradient, after a step."""
    weights = [trainer.params[name] for name in gradients]
    for weight, gradient in zip(weights, gradients.values(), strict=True):
        weight.set_grad(gb.asarray(gradient, dtype=weight.dtype))
    trainer.step(batch_size)
    return np.concatenate([weight.data.astype("float64").numpy() for weight in weights])


def ftrl(w, alpha=0.3, beta=0.5, l1=0.6, l2=0.2):
    z = n = 0
    for g in GRADIENTS:
        sigma = (np.sqrt(n + g**2) - np.sqrt(n)) / alpha
        z, n = z + g - sigma * w, n + g**2
        w = np.where(abs(z) <= l1, 0, -(z - np.sign(z) * l1) / ((beta + np.sqrt(n)) / alpha + l2))
        yield w


def lars(w, rate=0.3, momentum=0.8, trust=0.5, decay=0.2):
    v = 0
    for g in GRADIENTS:
        local_rate = trust * norm(w) / (norm(g) + decay * norm(w) + 0.05)
        v = momentum * v + rate * local_rate * (g + decay * w)
        w = w - v
        yield w


def lamb(w, rate=0.3, beta1=0.7, beta2=0.8, decay=0.2):
    m = v = 0
    for t, g in enumerate(GRADIENTS, 1):
        m, v = beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g**2
        r = m / (1 - beta1**t) / (np.sqrt(v / (1 - beta2**t)) + 0.05) + decay * w
        w = w - rate * norm(w) / norm(r) * r
        yield w


@pytest.mark.parametrize(
    ("formulas", "name", "settings"),
    [
        (ftrl, "Ftrl", {"beta": 0.5, "l1": 0.6}),
        (lars, "LARS", {"momentum": 0.8, "trust": 0.5, "epsilon": 0.05}),
        (lamb, "LAMB", {"beta1": 0.7, "beta2": 0.8, "epsilon": 0.05}),
    ],
)
def test_an_optimizer_follows_its_paper(formulas, name, settings):
    trainer = gb.Trainer(store_of(w=START), getattr(optim, name)(0.3, weight_decay=0.2, **settings))
    for gradient, expected in zip(GRADIENTS, formulas(START), strict=True):
        np.testing.assert_allclose(step(trainer, w=gradient), expected, rtol=1e-12)


@pytest.mark.parametrize("name", ["LARS", "LAMB"])
def test_a_zero_norm_leaves_the_step_unscaled(name):
    trainer = gb.Trainer(store_of(new=np.zeros(1), idle=np.ones(1)), getattr(optim, name)(0.5))
    assert step(trainer, new=[1], idle=[0]) == pytest.approx([-0.5, 1], abs=1e-6)


@pytest.mark.parametrize(
    "rule", [rule for rule in optim.Optimizer.__subclasses__() if rule.__name__ in dir(optim)]
)
def test_a_rate_of_zero_moves_nothing(rule):
    trainer = gb.Trainer(store_of(w=START), rule(0, weight_decay=0.1))
    np.testing.assert_array_equal(step(trainer, w=GRADIENTS[0]), START)


def test_centered_rmsprop_stays_finite_under_a_steady_gradient():
    trainer = gb.Trainer(store_of(w=START.astype("float32")), optim.RMSProp(rho=0.6, centered=True))
    assert all(np.isfinite(step(trainer, w=GRADIENTS[0])).all() for _ in range(60))


def test_multipliers_scale_the_rate_and_the_decay_of_a_subtree():
    store = store_of(plain=np.ones(1), slow=np.ones(1), bias=np.ones(1))
    (store / "slow").set_learning_rate_multiplier(0.5)
    store.select("**.bias").set_weight_decay_multiplier(0)
    trainer = gb.Trainer(store, optim.SGD(0.25, weight_decay=1))
    assert step(trainer, plain=[1], slow=[1], bias=[1]).tolist() == [0.5, 0.75, 0.75]


def test_the_norm_is_that_of_the_mean_gradient_with_a_shared_weight_counted_once():
    store = store_of(a=np.zeros(1), b=np.zeros(1, "float16"))
    store.root().share("alias", store["a"])
    trainer = gb.Trainer(store, optim.SGD(1), clip_norm=2.5)
    # The squares of these are beyond float16.
    assert step(trainer, 100, a=[300], b=[400]).tolist() == [-1.5, -2]
    assert trainer.gradient_norm().item() == 5
    assert step(trainer, a=[1], b=[-2]).tolist() == [-2.5, 0]
    assert step(trainer, a=[0], b=[0]).tolist() == [-2.5, 0]


def test_clipping_by_value_follows_clipping_by_norm():
    trainer = gb.Trainer(store_of(w=np.zeros(2)), optim.SGD(1), clip_norm=5, clip_value=3.5)
    assert step(trainer, w=[6, -8]).tolist() == [-3, 3.5]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(("master_weights", "expected"), [(True, 1 - 2**-7), (False, 1)])
def test_steps_too_small_for_16_bits_add_up_in_the_master(dtype, master_weights, expected):
    store = store_of(w=gb.ones(1, dtype=dtype))
    trainer = gb.Trainer(store, optim.SGD(2**-13), master_weights=master_weights)
    assert [step(trainer, w=[1]) for _ in range(64)][-1] == expected


def test_a_weight_that_was_set_or_cast_replaces_its_master():
    store = store_of(w=np.ones(2, "float16"))
    trainer = gb.Trainer(store, optim.SGD(2**-13))
    step(trainer, w=[1, 1])
    store["w"].set_data(np.array([1, 4], "float16"))
    step(trainer, w=[1, 1])
    assert trainer.state("w").tensors["master_weight"].numpy().tolist() == [1 - 2**-12, 4 - 2**-13]
    store.cast("float32")
    assert step(trainer, w=[0, 0]).tolist() == [1, 4]
    assert trainer.state("w").tensors == {}


def test_a_pickled_trainer_keeps_its_options_and_multipliers():
    store = store_of(w=np.zeros(1))
    store.set_learning_rate_multiplier(3)
    trainer = gb.Trainer(store, optim.SGD(optim.MultiStep(1, [1], factor=0.5)), clip_value=2)
    step(trainer, w=[0])
    assert step(pickle.loads(pickle.dumps(trainer)), w=[10]) == -3


def test_schedules_stay_at_their_floors():
    assert [optim.Step(8, 2, factor=0.5, floor=3)(t) for t in (1, 2, 4, 10**15)] == [8, 4, 3, 3]
    assert [optim.Polynomial(5, 2, power=2, floor=1)(t) for t in (0, 1, 2, 9)] == [5, 2, 1, 1]


@pytest.mark.parametrize(
    ("make", "setting"),
    [
        (lambda: optim.SGD(nesterov=True), "nesterov"),
        (lambda: optim.AdamW(beta1=1), "AdamW: beta1"),
        (lambda: optim.Nadam(momentum_decay=-1), "momentum_decay"),
        (lambda: optim.RMSProp(rho=float("nan")), "rho"),
        (lambda: optim.AdaDelta(epsilon=0), "epsilon"),
        (lambda: optim.Ftrl(l1=-1), "l1"),
        (lambda: optim.LARS(trust=0), "trust"),
        (lambda: optim.Step(1, 0), "interval"),
        (lambda: optim.Step(1, 1, factor=2), "factor"),
        (lambda: optim.MultiStep(1, [3, 3]), "milestones"),
        (lambda: optim.Polynomial(1, 5, warmup_steps=5), "warmup_steps"),
        (lambda: optim.Cosine(1, 5)(-1), "step -1"),
        (lambda: gb.Trainer(store_of(), optim.SGD(), clip_norm=0), "clip_norm"),
        (lambda: gb.Trainer(store_of(), optim.SGD(), clip_value=-1), "clip_value"),
    ],
)
def test_an_impossible_setting_is_named(make, setting):
    with pytest.raises(ValueError, match=setting):
        make()
