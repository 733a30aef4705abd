"""`gluon.contrib`, of which the layers, two cells and a sampler are covered."""

from glueball.mxnet._missing import missing
from glueball.mxnet.gluon.contrib import data as data, nn as nn, rnn as rnn

__getattr__ = missing("mx.gluon.contrib")
