"""`mx.np.linalg`: the core's norms, and NumPy's factorisations, which have no gradient."""

import numpy as np

from glueball.mxnet._missing import missing
from glueball.mxnet.numpy import _functions
from glueball.mxnet.numpy._array import on_arrays, through_numpy

_NUMPYS = "cholesky det eigh eigvalsh inv matrix_power matrix_rank pinv qr slogdet solve"

norm = on_arrays(_functions.norm)
globals().update({name: through_numpy(getattr(np.linalg, name)) for name in _NUMPYS.split()})

__getattr__ = missing("mx.np.linalg")
