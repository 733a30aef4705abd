"""Blocks, which models are made of, and the built-in layers."""

from glueball._core.nn import *
from glueball._core.nn import Block
from glueball._hooks import HookHandle as HookHandle
from glueball._lambda import Lambda as Lambda

HybridBlock = Block
