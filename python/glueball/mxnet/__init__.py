"""MXNet 1.x's Python API on Glueball: `import glueball.mxnet as mx`.

`python -m glueball.mxnet script.py` runs a script whose imports say `mxnet`.
"""

from glueball.mxnet import (
    _missing,
    attribute as attribute,
    autograd as autograd,
    base as base,
    callback as callback,
    context as context,
    executor as executor,
    gluon as gluon,
    image as image,
    initializer as initializer,
    io as io,
    lr_scheduler as lr_scheduler,
    metric as metric,
    model as model,
    module as module,
    name as name,
    ndarray as ndarray,
    numpy as numpy,
    numpy_extension as numpy_extension,
    operator as operator,
    optimizer as optimizer,
    random as random,
    recordio as recordio,
    symbol as symbol,
    test_utils as test_utils,
    util as util,
    visualization as visualization,
)
from glueball.mxnet.attribute import AttrScope as AttrScope
from glueball.mxnet.base import MXNetError as MXNetError
from glueball.mxnet.context import (
    Context as Context,
    cpu as cpu,
    cpu_pinned as cpu_pinned,
    current_context as current_context,
    gpu as gpu,
    num_gpus as num_gpus,
)
from glueball.mxnet.util import (
    is_np_array as is_np_array,
    is_np_shape as is_np_shape,
    np_array as np_array,
    np_shape as np_shape,
    set_np_shape as set_np_shape,
    use_np as use_np,
    use_np_array as use_np_array,
    use_np_shape as use_np_shape,
)

init = initializer
nd = ndarray
mod = module
sym = symbol
viz = visualization
rnd = random
img = image
np = numpy
npx = numpy_extension
# For `F.np`, `F.npx` and `F.Custom`, which are built on `nd`.
vars(ndarray).update(np=np, npx=npx, Custom=operator.custom)

# The release whose behaviour this follows, as scripts compare against it.
__version__ = "1.9.1"

__getattr__ = _missing.missing("mx")
