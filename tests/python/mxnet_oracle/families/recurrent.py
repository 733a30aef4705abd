"""The fused `RNN` operator."""

from mxnet_oracle import Op, Uniform, Weight

GATES = {"rnn_tanh": 1, "rnn_relu": 1, "lstm": 4, "gru": 3}
STEPS, BATCH, FEATURES, UNITS = 4, 2, 3, 5


def rnn(mode, layers=1, directions=1, projection=None, parameters=None, op="RNN", **attributes):
    rows, out = GATES[mode] * UNITS, projection or UNITS
    inputs = FEATURES + (layers - 1) * directions * out
    size = directions * (rows * inputs + layers * (rows * (out + 2) + (projection or 0) * UNITS))
    states = [(layers * directions, BATCH, width) for width in (out, UNITS)]
    return Op(
        op,
        (STEPS, BATCH, FEATURES),
        parameters or Weight(Uniform((size,), -0.5, 0.5)),
        *states[: 2 if mode == "lstm" else 1],
        mode=mode,
        state_size=UNITS,
        num_layers=layers,
        bidirectional=directions == 2,
        projection_size=projection,
        **attributes,
    )


def joined(op="_rnn_param_concat"):
    """The parameters of a GRU, as Gluon passes them."""
    sizes = [3 * UNITS * size for size in (FEATURES, UNITS, 1, 1)]
    return Op(op, *(Weight((size,), stated=True) for size in sizes), num_args=4, dim=0)


# MXNet has gradients only in train mode.
CASES = [
    *(rnn(mode).using(train=True) for mode in GATES),
    *(rnn(mode, 2, 2, state_outputs=True).using(train=True) for mode in GATES),
    *(rnn(mode, 3, 2).using(train=True) for mode in ("lstm", "gru")),
    # For three plain layers, its gradient disagrees with finite differences of its own values.
    rnn("rnn_tanh", 3, 2, state_outputs=True).using(gradients=False),
    rnn("lstm", 2, p=0.5, state_outputs=True).using(gradients=False),
    rnn("gru", 2, p=0.5).using(train=True, values=False),
    rnn("lstm", 2, 2, projection=2, state_outputs=True).using(gradients=False),
    rnn("gru", parameters=joined()).using(train=True),
    rnn("gru", parameters=joined("_npi_rnn_param_concat"), op="_npx_rnn").using(train=True),
]
