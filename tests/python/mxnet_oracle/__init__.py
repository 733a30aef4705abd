r"""Agreement of the MXNet operator table with MXNet itself.

Each module of `families/` has a list called `CASES`. A case is a graph that both libraries read
from the same symbol JSON, and run on the same seeded arrays:

    Op("sum", (2, 3, 4), axis=1, keepdims=True)             # a shape is an input in [-1, 1)
    Op("log", Uniform((2, 3), 0.5, 2))
    Op("take", (5, 3), Whole((4,), 0, 5, "int32"))          # or Given([0, 4, -1])
    Op("FullyConnected", (2, 3), Weight((4, 3)), Weight((4,)), num_hidden=4)
    Op("relu", Op("split", (2, 4), num_outputs=2)[1])       # nested, and one of several outputs
    Op("Dropout", (2, 3)).using(train=True, values=False)   # see `Options`
    Op("_npx_newer", (2, 3)).using(oracle=Op("older", (2, 3)))
    Graph("a name", symbol_json, data=(2, 3), w=Weight((3,)))

They are compared in the names of arguments, auxiliary states and outputs, in inferred shapes and
dtypes, in outputs, in gradients for a random head gradient, and in the next auxiliary states.

`./dev mxnet [FAMILY]` runs MXNet, compares every element in every dtype, and rewrites
`recorded/FAMILY.json`: a digest, with which `./dev test` compares, so that it needs no MXNet.
Once .venv-mxnet and the Python module are made, that command is these two:

    .venv-mxnet/bin/python tests/python/record_mxnet.py FAMILY --arrays build/mxnet
    GLUEBALL_MXNET_ARRAYS=build/mxnet .venv/bin/python -m pytest -q \
        tests/python/test_mxnet_operators.py -k FAMILY
"""

from mxnet_oracle.cases import Graph, Op
from mxnet_oracle.inputs import Given, Uniform, Weight, Whole

__all__ = ["Given", "Graph", "Op", "Uniform", "Weight", "Whole"]
