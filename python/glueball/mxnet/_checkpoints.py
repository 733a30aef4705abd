"""The pair of files that holds a symbol and its weights."""

from collections.abc import Mapping
from typing import Any

from glueball import errors
from glueball.mxnet import ndarray, symbol as sym
from glueball.mxnet.ndarray import NDArray

Parameters = dict[str, NDArray]


def path_of(prefix: Any, epoch: int, suffix: str = "params") -> str:
    """The file of one epoch."""
    return f"{prefix}-{int(epoch):04d}.{suffix}"


def write_params(path: str, args: Mapping[str, NDArray], states: Mapping[str, NDArray]) -> None:
    """Saves arguments and auxiliary states, under names that tell them apart."""
    named = {f"arg:{name}": array for name, array in args.items()}
    ndarray.save(path, named | {f"aux:{name}": array for name, array in states.items()})


def read_params(path: str) -> tuple[Parameters, Parameters]:
    """The arguments and the auxiliary states that `write_params` saved."""
    saved = ndarray.load(path) or {}
    if not isinstance(saved, dict) or any(key[:4] not in ("arg:", "aux:") for key in saved):
        raise errors.FormatError(
            f"{path} is no checkpoint: its names do not all start with 'arg:' or 'aux:'. "
            "For a Gluon block, write one with export rather than save_parameters"
        )
    args = {key[4:]: array for key, array in saved.items() if key.startswith("arg:")}
    return args, {key[4:]: array for key, array in saved.items() if key.startswith("aux:")}


def save_checkpoint(
    prefix: Any,
    epoch: int,
    symbol: sym.Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    remove_amp_cast: bool = True,
) -> None:
    """Writes PREFIX-EPOCH.params, and PREFIX-symbol.json unless `symbol` is None."""
    write_params(path_of(prefix, epoch), arg_params, aux_params)
    if symbol is not None:
        symbol.save(f"{prefix}-symbol.json", remove_amp_cast)


def load_params(prefix: Any, epoch: int) -> tuple[Parameters, Parameters]:
    """The arguments and the auxiliary states in PREFIX-EPOCH.params."""
    return read_params(path_of(prefix, epoch))


def load_checkpoint(prefix: Any, epoch: int) -> tuple[sym.Symbol, Parameters, Parameters]:
    """The symbol, the arguments and the auxiliary states that `save_checkpoint` wrote."""
    return (sym.load(f"{prefix}-symbol.json"), *load_params(prefix, epoch))
