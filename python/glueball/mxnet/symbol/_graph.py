"""The nodes behind symbols. Nothing here recurses along a graph, so one may be of any depth."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

# Attributes that a user may write without the double underscores that they are stored with.
ANNOTATIONS = (
    "lr_mult",
    "wd_mult",
    "ctx_group",
    "force_mirroring",
    "mirror_stage",
    "profiler_scope",
)

VERSION = 10901
# What `reshape` and indices become, whose results on arrays share the memory of their input.
_VIEWS = ("Reshape", "_np_reshape", "_npi_slice", "_np_squeeze")

next_serial = itertools.count().__next__


class Entry(NamedTuple):
    """One output of a node."""

    node: "Node"
    output: int = 0

    @property
    def name(self) -> str:
        """What `list_outputs` calls it."""
        if self.node.is_variable:
            return self.node.name
        suffix = self.node.outputs[self.output]
        return f"{self.node.name}_{suffix}" if self.node.name else suffix


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """A variable, or one use of an operator."""

    op: str
    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    inputs: Sequence[Entry] = ()
    # What follows "NODE_" in the name of each output.
    outputs: Sequence[str] = ("output",)
    subgraphs: Sequence[Sequence[Entry]] = ()
    # Whether it comes from NumPy-shape mode, in which a size of 0 is no unknown size.
    numpy_shape: bool = False
    # The MXNet whose meaning it has.
    version: int = VERSION
    # Its place in the order of creation, which tells the body of a loop from what surrounds it.
    serial: int = field(default_factory=next_serial, init=False)

    @property
    def is_variable(self) -> bool:
        """Whether its value comes from outside the graph."""
        return self.op == "null"

    def listed_attributes(self) -> dict[str, str]:
        """Its attributes, with each annotation under both of its keys."""
        short = {key: self.attributes.get(f"__{key}__") for key in ANNOTATIONS}
        return self.attributes | {key: value for key, value in short.items() if value is not None}

    def entries(self) -> list[Entry]:
        """All of its outputs."""
        return [Entry(self, output) for output in range(len(self.outputs))]


def is_annotation(key: str) -> bool:
    """Whether an attribute is a note on a node, which its operator does not read."""
    return key in ANNOTATIONS or (key.startswith("__") and key.endswith("__"))


def stored(attributes: Mapping[str, str]) -> dict[str, str]:
    """`attributes` under the keys that they are kept under."""
    return {f"__{key}__" if key in ANNOTATIONS else key: x for key, x in attributes.items()}


def walk(heads: Iterable[Entry], stop: Callable[[Node], bool] | None = None) -> list[Node]:
    """The nodes that `heads` need, in MXNet's order: depth first, each after its inputs.

    It leaves out the nodes for which `stop` holds, and what only those need.
    """
    order: list[Node] = []
    seen: set[Node] = set()
    pending = [(head.node, False) for head in heads][::-1]
    while pending:
        node, has_its_inputs = pending.pop()
        if has_its_inputs:
            order.append(node)
        elif node not in seen and not (stop and stop(node)):
            seen.add(node)
            pending.append((node, True))
            pending.extend((entry.node, False) for entry in reversed(node.inputs))
    return order


def variables(heads: Iterable[Entry]) -> list[Node]:
    """The variables that `heads` need, in MXNet's order."""
    return [node for node in walk(heads) if node.is_variable]


def viewed(entry: Entry) -> Entry:
    """The value whose memory `entry` would share, if they were arrays."""
    while entry.node.op in _VIEWS:
        entry = entry.node.inputs[0]
    return entry


def stale_reads(heads: Sequence[Entry], overwritten: Mapping[Entry, int]) -> list[Entry]:
    """The values that `heads` are, or that a node reads, after the serial that overwrote them."""
    reads = [(entry, node.serial) for node in walk(heads) for entry in node.inputs]
    reads += [(head, next_serial()) for head in heads]
    return [entry for entry, serial in reads if overwritten.get(viewed(entry), serial) < serial]


def copied(
    heads: Sequence[Entry],
    substitute: Callable[[Entry], Entry | None] = lambda entry: None,
    stop: Callable[[Node], bool] | None = None,
) -> list[Entry]:
    """A copy of the graph, with what `substitute` returns in the place of an entry.

    The nodes for which `stop` holds are shared rather than copied.
    """
    copies: dict[Node, Node] = {}

    def moved(entry: Entry) -> Entry:
        return substitute(entry) or Entry(copies.get(entry.node, entry.node), entry.output)

    for node in walk(heads, stop):
        inputs = [moved(entry) for entry in node.inputs]
        copies[node] = replace(node, attributes=dict(node.attributes), inputs=inputs)
    return [moved(head) for head in heads]
