"""Recurrent layers and cells: outputs, last states, gradients, and the parameters' names."""

import zlib

from _shared import Seeded, report, uniform
from mxnet import autograd, nd
from mxnet.gluon import contrib, rnn


def stacked(stack, *cells):
    for cell in cells:
        stack.add(cell)
    return stack


def run(name, block, call):
    x = uniform(3, 3, 4)
    x.attach_grad()
    with autograd.record():
        outputs, states = call(x)
        listed = isinstance(outputs, list)
        results = [nd.stack(*outputs) if listed else outputs, *states]
        sums = [(result * uniform(*result.shape)).sum() for result in results]
        total = nd.add_n(*sums)
    total.backward()
    names = sorted([*block.collect_params(), *block._collect_params_with_prefix()])
    digest = zlib.crc32(" ".join(names).encode())
    report(f"{name} {digest:x} {listed} {[r.shape for r in results]}", *sums, x.grad[:, 0, 0])


for layer in (
    rnn.RNN(5, 2),
    rnn.RNN(5, activation="tanh", layout="NTC"),
    rnn.GRU(5, 2, bidirectional=True),
    rnn.LSTM(5, 2, layout="NTC", bidirectional=True),
):
    layer.initialize(Seeded())
    first = [uniform(*state.shape) for state in layer.begin_state(3)]
    run(repr(layer), layer, lambda x, layer=layer, first=first: layer(x, first))
    run("unfused", layer, lambda x, layer=layer: layer._unfuse().unroll(3, x, layout=layer._layout))

for cell in (
    rnn.RNNCell(5, "softrelu"),
    rnn.LSTMCell(5, activation="softsign"),
    rnn.ResidualCell(rnn.GRUCell(4)),
    contrib.rnn.VariationalDropoutCell(contrib.rnn.LSTMPCell(5, 2)),
    rnn.ZoneoutCell(rnn.LSTMCell(4)),
    rnn.ResidualCell(rnn.BidirectionalCell(rnn.GRUCell(2), rnn.LSTMCell(2))),
    stacked(rnn.SequentialRNNCell(), rnn.LSTMCell(5), rnn.DropoutCell(0), rnn.GRUCell(2)),
    stacked(rnn.HybridSequentialRNNCell(), rnn.RNNCell(5), rnn.ResidualCell(rnn.GRUCell(5))),
):
    cell.initialize(Seeded())
    for settings in (
        {},
        {"layout": "TNC", "merge_outputs": True, "valid_length": nd.array([2, 3, 1])},
        {"merge_outputs": False, "valid_length": nd.array([1, 2, 3])},
    ):
        run(type(cell).__name__, cell, lambda x, cell=cell, kw=settings: cell.unroll(3, x, **kw))
