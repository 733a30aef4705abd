import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import glueball as gb
import glueball.mxnet as mx
from glueball.mxnet import image, nd, recordio

PICTURE = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)
ROW = [0, 200, 40, 255, 10]


def pixels(values):
    return nd.array(values, dtype="uint8")


# As MXNet 1.9.1 resizes ROW to 3 and to 7 pixels.
@pytest.mark.parametrize(
    ("interp", "expected"),
    [
        (0, [[0, 200, 255], [0, 0, 200, 40, 40, 255, 10]]),
        (1, [[67, 40, 92], [0, 114, 154, 40, 194, 150, 10]]),
        (2, [[72, 40, 99], [0, 133, 170, 40, 218, 175, 0]]),
        (3, [[80, 115, 108], [0, 120, 168, 40, 212, 157, 10]]),
        (4, [[85, 40, 111], [0, 151, 159, 40, 211, 191, 0]]),
    ],
)
def test_resizing_is_opencvs(interp, expected):
    row = pixels(ROW).reshape(1, 5, 1)
    for size, values in zip((3, 7), expected, strict=True):
        across = image.imresize(row, size, 1, interp).asnumpy()
        down = image.imresize(row.reshape(5, 1, 1), 1, size, interp).asnumpy()
        assert across.dtype == np.uint8
        assert across.ravel().tolist() == values
        # OpenCV rounds bytes differently down the columns.
        np.testing.assert_allclose(down.ravel(), values, atol=1)


def test_crops_report_their_boxes():
    source = pixels(PICTURE)
    crop, box = image.center_crop(source, (3, 2))
    assert box == (2, 2, 3, 2)
    assert np.array_equal(crop.asnumpy(), PICTURE[2:4, 2:5])
    crop, box = image.center_crop(source, (12, 24))
    assert (crop.shape, box) == ((24, 12, 3), (2, 0, 3, 6))
    mx.random.seed(0)
    corners = set()
    for _ in range(60):
        crop, (x, y, width, height) = image.random_crop(source, (7, 4))
        assert np.array_equal(crop.asnumpy(), PICTURE[y : y + height, x : x + width])
        corners.add((x, y))
    assert corners == {(x, y) for x in range(2) for y in range(3)}
    crop, box = image.random_size_crop(source, (2, 5), (0.25, 0.25), (3, 3))
    assert (crop.shape, box[2:]) == ((5, 2, 3), (6, 2))
    assert image.resize_short(source, 4).shape == (4, 5, 3)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [(0, "991239"), (1, "111233"), (2, "211233"), (3, "231231"), (4, "321232")],
)
def test_borders(kind, expected):
    padded = image.copyMakeBorder(pixels([[[1], [2], [3]]]), 0, 0, 2, 1, kind, values=(9,))
    assert padded.asnumpy().ravel().tolist() == [int(digit) for digit in expected]


def test_rotation_is_anticlockwise_and_zooms():
    square = PICTURE[:, :6].transpose(2, 0, 1) / 255
    turned = image.imrotate(nd.array([square, square]), nd.array([90, 180])).asnumpy()
    np.testing.assert_allclose(turned, [np.rot90(square, k, (1, 2)) for k in (1, 2)], atol=1e-5)
    white = nd.ones((1, 41, 41))
    assert image.random_rotate(white, (40, 50)).asnumpy()[0, 0, 0] == 0
    assert image.imrotate(white, 45, zoom_in=True).asnumpy().min() > 0.999
    assert image.imrotate(white, 45, zoom_out=True).asnumpy().mean() == pytest.approx(0.5, abs=0.03)


def test_files_are_rgb_and_records_are_bgr(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    assert np.array_equal(image.imread(tmp_path / "a.png").asnumpy(), PICTURE)
    assert image.imread(tmp_path / "a.png", 0).shape == (6, 8, 1)
    record = recordio.pack((0, 1, 2, 3), (tmp_path / "a.png").read_bytes())
    assert np.array_equal(recordio.unpack_img(record)[1], PICTURE[..., ::-1])
    assert recordio.unpack_img(record, 0)[1].shape == (6, 8)
    contents = recordio.unpack(recordio.pack_img((0, 1, 2, 3), PICTURE, img_fmt=".png"))[1]
    assert np.array_equal(image.imdecode(contents, to_rgb=0).asnumpy(), PICTURE)
    with pytest.raises(mx.MXNetError):
        image.imdecode(b"no image")


def test_the_orientation_is_ignored_as_in_mxnet(tmp_path):
    turned = Image.Exif()
    turned[0x112] = 6
    Image.fromarray(PICTURE).save(tmp_path / "a.jpg", exif=turned)
    assert image.imread(tmp_path / "a.jpg").shape == PICTURE.shape


def test_headers_have_mxnets_layout():
    assert recordio.pack((0, 4, 5, 6), b"x") == struct.pack("<IfQQ", 0, 4, 5, 6) + b"x"
    several = struct.pack("<IfQQff", 2, 0, 5, 6, 1, 2) + b"x"
    assert recordio.pack(recordio.IRHeader(0, [1, 2], 5, 6), b"x") == several
    header, payload = recordio.unpack(several)
    assert (header.flag, header.label.tolist(), header.id, payload) == (2, [1, 2], 5, b"x")


def test_a_dropped_writer_leaves_its_records_and_no_index(tmp_path):
    writer = recordio.MXRecordIO(tmp_path / "a.rec", "w")
    writer.write(b"one")
    del writer
    assert [path.name for path in tmp_path.iterdir()] == ["a.rec"]
    reader = recordio.MXRecordIO(tmp_path / "a.rec", "r")
    assert [reader.read(), reader.read()] == [b"one", None]
    reader.reset()
    assert reader.read() == b"one"
    with pytest.raises(gb.Error, match="not open"):
        reader.write(b"two")


def test_records_are_read_by_key_from_any_thread(tmp_path):
    paths = tmp_path / "a.idx", tmp_path / "a.rec"
    keys = [f"key {number}" for number in range(200)]
    writer = recordio.MXIndexedRecordIO(*paths, "w", str)
    for key in keys:
        writer.write_idx(key, key.encode())
    writer.close()
    assert paths[0].read_text().startswith("key 0\t0\nkey 1\t16\n")
    paths[0].write_bytes(b"\xef\xbb\xbf" + paths[0].read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    reader = pickle.loads(pickle.dumps(recordio.MXIndexedRecordIO(*paths, "r", str)))
    assert reader.keys == keys
    with ThreadPoolExecutor(4) as pool:
        assert [record.decode() for record in pool.map(reader.read_idx, keys)] == keys


def test_the_record_iterator_crops_normalises_and_wraps_around(tmp_path):
    writer = recordio.MXRecordIO(tmp_path / "a.rec", "w")
    for label in range(4):
        writer.write(recordio.pack_img((0, label, 0, 0), PICTURE[..., ::-1], img_fmt=".png"))
    writer.close()
    options = {"path_imgrec": tmp_path / "a.rec", "data_shape": (3, 2, 4), "batch_size": 3}
    batches = mx.io.ImageRecordIter(**options, mirror=True, mean_r=10, std_b=4, scale=2)
    first, last = batches
    expected = (PICTURE[2:4, 5:1:-1] - [10, 0, 0]) * [2, 2, 0.5]
    assert np.array_equal(first.data[0].asnumpy()[0], expected.transpose(2, 0, 1))
    assert (first.pad, last.pad, last.label[0].asnumpy().tolist()) == (0, 2, [3, 0, 1])
    batches.reset()
    assert next(batches).label[0].asnumpy().tolist() == [2, 3, 0]
    options |= {"shuffle": True, "rand_crop": True, "rand_mirror": True, "pca_noise": 0.1}
    one, other = (next(mx.io.ImageRecordIter(**options, preprocess_threads=n)) for n in (1, 3))
    assert np.array_equal(one.data[0].asnumpy(), other.data[0].asnumpy())
    with pytest.raises(gb.Error, match="random_h=36"):
        mx.io.ImageRecordIter(**options, random_h=36)
