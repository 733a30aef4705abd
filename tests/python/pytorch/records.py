"""The families of cases, and the files of what PyTorch gave for them."""

import functools
import importlib
import json
from pathlib import Path

import numpy as np

from pytorch.inputs import random_state

FOLDER = Path(__file__).parent
FAMILIES = sorted(path.stem for path in (FOLDER / "families").glob("[!_]*.py"))
# How many numbers stand for an array.
DIGEST_SIZE = 3


def cases_of(family):
    cases = importlib.import_module(f"pytorch.families.{family}").CASES
    assert len({case.name for case in cases}) == len(cases), f"{family} repeats a case's name"
    return cases


def digest(array):
    """A few sums of all the elements, under seeded weights that are far from zero.

    They keep the files small, and a wrong or misplaced element still moves every one of them.
    """
    random = random_state("digest")
    shape = (DIGEST_SIZE, array.size)
    weights = random.uniform(0.5, 1.5, shape) * random.choice([-1, 1], shape)
    return weights @ array.astype("float64").ravel()


def record_of(array):
    return {
        "shape": list(array.shape),
        "norm": float(f"{np.linalg.norm(array.ravel()):.2g}"),
        "digest": [float(f"{number:.13g}") for number in digest(array)],
    }


def path_of(family):
    return FOLDER / "recorded" / f"{family}.json"


def write(family, torch):
    """Runs the PyTorch side of `family`, and writes its file with one line for each case."""
    lines = []
    for case in cases_of(family):
        records = {name: record_of(array) for name, array in case.expected(torch).items()}
        text = json.dumps(records, separators=(",", ":"), allow_nan=False)
        lines.append(f"{json.dumps(case.name)}: {text}")
    cases = ",\n".join(lines)
    path_of(family).parent.mkdir(exist_ok=True)
    path_of(family).write_text(f'{{"pytorch": "{torch.__version__}", "cases": {{\n{cases}\n}}}}\n')


@functools.cache
def read(family):
    """For each case of `family`, the records of its arrays by name."""
    return json.loads(path_of(family).read_text())["cases"]
