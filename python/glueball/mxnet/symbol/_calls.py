"""What MXNet adds when an operator is called on symbols: names, and variables for weights."""

import re
from collections.abc import Mapping, Sequence

from glueball import errors
from glueball.mxnet import attribute, name as naming
from glueball.mxnet._operators import Call
from glueball.mxnet.symbol import _graph
from glueball.mxnet.symbol._graph import Entry, Node
from glueball.mxnet.util import is_np_shape

# Files hold an operator's main name, and tools that read them know no other.
_MAIN_NAMES = {
    "_plus": "elemwise_add",
    "_minus": "elemwise_sub",
    "_mul": "elemwise_mul",
    "_div": "elemwise_div",
    "broadcast_plus": "broadcast_add",
    "broadcast_minus": "broadcast_sub",
    "broadcast_axes": "broadcast_axis",
    "cast": "Cast",
    "concat": "Concat",
    "ElementWiseSum": "add_n",
    "flatten": "Flatten",
    "flip": "reverse",
    "identity": "_copy",
    "pad": "Pad",
    "reshape": "Reshape",
    "Softmax": "SoftmaxOutput",
    "split": "SliceChannel",
    "stop_gradient": "BlockGrad",
    "swapaxes": "SwapAxis",
}
_MODULE = re.compile(r"^_(contrib|linalg|image)_")
_ARITHMETIC = re.compile(r"^(_r?(?:plus|minus|mul|div|mod|power|maximum|minimum|hypot))_scalar$")

# The initialiser that a variable in this place gets, unless it states one.
_ZERO, _ONE = '["zero", {}]', '["one", {}]'
_INITIALIZERS = {
    ("BatchNorm", "moving_mean"): _ZERO,
    ("BatchNorm", "moving_var"): _ONE,
    ("_contrib_SyncBatchNorm", "moving_mean"): _ZERO,
    ("_contrib_SyncBatchNorm", "moving_var"): _ONE,
    ("LeakyReLU", "gamma"): '["Constant", {"value": 0.25}]',
    ("UpSampling", "weight"): '["bilinear", {}]',
}


def scoped_attributes(who: str, given: Mapping[str, str] | None) -> dict[str, str]:
    """`given` and the current `AttrScope`'s attributes, as a node keeps them."""
    attributes = attribute._current.value.get(given)
    for key, value in attributes.items():
        if not isinstance(value, str):
            raise errors.ValueError(f"{who}: the attribute {key} must be a string, not {value!r}")
    return _graph.stored(attributes)


def node_name(operator: str, given: str | None) -> str:
    """The name that the current `NameManager` gives a use of `operator`."""
    hint = _ARITHMETIC.sub(r"\1scalar", _MODULE.sub("", operator)).lower()
    return naming._current.value.get(given, hint)


def node_of(
    operator: str,
    call: Call,
    inputs: Sequence[Entry | None],
    given_name: str | None,
    annotations: Mapping[str, str],
) -> Node:
    """The node for `call`, with a new variable for each of `inputs` that is None."""
    notes = scoped_attributes(operator, annotations)
    if strays := [key for key in notes if not _graph.is_annotation(key)]:
        raise errors.ValueError(
            f"{operator}: it has no attribute '{strays[0]}'; write your own as '__{strays[0]}__'"
        )
    name, attributes = node_name(operator, given_name), call.attributes | notes
    entries = []
    for role, given in zip(call.operator.inputs, inputs, strict=True):
        entry = given or Entry(Node("null", f"{name}_{role}", dict(attributes)))
        if entry.node.is_variable and (operator, role) in _INITIALIZERS:
            entry.node.attributes.setdefault("__init__", _INITIALIZERS[operator, role])
        entries.append(entry)
    main_name = _MAIN_NAMES.get(operator, operator)
    outputs = call.operator.outputs
    return Node(main_name, name, attributes, entries, outputs, numpy_shape=is_np_shape())
