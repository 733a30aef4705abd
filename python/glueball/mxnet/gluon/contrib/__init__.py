"""`gluon.contrib`, of which the layers are covered."""

from glueball.mxnet._missing import missing
from glueball.mxnet.gluon.contrib import nn as nn

__getattr__ = missing("mx.gluon.contrib")
