"""Convolution, pooling, dense layers, activations and normalisation."""

from mxnet_oracle import Given, Op, Uniform, Weight, Whole

IMAGE = (2, 4, 7, 6)
FLOAT32 = ("float32",)
NO_FLOAT16 = ("float32", "float64")


def filters(op, data, weight, bias=None, **attributes):
    weights = [Weight(weight)] + ([Weight((bias,))] if bias else [])
    return Op(op, data, *weights, **attributes)


def convolution(data, weight, op="Convolution", **attributes):
    bias = None if attributes.get("no_bias") else weight[0]
    return filters(op, data, weight, bias, kernel=weight[2:], num_filter=weight[0], **attributes)


def deconvolution(data, weight, op="Deconvolution", **attributes):
    count = weight[1] * attributes.get("num_group", 1)
    bias = None if attributes.get("no_bias", True) else count
    return filters(op, data, weight, bias, kernel=weight[2:], num_filter=count, **attributes)


def batch_norm(data, channels, op="BatchNorm", **attributes):
    shape = (channels,)
    weights = [Weight(shape), Weight(shape), Weight(shape), Weight(Uniform(shape, 0.5, 2))]
    return Op(op, data, *weights, **attributes)


def norm(op, data, size, **attributes):
    return Op(op, data, Weight((size,)), Weight((size,)), **attributes)


def channels_last_convolution():
    """MXNet runs this layout only on a GPU."""
    data, weight = Uniform((2, 7, 6, 4)), Weight((3, 2, 3, 4), stated=True)
    attributes = {"kernel": (2, 3), "num_filter": 3, "no_bias": True, "stride": (2, 1)}
    moved = [Op("transpose", x, axes=(0, 3, 1, 2)) for x in (data, weight)]
    oracle = Op("transpose", Op("Convolution", *moved, **attributes), axes=(0, 2, 3, 1))
    return Op("Convolution", data, weight, layout="NHWC", **attributes).using(oracle=oracle)


CONVOLUTIONS = [
    convolution(IMAGE, (3, 4, 3, 3)),
    convolution(IMAGE, (6, 2, 3, 2), stride=(2, 1), pad=(1, 2), dilate=(1, 2), num_group=2),
    convolution(IMAGE, (4, 1, 3, 3), num_group=4, no_bias=True, pad=(1, 1), layout="NCHW"),
    convolution(IMAGE, (2, 4, 1, 1), pad=(2, 2), stride=(), workspace=512, cudnn_tune="off"),
    convolution((2, 3, 9), (2, 3, 3), stride=2, layout="NCW"),
    convolution((1, 2, 4, 5, 4), (2, 2, 2, 3, 2), pad=(1, 0, 1)),
    convolution(IMAGE, (2, 4, 3, 3), "Convolution_v1", stride=(2, 2)).using(dtypes=FLOAT32),
    convolution(IMAGE, (2, 4, 3, 3), "_npx_convolution"),
    channels_last_convolution(),
    deconvolution(IMAGE, (4, 3, 2, 2), stride=(2, 2)),
    deconvolution(IMAGE, (4, 1, 4, 3), stride=(2, 3), pad=(1, 2), adj=(1, 2), num_group=2),
    deconvolution(IMAGE, (4, 2, 3, 3), dilate=(2, 1), no_bias=False, target_shape=(0, 0)),
    deconvolution(IMAGE, (4, 2, 4, 4), stride=(2, 2), pad=(9, 9), target_shape=(14, 11)),
    deconvolution((2, 3, 5), (3, 2, 3), stride=(2,), no_bias=False),
    deconvolution(IMAGE, (4, 2, 2, 2), "_npx_deconvolution"),
]

WINDOWS = [
    {"kernel": (2, 2)},
    {"kernel": (3, 2), "stride": (2, 2), "pad": (1, 1)},
    {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1), "pooling_convention": "full"},
    {"kernel": (2, 2), "stride": (2, 2), "pooling_convention": "full"},
    {"kernel": (3, 3), "stride": (3, 2), "pad": (1, 0), "pooling_convention": "full"},
    {"global_pool": True},
]
# The last window of each row has nothing but padding in it.
BEYOND = {"kernel": (2, 2), "stride": (2, 2), "pad": (1, 1), "pooling_convention": "full"}
POOL_TYPES = [
    {},
    {"pool_type": "avg"},
    {"pool_type": "avg", "count_include_pad": False},
    {"pool_type": "sum"},
    {"pool_type": "lp", "p_value": 2},
]
POSITIVE = Uniform(IMAGE, 0.25, 1)

POOLINGS = [
    *(Op("Pooling", IMAGE, **window, **kind) for window in WINDOWS for kind in POOL_TYPES),
    *(Op("Pooling", IMAGE, **BEYOND, **kind) for kind in POOL_TYPES[1:4]),
    Op("relu", Op("Pooling", IMAGE, **BEYOND)),
    Op("Pooling", IMAGE, kernel=(1, 1), pad=(1, 1), pool_type="avg"),
    Op("Pooling", POSITIVE, kernel=(2, 2), pool_type="lp", p_value=1),
    Op("Pooling", POSITIVE, kernel=(2, 2), pool_type="lp", p_value=3),
    Op("Pooling", IMAGE, kernel=(9, 9), pad=(3, 3), stride=(2, 2), global_pool=True),
    Op("Pooling", (2, 3, 8), kernel=(3,), stride=(3,), pad=(0, 0, 0), pooling_convention="same"),
    Op("Pooling", (2, 3, 8), kernel=(3,), stride=(2,), pool_type="avg", pad=(1,)),
    Op("Pooling", (1, 2, 4, 5, 4), kernel=(2, 3, 2), stride=(2, 2, 1), pooling_convention="full"),
    Op("Pooling", IMAGE, kernel=(2, 3), stride=(2, 2), layout="NHWC"),
    Op("Pooling", IMAGE, global_pool=True, pool_type="avg", layout="NHWC"),
    Op("_npx_pooling", IMAGE, kernel=(2, 2)),
    *(
        Op("Pooling_v1", IMAGE, **WINDOWS[2], pool_type=kind).using(dtypes=NO_FLOAT16)
        for kind in ("max", "avg", "sum")
    ),
]

TABLE = {"input_dim": 5, "output_dim": 3}
DENSE = [
    filters("FullyConnected", (2, 3, 4), (5, 12), 5, num_hidden=5),
    filters("FullyConnected", (2, 3, 4), (5, 4), 5, num_hidden=5, flatten=False),
    filters("FullyConnected", (3,), (2, 1), num_hidden=2, no_bias=True),
    filters("_npx_fully_connected", (2, 3), (2, 3), 2, num_hidden=2),
    Op("Embedding", Whole((2, 4), 0, 5), Weight((5, 3)), **TABLE),
    Op("Embedding", Given([-1, 0, 2.7, 4, 9]), Weight((5, 3)), **TABLE),
    Op("Embedding", Whole((4,), 0, 5, "int32"), Weight((5, 3)), **TABLE, dtype="float64"),
    Op("_npx_embedding", Whole((4,), 0, 5, "int64"), Weight((5, 3)), **TABLE, sparse_grad=False),
    Op("Dropout", IMAGE, p=0.3),
    Op("Dropout", IMAGE, p=0).using(train=True),
    Op("Dropout", IMAGE, axes=(2, 3)).using(train=True, values=False),
    Op("_npx_dropout", IMAGE, mode="always").using(values=False),
]

WIDE = Uniform((2, 3, 4), -4, 4)
# MXNet's own gradient of SELU is wrong below zero.
SELU = Op("_mul_scalar", Op("LeakyReLU", WIDE, act_type="elu", slope=1.67326324), scalar=1.05070099)
MASK = Whole((2, 3, 4), 0, 2)
PENALTY = Op("_mul_scalar", Op("_minus_scalar", MASK, scalar=1), scalar=1000)
# This operator is newer than MXNet 1.9.1.
MASKED = Op("elemwise_mul", Op("softmax", Op("elemwise_add", WIDE, PENALTY)), MASK)
ACTIVATIONS = [
    Op("masked_softmax", WIDE, MASK).using(oracle=MASKED),
    *(
        Op("Activation", WIDE, act_type=kind)
        for kind in ("relu", "sigmoid", "tanh", "softrelu", "softsign")
    ),
    Op("_npx_activation", WIDE, act_type="relu"),
    *(Op("LeakyReLU", WIDE, act_type=kind) for kind in ("leaky", "elu", "gelu")),
    Op("LeakyReLU", WIDE, act_type="selu").using(oracle=SELU),
    Op("LeakyReLU", WIDE, slope=0.1),
    Op("_npx_leaky_relu", WIDE, act_type="elu", slope=1.5),
    Op("_copy", Op("LeakyReLU", WIDE, act_type="rrelu", lower_bound=0.1)).using(gradients=False),
    Op("LeakyReLU", (2, 3, 3, 3), Weight((3,)), act_type="prelu"),
    Op("LeakyReLU", WIDE, Weight((1,), stated=True), act_type="prelu"),
    Op("LeakyReLU", (2, 3), Weight((3,)), act_type="prelu"),
    *(
        Op(op, WIDE, **attributes)
        for op in ("softmax", "log_softmax", "softmin")
        for attributes in ({}, {"axis": 1, "temperature": 2.5})
    ),
    Op("softmax", WIDE, dtype="float64").using(dtypes=FLOAT32),
    Op("softmax", WIDE, Given([[0, 4, 2], [1, 3, 4]], "int32"), use_length=True),
    Op("_npx_softmax", WIDE, Whole((2, 4), 1, 4, "int32"), use_length=True, axis=1),
    Op("_npx_log_softmax", WIDE, axis=0),
    Op("SoftmaxActivation", (2, 5)),
    Op("SoftmaxActivation", IMAGE, mode="channel"),
]

NORMS = [
    *(
        case.using(train=train)
        for train in (False, True)
        for case in (
            batch_norm(IMAGE, 4),
            batch_norm(IMAGE, 4, fix_gamma=False, eps=1e-5, momentum=0.7),
            batch_norm(IMAGE, 4, fix_gamma=False, use_global_stats=True),
            batch_norm((3, 4, 5), 5, fix_gamma=False, axis=-1),
            batch_norm((3, 4, 5), 3, axis=0),
            batch_norm((6, 3), 3, output_mean_var=True),
            batch_norm((6, 3), 3, "_npx_batch_norm", fix_gamma=False),
            batch_norm(IMAGE, 4, "BatchNorm_v1", fix_gamma=False).using(dtypes=FLOAT32),
            batch_norm(IMAGE, 4, "_contrib_SyncBatchNorm", key=train).using(dtypes=FLOAT32),
        )
    ),
    norm("LayerNorm", WIDE, 4),
    norm("LayerNorm", WIDE, 3, axis=1, eps=0.1, output_mean_var=True),
    norm("_npx_layer_norm", WIDE, 2, axis=0),
    norm("InstanceNorm", IMAGE, 4).using(dtypes=FLOAT32),
    norm("InstanceNorm", WIDE, 3, eps=0.1).using(dtypes=FLOAT32, train=True),
    norm("GroupNorm", IMAGE, 1),
    norm("GroupNorm", IMAGE, 2, num_groups=2, eps=0.1, output_mean_var=True),
    *(Op("L2Normalization", IMAGE, mode=mode) for mode in ("instance", "channel", "spatial")),
    Op("L2Normalization", (2, 5), eps=0.5),
    Op("LRN", IMAGE, nsize=3).using(dtypes=FLOAT32),
    Op("LRN", (2, 6, 3, 2), nsize=5, alpha=2, beta=0.6, knorm=1).using(dtypes=FLOAT32),
]

CASES = CONVOLUTIONS + POOLINGS + DENSE + ACTIVATIONS + NORMS
