"""Plain MXNet programs print here what they printed in MXNet. `./dev mxnet scripts` records it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import glueball as gb

SCRIPTS = Path(__file__).parent / "scripts"


def parsed(text):
    lines = (line.rpartition(":") for line in text.splitlines())
    return [(name, [float(word) for word in numbers.split()]) for name, _, numbers in lines]


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [(name, 1e-3) for name in ("cnn", "language_model", "gan")]
    + [(name, 2e-5) for name in ("rules", "criteria", "recurrent", "symbolic")],
)
def test_a_script_prints_what_it_did_in_mxnet(name, tolerance):
    printed = subprocess.run(
        [sys.executable, "-m", "glueball.mxnet", SCRIPTS / f"{name}.py"],
        env={**os.environ, "PYTHONPATH": str(Path(gb.__file__).parents[1])},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    ours, recorded = parsed(printed), parsed((SCRIPTS / f"{name}.txt").read_text())
    assert recorded
    assert [line for line, _ in ours] == [line for line, _ in recorded]
    for (line, values), (_, wanted) in zip(ours, recorded, strict=True):
        # Six digits were printed.
        np.testing.assert_allclose(values, wanted, rtol=1e-5, atol=tolerance, err_msg=line)
