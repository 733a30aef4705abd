"""Arrays that both libraries get, drawn from a seed so that no file has to store them."""

import zlib
from dataclasses import dataclass

import numpy as np


@dataclass
class Uniform:
    """Floats in `[low, high)`. A plain tuple stands for this with the default range."""

    shape: tuple
    low: float = -1
    high: float = 1

    def draw(self, random):
        # Rounded, so that float32 and float64 runs start from the same numbers.
        return random.uniform(self.low, self.high, self.shape).astype("float32").astype("float64")


@dataclass
class Integers:
    """Int64 in `[low, high)`."""

    shape: tuple
    low: int
    high: int

    def draw(self, random):
        return random.randint(self.low, self.high, self.shape, dtype="int64")


@dataclass
class Fixed:
    """Given values, or another input, whose gradient is not compared."""

    values: object

    def draw(self, random):
        values = self.values
        return values.draw(random) if hasattr(values, "draw") else np.array(values)


def random_state(*names):
    """A generator for `names`. NumPy keeps the streams of this legacy class the same for good."""
    return np.random.RandomState(zlib.crc32("/".join(names).encode()))


def draw(spec, *names):
    """The array that `spec` describes, which is the same wherever `names` are."""
    return (Uniform(spec) if isinstance(spec, tuple) else spec).draw(random_state(*names))


def in_dtype(array, dtype):
    """`array` as `dtype` if it holds floats, and otherwise as it is."""
    return array.astype(dtype) if array.dtype.kind == "f" else array
