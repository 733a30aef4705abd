"""Writes docs/reference/python.md, or the file that is given, from the package's docstrings."""

import ast
import enum
import inspect
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import glueball

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "python.md"
TOP = """\
# Python reference

<!-- tools/write_reference.py writes this page from the docstrings. -->

A default of `...` is an object that the description or the manual names. A class does not repeat
the members of its base.
"""


def public(owner: ModuleType | type) -> list[tuple[str, Any]]:
    """The public names that `owner` itself holds, in the order of the alphabet."""
    members = vars(owner)
    names = (name for name in members.get("__all__", members) if not name.startswith("_"))
    return [(name, members[name]) for name in sorted(names, key=lambda n: (n.lower(), n))]


def is_ours(thing: object) -> bool:
    """Whether Glueball defines this function or class."""
    return callable(thing) and str(getattr(thing, "__module__", "")).startswith("glueball")


def modules(module: ModuleType) -> Iterator[ModuleType]:
    """`module` and the public modules below it."""
    yield module
    for name, member in public(module):
        if inspect.ismodule(member) and member.__name__ == f"{module.__name__}.{name}":
            yield from modules(member)


def parameters(declaration: str) -> str:
    """What stands between the parentheses of a `def`, without annotations and `self`."""
    function = ast.parse(declaration).body[0]
    assert isinstance(function, ast.FunctionDef)
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    return re.sub(r"^(self|cls)\b(, /)?(, )?", "", ast.unparse(function.args))


def shown(default: object) -> str:
    """A default value as a signature shows it."""
    plain = default is None or type(default) in (bool, int, float, str, tuple)
    return repr(default) if plain else "..."


def forms(function: Any) -> list[tuple[str, str]]:
    """The parameters and the docstring of each overload."""
    if not hasattr(function, "__nb_signature__"):
        return [(parameters(textwrap.dedent(inspect.getsource(function))), function.__doc__ or "")]
    result = []
    for declaration, doc, defaults in function.__nb_signature__:
        # nanobind writes the defaults as \0, \1 and so on, or as \=0 for one given as text.
        for i, default in reversed(list(enumerate(defaults or ()))):
            declaration = declaration.replace(f"\\={i}", str(default))
            declaration = declaration.replace(f"\\{i}", shown(default))
        result.append((parameters(declaration + ": ..."), doc or ""))
    return result


def prose(doc: str | None) -> str:
    """A docstring as Markdown. Its sections, such as `Args:`, become lists."""
    paragraphs = []
    for paragraph in inspect.cleandoc(doc or "").split("\n\n"):
        title, _, body = paragraph.partition("\n")
        if title == "Args:":
            paragraph = re.sub(r"^([^\s:][^:\n]*):", r"- `\1`:", textwrap.dedent(body), flags=re.M)
        elif title in ("Returns:", "Raises:"):
            paragraph = f"{title} {textwrap.dedent(body)}"
        paragraphs.append(paragraph)
    return "\n\n".join(paragraphs).strip()


def item(head: str, doc: str | None) -> str:
    """One member of a class, as an item of a list."""
    text = prose(doc)
    return f"- `{head}`" + (f": {textwrap.indent(text, '  ').lstrip()}" if text else "")


def members_of(kind: type) -> Iterator[str]:
    """The methods and the properties of a class. Properties with one description share an item."""
    properties = defaultdict(list)
    for name, member in public(kind):
        function = getattr(member, "__func__", member)
        if isinstance(member, property):
            properties[member.__doc__].append(name)
        elif inspect.isfunction(function) or hasattr(function, "__nb_signature__"):
            yield from (item(f".{name}({inside})", doc) for inside, doc in forms(function))
    for doc, names in properties.items():
        yield item("`, `".join(f".{name}" for name in names), doc)


def class_entry(name: str, kind: type) -> Iterator[str]:
    """The paragraphs that describe a class."""
    yield f"### `{name}`"
    constructor = vars(kind).get("__init__")
    if is_ours(constructor):
        yield "<br>\n".join(f"`{name}({inside})`" for inside, _ in forms(constructor))
    bases = [f"`{base.__name__}`" for base in kind.__bases__ if is_ours(base)]
    yield prose(kind.__doc__)
    if bases:
        yield f"Derives from {', '.join(bases)}."
    if issubclass(kind, enum.Enum):
        yield "Values: " + ", ".join(f"`{value}`" for value in kind.__members__) + "."
    if members := "\n".join(members_of(kind)):
        yield f"Members:\n\n{members}"


def module_entry(module: ModuleType, described: dict[int, str]) -> Iterator[str]:
    """The paragraphs that describe a module. `described` has the first name of each thing."""
    yield f"## {module.__name__}"
    yield prose(module.__doc__).partition("\n\n")[0]
    constants = [
        f"`{name}`"
        for name, member in public(module)
        if member is None or isinstance(member, float | enum.Enum)
    ]
    if constants:
        yield f"Constants: {', '.join(constants)}."
    for name, member in public(module):
        if not is_ours(member):
            continue
        if id(member) in described:
            yield f"### `{name}`\n\nThe same as `{described[id(member)]}`."
        elif inspect.isclass(member):
            yield from class_entry(name, member)
        else:
            for inside, doc in forms(member):
                yield f"### `{name}({inside})`"
                yield prose(doc)
        described.setdefault(id(member), f"{module.__name__}.{name}")


def reference() -> str:
    """The whole page."""
    found = list(modules(glueball))
    links = (f"[{module.__name__}](#{module.__name__.replace('.', '')})" for module in found)
    described: dict[int, str] = {}
    paragraphs = [text for module in found for text in module_entry(module, described) if text]
    return "\n\n".join([TOP.rstrip(), ",\n".join(links), *paragraphs]) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1] if sys.argv[1:] else PAGE).write_text(reference(), "utf-8")
