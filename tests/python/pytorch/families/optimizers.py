from functools import partial

from pytorch import OptimizerCase, ScheduleCase

PYTORCH_NAMES = {
    "SGD": "SGD",
    "Adam": "Adam",
    "AdamW": "AdamW",
    "Adamax": "Adamax",
    "Nadam": "NAdam",
    "RMSProp": "RMSprop",
    "AdaGrad": "Adagrad",
    "AdaDelta": "Adadelta",
}


def optimizer(name, ours, steps=6, **settings):
    """A case whose settings have Glueball's names, which this turns into PyTorch's."""
    spelled = {
        "learning_rate": "lr",
        "epsilon": "eps",
        "rho": "alpha" if ours == "RMSProp" else "rho",
    }
    translated = {spelled.get(key, key): value for key, value in settings.items()}
    if "beta1" in settings:
        translated["betas"] = translated.pop("beta1"), translated.pop("beta2")
    return OptimizerCase(
        name,
        lambda gb: getattr(gb.optim, ours)(**settings),
        lambda torch, weights: getattr(torch.optim, PYTORCH_NAMES[ours])(weights, **translated),
        steps=steps,
    )


def with_warm_up(steps, name, *, overlapping, **settings):
    """PyTorch's scheduler `name`, which starts with a linear warm-up or else at the end of it."""

    def make(torch, optimizer):
        schedulers = torch.optim.lr_scheduler
        warm_up = schedulers.LinearLR(optimizer, 1 / steps, total_iters=steps - 1)
        parts = [warm_up, getattr(schedulers, name)(optimizer, **settings)]
        if overlapping:
            return schedulers.ChainedScheduler(parts)
        return schedulers.SequentialLR(optimizer, parts, [steps])

    return make


tuned = partial(optimizer, learning_rate=0.3, weight_decay=0.2)
like_adam = partial(tuned, beta1=0.7, beta2=0.8, epsilon=0.05)

CASES = [
    # PyTorch's SGD has another default rate.
    *(optimizer(f"{name}_by_default", name) for name in PYTORCH_NAMES if name != "SGD"),
    tuned("sgd_with_momentum", "SGD", momentum=0.8),
    tuned("sgd_with_nesterov", "SGD", momentum=0.8, nesterov=True),
    like_adam("adam", "Adam"),
    like_adam("adamw", "AdamW"),
    like_adam("adamax", "Adamax"),
    like_adam("nadam", "Nadam", momentum_decay=0.5),
    optimizer("nadam_once_its_momenta_multiply_to_nothing", "Nadam", steps=80),
    tuned("rmsprop", "RMSProp", rho=0.8, epsilon=0.05),
    tuned("rmsprop_centered_with_momentum", "RMSProp", rho=0.8, momentum=0.6, centered=True),
    tuned("adagrad", "AdaGrad", epsilon=0.05),
    tuned("adadelta", "AdaDelta", rho=0.8, epsilon=0.05),
    ScheduleCase(
        "step",
        lambda gb: gb.optim.Step(1, 3, factor=0.7, warmup_steps=5),
        with_warm_up(5, "StepLR", overlapping=True, step_size=3, gamma=0.7),
    ),
    ScheduleCase(
        "multi_step",
        lambda gb: gb.optim.MultiStep(1, [2, 9, 15], factor=0.5, warmup_steps=4),
        with_warm_up(4, "MultiStepLR", overlapping=True, milestones=[2, 9, 15], gamma=0.5),
    ),
    ScheduleCase(
        "polynomial",
        lambda gb: gb.optim.Polynomial(1, 16, power=1.5, warmup_steps=4),
        with_warm_up(4, "PolynomialLR", overlapping=False, total_iters=12, power=1.5),
    ),
    ScheduleCase(
        "cosine",
        lambda gb: gb.optim.Cosine(1, 19, warmup_steps=4, floor=0.1),
        with_warm_up(4, "CosineAnnealingLR", overlapping=False, T_max=15, eta_min=0.1),
    ),
]
