"""Element-wise functions of several tensors, or of a tensor and a number."""

from math import nan

from mxnet_oracle import Given, Op, Uniform, Weight, Whole

X = (2, 3)
ONCE = ("float32",)
# With ties, zeros and both signs.
LEFT = Given([[-2, -1, 0], [0, 1, 2]], gradient=True)
RIGHT = Given([[-2, 1, 0], [3, 0, 1]], gradient=True)
ROW = Given([-2, 1, 0], gradient=True)
INTEGERS = Given([-7, -6, -1, 0, 5, 7], "int32")
DIVISORS = Given([2, -4, 3, 5, -2, 3], "int32")
FLAGS = Given([[0, 1, 1], [1, 0, 0]], "bool")


def positive(shape=X):
    return Uniform(shape, 0.5, 2)


def floor_divide(a, b):
    return Op("_npi_floor", Op("_npi_true_divide", a, b))


def fmod(a, b):
    whole = Op("_npi_trunc", Op("_npi_true_divide", a, b))
    return Op("_npi_subtract", a, Op("_npi_multiply", whole, b))


def logaddexp(a, b):
    return Op("_npi_log", Op("_npi_add", Op("_npi_exp", a), Op("_npi_exp", b)))


def logical(name):
    return lambda a, b: Op("Cast", Op(f"broadcast_{name}", a, b), dtype="bool").using(numpy=True)


def newer(name, equivalent, reverses=False):
    """The cases of a function that 1.9.1 lacks, against what `equivalent` makes of older ones."""
    a, b = Given([[-3.5, 0, 2.25], [7, -1, 4]]), Given([2, -1.5, 3])
    yield Op(f"_npi_{name}", a, b).using(oracle=equivalent(a, b))
    two = Op("_npi_full", shape=(1,), value=2)
    yield Op(f"_npi_{name}_scalar", a, scalar=2).using(oracle=equivalent(a, two), dtypes=ONCE)
    if reverses:
        yield Op(f"_npi_r{name}_scalar", b, scalar=2).using(oracle=equivalent(two, b), dtypes=ONCE)


COMPARISONS = ["equal", "not_equal", "greater", "greater_equal", "lesser", "lesser_equal"]
LOGIC = ["logical_and", "logical_or", "logical_xor"]
AT_TIES = [*COMPARISONS, *LOGIC, "maximum", "minimum"]
NUMPY_COMPARISONS = [name.replace("lesser", "less") for name in COMPARISONS]
SCALARS = "plus minus rminus mul div rdiv mod rmod power rpower hypot"
NUMPY_SCALARS = (
    "add subtract rsubtract multiply true_divide rtrue_divide mod rmod power rpower arctan2"
)
NUMPY = "add subtract multiply true_divide mod power hypot arctan2 copysign"

CASES = [
    *(Op(f"elemwise_{name}", X, positive()) for name in ["add", "sub", "mul", "div"]),
    *(Op(name, X, positive()).using(dtypes=ONCE) for name in ["_Plus", "_Minus", "_Mul", "_Div"]),
    *(Op(name, positive(), positive()) for name in ["_mod", "_power", "_hypot"]),
    *(
        Op(f"broadcast_{name}", positive((2, 1, 3)), positive((4, 1)))
        for name in ["add", "sub", "mul", "div", "mod", "power", "hypot"]
    ),
    *(Op(f"_{name}", LEFT, RIGHT) for name in AT_TIES),
    *(Op(f"broadcast_{name}", LEFT, ROW) for name in AT_TIES),
    *(Op(f"_{name}_scalar", LEFT, scalar=0) for name in AT_TIES),
    *(Op(f"_{name}_scalar", positive(), scalar=1.25) for name in SCALARS.split()),
    *(Op(f"_{name}", Given([nan, 1, 2]), Given([1, nan, 3])) for name in ["maximum", "minimum"]),
    Op("_mod", Given([-5, 5, -5, 5, 3]), Given([3, -3, -3, 0, 3])),
    Op("_power_scalar", X, scalar=2),
    Op("_power_scalar", positive(), scalar=-0.5),
    *(
        Op(name, INTEGERS, DIVISORS).using(dtypes=ONCE)
        for name in ["_add", "_div", "_mod", "_maximum", "_greater", "_npi_true_divide"]
    ),
    *(
        Op(f"_{name}_scalar", INTEGERS, scalar=2.5, is_int=whole).using(dtypes=ONCE)
        for name in ["mul", "div", "rminus", "lesser", "npi_add", "npi_true_divide", "npi_less"]
        for whole in [True, False]
    ),
    Op("_minus_scalar", Whole(X, 0, 256, "uint8"), scalar=128),
    *(Op(f"_npi_{name}", positive(), positive((3,))) for name in NUMPY.split()),
    *(Op(f"_npi_{name}_scalar", positive(), scalar=1.25) for name in NUMPY_SCALARS.split()),
    *(Op(f"_npi_{name}", LEFT, ROW) for name in NUMPY_COMPARISONS),
    *(Op(f"_npi_{name}_scalar", LEFT, scalar=0) for name in NUMPY_COMPARISONS),
    *(Op(f"_npi_bitwise_{name}", INTEGERS, DIVISORS) for name in ["and", "or", "xor"]),
    *(Op(f"_npi_bitwise_{name}_scalar", INTEGERS, scalar=6) for name in ["and", "or", "xor"]),
    Op("_npi_copysign_scalar", X, scalar=-1).using(gradients=False),
    Op("_npi_rcopysign_scalar", X, scalar=2).using(gradients=False),
    # MXNet has the gradient of this one wrong, and right for two tensors.
    Op("_npi_rarctan2_scalar", X, scalar=2).using(
        oracle=Op("_npi_arctan2", Op("_npi_full", shape=X, value=2), X), dtypes=ONCE
    ),
    Op("_npi_add", (), (3,)),
    Op("_npi_multiply", X, FLAGS).using(gradients=False),
    Op("_npi_add", X, Whole((3,), 0, 5, "int32")).using(gradients=False),
    Op("_npi_add", X, Given([0.5, 1, 2], "float32")).using(gradients=False),
    Op("_npi_multiply_scalar", FLAGS, scalar=3),
    *newer("floor_divide", floor_divide, reverses=True),
    *newer("fmod", fmod, reverses=True),
    *newer("fmax", lambda a, b: Op("_npi_maximum", a, b)),
    *newer("fmin", lambda a, b: Op("_npi_minimum", a, b)),
    *newer("logaddexp", logaddexp),
    *(case for name in LOGIC for case in newer(name, logical(name))),
    Op("add_n", X, X, X, num_args=3),
    Op("ElementWiseSum", X, num_args=1),
    Op("add_n", X, Op("_mul_scalar", Weight(X), scalar=2), num_args=2),
    Op("where", Whole(X, 0, 2), X, X),
    Op("where", Given([2, 0], "int32"), (2, 2, 3), (2, 2, 3)),
    Op("_npi_where", FLAGS, (3,), (2, 1)),
    # MXNet gives this one the gradient of the other side.
    Op("_npi_where_lscalar", FLAGS, (3,), scalar=2.5).using(
        oracle=Op("_npi_where", FLAGS, Op("_npi_full", shape=X, value=2.5), (3,)), dtypes=ONCE
    ),
    Op("_npi_where_rscalar", FLAGS, (3,), scalar=2.5),
    Op("_npi_where_scalar2", FLAGS, x=2.5, y=-1),
]
