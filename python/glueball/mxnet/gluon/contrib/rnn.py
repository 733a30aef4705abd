"""`gluon.contrib.rnn`: the LSTM cell with a projection, and variational dropout."""

from collections.abc import Sequence
from typing import Any

from glueball import errors
from glueball.mxnet._missing import missing
from glueball.mxnet.gluon._classic import classic
from glueball.mxnet.gluon.rnn._steps import Steps
from glueball.mxnet.gluon.rnn.rnn_cell import (
    BidirectionalCell,
    LSTMCell,
    ModifierCell,
    RecurrentCell,
    Result,
)

__getattr__ = missing("mx.gluon.contrib.rnn")


class LSTMPCell(LSTMCell):
    """An `LSTMCell` whose output, which is also what recurs, is mapped to `projection_size`."""

    _kind = "lstmp"

    def __init__(
        self,
        hidden_size: int,
        projection_size: int,
        *,
        h2r_weight_initializer: Any = None,
        **kw: Any,
    ) -> None:
        self._projection_size = projection_size
        super().__init__(hidden_size, **kw)
        shape = (projection_size, hidden_size)
        self.h2r_weight = self.params.get("h2r_weight", shape=shape, init=h2r_weight_initializer)

    @classic
    def hybrid_forward(
        self, F: Any, inputs: Any, states: Sequence[Any], h2r_weight: Any, **params: Any
    ) -> Result:
        hidden, (_, memory) = super().hybrid_forward(F, inputs, states, **params)
        output = F.FullyConnected(
            hidden, h2r_weight, num_hidden=self._projection_size, no_bias=True
        )
        return output, [output, memory]


class VariationalDropoutCell(ModifierCell):
    """Dropout whose masks last from one `reset`, or one `unroll`, to the next."""

    def __init__(
        self,
        base_cell: RecurrentCell,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        if drop_states and isinstance(base_cell, BidirectionalCell):
            raise errors.ValueError(
                "drop_states: wrap the two cells of a BidirectionalCell instead"
            )
        super().__init__(base_cell)
        self.drop_inputs, self.drop_states = drop_inputs, drop_states
        self.drop_outputs = drop_outputs

    def _alias(self) -> str:
        return "vardrop"

    def reset(self) -> None:
        """Also forgets the masks."""
        super().reset()
        self._masks: dict[tuple[str, str], Any] = {}

    def _dropped(self, F: Any, x: Any, setting: str) -> Any:
        rate = getattr(self, setting)
        if not rate:
            return x
        # An export runs this on symbols, between calls on arrays.
        key = (F.__name__, setting)
        if key not in self._masks:
            self._masks[key] = F.Dropout(F.ones_like(x), p=rate)
        return x * self._masks[key]

    @classic
    def hybrid_forward(self, F: Any, inputs: Any, states: Sequence[Any]) -> Result:
        states = [*(self._dropped(F, h, "drop_states") for h in states[:1]), *states[1:]]
        output, states = self.base_cell(self._dropped(F, inputs, "drop_inputs"), states)
        return self._dropped(F, output, "drop_outputs"), states

    def _over(
        self, steps: Steps, inputs: Any, states: list[Any], layout: str, merge: bool | None
    ) -> Result:
        if self.drop_states:
            return super()._over(steps, inputs, states, layout, merge)
        # The wrapped cell unrolls itself, as it may be bidirectional.
        inputs = [self._dropped(steps.F, x, "drop_inputs") for x in steps.listed(inputs)]
        outputs, states = self.base_cell.unroll(
            steps.length, inputs, states, layout, False, steps.valid_length
        )
        return steps.merged([self._dropped(steps.F, y, "drop_outputs") for y in outputs]), states
