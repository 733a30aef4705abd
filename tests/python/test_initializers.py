import numpy as np
import pytest

import glueball as gb


@pytest.mark.parametrize("shape", [(1, 1), (7, 7), (5, 3, 4), (9, 2), (129, 129)])
def test_orthogonal_has_orthogonal_rows_or_columns_of_the_gains_length(shape):
    gb.random.seed(1)
    matrix = gb.init.Orthogonal(2)(shape, "float64").numpy().reshape(shape[0], -1)
    vectors = matrix if len(matrix) <= len(matrix.T) else matrix.T
    np.testing.assert_allclose(vectors @ vectors.T, 4 * np.eye(len(vectors)), atol=1e-12)


def test_orthogonal_favours_no_sign():
    gb.random.seed(1)
    mean = np.mean([gb.init.Orthogonal()((3, 3)).numpy() for _ in range(400)], axis=0)
    # The standard error of each element's mean is 0.03.
    assert abs(mean).max() < 0.12


@pytest.mark.parametrize(
    ("taps", "line"), [(4, [1 / 4, 3 / 4, 3 / 4, 1 / 4]), (5, [1 / 3, 2 / 3, 1, 2 / 3, 1 / 3])]
)
def test_bilinear_interpolates_each_channel_on_its_own(taps, line):
    square = np.outer(line, line)
    bilinear = gb.init.Bilinear()
    np.testing.assert_allclose(bilinear((3, 1, taps)).numpy(), [[line]] * 3, rtol=1e-7)
    np.testing.assert_allclose(
        bilinear((2, 2, taps, taps), "float64").numpy(),
        [[square, 0 * square], [0 * square, square]],
    )


@pytest.mark.parametrize("name", ["Orthogonal", "Bilinear"])
def test_an_initialiser_takes_an_empty_weight_and_refuses_a_bias_or_integers(name):
    initializer = getattr(gb.init, name)()
    assert initializer((2, 0, 3)).shape == (2, 0, 3)
    with pytest.raises(ValueError, match=name):
        initializer((4,))
    with pytest.raises(TypeError, match="int32"):
        initializer((2, 2, 2), "int32")


def test_a_users_initializer_can_draw_from_the_initializers_stream():
    def uniform(shape, dtype):
        generator = gb.random.initializer_generator()
        return gb.random.uniform(shape, -1, 1, dtype=dtype, generator=generator)

    gb.random.seed(3)
    expected = gb.Parameter((4,), init=gb.init.Uniform(1)).data.tolist()
    gb.random.seed(3)
    assert gb.Parameter((4,), init=uniform).data.tolist() == expected
    assert gb.random.default_generator().state == (3, 0)
