"""`gluon.model_zoo`: the classic image classifiers."""

from glueball.mxnet._missing import missing
from glueball.mxnet.gluon.model_zoo import model_store as model_store, vision as vision

__getattr__ = missing("mx.gluon.model_zoo")
