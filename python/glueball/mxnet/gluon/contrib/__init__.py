"""`gluon.contrib`, of which the layers and two cells are covered."""

from glueball.mxnet._missing import missing
from glueball.mxnet.gluon.contrib import nn as nn, rnn as rnn

__getattr__ = missing("mx.gluon.contrib")
