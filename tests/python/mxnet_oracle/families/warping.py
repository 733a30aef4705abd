"""Reading images at computed places."""

from mxnet_oracle import Given, Op, Uniform, Weight

IMAGES = (2, 4, 5, 6)
WIDE = {"dtypes": ("float32", "float64")}
AFFINE = {"transform_type": "affine", "target_shape": (3, 4)}


def deformable(places, *, modulated, batch, offsets=None, **attributes):
    taps = 6 * attributes.get("num_deformable_group", 1)
    inputs = [(batch, 4, 5, 6), offsets or Uniform((batch, 2 * taps, *places), -2, 2)]
    inputs += [(batch, taps, *places)] if modulated else []
    inputs += [Weight((6, 4 // attributes.get("num_group", 1), 2, 3))]
    inputs += [] if attributes.get("no_bias") else [Weight((6,))]
    name = f"_contrib_{'Modulated' if modulated else ''}DeformableConvolution"
    case = Op(name, *inputs, kernel=(2, 3), num_filter=6, **attributes)
    # MXNet has the modulated one's gradient only on a GPU.
    return case.using(gradients=not modulated, **WIDE)


CASES = [
    Op("BilinearSampler", IMAGES, Uniform((2, 2, 3, 7), -1.4, 1.4)).using(**WIDE),
    Op("GridGenerator", (2, 6), **AFFINE).using(**WIDE),
    Op("GridGenerator", (2, 2, 3, 4), transform_type="warp"),
    Op("SpatialTransformer", IMAGES, (2, 6), sampler_type="bilinear", **AFFINE).using(**WIDE),
    Op("Correlation", IMAGES, IMAGES),
    Op("Correlation", IMAGES, IMAGES, kernel_size=3, pad_size=2, stride1=2),
    Op("Correlation", IMAGES, IMAGES, max_displacement=3, stride2=2, pad_size=3),
    Op("Correlation", IMAGES, IMAGES, is_multiply=False, pad_size=1).using(**WIDE),
    *[
        deformable(places, modulated=modulated, batch=2, **attributes)
        for modulated in (False, True)
        for places, attributes in [
            ((4, 4), {}),
            ((3, 4), {"stride": (2, 1), "pad": (1, 1), "dilate": (1, 2), "no_bias": True}),
            ((4, 4), {"num_group": 2}),
            ((4, 4), {"num_deformable_group": 2}),
        ]
    ],
    # As at the start of training, every tap lies on a pixel.
    deformable(
        None,
        modulated=False,
        batch=1,
        offsets=Given([[[[0] * 6] * 6] * 12], gradient=True),
        pad=(1, 1),
    ),
]
