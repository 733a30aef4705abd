"""The variables of a case. One object in two places of a graph is one variable."""

from dataclasses import dataclass

import numpy as np

from pytorch.inputs import Uniform


@dataclass
class Whole:
    """Whole numbers in `[low, high)`, as `dtype` or else as floats. They get no gradient."""

    shape: tuple
    low: int
    high: int
    dtype: str | None = None

    def draw(self, random):
        return random.randint(self.low, self.high, self.shape, dtype="int64")


@dataclass
class Given:
    """These values, or those of another kind of input, as `dtype` or else as floats."""

    values: object
    dtype: str | None = None
    gradient: bool = False

    def draw(self, random):
        values = as_variable(self.values)
        return values.draw(random) if hasattr(values, "draw") else np.array(values)


@dataclass
class Weight:
    """A parameter or an auxiliary state, whose dtype the graph has to infer.

    It has to infer the shape too, unless that is `stated`.
    """

    values: object
    stated: bool = False

    def draw(self, random):
        return Given(self.values).draw(random)


def as_variable(spec):
    """`spec`, where a tuple is the shape of floats in `[-1, 1)`."""
    return Uniform(spec) if isinstance(spec, tuple) else spec


def has_gradient(variable):
    return isinstance(variable, Uniform | Weight) or getattr(variable, "gradient", False)
