"""MXNet's contributed operators, and its control flow, whose bodies become subgraphs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from glueball import errors
from glueball.mxnet import _missing, _operators
from glueball.mxnet.symbol import _calls, _graph, _json
from glueball.mxnet.symbol._graph import Entry, Node
from glueball.mxnet.symbol.symbol import Symbol, invoke
from glueball.mxnet.util import is_np_shape

globals().update(_operators.functions(invoke, "_contrib_"))


def _flat(tree: Any) -> list[Entry]:
    if isinstance(tree, list | tuple):
        return [entry for item in tree for entry in _flat(item)]
    if not isinstance(tree, Symbol | None):
        raise errors.TypeError(f"control flow takes Symbols, not {type(tree).__name__}")
    return [] if tree is None else tree._heads


def _like(tree: Any, entries: Iterator[Entry]) -> Any:
    """The next of `entries`, nested as `tree` is."""
    if isinstance(tree, Symbol):
        return Symbol([next(entries) for _ in tree])
    return [_like(item, entries) for item in tree or ()]


class _Flow:
    """A node with subgraphs, while it is being made."""

    def __init__(self, operator: str, name: str) -> None:
        self._operator = operator
        self._name = _calls.node_name(f"_{name}", None)
        self._start = _graph.next_serial()
        # The node's inputs, by the names of the variables that stand for them in its subgraphs.
        self._inputs: dict[str, Entry] = {}
        self._stand_ins: dict[Entry, Entry] = {}
        self._subgraphs: list[list[Entry]] = []

    def _stand_in(self, entry: Entry) -> Entry:
        name = f"{self._name}_input{len(self._inputs)}"
        self._inputs[name] = entry
        return Entry(Node("null", name))

    def arguments(self, tree: Any) -> tuple[Any, list[str]]:
        """Variables that stand for `tree` in a body, and their names."""
        entries = [self._stand_in(entry) for entry in _flat(tree)]
        return _like(tree, iter(entries)), [entry.name for entry in entries]

    def add_subgraph(self, outputs: Any, needed: Sequence[str] = ()) -> list[str]:
        """Cuts `outputs` from what is older than the node, and names the variables of the rest."""

        def is_outer(node: Node) -> bool:
            return node.serial < self._start and not node.is_variable

        def substitute(entry: Entry) -> Entry | None:
            if is_outer(entry.node) and entry not in self._stand_ins:
                self._stand_ins[entry] = self._stand_in(entry)
            if entry.node.is_variable:
                self._inputs.setdefault(entry.name, entry)
            return self._stand_ins.get(entry)

        # MXNet needs each output of a subgraph to be a value of its own.
        prefix = f"{self._name}_graph{len(self._subgraphs)}_result"
        heads = [
            Entry(Node("_copy", f"{prefix}{place}", inputs=[entry]))
            for place, entry in enumerate(_graph.copied(_flat(outputs), substitute, is_outer))
        ]
        self._subgraphs.append(_merged_variables(heads))
        names = Symbol(heads).list_inputs()
        if not set(needed) <= set(names):
            raise errors.ValueError(f"{self._name}: the body must use all of its data and states")
        return names

    def places(self, names: Sequence[str]) -> list[int]:
        """Where those variables are among the node's inputs."""
        return _places(names, list(self._inputs))

    def finish(self, output_count: int, **attributes: Any) -> Iterator[Entry]:
        """The outputs of the node."""
        attributes["num_args"] = len(self._subgraphs) + len(self._inputs)
        attributes["num_outputs"] = output_count
        texts = {key: _operators.attribute_text(value) for key, value in attributes.items()}
        node = Node(
            self._operator,
            self._name,
            texts | _calls.scoped_attributes(self._name, None),
            list(self._inputs.values()),
            _json.numbered_outputs(output_count),
            self._subgraphs,
            is_np_shape(),
        )
        return iter(node.entries())

    def others(self, names: Sequence[str]) -> list[str]:
        """The variables for its inputs, apart from `names`."""
        return [name for name in self._inputs if name not in names]


def _merged_variables(heads: Sequence[Entry]) -> list[Entry]:
    """The graph with one node for the variables of each name, as they are bound by position."""
    first: dict[str, Entry] = {}
    return _graph.copied(
        heads, lambda entry: first.setdefault(entry.name, entry) if entry.node.is_variable else None
    )


def _places(names: Sequence[str], among: list[str]) -> list[int]:
    return [among.index(name) for name in names]


def _check_states(who: str, before: Any, after: Any) -> None:
    if len(_flat(before)) != len(_flat(after)):
        raise errors.ValueError(
            f"{who}: the body takes {len(_flat(before))} states, but returns {len(_flat(after))}"
        )


def foreach(
    body: Callable[[Any, Any], Any], data: Any, init_states: Any, name: str = "foreach"
) -> Any:
    """Runs `body(row, states)` on each row of `data`. It returns the stacked outputs and states."""
    flow = _Flow("_foreach", name)
    rows, row_names = flow.arguments(data)
    states, state_names = flow.arguments(init_states)
    outputs, next_states = body(rows, states)
    _check_states("foreach", states, next_states)
    names = flow.add_subgraph([outputs, next_states], row_names + state_names)
    results = flow.finish(
        len(_flat([outputs, next_states])),
        num_out_data=len(_flat(outputs)),
        in_data_locs=_places(row_names, names),
        in_state_locs=_places(state_names, names),
        remain_locs=_places(flow.others(row_names + state_names), names),
    )
    return _like(outputs, results), _like(next_states, results)


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: Any = None,
    name: str = "while_loop",
) -> Any:
    """Runs `func(*loop_vars)` while `cond(*loop_vars)` holds.

    It returns the stacked outputs, with zeros up to `max_iterations` rows, and the last variables.
    """
    if max_iterations is None:
        raise errors.ValueError("while_loop: max_iterations must be given")
    flow = _Flow("_while_loop", name)
    variables, variable_names = flow.arguments(loop_vars)
    condition_names = flow.add_subgraph(cond(*variables))
    outputs, next_variables = func(*variables)
    _check_states("while_loop", variables, next_variables)
    body_names = flow.add_subgraph([outputs, next_variables], variable_names)
    results = flow.finish(
        len(_flat([outputs, next_variables])),
        num_out_data=len(_flat(outputs)),
        max_iterations=int(max_iterations),
        cond_input_locs=flow.places(condition_names),
        func_input_locs=flow.places(body_names),
        func_var_locs=_places(variable_names, body_names),
    )
    return _like(outputs, results), _like(loop_vars, results)


def cond(
    pred: Symbol, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str = "cond"
) -> Any:
    """The result of `then_func` if the one element of `pred` is true, or else of `else_func`."""
    flow = _Flow("_cond", name)
    if_true, if_false = then_func(), else_func()
    if len(_flat(if_true)) != len(_flat(if_false)):
        raise errors.ValueError("cond: the branches must have the same number of outputs")
    parts = {"cond": pred, "then": if_true, "else": if_false}
    places = {f"{key}_input_locs": flow.places(flow.add_subgraph(x)) for key, x in parts.items()}
    return _like(if_true, flow.finish(len(_flat(if_true)), **places))


__getattr__ = _missing.missing("mx.sym.contrib")
