import copy
import pickle

import pytest

import glueball as gb

COUNT = 20_000


@pytest.mark.parametrize(
    ("draw", "dtype", "mean", "stddev"),
    [
        (lambda **g: gb.random.uniform(COUNT, 2, 8, **g), "float32", 5, 3**0.5),
        (lambda **g: gb.random.normal(COUNT, -1, 3, dtype="float64", **g), "float64", -1, 3),
        (lambda **g: gb.random.integers(COUNT, 1, 4, **g), "int64", 2, (2 / 3) ** 0.5),
        (lambda **g: gb.random.bernoulli(COUNT, 0.2, **g), "bool", 0.2, 0.4),
        (lambda **g: gb.random.categorical(gb.log([[4.0, 1]] * COUNT), **g), "int64", 0.2, 0.4),
        (lambda **g: gb.dropout(gb.ones(COUNT), 0.2, **g), "float32", 1, 0.5),
    ],
)
def test_a_draw_has_its_moments_and_uses_only_its_generator(draw, dtype, mean, stddev):
    generator, default = gb.random.Generator(5), gb.random.default_generator().state
    x = draw(generator=generator)
    assert x.dtype == dtype
    assert (x.mean().item(), x.std().item()) == pytest.approx((mean, stddev), abs=0.03 * stddev)
    assert (generator.state, gb.random.default_generator().state) == ((5, 1), default)


def test_a_seed_repeats_the_draws():
    def draws(seed):
        gb.random.seed(seed)
        return [gb.random.uniform().item() for _ in range(2)]

    first = draws(1)
    assert first == draws(1) != draws(2)
    assert first[0] != first[1]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))])
def test_a_copied_generator_goes_on_from_the_same_place(duplicate):
    generator = gb.random.Generator(2**64 - 1)
    gb.random.normal(generator=generator)
    twin = duplicate(generator)
    assert gb.random.normal(generator=twin) == gb.random.normal(generator=generator)


def test_a_permutation_reorders_a_range_or_rows():
    order = gb.random.permutation(50, generator=gb.random.Generator(3)).tolist()
    assert sorted(order) == list(range(50)) != order
    rows = gb.random.permutation(gb.arange(100).reshape(50, 2), generator=gb.random.Generator(3))
    assert rows.tolist() == [[2 * i, 2 * i + 1] for i in order]
