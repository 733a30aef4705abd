"""The rows in Glueball, which also draws the weights that every contender loads."""

from collections.abc import Callable
from typing import Any

import glueball as gb
from glueball import autograd, models, nn
from peers.jobs import Job
from peers.rows import Array

# Enough for the running statistics, whose momentum is 0.9, to come near those of the input.
CALIBRATION_CALLS = 30


class Recurrent(nn.Block):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(256, 256)
        self.body = nn.LSTM(256, layers=2, layout="NTC")
        self.head = nn.Dense(256)

    def forward(self, ids: gb.Tensor) -> Any:
        return self.head(self.body(self.tokens(ids))[0])


def _perceptron(first: int, second: int, classes: int) -> nn.Block:
    return nn.Sequential(nn.Dense(first), nn.ReLU(), nn.Dense(second), nn.ReLU(), nn.Dense(classes))


def _lenet() -> nn.Block:
    return nn.Sequential(
        *(nn.Conv2D(20, 5), nn.ReLU(), nn.MaxPool2D(2)),
        *(nn.Conv2D(50, 5), nn.ReLU(), nn.MaxPool2D(2)),
        *(nn.Flatten(), nn.Dense(500), nn.ReLU(), nn.Dense(10)),
    )


NETWORKS: dict[str, Callable[[], nn.Block]] = {
    "resnet18": lambda: models.ResNet(18),
    "resnet50": lambda: models.ResNet(50),
    "mobilenet": models.MobileNetV2,
    "bert": lambda: models.BERT(pooler=False),
    "tiny": lambda: _perceptron(32, 32, 4),
    "train-mlp": lambda: _perceptron(256, 128, 10),
    "train-lenet": _lenet,
    "train-resnet": lambda: models.ResNet(18, classes=10, small_stem=True),
    "train-gpt": lambda: models.GPT2(
        256, units=128, heads=4, layers=4, max_positions=64, dropout=0, tie_head=False
    ),
    "train-lstm": Recurrent,
}


def write_weights(job: Job) -> None:
    gb.random.seed(0)
    net = NETWORKS[job.row.key]()
    x = gb.asarray(job.row.inputs())
    net(x)
    # With the first running statistics, the signal would die out before the head.
    if not job.row.optimizer and x.ndim == 4:
        with autograd.train_mode():
            for _ in range(CALIBRATION_CALLS):
                net(x)
    net.save_parameters(job.weights)


def _network(job: Job) -> nn.Block:
    if folder := job.row.folder:
        graph = next(folder.glob("*.json"))
        weights = next(path for path in folder.iterdir() if path != graph)
        return nn.SymbolBlock.imports(graph, None, weights)
    net = NETWORKS[job.row.key]()
    net.load_parameters(job.weights)
    return net


def export(job: Job) -> None:
    _network(job).export(job.file, job.row.inputs(), predict_only=True)


def _configure(job: Job) -> None:
    gb.set_num_threads(job.threads)
    if job.avx2:
        gb.set_simd_target("AVX2")


def _prediction(net: nn.Block, x: Array) -> Callable[[], Any]:
    def predict() -> Any:
        y = net(x)
        return y[0].numpy() if type(y) is tuple else y.numpy()

    return predict


def _training(job: Job, net: nn.Block, inputs: Array, labels: Array) -> Callable[[], Any]:
    x, y = gb.asarray(inputs), gb.asarray(labels)
    optimizer = getattr(gb.optim, job.row.optimizer)(job.row.learning_rate)
    trainer = gb.Trainer(net.collect_params(), optimizer)
    cross_entropy = gb.loss.SoftmaxCrossEntropy()

    def step() -> Any:
        with autograd.record():
            loss = cross_entropy(net(x), y).mean()
        loss.backward()
        trainer.step(batch_size=1)
        return loss.detach()

    return step


def eager(job: Job, x: Array, labels: Array | None = None) -> Callable[[], Any]:
    _configure(job)
    net = _network(job)
    return _prediction(net, x) if labels is None else _training(job, net, x, labels)


def hybridized(job: Job, x: Array, labels: Array | None = None) -> Callable[[], Any]:
    _configure(job)
    net = _network(job)
    net.hybridize()
    return _prediction(net, x) if labels is None else gb.hybridize(_training(job, net, x, labels))


def imported(job: Job, x: Array) -> Callable[[], Any]:
    _configure(job)
    net = nn.SymbolBlock.imports(job.file)
    net.hybridize()
    return _prediction(net, x)


def packed_bytes() -> int:
    return gb.packed_bytes()
