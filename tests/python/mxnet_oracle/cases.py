"""The kinds of case, and the symbol JSON and the arrays that they stand for."""

import copy
import json
import zlib
from dataclasses import dataclass, replace

import numpy as np

from mxnet_oracle.inputs import Weight, as_variable, has_gradient
from pytorch.inputs import draw

# The name of the node whose outputs are those of an `Op`.
LAST_NODE = "y"
# In the order of MXNet's codes.
DTYPES = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"]


@dataclass(frozen=True)
class Options:
    """How a case is run and compared.

    Attributes:
        train: Whether it runs in train mode.
        dtypes: What the inputs that state no dtype are given as. MXNet has to run the first, and
            the others count as far as it can infer or run them.
        gradients: False where MXNet has none.
        values: False for random draws, of which only the shapes and dtypes can agree.
        numpy: Whether the graph has NumPy's shapes. By default it does if it has a `_np` operator.
        tolerance: A factor on the usual ones, where MXNet is known to be that much less exact.
        oracle: The graph that MXNet runs instead, for an operator that 1.9.1 lacks or gets wrong.
    """

    train: bool = False
    dtypes: tuple = ("float32", "float64", "float16")
    gradients: bool = True
    values: bool = True
    numpy: bool | None = None
    tolerance: float = 1
    oracle: "Case | None" = None


class Case:
    """A graph and its variables. A subclass has `name` and `build`."""

    options = Options()

    def using(self, **options):
        """The case, with those `Options`."""
        self.options = replace(self.options, **options)
        return self

    @property
    def variables(self):
        return self.build(1)[1]

    @property
    def operators(self):
        return {node["op"] for node in self.build(1)[0]["nodes"]} - {"null"}

    @property
    def numpy(self):
        stated = self.options.numpy
        return any(op.startswith("_np") for op in self.operators) if stated is None else stated

    @property
    def key(self):
        """What the case is recorded under. It changes whenever the case does."""
        options = replace(self.options, tolerance=1, oracle=None)
        oracle = self.options.oracle and self.options.oracle.key
        checksum = zlib.crc32(repr((self.build(1), options, oracle)).encode())
        return f"{self.name.partition('(')[0]} {checksum:08x}"

    def json(self, output_count, dtypes=()):
        """The symbol, in which the variables among `dtypes` state theirs."""
        graph = copy.deepcopy(self.build(output_count)[0])
        for node in graph["nodes"]:
            if node["op"] == "null" and node["name"] in dtypes:
                code = DTYPES.index(dtypes[node["name"]])
                node.setdefault("attrs", {})["__dtype__"] = str(code)
        attributes = {"mxnet_version": ["int", 10901]}
        if self.numpy:
            attributes["is_np_shape"] = ["int", 1]
        return json.dumps({"attrs": attributes} | graph)

    def arrays(self):
        """The values of the variables by name, in no particular dtype."""
        return {name: draw(variable, name) for name, variable in self.variables.items()}

    def input_dtypes(self, dtype):
        return {
            name: getattr(variable, "dtype", None) or dtype
            for name, variable in self.variables.items()
            if not isinstance(variable, Weight)
        }

    def stated_shapes(self):
        return {
            name: draw(variable, name).shape
            for name, variable in self.variables.items()
            if not isinstance(variable, Weight) or variable.stated
        }

    def differentiated(self, dtypes, states):
        """The names of the variables whose gradients are compared."""
        return [
            name
            for name, variable in self.variables.items()
            if self.options.gradients and has_gradient(variable)
            if name not in states and np.dtype(dtypes[name]).kind == "f"
        ]


def head_gradient(index, shape, dtype):
    # Ones would hide every error that a normalisation or a rearrangement sums away.
    return np.asarray(draw(tuple(map(int, shape)), "head", str(index))).astype(dtype)


class Graph(Case):
    """A whole symbol, as JSON text or a dictionary, and its variables by name."""

    def __init__(self, name, graph, /, **variables):
        self.name = name
        self.graph = json.loads(graph) if isinstance(graph, str) else graph
        self.named = {name: as_variable(spec) for name, spec in variables.items()}

    def build(self, output_count):
        return self.graph, self.named


@dataclass
class Output:
    """One of the outputs of an `Op`."""

    op: "Op"
    index: int


class Op(Case):
    """An operator on variables and on other operators. As a case it has all of its outputs.

    Each of `subgraphs` is a list of outputs, whose variables are in the order of their first use.
    """

    def __init__(self, op, /, *inputs, subgraphs=(), **attributes):
        self.op = op
        self.inputs = [as_variable(spec) for spec in inputs]
        self.subgraphs = subgraphs
        self.attributes = {key: str(value) for key, value in attributes.items()}

    def __getitem__(self, index):
        return Output(self, index)

    @property
    def name(self):
        inner = [item.name for item in self.inputs if isinstance(item, Op)]
        settings = [f"{key}={value}" for key, value in self.attributes.items()]
        return f"{self.op}({','.join(inner + settings)})".replace(" ", "")

    def build(self, output_count):
        writer = Writer()
        graph = writer.graph([self[index] for index in range(output_count)])
        graph["nodes"][-1]["name"] = LAST_NODE
        return graph, writer.variables


class Writer:
    """Lists the nodes behind some outputs, each after its inputs."""

    def __init__(self, prefix=""):
        self.prefix = prefix
        self.nodes = []
        self.variables = {}
        self.positions = {}

    def graph(self, outputs):
        heads = [self.entry(output) for output in outputs]
        arguments = [i for i, node in enumerate(self.nodes) if node["op"] == "null"]
        return {"nodes": self.nodes, "arg_nodes": arguments, "heads": heads}

    def entry(self, item):
        item, index = (item.op, item.index) if isinstance(item, Output) else (item, 0)
        if id(item) not in self.positions:
            self.nodes.append(self.operator(item) if isinstance(item, Op) else self.variable(item))
            self.positions[id(item)] = len(self.nodes) - 1
        return [self.positions[id(item)], index, 0]

    def variable(self, variable):
        name = f"{self.prefix}x{len(self.variables)}"
        self.variables[name] = variable
        return {"op": "null", "name": name, "inputs": []}

    def operator(self, op):
        inputs = [self.entry(item) for item in op.inputs]
        name = f"{self.prefix}n{len(self.nodes)}"
        node = {"op": op.op, "name": name, "attrs": op.attributes, "inputs": inputs}
        if op.subgraphs:
            node["subgraphs"] = [
                Writer(f"{name}_{i}_").graph(outputs) for i, outputs in enumerate(op.subgraphs)
            ]
        return node
