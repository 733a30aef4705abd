import pytest

import public_names


@pytest.mark.parametrize("package", public_names.PACKAGES)
def test_released_names_and_parameters_keep_working(package):
    assert public_names.broken(package) == []


def test_nothing_is_public_by_accident():
    advice = "hide these, or pin them by running tests/python/public_names.py"
    assert public_names.unpinned("glueball") == [], advice


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("x, axis=0, *, keepdims=False", True),
        ("x, axis=0, out=None, *, keepdims=False, dtype=None", True),
        ("x, axis=0, keepdims=False", True),
        ("a, axis=0, *, keepdims=False", False),
        ("x, /, axis=0, *, keepdims=False", False),
        ("x, *, axis=0, keepdims=False", False),
        ("x, axis=1, *, keepdims=False", False),
        ("x, axis=0", False),
        ("x, axis=0, *, keepdims=False, dtype", False),
    ],
)
def test_parameters_may_only_grow(new, expected):
    assert public_names.accepts(new, "x, axis=0, *, keepdims=False") == expected


@pytest.mark.parametrize(
    ("module", "line"),
    [
        ("glueball.gone", "Dense"),
        ("glueball.nn", "Gone"),
        ("glueball.nn", "Dense.gone"),
        ("glueball.nn", "Dense(width)"),
        ("glueball.nn", "Dense < Sequential"),
    ],
)
def test_a_line_that_does_not_hold_is_found(module, line):
    assert not public_names.holds(module, line)
