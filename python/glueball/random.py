"""Random numbers.

A draw of any size takes one step of its generator, at the call. Each element depends only on the
seed, that step and the element's row-major position.
"""

from glueball._core.random import *
