"""`mx.image`: reading, resizing and cropping images."""

from glueball.mxnet._missing import missing
from glueball.mxnet.image.image import *

__getattr__ = missing("mx.image")
