"""`mx.optimizer`: MXNet's update rules, and the base class of users' own."""

from glueball.mxnet._missing import missing
from glueball.mxnet.optimizer.optimizer import (
    Optimizer as Optimizer,
    Updater as Updater,
    create as create,
    get_updater as get_updater,
    register as register,
)
from glueball.mxnet.optimizer.rules import (
    LAMB as LAMB,
    LARS as LARS,
    NAG as NAG,
    SGD as SGD,
    SGLD as SGLD,
    AdaDelta as AdaDelta,
    AdaGrad as AdaGrad,
    Adam as Adam,
    Adamax as Adamax,
    Ftrl as Ftrl,
    Nadam as Nadam,
    RMSProp as RMSProp,
    Signum as Signum,
    ccSGD as ccSGD,
)

__getattr__ = missing("mx.optimizer")
