"""RecordIO files and the headers of their records, over `gb.data`."""

import contextlib
import os
import tempfile
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import glueball as gb
from glueball import errors
from glueball._files import read_lines, replacing
from glueball.mxnet._checks import check_choice
from glueball.mxnet._missing import missing

_Path = str | os.PathLike[str]


def _finish(
    writer: gb.data.RecordWriter,
    scratch: tempfile.TemporaryDirectory[str],
    index: _Path | None,
    offsets: dict[Any, int],
    process: int,
) -> None:
    # A forked child inherits the writer, but the files are its parent's.
    if process != os.getpid():
        return
    with scratch, contextlib.ExitStack() as ending:
        ending.callback(writer.discard)
        # Both files are written before either takes an older one's place.
        if index is not None:
            lines = "".join(f"{key}\t{offset}\n" for key, offset in offsets.items())
            ending.enter_context(replacing(index)).write_text(lines, encoding="utf-8")
        writer.close()


class MXRecordIO:
    """Reads (`"r"`) or writes (`"w"`) records in turn. A written file appears when it is closed."""

    idx_path: _Path | None = None

    def __init__(self, uri: _Path, flag: str) -> None:
        check_choice("MXRecordIO", "flag", flag, "r", "w")
        self.uri, self.flag, self.writable = uri, flag, flag == "w"
        self._file: Any = None
        self.open()

    @property
    def is_open(self) -> bool:
        """Whether records can be read or written."""
        return self._file is not None

    def open(self) -> None:
        """Starts at the beginning of the file."""
        self.close()
        self.idx: dict[Any, int] = {}
        if not self.writable:
            self._file = gb.data.RecordReader(self.uri)
            return
        # The native index is set aside: MXNet's is optional, and its keys need not be integers.
        scratch = tempfile.TemporaryDirectory()
        self._file = gb.data.RecordWriter(self.uri, index=Path(scratch.name, "unused.idx"))
        self._finish = weakref.finalize(
            self, _finish, self._file, scratch, self.idx_path, self.idx, os.getpid()
        )

    def close(self) -> None:
        """Ends reading or writing. Dropping the object, or the program's end, does the same."""
        was_open, self._file = self.is_open, None
        if was_open and self.writable:
            self._finish()

    def reset(self) -> None:
        """Opens the file again."""
        self.open()

    def _opened_for(self, flag: str) -> Any:
        if self._file is None or flag != self.flag:
            raise errors.StateError(f'{self.uri}: the file is not open with the flag "{flag}"')
        return self._file

    def write(self, buf: bytes) -> None:
        """Appends a record."""
        self._opened_for("w").write(bytes(buf))

    def read(self) -> bytes | None:
        """The next record, or `None` at the end."""
        return next(self._opened_for("r"), None)

    def __reduce__(self) -> tuple[Any, ...]:
        self._opened_for("r")
        return type(self), (self.uri, self.flag)


class MXIndexedRecordIO(MXRecordIO):
    """Reads or writes records by key. `keys` lists them, and `idx` has their offsets."""

    def __init__(
        self, idx_path: _Path, uri: _Path, flag: str, key_type: Callable[[Any], Any] = int
    ) -> None:
        self.idx_path, self.key_type = idx_path, key_type
        # A loader's workers are threads, which share the position in the file.
        self._position = threading.Lock()
        super().__init__(uri, flag)

    def open(self) -> None:
        """Starts at the beginning of the file, and reads the index."""
        super().open()
        for line in () if self.writable else read_lines(self.idx_path or ""):
            try:
                key, offset = line.rsplit(maxsplit=1)
                self.idx[self.key_type(key)] = int(offset)
            except ValueError:
                raise errors.FormatError(
                    f"{self.idx_path}: expected a key and an offset, not {line!r}"
                ) from None
        if not (self.writable or self.idx) and os.path.getsize(self.uri):
            raise errors.FormatError(f"{self.idx_path}: the index is empty, but {self.uri} is not")
        self.keys = list(self.idx)

    def seek(self, idx: Any) -> None:
        """Goes to the record with the key `idx`."""
        self._opened_for("r").seek(self.idx[idx])

    def tell(self) -> int:
        """The offset of the next record."""
        return int(self._opened_for(self.flag).tell())

    def read_idx(self, idx: Any) -> bytes | None:
        """The record with the key `idx`."""
        with self._position:
            self.seek(idx)
            return self.read()

    def write_idx(self, idx: Any, buf: bytes) -> None:
        """Appends a record with the key `idx`."""
        key, offset = self.key_type(idx), self.tell()
        self.write(buf)
        self.idx[key] = offset
        self.keys.append(key)

    def __reduce__(self) -> tuple[Any, ...]:
        self._opened_for("r")
        return type(self), (self.idx_path, self.uri, self.flag, self.key_type)


class IRHeader(NamedTuple):
    """The start of an image record. `flag` is 0 for one label, or the length of an array."""

    flag: int
    label: Any
    id: int
    id2: int


def pack(header: Any, s: bytes) -> bytes:
    """A record of a header and a payload."""
    _, label, first, second = header
    labels = np.asarray(label, np.float32)
    stored = labels.ravel().tolist() if labels.ndim else float(labels)
    return gb.data.pack_record(gb.data.RecordHeader(stored, int(first), int(second)), bytes(s))


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    """The header and the payload of a record."""
    header, payload = gb.data.unpack_record(s)
    labels = np.array(header.label, np.float32)
    flag, label = (labels.size, labels) if labels.ndim else (0, float(labels))
    return IRHeader(flag, label, header.id, header.id2), payload


def _swap_red_and_blue(image: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    channels = image.shape[-1]
    return image[..., [2, 1, 0, 3][:channels]] if channels >= 3 else image.copy()


def pack_img(header: Any, img: Any, quality: int = 95, img_fmt: str = ".jpg") -> bytes:
    """A record of a grey or BGR image. For ".png", `quality` is the compression, up to 9."""
    image = _swap_red_and_blue(np.atleast_3d(np.asarray(img)))
    if image.dtype != np.uint16:
        image = np.clip(np.rint(image.astype(np.float32)), 0, 255).astype(np.uint8)
    if img_fmt.lower() in (".jpg", ".jpeg"):
        return pack(header, gb.data.encode_jpeg(image, quality=quality))
    if img_fmt.lower() == ".png":
        return pack(header, gb.data.encode_png(image, compression=min(quality, 9)))
    raise errors.ValueError(f'pack_img: img_fmt is ".jpg" or ".png", not {img_fmt!r}')


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, np.ndarray[Any, Any]]:
    """The header and the image: BGR if `iscolor` is 1, grey if 0, and as stored if -1."""
    header, payload = unpack(s)
    mode = "stored" if iscolor < 0 else "rgb" if iscolor else "grey"
    decoded = gb.data.decode_image(payload, mode=mode, upright=iscolor >= 0)
    image = _swap_red_and_blue(decoded.numpy())
    return header, np.ascontiguousarray(image[..., 0] if image.shape[-1] == 1 else image)


__getattr__ = missing("mx.recordio")
