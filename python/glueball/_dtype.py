"""The dtype objects."""

import builtins
import enum


class DType(str, enum.Enum):
    """The type of a tensor's elements. It is equal to its name, and to NumPy's dtype of that name.

    The 16-bit floats compute in float32 and round once for each operator.
    """

    bool = "bool"
    uint8 = "uint8"
    uint16 = "uint16"
    uint32 = "uint32"
    uint64 = "uint64"
    int8 = "int8"
    int16 = "int16"
    int32 = "int32"
    int64 = "int64"
    float16 = "float16"
    bfloat16 = "bfloat16"
    float32 = "float32"
    float64 = "float64"

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"glueball.{self.name}"

    def __eq__(self, other: object) -> builtins.bool:
        # NumPy's dtypes compare themselves with names, but its scalar types do not.
        if isinstance(other, type) and other.__module__ == "numpy":
            return self.name == other.__name__.removesuffix("_")
        return str.__eq__(self, other)

    def __ne__(self, other: object) -> builtins.bool:
        return not self == other

    __hash__ = str.__hash__
