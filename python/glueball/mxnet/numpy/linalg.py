"""`mx.np.linalg`: norms. The core has no factorisations or solvers."""

from glueball.mxnet._missing import missing
from glueball.mxnet.numpy import _functions
from glueball.mxnet.numpy._array import on_arrays

norm = on_arrays(_functions.norm)

__getattr__ = missing("mx.np.linalg")
