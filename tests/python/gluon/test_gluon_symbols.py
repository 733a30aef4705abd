"""`mx.sym`. The names are those that MXNet 1.9.1 gives."""

import copy
import json
import pickle
import threading

import numpy as np
import pytest

import glueball.mxnet as mx

S = mx.sym


@pytest.fixture(autouse=True)
def fresh_names():
    with mx.name.NameManager():
        yield


def classifier():
    hidden = S.BatchNorm(S.FullyConnected(S.var("data"), num_hidden=3), name="bn")
    return S.SoftmaxOutput(hidden, name="softmax")


def values(symbol, **inputs):
    outputs = symbol.eval(**{name: mx.nd.array(value) for name, value in inputs.items()})
    return [output.asnumpy().tolist() for output in outputs]


def test_inputs_that_are_not_given_become_variables():
    net = classifier()
    weights = ["fullyconnected0_weight", "fullyconnected0_bias", "bn_gamma", "bn_beta"]
    assert net.list_arguments() == ["data", *weights, "softmax_label"]
    assert net.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert net.list_outputs() == ["softmax_output"]
    assert net.attr_dict()["bn_moving_var"] == {"__init__": '["one", {}]'}
    assert net.get_children().list_outputs() == ["bn_output", "softmax_label"]


def test_automatic_names():
    x = S.var("x")
    made = [x + x, x + x, 1 - x, x > 1, x**2, x.flatten(), S.linalg.gemm2(x, x), S.ones((1,))]
    assert [symbol.name for symbol in made] == [
        *("_plus0", "_plus1", "_rminusscalar0", "_greater_scalar0", "_powerscalar0"),
        *("flatten0", "gemm20", "_ones0"),
    ]
    with mx.name.Prefix("net_"):
        assert [S.relu(x).name, S.relu(x, name="a").name] == ["net_relu0", "net_a"]
        other = threading.Thread(target=lambda: made.append(S.relu(x)))
        other.start()
        other.join()
    assert made[-1].name == "relu0"


def test_attributes_reach_operators_and_their_weights():
    with mx.AttrScope(ctx_group="a", __mood__="calm"), mx.AttrScope(ctx_group="b"):
        net = S.FullyConnected(S.var("x", attr={"k": "v"}), num_hidden=2, name="f", lr_mult=3)
    assert (net.attr("ctx_group"), net.attr("__mood__"), net.attr("k")) == ("b", "calm", None)
    assert net.attr_dict()["f_weight"]["__lr_mult__"] == "3"
    assert net.attr_dict()["x"]["k"] == "v"
    assert S.var("y").list_attr() == {}


def test_inference():
    net = classifier()
    arguments = [(5, 7), (3, 7), (3,), (3,), (3,), (5,)]
    assert net.infer_shape(data=(5, 7)) == (arguments, [(5, 3)], [(3,), (3,)])
    half, single = [np.float16], [np.float32]
    assert net.infer_type("float16") == (half * 3 + single * 2 + half, half, single * 2)
    assert net.infer_shape_partial(data=(0, 7))[0][:3] == [(0, 7), (3, 7), (3,)]
    with pytest.warns(UserWarning, match="data"):
        assert net.infer_shape() == (None, None, None)


def test_a_given_dtype_leaves_the_casts_of_a_graph_alone():
    net = S.FullyConnected(S.var("x"), num_hidden=1).astype("float32")
    assert net.infer_type(x="float16")[1] == [np.float32]
    bound = net.simple_bind(mx.cpu(), type_dict={"x": "float16"}, x=(1, 1))
    assert bound.forward()[0].dtype == np.float32


def test_composition_leaves_the_original():
    a, b = S.var("a"), S.var("b")
    difference = a - b
    composed = difference(b=a * 3, name="d")
    assert (composed.list_outputs(), values(composed, a=[2])) == (["d_output"], [[-4]])
    assert values(difference(b, a), a=[2], b=[3]) == [[1]]
    assert (difference.name, values(difference, a=[2], b=[3])) == ("_minus0", [[-1]])


def test_an_index_chooses_among_outputs():
    parts = S.split(S.var("x"), 3, axis=0, name="s")
    chosen = S.Group([parts[-1], parts["s_output0"], parts[1:]])
    assert values(chosen, x=[1, 2, 3]) == [[3], [1], [2], [3]]


def test_a_deep_graph_needs_no_recursion():
    y = S.var("x")
    for _ in range(3000):
        y = y + 1
    assert values(pickle.loads(pickle.dumps(copy.deepcopy(y))), x=[1]) == [[3001]]


def test_an_unversioned_file_is_brought_up_to_date(tmp_path):
    nodes = [{"op": "null", "param": {}, "name": x, "inputs": []} for x in ("x", "g", "β")]
    inputs = [[0, 0], [1, 0], [2, 0]]
    nodes += [
        {"op": "BatchNorm", "name": "n", "attr": {"gamma_lr_mult": "2"}, "inputs": inputs},
        {"op": "argmax", "name": "m", "param": {"axis": "-1"}, "inputs": [[3, 0]]},
    ]
    text = json.dumps({"nodes": nodes, "heads": [[4, 0]]}, indent=1, ensure_ascii=False)
    (tmp_path / "old.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    S.load(tmp_path / "old.json").save(tmp_path / "new.json")
    net = S.load(tmp_path / "new.json")
    assert net.list_inputs() == ["x", "g", "β", "n_moving_mean", "n_moving_var"]
    assert net.attr_dict() == {"g": {"__lr_mult__": "2", "lr_mult": "2"}}


def test_a_graph_opens_and_cuts_before_an_operator_that_is_lacking():
    graph = json.loads(S.relu(S.var("x"), name="r").tojson())
    graph["nodes"].append({"op": "Quirk", "name": "q", "inputs": [[1, 0, 0]]})
    net = S.load_json(json.dumps(graph | {"heads": [[2, 1, 0]]}))
    assert net.list_outputs() == ["q_output1"]
    assert values(net.get_internals()["r_output"], x=[-1, 2]) == [[0, 2]]
    with pytest.raises(mx.MXNetError, match="Quirk"):
        values(net, x=[1])
    with pytest.raises(mx.MXNetError, match="Quirk"):
        net.simple_bind(mx.cpu(), x=(1,))


def test_saving_removes_amp_casts():
    net = S.relu(S.amp_cast(S.var("x"), dtype="float16"))
    assert [node["op"] for node in json.loads(net.tojson())["nodes"]] == ["null", "relu"]
    assert "amp_cast" in net.tojson(remove_amp_cast=False)


def test_control_flow_reads_values_from_outside_its_body():
    x, start = S.var("x"), S.var("start")
    factor = S.var("w") * 2

    def step(row, states):
        total = S.contrib.cond(row > 1, lambda: states[0] + row * factor, lambda: states[0])
        return total, [total]

    totals, (last,) = S.contrib.foreach(step, x, [start])
    powers, (final,) = S.contrib.while_loop(
        lambda v: v < 50, lambda v: (v, [v * factor]), [start], max_iterations=4
    )
    net = S.load_json(S.Group([totals, last, powers, final]).tojson())
    expected = [[[1], [9], [21]], [21], [[1], [4], [16], [0]], [64]]
    assert values(net, x=[[1], [2], [3]], start=[1], w=[2]) == expected


def test_a_summary_counts_weights(capsys):
    mx.viz.print_summary(classifier(), shape={"data": (5, 7)})
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["fullyconnected0(FullyConnected)", "3", "24", "data"] in lines
    assert lines[-1] == ["Total", "params:", "36"]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda x: bool(x), "truth value"),
        (lambda x: x.shape, "Symbol.shape"),
        (lambda x: x[0, 1], "among its outputs"),
        (lambda x: x.get_internals()["fc1"], "'fc1'"),
        (lambda x: x.infer_shape(y=(1,)), "'y'"),
        (lambda x: S.relu(S.split(x, 2)), "one output"),
        (lambda x: S.relu(x, attr={"mood": "calm"}), "__mood__"),
        (lambda x: S.relu(x, slope=1), "slope"),
        (lambda x: S.var("y", stype="csr"), "sparse"),
        (lambda x: S.load_json(x.tojson()[:-9]), "truncated"),
        (lambda x: S.contrib.foreach(lambda row, s: (x, s), x, []), "must use"),
    ],
)
def test_misuse_is_named(action, message):
    with pytest.raises(mx.MXNetError, match=message):
        action(S.var("x"))
