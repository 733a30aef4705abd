"""Boxes, and the operators of single-shot and two-stage detectors."""

import numpy as np

from mxnet_oracle import Given, Op, Uniform, Whole

RANDOM = np.random.RandomState(0)
# In float16, MXNet rounds every step, and so chooses other boxes.
WIDE = {"dtypes": ("float32", "float64")}
FORWARD = {"gradients": False} | WIDE
SINGLE = {"gradients": False, "dtypes": ("float32",)}


def boxes(*shape, extent=1):
    low = RANDOM.uniform(0, 0.5, (*shape, 2))
    return np.round(
        np.concatenate([low, low + RANDOM.uniform(0.2, 0.5, low.shape)], -1) * extent, 3
    )


def rows(*shape):
    """A class, a score and a box each."""
    classes, scores = RANDOM.randint(-1, 3, (*shape, 1)), RANDOM.uniform(-0.2, 1, (*shape, 1))
    return np.concatenate([classes, scores.round(2), boxes(*shape)], -1)


def given(array, gradient=False):
    return Given(array.tolist(), gradient=gradient)


def labels():
    """Three samples, with four labels, two and none."""
    padded = np.concatenate([RANDOM.randint(0, 3, (3, 4, 1)), boxes(3, 4)], -1)
    padded[1, 2:] = padded[2] = -1
    return given(padded)


def box_nms(data, **attributes):
    # MXNet's gradient leaves out a change of format.
    converts = attributes.get("in_format") != attributes.get("out_format")
    return Op("_contrib_box_nms", given(data, not converts), **attributes).using(**WIDE)


def detection(name="_contrib_MultiBoxDetection", **attributes):
    return Op(name, Uniform((2, 4, 30), 0, 1), (2, 120), ANCHORS, **attributes)


def target(name="_contrib_MultiBoxTarget", **attributes):
    return Op(name, ANCHORS, LABELS, (3, 4, 30), **attributes)


def prior(name="_contrib_MultiBoxPrior", **attributes):
    return Op(name, (2, 1, 3, 5), **attributes)


def proposal(name, batch, **attributes):
    info = Given([[48, 56, 1], [35, 41, 1.5]][:batch])
    settings = {"feature_stride": 8, "scales": (1, 2.5), "rpn_min_size": 4} | attributes
    scores, offsets = Uniform((batch, 12, 6, 7), 0, 1), (batch, 24, 6, 7)
    return Op(name, scores, offsets, info, **settings).using(**SINGLE)


ANCHORS, LABELS = given(boxes(1, 30)), labels()
REGIONS = [[0, 1.3, 2.1, 9.6, 8.2], [1, 4, 4, 4.7, 5.2], [1, -6, -5, 19, 16], [0, 5, 1, 11, 7]]

CASES = [
    box_nms(rows(2, 30)),
    box_nms(rows(30), overlap_thresh=0.2, valid_thresh=0.3),
    box_nms(rows(2, 2, 20), id_index=0, overlap_thresh=0.3),
    box_nms(rows(2, 30), id_index=0, background_id=1, force_suppress=True, topk=9),
    box_nms(rows(2, 30)[..., [2, 3, 4, 5, 1, 0]], coord_start=0, score_index=4, id_index=5),
    box_nms(rows(2, 5), topk=0),
    box_nms(rows(2, 5), valid_thresh=2),
    box_nms(rows(2, 30), in_format="center", out_format="center", overlap_thresh=0.2),
    box_nms(rows(2, 30), in_format="center"),
    box_nms(rows(2, 30) - [0, 0, 0.1, 0, 0, 0], out_format="center"),
    Op("_contrib_box_iou", given(boxes(2, 3), True), given(boxes(5), True)),
    Op("_contrib_box_iou", given(boxes(4)), given(boxes(2, 3)), format="center"),
    *[
        Op("_contrib_bipartite_matching", data, **attributes)
        for data, attributes in [
            ((2, 4, 6), {"threshold": 0.4}),
            ((6, 4), {"threshold": -0.3, "is_ascend": True}),
            ((2, 5, 5), {"threshold": -1, "topk": 2}),
            (Whole((3, 5, 5), 0, 3), {"threshold": 0}),
        ]
    ],
    Op(
        "_contrib_box_encode",
        *[Whole((2, 6), -1, 2), Whole((2, 6), 0, 3), given(boxes(2, 6)), given(boxes(2, 3))],
        *[(4,), Uniform((4,), 0.5, 1)],
    ),
    Op("_contrib_box_decode", (2, 30, 4), ANCHORS),
    Op("_contrib_box_decode", (2, 30, 4), ANCHORS, format="corner", clip=0.2),
    Op("_contrib_box_decode", (2, 30, 4), ANCHORS, std0=0.1, std1=0.2, std2=0.3, std3=0.4),
    prior().using(**SINGLE),
    prior(sizes=(0.2, 0.7), ratios=(2, 1, 0.3), clip=True).using(**SINGLE),
    prior(sizes=(0.3,), steps=(0.2, 0.1), offsets=(0.1, 0.7)).using(**SINGLE),
    prior("MultiBoxPrior").using(oracle=prior(), **SINGLE),
    *[
        detection(**attributes).using(**SINGLE)
        for attributes in [
            {},
            {"threshold": 0.7, "clip": False, "nms_threshold": 0.2},
            {"force_suppress": True, "variances": (0.3, 0.2, 0.1, 0.4), "background_id": 2},
            {"nms_topk": 7, "threshold": 0.6, "nms_threshold": 0.3},
            {"nms_threshold": -1, "threshold": 0.7},
            {"threshold": 2},
        ]
    ],
    detection("MultiBoxDetection").using(oracle=detection(), **SINGLE),
    *[
        target(**attributes).using(**SINGLE)
        for attributes in [
            {},
            {"overlap_threshold": 0.3, "variances": (0.3, 0.2, 0.1, 0.4), "ignore_label": -3},
            {"overlap_threshold": 0, "negative_mining_ratio": 2.5},
            {"negative_mining_ratio": 0.7, "negative_mining_thresh": 0.4},
            {"negative_mining_ratio": 1, "minimum_negative_samples": 20},
        ]
    ],
    target("MultiBoxTarget").using(oracle=target(), **SINGLE),
    *[
        Op("_contrib_ROIAlign", (2, 12, 5, 6), Given(REGIONS), **settings | attributes).using(
            **WIDE
        )
        for settings in [{"pooled_size": (2, 3), "spatial_scale": 0.5}]
        for attributes in [
            {},
            {"aligned": True},
            {"sample_ratio": 2},
            {"sample_ratio": 3, "aligned": True, "spatial_scale": 0.3},
            {"position_sensitive": True},
        ]
    ],
    *[
        Op(
            "ROIPooling", (2, 3, 9, 10), Given(regions), pooled_size=size, spatial_scale=scale
        ).using(**WIDE)
        for regions in [[*REGIONS, [-1, 0, 0, 4, 4], [2, 0, 0, 4, 4]]]
        for size, scale in [((2, 3), 1), ((7, 7), 0.5), ((1, 1), 0.3)]
    ],
    *[
        Op("_contrib_PSROIPooling", (2, 18, 9, 10), Given(REGIONS), **attributes).using(**WIDE)
        for attributes in [
            {"spatial_scale": 1, "output_dim": 2, "pooled_size": 3},
            {"spatial_scale": 0.5, "output_dim": 2, "pooled_size": 5, "group_size": 3},
            {"spatial_scale": 0.25, "output_dim": 18, "pooled_size": 2, "group_size": 1},
        ]
    ],
    proposal("_contrib_Proposal", 1, rpn_post_nms_top_n=20),
    proposal("_contrib_Proposal", 1, rpn_pre_nms_top_n=15, rpn_post_nms_top_n=40, threshold=0.3),
    proposal("_contrib_Proposal", 1, iou_loss=True, output_score=True, rpn_pre_nms_top_n=-1),
    proposal("_contrib_MultiProposal", 2, output_score=True, ratios=(0.3, 1, 1.7)),
]
