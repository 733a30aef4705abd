"""Agreement with PyTorch, tested without PyTorch.

Each module of `families/` has a list called `CASES`. `record_pytorch.py` runs their PyTorch side in
float64 and writes `recorded/FAMILY.json`; `test_pytorch.py` compares their Glueball side with that.
A case's functions take the library as their first argument, so neither side imports the other's.

    BlockCase(
        "dense",
        lambda gb: gb.nn.Dense(4),
        lambda torch, p, x: torch.nn.functional.linear(x, p["weight"], p["bias"]),
        inputs=[(2, 3, 5)],
        parameters={"weight": (4, 5), "bias": (4,)},
    )
"""

from pytorch.cases import BlockCase, OptimizerCase, ScheduleCase, call_module
from pytorch.inputs import Fixed, Integers, Uniform

__all__ = [
    "BlockCase",
    "Fixed",
    "Integers",
    "OptimizerCase",
    "ScheduleCase",
    "Uniform",
    "call_module",
]
