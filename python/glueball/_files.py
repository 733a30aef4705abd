"""Reading and writing files from Python as the core does."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from glueball import errors


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    """The lines of a text file that are not blank, without the blanks around them."""
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise errors.FormatError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    return [line.strip() for line in lines if line.strip()]


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Lends a hidden path of the same name, whose file replaces `path` unless the body raises."""
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(".tmp", ".glueball-", target.parent) as folder:
        partial = Path(folder, Path(path).name)
        yield partial
        partial.replace(target)
