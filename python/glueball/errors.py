"""The errors that Glueball raises. Each is an `Error`, and also the built-in that it resembles."""

import builtins as _builtins
import functools as _functools


class Error(Exception):
    """The base of every error that the library raises."""


class StateError(Error, RuntimeError):
    """A call came at the wrong time, as `backward` does when nothing was recorded."""


class ValueError(Error, _builtins.ValueError):
    """An argument has a wrong shape or value."""


class TypeError(Error, _builtins.TypeError):
    """An argument has a wrong dtype or kind."""


class IndexError(Error, _builtins.IndexError):
    """An index or an axis is out of range."""


class KeyError(Error, _builtins.KeyError):
    """A name is unknown, or already taken."""

    # The built-in would print the message as a quoted key.
    __str__ = Exception.__str__


class AttributeError(Error, _builtins.AttributeError):
    """An attribute does not exist, or cannot be assigned."""


class MemoryError(Error, _builtins.MemoryError):
    """There is no room for a result."""


class FormatError(ValueError):
    """A file is damaged, or is not of the expected format."""


class FileError(Error, OSError):
    """The system refused to read or write a file.

    Like `OSError`, it becomes the built-in for its `errno`, such as `FileNotFoundError`.
    """

    def __new__(cls, errno: int, message: str) -> "FileError":
        """Chooses the subclass for `errno`."""
        return OSError.__new__(_file_error_class(errno), errno, message)

    def __reduce__(self) -> tuple[type["FileError"], tuple[object, ...]]:
        """Pickles by way of this class, as its subclasses cannot be imported."""
        return FileError, self.args


@_functools.cache
def _file_error_class(errno: int) -> type[FileError]:
    builtin = type(OSError(errno, ""))
    if builtin is OSError:
        return FileError
    return type(builtin.__name__, (FileError, builtin), {"__module__": __name__})
