"""Tensors made from attributes or from shapes, and random draws."""

from mxnet_oracle import Given, Op, Uniform, Whole

X = (2, 3, 4)
PROBABILITIES = Given([[0.25, 0.75, 0], [0.5, 0.25, 0.25]])
# One class is certain, so the values agree too.
CERTAIN = Given([[0, 1, 0], [0, 0, 1]])

MADE = [
    Op("_zeros", shape=(2, 3)),
    Op("_ones", shape=(2, 3), dtype="int32"),
    Op("_full", shape=(3,), value=-2.5, dtype="float16"),
    Op("_full", shape=(3,), value=-2.5, dtype="int32"),
    Op("_npi_zeros", shape=(2, 0)),
    Op("_npi_ones", shape=(), dtype="float64"),
    Op("_arange", start=5),
    Op("_arange", start=1, stop=2.3, step=0.25, repeat=2, dtype="float64"),
    Op("_arange", start=5, stop=-2, step=-2, dtype="int32"),
    Op("_npi_arange", start=0, stop=4, step=1, dtype="int64"),
    Op("_linspace", start=-1, stop=2, num=7),
    Op("_linspace", start=-9, stop=20, num=4, endpoint=False, dtype="int32"),
    Op("_npi_linspace", start_double=0.5, stop_double=2, stop_int=0, value_type=2, num=4).using(
        oracle=Op("_linspace", start=0.5, stop=2, num=4)
    ),
    Op("_npi_full", shape=(2,), int_value=7, double_value=0, value_type=0, dtype="int32").using(
        oracle=Op("_full", shape=(2,), value=7, dtype="int32")
    ),
    Op("_eye", N=3),
    Op("_eye", N=3, M=5, k=1, dtype="float64"),
    Op("_npi_eye", N=3, M=None, k=-1),
    Op("_npi_identity", shape=(3, 3)),
    # A size of 0 is that of the consumer.
    Op("elemwise_add", (4, 3), Op("_ones", shape=(0, 3))).using(
        oracle=Op("_plus_scalar", (4, 3), scalar=1)
    ),
    Op("Concat", Op("_ones", shape=(0, 2)), (4, 3), num_args=2).using(
        oracle=Op("Concat", Op("_ones", shape=(4, 2)), (4, 3), num_args=2)
    ),
]

DRAWN = [
    Op("_random_uniform", low=2, high=3, shape=(2, 3)),
    Op("_random_normal", loc=2, scale=3, shape=(2, 3), dtype="float64"),
    Op("_random_exponential", lam=2, shape=(4,), dtype="float16"),
    Op("_random_randint", low=2, high=9, shape=(4,)),
    Op("_random_uniform_like", X, low=2, high=3),
    Op("_random_normal_like", X),
    Op("_random_exponential_like", X),
    Op("_sample_uniform", (2, 3), Uniform((2, 3), 1, 2), shape=(4, 5), dtype="float32"),
    Op("_sample_normal", (3,), Uniform((3,), 1, 2)),
    Op("_sample_exponential", Uniform((3,), 1, 2), shape=2),
    Op("_npi_uniform", low=0, high=2, size=(2, 3)),
    Op("_npi_uniform", Uniform((3,), 1, 2), low=0, high=None, size=None),
    Op("_npi_normal", (2, 1), Uniform((3,), 1, 2), loc=None, scale=None),
    Op("_sample_multinomial", PROBABILITIES, shape=(4, 5), get_prob=True),
    Op("_sample_multinomial", Given([0.5, 0.5])),
    Op("_shuffle", X),
]

CASES = [
    *(case.using(dtypes=("float32",)) for case in MADE),
    *(case.using(values=False, gradients=False) for case in DRAWN),
    Op("_sample_multinomial", CERTAIN, shape=2, get_prob=True),
    Op("zeros_like", X),
    Op("ones_like", Whole(X, 0, 5, "int32")),
    Op("_npi_full_like", X, fill_value=2.5),
    Op("_npi_full_like", X, fill_value=2.5, dtype="int32"),
    Op("_contrib_arange_like", X),
    Op("_contrib_arange_like", X, axis=-1, start=2, step=3),
    # In float16 MXNet truncates the step.
    Op("_contrib_arange_like", X, step=0.5).using(dtypes=("float32", "float64")),
    Op("_contrib_arange_like", Whole(X, 0, 5, "int32"), axis=1),
    Op("shape_array", X).using(gradients=False),
    Op("size_array", X).using(gradients=False),
    Op("_contrib_index_array", X).using(gradients=False),
    Op("_contrib_index_array", X, axes=(-1, 0)).using(gradients=False),
]
