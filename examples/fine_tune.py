"""Fine-tunes a pretrained ResNet on a folder of images, and exports it.

It also runs under mpirun. After Ctrl-C, the same command goes on.
"""

import argparse
from pathlib import Path

import glueball as gb
from glueball import data, models, nn
from glueball.data import transforms


def batches_of(
    images: data.Dataset, *crops: transforms.Step, shuffle: bool, rank: int, ranks: int
) -> data.DataLoader:
    """Batches of the images after `crops`, scaled as ImageNet's were."""
    scale = transforms.normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    prepared = images.transform_first(transforms.compose([*crops, transforms.to_tensor(), scale]))
    return data.DataLoader(prepared, 32, shuffle=shuffle, workers=1, rank=rank, ranks=ranks)


def fine_tune(weights: Path, folder: Path, output: Path, epochs: int, size: int) -> None:
    group = gb.distributed.init()
    shard = {"rank": group.rank, "ranks": group.size}
    images = data.ImageFolder(folder)
    parts = data.random_split(images, [0.9, 0.1])
    augment = [
        transforms.random_resized_crop(size, size, scale=(0.6, 1)),
        transforms.random_horizontal_flip(),
    ]
    center = [transforms.resize_shorter_side(size), transforms.center_crop(size, size)]
    training = batches_of(parts[0], *augment, shuffle=True, **shard)

    net = models.load_pretrained(weights)
    net.head = nn.Dense(len(images.classes))
    net.hybridize()

    # The warm-up keeps the new head's first gradients from undoing what the rest knows.
    steps = epochs * len(training)
    schedule = gb.optim.Cosine(peak=3e-3, steps=steps, warmup_steps=steps // 10)
    gb.fit(
        net,
        gb.loss.SoftmaxCrossEntropy(),
        gb.Trainer(net.collect_params(), gb.optim.AdamW(schedule), group=group),
        training,
        epochs=epochs,
        validation=batches_of(parts[1], *center, shuffle=False, **shard),
        metrics=[gb.metric.Accuracy()],
        monitor="validation_accuracy",
        patience=3,
        restore_best=True,
        checkpoints=output,
        log=output / "log.jsonl",
        progress=True,
    )
    if group.rank != 0:
        return

    file = output / "model.glueball"
    net.export(file, gb.zeros((2, 3, size, size)), dynamic={"x": {0: "batch"}})
    names = "".join(f"{name}\n" for name in images.classes)
    (output / "classes.txt").write_text(names, "utf-8", "surrogateescape")

    whole = batches_of(parts[1], *center, shuffle=False, rank=0, ranks=1)
    figures = gb.evaluate(nn.SymbolBlock.imports(file), None, whole, metrics=[gb.metric.Accuracy()])
    print(f"{file}: validation accuracy {figures['accuracy']:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a folder with a folder for each class")
    parser.add_argument("output", type=Path, help="a folder for the model and its checkpoints")
    parser.add_argument("--weights", type=Path, help="by default ResNet-18's are downloaded")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--size", type=int, default=224, help="the side of the model's images")
    arguments = parser.parse_args()
    weights = arguments.weights or models.download("timm/resnet18.a1_in1k")
    fine_tune(weights, arguments.images, arguments.output, arguments.epochs, arguments.size)


if __name__ == "__main__":
    main()
