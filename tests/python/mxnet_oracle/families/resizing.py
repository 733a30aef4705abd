"""Cropping, resizing and the image operators."""

from mxnet_oracle import Op, Weight, Whole

IMAGES = (2, 3, 5, 6)
RESIZE = "_contrib_BilinearResize2D"
PARITIES = ["to_even_down", "to_even_up", "to_odd_down", "to_odd_up"]


def single(case):
    """For an operator that MXNet has only in float32."""
    return case.using(dtypes=("float32",))


def forward(case):
    return case.using(gradients=False)


def nearest(*inputs, **attributes):
    return Op("UpSampling", *inputs, sample_type="nearest", num_args=len(inputs), **attributes)


def bilinear(scale, taps):
    weight = Weight((3, 1, taps, taps))
    return Op(
        "UpSampling", IMAGES, weight, sample_type="bilinear", scale=scale, num_filter=3, num_args=2
    )


CASES = [
    single(Op("Crop", IMAGES, num_args=1, h_w=(2, 3))),
    single(Op("Crop", IMAGES, num_args=1, h_w=(3, 2), offset=(2, 1))),
    single(Op("Crop", IMAGES, num_args=1, h_w=(2, 3), center_crop=True)),
    single(Op("Crop", IMAGES, (2, 1, 3, 4), num_args=2, offset=(1, 2))),
    single(Op("Crop", IMAGES, (2, 1, 4, 1), num_args=2, center_crop=True)),
    nearest(IMAGES, scale=1),
    nearest(IMAGES, scale=3, num_filter=7),
    nearest((2, 3, 2, 3), (2, 1, 4, 6), (2, 2, 8, 12), scale=4),
    nearest((2, 3, 2, 3), (2, 3, 4, 6), scale=2, multi_input_mode="sum"),
    *[bilinear(scale, taps) for scale, taps in [(1, 1), (2, 4), (3, 5), (4, 8)]],
    *[
        Op(RESIZE, IMAGES, align_corners=corners, **attributes)
        for corners in (True, False)
        for attributes in [
            {"height": 8, "width": 4},
            {"height": 5, "width": 6},
            {"height": 1, "width": 3},
            {"scale_height": 1.5, "scale_width": 0.5},
            {"mode": "odd_scale", "scale_height": 2, "scale_width": 2},
        ]
    ],
    Op(RESIZE, IMAGES),
    Op(RESIZE, (1, 1, 10, 20), scale_height=0.7, scale_width=0.35),
    Op(RESIZE, IMAGES, height=3, width=4, scale_width=2),
    Op(RESIZE, IMAGES, mode="odd_scale", scale_height=0.6, scale_width=0.6),
    Op(RESIZE, IMAGES, (2, 1, 7, 3), mode="like"),
    *[Op(RESIZE, IMAGES, mode=mode) for mode in PARITIES],
    Op("_contrib_AdaptiveAvgPooling2D", IMAGES),
    *[Op("_contrib_AdaptiveAvgPooling2D", IMAGES, output_size=size) for size in [3, (2, 4), 7]],
    forward(Op("_image_to_tensor", Whole((4, 5, 3), 0, 256, "uint8"))),
    # Another float as the input casts the whole model, and so this result, which MXNet's does not.
    forward(Op("_image_to_tensor", Whole((2, 4, 5, 3), 0, 256, "float32"))),
    *[
        forward(Op("_image_resize", Whole((14, 18, 3), 0, 256, "uint8"), size=size, interp=interp))
        for size in [(9, 7), (5, 11), (66, 34), (14, 18), (18, 14)]
        for interp in (0, 1)
    ],
    Op("_image_normalize", IMAGES, mean=(0.4, 0.5, 0.6), std=(0.2, 0.3, 0.4)),
    Op("_image_normalize", (3, 4, 5), mean=0.5, std=2),
    Op("_image_crop", (2, 5, 6, 3), x=1, y=2, width=4, height=3),
    Op("_image_crop", (5, 6, 1), x=0, y=1, width=2, height=3),
    *[
        forward(Op("_image_resize", shape, **attributes)).using(dtypes=("float32", "float64"))
        for shape, attributes in [
            ((5, 6, 3), {"size": (4, 8)}),
            ((2, 5, 6, 3), {"size": 3}),
            ((2, 5, 7, 3), {"size": 8, "keep_ratio": True}),
            ((7, 5, 1), {"size": 3, "keep_ratio": True}),
            ((5, 6, 3), {"size": (4, 8), "interp": 0}),
        ]
    ],
]
