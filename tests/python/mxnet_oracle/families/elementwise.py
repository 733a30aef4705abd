"""Element-wise functions of one tensor, and changes of dtype."""

from math import inf, nan

from mxnet_oracle import Given, Op, Uniform, Weight, Whole

X = (2, 5)
POSITIVE = Uniform(X, 0.5, 3)
HALVES = Given([-2.5, -1.5, -0.7, -0.5, 0, 0.25, 0.5, 1.5, 2.5, 3])
SPECIAL = Given([-inf, -1, 0, 2, inf, nan])
INTEGERS = Whole(X, -9, 9, "int32")
ONCE = ("float32",)

ANYWHERE = (
    "negative sign square sin cos tan sinh cosh tanh arctan arcsinh exp expm1 degrees radians"
)
ON_POSITIVES = "reciprocal sqrt cbrt log log1p log2 log10"
ON_OTHERS = {
    "arcsin": Uniform(X, -0.9, 0.9),
    "arccos": Uniform(X, -0.9, 0.9),
    "arctanh": Uniform(X, -0.9, 0.9),
    "arccosh": Uniform(X, 1.5, 4),
}
DOMAINS = (
    dict.fromkeys(ANYWHERE.split(), X)
    | dict.fromkeys(ON_POSITIVES.split(), POSITIVE)
    | dict.fromkeys(["floor", "ceil", "trunc", "fix", "rint"], HALVES)
    | ON_OTHERS
)
CLASSIC = "_copy abs relu sigmoid softsign erf _contrib_div_sqrt_dim hard_sigmoid"


def as_float16(x):
    return Op("Cast", x, dtype="float16")


CASES = [
    *(Op(name, domain) for name, domain in DOMAINS.items()),
    *(Op(f"_npi_{name}", domain).using(dtypes=ONCE) for name, domain in DOMAINS.items()),
    *(Op(name, X) for name in CLASSIC.split()),
    *(Op(name, X) for name in ["_np_copy", "_npi_absolute", "_npx_relu", "_npx_sigmoid"]),
    *(Op(name, INTEGERS).using(dtypes=ONCE) for name in ["abs", "square", "relu", "sign", "round"]),
    Op("sqrt", Whole(X, 0, 99, "int32")),
    Op("_npi_sqrt", Op("_npi_square", ())),
    Op("rsqrt", POSITIVE),
    Op("rcbrt", POSITIVE),
    Op("cbrt", Given([-8, -0.5, 0, 27])),
    Op("round", HALVES),
    Op("relu", Given([-1, 0, 1], gradient=True)),
    Op("abs", Given([-1, 0, 1], gradient=True)),
    Op("_contrib_round_ste", Uniform(X, -3, 3)),
    Op("_contrib_sign_ste", X),
    Op("log_sigmoid", X).using(oracle=Op("log", Op("sigmoid", X))),
    Op("mish", X).using(
        oracle=Op("_mul", x := Uniform(X), Op("tanh", Op("Activation", x, act_type="softrelu")))
    ),
    Op("logical_not", HALVES),
    Op("_npi_logical_not", HALVES),
    Op("_npi_bitwise_not", INTEGERS),
    *(Op(f"_npi_is{kind}", SPECIAL) for kind in ["nan", "inf", "finite", "posinf", "neginf"]),
    Op("_npi_nan_to_num", SPECIAL, nan=3, posinf=4, neginf=-5),
    Op("_npi_isinf", Op("_npi_nan_to_num", SPECIAL)),
    Op("_npi_around", HALVES),
    Op("_npi_around", Given([1.26, -0.44, 17.01]), decimals=1),
    Op("clip", X, a_min=-0.3, a_max=0.5),
    Op("clip", Given([-1, 0, 3, 6, 7], gradient=True), a_min=0, a_max=6),
    Op("clip", INTEGERS, a_min=-2, a_max=5),
    Op("smooth_l1", Uniform(X, -2, 2), scalar=1),
    Op("smooth_l1", X, scalar=2),
    Op("hard_sigmoid", Uniform(X, -3, 3), alpha=0.4, beta=0.3),
    Op("_contrib_quadratic", X, a=2, b=-3, c=0.5),
    Op("_contrib_gradientmultiplier", X, scalar=-0.5),
    Op("cast_storage", X, stype="default"),
    *(Op("Cast", X, dtype=dtype) for dtype in ["float16", "float32", "float64"]),
    *(Op("Cast", HALVES, dtype=dtype) for dtype in ["int8", "int32", "int64", "bool"]),
    Op("Cast", Whole(X, 0, 256, "uint8"), dtype="float32"),
    Op("amp_cast", X, dtype="float16").using(dtypes=("float32", "float16")),
    Op("amp_cast", X, dtype="float16").using(dtypes=("float64",)),
    Op("amp_cast", X, dtype="float32"),
    Op("amp_cast", INTEGERS, dtype="float16"),
    Op("amp_multicast", X, as_float16((3,)), num_outputs=2),
    Op("amp_multicast", as_float16(X), (3,), INTEGERS, num_outputs=3, cast_narrow=True).using(
        dtypes=("float32", "float16")
    ),
    Op("amp_multicast", X, num_outputs=1),
    # A weight's shape and dtype come back through operators that keep them.
    Op("elemwise_add", X, Op("_copy", Op("tanh", Op("clip", Weight(X), a_min=-0.5, a_max=1)))),
]
