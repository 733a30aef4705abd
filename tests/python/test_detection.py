"""The edges of the operators over boxes, regions and grids. tests/ops/cases/ has their values."""

import numpy as np
import pytest

import glueball as gb

RANDOM = np.random.default_rng(0)
IMAGE = gb.asarray(RANDOM.uniform(1, 2, (2, 3, 4, 5)))
BOXES = gb.asarray([[0.0, 0, 2, 2], [0, 0, 2, 1], [5, 5, 6, 6], [0, 0, 2, 2]])
SCORES = gb.asarray([0.5, 0.9, float("nan"), 0.5])
FIRST = gb.zeros((4,), dtype="int64")
WEIGHT, OFFSETS = gb.ones((2, 3, 1, 2), dtype="float64"), gb.zeros((2, 4, 4, 4))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1, 0, -1, -1]),
        ({"iou_threshold": 0.4}, [1, -1, -1, -1]),
        ({"classes": gb.asarray([0, 0, 0, 1])}, [1, 0, 3, -1]),
        ({"iou_threshold": 1, "candidates": 2}, [1, 0, -1, -1]),
        ({"score_threshold": 0.5, "count": 5}, [1, -1, -1, -1, -1]),
        ({"count": 1}, [1]),
        ({"count": 0}, []),
    ],
)
def test_suppression_keeps_an_overlap_at_the_threshold_and_the_first_of_equals(options, expected):
    assert gb.non_max_suppression(BOXES, SCORES, **options).numpy().tolist() == expected


def test_no_boxes_give_only_padding():
    assert gb.non_max_suppression(BOXES[:0], SCORES[:0], count=2).numpy().tolist() == [-1, -1]
    matches = gb.greedy_match(gb.zeros((2, 0)))
    assert (matches.of_rows.numpy().tolist(), matches.of_columns.shape) == ([-1, -1], (0,))
    assert gb.roi_align(IMAGE, BOXES[:0], FIRST[:0], 2).shape == (0, 3, 2, 2)


@pytest.mark.parametrize("pool", [gb.roi_align, gb.roi_max_pool])
@pytest.mark.parametrize("far", [1e9, 1e30, float("inf"), float("nan")])
def test_a_region_of_any_size_reads_only_the_image(pool, far):
    boxes = gb.asarray([[-far, -far, far, far], [far, far, -far, -far], [0, 0, far, far]])
    pooled = pool(IMAGE, boxes, FIRST[:3], 3).numpy()
    assert ((pooled >= 0) & (pooled <= 2)).all()


@pytest.mark.parametrize("sizes", [(5,), (3, 4), (2, 3, 4)])
def test_the_grid_of_all_centres_gives_the_input_back(sizes):
    x = RANDOM.normal(size=(2, 3, *sizes))
    axes = np.meshgrid(*[(2 * np.arange(n) + 1) / n - 1 for n in sizes], indexing="ij")
    grid = np.stack([np.stack(axes[::-1], -1)] * 2)
    np.testing.assert_allclose(gb.grid_sample(gb.asarray(x), gb.asarray(grid)), x, atol=1e-14)


@pytest.mark.parametrize("sizes", [(7,), (5, 6), (4, 5, 6)])
def test_taps_that_are_not_moved_make_a_plain_convolution(sizes):
    rank = len(sizes)
    x = gb.asarray(RANDOM.normal(size=(2, 4, *sizes)))
    weight = gb.asarray(RANDOM.normal(size=(6, 2, *(3, 2, 1)[:rank])))
    options = {"stride": 2, "padding": 1, "groups": 2}
    plain = gb.convolution(x, weight, **options)
    offsets = gb.zeros((2, rank * weight[0, 0].size, *plain.shape[2:]))
    moved = gb.deformable_convolution(x, weight, offsets, **options)
    np.testing.assert_allclose(moved, plain, atol=1e-13)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: gb.box_iou(BOXES, BOXES[:, :3]), ValueError, r"\(\.\.\., n, 4\), not \(4, 3\)"),
        (lambda: gb.non_max_suppression(BOXES, SCORES[:3]), ValueError, "one for each"),
        (lambda: gb.non_max_suppression(BOXES, SCORES, classes=SCORES), TypeError, "integer"),
        (lambda: gb.non_max_suppression(BOXES, SCORES, candidates=-1), ValueError, "negative"),
        (lambda: gb.greedy_match(SCORES), ValueError, "rows, columns"),
        (lambda: gb.roi_align(IMAGE, BOXES, FIRST + 2, 2), IndexError, "roi_align.* 2"),
        (lambda: gb.roi_align(IMAGE, BOXES, FIRST[:3], 2), ValueError, r"\(4, 4\) and \(3,\)"),
        (lambda: gb.roi_align(IMAGE, BOXES, FIRST, 2, sampling_ratio=-1), ValueError, "from 0"),
        (lambda: gb.roi_max_pool(IMAGE, BOXES, FIRST, (2, 0)), ValueError, "output_size"),
        (lambda: gb.grid_sample(IMAGE, IMAGE), ValueError, r"must be \(2, \.\.\., 2\)"),
        (lambda: gb.grid_sample(IMAGE, IMAGE, padding="wrap"), ValueError, "reflection"),
        (lambda: gb.deformable_convolution(IMAGE, WEIGHT, IMAGE), ValueError, "4 channels"),
        (lambda: gb.deformable_convolution(IMAGE, WEIGHT, OFFSETS, IMAGE), ValueError, "mask"),
        (lambda: gb.deformable_convolution(IMAGE, WEIGHT, OFFSETS, stride=2), ValueError, "place"),
    ],
)
def test_a_mistake_is_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call()
