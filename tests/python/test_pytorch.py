import numpy as np
import pytest

import glueball as gb
from pytorch import BlockCase, records

# Relative to 1 plus the norm of the expected array.
TOLERANCES = {"float64": 1e-11, "float32": 1e-5}

CASES = [
    pytest.param(family, case, id=f"{family}-{case.name}")
    for family in records.FAMILIES
    for case in records.cases_of(family)
]


def assert_same_bits(actual, expected):
    assert actual.keys() == expected.keys()
    for name, array in actual.items():
        assert array.shape == expected[name].shape, name
        assert array.tobytes() == expected[name].tobytes(), name


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(("family", "case"), CASES)
def test_both_modes_agree_with_pytorch_and_in_every_bit_with_each_other(family, case, dtype):
    expected = records.read(family).get(case.name)
    assert expected, f"run `python tests/python/record_pytorch.py {family}`, which needs PyTorch"
    eager = case.actual(gb, dtype, hybridized=False)
    assert eager.keys() == expected.keys()
    for name, record in expected.items():
        assert (name, list(eager[name].shape), eager[name].dtype) == (name, record["shape"], dtype)
        np.testing.assert_allclose(
            records.digest(eager[name]),
            record["digest"],
            rtol=0,
            atol=TOLERANCES[dtype] * (1 + record["norm"]),
            err_msg=name,
        )
    assert_same_bits(case.actual(gb, dtype, hybridized=True), eager)


@pytest.mark.parametrize(
    ("family", "case"), [param for param in CASES if isinstance(param.values[1], BlockCase)]
)
def test_an_export_gives_the_same_bits(family, case, tmp_path):
    imported = case.imported(gb, "float32", tmp_path / "model.glueball")
    assert_same_bits(imported, case.actual(gb, "float32", hybridized=False))
