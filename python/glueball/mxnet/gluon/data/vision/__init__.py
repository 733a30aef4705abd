"""`gluon.data.vision`: image datasets and transforms."""

from glueball.mxnet._missing import missing
from glueball.mxnet.gluon.data.vision import transforms as transforms
from glueball.mxnet.gluon.data.vision.datasets import (
    CIFAR10 as CIFAR10,
    CIFAR100 as CIFAR100,
    MNIST as MNIST,
    FashionMNIST as FashionMNIST,
    ImageFolderDataset as ImageFolderDataset,
    ImageRecordDataset as ImageRecordDataset,
)

__getattr__ = missing("mx.gluon.data.vision")
