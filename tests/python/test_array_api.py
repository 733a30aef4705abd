import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import glueball as gb
from against_numpy import DTYPES, FLOATS, INTEGERS, promoted

# The main namespace of the standard of 2024.12, less the two complex dtypes.
NAMES = """
e inf nan newaxis pi __array_api_version__ __array_namespace_info__
bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64
arange asarray empty empty_like eye from_dlpack full full_like linspace meshgrid ones ones_like tril
triu zeros zeros_like astype can_cast finfo iinfo isdtype result_type
abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_left_shift bitwise_invert
bitwise_or bitwise_right_shift bitwise_xor ceil clip conj copysign cos cosh divide equal exp expm1
floor floor_divide greater greater_equal hypot imag isfinite isinf isnan less less_equal log log1p
log2 log10 logaddexp logical_and logical_not logical_or logical_xor maximum minimum multiply
negative nextafter not_equal positive pow real reciprocal remainder round sign signbit sin sinh
square sqrt subtract tan tanh trunc take take_along_axis matmul matrix_transpose tensordot vecdot
broadcast_arrays broadcast_to concat expand_dims flip moveaxis permute_dims repeat reshape roll
squeeze stack tile unstack argmax argmin count_nonzero nonzero searchsorted where
unique_all unique_counts unique_inverse unique_values argsort sort
cumulative_prod cumulative_sum max mean min prod std sum var all any diff
"""


def test_every_name_of_the_standard_exists():
    assert [name for name in NAMES.split() if not hasattr(gb, name)] == []
    x = gb.ones(1)
    assert x.__array_namespace__(api_version="2024.12") is gb
    assert x.to_device(x.device).device == gb.__array_namespace_info__().default_device()
    with pytest.raises(ValueError, match=r"2020\.10"):
        x.__array_namespace__(api_version="2020.10")


@pytest.mark.parametrize("scope", [gb, gb.Tensor, gb.autograd, gb.hybrid, gb.random, gb.Profiler])
def test_everything_public_has_a_docstring(scope):
    names = getattr(scope, "__all__", vars(scope))
    public = {name: getattr(scope, name) for name in names if not name.startswith("_")}
    documentable = {k: v for k, v in public.items() if callable(v) or isinstance(v, property)}

    def prose(name, value):
        lines = (inspect.getdoc(value) or "").splitlines()
        return [line for line in lines if line and not line.startswith(name + "(")]

    assert [name for name, value in documentable.items() if not prose(name, value)] == []


@pytest.mark.parametrize("a", DTYPES)
def test_promotion_is_numpys_except_for_an_integer_with_a_float(a):
    for b in DTYPES:
        assert gb.result_type(a, gb.ones(1, b)) == promoted(a, b)
        assert gb.can_cast(a, b) == (promoted(a, b) == b)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_limits_and_kinds_are_numpys(dtype):
    name = "finfo" if dtype in FLOATS else "iinfo"
    info, expected = getattr(gb, name)(dtype), getattr(np, name)(dtype)
    assert info == tuple(getattr(expected, field) for field in info._fields)
    assert getattr(gb, name)(gb.ones(1, dtype)) == info
    for kind in ["bool", "integral", "numeric", ("signed integer", "real floating")]:
        assert gb.isdtype(dtype, kind) == np.isdtype(np.dtype(dtype), kind)
    assert gb.isdtype(dtype, (gb.int8, gb.float32)) == (dtype in ("int8", "float32"))


def test_the_inspection_api_lists_dtypes_by_kind():
    info = gb.__array_namespace_info__()
    assert info.dtypes(kind="real floating") == {"float32": gb.float32, "float64": gb.float64}
    rank = info.capabilities()["max dimensions"]
    assert gb.ones((1,) * rank).ndim == rank
    with pytest.raises(ValueError, match=str(rank)):
        gb.ones((1,) * (rank + 1))


TYPED_PROGRAM = """
import numpy as np
import glueball as gb
from glueball import autograd

class Model:
    @gb.hybridize
    def scale(self, x: gb.Tensor, *, by: float) -> gb.Tensor:
        return x * by

x = gb.random.normal((2, 3), generator=gb.random.Generator(1)).astype(gb.float64)
x[0, ..., None] += np.ones(1)
x.attach_grad()
with autograd.record():
    y: gb.Tensor = (1 - Model().scale(x, by=2.0) @ x.T).reshape(-1).sum(axis=0, keepdims=True)
gradients: list[gb.Tensor] = autograd.grad(y, [x])
shape: tuple[int, ...] = gb.topk(gb.concat([x, x], axis=1), 2).values.numpy().shape
text: str = gb.explain(gb.relu, x)
Model().scale(x, by="2")  # type: ignore[arg-type]
gb.sum(x, axes=0)  # type: ignore[call-arg]
count: int = x.mean()  # type: ignore[assignment]
"""


def test_strict_mypy_passes_a_program_and_sees_its_mistakes(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(TYPED_PROGRAM)
    # The strict mode also reports each `ignore` that had nothing to hide.
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", program],
        cwd=Path(gb.__file__).parent.parent,
        capture_output=True,
        text=True,
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr
