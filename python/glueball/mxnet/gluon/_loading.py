"""Files of parameters. A load checks everything before it changes anything."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from glueball import errors
from glueball.mxnet import ndarray
from glueball.mxnet._checks import MismatchError, check_choice
from glueball.mxnet.ndarray import NDArray

if TYPE_CHECKING:
    from glueball.mxnet.gluon._parameter import Contexts, Parameter, Path

_NAMES_SHOWN = 6


def brief(names: Iterable[str]) -> str:
    """The first few of `names`, for an error."""
    quoted = [repr(name) for name in names]
    rest = len(quoted) - _NAMES_SHOWN
    return (", ".join(quoted[:_NAMES_SHOWN]) or "none") + (f" and {rest} more" if rest > 0 else "")


def write(filename: Path, parameters: Mapping[str, Parameter]) -> None:
    """Saves the values of `parameters` under their keys."""
    ndarray.save(os.fspath(filename), {key: each._reduce() for key, each in parameters.items()})


def read(filename: Path) -> dict[str, NDArray]:
    """The arrays of a file, by name."""
    arrays = ndarray.load(os.fspath(filename))
    if arrays and not isinstance(arrays, dict):
        raise errors.FormatError(f"{filename}: its arrays have no names, so they are no parameters")
    return dict(arrays or {})


def untagged(arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    """`arrays` without the tags that `export` and checkpoints put before their names."""
    return {
        name[4:] if name.startswith(("arg:", "aux:")) else name: array
        for name, array in arrays.items()
    }


def check_names(
    parameters: Mapping[str, Parameter],
    arrays: Mapping[str, NDArray],
    filename: Path | None,
    allow_missing: bool,
    ignore_extra: bool,
) -> None:
    """Raises unless the names match. A shared parameter needs only one of its names."""
    found = {parameters[name] for name in arrays if name in parameters}
    missing = [name for name, parameter in parameters.items() if parameter not in found]
    extra = [name for name in arrays if name not in parameters]
    if missing and extra and not found:
        problem = f"none of its names ({brief(extra)}) is among the model's ({brief(missing)})"
    elif missing and not allow_missing:
        problem = f"it is missing {brief(missing)}, which allow_missing=True would accept"
    elif extra and not ignore_extra:
        problem = f"the model lacks {brief(extra)}, which ignore_extra=True would accept"
    else:
        return
    raise MismatchError(f"{filename or 'param_dict'}: {problem}; nothing was loaded")


def load(
    parameters: Mapping[str, Parameter],
    arrays: Mapping[str, NDArray],
    ctx: Contexts,
    cast_dtype: bool,
    dtype_source: str,
) -> None:
    """Gives each parameter the array of its name, if the shapes and dtypes of all of them fit."""
    check_choice("load", "dtype_source", dtype_source, "current", "saved")
    values = {}
    for name, array in arrays.items():
        if (parameter := parameters.get(name)) is None:
            continue
        value = array._tensor
        dtype = value.dtype if parameter._dtype_is_open else parameter._native.dtype
        try:
            parameter._merged_shape(array.shape)
        except MismatchError:
            raise MismatchError(
                f"{name}: the saved shape is {array.shape} but the model has {parameter.shape}; "
                "nothing was loaded"
            ) from None
        if value.dtype != dtype and not cast_dtype:
            raise MismatchError(
                f"{name}: the saved dtype is {value.dtype} but the model has {dtype}, which "
                "cast_dtype=True would convert; nothing was loaded"
            )
        values[parameter] = value.astype(dtype) if dtype_source == "current" else value
    for parameter, value in values.items():
        parameter._take(value, ctx)
