"""Symbols, and the blocks that run them, on small MXNet graphs that are written out here."""

import copy
import io
import json
import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn
from glueball.symbol import var
from models import Function, Net, batch, bits


def graph(*nodes, heads=None, stated=None, **options):
    """Each node is `(name, operator, "its inputs", attributes)`. Other names are variables."""
    written, ids = [], {}

    def entry(name):
        if name not in ids:
            ids[name] = len(written)
            attributes = (stated or {}).get(name, {})
            written.append({"op": "null", "name": name, "attrs": attributes, "inputs": []})
        return [ids[name], 0, 0]

    for name, op, inputs, attributes in nodes:
        operands = [entry(operand) for operand in inputs.split()]
        ids[name] = len(written)
        attributes = {key: str(value) for key, value in attributes.items()}
        written.append({"op": op, "name": name, "attrs": attributes, "inputs": operands})
    document = {
        "nodes": written,
        "arg_nodes": [i for i, node in enumerate(written) if node["op"] == "null"],
        "heads": [entry(name) for name in heads or [nodes[-1][0]]],
        "attrs": {"mxnet_version": ["int", 10901]},
    }
    return gb.symbol.load(json.dumps(document).encode(), **options)


def dense(name, source, units):
    return name, "FullyConnected", f"{source} {name}_weight {name}_bias", {"num_hidden": units}


def classifier(**options):
    return graph(
        ("conv", "Convolution", "data conv_weight conv_bias", {"kernel": (3, 3), "num_filter": 4}),
        ("bn", "BatchNorm", "conv bn_gamma bn_beta bn_moving_mean bn_moving_var", {}),
        ("relu", "Activation", "bn", {"act_type": "relu"}),
        dense("fc", "relu", 3),
        ("flat_label", "Reshape", "label", {"shape": (-1,)}),
        ("softmax", "SoftmaxOutput", "fc flat_label", {}),
        **options,
    )


def dtypes(block):
    return {name: str(parameter.dtype) for name, parameter in block.collect_params().items()}


def images(dtype="float32"):
    return batch()[0].astype(dtype)


BATCH_NORM = ["bn_gamma", "bn_beta", "bn_moving_mean", "bn_moving_var"]
WEIGHTS = ["conv_weight", "conv_bias", "fc_weight", "fc_bias"]


def test_a_symbol_lists_its_parts():
    symbol = classifier()
    assert symbol.list_arguments() == [
        *("data", "conv_weight", "conv_bias", "bn_gamma", "bn_beta", "fc_weight", "fc_bias"),
        "label",
    ]
    assert symbol.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert symbol.list_outputs() == ["softmax_output"]
    internals = symbol.get_internals()
    assert internals.list_outputs()[:4] == ["data", "conv_weight", "conv_bias", "conv_output"]
    assert internals["conv_output"].list_arguments() == ["data", "conv_weight", "conv_bias"]
    assert internals[3].list_outputs() == ["conv_output"]
    both = gb.symbol.group([internals["fc_output"], symbol["conv_output"]])
    assert both.list_outputs() == ["fc_output", "conv_output"]
    with pytest.raises(KeyError, match=r"no value called 'relu'.*'relu_output'"):
        symbol["relu"]
    with pytest.raises(ValueError, match="different graphs"):
        gb.symbol.group([symbol, classifier()])


def test_shapes_follow_from_the_input():
    inferred = classifier()["fc_output"].infer_shape(data=(5, 2, 6, 7))
    assert inferred.arguments == [(5, 2, 6, 7), (4, 2, 3, 3), (4,), (4,), (4,), (3, 80), (3,)]
    assert inferred.outputs == [(5, 3)]
    assert inferred.auxiliary_states == [(4,), (4,)]
    assert classifier().infer_shape().outputs == [None]
    with pytest.raises(ValueError, match=r"fc \(FullyConnected\): 'fc_weight'.*81.*80"):
        classifier().infer_shape(data=(5, 2, 6, 7), fc_weight=(3, 81))
    with pytest.raises(KeyError, match=r"no variable called 'x'.*'data'"):
        classifier().infer_shape(x=(1,))


def test_inferring_shapes_computes_and_draws_nothing():
    symbol = graph(("drop", "Dropout", "data", {"mode": "always"}), dense("fc", "drop", 1 << 20))
    gb.random.seed(1)
    assert symbol.infer_shape(data=(1 << 20, 1 << 20)).outputs == [(1 << 20, 1 << 20)]
    after = gb.random.uniform((3,))
    gb.random.seed(1)
    assert bits(after) == bits(gb.random.uniform((3,)))


@pytest.mark.parametrize(("dtype", "statistics"), [("float16", "float32"), ("float64", "float64")])
def test_parameters_take_their_dtypes_from_the_input(dtype, statistics):
    block = nn.SymbolBlock(classifier(), [var("data", dtype=dtype)])
    assert dtypes(block) == dict.fromkeys(WEIGHTS, dtype) | dict.fromkeys(BATCH_NORM, statistics)
    assert str(block(images(dtype)).dtype) == dtype
    with pytest.raises(TypeError, match=f"'conv_weight' is {dtype}.*float32.*'data'"):
        block(images())


def test_what_is_asked_for_outranks_what_the_graph_states():
    stated = {name: {"__dtype__": "0"} for name in ["data", *WEIGHTS]}
    block = nn.SymbolBlock(classifier(stated=stated), [var("data", dtype="float64")])
    assert set(dtypes(block).values()) == {"float64"}


def test_a_stated_weight_decides_the_input():
    block = nn.SymbolBlock(classifier(stated={"fc_bias": {"__dtype__": "1"}}), "data")
    assert str(block.inputs[0].dtype) == "float64"
    assert set(dtypes(block).values()) == {"float64"}


def test_a_conflict_names_the_parameter_and_both_dtypes():
    stated = {"conv_weight": {"__dtype__": "2"}, "fc_weight": {"__dtype__": "1"}}
    with pytest.raises(TypeError, match=r"'fc_weight' is float64.*float16.*'conv_weight'"):
        nn.SymbolBlock(classifier(stated=stated), "data")
    with pytest.raises(TypeError, match=r"'conv_weight' is float16.*int32.*'data'"):
        classifier(stated=stated)["conv_output"].infer_type(data="int32")


def test_nothing_falls_back_to_float32_but_an_input():
    symbol = graph(("rows", "take", "table data", {}))
    assert symbol.infer_type(data="int32").arguments == [None, gb.int32]
    with pytest.raises(TypeError, match="table: neither the graph nor"):
        nn.SymbolBlock(symbol, [var("data", dtype="int32")])


@pytest.mark.parametrize(("features", "weight"), [("float16", "float16"), (None, "float32")])
def test_indices_do_not_decide_the_dtype_of_an_embedding(features, weight):
    symbol = graph(
        ("embed", "Embedding", "ids embed_weight", {"input_dim": 3, "output_dim": 2}),
        ("both", "Concat", "embed features", {"num_args": 2}),
    )
    block = nn.SymbolBlock(symbol, [var("ids", dtype="int32"), var("features", dtype=features)])
    assert dtypes(block) == {"embed_weight": weight}
    joined = block(np.array([0, 2], "int32"), np.ones((2, 1), weight))
    table = block.collect_params()["embed_weight"].data.numpy()
    assert joined.tolist() == [[*table[0], 1], [*table[2], 1]]


def test_a_cast_inside_the_graph_parts_the_dtypes():
    symbol = graph(("half", "Cast", "data", {"dtype": "float16"}), dense("fc", "half", 2))
    block = nn.SymbolBlock(symbol, "data")
    assert dtypes(block) == {"fc_weight": "float16", "fc_bias": "float16"}
    assert block(gb.ones((1, 3))).dtype == gb.float16


def test_a_stated_shape_makes_the_weights_at_once_and_binds_no_call():
    block = nn.SymbolBlock(classifier(), [var("data", shape=(1, 2, 6, 6))])
    assert block.collect_params()["fc_weight"].data.shape == (3, 64)
    assert block(images()).shape == (6, 3)
    with pytest.raises(ValueError, match=r"'fc_weight' has the shape \(3, 64\).*\(3, 100\)"):
        block(gb.ones((1, 2, 7, 7)))


def test_a_label_is_needed_only_if_it_is_an_input():
    block = nn.SymbolBlock(classifier(), "data")
    assert "label" not in dtypes(block)
    labelled = nn.SymbolBlock(classifier(), ["label", "data"], block.collect_params())
    assert bits(block(images())) == bits(labelled(gb.zeros((6, 1)), images()))


def test_inputs_that_do_not_fit_the_graph_are_refused():
    with pytest.raises(KeyError, match=r"no variable called 'image'.*'data'"):
        nn.SymbolBlock(classifier(), "image")
    with pytest.raises(KeyError, match="'data' is there twice"):
        nn.SymbolBlock(classifier(), ["data", "data"])


def test_a_cut_shares_the_weights_that_it_needs():
    block = nn.SymbolBlock(classifier(), ["data", "label"])
    block(images(), gb.zeros((6,)))
    part = block.cut(["relu_output", "conv_output"])
    assert part.input_names == ["data"]
    assert part.collect_params().names() == ["conv_weight", "conv_bias", *BATCH_NORM]
    assert part.collect_params()["conv_weight"] == block.collect_params()["conv_weight"]
    relu, conv = part(images())
    # A fresh BatchNorm divides by the root of 1 + 1e-3.
    np.testing.assert_allclose(relu, np.maximum(conv.numpy(), 0) / 1.001**0.5, rtol=1e-6)


def test_a_graph_block_trains_casts_nests_and_exports(tmp_path):
    net = nn.Sequential(nn.SymbolBlock(classifier()["relu_output"], "data"), nn.Flatten())
    net.add(nn.Dense(10))
    net.hybridize()
    x, y = batch()
    trainer = gb.Trainer(net.collect_params(), gb.optim.Adam(learning_rate=0.02))
    for _ in range(30):
        with autograd.record():
            loss = gb.loss.SoftmaxCrossEntropy()(net(x), y)
        loss.backward()
        trainer.step(len(x))
    assert loss.mean().item() < 0.05
    assert net.collect_params()["0.bn_moving_mean"].data.numpy().any()
    net.cast("float16")
    assert [dtypes(net[0])[name] for name in ("conv_bias", "bn_beta")] == ["float16", "float32"]
    net.export(tmp_path / "m", images("float16"), dynamic={"data": {0: "batch"}})
    again = nn.SymbolBlock.imports(tmp_path / "m")
    assert dtypes(again) == dtypes(net)
    assert bits(again(images("float16")[:3])) == bits(net(images("float16")[:3]))


def test_threads_share_one_graph_block_from_its_first_call():
    block = nn.SymbolBlock(classifier(), "data")
    block.hybridize()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: bits(block(images())), range(800)))
    assert results == [bits(block(images()))] * 800


def test_a_deep_copy_of_a_graph_block_has_weights_of_its_own():
    block = nn.SymbolBlock(classifier(), "data")
    before = bits(block(images()))
    copied = copy.deepcopy(block)
    block.collect_params()["fc_bias"].set_data(gb.asarray([9.0, 0, 0]))
    assert bits(copied(images())) == before != bits(block(images()))
    with pytest.raises(TypeError, match=r"pickle its glueball\.trace"):
        pickle.dumps(block)


def test_a_custom_operator_that_reads_values_still_lets_earlier_weights_be_shaped():
    def centred(inputs, attributes):
        return inputs[0].numpy() - float(attributes["centre"])

    symbol = graph(
        dense("fc", "data", 2),
        ("mine", "Custom", "fc", {"op_type": "centred", "centre": 3}),
        custom_operators={"centred": centred},
    )
    assert nn.SymbolBlock(symbol, "data")(gb.zeros((1, 4))).tolist() == [[-3, -3]]


def test_names_stay_text_in_a_drawing():
    name = 'a"];x->y[label="\\N&amp;\x1b'
    drawing = graph((name, "relu", "data", {})).to_dot(data=(2, 3))
    assert "(2, 3)" in drawing
    assert shutil.which("dot"), "./dev test installs Graphviz"
    drawn = subprocess.run(
        ["dot", "-Tjson"], input=drawing.encode(), capture_output=True, check=True
    )
    nodes = json.loads(drawn.stdout)["objects"]
    lines = [part["text"] for part in nodes[1]["_ldraw_"] if part["op"] == "T"]
    assert (len(nodes), lines) == (3, [name.replace("\x1b", "\\u001b"), "relu"])


def exported(tmp_path, net, *example, **options):
    net.export(tmp_path / "m.glueball", *example, **options)
    return tmp_path / "m.glueball"


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_an_export_of_ours_changes_dtype_as_its_original_does(tmp_path, dtype):
    net = Net()
    path = exported(tmp_path, net, images())
    asked, cast = nn.SymbolBlock.imports(path, dtype=dtype), nn.SymbolBlock.imports(path)
    cast.cast(dtype)
    net.cast(dtype)
    for block in (asked, cast, *pickle.loads(pickle.dumps((asked, cast)))):
        assert dtypes(block) == dtypes(net)
        assert block.inputs[0].dtype == getattr(gb, dtype)
        assert bits(block(images(dtype)).astype("float64")) == bits(
            net(images(dtype)).astype("float64")
        )


def test_an_export_after_a_cast_has_the_new_dtype(tmp_path):
    net = nn.Dense(2)
    net(gb.ones((1, 3)))
    net.cast("float64")
    net.hybridize()
    symbol = gb.symbol.load(exported(tmp_path, net, gb.ones((1, 3), dtype="float64")))
    assert symbol.infer_type() == ([gb.float64] * 3, [gb.float64], [])
    assert symbol.infer_type(x="float16") == ([gb.float16] * 3, [gb.float16], [])
    assert symbol.infer_shape() == ([(1, 3), (2, 3), (2,)], [(1, 2)], [])


def test_half_weights_behind_a_cast_keep_their_dtype(tmp_path):
    net = nn.Sequential(Function(lambda x: x.astype("float16")), nn.Dense(2, in_units=3))
    net.cast("float16")
    x = gb.random.normal((4, 3))
    model = nn.SymbolBlock.imports(exported(tmp_path, net, x))
    assert (model.inputs[0].dtype, set(dtypes(model).values())) == (gb.float32, {"float16"})
    assert bits(model(x)) == bits(net(x))


def test_a_model_of_integer_inputs_has_its_weights_cast(tmp_path):
    ids = gb.asarray([0, 2])
    path = exported(tmp_path, nn.Embedding(3, 2), ids)
    assert nn.SymbolBlock.imports(path, dtype="float64")(ids).dtype == gb.float64
    with pytest.raises(TypeError, match=r"m\.glueball: 'x' is float32.*int64"):
        nn.SymbolBlock.imports(path, dtype={"x": "float32"})


def test_casting_part_of_an_export_is_refused(tmp_path):
    model = nn.SymbolBlock.imports(exported(tmp_path, Net(), images()))
    (model.collect_params() / "head").cast("float64")
    with pytest.raises(TypeError, match=r"'head\.weight' is float64.*cast the whole model"):
        model(images())


def test_a_cut_export_keeps_only_the_inputs_weights_and_updates_that_it_needs(tmp_path):
    class Two(nn.Block):
        def __init__(self):
            super().__init__()
            self.left, self.right = nn.BatchNorm(), nn.BatchNorm()

        def forward(self, a, b):
            return self.left(a) + self.right(b)

    x = gb.asarray([[1.0], [3.0]])
    part = nn.SymbolBlock.imports(exported(tmp_path, Two(), x, x), outputs="right_output")
    assert part.input_names == ["b"]
    assert {name.partition(".")[0] for name in dtypes(part)} == {"right"}
    with autograd.train_mode():
        np.testing.assert_allclose(part(x), [[-1], [1]], rtol=1e-4)
    assert part.collect_params()["right.running_mean"].data.tolist() == pytest.approx([0.2])


def test_gradients_of_an_import_accumulate_and_its_statistics_get_none(tmp_path):
    model = nn.SymbolBlock.imports(exported(tmp_path, Net(), images()))
    model.collect_params().set_grad_req("add")
    for _ in range(2):
        with autograd.record():
            scores = model(images())
        scores.backward()
    assert model.collect_params()["head.bias"].grad.tolist() == [12] * 10
    assert model.collect_params()["body.1.running_mean"].grad is None


def test_a_model_loads_from_memory(tmp_path):
    net = Net()
    contents = exported(tmp_path, net, images()).read_bytes()
    for source in (contents, bytearray(contents), io.BytesIO(contents)):
        assert bits(nn.SymbolBlock.imports(source)(images())) == bits(net(images()))
    with pytest.raises(TypeError, match="binary stream, but this gives str"):
        nn.SymbolBlock.imports(io.StringIO("{}"))
