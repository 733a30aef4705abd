"""Image datasets. A sample is an image of (height, width, channels) in uint8, and a label."""

import errno
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import glueball as gb
from glueball.mxnet import base, image, recordio
from glueball.mxnet.gluon.data.dataset import Dataset, RecordFileDataset
from glueball.mxnet.numpy._array import in_mode

_Path = str | os.PathLike[str]
_Transform = Callable[[Any, Any], Any] | None
_IDX_FILES = "{train,t10k}-images-idx3-ubyte.gz and {train,t10k}-labels-idx1-ubyte.gz"


def _sample(transform: _Transform, picture: Any, label: Any) -> Any:
    return (picture, label) if transform is None else transform(picture, label)


class _StoredDataset(Dataset):
    """A dataset that MXNet would download into `root`, by default ~/.mxnet/datasets/FOLDER."""

    _folder: str
    _files: str

    def _load(
        self,
        read: Callable[[Path], gb.data.ArrayDataset],
        root: _Path | None,
        transform: _Transform,
    ) -> None:
        default = Path(base.data_dir(), "datasets", self._folder)
        folder = Path(default if root is None else root).expanduser()
        try:
            images, labels = read(folder).arrays
        except FileNotFoundError as error:
            advice = f"{type(self).__name__}: nothing is downloaded; put {self._files} in {folder}"
            raise FileNotFoundError(errno.ENOENT, advice) from error
        self._data, self._label = in_mode(images), labels.numpy().astype(np.int32)
        self._transform = transform

    def __len__(self) -> int:
        return len(self._label)

    def __getitem__(self, idx: Any) -> Any:
        return _sample(self._transform, in_mode(self._data[idx]._tensor), self._label[idx])


class MNIST(_StoredDataset):
    """Handwritten digits."""

    _folder, _files = "mnist", _IDX_FILES

    def __init__(
        self, root: _Path | None = None, train: bool = True, transform: _Transform = None
    ) -> None:
        self._load(functools.partial(gb.data.mnist, train=bool(train)), root, transform)


class FashionMNIST(MNIST):
    """Pictures of clothes, in MNIST's format."""

    _folder = "fashion-mnist"


class CIFAR10(_StoredDataset):
    """Small photos of 10 classes."""

    _folder, _files = "cifar10", "the .bin files of cifar-10-binary.tar.gz"

    def __init__(
        self, root: _Path | None = None, train: bool = True, transform: _Transform = None
    ) -> None:
        self._load(functools.partial(gb.data.cifar10, train=bool(train)), root, transform)


class CIFAR100(_StoredDataset):
    """Small photos of 20 classes, or of 100 with `fine_label`."""

    _folder, _files = "cifar100", "the .bin files of cifar-100-binary.tar.gz"

    def __init__(
        self,
        root: _Path | None = None,
        fine_label: bool = False,
        train: bool = True,
        transform: _Transform = None,
    ) -> None:
        read = functools.partial(gb.data.cifar100, train=bool(train), coarse=not fine_label)
        self._load(read, root, transform)


class ImageRecordDataset(RecordFileDataset):
    """The images of a .rec file, grey if `flag` is 0, with their headers' labels."""

    def __init__(self, filename: _Path, flag: int = 1, transform: _Transform = None) -> None:
        super().__init__(filename)
        self._flag, self._transform = flag, transform

    def __getitem__(self, idx: Any) -> Any:
        header, contents = recordio.unpack(super().__getitem__(idx))
        return _sample(self._transform, image.imdecode(contents, self._flag), header.label)


class ImageFolderDataset(Dataset):
    """The images under `root/CLASS/`. `synsets` has the classes, `items` the paths and labels."""

    def __init__(self, root: _Path, flag: int = 1, transform: _Transform = None) -> None:
        folder = gb.data.ImageFolder(Path(root).expanduser())
        self.synsets, self.items = folder.classes, folder.items
        self._flag, self._transform = flag, transform

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, idx: Any) -> Any:
        path, label = self.items[idx]
        return _sample(self._transform, image.imread(path, self._flag), label)
