"""What tests of MXNet programs commonly import: comparisons, and inputs."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from glueball.mxnet import ndarray as nd
from glueball.mxnet._missing import missing, require_dense
from glueball.mxnet.context import Context, current_context
from glueball.mxnet.gluon import utils
from glueball.mxnet.gluon.data import vision
from glueball.mxnet.util import use_np as use_np

# By the size of a float, in bytes: the relative tolerance and the absolute one.
_TOLERANCES = {2: (1e-2, 1e-1), 4: (1e-4, 1e-3), 8: (1e-5, 1e-20)}


def default_context() -> Context:
    """The current context."""
    return current_context()


def set_default_context(ctx: Context) -> None:
    """Makes `ctx` the current context from here on."""
    ctx.__enter__()


def default_dtype() -> type[np.float32]:
    """The dtype of random inputs."""
    return np.float32


def list_gpus() -> range:
    """None."""
    return range(0)


def download(
    url: str,
    fname: str | None = None,
    dirname: str | None = None,
    overwrite: bool = False,
    retries: int = 5,
) -> str:
    """Fetches `url` to `dirname/fname`, unless it is there, and names the file."""
    path = os.path.join(dirname or "", fname or url.rsplit("/", 1)[-1])
    return utils.download(url, path, overwrite, retries=retries)


def get_mnist(path: str = "data") -> dict[str, np.ndarray[Any, Any]]:
    """MNIST from the files in `path`, as (count, 1, 28, 28) between 0 and 1, and its labels."""
    arrays = {}
    for part in ("train", "test"):
        images, labels = vision.MNIST(path, train=part == "train")[:]
        arrays[f"{part}_data"] = images.asnumpy().transpose(0, 3, 1, 2).astype(np.float32) / 255
        arrays[f"{part}_label"] = labels.astype(np.int8)
    return arrays


def _values(array: Any) -> np.ndarray[Any, Any]:
    return np.asarray(array.asnumpy() if isinstance(array, nd.NDArray) else array)


def _comparison(
    a: Any, b: Any, rtol: float | None, atol: float | None, use_broadcast: bool
) -> dict[str, Any]:
    """The arguments of `assert_allclose`. The coarser dtype decides the default tolerances."""
    a, b = _values(a), _values(b)
    if not use_broadcast and a.shape != b.shape:
        raise AssertionError(f"the shapes {a.shape} and {b.shape} differ")
    sizes = [each.itemsize for each in (a, b) if each.dtype.kind == "f"]
    relative, absolute = _TOLERANCES[min(sizes)] if sizes else (0.0, 0.0)
    actual, desired = np.broadcast_arrays(a, b)
    return {
        "actual": actual,
        "desired": desired,
        "rtol": relative if rtol is None else rtol,
        "atol": absolute if atol is None else atol,
    }


def same(a: Any, b: Any) -> bool:
    """Whether two arrays have the same shape and values."""
    return np.array_equal(_values(a), _values(b))


def almost_equal(
    a: Any,
    b: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    use_broadcast: bool = True,
) -> bool:
    """Whether `|a - b| <= atol + rtol * |b|` everywhere."""
    actual, desired, rtol, atol = _comparison(a, b, rtol, atol, use_broadcast).values()
    return np.allclose(actual, desired, rtol, atol, equal_nan)


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: float | None = None,
    atol: float | None = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: object = None,
) -> None:
    """Raises `AssertionError` unless `almost_equal`. NumPy chooses how many mismatches to show."""
    comparison = _comparison(a, b, rtol, atol, use_broadcast)
    np.testing.assert_allclose(**comparison, equal_nan=equal_nan, err_msg=" against ".join(names))


def assert_allclose(
    a: Any, b: Any, rtol: float = 1e-7, atol: float = 0, equal_nan: bool = True
) -> None:
    """`assert_almost_equal` with NumPy's defaults."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def assert_exception(
    f: Callable[..., object], exception_type: type[BaseException], *args: Any, **kwargs: Any
) -> None:
    """Raises `AssertionError` unless the call raises `exception_type`."""
    np.testing.assert_raises(exception_type, f, *args, **kwargs)


def retry(n: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Gives a random test `n` attempts to pass."""

    def decorate(test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def attempt(*args: Any, **kwargs: Any) -> Any:
            for _ in range(n - 1):
                with contextlib.suppress(AssertionError):
                    return test(*args, **kwargs)
            return test(*args, **kwargs)

        return attempt

    return decorate


def rand_shape_nd(num_dim: int, dim: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    """A shape of `num_dim` sizes, each at most `dim`."""
    return tuple(np.random.randint(int(not allow_zero_size), dim + 1, num_dim).tolist())


def rand_shape_2d(dim0: int = 10, dim1: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    """A shape of two sizes, with a limit for each."""
    return rand_shape_nd(1, dim0, allow_zero_size) + rand_shape_nd(1, dim1, allow_zero_size)


def rand_shape_3d(
    dim0: int = 10, dim1: int = 10, dim2: int = 10, allow_zero_size: bool = False
) -> tuple[int, ...]:
    """A shape of three sizes, with a limit for each."""
    return rand_shape_2d(dim0, dim1, allow_zero_size) + rand_shape_nd(1, dim2, allow_zero_size)


def random_arrays(*shapes: Sequence[int]) -> Any:
    """NumPy arrays of normal draws: a list, or the only one."""
    arrays = [np.random.standard_normal(shape).astype(np.float32) for shape in shapes]
    return arrays[0] if len(arrays) == 1 else arrays


def rand_ndarray(
    shape: Sequence[int], stype: str = "default", *, dtype: Any = None, ctx: Context | None = None
) -> nd.NDArray:
    """An array of draws between -1 and 1."""
    require_dense("rand_ndarray", stype)
    return nd.array(np.random.uniform(-1, 1, shape), ctx=ctx, dtype=dtype or np.float32)


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


@contextlib.contextmanager
def environment(*args: Any) -> Iterator[None]:
    """Sets a name and its value, or a dict of them, for a block or a function. `None` unsets."""
    values = dict([args]) if len(args) == 2 else dict(*args)
    with contextlib.ExitStack() as stack:
        for name, value in values.items():
            stack.callback(_set_variable, name, os.environ.get(name))
            _set_variable(name, value)
        yield


__getattr__ = missing("mx.test_utils")
