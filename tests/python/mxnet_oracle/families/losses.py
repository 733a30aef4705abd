"""Loss heads, whose gradients are those of a loss that they do not return."""

from mxnet_oracle import Given, Op, Uniform, Weight, Whole

SCORES = Uniform((4, 5), -2, 2)
LABELS = Given([0, 4, -1, 2])
FLOAT32 = ("float32",)
NORMALIZATIONS = ("null", "batch", "valid")
FRAMES = Uniform((6, 3, 4), -2, 2)


def ctc(op, *inputs, **attributes):
    return Op(op, FRAMES, *inputs, **attributes).using(dtypes=FLOAT32)


def warp_ctc():
    """The wheel lacks that plugin, so MXNet runs a softmax with the gradient of its own CTC."""
    rows, labels = Uniform((18, 4), -2, 2), Given([[1, 1, 2], [3, 2, 0], [0, 0, 0]])
    scores = Op("identity", rows)
    frames = Op("Reshape", scores, shape=(6, 3, 4))
    loss = Op("MakeLoss", Op("CTCLoss", frames, labels)[0])
    nothing = Op("_mul_scalar", Op("sum", loss), scalar=0)
    oracle = Op("broadcast_add", Op("BlockGrad", Op("softmax", scores)), nothing)
    case = Op("WarpCTC", rows, labels, input_length=6, label_length=3)
    return case.using(oracle=oracle, dtypes=FLOAT32)


HEADS = [
    *(
        Op("SoftmaxOutput", data, label, normalization=normalization, **attributes)
        for normalization in NORMALIZATIONS
        for data, label, attributes in (
            (SCORES, LABELS, {"grad_scale": 3}),
            (SCORES, LABELS, {"use_ignore": True, "ignore_label": 4, "smooth_alpha": 0.2}),
            ((2, 3, 2, 2), Whole((2, 2, 2), -1, 3), {"multi_output": True, "use_ignore": True}),
            ((2, 3, 4), Whole((2, 3), -1, 4), {"preserve_shape": True}),
        )
    ),
    Op("SoftmaxOutput", SCORES, Given(Uniform((4, 5), 0, 1)), grad_scale=2, normalization="batch"),
    Op("Softmax", SCORES, LABELS),
    *(
        Op(f"{kind}RegressionOutput", data, Given(label), **attributes)
        for kind in ("Linear", "Logistic", "MAE")
        for data, label, attributes in (((4, 1), (4,), {}), ((2, 3, 2), (2, 6), {"grad_scale": 2}))
    ),
    Op("SVMOutput", SCORES, Whole((4,), 0, 5)),
    Op("SVMOutput", SCORES, Whole((4,), 0, 5), use_linear=True, regularization_coefficient=0.5),
    Op("SVMOutput", SCORES, Whole((4,), 0, 5), margin=0.5, regularization_coefficient=2),
    *(
        Op("MakeLoss", (2, 3, 4), grad_scale=2, valid_thresh=0.25, normalization=normalization)
        for normalization in NORMALIZATIONS
    ),
    Op("make_loss", SCORES),
    Op("IdentityAttachKLSparseReg", Uniform((4, 5), 0, 1), Weight(Uniform((5,), 0.2, 0.8))).using(
        dtypes=FLOAT32
    ),
    ctc("CTCLoss", Given([[1, 1, 2], [3, 0, 2], [0, 0, 0]])),
    ctc("ctc_loss", Given([[0, 1, 1], [2, -1, 0], [1, 0, -1]]), blank_label="last"),
    ctc("_contrib_CTCLoss", Whole((3, 2), 1, 4), Given([6, 4, 3]), use_data_lengths=True),
    ctc("_contrib_ctc_loss", Whole((3, 3), 1, 4), Given([3, 1, 2]), use_label_lengths=True),
    warp_ctc(),
    Op("softmax_cross_entropy", SCORES, Whole((4,), 0, 5)),
]

CASES = [
    *(case.using(train=True) for case in HEADS),
    Op("SoftmaxOutput", SCORES, LABELS),
    Op("elemwise_mul", Op("BlockGrad", SCORES), SCORES),
    Op("elemwise_mul", Op("stop_gradient", SCORES), SCORES),
]
