import errno
import pickle

import pytest

import glueball as gb


@pytest.mark.parametrize(
    ("builtin", "message", "call"),
    [
        (ValueError, r"\(2,\).*\(3,\)", lambda: gb.asarray([1, 2]) + gb.asarray([1, 2, 3])),
        (TypeError, "float32", lambda: ~gb.asarray(1.0)),
        (IndexError, "2", lambda: gb.asarray([1, 2])[2]),
        (Exception, "flaot32", lambda: gb.asarray(1, dtype="flaot32")),
        (ValueError, "cuda", lambda: gb.asarray(1, device="cuda")),
        (MemoryError, "memory", lambda: gb.arange(2**47)),
    ],
)
def test_an_error_is_ours_and_the_builtin(builtin, message, call):
    with pytest.raises(builtin, match=message) as caught:
        call()
    assert isinstance(caught.value, gb.Error)


def test_a_file_error_is_the_builtin_for_its_errno_and_pickles():
    error = pickle.loads(pickle.dumps(gb.errors.FileError(errno.ENOENT, "a.npy: cannot open")))
    assert isinstance(error, FileNotFoundError)
    assert isinstance(error, gb.Error)
    assert (error.errno, error.strerror) == (errno.ENOENT, "a.npy: cannot open")
