"""Hybridized functions: the Python always runs, and only the arithmetic waits, to run fused."""

from glueball._core.hybrid import force_eager, region, statistics
from glueball._hybridized import Hybridized, explain, hybridize

__all__ = ["Hybridized", "explain", "force_eager", "hybridize", "region", "statistics"]
