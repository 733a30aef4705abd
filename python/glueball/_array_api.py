"""What the array API standard lets a program ask about the library."""

from glueball import errors
from glueball._core import isdtype
from glueball._dtype import DType


class NamespaceInfo:
    """The capabilities, devices and dtypes of the library."""

    def capabilities(self) -> dict[str, bool | int]:
        """The optional features of the standard that are supported."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> str:
        """The CPU."""
        return "cpu"

    def devices(self) -> list[str]:
        """Only the CPU."""
        return ["cpu"]

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        """The dtypes that Python's numbers and computed positions get."""
        self._check(device)
        return {"real floating": DType.float32, "integral": DType.int64, "indexing": DType.int64}

    def dtypes(
        self, *, device: str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes, by name. The 16-bit floats are not among them."""
        self._check(device)
        standard = (dtype for dtype in DType if dtype not in (DType.float16, DType.bfloat16))
        return {dtype.name: dtype for dtype in standard if kind is None or isdtype(dtype, kind)}

    def _check(self, device: str | None) -> None:
        if device not in (None, "cpu"):
            raise errors.ValueError(f'device: the only device is "cpu", not {device!r}')
