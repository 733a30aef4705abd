"""The sample norms, Embedding, attention, transformers and the recurrent layers."""

from pytorch import BlockCase, Fixed, Integers, call_module

UNITS, HEADS, HIDDEN = 6, 2, 10
LENGTHS = [2, 4, 1]
KEY_MASK = [[True, True, True, False], [True, False, True, True]]
MEMORY_MASK = [[True] * 5, [True, True, False, False, False]]


def function_block(gb, function):
    class Function(gb.nn.Block):
        def forward(self, *inputs):
            return function(*inputs)

    return Function()


def affine(*shape):
    return {"gamma": shape, "beta": shape}


def under(prefix, parameters):
    return {f"{prefix}.{name}": value for name, value in parameters.items()}


def within(prefix, p):
    start = prefix + "."
    return {name.removeprefix(start): value for name, value in p.items() if name.startswith(start)}


NORMS = [
    BlockCase(
        "layer_norm",
        lambda gb: gb.nn.LayerNorm(),
        lambda torch, p, x: torch.layer_norm(x, (21,), p["gamma"], p["beta"]),
        [(2, 3, 21)],
        affine(21),
    ),
    BlockCase(
        "layer_norm_two_axes_no_scale",
        lambda gb: gb.nn.LayerNorm(axis=(-2, -1), scale=False, epsilon=0.1),
        lambda torch, p, x: torch.layer_norm(x, (3, 4), None, None, 0.1) + p["beta"],
        [(2, 3, 4)],
        {"beta": (3, 4)},
    ),
    BlockCase(
        "layer_norm_of_channels",
        lambda gb: gb.nn.LayerNorm(axis=1),
        lambda torch, p, x: torch.layer_norm(x.movedim(1, 3), (5,), *p.values()).movedim(3, 1),
        [(2, 5, 3, 2)],
        affine(5),
    ),
    BlockCase(
        "rms_norm",
        lambda gb: gb.nn.RMSNorm(),
        lambda torch, p, x: torch.rms_norm(x, (7,), p["gamma"], 1e-5),
        [(2, 3, 7)],
        {"gamma": (7,)},
    ),
    BlockCase(
        "group_norm",
        lambda gb: gb.nn.GroupNorm(3),
        lambda torch, p, x: torch.group_norm(x, 3, p["gamma"], p["beta"]),
        [(2, 6, 3, 2)],
        affine(6),
    ),
    BlockCase(
        "instance_norm",
        lambda gb: gb.nn.InstanceNorm(),
        lambda torch, p, x: torch.nn.functional.instance_norm(x, None, None, *p.values()),
        [(2, 3, 4, 2)],
        affine(3),
    ),
]


def embedding_case(name, padding):
    return BlockCase(
        name,
        lambda gb: gb.nn.Embedding(4, 3, padding_index=padding),
        lambda torch, p, ids: torch.nn.functional.embedding(ids, p["weight"], padding),
        [Integers((3, 6), 0, 4)],
        {"weight": (4, 3)},
    )


def function_case(name, extra, ours, theirs):
    """`ours` and `theirs` give the keywords from the `extra` inputs."""
    return BlockCase(
        name,
        lambda gb: function_block(
            gb, lambda q, k, v, *rest: gb.scaled_dot_product_attention(q, k, v, **ours(*rest))
        ),
        lambda torch, p, q, k, v, *rest: torch.nn.functional.scaled_dot_product_attention(
            q, k, v, **theirs(*rest)
        ),
        [(2, 3, 4, 5), (2, 3, 4, 5), (2, 3, 4, 2), *extra],
    )


def mask_case(name, mask):
    return function_case(name, [mask], lambda m: {"mask": m}, lambda m: {"attn_mask": m})


FUNCTIONS = [
    function_case(
        "attention_causal",
        [],
        lambda: {"causal": True, "scale": 0.7},
        lambda: {"is_causal": True, "scale": 0.7},
    ),
    mask_case("attention_additive_mask", (3, 4, 4)),
    mask_case("attention_blind_query", Fixed([*KEY_MASK, [False] * 4, [True] * 4])),
]


def dense(units, in_units):
    return {"weight": (units, in_units), "bias": (units,)}


def attention_parameters(key_units=UNITS, value_units=UNITS):
    sizes = {"query": UNITS, "key": key_units, "value": value_units, "output": UNITS}
    return {n: s for name in sizes for n, s in under(name, dense(UNITS, sizes[name])).items()}


def packed(torch, p):
    """The parameters of a `MultiHeadAttention` as PyTorch's has them."""
    projections = ["query", "key", "value"]
    weights = [p[f"{name}.weight"] for name in projections]
    named = {"in_proj_bias": torch.cat([p[f"{name}.bias"] for name in projections])}
    named |= under("out_proj", within("output", p))
    if all(weight.shape == weights[0].shape for weight in weights):
        return named | {"in_proj_weight": torch.cat(weights)}
    return named | {f"{letter}_proj_weight": w for letter, w in zip("qkv", weights, strict=True)}


def future(torch, steps):
    return torch.ones(steps, steps, dtype=torch.bool).triu(1)


def their_attention(torch, p, q, k, v, **masks):
    sizes = {"kdim": k.shape[-1], "vdim": v.shape[-1]}
    module = torch.nn.MultiheadAttention(UNITS, HEADS, batch_first=True, **sizes)
    return call_module(torch, module, packed(torch, p), q, k, v, **masks)[0]


ATTENTION = [
    BlockCase(
        "self_attention_causal_padded",
        lambda gb: gb.nn.MultiHeadAttention(UNITS, HEADS, causal=True),
        lambda torch, p, x, real: their_attention(
            torch, p, x, x, x, key_padding_mask=~real, attn_mask=future(torch, 4)
        ),
        [(2, 4, UNITS), Fixed(KEY_MASK)],
        attention_parameters(),
        call=lambda block, x, real: block(x, key_mask=real),
    ),
    BlockCase(
        "cross_attention_both_masks",
        lambda gb: gb.nn.MultiHeadAttention(UNITS, HEADS),
        lambda torch, p, q, k, v, real, bias: their_attention(
            torch,
            p,
            q,
            k,
            v,
            key_padding_mask=real.double().log(),
            attn_mask=bias.repeat_interleave(HEADS, 0),
        ),
        [(2, 3, UNITS), (2, 4, 5), (2, 4, 7), Fixed(KEY_MASK), (2, 3, 4)],
        attention_parameters(5, 7),
    ),
]


def their_norm(p):
    return {"weight": p["gamma"], "bias": p["beta"]}


class Transformer:
    """One layer's parameters, and how PyTorch names them."""

    def __init__(self, decoder):
        self.attentions = {"attention": "self_attn"}
        self.attentions |= {"cross_attention": "multihead_attn"} if decoder else {}
        self.norms = [f"{name}_norm" for name in [*self.attentions, "feed_forward"]]

    def parameters(self):
        named = under("hidden", dense(HIDDEN, UNITS)) | under("output", dense(UNITS, HIDDEN))
        for name in self.attentions:
            named |= under(name, attention_parameters())
        for name in self.norms:
            named |= under(name, affine(UNITS))
        return named

    def renamed(self, torch, p):
        named = under("linear1", within("hidden", p)) | under("linear2", within("output", p))
        for ours, theirs in self.attentions.items():
            named |= under(theirs, packed(torch, within(ours, p)))
        for i, name in enumerate(self.norms, start=1):
            named |= under(f"norm{i}", their_norm(within(name, p)))
        return named


def transformer_case(name, kind, layers=None, **options):
    form = Transformer(decoder=kind == "Decoder")
    has_norm = bool(layers) and options.get("norm_first", False)

    def ours(gb):
        if layers:
            stack = getattr(gb.nn, f"Transformer{kind}")
            return stack(UNITS, HEADS, layers, hidden_units=HIDDEN, **options)
        layer = getattr(gb.nn, f"Transformer{kind}Layer")
        return layer(UNITS, HEADS, hidden_units=HIDDEN, **options)

    def theirs(torch, p, x, *rest):
        layer = getattr(torch.nn, f"Transformer{kind}Layer")
        module = layer(UNITS, HEADS, HIDDEN, 0, batch_first=True, **options)
        if kind == "Decoder":
            memory, real, real_memory = rest
            rest = (memory, future(torch, 4), None, ~real, ~real_memory)
        else:
            rest = (None, ~rest[0])
        for named in [within(str(i), p) for i in range(layers)] if layers else [p]:
            x = call_module(torch, module, form.renamed(torch, named), x, *rest)
        return torch.layer_norm(x, (UNITS,), p["norm.gamma"], p["norm.beta"]) if has_norm else x

    parameters = {} if layers else form.parameters()
    for i in range(layers or 0):
        parameters |= under(str(i), form.parameters())
    parameters |= under("norm", affine(UNITS)) if has_norm else {}
    if kind == "Encoder":
        return BlockCase(name, ours, theirs, [(2, 4, UNITS), Fixed(KEY_MASK)], parameters)
    return BlockCase(
        name,
        ours,
        theirs,
        [(2, 4, UNITS), (2, 5, UNITS), Fixed(KEY_MASK), Fixed(MEMORY_MASK)],
        parameters,
        call=lambda block, x, memory, a, b: block(x, memory, key_mask=a, memory_key_mask=b),
    )


GATES = {"RNN": 1, "LSTM": 4, "GRU": 3}
THEIR_NAMES = {
    "i2h_weight": "weight_ih",
    "h2h_weight": "weight_hh",
    "i2h_bias": "bias_ih",
    "h2h_bias": "bias_hh",
}


def cell_parameters(kind, in_units, use_bias=True):
    rows = GATES[kind] * UNITS
    weights = {"i2h_weight": (rows, in_units), "h2h_weight": (rows, UNITS)}
    return weights | ({"i2h_bias": (rows,), "h2h_bias": (rows,)} if use_bias else {})


def their_state(state):
    return state[0] if len(state) == 1 else state or None


def cell_case(kind):
    def theirs(torch, p, x, *state):
        module = getattr(torch.nn, f"{kind}Cell")(5, UNITS)
        named = {THEIR_NAMES[name]: value for name, value in p.items()}
        state = call_module(torch, module, named, x, their_state(state))
        return (state[0] if kind == "LSTM" else state), state

    return BlockCase(
        f"{kind.lower()}_cell",
        lambda gb: getattr(gb.nn, f"{kind}Cell")(UNITS),
        theirs,
        [(3, 5), *[(3, UNITS)] * (1 + (kind == "LSTM"))],
        cell_parameters(kind, 5),
        call=lambda block, x, *state: block(x, state),
    )


def recurrent_case(name, kind, *, has_state=False, lengths=None, **options):
    layers, use_bias = options.get("layers", 1), options.get("use_bias", True)
    directions = "lr" if options.get("bidirectional") else "l"
    batch_first = options.get("layout") == "NTC"
    states = (1 + (kind == "LSTM")) * has_state

    def theirs(torch, p, x, *rest):
        state = rest[:states]
        extra = {"nonlinearity": options["activation"]} if "activation" in options else {}
        extra |= {"bias": use_bias, "batch_first": batch_first, "bidirectional": "r" in directions}
        module = getattr(torch.nn, kind)(5, UNITS, layers, **extra)
        named = {
            f"{THEIR_NAMES[name[3:]]}_l{name[1]}{'_reverse' * (name[0] == 'r')}": value
            for name, value in p.items()
        }
        if lengths is None:
            return call_module(torch, module, named, x, their_state(state))
        rnn = torch.nn.utils.rnn
        x = rnn.pack_padded_sequence(x, lengths, batch_first, enforce_sorted=False)
        outputs, last = call_module(torch, module, named, x, their_state(state))
        return rnn.pad_packed_sequence(outputs, batch_first, total_length=5)[0], last

    def ours(gb):
        return getattr(gb.nn, kind)(UNITS, **options)

    def call(block, x, *rest):
        return block(x, rest[:states] or None, *rest[states:])

    parameters = {}
    for layer in range(layers):
        cell = cell_parameters(kind, UNITS * len(directions) if layer else 5, use_bias)
        for direction in directions:
            parameters |= under(f"{direction}{layer}", cell)
    state = [(layers * len(directions), 3, UNITS)] * states
    inputs = [
        (3, 5, 5) if batch_first else (5, 3, 5),
        *state,
        *([Fixed(lengths)] if lengths else []),
    ]
    return BlockCase(name, ours, theirs, inputs, parameters, call=call)


EVERYTHING = {"layers": 2, "bidirectional": True, "has_state": True, "lengths": LENGTHS}

CASES = [
    *NORMS,
    embedding_case("embedding", None),
    embedding_case("embedding_padding", 2),
    *FUNCTIONS,
    *ATTENTION,
    transformer_case("encoder_layer", "Encoder"),
    transformer_case("decoder_layer", "Decoder", activation="gelu"),
    transformer_case("encoder_norm_first", "Encoder", 2, norm_first=True, activation="gelu"),
    transformer_case("decoder_norm_first", "Decoder", 2, norm_first=True),
    *map(cell_case, GATES),
    *[recurrent_case(kind.lower(), kind) for kind in GATES],
    recurrent_case("rnn_stacked_padded", "RNN", activation="relu", **EVERYTHING),
    recurrent_case("lstm_stacked_padded", "LSTM", layout="NTC", **EVERYTHING),
    recurrent_case("gru_stacked_padded", "GRU", **EVERYTHING),
    recurrent_case("gru_no_bias", "GRU", layout="NTC", bidirectional=True, use_bias=False),
]
