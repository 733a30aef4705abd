"""Graphs without their weights: `load` one, look into it, and run it with `nn.SymbolBlock`."""

from glueball._core.symbol import *
from glueball._results import Inferred as Inferred
