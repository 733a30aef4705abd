import gzip
import os
import resource
import struct

import numpy as np
import pytest
from PIL import Image

import glueball as gb
from glueball import data
from glueball.errors import FormatError

MAGIC = struct.pack("<I", 0xCED7230A)
RECORDS = [b"", b"abcde", MAGIC, b"1234" + MAGIC + MAGIC + b"x", b"1" + MAGIC]


def part(flag, payload):
    padding = bytes(-len(payload) % 4)
    return MAGIC + struct.pack("<I", flag << 29 | len(payload)) + payload + padding


STORED = [
    part(0, b""),
    part(0, b"abcde"),
    part(1, b"") + part(3, b""),
    part(1, b"1234") + part(2, b"") + part(3, b"x"),
    part(0, b"1" + MAGIC),
]
OFFSETS = [0, 8, 24, 40, 72]
INDEX = "".join(f"{9 - i}\t{offset}\n" for i, offset in enumerate(OFFSETS))


@pytest.fixture
def rec(tmp_path):
    (tmp_path / "é 1.rec").write_bytes(b"".join(STORED))
    return tmp_path / "é 1.rec"


def shade(value):
    return np.full((2, 3, 3), value, np.uint8)


def shades_and_labels(dataset):
    return [(image[0, 0, 0].item(), label.tolist()) for image, label in dataset]


def test_records_are_written_as_the_format_says(tmp_path):
    with data.RecordWriter(tmp_path / "a.rec") as writer:
        for i, record in enumerate(RECORDS):
            writer.write(record, 9 - i)
        with pytest.raises(KeyError, match="already has the key 9"):
            writer.write(b"", 9)
    assert (tmp_path / "a.rec").read_bytes() == b"".join(STORED)
    assert (tmp_path / "a.idx").read_text() == INDEX
    with pytest.raises(gb.Error, match="closed"):
        writer.write(b"")


def test_a_failed_writer_leaves_the_old_file(rec):
    def write_twice():
        with data.RecordWriter(rec) as writer:
            writer.write(b"new", 1)
            writer.write(b"again", 1)

    with pytest.raises(KeyError):
        write_twice()
    data.RecordWriter(rec).write(b"never closed")
    assert os.listdir(rec.parent) == [rec.name]
    assert list(data.RecordReader(rec)) == list(data.RecordFile(rec)) == RECORDS


@pytest.mark.parametrize(
    "text",
    [
        INDEX,
        INDEX.replace("\n", "\r\n"),
        INDEX.replace("\n", "\r"),
        INDEX.replace("\t", "  "),
        "\ufeff" + INDEX,
        INDEX + " \n\n",
        INDEX.rstrip(),
    ],
)
def test_an_index_as_editors_save_it(rec, text):
    rec.with_suffix(".idx").write_bytes(text.encode())
    file = data.RecordFile(rec)
    assert (file.keys, list(file), file.read(6)) == ([9, 8, 7, 6, 5], RECORDS, RECORDS[3])
    with pytest.raises(KeyError, match="no record has the key 4"):
        file.read(4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\t0\r\n1\n", "line 2 is not"),
        ("0\t-8", "line 1 is not"),
        ("0\t999", "truncated"),
        ("0\t0\n0\t8", "key 0 is there twice"),
        ("0\t4", "no record starts at byte 4"),
        ("0\t32", "no record starts at byte 32"),
        ("", "index is empty"),
    ],
)
def test_a_wrong_index_is_named(rec, text, message):
    rec.with_suffix(".idx").write_text(text)
    with pytest.raises(FormatError, match=f"é 1.*{message}"):
        list(data.RecordFile(rec))


def test_no_truncation_gives_a_wrong_record(rec):
    # Only padding may be missing.
    whole = {0: 0, 8: 1, 40: 3} | dict.fromkeys(range(21, 25), 2) | dict.fromkeys(range(69, 73), 4)
    for length in range(85):
        rec.write_bytes(b"".join(STORED)[:length])
        if length in whole:
            assert list(data.RecordReader(rec)) == RECORDS[: whole[length]]
        else:
            with pytest.raises(FormatError, match="truncated"):
                list(data.RecordReader(rec))


def test_headers():
    one = struct.pack("<IfQQ", 0, 2.5, 7, 8) + b"x"
    several = struct.pack("<IfQQ2f", 2, 0, 7, 8, 1, 2) + b"x"
    for label, record in [(2.5, one), ([1, 2], several)]:
        assert data.pack_record(data.RecordHeader(label, 7, 8), b"x") == record
        header, payload = data.unpack_record(record)
        assert (header.label, header.id, header.id2, payload) == (label, 7, 8, b"x")
    with pytest.raises(FormatError, match="declares 4294967295 labels"):
        data.unpack_record(b"\xff" * 30)


def write_images(path, rows):
    """A row is a key, a label, and a shade or None."""
    with data.RecordWriter(path) as writer:
        for key, label, value in rows:
            payload = b"" if value is None else data.encode_png(shade(value))
            writer.write(data.pack_record(data.RecordHeader(label, key), payload), key)
    return path


def test_image_records(rec):
    write_images(rec, [(0, 3, 10), (1, [1, 2.5], 20), (7, 4, None)])
    images = data.ImageRecords(rec)
    assert (images[0][1].item(), images[0][1].dtype) == (3, gb.int64)
    assert data.ImageRecords(rec, labels="stored")[1][1].tolist() == [1, 2.5]
    with pytest.raises(ValueError, match="record 1: it has 2 labels"):
        images[1]
    with pytest.raises(FormatError, match=r"1\.rec: record 7"):
        images[2]


@pytest.mark.parametrize("last", [2, 2**24])
def test_a_face_set_gives_only_its_images(rec, last):
    # The larger bound is not a float32.
    rows = [(1, [5, 1], 10), (last, 6, 20), (0, [last + 1, last + 2], None)]
    write_images(rec, [*rows, (last + 1, [1, 3], None)])
    assert shades_and_labels(data.ImageRecords(rec)) == [(10, 5), (20, 6)]
    rec.with_suffix(".idx").unlink()
    assert shades_and_labels(data.ImageRecords(rec)) == [(10, 5), (20, 6)]


def test_a_face_set_opens_whatever_its_bound(rec):
    write_images(rec, [(0, [2**61, 2**61], None), (1, 5, 10)])
    assert shades_and_labels(data.ImageRecords(rec)) == [(10, 5)]


def test_a_folder_as_people_have_it(tmp_path):
    root = tmp_path / "root"
    names = ["Zebra/10.PNG", "Zebra/2.png", "ant/z.Png", "ant/deep/er/a.png", "猫/é.png"]
    for value, name in enumerate([*names, "../elsewhere/b.png", "__MACOSX/ant/c.png"]):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(shade(value)).save(root / name)
    for name in [".DS_Store", "ant/._z.png", "ant/Thumbs.db", "ant/notes.txt", "README"]:
        (root / name).write_bytes(b"junk")
    (root / "猫/more").symlink_to("../../elsewhere")
    (root / "ant/loop").symlink_to("..")
    images = data.ImageFolder(root)
    assert images.classes == ["Zebra", "ant", "猫"]
    assert shades_and_labels(images) == [(0, 0), (1, 0), (2, 1), (3, 1), (4, 2), (5, 2)]
    assert images.items[4] == (str(root / "猫/é.png"), 2)
    assert images.ignored == [str(root / name) for name in ["README", "ant/notes.txt", "ant/loop"]]
    chosen = data.ImageFolder(root, classes=["猫", "bee", "ant", "Zebra"], mode="grey")
    assert (chosen[0][0].shape, chosen[0][1].item()) == ((2, 3, 1), 3)
    with pytest.raises(ValueError, match="Zebra: this folder is none of"):
        data.ImageFolder(root, classes=["ant"])
    with pytest.raises(ValueError, match="no images in folders of classes"):
        data.ImageFolder(root / "Zebra")
    (root / "bee").mkdir()
    with pytest.raises(ValueError, match="bee: this class has no images"):
        data.ImageFolder(root)
    with pytest.raises(OSError, match="absent: cannot list"):
        data.ImageFolder(root / "absent")


def test_bad_images_are_named_or_skipped_and_counted(tmp_path):
    (tmp_path / "a").mkdir()
    Image.fromarray(shade(1)).save(tmp_path / "a/0.bmp")
    (tmp_path / "a/1.jpg").symlink_to("gone.jpg")
    Image.fromarray(shade(1)).save(tmp_path / "a/2.png")
    images = data.ImageFolder(tmp_path)
    with pytest.raises(FormatError, match=r"0\.bmp: this is neither"):
        list(data.DataLoader(images, 3))
    loader = data.DataLoader(images, 3, skip_bad_samples=True)
    assert [len(labels) for _, labels in loader] == [1]
    assert len(loader.skipped) == 2


def test_names_need_not_be_utf8(tmp_path):
    name = os.fsdecode(b"caf\xe9")
    (tmp_path / name).mkdir()
    data.save_image(tmp_path / name / f"{name}.png", shade(5))
    images = data.ImageFolder(tmp_path, classes=["other", *data.ImageFolder(tmp_path).classes])
    assert (images.classes, shades_and_labels(images)) == (["other", name], [(5, 1)])


def test_a_full_disk_leaves_no_half_of_a_record(rec):
    writer = data.RecordWriter(rec)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="cannot write"):
            writer.write(bytes(100_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with pytest.raises(gb.Error, match="nothing was written"):
        writer.close()
    assert (os.listdir(rec.parent), list(data.RecordReader(rec))) == ([rec.name], RECORDS)


def test_mnist(tmp_path):
    pixels = struct.pack(">4I", 0x803, 2, 1, 2) + bytes([1, 2, 3, 4])
    (tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(pixels))
    (tmp_path / "t10k-labels.idx1-ubyte").write_bytes(struct.pack(">2I2B", 0x801, 2, 7, 9))
    image, label = data.mnist(tmp_path, train=False)[1]
    assert (image.tolist(), label.item(), label.dtype) == ([[[3], [4]]], 9, gb.int64)
    with pytest.raises(OSError, match="cannot find train-images-idx3-ubyte"):
        data.mnist(tmp_path)
    (tmp_path / "t10k-labels.idx1-ubyte").write_bytes(struct.pack(">2IB", 0x801, 1, 7))
    with pytest.raises(FormatError, match="the 2 images"):
        data.mnist(tmp_path, train=False)


def test_cifar(tmp_path):
    planes = np.random.default_rng(0).integers(0, 256, (3, 32, 32), np.uint8)
    (tmp_path / "cifar-10-batches-bin").mkdir()
    for i in range(1, 6):
        record = bytes([i]) + planes.tobytes()
        (tmp_path / f"cifar-10-batches-bin/data_batch_{i}.bin").write_bytes(record)
    images, labels = data.cifar10(tmp_path).arrays
    assert labels.tolist() == [1, 2, 3, 4, 5]
    np.testing.assert_array_equal(images[4], planes.transpose(1, 2, 0))
    (tmp_path / "train.bin").write_bytes(bytes([19, 99]) + planes.tobytes())
    assert [data.cifar100(tmp_path, coarse=c)[0][1].item() for c in (True, False)] == [19, 99]
    for contents, message in [(record[:-1], "truncated"), (b"\x80" + record[1:], "label 128")]:
        (tmp_path / "test_batch.bin").write_bytes(contents)
        with pytest.raises(FormatError, match=f"test_batch.bin: .*{message}"):
            data.cifar10(tmp_path, train=False)
