import numpy as np
import pytest
from PIL import Image

import glueball as gb
import glueball.mxnet as mx
from glueball.mxnet import image, nd, recordio

PICTURE = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)


def picture(dtype="uint8"):
    return nd.array(PICTURE, dtype=dtype)


def test_the_usual_steps_crop_cast_and_normalise():
    steps = image.SequentialAug(
        image.CreateAugmenter((3, 2, 4), mean=True, std=np.array([2, 4, 8]))
    )
    expected = (PICTURE[2:4, 2:6] - [123.68, 116.28, 103.53]) / [2, 4, 8]
    np.testing.assert_allclose(steps(picture()).asnumpy(), expected, atol=1e-5)


def test_every_random_step_follows_the_seed():
    amounts = dict.fromkeys(("brightness", "contrast", "saturation", "hue", "pca_noise"), 0.2)
    steps = image.CreateAugmenter((3, 2, 4), 5, True, True, True, rand_gray=0.5, **amounts)

    def drawn(seed):
        mx.random.seed(seed)
        return image.RandomOrderAug([image.SequentialAug(steps)])(picture()).asnumpy()

    assert drawn(0).shape == (2, 4, 3)
    assert np.array_equal(drawn(0), drawn(0))
    assert not np.array_equal(drawn(0), drawn(1))


def test_settings_are_attributes_that_can_change():
    flip = image.HorizontalFlipAug(p=1)
    assert isinstance(flip, image.Augmenter)
    assert flip.dumps() == '["horizontalflipaug", {"p": 1}]'
    assert np.array_equal(flip(picture()).asnumpy(), PICTURE[:, ::-1])
    flip.p = 0
    assert np.array_equal(flip(picture()).asnumpy(), PICTURE)
    assert image.ForceResizeAug((3, 5))(picture()).shape == (5, 3, 3)


def test_grey_is_the_luminance_and_lighting_follows_a_column():
    grey = image.RandomGrayAug(1)(picture("float32")).asnumpy()
    np.testing.assert_allclose(grey[..., 2], PICTURE @ [0.21, 0.72, 0.07], rtol=1e-6)
    columns = np.array([[1, 0, 0], [2, 0, 0], [0, 0, 0]])
    shift = image.LightingAug(1, np.ones(3), columns)(nd.zeros((1, 1, 3))).asnumpy().ravel()
    assert shift[0] != 0
    assert shift.tolist() == [shift[0], 2 * shift[0], 0]


@pytest.fixture(params=["imglist", "path_imglist", "path_imgrec"])
def source(request, tmp_path):
    """Five images whose pixels are ten times their labels."""
    writer = recordio.MXRecordIO(tmp_path / "a.rec", "w")
    for label in range(5):
        Image.new("RGB", (2, 2), (10 * label,) * 3).save(tmp_path / f"{label} é.png")
        contents = (tmp_path / f"{label} é.png").read_bytes()
        writer.write(recordio.pack((0, label, label, 0), contents))
    writer.close()
    lines = "".join(f"{label}\t{label}.0\t{label} é.png\n" for label in range(5))
    (tmp_path / "a.lst").write_text(lines + "\n", "utf-8-sig", newline="\r\n")
    sources = {
        "imglist": [[label, f"{label} é.png"] for label in range(5)],
        "path_imglist": tmp_path / "a.lst",
        "path_imgrec": tmp_path / "a.rec",
    }
    return {request.param: sources[request.param], "path_root": tmp_path}


# The labels and the pad of each batch in two epochs, as MXNet 1.9.1 gives them.
@pytest.mark.parametrize(
    ("handle", "expected"),
    [
        ("pad", [([0, 1, 2], 0), ([3, 4, 0], 1)] * 2),
        ("discard", [([0, 1, 2], 0)] * 2),
        ("roll_over", [([0, 1, 2], 0), ([3, 4, 0], 1), ([1, 2, 3], 0)]),
    ],
)
def test_image_iter_ends_an_epoch_as_asked(source, handle, expected):
    iterator, found = image.ImageIter(3, (3, 2, 2), last_batch_handle=handle, **source), []
    for _ in range(2):
        for batch in iterator:
            labels = batch.label[0].asnumpy()
            assert np.array_equal(batch.data[0].asnumpy()[:, 2, 1, 1], 10 * labels)
            found.append((labels.tolist(), batch.pad))
        iterator.reset()
    assert found == expected


def test_image_iter_names_a_shape_that_does_not_fit(source):
    with pytest.raises(gb.Error, match=r"shape \(3, 2, 2\).*data_shape is \(3, 4, 4\)"):
        image.ImageIter(3, (3, 4, 4), aug_list=[], **source).next()


def test_image_iter_warns_of_options_that_aug_list_replaces(source):
    with pytest.warns(UserWarning, match="'rand_crop' does nothing"):
        image.ImageIter(3, (3, 2, 2), aug_list=[], rand_crop=True, **source)


def test_two_lists_that_were_joined_lose_no_image_in_silence(tmp_path):
    (tmp_path / "a.lst").write_text("0\t0\ta.png\n1\t0\tb.png\n0\t1\tc.png\n")
    with pytest.raises(ValueError, match="the number 0 starts two lines"):
        image.ImageIter(1, (3, 2, 2), path_imglist=tmp_path / "a.lst")


def test_an_empty_index_is_only_for_an_empty_file(tmp_path):
    index, records = tmp_path / "a.idx", tmp_path / "a.rec"
    recordio.MXIndexedRecordIO(index, records, "w").close()
    assert recordio.MXIndexedRecordIO(index, records, "r").keys == []
    writer = recordio.MXRecordIO(records, "w")
    writer.write(b"record")
    writer.close()
    with pytest.raises(ValueError, match="the index is empty"):
        recordio.MXIndexedRecordIO(index, records, "r")
