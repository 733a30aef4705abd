"""Steps that prepare an image of the shape (height, width, channels) for a model."""

import functools as _functools
from collections.abc import Callable as _Callable, Iterable as _Iterable
from typing import Any as _Any

from glueball._core._transforms import *
from glueball._core._transforms import Transform, _compose

Step = _Callable[[_Any], _Any]


def compose(steps: _Iterable[Step]) -> Step:
    """Each of `steps` in turn. Your own functions may be among them."""
    steps = list(steps)
    built_in = [step for step in steps if isinstance(step, Transform)]
    if len(built_in) == len(steps):
        return _compose(built_in)
    for step in steps:
        if not callable(step):
            raise TypeError(f"compose: a step must be a function, not {type(step).__name__}")
    return lambda image: _functools.reduce(lambda x, step: step(x), steps, image)
