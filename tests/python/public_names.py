"""The public Python names with their parameters, as the files in released/ pin them.

After adding a name or a parameter, pin it. This never drops a line, or pins a breaking change:

    PYTHONPATH=build/dev/python .venv/bin/python tests/python/public_names.py [PYTHON]

Of `glueball.mxnet`, the names that MXNet has too are public. To pin new ones, give an interpreter
that has MXNet 1.9.1.
"""

import ast
import enum
import functools
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent / "released"
PACKAGES = ["glueball", "glueball.mxnet"]
LINE = re.compile(r"(?P<path>[\w.]+)(?:\((?P<parameters>.*)\)| < (?P<base>\w+))?")
# Other special methods get their arguments from Python, so only their presence is pinned.
SPECIAL_WITH_PARAMETERS = {"__init__", "__call__"}
SPECIAL_WORDS = """
    len iter next getitem setitem delitem contains enter exit bool int float index neg pos abs
    invert add sub mul truediv floordiv mod pow matmul and or xor lshift rshift lt le gt ge
    array array_namespace dlpack dlpack_device"""
SPECIAL = SPECIAL_WITH_PARAMETERS | {f"__{word}__" for word in SPECIAL_WORDS.split()}
# Methods that exist only to raise a clear error, and constructors that only the library calls.
NOT_PROMISED = re.compile(
    r"Parameter\.__|Tensor\.__delitem__|(HookHandle|NDArray|Symbol|ndarray)\("
)
# Run by MXNet's interpreter: it prints those of the given paths that exist, with their bases.
ASK_MXNET = """
import pydoc, sys
for line in sys.stdin.read().splitlines():
    path, _, base = line.partition(" < ")
    parent, _, name = path.rpartition(".")
    parent = sys.modules.get(parent) or pydoc.locate(parent)
    value = getattr(parent, name, sys)
    bases = [each.__name__ for each in getattr(value, "__mro__", [])]
    if value is not sys and base in ["", *bases]:
        print(line)
"""


def is_ours(value):
    return (getattr(value, "__module__", None) or "").partition(".")[0] == "glueball"


def public_modules(package):
    """`package` and the modules under it that no other of `PACKAGES` is a parent of."""
    module = importlib.import_module(package)
    yield module
    for found in pkgutil.iter_modules(getattr(module, "__path__", [])):
        name = f"{package}.{found.name}"
        if not found.name.startswith("_") and name not in PACKAGES:
            yield from public_modules(name)


def without_annotations(definition):
    """The parameters of the text `def f(...)`. A default that is no literal becomes `...`."""
    arguments = ast.parse(definition + ": ...").body[0].args
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    return re.sub(r"^(self|cls)(, /)?(, |$)", "", ast.unparse(arguments))


def default_text(value):
    if isinstance(value, enum.Enum):
        return repr(value.value)
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        return "..."
    return repr(value)


class Shown(str):
    __repr__ = str.__str__


def parameter_lists(function):
    """The parameters of each overload of `function`, if it states them."""
    function = inspect.unwrap(function) if inspect.isfunction(function) else function
    if hasattr(function, "__nb_signature__"):
        return [
            without_annotations(
                re.sub(
                    r"\\=?(\d+)",
                    lambda found, defaults=defaults: default_text(defaults[int(found[1])]),
                    text,
                )
            )
            for text, _, defaults in function.__nb_signature__
        ]
    if not (inspect.isfunction(function) and is_ours(function)):
        return []
    parameters = [
        each.replace(
            annotation=each.empty,
            default=each.empty if each.default is each.empty else Shown(default_text(each.default)),
        )
        for each in inspect.signature(function).parameters.values()
    ]
    return [without_annotations(f"def f{inspect.Signature(parameters)}")]


def lines_for(name, value):
    """A line for each way to call `value`, or else just its name."""
    if isinstance(value, staticmethod | classmethod):
        value = value.__func__
    method = name.rpartition(".")[2]
    if method in SPECIAL - SPECIAL_WITH_PARAMETERS:
        return [name]
    if isinstance(value, type) and is_ours(value):
        bases = [base.__name__ for base in value.__mro__[1:] if base.__name__[0] != "_"]
        nearest = [base for base in bases if base not in ("object", "Generic")][:1]
        calls = [f"{name}({each})" for each in parameter_lists(value.__init__)]
        calls = [call for call in calls if not NOT_PROMISED.match(call)]
        return (calls or [name]) + [f"{name} < {base}" for base in nearest]
    stated = [each for each in parameter_lists(value) if each != "*args, **kwargs"]
    return [f"{name}({each})" for each in stated] or [name]


def names_in(module):
    """What a user sees in `module`, but for its submodules."""
    names = [name for name in dir(module) if not name.startswith("_")]
    names = [name for name in names if f"{module.__name__}.{name}" not in sys.modules]
    if module.__name__.startswith("glueball.mxnet"):
        # As in MXNet, what these modules import from elsewhere shows, and is no part of them.
        return [name for name in names if not is_imported(getattr(module, name))]
    return names


def is_imported(value):
    if inspect.ismodule(value):
        return not value.__name__.startswith("glueball.mxnet")
    home = getattr(value, "__module__", "glueball")
    return not (home.startswith(("glueball", "numpy")) or isinstance(value, functools.partial))


def members_of(cls, public):
    """The members of `cls` but those that it has from a class among `public`."""
    members = {}
    for base in cls.__mro__:
        if base is not cls and (id(base) in public or not is_ours(base)):
            break
        members = vars(base) | members
    return {
        name: member
        for name, member in sorted(members.items())
        if not name.startswith("_") or name in SPECIAL - {"__init__"}
    }


def describe(name, value, public):
    """The lines for `value` and for its members."""
    lines = lines_for(name, value)
    if isinstance(value, type) and is_ours(value):
        for member, inner in members_of(value, public).items():
            lines += describe(f"{name}.{member}", inner, public)
    return [line for line in lines if not NOT_PROMISED.match(line)]


def current(package):
    """For each module, its lines. An object with several names is described under one."""
    modules = {module.__name__: module for module in public_modules(package)}
    names = {path: names_in(module) for path, module in modules.items()}
    # Packages come before their modules, so that is the shortest name that leads to the object.
    described = {}
    for path, module in modules.items():
        for name in names[path]:
            value = getattr(module, name)
            home = getattr(value, "__module__", "") or ""
            is_shared_function = inspect.isfunction(value) and home.startswith(f"{package}._")
            if package == "glueball" or home.startswith(path) or is_shared_function:
                described.setdefault(id(value), (path, name))

    def lines_of(path, name):
        value = getattr(modules[path], name)
        is_described_here = described.get(id(value)) == (path, name)
        return describe(name, value, described) if is_described_here else [name]

    return {path: [line for name in names[path] for line in lines_of(path, name)] for path in names}


def pinned(package):
    """The same from the package's file."""
    modules = {}
    for line in (FOLDER / f"{package}.txt").read_text().splitlines():
        if line.startswith("["):
            lines = modules[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            lines.append(line)
    return modules


def parse(parameters):
    """The positional names, the default (or None) of each name, and which of `*`, `**` it has."""
    arguments = ast.parse(f"def f({parameters}): ...").body[0].args
    positional = [each.arg for each in arguments.posonlyargs + arguments.args]
    padded = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    names = positional + [each.arg for each in arguments.kwonlyargs]
    texts = [each and ast.unparse(each) for each in padded + arguments.kw_defaults]
    abilities = {each.arg for each in arguments.args + arguments.kwonlyargs}
    abilities |= {"*"} if arguments.vararg else set()
    abilities |= {"**"} if arguments.kwarg else set()
    return positional, dict(zip(names, texts, strict=True)), abilities


def accepts(new, old):
    """Whether each call that the parameters `old` took means the same to `new`."""
    old_positional, old_defaults, old_abilities = parse(old)
    positional, defaults, abilities = parse(new)
    return (
        positional[: len(old_positional)] == old_positional
        and ("*" not in old_abilities or positional == old_positional)
        and abilities >= old_abilities
        and all(defaults[name] == text for name, text in old_defaults.items() if text)
        and all(text for name, text in defaults.items() if name not in old_defaults)
    )


def holds(module, line):
    """Whether code that was written to `line` still works."""
    path, parameters, base = LINE.fullmatch(line).groups()
    try:
        value = importlib.import_module(module)
        for name in path.split("."):
            value = getattr(value, name)
    except (AttributeError, ImportError):
        return False
    if base is not None:
        return base in [each.__name__ for each in getattr(value, "__mro__", [])]
    if parameters is None:
        return True
    function = value.__init__ if isinstance(value, type) else getattr(value, "__func__", value)
    return any(accepts(each, parameters) for each in parameter_lists(function))


def broken(package):
    """The pinned lines that no longer hold."""
    return [
        f"{module}.{line}"
        for module, lines in pinned(package).items()
        for line in lines
        if not holds(module, line)
    ]


def unpinned(package):
    """The present lines that the file lacks."""
    known = pinned(package)
    return [
        f"{module}.{line}"
        for module, lines in current(package).items()
        for line in lines
        if line not in known.get(module, [])
    ]


def also_in_mxnet(modules, interpreter):
    """The lines of `modules` whose names the MXNet of `interpreter` has."""

    def question(module, line):
        return f"{module.removeprefix('glueball.')}.{line.partition('(')[0]}"

    asked = "\n".join(question(module, line) for module in modules for line in modules[module])
    answer = subprocess.check_output([interpreter, "-I", "-c", ASK_MXNET], input=asked, text=True)
    known = set(answer.splitlines())
    kept = {m: [line for line in modules[m] if question(m, line) in known] for m in modules}
    return {module: lines for module, lines in kept.items() if lines}


def subject(line):
    """What `line` is about. A newer line about the same takes its place."""
    return LINE.fullmatch(line).group("path", "base")


def pin(package, modules):
    if lost := broken(package):
        sys.exit("These are released, and must keep working:\n" + "\n".join(lost))
    for module, old in pinned(package).items():
        lines = modules.setdefault(module, [])
        subjects = set(map(subject, lines))
        # A member may have moved to a base class, where it is listed under another name.
        lines += [line for line in old if subject(line) not in subjects]
    sections = ["\n".join([f"[{module}]", *lines]) for module, lines in modules.items()]
    header = "# Released names. None may vanish; tests/python/public_names.py adds new ones."
    (FOLDER / f"{package}.txt").write_text("\n\n".join([header, *sections]) + "\n")


if __name__ == "__main__":
    pin("glueball", current("glueball"))
    if len(sys.argv) > 1:
        pin("glueball.mxnet", also_in_mxnet(current("glueball.mxnet"), sys.argv[1]))
