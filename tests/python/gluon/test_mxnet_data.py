import gzip
import struct

import numpy as np
import pytest
from PIL import Image

import glueball as gb
import glueball.mxnet as mx
from glueball.mxnet import nd, recordio
from glueball.mxnet.gluon import data
from glueball.mxnet.gluon.data import vision
from glueball.mxnet.gluon.data.vision import transforms

PICTURE = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)


def lists(loader):
    return [batch.asnumpy().tolist() for batch in loader]


def test_datasets_are_cut_and_transformed():
    numbers = data.SimpleDataset(range(7))
    assert [list(numbers.shard(3, index)) for index in range(3)] == [[0, 1, 2], [3, 4], [5, 6]]
    assert list(numbers.filter(lambda n: n % 2).take(2)) == [1, 3]
    assert list(numbers.sample(data.SequentialSampler(2, start=4)).take(9)) == [4, 5]
    pairs = data.ArrayDataset([1, 2], "ab")
    assert list(pairs.transform_first(lambda n: -n)) == [(-1, "a"), (-2, "b")]
    assert list(pairs.transform(lambda n, text: n * text, lazy=False)) == ["a", "bb"]
    with pytest.raises(gb.Error, match=r"\[2, 1\]"):
        data.ArrayDataset([1, 2], [3])


@pytest.mark.parametrize(
    ("last_batch", "first", "second"),
    [
        ("keep", [[0, 1], [2]], [[0, 1], [2]]),
        ("discard", [[0, 1]], [[0, 1]]),
        ("rollover", [[0, 1]], [[2, 0], [1, 2]]),
    ],
)
def test_the_last_batch(last_batch, first, second):
    loader = data.DataLoader(range(3), 2, last_batch=last_batch)
    for expected in first, second:
        assert (len(loader), lists(loader)) == (len(expected), expected)


def test_batches_keep_dtypes_and_vectors_stay_vectors():
    samples = data.ArrayDataset(nd.ones((3, 2)), nd.arange(3), np.ones(3), [1, 2, 3])
    (batch,) = data.DataLoader(samples, 3)
    assert [field.shape for field in batch] == [(3, 2), (3,), (3,), (3,)]
    assert [field.dtype for field in batch] == [np.float32, np.float32, np.float64, np.int64]
    assert list(data.DataLoader([], 3)) == []


def test_batchify_gets_the_samples_as_they_are():
    samples = [(np.ones(1), 2, "x"), {"a": nd.ones(1)}]
    (batch,) = data.DataLoader(samples, 2, batchify_fn=tuple, num_workers=1)
    assert all(got is given for got, given in zip(batch, samples, strict=True))


def test_shuffling_has_mxnets_order_and_loops_may_overlap():
    np.random.seed(0)
    assert lists(data.DataLoader(range(10), 10, shuffle=True)) == [[2, 8, 4, 9, 1, 6, 7, 3, 0, 5]]
    loader = data.DataLoader(range(2), 1)
    assert len([(a, b) for a in loader for b in loader]) == 4


def test_workers_change_no_draw_and_follow_the_mode():
    noisy = data.SimpleDataset(range(6)).transform(lambda _: nd.random.uniform())
    epochs = []
    for workers in 0, 2:
        mx.random.seed(1)
        loader = data.DataLoader(noisy, 2, num_workers=workers)
        epochs.append((lists(loader), lists(loader)))
    assert epochs[0] == epochs[1]
    assert epochs[0][0] != epochs[0][1]
    with mx.util.np_shape(), mx.util.np_array():
        assert {type(batch) for batch in loader} == {mx.np.ndarray}


def test_a_workers_error_reaches_the_loop():
    broken = data.SimpleDataset([1, 0]).transform(lambda n: 1 // n)
    with pytest.raises(ZeroDivisionError):
        list(data.DataLoader(broken, 1, num_workers=2))


def test_mnist_is_read_from_its_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MXNET_HOME", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=r"put .*idx3-ubyte.gz.* in .*fashion-mnist"):
        vision.FashionMNIST(train=False)
    folder = tmp_path / "datasets" / "fashion-mnist"
    folder.mkdir(parents=True)
    images = struct.pack(">4I", 2051, 2, 28, 28) + bytes([51] * 784 + [255] * 784)
    (folder / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
    (folder / "t10k-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 2049, 2) + bytes([7, 3]))
    samples = vision.FashionMNIST(train=False).transform_first(transforms.ToTensor())
    ((x, y),) = data.DataLoader(samples, 2)
    assert (x.shape, y.dtype, y.asnumpy().tolist()) == ((2, 1, 28, 28), np.int32, [7, 3])
    assert x.asnumpy()[:, 0, 0, 0].tolist() == pytest.approx([0.2, 1])


def test_cifar100_has_coarse_labels_by_default(tmp_path):
    (tmp_path / "test.bin").write_bytes(bytes([4, 30]) + bytes(3072))
    picture, label = vision.CIFAR100(tmp_path, train=False)[0]
    assert (picture.shape, label) == ((32, 32, 3), 4)
    assert vision.CIFAR100(tmp_path, True, False, lambda _, label: label)[0] == 30


def test_images_come_from_folders_and_records(tmp_path):
    writer = recordio.MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "w")
    for label, name in enumerate(["cat", "dog"]):
        (tmp_path / name).mkdir()
        Image.fromarray(PICTURE).save(tmp_path / name / "1.png")
        writer.write_idx(label, recordio.pack_img((0, label, 0, 0), PICTURE[..., ::-1], 3, ".png"))
    writer.close()
    folder = vision.ImageFolderDataset(tmp_path)
    assert folder.synsets == ["cat", "dog"]
    for samples in folder, vision.ImageRecordDataset(tmp_path / "a.rec"):
        ((x, y),) = data.DataLoader(samples, 2)
        assert np.array_equal(x.asnumpy(), [PICTURE, PICTURE])
        assert y.asnumpy().tolist() == [0, 1]


def test_fixed_transforms():
    steps = [transforms.CenterCrop((4, 2)), transforms.ToTensor(), transforms.Normalize(0.5, 0.25)]
    picture = nd.array(PICTURE, dtype="uint8")
    expected = (PICTURE[2:4, 2:6].transpose(2, 0, 1) / 255 - 0.5) / 0.25
    np.testing.assert_allclose(transforms.Compose(steps)(picture).asnumpy(), expected, atol=1e-6)
    for interpolation in 1, 2:
        assert transforms.Resize(3, True, interpolation)(picture).shape == (3, 4, 3)
        assert transforms.Resize((2, 5), False, interpolation)(picture).shape == (5, 2, 3)
    assert np.array_equal(transforms.CropResize(1, 2, 3, 4)(picture).asnumpy(), PICTURE[2:, 1:4])
    assert transforms.Cast("float16")(picture).dtype == np.float16
    with pytest.raises(gb.Error, match="not inside"):
        transforms.CropResize(1, 2, 3, 5)(picture)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_random_transforms(dtype):
    mx.random.seed(0)
    picture = nd.array(PICTURE, dtype=dtype)
    flips = {transforms.RandomFlipLeftRight()(picture).asnumpy().tobytes() for _ in range(20)}
    assert flips == {each.astype(dtype).tobytes() for each in (PICTURE, PICTURE[:, ::-1])}
    grey = nd.full((2, 2, 3), 100, dtype=dtype)
    levels = [transforms.RandomBrightness(0.5)(grey).asnumpy().mean() for _ in range(50)]
    assert 50 <= min(levels) < 70 < 130 < max(levels) <= 150
    steps = transforms.RandomColorJitter(0, 0.5, 0.5, 0.9), transforms.RandomLighting(1)
    for step in *steps, transforms.RandomResizedCrop((8, 6), (0.1, 0.5)):
        changed = transforms.RandomApply(step, 1)(picture)
        assert (changed.shape, changed.dtype) == (picture.shape, picture.dtype)
        assert not np.array_equal(changed.asnumpy(), PICTURE)
        assert transforms.RandomApply(step, 0)(picture) is picture


@pytest.mark.parametrize(("name", "axis"), [("RandomFlipTopBottom", 0), ("RandomFlipLeftRight", 1)])
def test_a_flip_takes_any_three_axes(name, axis):
    flip, x = getattr(transforms, name)(), np.arange(216, dtype=np.float32).reshape(3, 8, 9)
    found = {flip(mx.nd.array(x)).asnumpy().tobytes() for _ in range(40)}
    assert found == {x.tobytes(), np.flip(x, axis).tobytes()}
    with pytest.raises(ValueError, match=rf"{name}: .* not \(8, 9\)"):
        flip(mx.nd.array(x[0]))
