"""The named tuples that functions return."""

from typing import Any, NamedTuple

from glueball._core import Tensor
from glueball._dtype import DType


class FloatInfo(NamedTuple):
    """The limits of a float dtype. `eps` is the distance from 1 to the next value above it."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    """The limits of an integer dtype."""

    bits: int
    max: int
    min: int
    dtype: DType


class Inferred(NamedTuple):
    """Dtypes or shapes, in the order of a symbol's `list_` methods. None is undecided."""

    arguments: list[Any]
    outputs: list[Any]
    auxiliary_states: list[Any]


class TopK(NamedTuple):
    """The chosen elements, the most extreme first, and their positions."""

    values: Tensor
    indices: Tensor


class Matches(NamedTuple):
    """The position of the partner of each row and of each column, or -1."""

    of_rows: Tensor
    of_columns: Tensor


class UniqueCounts(NamedTuple):
    """The distinct values, and how often each occurs."""

    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    """The distinct values, and the position among them of each element."""

    values: Tensor
    inverse_indices: Tensor


class UniqueAll(NamedTuple):
    """The distinct values, with in `indices` the row-major position where each first occurs."""

    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class Moments(NamedTuple):
    """One mean and one variance for each channel."""

    mean: Tensor
    variance: Tensor


class Statistics(NamedTuple):
    """How often a graph ran, how often it found no plan, and how many plans the cache holds."""

    runs: int
    plans_made: int
    plans_cached: int


class ProfileRow(NamedTuple):
    """The calls of one operator or fused step, added up."""

    name: str
    calls: int
    seconds: float
