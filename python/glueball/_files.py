"""Writing a file from Python as the core does: whole, or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Lends a hidden path of the same name, whose file replaces `path` unless the body raises."""
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(".tmp", ".glueball-", target.parent) as folder:
        partial = Path(folder, Path(path).name)
        yield partial
        partial.replace(target)
