"""The families of cases, and the files of what MXNet gave for them."""

import functools
import importlib
import json
from pathlib import Path

import numpy as np

from pytorch import records

FOLDER = Path(__file__).parent
FAMILIES = sorted(path.stem for path in (FOLDER / "families").glob("[!_]*.py"))


def cases_of(family):
    return importlib.import_module(f"mxnet_oracle.families.{family}").CASES


def spell_dtypes(triple):
    """What `infer_type` gave, in NumPy's letters: "ee e " for two arguments and one output."""
    return " ".join("".join(np.dtype(str(dtype)).char for dtype in part) for part in triple)


def spell_shapes(triple):
    """What `infer_shape` gave, as in "2x3,3 2x3 "."""
    return " ".join(",".join("x".join(map(str, shape)) for shape in part) for part in triple)


def digest(array):
    """The norm, and two weighted sums. NaN and the infinities count as arbitrary numbers."""
    finite = np.nan_to_num(array.astype("float64"), nan=7.25, posinf=11.5, neginf=-13.75)
    sums = [float(f"{number:.8g}") for number in records.digest(finite)[:2]]
    return [float(f"{np.linalg.norm(finite.ravel()):.2g}"), *sums]


def path_of(family):
    return FOLDER / "recorded" / f"{family}.json"


def write(family, version, cases):
    """Writes the records in `cases`, one a line."""
    lines = ",\n".join(
        f"{json.dumps(key)}:{json.dumps(record, separators=(',', ':'), allow_nan=False)}"
        for key, record in cases.items()
    )
    path_of(family).parent.mkdir(exist_ok=True)
    path_of(family).write_text(f'{{"mxnet": "{version}", "cases": {{\n{lines}\n}}}}\n')


@functools.cache
def read(family):
    return json.loads(path_of(family).read_text())["cases"]
