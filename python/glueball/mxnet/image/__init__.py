"""`mx.image`: reading, resizing and augmenting images."""

from glueball.mxnet._missing import missing
from glueball.mxnet.image._iterator import ImageIter as ImageIter
from glueball.mxnet.image.augmenters import *
from glueball.mxnet.image.image import *

__getattr__ = missing("mx.image")
