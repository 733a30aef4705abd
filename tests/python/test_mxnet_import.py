"""What imported MXNet models compute, in the cases that other importers got wrong."""

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn
from mxnet_files import Graph, params

imports = nn.SymbolBlock.imports
assert_close = np.testing.assert_allclose
UNIT_NORM = {"bn_beta": [0], "bn_moving_mean": [0], "bn_moving_var": [1]}


def floats(values):
    return gb.asarray(np.array(values, "float32"))


@pytest.fixture
def run(tmp_path):
    """Runs a model, and checks that our export of it gives the same bits."""

    def checked(model, *inputs):
        model.export(tmp_path / "again.glueball", *inputs)
        result = model(*inputs).numpy()
        assert imports(tmp_path / "again.glueball")(*inputs).numpy().tobytes() == result.tobytes()
        return result

    return checked


def conv_net():
    graph = Graph().layer("Convolution", "conv", "data", kernel=(1, 1), num_filter=1)
    return graph.layer("BatchNorm", "bn", "conv", fix_gamma=False, eps=0)


def dtypes_of(model):
    return {name: str(weight.dtype) for name, weight in model.collect_params().items()}


def test_fix_gamma_ignores_the_saved_gamma(run):
    graph = Graph().layer("BatchNorm", "bn", "data")
    model = imports(graph.json(), None, params(bn_gamma=[0.2], **UNIT_NORM))
    assert_close(run(model, floats([[5]])), 5 / np.sqrt(1.001), rtol=1e-6)


def test_prelu_has_a_slope_for_each_channel(run):
    graph = Graph().add("LeakyReLU", "act", "data", "slope", act_type="prelu")
    result = run(imports(graph.json(), None, params(slope=[0.1, 0.5])), -gb.ones((1, 2, 2, 2)))
    assert_close(result.reshape(2, 4), [[-0.1] * 4, [-0.5] * 4], rtol=1e-6)


def test_pooling_that_rounds_up_keeps_its_last_window(run):
    def pooled(values, **attributes):
        graph = Graph().add("Pooling", "pool", "data", stride=2, **attributes)
        return run(imports(graph.json()), floats([[values]])).ravel().tolist()

    assert pooled([1, 2, 3, 4, 5], kernel=2, pooling_convention="full") == [2, 4, 5]
    averages = pooled([1] * 4, kernel=3, pad=1, pooling_convention="full", pool_type="avg")
    assert averages == pytest.approx([2 / 3, 1, 1 / 2])
    assert pooled([1, 2, 3, 4, 5], kernel=2, pooling_convention="same") == [2, 4, 5]


def test_a_model_that_fits_only_the_old_pooling_says_so():
    graph = Graph(version=None).add("Pooling", "pool", "data", kernel=2, stride=2)
    graph.layer("FullyConnected", "fc", "pool", num_hidden=1)
    files = (graph.json(), None, params(fc_weight=[[1, 10, 100]], fc_bias=[0]))
    x = floats([[[1, 2, 3, 4, 5]]])
    with pytest.raises(ValueError, match=r"fc_weight.*July 2016.*legacy_pooling"):
        imports(*files)(x)
    assert imports(*files, legacy_pooling=True)(x).item() == 542


@pytest.mark.parametrize(("dtype", "norm"), [("float16", "float32"), ("float64", "float64")])
def test_weights_follow_the_input_and_saved_ones_keep_their_dtypes(run, dtype, norm):
    weights = {"conv_weight": np.full((1, 1, 1, 1), 2, dtype), "conv_bias": np.ones(1, dtype)}
    saved = imports(conv_net().json(), None, params(norm, bn_gamma=[3], **UNIT_NORM, **weights))
    fresh = nn.SymbolBlock(gb.symbol.load(conv_net().json()), [gb.symbol.var("data", dtype=dtype)])
    expected = dict.fromkeys(["bn_gamma", *UNIT_NORM], norm) | dict.fromkeys(weights, dtype)
    assert dtypes_of(saved) == dtypes_of(fresh) == expected
    result = run(saved, gb.ones((1, 1, 1, 1), dtype=dtype))
    assert (result.dtype, result.item()) == (dtype, 9)


@pytest.mark.parametrize("saved", ["float32", "float16"])
def test_a_mixed_precision_model_takes_float32_and_computes_in_half(saved):
    graph = Graph().add("amp_cast", "x", "data", dtype="float16")
    graph.add("amp_cast", "w", "fc_weight", dtype="float16")
    graph.add("FullyConnected", "fc", "x", "w", num_hidden=1, no_bias=True)
    files = (graph.json(), None, params(saved, fc_weight=[[1]]))
    net, x = imports(*files), floats([[2049]])
    assert net.inputs[0].dtype == gb.float32
    assert (net(x).dtype, net(x).item()) == (gb.float16, 2048)
    wide = imports(*files, dtype="float64")(x.astype("float64"))
    assert (wide.dtype, wide.item()) == (gb.float64, 2049)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_dtype_reaches_half_weights_that_no_input_decides(dtype):
    lookup = Graph().add("Embedding", "y", "data", "y_weight", input_dim=2, output_dim=2)
    dense = Graph().add("Cast", "half", "data", dtype="float16")
    dense.add("FullyConnected", "y", "half", "y_weight", num_hidden=2, no_bias=True)
    weights, x = params("float16", y_weight=[[1, 2048], [3, 5]]), gb.ones((1, 2), dtype=dtype)
    for graph, expected in [(lookup, [[[3, 5], [3, 5]]]), (dense, [[2049, 8]])]:
        net = imports(graph.json(), None, weights, dtype=dtype)
        assert dtypes_of(net) == {"y_weight": dtype}
        assert (net(x).dtype, net(x).tolist()) == (dtype, expected)


def test_loading_mxnet_weights_into_a_block_says_what_works(tmp_path):
    graph = Graph().layer("FullyConnected", "fc", "data", num_hidden=1).json()
    net = imports(graph, None, params(fc_weight=[[1]], fc_bias=[0]))
    later = tmp_path / "m-0001.params"
    later.write_bytes(params(fc_weight=[[3]], fc_bias=[1]))
    with pytest.raises(ValueError, match=r"m-0001.params.*MXNet parameter file.*params.*copy_from"):
        net.load_parameters(later)
    net.collect_params().copy_from(imports(graph, None, later.read_bytes()).collect_params())
    assert net(floats([[2]])).item() == 7


def test_indices_do_not_decide_an_embeddings_dtype():
    graph = Graph().add("Embedding", "rows", "ids", "table", input_dim=3, output_dim=2)
    ids = gb.symbol.var("ids", dtype="int32")
    assert dtypes_of(nn.SymbolBlock(gb.symbol.load(graph.json()), [ids])) == {"table": "float32"}
    symbol = gb.symbol.load(graph.add("elemwise_add", "out", "rows", "features").json())
    model = nn.SymbolBlock(symbol, [ids, gb.symbol.var("features", dtype="float16")])
    model.collect_params()["table"].set_data(
        gb.asarray(np.arange(6, dtype="float16").reshape(3, 2))
    )
    result = model(np.array([0, 2], "int32"), np.ones((2, 2), "float16"))
    assert result.numpy().tolist() == [[1, 2], [5, 6]]


def test_gradients_accumulate_and_statistics_never_train():
    graph = Graph().layer("BatchNorm", "bn", "data", fix_gamma=False, momentum=0.5)
    model = imports(graph.json(), None, params(bn_gamma=[1], **UNIT_NORM))
    weights = model.collect_params()
    for weight in weights.values():
        weight.grad_req = "add"
    for _ in range(2):
        with autograd.record():
            result = model(floats([[1], [3], [8]]))
        result.backward()
    assert (weights["bn_beta"].grad.item(), weights["bn_moving_mean"].grad) == (6, None)
    assert weights["bn_moving_mean"].data.item() == 3


def gradient_of(model, x, *others):
    x.attach_grad()
    with autograd.record():
        loss = model(x, *others) * floats([[1, 3]])
    loss.backward()
    return x.grad.numpy().tolist()


def test_a_head_trains_by_its_label_and_predicts_without_one(tmp_path):
    graph = Graph().add("SoftmaxOutput", "out", "data", "out_label").json()
    assert gradient_of(imports(graph), gb.zeros((1, 2))) == [[-0.5, 0.5]]
    labelled, label = imports(graph, ["data", "out_label"]), gb.asarray([1])
    labelled.export(tmp_path / "m.glueball", gb.zeros((1, 2)), label)
    for model in (labelled, imports(tmp_path / "m.glueball")):
        assert gradient_of(model, gb.zeros((1, 2)), label) == [[0.5, -0.5]]


def test_a_head_normalises_a_whole_sample_and_a_prediction_ignores_its_label():
    model = imports(Graph().add("SoftmaxOutput", "out", "data", "label").json(), ["data", "label"])
    assert model(gb.zeros((1, 2, 2)), gb.zeros(7)).numpy().tolist() == [[[0.25] * 2] * 2]


def test_a_warp_ctc_head_predicts_alone_and_skips_padding_anywhere():
    graph = Graph().add("WarpCTC", "y", "data", "label", input_length=1, label_length=2).json()
    x = gb.zeros((1, 4))
    assert imports(graph)(x).tolist() == [[0.25] * 4]
    x.attach_grad()
    with autograd.record():
        y = imports(graph, ["data", "label"])(x, floats([0, 2]))
    y.backward()
    # One frame has one alignment, so the loss is a cross-entropy.
    np.testing.assert_allclose(x.grad.numpy(), [[0.25, 0.25, -0.75, 0.25]], rtol=1e-6)


def test_rrelu_draws_a_slope_for_each_element_in_training():
    model = imports(Graph().add("LeakyReLU", "out", "data", act_type="rrelu").json())
    gb.random.seed(0)
    with autograd.train_mode():
        slopes = -model(-gb.ones(500)).numpy()
    assert 0.125 <= slopes.min() < 0.14 < 0.32 < slopes.max() < 0.334


def test_out_grad_multiplies_by_the_gradient_that_arrives():
    graph = Graph().add("SoftmaxOutput", "out", "data", "label", out_grad=True).json()
    model = imports(graph, ["data", "label"])
    assert gradient_of(model, gb.zeros((1, 2)), floats([1])) == [[0.5, -1.5]]


def test_the_sparseness_penalty_adds_to_the_gradient():
    attributes = {"sparseness_target": 0.25, "penalty": 1, "momentum": 0}
    graph = Graph().add("IdentityAttachKLSparseReg", "kl", "data", "kl_moving_avg", **attributes)
    model = imports(graph.json(), fresh_weights=True)
    assert gradient_of(model, floats([[0.5, 0.25]])) == [[1 + 1, 3 + 0]]


def test_a_custom_operator_is_supplied_or_cut_away():
    graph = Graph().add("relu", "act", "data").add("Custom", "out", "act", op_type="times", by=3)
    custom = {"times": lambda operands, attributes: [operands[0] * int(attributes["by"])]}
    assert imports(graph.json(), custom_operators=custom)(floats([2])).item() == 6
    assert imports(graph.json(), outputs=["act_output"])(floats([2])).item() == 2


def test_dropout_shares_its_mask_along_axes_and_may_drop_always():
    graph = Graph().add("Dropout", "out", "data", p=0.75, mode="always", axes=(1,))
    gb.random.seed(0)
    result = imports(graph.json())(gb.ones((400, 3))).numpy()
    assert {tuple(row) for row in result} == {(0, 0, 0), (4, 4, 4)}
    assert 0.8 < result.mean() < 1.2


def test_a_weight_of_another_shape_is_named():
    graph = Graph().layer("FullyConnected", "fc", "data", num_hidden=2)
    model = imports(graph.json(), None, params(fc_weight=[[1]], fc_bias=[0, 0]))
    with pytest.raises(ValueError, match=r"'fc_weight' has the shape \(1, 1\)"):
        model(gb.ones((1, 1)))


def test_layers_export_again_with_dynamic_axes(tmp_path):
    graph = Graph().layer("Convolution", "conv", "data", kernel=(3, 3), num_filter=3)
    graph.layer("BatchNorm", "bn", "conv").add("LRN", "lrn", "bn", nsize=3)
    window = {"kernel": (2, 2), "stride": (3, 3), "pooling_convention": "full", "pool_type": "avg"}
    graph.add("Pooling", "pool", "lrn", **window)
    graph.add("Pooling", "all", "pool", global_pool=True, pool_type="sum")
    graph.layer("FullyConnected", "fc", "all", num_hidden=2).add("Softmax", "out", "fc", "label")
    model = imports(graph.json(), fresh_weights=True)
    dynamic = {"data": {0: "batch", 2: "height", 3: "width"}}
    model.export(tmp_path / "m.glueball", gb.ones((1, 2, 6, 6)), dynamic=dynamic)
    x = gb.random.normal((3, 2, 8, 13))
    assert imports(tmp_path / "m.glueball")(x).numpy().tobytes() == model(x).numpy().tobytes()
