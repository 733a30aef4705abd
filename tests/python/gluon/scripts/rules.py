"""Each optimizer and schedule, with settings large enough to show where each of them enters."""

import mxnet as mx
from _shared import report, uniform
from mxnet import lr_scheduler as schedules

CLIPPED = {"clip_gradient": 0.3}
OPTIMIZERS = [
    ("sgd", {}),
    ("sgd", {"momentum": 0.8, **CLIPPED}),
    ("nag", {}),
    ("nag", {"momentum": 0.8, **CLIPPED}),
    ("signum", {"momentum": 0}),
    ("signum", {"wd_lh": 0.1, **CLIPPED}),
    ("adam", {"begin_num_update": 5}),
    ("adam", {"epsilon": 0.01, "beta2": 0.9, **CLIPPED}),
    ("adamax", CLIPPED),
    ("nadam", {"epsilon": 0.01, "schedule_decay": 0.5, **CLIPPED}),
    ("lamb", {"epsilon": 0.01, **CLIPPED}),
    ("lamb", {"bias_correction": False}),
    ("lars", {"eta": 0.5, "eps": 0.1}),
    ("lars", {"eta": 0.5, "momentum": 0.8}),
    ("adagrad", {"eps": 0.1, **CLIPPED}),
    ("adadelta", {"epsilon": 0.01, **CLIPPED}),
    ("rmsprop", {"epsilon": 0.01, **CLIPPED}),
    ("rmsprop", {"epsilon": 0.01, "centered": True, "gamma2": 0.7, "clip_weights": 0.8}),
    ("ftrl", {"lamda1": 0.2, **CLIPPED}),
]
NAMES = {0: "fc_weight", 1: "fc_bias"}

for name, settings in OPTIMIZERS:
    common = {"learning_rate": 0.1, "wd": 0.2, "rescale_grad": 0.5, "param_idx2name": NAMES}
    optimizer = mx.optimizer.create(name, **common, **settings)
    optimizer.set_lr_mult({"fc_bias": 2.0})
    update, weights = mx.optimizer.get_updater(optimizer), [uniform(4), uniform(2)]
    for step in range(6):
        optimizer.set_learning_rate(0.1 if step < 3 else 0.03)
        update([0, 1], [uniform(4), uniform(2)], weights)
    report(f"{name} {sorted(settings)}", *weights)
for name in sorted({name for name, _ in OPTIMIZERS}):
    update, weight = mx.optimizer.get_updater(mx.optimizer.create(name)), uniform(3, low=0) * 0.01
    for _ in range(3):
        update(0, uniform(3), weight)
    report(f"{name} by default", weight * 100)

WARM = {"base_lr": 1, "warmup_steps": 3, "warmup_begin_lr": 0.1}
for schedule in (
    schedules.FactorScheduler(3, 0.5, stop_factor_lr=0.2, **WARM),
    schedules.MultiFactorScheduler([2, 7], 0.5, warmup_mode="constant", **WARM),
    schedules.PolyScheduler(10, final_lr=0.2, **WARM),
    schedules.CosineScheduler(10, final_lr=0.2, **WARM),
):
    report(type(schedule).__name__, [schedule(count) for count in range(13)])
