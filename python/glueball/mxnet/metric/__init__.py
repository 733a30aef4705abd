"""`mx.metric`: figures of merit over batches, and the base class of users' own."""

from glueball.mxnet._missing import missing
from glueball.mxnet.metric.base import (
    CompositeEvalMetric as CompositeEvalMetric,
    CustomMetric as CustomMetric,
    EvalMetric as EvalMetric,
    alias as alias,
    check_label_shapes as check_label_shapes,
    create as create,
    np as np,
    register as register,
)
from glueball.mxnet.metric.figures import (
    F1 as F1,
    MAE as MAE,
    MCC as MCC,
    MSE as MSE,
    PCC as PCC,
    RMSE as RMSE,
    Accuracy as Accuracy,
    Caffe as Caffe,
    CrossEntropy as CrossEntropy,
    Loss as Loss,
    NegativeLogLikelihood as NegativeLogLikelihood,
    PearsonCorrelation as PearsonCorrelation,
    Perplexity as Perplexity,
    TopKAccuracy as TopKAccuracy,
    Torch as Torch,
)

__getattr__ = missing("mx.metric")
