"""Data-parallel training: `group = init()` under `mpirun`, and `Trainer(..., group=group)`."""

from glueball._core.distributed import *
