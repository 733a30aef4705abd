"""Other axes for the same elements, and joining, cutting, repeating and padding."""

from mxnet_oracle import Op, Whole

X = (2, 3, 4)
IMAGE = (2, 8, 4, 6)
CODES = [(4, 0, 2), (6, 1, -1), (-1,), (-2,), (2, -2, 1), (-3, 4), (0, -3), (-4, 1, 2, -2)]
NUMPY_CODES = [(-2, -1), (-5, -2), (-4,), (-2, -2, -6, -1, 2), (4, 6)]

CASES = [
    *(Op("Reshape", X, shape=codes) for codes in CODES),
    Op("Reshape", X, shape=(0, 0, -4, -1, 2)),
    Op("Reshape", X, shape=(0, 0, -4, 2, -1)),
    Op("Reshape", (10, 5, 4), shape=(-1, 0), reverse=True),
    Op("Reshape", X, shape=(-2, -3), reverse=True),
    Op("Reshape", X, target_shape=(0, 4)),
    Op("Reshape", X, target_shape=(7, 0, 2), keep_highest=True),
    Op("_np_reshape", X, newshape=(-1, 2)),
    Op("_np_reshape", (1, 1), newshape=()),
    *(Op("_npx_reshape", X, newshape=codes) for codes in NUMPY_CODES),
    Op("_npx_reshape", (1, 3, 4), newshape=(-3, -4)),
    Op("_npx_reshape", X, newshape=(-1, -2), reverse=True),
    Op("reshape_like", X, Whole((6, 4), 0, 2, "int32")),
    Op("reshape_like", (6, 5), (7, 2, 3), lhs_begin=0, lhs_end=1, rhs_begin=1, rhs_end=None),
    Op("reshape_like", (5, 6), (2, 3, 7), lhs_begin=-1, rhs_end=-1),
    Op("Flatten", X),
    Op("Flatten", (3,)),
    *(Op("expand_dims", X, axis=axis) for axis in [0, 2, -1]),
    Op("squeeze", (1, 3, 1)),
    Op("squeeze", (1, 1)),
    Op("squeeze", (1, 3, 1), axis=-1),
    Op("_np_squeeze", (1, 1)),
    Op("transpose", X),
    Op("transpose", X, axes=(1, 2, 0)),
    Op("_np_transpose", X, axes=(-1, 0, 1)),
    Op("_np_transpose", X, axes=None),
    Op("SwapAxis", X, dim1=0, dim2=2),
    Op("SwapAxis", X, dim2=-2),
    Op("_np_moveaxis", X, source=(0, 1), destination=(-1, 0)),
    Op("broadcast_to", (1, 3, 1), shape=(2, 0, 4)),
    Op("_npi_broadcast_to", (3, 1), shape=(2, -2, 4)),
    Op("broadcast_axis", (1, 3, 1), axis=(0, 2), size=(2, 4)),
    Op("broadcast_axis", (1, 3, 1), axis=2, size=4),
    Op("broadcast_like", (1, 3, 1), X),
    Op("broadcast_like", (1, 5), X, lhs_axes=(0,), rhs_axes=(-1,)),
    Op("depth_to_space", IMAGE, block_size=2),
    Op("space_to_depth", IMAGE, block_size=2),
    Op("Concat", X, (2, 1, 4), X, num_args=3),
    Op("Concat", X, (1, 3, 4), num_args=2, dim=0),
    Op("Concat", X, (2, 3, 1), num_args=2, dim=-1),
    Op("_npi_concatenate", X, (1, 3, 4), num_args=2, axis=0),
    Op("_npi_concatenate", X, (5,), num_args=2, axis=None),
    Op("stack", X, X, num_args=2),
    Op("stack", X, X, X, num_args=3, axis=-1),
    *(
        Op(f"_npi_{name}stack", shape, shape, num_args=2)
        for name in ["v", "h", "column_", "d"]
        for shape in [(3,), (2, 3)]
    ),
    Op("SliceChannel", X, num_outputs=3),
    Op("SliceChannel", X, num_outputs=3, squeeze_axis=True),
    Op("SliceChannel", X, num_outputs=2, axis=-1),
    Op("SliceChannel", X, num_outputs=1),
    Op("SliceChannel", (3,), num_outputs=3, axis=0),
    Op("_split_v2", X, indices=(0, 1, 3), axis=2),
    Op("_split_v2", X, indices=(), sections=3, squeeze_axis=True),
    Op("_split_v2", X, indices=(), sections=1),
    Op("_npi_split", (2, 7), indices=(), sections=3, axis=-1),
    Op("slice", X, begin=(0, 1), end=(1, 3)),
    Op("slice", X, begin=(None, -2, 3), end=(None, None, 0), step=(None, 1, -2)),
    Op("slice", X, begin=(None, None), end=(9, None), step=(1, -1)),
    Op("_slice_assign", X, (1, 2, 4), begin=(0, 1), end=(1, 3)).using(gradients=False),
    Op("_slice_assign_scalar", X, scalar=5, begin=(0, 1), end=(1, 3)).using(gradients=False),
    Op("slice_axis", X, axis=1, begin=1, end=3),
    Op("slice_axis", X, axis=-1, begin=-3, end=None),
    Op("slice_axis", X, axis=2, begin=0, end=-1),
    Op("slice_like", X, (1, 2, 3)),
    Op("slice_like", X, (1, 2), axes=(0, -2)),
    Op("slice_like", X, Whole((9, 9, 2, 9), 0, 2, "int32"), axes=-1),
    *(Op("tile", (2, 3), reps=counts) for counts in [(2,), (2, 3), (2, 1, 2)]),
    Op("repeat", X, repeats=2),
    Op("repeat", X, repeats=3, axis=-2),
    Op("reverse", X, axis=1),
    Op("reverse", X, axis=(0, 2)),
    Op("_npi_flip", X, axis=(2,)),
    Op("_npi_flip", X, axis=None),
    Op("_np_roll", X, shift=5),
    Op("_np_roll", X, shift=(1, -1), axis=(1, 2)),
    *(
        Op("Pad", (2, 2, 3, 4), mode=mode, pad_width=(0, 0, 0, 0, 1, 2, 3, 0), constant_value=1.5)
        for mode in ["constant", "edge", "reflect"]
    ),
    Op("Pad", (1, 2, 3, 3, 3), mode="edge", pad_width=(0, 0, 0, 0, 1, 0, 0, 1, 2, 2)),
    Op("_npi_pad", (2, 3), pad_width=((1, 0), (2, 1)), mode="constant", constant_value=2).using(
        gradients=False
    ),
]
