"""What MXNet cannot show of its own loops on a CPU: see mxnet_oracle/families/ for the rest."""

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn
from models import bits
from mxnet_oracle import Given, Op, Weight
from mxnet_oracle.families import control_flow, recurrent


def block_of(case, output_count):
    """The case as a block with its weights, and its inputs."""
    names = case.input_dtypes("float32")
    symbol = gb.symbol.load(case.json(output_count).encode())
    block = nn.SymbolBlock(symbol, [gb.symbol.var(name, dtype="float32") for name in names])
    arrays = {name: gb.asarray(array, dtype="float32") for name, array in case.arrays().items()}
    for name, parameter in block.collect_params().items():
        parameter.set_data(arrays[name])
    return block, [arrays[name] for name in names]


def test_a_stacked_rnn_with_lengths_has_the_values_and_gradients_of_the_layer():
    case = recurrent.rnn("rnn_tanh", 2, 2, use_sequence_length=True)
    case.inputs.append(Given([4, 2]))
    block, (x, state, lengths) = block_of(case, 1)
    (flat,) = block.collect_params().values()
    layer = nn.RNN(recurrent.UNITS, layers=2, bidirectional=True, in_units=recurrent.FEATURES)
    parts = [
        layer.collect_params()[f"{cell}.{source}_{kind}"]
        for kind in ("weight", "bias")
        for cell in ("l0", "r0", "l1", "r1")
        for source in ("i2h", "h2h")
    ]
    ends = np.cumsum([part.data.size for part in parts])
    for part, piece in zip(parts, np.split(flat.data.numpy(), ends[:-1]), strict=True):
        part.set_data(gb.asarray(piece.reshape(part.shape)))
    with autograd.record():
        ours, expected = block(x, state, lengths), layer(x, state, lengths.astype("int64"))[0]
        total = gb.sum(ours * ours) + gb.sum(expected * expected)
    total.backward()
    assert bits(ours, flat.grad) == bits(expected, gb.concat([p.grad for p in parts], axis=None))


@pytest.mark.parametrize("rounds", [0, 2])
def test_the_rows_that_a_loop_does_not_reach_are_zeros_after_an_export_too(rounds, tmp_path):
    block, inputs = block_of(control_flow.loop(rounds, 4, stacks=True), 3)
    block.export(tmp_path / "m.glueball", *inputs)
    for model in (block, nn.SymbolBlock.imports(tmp_path / "m.glueball")):
        rows, _, counter = model(*inputs)
        assert gb.any(rows != 0, axis=(1, 2)).tolist() == [i < rounds for i in range(4)]
        assert counter.tolist() == [rounds]


def test_each_step_updates_the_statistics_of_a_norm_in_the_body():
    body = Op("BatchNorm", *control_flow.variables(5), momentum=0.5)
    case = Op(
        "_foreach",
        Given([[[1], [3]], [[7], [9]]]),
        *(Weight([value]) for value in (1, 0, 0, 1)),
        subgraphs=[[body]],
        num_outputs=1,
        num_out_data=1,
        in_data_locs=[0],
        in_state_locs=[],
        remain_locs=[1, 2, 3, 4],
    )
    block, (x,) = block_of(case, 1)
    means = []
    for model in (block, gb.trace(block, x)):
        with autograd.train_mode():
            model(x)
        means.append(block.collect_params()["x3"].data.item())
    assert means == [4.5, 5.625]


@pytest.mark.parametrize(
    ("attribute", "value"),
    [("in_data_locs", "[1]"), ("remain_locs", "[1, 9]"), ("num_out_data", "2")],
)
def test_a_loop_whose_attributes_do_not_fit_its_body_is_refused(attribute, value):
    case = control_flow.dense_scan()
    case.attributes[attribute] = value
    with pytest.raises(gb.errors.FormatError, match="the attribute"):
        gb.symbol.load(case.json(2).encode())
