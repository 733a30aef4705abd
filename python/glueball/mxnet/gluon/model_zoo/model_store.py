"""Finds the zoo's pretrained weights on disk. Nothing is downloaded."""

import os
import re
from pathlib import Path

from glueball.mxnet import base
from glueball.mxnet._missing import missing

__getattr__ = missing("mx.gluon.model_zoo.model_store")


def get_model_file(name: str, root: str | os.PathLike[str] | None = None) -> str:
    """The path of `name.params` under `root`, or else of MXNet's download, `name-HASH.params`."""
    folder = Path(base.data_dir(), "models") if root is None else Path(root).expanduser()
    plain = folder / f"{name}.params"
    if plain.is_file():
        return str(plain)
    hashed = re.compile(re.escape(name) + r"-[0-9a-f]{8}\.params")
    found = sorted(path for path in folder.glob("*.params") if hashed.fullmatch(path.name))
    if not found:
        raise FileNotFoundError(
            f"{name}: pretrained weights are not downloaded; put MXNet's {name}-HASH.params in "
            f"{folder}, or save your own as {plain}"
        )
    if len(found) > 1:
        raise ValueError(
            f"{name}: {folder} holds {' and '.join(path.name for path in found)}; copy the one "
            f"to use to {plain.name}"
        )
    return str(found[0])
