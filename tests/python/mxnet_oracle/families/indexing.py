"""Reading and writing at listed positions, and ordering."""

from mxnet_oracle import Given, Op, Whole

X = (3, 4, 5)
BEYOND = Given([[0, -1, 1.7], [9, 2, 2]])
COORDINATES = Given([[0, 2, 1], [3, 0, 1]])
ROWS = Given([2, 0], "int64")
NO_HALVES = ("float32", "float64")

ORDERS = [
    Op("sort", X, axis=-1),
    Op("sort", X, axis=1, is_ascend=False),
    Op("sort", X, axis=None),
    Op("argsort", X),
    Op("argsort", X, axis=0, is_ascend=False, dtype="int32"),
    Op("argsort", X, axis=None),
    Op("argsort", Given([1, 0, 1, 2, 0]), is_ascend=False),
    Op("topk", X),
    Op("topk", X, axis=None, k=3, dtype="int32"),
    Op("topk", X, k=0, is_ascend=True),
    *(Op("topk", X, axis=1, k=2, ret_typ=kind) for kind in ["value", "both", "mask"]),
]

CASES = [
    *(Op("take", X, BEYOND, axis=axis, mode=mode) for axis in [0, -1] for mode in ["clip", "wrap"]),
    Op("take", X, Whole((2,), 0, 4, "int32"), axis=1, mode="raise"),
    Op("pick", (2, 3, 4), BEYOND),
    Op("pick", (2, 4, 3), BEYOND, axis=1, mode="wrap", keepdims=True),
    Op("pick", (3, 4), Whole((3, 1), 0, 4, "int32"), axis=1),
    Op("pick", (4,), Given([2]), axis=0),
    Op("batch_take", (3, 4), Given([3, 0, 1], "int32")).using(gradients=False),
    Op("one_hot", BEYOND, depth=3),
    Op("one_hot", Given([1, 0], "int32"), depth=3, on_value=8, off_value=-1, dtype="int32"),
    Op("one_hot", Given([1, 0]), depth=2, on_value=0.9, off_value=0.1, dtype="float64"),
    Op("gather_nd", X, COORDINATES),
    Op("gather_nd", X, Given([[[0, 0], [2, -1]]], "int32")).using(gradients=False),
    Op("gather_nd", (3, 4), COORDINATES),
    Op("scatter_nd", (3, 5), COORDINATES, shape=X),
    Op("_contrib_index_copy", (3, 4), ROWS, (2, 4)),
    Op("_contrib_boolean_mask", X, Given([1, 0, 1])),
    Op("_npi_advanced_indexing", X, ROWS).using(oracle=Op("take", X, ROWS)),
    Op("_npi_advanced_indexing_multiple", X, COORDINATES).using(
        oracle=Op("gather_nd", X, COORDINATES)
    ),
    Op("_npx_nonzero", COORDINATES),
    Op("_ravel_multi_index", COORDINATES, shape=(3, 4)),
    Op("_unravel_index", Given([0, 59, 23], "int32"), shape=X),
    # In float16 there are ties, which MXNet breaks in no fixed way.
    *(case.using(dtypes=NO_HALVES) for case in ORDERS),
]
