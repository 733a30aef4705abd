"""The scripts here are plain MXNet programs, and NAME.txt is what MXNet 1.9.1 printed for each."""

import mxnet as mx
import numpy as np

random = np.random.RandomState(0)


def uniform(*shape, low=-1.0, high=1.0):
    return mx.nd.array(random.uniform(low, high, shape))


def classes(count, *shape):
    return mx.nd.array(random.randint(count, size=shape))


class Seeded(mx.init.Initializer):
    """Weights that depend on a parameter's name alone, so that both libraries start alike."""

    def _init_weight(self, name, arr):
        arr[:] = np.random.RandomState(list(name.encode())).uniform(-0.3, 0.3, arr.shape)


def report(name, *values):
    arrays = [x.asnumpy() if isinstance(x, mx.nd.NDArray) else x for x in values]
    print(f"{name}:", *(f"{number:.6g}" for x in arrays for number in np.ravel(x)))
