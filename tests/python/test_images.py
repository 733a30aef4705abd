import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import glueball as gb

MODES = {"rgb": "RGB", "grey": "L", "rgba": "RGBA", "grey_alpha": "LA"}
FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def picture(mode):
    if mode in ("RGBA", "LA", "CMYK"):
        return Image.frombytes(mode, (29, 19), noise(19, 29, len(mode)).tobytes())
    return Image.fromarray(noise(19, 29, 3)).convert(mode)


def encoded(image, kind, **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def by_pillow(contents, mode="RGB"):
    return np.atleast_3d(Image.open(io.BytesIO(contents)).convert("RGBA").convert(mode))


def png(width, height, depth, colour_type, rows, interlace=0):
    """A PNG of the kinds that Pillow does not write."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlace)
    data = zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in [(b"IHDR", header), (b"IDAT", data), (b"IEND", b"")]
    )


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual.numpy(), expected, strict=True)


@pytest.mark.parametrize(
    ("kind", "mode", "options", "stored"),
    [
        ("PNG", "RGB", {}, "RGB"),
        ("PNG", "RGBA", {}, "RGBA"),
        ("PNG", "L", {}, "L"),
        ("PNG", "L", {"transparency": 128}, "LA"),
        ("PNG", "LA", {}, "LA"),
        ("PNG", "1", {}, "L"),
        ("PNG", "P", {}, "RGB"),
        ("PNG", "P", {"transparency": bytes(range(200))}, "RGBA"),
        ("JPEG", "RGB", {}, "RGB"),
        ("JPEG", "RGB", {"subsampling": 0, "quality": 95}, "RGB"),
        ("JPEG", "RGB", {"progressive": True}, "RGB"),
        ("JPEG", "RGB", {"keep_rgb": True}, "RGB"),
        ("JPEG", "RGB", {"restart_marker_blocks": 1}, "RGB"),
        ("JPEG", "L", {}, "L"),
        ("JPEG", "CMYK", {}, "RGB"),
    ],
)
def test_each_kind_of_file_decodes_as_in_pillow(kind, mode, options, stored):
    contents = encoded(picture(mode), kind, **options)
    for ours, theirs in {**MODES, "stored": stored}.items():
        assert_same(gb.data.decode_image(contents, mode=ours), by_pillow(contents, theirs))
    wide = gb.data.decode_image(contents, mode="rgba", dtype="uint16")
    assert_same(wide, by_pillow(contents, "RGBA").astype(np.uint16) * 257)


def test_ycck_decodes_as_in_pillow():
    cmyk = encoded(picture("CMYK"), "JPEG")
    ycck = bytearray(cmyk)
    ycck[cmyk.index(b"Adobe") + 11] = 2
    assert not np.array_equal(by_pillow(ycck), by_pillow(cmyk))
    assert_same(gb.data.decode_image(bytes(ycck)), by_pillow(ycck))


@pytest.mark.parametrize(("colour_type", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_sixteen_bits_are_kept_or_cut_to_the_high_eight(colour_type, channels):
    samples = noise(5, 7, channels, dtype=np.uint16)
    contents = png(7, 5, 16, colour_type, [row.astype(">u2").tobytes() for row in samples])
    assert_same(gb.data.decode_image(contents, mode="stored", dtype="uint16"), samples)
    assert_same(gb.data.decode_image(contents, mode="stored"), (samples >> 8).astype(np.uint8))


def test_an_interlaced_png_decodes():
    x = noise(9, 11, 3)
    passes = [x[::8, ::8], x[::8, 4::8], x[4::8, ::4], x[::4, 2::4], x[2::4, ::2], x[::2, 1::2]]
    rows = [row.tobytes() for part in [*passes, x[1::2]] for row in part]
    assert_same(gb.data.decode_image(png(11, 9, 8, 2, rows, interlace=1)), x)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("endian", ["<", ">"])
def test_exif_turns_the_image_upright(kind, endian):
    for orientation in range(10):
        exif = Image.Exif()
        exif.endian = endian
        exif.update({0x010F: "maker", 0x0112: orientation})
        contents = encoded(picture("RGB"), kind, exif=exif)
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(contents)))
        assert_same(gb.data.decode_image(contents), np.asarray(upright))
        assert_same(gb.data.decode_image(contents, upright=False), by_pillow(contents))


def test_harmless_faults_of_a_jpeg_are_passed_over():
    clean = encoded(picture("RGB"), "JPEG")
    for contents in [
        encoded(picture("RGB"), "JPEG", exif=b"Exif\0\0MM\0*\xff\xff\xff\xff"),
        clean.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
        clean + b"a video that a phone appended",
    ]:
        assert_same(gb.data.decode_image(contents), by_pillow(clean))


def test_the_contents_tell_the_format(tmp_path):
    picture("RGB").save(tmp_path / "really-a-png.jpg", "PNG")
    assert_same(gb.data.load_image(tmp_path / "really-a-png.jpg"), noise(19, 29, 3))


@pytest.mark.parametrize(
    ("kind", "options"), [("PNG", {}), ("JPEG", {}), ("JPEG", {"progressive": True})]
)
def test_a_truncated_file_is_named(tmp_path, kind, options):
    contents = encoded(picture("RGB"), kind, **options)
    for length in range(8, len(contents) - 20, 37):
        (tmp_path / "cut").write_bytes(contents[:length])
        with pytest.raises(gb.errors.FormatError, match=f"cut: the {kind} is truncated"):
            gb.data.load_image(tmp_path / "cut")


def test_bad_files_and_options_are_refused(tmp_path):
    good = encoded(picture("RGB"), "PNG")
    jpeg = encoded(picture("RGB"), "JPEG")
    for contents, message in [
        (b"", "empty"),
        (encoded(picture("RGB"), "GIF"), "neither a JPEG nor a PNG"),
        (good[:100] + bytes(8) + good[108:], "cannot decode the PNG"),
        (jpeg[:-100] + b"\xff\xd9", "cannot decode the JPEG"),
        (png(10**6, 10**6, 8, 2, []), "over max_pixels"),
        (png(2**31 - 1, 2**31 - 1, 8, 2, []), "cannot decode the PNG"),
    ]:
        with pytest.raises(gb.errors.FormatError, match=message):
            gb.data.decode_image(contents)
    for contents in [good, jpeg]:
        assert gb.data.decode_image(contents, max_pixels=19 * 29).shape == (19, 29, 3)
        with pytest.raises(ValueError, match="29 wide and 19 high"):
            gb.data.decode_image(contents, max_pixels=19 * 29 - 1)
    with pytest.raises(OSError, match=r"absent\.png"):
        gb.data.load_image(tmp_path / "absent.png")
    with pytest.raises(TypeError, match="uint8 or uint16"):
        gb.data.decode_image(good, dtype="float32")


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("size", [(7, 11), (50, 64), (5, 70), (19, 8), (19, 29), (1, 1)])
def test_resize_agrees_with_pillow(name, size):
    x = noise(19, 29, 3)
    planes = [Image.fromarray(x[..., c].astype(np.float32)) for c in range(3)]
    exact = np.dstack([plane.resize(size[::-1], FILTERS[name]) for plane in planes])
    resized = gb.data.resize(x.astype(np.float32), *size, filter=name).numpy()
    np.testing.assert_allclose(resized, exact, rtol=0, atol=1e-3, strict=True)
    for dtype in [np.uint8, np.uint16]:
        rounded = gb.data.resize(x.astype(dtype), *size, filter=name).numpy()
        assert rounded.dtype == dtype
        assert np.abs(rounded - exact.clip(0, np.iinfo(dtype).max)).max() <= 0.501


@pytest.mark.parametrize("size", [(7, 11), (41, 63)])
def test_nearest_agrees_with_pillow(size):
    expected = picture("RGB").resize(size[::-1], Image.Resampling.NEAREST)
    assert_same(gb.data.resize(noise(19, 29, 3), *size, filter="nearest"), np.asarray(expected))


def test_the_shorter_side_and_the_crop():
    x = noise(19, 29, 3)
    assert_same(gb.data.resize_shorter_side(x, 10), gb.data.resize(x, 10, 15).numpy())
    assert gb.data.resize_shorter_side(x.swapaxes(0, 1), 10).shape == (15, 10, 3)
    assert_same(gb.data.center_crop(x, 10, 9), x[4:14, 10:19])
    with pytest.raises(ValueError, match="resize it first"):
        gb.data.center_crop(x, 20, 9)
    with pytest.raises(ValueError, match="each side must be from 1"):
        gb.data.resize(x, 0, 9)
    with pytest.raises(ValueError, match=r"\(height, width, channels\), not \(19, 29\)"):
        gb.data.resize(x[..., 0], 9, 9)
