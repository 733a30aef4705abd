"""The lists in docs/onnx-operators.md. Running this file writes them afresh."""

import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path

import onnx
from onnx import helper

import glueball as gb
from glueball import nn

PAGE = Path(__file__).parents[2] / "docs" / "onnx-operators.md"
MARK = "<!-- The rest is written by tests/python/test_onnx_operator_list.py. -->\n"
OLDEST_OPSET = 9


def is_known(name, opset, folder):
    """Whether the import knows the operator, whatever else it says about so bare a node."""
    graph = helper.make_graph(
        [helper.make_node(name, ["x"], ["y"])],
        "graph",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1])],
        [helper.make_empty_tensor_value_info("y")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
    onnx.save(model, folder / "m.onnx")
    try:
        nn.SymbolBlock.imports(folder / "m.onnx")
    except gb.Error as error:
        return not any(f"the operator '{name}'{end}" in str(error) for end in (".", " before"))
    return True


def lists(folder):
    opsets = defaultdict(set)
    for schema in onnx.defs.get_all_schemas_with_history():
        if not schema.domain:
            opsets[schema.name].add(max(schema.since_version, OLDEST_OPSET))
    groups = {"Supported": [], "Refused": []}
    for name, versions in sorted(opsets.items()):
        known = [opset for opset in sorted(versions) if is_known(name, opset, folder)]
        is_partial = known and known[0] > min(versions)
        entry = f"`{name}` (from {known[0]})" if is_partial else f"`{name}`"
        groups["Supported" if known else "Refused"].append(entry)
    return "".join(
        f"\n## {title}: {len(names)} of the {len(opsets)} standard operators\n\n"
        f"{textwrap.fill(', '.join(names), 110)}\n"
        for title, names in groups.items()
    )


def test_the_page_lists_what_the_import_knows(tmp_path):
    assert PAGE.read_text().partition(MARK)[2] == lists(tmp_path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + lists(Path(scratch)))
