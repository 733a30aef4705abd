"""`python -m glueball.mxnet script.py [args]` runs a program whose imports say `mxnet`."""

import os
import runpy
import sys

_USAGE = """\
usage: python -m glueball.mxnet SCRIPT [ARGUMENT ...]
       python -m glueball.mxnet -m MODULE [ARGUMENT ...]

Runs a Python program in which `import mxnet` gives glueball.mxnet."""


def main(arguments: list[str]) -> None:
    """Runs the program that `arguments` name, as Python would."""
    if arguments[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return
    is_module = arguments[:1] == ["-m"]
    program = arguments[1:] if is_module else arguments
    if not program or program[0].startswith("-"):
        sys.exit(_USAGE)
    if not is_module:
        if not os.path.exists(program[0]):
            sys.exit(f"glueball.mxnet: cannot open '{program[0]}': no such file")
        # Python put the working folder first for `-m`, where a script expects its own.
        if sys.path[0] == os.getcwd():
            del sys.path[0]
        sys.path.insert(0, os.path.dirname(os.path.realpath(program[0])))
    sys.path.insert(1, os.path.join(os.path.dirname(__file__), "_alias"))
    sys.argv = program
    if is_module:
        runpy.run_module(program[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(program[0], run_name="__main__")


if __name__ == "__main__":
    main(sys.argv[1:])
