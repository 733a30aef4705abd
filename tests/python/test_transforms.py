import colorsys
import io
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageEnhance

import glueball as gb
from glueball.data import transforms


@pytest.fixture(autouse=True)
def seeded():
    gb.random.seed(0)


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def places(height, width):
    """An image whose pixels hold their own row and column."""
    return np.moveaxis(np.indices((height, width), np.float32), 0, -1)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize(
    ("old", "new"), [((40, 53), (17, 23)), ((3, 2), (5, 3)), ((2, 90), (90, 2))]
)
def test_resize_of_any_view_agrees_with_pillow(channels, old, new):
    x = noise(old[0] + 2, old[1] + 2, channels).astype(np.float32)
    for view in [np.s_[1:-1, 2:], np.s_[::-1], np.s_[:, ::-1], np.s_[..., ::-1]]:
        planes = map(Image.fromarray, np.moveaxis(x[view], -1, 0).copy())
        exact = np.dstack([plane.resize(new[::-1], Image.Resampling.BICUBIC) for plane in planes])
        resize = transforms.resize(*new, filter="bicubic")
        np.testing.assert_allclose(resize(gb.asarray(x)[view]).numpy(), exact, rtol=0, atol=1e-3)
        rounded = resize(gb.asarray(x.astype(np.uint8))[view]).numpy()
        assert np.abs(rounded - exact.clip(0, 255)).max() <= 0.501


@pytest.mark.parametrize("options", [{"value": 7}, {"mode": "edge"}, {"mode": "reflect"}])
def test_random_crop_reaches_every_place_of_the_padded_image(options):
    x = noise(4, 5, 3)
    kind = {"constant_values": 7} if "value" in options else options
    padded = np.pad(x, [(1, 1), (1, 1), (0, 0)], **kind)
    crop = transforms.random_crop(4, 4, padding=1, **options)
    expected = {padded[i : i + 4, j : j + 4].tobytes() for i in range(3) for j in range(4)}
    assert {crop(x).numpy().tobytes() for _ in range(200)} == expected


def test_random_resized_crop_keeps_to_its_ranges():
    x = gb.asarray(places(100, 100))
    crop = transforms.random_resized_crop(
        100, 100, scale=(0.1, 0.4), ratio=(0.5, 2), filter="nearest"
    )
    corners = np.array([crop(x).numpy()[[0, -1], [0, -1]] for _ in range(500)])
    height, width = (corners[:, 1] - corners[:, 0] + 1).T
    quartiles = [0, 0.25, 0.5, 0.75, 1]
    area, ratio = height * width / 1e4, np.log2(width / height)
    np.testing.assert_allclose(np.quantile(area, quartiles), np.linspace(0.1, 0.4, 5), atol=0.02)
    np.testing.assert_allclose(np.quantile(ratio, quartiles), np.linspace(-1, 1, 5), atol=0.12)
    assert (corners.min(), corners.max()) == (0, 99)


def test_a_part_that_never_fits_is_the_middle():
    x = places(6, 100)
    np.testing.assert_array_equal(
        transforms.random_resized_crop(6, 8, scale=(1, 1))(x), x[:, 46:54]
    )
    assert transforms.random_resized_crop(3, 3)(noise(1, 1, 3)).shape == (3, 3, 3)


@pytest.mark.parametrize(
    ("make", "axis"), [(transforms.random_vertical_flip, 0), (transforms.random_horizontal_flip, 1)]
)
def test_flips_happen_with_their_probability(make, axis):
    x = noise(3, 4, 3)
    counts = Counter(make(0.25)(x).numpy().tobytes() for _ in range(400))
    assert set(counts) == {x.tobytes(), np.flip(x, axis).tobytes()}
    assert 70 < counts[np.flip(x, axis).tobytes()] < 130


@pytest.mark.parametrize("factor", [0, 0.6, 1.4])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", ["brightness", "contrast", "saturation"])
def test_factors_agree_with_pillow(name, channels, factor):
    x = noise(19, 29, channels)
    enhancer = getattr(ImageEnhance, name.replace("saturation", "color").title())
    expected = np.atleast_3d(enhancer(Image.fromarray(x.squeeze())).enhance(factor))
    actual = gb.data.adjust_colors(x, **{name: factor}).numpy()
    assert actual.dtype == np.uint8
    assert np.abs(actual.astype(int) - expected).max() <= 1  # Pillow truncates.


@pytest.mark.parametrize("turn", [-0.5, -0.1, 0.03, 0.5])
def test_hue_agrees_with_colorsys(turn):
    x = np.vstack([noise(200, 3), [[0, 0, 0], [9, 9, 9], [255, 255, 0], [0, 80, 80]]]) / 255
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in x]
    expected = [colorsys.hsv_to_rgb((h + turn) % 1, s, v) for h, s, v in hsv]
    actual = gb.data.adjust_colors(x[None].astype(np.float32), hue=turn)
    np.testing.assert_allclose(actual.numpy()[0], expected, atol=2e-6)


def test_jitter_draws_from_its_range():
    grey = np.full((1, 1, 3), 0.25, np.float32)
    factors = [
        transforms.color_jitter(brightness=0.5)(grey)[0, 0, 0].item() * 4 for _ in range(300)
    ]
    np.testing.assert_allclose(np.quantile(factors, [0, 0.5, 1]), [0.5, 1, 1.5], atol=0.07)
    x = noise(4, 4, 3)
    np.testing.assert_array_equal(transforms.color_jitter()(x), x)
    for name in ["contrast", "saturation", "hue"]:
        assert not np.array_equal(transforms.color_jitter(**{name: 0.5})(x), x)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_to_tensor_and_normalize(dtype):
    x = noise(2, 5, 7, 3, dtype=dtype)
    mean, stddev = np.float32([0.5, 0.4, 0.3]), np.float32([0.2, 0.3, 0.4])
    expected = np.moveaxis((x / np.float32(np.iinfo(dtype).max) - mean) / stddev, -1, 1)
    steps = transforms.compose([transforms.to_tensor(), transforms.normalize(mean, stddev)])
    np.testing.assert_array_equal(steps(x).numpy(), expected, strict=True)
    np.testing.assert_array_equal(steps(x[0]).numpy(), expected[0], strict=True)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("resize", (8, 8)),
        ("resize_shorter_side", (8,)),
        ("center_crop", (1, 8)),
        ("random_crop", (1, 8)),
        ("random_resized_crop", (8, 8)),
        ("random_horizontal_flip", ()),
        ("random_vertical_flip", ()),
        ("color_jitter", (0.1,)),
        ("to_tensor", ()),
    ],
)
def test_a_step_after_to_tensor_is_refused(name, options, channels):
    steps = transforms.compose([transforms.to_tensor(), getattr(transforms, name)(*options)])
    with pytest.raises(
        ValueError, match=rf"^{name}: .*\({channels}, 8, 9\) has its channels first"
    ):
        steps(noise(8, 9, channels))


@pytest.mark.parametrize(
    ("shape", "dtype"), [((3, 3, 200), np.float32), ((3, 20, 3), np.float32), ((3, 8, 9), np.uint8)]
)
def test_an_image_of_few_rows_is_still_flipped(shape, dtype):
    x = noise(*shape).astype(dtype)
    np.testing.assert_array_equal(transforms.random_horizontal_flip(1)(x), x[:, ::-1])


def test_augmented_batches_do_not_depend_on_workers_or_on_python_steps():
    steps = [
        transforms.random_resized_crop(8, 8),
        transforms.random_horizontal_flip(),
        transforms.color_jitter(1, 1, 1, 0.2),
    ]
    images = gb.data.ArrayDataset(noise(6, 20, 30, 3), np.arange(6))

    def batch(steps, workers):
        prepared = images.transform_first(transforms.compose(steps))
        return next(iter(gb.data.DataLoader(prepared, 6, workers=workers)))[0].numpy()

    np.testing.assert_array_equal(batch(steps, 0), batch(steps, 2))
    np.testing.assert_array_equal(batch(steps, 0), batch([lambda x: x, *steps], 2))


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda x: transforms.resize(0, 3), "each side"),
        (lambda x: transforms.random_crop(9, 9, padding=1)(x), r"cannot cut \(9, 9\)"),
        (
            lambda x: transforms.random_crop(2, 2, padding=1, value=300)(x),
            "cannot hold the value 300",
        ),
        (lambda x: transforms.random_crop(2, 2, mode="edge", value=1), "constant mode"),
        (lambda x: transforms.random_resized_crop(2, 2, scale=(1, 0.5)), "scale must"),
        (lambda x: transforms.random_horizontal_flip(float("nan")), "probability"),
        (lambda x: transforms.color_jitter(hue=0.6), "hue must"),
        (lambda x: transforms.color_jitter(0.1)(x[..., :2]), "1 or 3 channels"),
        (lambda x: transforms.normalize([0, 0], [1, 1, 1]), "2 values"),
        (lambda x: transforms.normalize(0, 0), "above 0"),
        (lambda x: transforms.normalize(0, 1)(x), "to_tensor first"),
        (lambda x: transforms.normalize([0, 0, 0], 1)(x / 255), r"end in \(3, height, width\)"),
        (lambda x: transforms.compose([3]), "not int"),
        (lambda x: gb.data.encode_jpeg(x, quality=0), "quality"),
        (lambda x: gb.data.encode_jpeg(noise(1, 70000, 1)), "65500"),
        (lambda x: gb.data.encode_png(x / 255), "uint8 or uint16"),
        (lambda x: gb.data.save_image("a.gif", x), "must end in"),
    ],
)
def test_mistakes_are_named(action, message):
    with pytest.raises((ValueError, TypeError), match=message):
        action(noise(4, 5, 3))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_png_keeps_every_sample(channels, tmp_path):
    x, wide = noise(9, 11, channels), noise(9, 11, channels, dtype=np.uint16)
    gb.data.save_image(tmp_path / "a.PNG", gb.asarray(x)[:, ::-1])
    np.testing.assert_array_equal(np.atleast_3d(Image.open(tmp_path / "a.PNG")), x[:, ::-1])
    decoded = gb.data.decode_image(gb.data.encode_png(wide), mode="stored", dtype="uint16")
    np.testing.assert_array_equal(decoded, wide)


@pytest.mark.parametrize(("channels", "subsample"), [(1, False), (3, False), (3, True)])
def test_a_jpeg_has_the_pixels_of_pillows(channels, subsample):
    x, theirs = noise(150, 210, channels), io.BytesIO()
    Image.fromarray(x.squeeze()).save(theirs, "JPEG", quality=80, subsampling=2 * subsample)
    ours = io.BytesIO(gb.data.encode_jpeg(x, quality=80, subsample=subsample))
    np.testing.assert_array_equal(Image.open(ours), Image.open(theirs))
