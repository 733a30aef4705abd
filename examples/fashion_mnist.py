"""Trains a small CNN on Fashion-MNIST, exports it, and runs the file without the model's class."""

import argparse
from pathlib import Path

import glueball as gb
from glueball import autograd, nn

BATCH_SIZE = 100


class Net(nn.Block):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for channels in (16, 32):
            self.body.add(
                nn.Conv2D(channels, 3, padding=1), nn.BatchNorm(), nn.ReLU(), nn.MaxPool2D(2)
            )
        self.body.add(nn.Flatten(), nn.Dense(128), nn.ReLU(), nn.Dropout(0.1))
        self.head = nn.Dense(10)

    def forward(self, images: gb.Tensor) -> gb.Tensor:
        scores: gb.Tensor = self.head(self.body(images[:, None] / 255))
        return scores


def load(folder: Path, part: str) -> gb.data.ArrayDataset:
    """The images and the labels of the "train" or the "t10k" part."""
    files = (folder / f"{part}-{kind}-ubyte.gz" for kind in ("images-idx3", "labels-idx1"))
    return gb.data.ArrayDataset(*map(gb.data.load_idx, files))


def train(net: nn.Block, samples: gb.data.Dataset, epochs: int) -> None:
    loader = gb.data.DataLoader(samples, BATCH_SIZE, shuffle=True, seed=7)
    schedule = gb.optim.Cosine(peak=3e-3, steps=epochs * len(loader))
    trainer = gb.Trainer(net.collect_params(), gb.optim.Adam(learning_rate=schedule))
    cross_entropy = gb.loss.SoftmaxCrossEntropy()

    @gb.hybridize
    def step(x: gb.Tensor, y: gb.Tensor) -> gb.Tensor:
        with autograd.record():
            losses: gb.Tensor = cross_entropy(net(x), y)
        losses.backward()
        trainer.step(batch_size=len(x))
        return losses.mean()

    for epoch in range(1, epochs + 1):
        total = sum(step(x, y) for x, y in loader)
        print(f"epoch {epoch}: mean loss {total / len(loader):.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--model", type=Path, default="fashion_mnist.glueball")
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()

    gb.random.seed(7)
    net = Net()
    train(net, load(arguments.data, "train"), arguments.epochs)

    images, labels = load(arguments.data, "t10k").arrays
    batches = images.reshape((-1, BATCH_SIZE, *images.shape[1:]))
    net.export(arguments.model, batches[0])
    model = nn.SymbolBlock.imports(arguments.model)
    model.hybridize()
    scores = gb.concat([model(batch) for batch in batches])
    print(f"test accuracy: {(scores.argmax(1) == labels).mean():.4f}")


if __name__ == "__main__":
    main()
