"""MXNet's rows for images, boxes and sequences, at sizes other than a trace's and on mistakes."""

import numpy as np
import pytest

import glueball as gb
from glueball import nn
from mxnet_oracle import Op

RESIZE = "_contrib_BilinearResize2D"
PROPOSAL = {"scales": (1,), "ratios": (1,), "feature_stride": 1, "rpn_min_size": 1}
POOLED = {"pooled_size": (2, 2), "spatial_scale": 1}

# Each input is a list of sizes, of which a letter is a dynamic axis.
DYNAMIC = [
    ("Crop", ["n 2 h w", "n 1 a b"], {"num_args": 2, "center_crop": True}),
    ("UpSampling", ["n 2 h w"], {"num_args": 1, "scale": 2, "sample_type": "nearest"}),
    (RESIZE, ["n 2 h w"], {"scale_height": 1.5, "scale_width": 2, "align_corners": False}),
    (RESIZE, ["n 2 h w"], {"mode": "odd_scale", "scale_height": 0.5, "scale_width": 2}),
    (RESIZE, ["n 2 h w"], {"mode": "to_even_up"}),
    (RESIZE, ["n 2 h w", "n 1 a b"], {"mode": "like", "align_corners": False}),
    ("_image_resize", ["n h w 3"], {"size": 4, "keep_ratio": True}),
    ("_contrib_MultiBoxPrior", ["n 2 h w"], {"ratios": (1, 2)}),
    ("_contrib_MultiBoxDetection", ["n 3 h", "n H", "1 h 4"], {"nms_topk": 5}),
    ("_contrib_MultiBoxTarget", ["1 h 4", "n a 5", "n 3 h"], {"negative_mining_ratio": 2}),
    ("_contrib_box_nms", ["n h 6"], {"id_index": 0, "topk": 5}),
    ("_contrib_box_iou", ["n h 4", "w 4"], {}),
    ("_contrib_MultiProposal", ["n 2 h w", "n 4 h w", "n 3"], PROPOSAL),
    ("_contrib_ROIAlign", ["n 4 h w", "a 5"], POOLED | {"position_sensitive": True}),
    ("ROIPooling", ["n 4 h w", "a 5"], POOLED),
    ("_contrib_PSROIPooling", ["n 4 h w", "a 5"], POOLED | {"pooled_size": 2, "output_dim": 1}),
    ("BilinearSampler", ["n 2 h w", "n 2 a b"], {}),
    ("GridGenerator", ["n 2 h w"], {"transform_type": "warp"}),
    ("Correlation", ["n 2 h w", "n 2 h w"], {}),
    (
        "_contrib_DeformableConvolution",
        ["n 2 h w", "n 18 h w", "3 2 3 3"],
        {"kernel": (3, 3), "pad": (1, 1), "num_filter": 3, "no_bias": True},
    ),
    ("SequenceMask", ["h n 2", "n"], {"use_sequence_length": True}),
    ("SequenceLast", ["h n 2", "n"], {"use_sequence_length": True}),
    ("SequenceReverse", ["h n 2", "n"], {"use_sequence_length": True}),
    ("_contrib_interleaved_matmul_selfatt_qk", ["h n 12"], {"heads": 2}),
]
EXAMPLE = {"n": 1, "h": 4, "w": 5, "a": 1, "b": 2, "H": 16}
OTHER = {"n": 3, "h": 7, "w": 6, "a": 4, "b": 1, "H": 28}


def block_of(name, shapes, attributes):
    symbol = gb.symbol.load(Op(name, *shapes, **attributes).json(1).encode())
    return nn.SymbolBlock(symbol, [gb.symbol.var(f"x{i}") for i in range(len(shapes))])


def arrays_of(shapes):
    random = np.random.default_rng(0)
    arrays = [random.uniform(0, 3, shape).astype("float32") for shape in shapes]
    for array in arrays:
        if array.shape[1:] == (5,):
            array[:, 0] = 0  # A region's image.
    return [gb.asarray(array) for array in arrays]


def shapes_at(patterns, sizes):
    return [tuple(int(sizes.get(size, size)) for size in pattern.split()) for pattern in patterns]


@pytest.mark.parametrize(("name", "patterns", "attributes"), DYNAMIC, ids=[d[0] for d in DYNAMIC])
def test_an_export_with_dynamic_axes_keeps_the_bits(name, patterns, attributes, tmp_path):
    example, other = shapes_at(patterns, EXAMPLE), shapes_at(patterns, OTHER)
    block = block_of(name, example, attributes)
    dynamic = {
        f"x{i}": {axis: size for axis, size in enumerate(pattern.split()) if size.isalpha()}
        for i, pattern in enumerate(patterns)
    }
    block.export(tmp_path / "m.glueball", *arrays_of(example), dynamic=dynamic)
    found = nn.SymbolBlock.imports(tmp_path / "m.glueball")(*arrays_of(other))
    np.testing.assert_array_equal(found.numpy(), block(*arrays_of(other)).numpy(), strict=True)


@pytest.mark.parametrize(
    ("name", "shapes", "attributes", "words"),
    [
        ("Crop", [(1, 1, 4, 4)], {"h_w": (3, 3), "offset": (0, 2)}, "from 2 on do not fit axis 3"),
        ("Crop", [(1, 1, 4, 4)], {"h_w": (5, 3), "center_crop": True}, "do not fit axis 2"),
        ("Crop", [(1, 1, 4, 4)], {}, "h_w"),
        ("UpSampling", [(1, 1, 4, 4)], {"scale": 0, "sample_type": "nearest"}, "scale"),
        ("UpSampling", [(1, 1, 4, 4), (1, 1, 3, 3)], {"scale": 2, "sample_type": "nearest"}, "go"),
        (RESIZE, [(4, 4)], {}, r"\(batch, channels, height, width\), not the shape \(4, 4\)"),
        (RESIZE, [(1, 1, 4, 4)], {"scale_height": 2}, "scale_width"),
        ("_image_resize", [(4, 4, 3)], {"size": 2, "interp": 2}, "interp"),
        ("_image_crop", [(4, 4, 3)], {"x": 2, "y": 0, "width": 3, "height": 1}, "does not fit"),
        ("_contrib_box_nms", [(3, 5)], {}, "at least 6 fields"),
        ("_contrib_MultiBoxDetection", [(1, 2, 3), (1, 12), (1, 2, 4)], {}, r"\(1, 3, 4\)"),
        ("_contrib_MultiBoxPrior", [(1, 1, 4, 4)], {"steps": (1,)}, "2 numbers"),
        ("ROIPooling", [(1, 1, 4, 4), (2, 4)], POOLED, r"'rois' must have the shape \(\?, 5\)"),
        ("_contrib_interleaved_matmul_selfatt_qk", [(2, 1, 8)], {"heads": 2}, "a multiple of"),
    ],
)
def test_a_mistake_is_named(name, shapes, attributes, words):
    with pytest.raises(gb.Error, match=words):
        block_of(name, shapes, attributes)(*arrays_of(shapes))
