"""`gluon.rnn`: recurrent layers over the fused operator, and cells that take one step."""

from glueball.mxnet._missing import missing
from glueball.mxnet.gluon.rnn.rnn_cell import (
    BidirectionalCell as BidirectionalCell,
    DropoutCell as DropoutCell,
    GRUCell as GRUCell,
    HybridRecurrentCell as HybridRecurrentCell,
    HybridSequentialRNNCell as HybridSequentialRNNCell,
    LSTMCell as LSTMCell,
    ModifierCell as ModifierCell,
    RecurrentCell as RecurrentCell,
    ResidualCell as ResidualCell,
    RNNCell as RNNCell,
    SequentialRNNCell as SequentialRNNCell,
    ZoneoutCell as ZoneoutCell,
)
from glueball.mxnet.gluon.rnn.rnn_layer import GRU as GRU, LSTM as LSTM, RNN as RNN

__getattr__ = missing("mx.gluon.rnn")
