import numpy as np

from pytorch import BlockCase, Fixed, Integers, Uniform

SHAPE = (4, 3, 5)
WIDE = Uniform(SHAPE, -4, 4)
SHARES = Uniform(SHAPE, 0.05, 0.95)
SIGNS = Fixed(np.where(np.arange(60).reshape(SHAPE) % 7 < 3, -1.0, 1.0))
CLASSES = Integers((4, 3), 0, 5)
POS_WEIGHT = [0.5, 1.0, 2.0, 3.0, 4.0]


def loss(name, cls, inputs, pytorch, **options):
    """`pytorch(F, *inputs)` gives the loss at each place, which is averaged over each sample."""

    def per_sample(torch, p, *tensors):
        losses = pytorch(torch.nn.functional, *tensors)
        return losses.reshape(len(losses), -1).mean(1)

    return BlockCase(name, lambda gb: getattr(gb.loss, cls)(**options), per_sample, inputs)


def unreduced(function, **options):
    return lambda f, *tensors: getattr(f, function)(*tensors, reduction="none", **options)


def classes_last(**options):
    def cross_entropy(f, x, y):
        y = y.movedim(-1, 1) if y.is_floating_point() else y
        return f.cross_entropy(x.movedim(-1, 1), y, reduction="none", **options)

    return cross_entropy


def ignoring(f, x, y):
    sums = classes_last(ignore_index=-100, label_smoothing=0.1)(f, x, y).sum(1)
    return sums / (y != -100).sum(1).clamp(min=1)


def hinge(f, x, y):
    return f.margin_ranking_loss(x, x * 0, y, margin=0.5, reduction="none")


def triplet(f, *tensors):
    return f.triplet_margin_with_distance_loss(
        *tensors,
        distance_function=lambda a, b: (a - b).square().sum((1, 2)),
        margin=0.5,
        reduction="none",
    )


def ctc(blank, **options):
    def pytorch(f, x, labels, frames=None, lengths=None):
        frames = labels.new_full((len(x),), x.shape[1]) if frames is None else frames
        lengths = (labels >= 0).sum(1) if lengths is None else lengths
        scores = x.log_softmax(-1).transpose(0, 1)
        return f.ctc_loss(scores, labels, frames, lengths, blank, reduction="none", **options)

    return pytorch


CASES = [
    loss("l1", "L1", [WIDE, SHAPE], unreduced("l1_loss")),
    loss("l2", "L2", [WIDE, SHAPE], lambda f, x, y: f.mse_loss(x, y, reduction="none") / 2),
    loss("weighted_l1", "L1", [WIDE, SHAPE, (4, 1, 5)], lambda f, x, y, w: (x - y).abs() * w),
    loss("huber", "Huber", [WIDE, SHAPE], unreduced("smooth_l1_loss", beta=1.5), rho=1.5),
    loss(
        "sigmoid",
        "SigmoidCrossEntropy",
        [Uniform(SHAPE, -200, 200), SHARES],
        unreduced("binary_cross_entropy_with_logits"),
    ),
    loss(
        "sigmoid_pos_weight",
        "SigmoidCrossEntropy",
        [WIDE, SHARES],
        lambda f, x, y: f.binary_cross_entropy_with_logits(
            x, y, reduction="none", pos_weight=x.new_tensor(POS_WEIGHT)
        ),
        pos_weight=POS_WEIGHT,
    ),
    loss(
        "from_sigmoid",
        "SigmoidCrossEntropy",
        [SHARES, SHARES],
        unreduced("binary_cross_entropy"),
        from_sigmoid=True,
    ),
    loss("softmax", "SoftmaxCrossEntropy", [WIDE, CLASSES], classes_last()),
    loss(
        "softmax_axis",
        "SoftmaxCrossEntropy",
        [WIDE, Integers((4, 5), 0, 3)],
        unreduced("cross_entropy"),
        axis=1,
    ),
    loss(
        "softmax_smoothed",
        "SoftmaxCrossEntropy",
        [WIDE, CLASSES],
        classes_last(label_smoothing=0.2),
        label_smoothing=0.2,
    ),
    loss(
        "softmax_dense", "SoftmaxCrossEntropy", [WIDE, SHARES], classes_last(), sparse_label=False
    ),
    loss(
        "softmax_dense_smoothed",
        "SoftmaxCrossEntropy",
        [WIDE, SHARES],
        unreduced("cross_entropy", label_smoothing=0.2),
        sparse_label=False,
        label_smoothing=0.2,
        axis=1,
    ),
    loss(
        "from_log_softmax",
        "SoftmaxCrossEntropy",
        [(4, 5), Integers((4,), 0, 5)],
        unreduced("nll_loss"),
        from_log_softmax=True,
    ),
    loss(
        "softmax_ignored",
        "SoftmaxCrossEntropy",
        [WIDE, Fixed([[1, 4, 0], [2, -100, -100], [-100, -100, -100], [-100, 3, 3]])],
        ignoring,
        ignore_label=-100,
        label_smoothing=0.1,
    ),
    loss(
        "kl",
        "KLDivergence",
        [WIDE, SHARES],
        lambda f, x, y: f.kl_div(x, y, reduction="none").sum(-1),
    ),
    loss(
        "kl_from_logits",
        "KLDivergence",
        [WIDE, SHARES],
        lambda f, x, y: f.kl_div(x.log_softmax(1), y, reduction="none").sum(1),
        from_log_softmax=False,
        axis=1,
    ),
    loss("hinge", "Hinge", [WIDE, SIGNS], hinge, margin=0.5),
    loss(
        "squared_hinge", "SquaredHinge", [WIDE, SIGNS], lambda *args: hinge(*args) ** 2, margin=0.5
    ),
    loss("logistic", "Logistic", [WIDE, SIGNS], unreduced("soft_margin_loss")),
    loss("poisson", "Poisson", [SHAPE, Uniform(SHAPE, 0, 4)], unreduced("poisson_nll_loss")),
    loss(
        "poisson_full_from_rates",
        "Poisson",
        [SHARES, Uniform(SHAPE, 0, 4)],
        unreduced("poisson_nll_loss", log_input=False, full=True, eps=0.01),
        from_log=False,
        compute_full=True,
        epsilon=0.01,
    ),
    loss("triplet", "Triplet", [(8, 3, 2)] * 3, triplet, margin=0.5),
    loss(
        "cosine_embedding",
        "CosineEmbedding",
        [(12, 3), (12, 3), Fixed([1, -1, -1] * 4)],
        unreduced("cosine_embedding_loss", margin=0.1),
        margin=0.1,
    ),
    loss(
        "ctc", "CTC", [Uniform((3, 9, 4), -3, 3), Fixed([[0, 0, 2], [1, -1, -1], [-1] * 3])], ctc(3)
    ),
    loss(
        "ctc_long",
        "CTC",
        [
            Uniform((3, 60, 6), -3, 3),
            Integers((3, 20), 1, 6),
            Fixed([60, 41, 7]),
            Fixed([20, 13, 2]),
        ],
        ctc(0),
        blank=0,
    ),
    loss(
        "ctc_zero_infinity",
        "CTC",
        [(2, 3, 4), Fixed([[1, 1, 2], [1, 3, 2]])],
        ctc(0, zero_infinity=True),
        blank=0,
        zero_infinity=True,
    ),
]
