"""Checks that folders include only downwards, and that public headers include no dependency."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include those on earlier lines, and not those beside it.
LAYERS = [
    {"base"},
    {"kernels"},
    {"engine"},
    {"hybrid"},
    {"ops"},
    {"autograd"},
    {"io"},
    {"params"},
    {"nn"},
    {"train", "data", "models"},
    {"fit", "symbol"},
    {"interop"},
]
DEPTH = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}
DEPENDENCIES = re.compile(
    r"(hwy|fmt|nlohmann|protozero|Random123|CLI)/|(zlib|zip|jpeglib|jerror|spng)\.h"
)
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def includes(path: Path) -> list[str]:
    return INCLUDE.findall(path.read_text(encoding="utf-8"))


def upward_includes(source: Path) -> Iterator[str]:
    for path in sorted((source / "glueball").glob("*/**/*.*")):
        name = path.relative_to(source)
        folder = name.parts[1]
        if folder not in DEPTH:
            yield f"{name}: the folder {folder}/ has no place in the order of layers"
            continue
        for header in includes(path):
            parts = header.split("/")
            if ".." in parts:
                yield f"{name}: includes {header}; write the path from glueball/"
            elif (
                parts[0] == "glueball"
                and parts[1] != folder
                and DEPTH.get(parts[1], len(LAYERS)) >= DEPTH[folder]
            ):
                yield f"{name}: {folder}/ may not include {header}"


def leaked_dependencies(source: Path) -> Iterator[str]:
    public = ["glueball/glueball.h"]
    for name in public:
        for header in includes(source / name):
            if DEPENDENCIES.match(header):
                yield f"{name}: users include this header, so it may not include {header}"
            elif header.startswith("glueball/") and header not in public:
                public.append(header)


def main() -> int:
    source = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "src"
    faults = [*upward_includes(source), *leaked_dependencies(source)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
