"""What the tests of blocks share."""

import glueball as gb
from glueball import autograd, nn


class Function(nn.Block):
    """A function as a block."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, /, *args, **kwargs):
        return self.function(*args, **kwargs)


class Scale(nn.Block):
    """Multiplies by a parameter."""

    def __init__(self, value=2.0):
        super().__init__()
        self.factor = gb.Parameter((1,), init=gb.init.Constant(value))

    def forward(self, x):
        return x * self.factor.data


class Net(nn.Block):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2D(4, 3, padding=1),
            nn.BatchNorm(),
            nn.ReLU(),
            nn.MaxPool2D(2),
            nn.Flatten(),
            nn.Dropout(0.1),
        )
        self.gain = Scale(1.5)
        self.head = nn.Dense(10)

    def forward(self, images):
        return self.head(self.gain(self.body(images)))


def batch(size=6):
    """Images and labels, the same on every call."""
    generator = gb.random.Generator(size)
    return gb.random.normal((size, 2, 6, 6), generator=generator), gb.arange(size) % 10


def bits(*tensors):
    return [(str(x.dtype), x.shape, x.numpy().tobytes()) for x in tensors]


def values(block):
    return {name: bits(parameter.data) for name, parameter in block.collect_params().items()}


def train_step(net, trainer, x, y):
    with autograd.record():
        loss = gb.loss.SoftmaxCrossEntropy()(net(x), y)
    loss.backward()
    trainer.step(len(x))
    return loss
