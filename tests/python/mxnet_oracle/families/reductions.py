"""Reductions, running sums and products of tensors."""

from math import nan

from mxnet_oracle import Given, Op, Uniform, Whole

X = (2, 3, 4)
SQUARES = (2, 3, 3)
ONCE = ("float32",)
GAPS = Given([[1, nan, 2], [nan, nan, -3]], gradient=True)
TIES = Given([[1, 3, 3], [0, 0, 2]])
INTEGERS = Whole(X, -5, 9, "int32")
FLAGS = Whole(X, 0, 2, "bool")
EXTENTS = [{}, {"axis": 1}, {"axis": (0, -1), "keepdims": True}, {"axis": 1, "exclude": True}]
BOTH = [(a, b) for a in [False, True] for b in [False, True]]

CASES = [
    *(
        Op(name, X, **extent)
        for name in ["sum", "mean", "prod", "max", "min"]
        for extent in EXTENTS
    ),
    Op("sum", X, axis=()),
    Op("sum", X, axis=(), exclude=True),
    Op("sum", X, axis=(0, 1, 2)),
    Op("sum", X, keepdims=True),
    *(Op(name, INTEGERS, axis=1).using(dtypes=ONCE) for name in ["sum", "mean", "max"]),
    Op("nansum", GAPS, axis=1),
    Op("nanprod", GAPS, axis=1),
    Op("_square_sum", X, axis=1).using(oracle=Op("sum", Op("square", X), axis=1)),
    *(
        Op(name, X, **extent)
        for name in [
            "_np_sum",
            "_np_prod",
            "_npi_mean",
            "_np_max",
            "_np_min",
        ]
        for extent in EXTENTS[::2]
    ),
    Op("_np_sum", X, axis=()),
    Op("_np_sum", X, axis=0, dtype="float64"),
    Op("_np_sum", FLAGS, axis=1),
    Op("_np_sum", INTEGERS),
    Op("_npi_mean", INTEGERS, axis=1, dtype="float32"),
    # MXNet gives these a gradient of zero.
    Op("_npi_var", X).using(gradients=False),
    Op("_npi_var", X, axis=1, ddof=1).using(gradients=False),
    Op("_npi_std", X, axis=(0, -1), keepdims=True).using(gradients=False),
    Op("_np_all", FLAGS, axis=0),
    Op("_np_any", TIES, axis=0, keepdims=True),
    *(Op(name, TIES, axis=1) for name in ["argmax", "argmin", "_npi_argmax", "_npi_argmin"]),
    Op("argmax", X, axis=-2, keepdims=True),
    Op("argmax", (5,), axis=0),
    Op("argmin", X),
    Op("_npi_argmax", X),
    Op("argmax_channel", (3, 4)).using(gradients=False),
    Op("norm", X),
    Op("norm", X, axis=1, keepdims=True),
    Op("norm", X, ord=1, axis=(1, 2)),
    Op("norm", X, axis=0, out_dtype="float64"),
    Op("_npi_norm", X, ord=2, axis=None, flag=-2),
    Op("_npi_norm", X, ord=2, axis=(1, 2), flag=1, keepdims=True),
    Op("_npi_norm", X, ord=3, axis=(1,), flag=-1),
    Op("moments", X, axes=(0, 2)),
    Op("moments", X, axes=(1,), keepdims=True),
    Op("cumsum", X),
    Op("cumsum", X, axis=1),
    Op("cumsum", INTEGERS, axis=2, dtype="float32"),
    Op("_npi_diff", X, n=2),
    *(Op("dot", (3, 3), (3, 3), transpose_a=a, transpose_b=b) for a, b in BOTH),
    Op("dot", (4,), (4,)),
    Op("dot", X, (4,)),
    Op("dot", X, (4, 2, 5)),
    Op("dot", X, (5, 3, 2), transpose_a=True, transpose_b=True),
    *(Op("batch_dot", SQUARES, SQUARES, transpose_a=a, transpose_b=b) for a, b in BOTH),
    Op("batch_dot", (2, 2, 3, 4), (2, 2, 4, 5)),
    *(Op("_linalg_gemm2", SQUARES, SQUARES, transpose_a=a, transpose_b=b) for a, b in BOTH),
    Op("_linalg_gemm2", (3, 2, 4), (4, 2, 5), axis=0, alpha=0.5),
    Op("_linalg_gemm", X, (2, 5, 4), (2, 3, 5), transpose_b=True, alpha=2, beta=-0.5),
    Op("_linalg_syrk", X, alpha=2),
    Op("_linalg_syrk", X, transpose=True),
    *(Op("_linalg_trmm", SQUARES, SQUARES, transpose=a, rightside=b) for a, b in BOTH),
    Op("_linalg_trmm", SQUARES, X, lower=False, alpha=2),
    Op("khatri_rao", (2, 3), (4, 3), (2, 3), num_args=3).using(gradients=False),
    *(Op("_np_dot", X, other) for other in [(), (4,), (4, 2), (2, 4, 3)]),
    Op("_npi_matmul", X, (4, 2)),
    Op("_npi_matmul", (4,), (4,)),
    Op("_npi_tensordot", X, (4, 2, 5), a_axes_summed=(0, 2), b_axes_summed=(1, 0)),
    Op("_npi_tensordot_int_axes", X, (3, 4, 2), axes=2),
    Op("_npi_einsum", X, (2, 5, 4), num_args=2, subscripts="bik,bjk->bij"),
    *(Op("diag", shape, k=k) for shape in [(3,), (3, 4)] for k in [0, 1, -2]),
    Op("diag", X, k=1, axis1=2, axis2=1),
    Op("_np_diagonal", X, offset=1, axis1=0, axis2=2),
    Op("_np_trace", X, offset=1),
    Op("_np_diagflat", (2, 2), k=-1),
    Op("_npi_tril", X, k=1),
    Op("_npi_triu", X, k=1).using(
        oracle=Op("_npi_subtract", x := Uniform(X), Op("_npi_tril", x, k=0))
    ),
    Op("_linalg_extractdiag", SQUARES, offset=-1),
    Op("_linalg_makediag", (2, 3), offset=1),
    Op("_linalg_sumlogdiag", Uniform(SQUARES, 1, 2)),
    Op("_linalg_sumlogdiag", Uniform((3, 3), 1, 2)),
]
