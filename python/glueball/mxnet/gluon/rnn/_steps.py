"""A sequence as cells take it: one tensor with a time axis, or a list with a tensor a step."""

from typing import Any

from glueball import errors
from glueball.mxnet import ndarray, symbol
from glueball.mxnet.gluon.parameter import tensor_types


class Steps:
    """Converts between the two forms, for sequences like `inputs`."""

    def __init__(self, length: int, inputs: Any, layout: str, valid_length: Any) -> None:
        if "T" not in layout or "N" not in layout:
            raise errors.ValueError(f"unroll: a layout has T and N, like 'NTC', but is {layout!r}")
        self.length, self.axis, self.valid_length = length, layout.index("T"), valid_length
        whole = isinstance(inputs, tensor_types)
        sample = inputs if whole else inputs[0]
        self.F: Any = symbol if isinstance(sample, symbol.Symbol) else ndarray
        self.dtype, self.batch_size = None, 0
        given = length if whole else len(inputs)
        if self.F is ndarray:
            self.dtype = sample.dtype
            self.batch_size = sample.shape[layout.index("N") if whole else 0]
            given = sample.shape[self.axis] if whole else given
        if given != length:
            raise errors.ValueError(f"unroll: length is {length}, but there are {given} steps")

    def listed(self, sequence: Any, axis: int | None = None) -> list[Any]:
        """A tensor for each step."""
        if not isinstance(sequence, tensor_types):
            return list(sequence)
        axis = self.axis if axis is None else axis
        parts = self.F.split(sequence, axis=axis, num_outputs=self.length, squeeze_axis=True)
        return [parts] if self.length == 1 else list(parts)

    def merged(self, sequence: Any) -> Any:
        """One tensor."""
        if isinstance(sequence, tensor_types):
            return sequence
        return self.F.stack(*sequence, axis=self.axis)

    def formed(self, sequence: Any, merge: bool | None) -> Any:
        """One tensor if `merge`, a list if not, and for None the form that it has."""
        if merge is None:
            return sequence
        return self.merged(sequence) if merge else self.listed(sequence)

    def masked(self, sequence: Any) -> Any:
        """With zeros beyond the valid lengths. If there are any, it becomes one tensor."""
        if self.valid_length is None:
            return sequence
        return self._within(self.F.SequenceMask, self.merged(sequence), axis=self.axis)

    def reversed(self, sequence: Any) -> list[Any]:
        """A list in which each sample's valid steps run backwards."""
        if self.valid_length is None:
            return self.listed(sequence)[::-1]
        stacked = self.F.stack(*self.listed(sequence), axis=0)
        return self.listed(self._within(self.F.SequenceReverse, stacked), axis=0)

    def last(self, history: list[list[Any]]) -> list[Any]:
        """Of the states after every step, those after each sample's last valid one."""
        if self.valid_length is None:
            return history[-1]
        parts = (self.F.stack(*part, axis=0) for part in zip(*history, strict=True))
        return [self._within(self.F.SequenceLast, part) for part in parts]

    def _within(self, operator: Any, data: Any, **attributes: Any) -> Any:
        return operator(data, self.valid_length, use_sequence_length=True, **attributes)
