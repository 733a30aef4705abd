"""Makes `mxnet.X` the module `glueball.mxnet.X`.

Only `python -m glueball.mxnet` puts this folder on `sys.path`. It is a folder, and not a hook
alone, because `multiprocessing` hands that path to the interpreters that it spawns.
"""

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import numpy

# NumPy had these for as long as MXNet was released, and its programs use them.
_OLD_NUMPY_NAMES = {
    **{kind.__name__: kind for kind in (bool, int, float, complex, object, str)},
    "float_": numpy.float64,
    "Inf": numpy.inf,
    "NaN": numpy.nan,
    "product": numpy.prod,
}


class _Alias(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("mxnet."):
            return None
        if importlib.util.find_spec(f"glueball.{name}") is None:
            raise ModuleNotFoundError(f"{name} is not covered by glueball.mxnet", name=name)
        return ModuleSpec(name, self)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(f"glueball.{module.__name__}")


if __name__ == "mxnet":
    for _name, _value in _OLD_NUMPY_NAMES.items():
        vars(numpy).setdefault(_name, _value)
    sys.meta_path.insert(0, _Alias())
    sys.modules["mxnet"] = importlib.import_module("glueball.mxnet")
