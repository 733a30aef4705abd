from pytorch import BlockCase, Integers, Uniform

# Spatial sizes that no window below divides.
SIZES = {1: (11,), 2: (7, 5), 3: (5, 4, 7)}
SAME_SIZE = {"scale_factor": 1.1, "mode": "linear"}


def images(rank, channels=4):
    return (2, channels, *SIZES[rank])


def layer(name, cls, function, shape, args=(), options=None, *, parameters=None, **theirs):
    """`nn.cls(*args, **options)` against `torch.nn.functional.function(x, **theirs)`."""
    return BlockCase(
        name,
        lambda gb: getattr(gb.nn, cls)(*args, **(options or {})),
        lambda torch, p, x: getattr(torch.nn.functional, function)(x, **p, **theirs),
        inputs=[shape],
        parameters=parameters or {},
    )


def convolutions(rank):
    taps = (3, 2, 2)[:rank]
    plain = {"use_bias": False}
    grouped = {"stride": (2, 1, 3)[:rank], "padding": 1, "dilation": 2, "groups": 2}
    padded = grouped | {"output_padding": (1, 0, 2)[:rank]}
    for name, transposed, weight, options in [
        ("conv", False, (6, 4), plain),
        ("grouped_conv", False, (6, 2), grouped),
        ("conv_transpose", True, (4, 6), plain),
        ("grouped_conv_transpose", True, (4, 3), padded),
    ]:
        yield layer(
            f"{name}_{rank}d",
            f"Conv{rank}DTranspose" if transposed else f"Conv{rank}D",
            f"conv_transpose{rank}d" if transposed else f"conv{rank}d",
            images(rank),
            (6, taps),
            options,
            parameters={"weight": (*weight, *taps)} | ({} if options is plain else {"bias": (6,)}),
            **({} if options is plain else options),
        )


def poolings(rank):
    shape = images(rank)
    windows = {"stride": 2, "padding": 1, "ceil_mode": True}
    # One axis shrinks, one grows and one collapses.
    size = (3, 7, 1)[:rank]
    for kind, own in [("Max", {"dilation": 2}), ("Avg", {"count_include_pad": False})]:
        cls, function = f"{kind}Pool{rank}D", f"{kind.lower()}_pool{rank}d"
        adaptive, options = f"adaptive_{function}", windows | own
        yield layer(function, cls, function, shape, kernel_size=2)
        yield layer(
            f"padded_{function}", cls, function, shape, (3,), options, kernel_size=3, **options
        )
        yield layer(adaptive, f"Adaptive{cls}", adaptive, shape, (size,), output_size=size)
        yield layer(f"global_{function}", f"Global{cls}", adaptive, shape, output_size=1)


def paddings(rank):
    before, after = (1, 0, 3)[:rank], (2, 3, 1)[:rank]
    last_axis_first = [width for pair in [*zip(before, after, strict=True)][::-1] for width in pair]
    for ours, theirs in [
        ({"mode": "constant", "value": 0.5}, {"value": 0.5}),
        ({"mode": "edge"}, {"mode": "replicate"}),
        ({"mode": "reflect"}, {"mode": "reflect"}),
        ({"mode": "wrap"}, {"mode": "circular"}),
    ]:
        name, cls = f"{ours['mode']}_pad_{rank}d", f"Pad{rank}D"
        yield layer(
            name, cls, "pad", images(rank), (before + after,), ours, pad=last_axis_first, **theirs
        )


def upsamplings(rank):
    linear = ["linear", "bilinear", "trilinear"][rank - 1]
    for how, amount in [
        ("whole_factor", {"scale_factor": 3}),
        ("fractional_factor", {"scale_factor": (1.7, 0.5, 2.0)[:rank]}),
        ("size", {"size": (13, 1, 4)[:rank]}),
    ]:
        for name, ours, theirs in [
            ("nearest", amount, amount),
            ("linear", amount | {"mode": "linear"}, amount | {"mode": linear}),
            (
                "aligned",
                amount | {"mode": "linear", "align_corners": True},
                amount | {"mode": linear, "align_corners": True},
            ),
        ]:
            yield layer(
                f"{name}_{how}_{rank}d", "Upsample", "interpolate", images(rank), (), ours, **theirs
            )


def activations():
    wide = Uniform((3, 7), -6, 6)
    same = ["elu", "gelu", "leaky_relu", "mish", "relu", "selu", "sigmoid", "silu", "softplus"]
    functions = {name: name for name in [*same, "softsign", "tanh"]}
    functions |= {"hard_swish": "hardswish", "log_sigmoid": "logsigmoid"}
    functions |= {"softrelu": "softplus", "swish": "silu"}
    for name, function in functions.items():
        yield layer(f"named_{name}", "Activation", function, wide, (name,))
    yield layer("named_gelu_tanh", "Activation", "gelu", wide, ("gelu_tanh",), approximate="tanh")
    # The gradient of PyTorch's own hardsigmoid has a float32 constant in it.
    yield BlockCase(
        "named_hard_sigmoid",
        lambda gb: gb.nn.Activation("hard_sigmoid"),
        lambda torch, p, x: torch.nn.functional.relu6(x + 3) / 6,
        [wide],
    )
    for cls in ["ReLU", "Sigmoid", "Tanh", "SELU", "SiLU", "GELU"]:
        yield layer(cls.lower(), cls, cls.lower(), wide)
    yield layer("gelu_tanh", "GELU", "gelu", wide, (), {"approximate": True}, approximate="tanh")
    yield layer("leaky_relu", "LeakyReLU", "leaky_relu", wide, (0.2,), negative_slope=0.2)
    yield layer("elu", "ELU", "elu", wide, (0.7,), alpha=0.7)
    yield BlockCase(
        "swish", lambda gb: gb.nn.Swish(1.5), lambda torch, p, x: x * torch.sigmoid(1.5 * x), [wide]
    )
    for name, channels in [("shared", 1), ("per_channel", 3)]:
        yield BlockCase(
            f"prelu_{name}",
            lambda gb, channels=channels: gb.nn.PReLU(in_channels=channels),
            lambda torch, p, x: torch.prelu(x, p["alpha"]),
            inputs=[(2, 3, 4, 3)],
            parameters={"alpha": (channels,)},
        )


def batch_norm(train):
    def pytorch(torch, p, x):
        # PyTorch's running variance takes the unbiased estimate, and ours the biased one.
        correction = 1 - x.shape[1] / x.numel() if train else 1
        variance = p["running_var"] / correction
        y = torch.nn.functional.batch_norm(
            x, p["running_mean"], variance, p["gamma"], p["beta"], training=train, momentum=0.25
        )
        p["running_var"] = variance * correction
        return y

    return BlockCase(
        "batch_norm_in_training" if train else "batch_norm",
        lambda gb: gb.nn.BatchNorm(momentum=0.75),
        pytorch,
        inputs=[(4, 3, 2, 5)],
        parameters={"gamma": (3,), "beta": (3,)},
        state={"running_mean": (3,), "running_var": Uniform((3,), 0.5, 2)},
        train=train,
    )


class FewValues(Uniform):
    """Floats among which there are many ties."""

    def draw(self, random):
        return Integers(self.shape, 0, 3).draw(random).astype("float64")


CASES = [
    layer("dense", "Dense", "linear", (2, 3, 5), (4,), parameters={"weight": (4, 5), "bias": (4,)}),
    batch_norm(train=False),
    batch_norm(train=True),
    *activations(),
    *(
        case
        for cases in (convolutions, poolings, paddings, upsamplings)
        for rank in SIZES
        for case in cases(rank)
    ),
    layer(
        "tied_adaptive_max",
        "AdaptiveMaxPool2D",
        "adaptive_max_pool2d",
        FewValues(images(2)),
        (2,),
        output_size=2,
    ),
    layer(
        "tied_global_max",
        "GlobalMaxPool2D",
        "adaptive_max_pool2d",
        FewValues(images(2)),
        output_size=1,
    ),
    layer("linear_same_size", "Upsample", "interpolate", (2, 3, 7), (), SAME_SIZE, **SAME_SIZE),
    layer("pixel_shuffle", "PixelShuffle2D", "pixel_shuffle", images(2, 8), (2,), upscale_factor=2),
    BlockCase(
        "concatenate",
        lambda gb: gb.nn.Concatenate(
            gb.nn.Dense(2, use_bias=False), gb.nn.Identity(), gb.nn.Lambda(gb.sin)
        ),
        lambda torch, p, x: torch.cat([x @ p["0.weight"].T, x, x.sin()], -1),
        inputs=[(2, 3)],
        parameters={"0.weight": (2, 3)},
    ),
]
