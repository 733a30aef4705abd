"""Pictures of a training run."""

import importlib
import math
import os
from typing import Any

from glueball import errors
from glueball._core import History
from glueball._files import replacing

_VALIDATION = "validation_"
_COLUMNS = 3


def plot_history(history: History, *names: str, path: str | os.PathLike[str] | None = None) -> Any:
    """`History.plot`."""
    try:
        pyplot = importlib.import_module("matplotlib.pyplot")
    except ImportError as error:
        raise ImportError("plot: it needs matplotlib; pip install 'glueball[plot]'") from error
    if not history.epochs:
        raise errors.ValueError("plot: the history has no finished epoch")
    panels = {name: _curves(history, name) for name in names or _main_names(history)}

    columns = min(len(panels), _COLUMNS)
    rows = math.ceil(len(panels) / columns)
    figure = pyplot.figure(figsize=(4 * columns, 3 * rows), layout="constrained")
    for place, (name, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=name, xlabel="epoch")
        for label, values in curves.items():
            axes.plot(range(1, len(values) + 1), values, marker=".", label=label)
        if history.best_epoch is not None:
            axes.axvline(history.best_epoch, color="grey", linestyle=":", label="best epoch")
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        if len(curves) > 1:
            axes.legend()
    if path is not None:
        # Otherwise pyplot would keep one figure for each call, as from a callback.
        pyplot.close(figure)
        with replacing(path) as partial:
            # Given no format, matplotlib would add a suffix to a name that has none.
            figure.savefig(partial, format=partial.suffix[1:] or "png")
    return figure


def _main_names(history: History) -> list[str]:
    """The figures that are not the validation of another."""
    paired = {_VALIDATION + name for name in history}
    return [name for name in history if name not in paired]


def _curves(history: History, name: str) -> dict[str, list[float]]:
    if _VALIDATION + name in history.names():
        return {"training": history[name], "validation": history[_VALIDATION + name]}
    return {name: history[name]}
