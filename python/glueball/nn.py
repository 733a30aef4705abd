"""Blocks, which models are made of, and the built-in layers."""

from glueball._core.nn import *
from glueball._core.nn import Block
from glueball._hooks import HookHandle as HookHandle

HybridBlock = Block
