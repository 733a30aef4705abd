"""What a user of another library is likely to write gets an error that says what to do."""

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn


@pytest.mark.parametrize(
    "use",
    [
        lambda x, w: x @ w,
        lambda x, w: w @ x,
        lambda x, w: w * 2,
        lambda x, w: 2 - w,
        lambda x, w: -w,
        lambda x, w: w[0],
        lambda x, w: w.T,
        lambda x, w: gb.sum(w),
        lambda x, w: gb.asarray([x, w]),
        lambda x, w: autograd.grad(x, [w]),
        lambda x, w: np.asarray(w),
    ],
)
def test_a_parameter_in_place_of_a_tensor_points_to_its_data(use):
    with pytest.raises(gb.Error, match=r"not a tensor; use its \.data"):
        use(gb.eye(2), gb.Parameter.holding(gb.eye(2)))


def test_a_trainer_given_a_block_points_to_collect_params():
    with pytest.raises(TypeError, match=r"pass net\.collect_params\(\)"):
        gb.Trainer(nn.Dense(1), gb.optim.SGD())


def test_a_path_or_a_block_in_place_of_a_store_points_to_its_store():
    with pytest.raises(TypeError, match=r"pass path\.store\(\)"):
        gb.Trainer(gb.ParameterStore() / "head", gb.optim.SGD())
    with pytest.raises(TypeError, match=r"share_parameters: .* not Dense; .*collect_params\(\)"):
        nn.Dense(1).share_parameters(nn.Dense(1))


@pytest.mark.parametrize(
    ("given", "advice"),
    [(nn.ReLU, "call the class"), (gb.relu, "nn.Lambda"), ([nn.ReLU()], r"Sequential\(\*layers")],
)
def test_a_near_miss_for_a_block_is_told_how_to_become_one(given, advice):
    with pytest.raises(TypeError, match=advice):
        nn.Sequential(given)


@pytest.mark.parametrize("pattern", [".*weight", "*weight", "weight"])
def test_a_regular_expression_for_select_gets_a_pattern_that_works(pattern):
    store = nn.Sequential(nn.Dense(1)).collect_params()
    with pytest.raises(KeyError, match=r"as in '\*\*\.weight'"):
        store.select(pattern)
    assert store.select("**.weight").names() == ["0.weight"]


@pytest.mark.parametrize("block", [nn.Dense(1), nn.LSTM(1), lambda x: gb.loss.L2()(x, x)])
def test_a_long_list_for_a_built_in_block_gets_a_short_error(block):
    with pytest.raises(TypeError, match=r"\[\[1, 1, .* 299 more\].* asarray") as refusal:
        block(np.ones((300, 300)).tolist())
    assert len(str(refusal.value)) < 400


def test_a_lone_surrogate_is_escaped_in_errors_and_reports():
    class Odd:
        def __repr__(self):
            return "\ud800"

    with pytest.raises(gb.Error, match=r"\\ud800"):
        gb.ones(2).astype("\ud800")
    with pytest.raises(TypeError, match=r"expected a block, not \\ud800"):
        nn.Sequential(Odd())
    reads = eval(compile("lambda x: (x + 1).item()", "odd.py", "eval"), {"__name__": "\ud800"})
    assert "odd.py:1" in gb.explain(reads, gb.ones(1))
