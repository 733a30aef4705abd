"""`gluon.contrib.data`, of which the sampler is covered."""

from collections.abc import Iterator

from glueball import errors
from glueball.mxnet._missing import missing
from glueball.mxnet.gluon.data import Sampler


class IntervalSampler(Sampler):
    """Every `interval`th index from 0, and with `rollover` then from 1, and so on."""

    def __init__(self, length: int, interval: int, rollover: bool = True) -> None:
        if not 0 < interval <= length:
            raise errors.ValueError(f"IntervalSampler: {length} items have no interval {interval}")
        self._runs = [
            range(start, length, interval) for start in range(interval if rollover else 1)
        ]

    def __iter__(self) -> Iterator[int]:
        return (index for run in self._runs for index in run)

    def __len__(self) -> int:
        return sum(map(len, self._runs))


__getattr__ = missing("mx.gluon.contrib.data")
