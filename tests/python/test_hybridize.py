import inspect
import json
import pickle

import pytest

import glueball as gb
from glueball import autograd


@gb.hybridize
def chain(x, scale=2.0):
    """Three operators that fuse."""
    return gb.tanh(x * scale + 1)


def runs():
    return gb.hybrid.statistics().runs


def test_a_hybridized_step_has_the_same_bits():
    def step(x, weight):
        weight.attach_grad()
        with autograd.record():
            loss = gb.dropout(gb.gelu(x @ weight), 0.25).logsumexp(-1).mean()
        loss.backward()
        return loss, weight - 0.1 * weight.grad

    def results(function):
        gb.random.seed(1)
        outputs = function(gb.random.normal((5, 7)), gb.random.normal((7, 3)))
        return [output.numpy().tobytes() for output in outputs]

    assert results(gb.hybridize(step)) == results(step)


def test_arguments_pass_as_in_a_plain_call():
    def change(x, items, *, self, function):
        x += 1
        items.append(self)
        return function

    x, items, token = gb.zeros(1), [], object()
    assert gb.hybridize(change)(x, items, self="s", function=token) is token
    assert (x.tolist(), items) == ([1], ["s"])


def test_the_wrapper_stands_in_for_the_function():
    assert (chain.__name__, chain.__doc__) == ("chain", "Three operators that fuse.")
    assert str(inspect.signature(chain)) == "(x, scale=2.0)"
    assert pickle.loads(pickle.dumps(chain)) is chain
    assert pickle.loads(pickle.dumps(gb.hybridize(abs)))(-1) == 1


def test_a_method_is_bound():
    class Model:
        scale = 3

        @gb.hybridize
        def apply(self, x):
            return x * self.scale + 1

    assert Model().apply(gb.ones(1)).item() == Model.apply(Model(), gb.ones(1)).item() == 4
    assert "multiply" in Model().apply.explain(gb.ones(1))


def test_a_changed_number_reuses_the_plan():
    x = gb.arange(11.0)
    chain(x, 0.5)
    before = gb.hybrid.statistics()
    chain(x, 0.25)
    after = gb.hybrid.statistics()
    assert (after.runs - before.runs, after.plans_made - before.plans_made) == (1, 0)


def test_a_region_spans_calls_and_force_eager_defers_nothing():
    x, before = gb.arange(3.0), runs()
    with gb.force_eager():
        chain(x)
    assert runs() == before
    with gb.hybrid.region():
        kept = chain(chain(x))
        assert runs() == before
    assert runs() == before + 1
    assert kept.tolist() == gb.tanh(gb.tanh(x * 2 + 1) * 2 + 1).tolist()


def test_explain_names_the_line_of_each_cut():
    def branchy(x):
        if (x * 2).sum() > 0:
            x = x[x > 1]
        return gb.exp(x) + 1

    first = branchy.__code__.co_firstlineno
    text = gb.explain(branchy, gb.arange(4.0))
    assert f"the host read a value at {__file__}:{first + 1}\n" in text
    assert f" at {__file__}:{first + 2}\n" in text
    assert "exp" in text.partition("plan 3")[2]


def test_an_exception_leaves_the_region_with_its_work_done():
    kept = []

    @gb.hybridize
    def fails(x):
        kept.append(x + 1)
        raise KeyError("mine")

    for call in (fails, fails.explain):
        with pytest.raises(KeyError, match="mine"):
            call(gb.arange(2))
    before = runs()
    assert (kept[0] + kept[1]).tolist() == [2, 4]
    assert runs() == before


def test_the_profiler_counts_operators_and_writes_a_trace(tmp_path):
    x = gb.arange(3.0)
    with gb.Profiler() as profiler:
        gb.exp(gb.exp(x))
    gb.sin(x)
    assert [(row.name, row.calls) for row in profiler.rows()] == [("exp", 2)]
    assert "exp" in profiler.table()
    profiler.save_chrome_trace(tmp_path / "trace é.json")
    events = json.loads((tmp_path / "trace é.json").read_text())["traceEvents"]
    assert [event["name"] for event in events].count("exp") == 2
    with pytest.raises(FileNotFoundError, match="missing") as caught:
        profiler.save_chrome_trace(tmp_path / "missing" / "trace.json")
    assert isinstance(caught.value, gb.Error)
