"""Glueball: deep learning in which `hybridize()` changes no bit of any result."""

from glueball import errors
from glueball._core import *
from glueball._dtype import DType
from glueball.errors import Error

bool = DType.bool
uint8 = DType.uint8
uint16 = DType.uint16
uint32 = DType.uint32
uint64 = DType.uint64
int8 = DType.int8
int16 = DType.int16
int32 = DType.int32
int64 = DType.int64
float16 = DType.float16
bfloat16 = DType.bfloat16
float32 = DType.float32
float64 = DType.float64
