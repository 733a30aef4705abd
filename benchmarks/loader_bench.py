"""Images a second that one worker reads, decodes, augments and batches, beside PyTorch's."""

import argparse
import importlib
import importlib.util
import statistics
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

import glueball as gb
from glueball.data import transforms

MEAN, STDDEV = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
JITTER = (0.4, 0.4, 0.4, 0.1)
SIDE = 224
BATCH = 32
# The commonest sizes in ImageNet, whose files average about 110 kB.
SIZES = [(375, 500), (333, 500), (500, 375), (375, 500)]


def write_images(root: Path, count: int) -> float:
    """Writes JPEGs of noise at every scale, as a photograph has. Returns their mean size."""
    random = np.random.default_rng(0)
    paths = [root / f"class{i % 4}" / f"{i}.jpg" for i in range(count)]
    for i, path in enumerate(paths):
        height, width = SIZES[i % len(SIZES)]
        image = gb.full((height, width, 3), 128.0)
        for step, channels, spread in [(64, 3, 50), (16, 3, 25), (4, 1, 20), (1, 1, 12)]:
            noise = random.normal(0, spread, (height // step, width // step, channels))
            image += gb.data.resize(gb.asarray(noise, dtype=gb.float32), height, width)
        path.parent.mkdir(exist_ok=True)
        pixels = gb.clip(image, 0, 255).astype(gb.uint8)
        path.write_bytes(gb.data.encode_jpeg(pixels, quality=92))
    return statistics.mean(path.stat().st_size for path in paths)


def ours(root: Path, jitter: bool, workers: int) -> Iterable[Any]:
    steps = [transforms.random_resized_crop(SIDE, SIDE), transforms.random_horizontal_flip()]
    steps += [transforms.color_jitter(*JITTER)] * jitter
    steps += [transforms.to_tensor(), transforms.normalize(MEAN, STDDEV)]
    images = gb.data.ImageFolder(root).transform_first(transforms.compose(steps))
    return gb.data.DataLoader(images, BATCH, shuffle=True, workers=workers)


def pytorch(root: Path, jitter: bool, workers: int, pillow: bool) -> Any:
    """The classic pipeline on Pillow's images, or the newer one on uint8 tensors."""
    torch, vision = importlib.import_module("torch"), importlib.import_module("torchvision")
    torch.set_num_threads(1)
    kit = vision.transforms if pillow else importlib.import_module("torchvision.transforms.v2")
    steps = [kit.RandomResizedCrop(SIDE), kit.RandomHorizontalFlip()]
    steps += [kit.ColorJitter(*JITTER)] * jitter
    steps += [kit.ToTensor() if pillow else kit.ToDtype(torch.float32, scale=True)]
    steps += [kit.Normalize(MEAN, STDDEV)]
    options = {} if pillow else {"loader": lambda path: vision.io.decode_image(path, mode="RGB")}
    images = vision.datasets.ImageFolder(root, kit.Compose(steps), **options)
    return torch.utils.data.DataLoader(
        images, BATCH, shuffle=True, num_workers=workers, persistent_workers=workers > 0
    )


def rate(loader: Iterable[Any]) -> float:
    start = time.perf_counter()
    count = sum(len(labels) for _, labels in loader)
    return count / (time.perf_counter() - start)


def compare(root: Path, jitter: bool, workers: int, rounds: int) -> dict[str, float]:
    loaders = {"Glueball": ours(root, jitter, workers)}
    if importlib.util.find_spec("torchvision"):
        loaders["PyTorch, Pillow"] = pytorch(root, jitter, workers, pillow=True)
        loaders["PyTorch, v2 tensors"] = pytorch(root, jitter, workers, pillow=False)
    # Taking turns spreads a busy moment of the machine over all. The first round warms them up.
    rates = [[rate(loader) for loader in loaders.values()] for _ in range(rounds + 1)][1:]
    return dict(zip(loaders, map(statistics.median, zip(*rates, strict=True)), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench loader", description=__doc__)
    parser.add_argument("--images", type=int, default=128, help="in an epoch")
    parser.add_argument("--rounds", type=int, default=5, help="timed epochs of each loader")
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 1], help="0 is the caller")
    options = parser.parse_args()
    gb.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        size = write_images(Path(folder), options.images)
        print(f"Images a second, from {options.images} JPEGs of {size / 1000:.0f} kB on average")
        for workers in options.workers:
            for jitter in (False, True):
                rates = compare(Path(folder), jitter, workers, options.rounds)
                figures = "; ".join(f"{name} {value:.0f}" for name, value in rates.items())
                print(f"workers={workers}, {'with' if jitter else 'no'} jitter: {figures}")


if __name__ == "__main__":
    main()
