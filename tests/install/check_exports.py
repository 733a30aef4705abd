"""Compares a shared library's symbols with what Clang finds declared in the installed headers.

usage: check_exports.py SHARED_PREFIX STATIC_PREFIX
"""

import re
import subprocess
import sys
from pathlib import Path


def output(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def demangled(symbols: list[str]) -> set[str]:
    """The readable names, which also unite the variants of a constructor."""
    return set(output("c++filt", text="\n".join(symbols)).splitlines())


def defined(library: Path, *options: str, kinds: str) -> list[str]:
    table = output("nm", "--defined-only", *options, library)
    return re.findall(rf"^\w+ [{kinds}] (\S+)$", table, re.MULTILINE)


def declared(include: Path) -> set[str]:
    options = ["-std=c++20", "-fsyntax-only", "-Xclang", "-ast-dump=json"]
    options += ["-Xclang", "-ast-dump-filter=glueball", "-I", str(include), "-xc++", "-"]
    tree = output("clang++", *options, text="#include <glueball/glueball.h>")
    return demangled(re.findall(r'"mangledName": "(\w+)"', tree))


def main() -> int:
    shared, static = map(Path, sys.argv[1:])
    public = declared(shared / "include")
    # Inline functions and templates are weak, and a user's compiler makes its own.
    strong = demangled(defined(static / "lib/libglueball.a", kinds="TDBR"))
    symbols = defined(shared / "lib/libglueball.so", "--dynamic", kinds="A-Za-z")
    exported = demangled(symbols)
    faults = [f"not exported: {name}" for name in (public & strong) - exported]
    faults += [f"not public: {name}" for name in (exported & strong) - public]
    faults += [f"not ours: {name}" for name in symbols if not re.match(r"_Z[A-Z]+8glueball", name)]
    print(*sorted(faults), f"{len(exported)} symbols are exported.", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
