"""MXNet's error class, and the groups of types that its users test against."""

import os

import numpy as np

from glueball.errors import Error
from glueball.mxnet import _missing

# The same class, so that `except MXNetError` catches what the core raises.
MXNetError = Error

string_types = (str,)
integer_types = (int, np.integer)
numeric_types = (float, int, np.generic)
mx_real_t = np.float32


def py_str(text: bytes) -> str:
    """Decodes UTF-8, as scripts from the time of Python 2 do with this."""
    return text.decode()


def data_dir() -> str:
    """The folder in which MXNet keeps its datasets and models."""
    return os.environ.get("MXNET_HOME", os.path.join(os.path.expanduser("~"), ".mxnet"))


__getattr__ = _missing.missing("mx.base")
