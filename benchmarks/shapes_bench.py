"""What hybridizing costs in time and memory when no shape ever repeats, so no plan is reused."""

import resource
import statistics
import time
from pathlib import Path

import glueball as gb
from glueball import nn


class Residual(nn.Block):
    """A block of many small operators, which is the worst case for planning."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.up = nn.Dense(2 * width)
        self.down = nn.Dense(width)

    def forward(self, x: gb.Tensor) -> gb.Tensor:
        centred = x - gb.mean(x, axis=-1, keepdims=True)
        y: gb.Tensor = self.down(gb.relu(self.up(centred * 0.5)))
        return x + y


def changing_shapes() -> None:
    net = nn.Sequential(*(Residual(64) for _ in range(12)))

    def seconds(x: gb.Tensor, hybridized: bool) -> float:
        net.hybridize(hybridized)
        start = time.perf_counter()
        net(x)
        return time.perf_counter() - start

    print("\nA block of 108 operators, with a new shape on every call")
    for threads in (1, 2):
        gb.set_num_threads(threads)
        # The axis of size 1 keeps the second pass from finding the first one's plans.
        inputs = [gb.ones((1,) * threads + (rows, 64)) for rows in range(200, 400)]
        pairs = [(seconds(x, False), seconds(x, True)) for x in inputs]
        eager = statistics.median(pair[0] for pair in pairs)
        ratio = statistics.median(pair[1] / pair[0] for pair in pairs)
        print(f"  {threads} thread(s): eager {eager * 1e3:.2f} ms, hybridized {ratio:.2f} of that")


def resident_mib() -> float:
    pages = int(Path("/proc/self/statm").read_text(encoding="ascii").split()[1])
    return pages * resource.getpagesize() / 2**20


def memory_over_shapes() -> None:
    net = Residual(2)
    net.hybridize()
    shapes = [(a, b, c, 2) for a in range(1, 41) for b in range(1, 51) for c in range(1, 51)]
    print(f"\nResident memory over {len(shapes):,} different shapes")
    # A stride that shares no factor with the count mixes large shapes in from the start.
    for done in range(1, len(shapes) + 1):
        net(gb.ones(shapes[done * 7919 % len(shapes)]))
        if done in (1000, 10_000, 50_000, 100_000):
            print(f"  after {done:>7,}: {resident_mib():.1f} MiB")


if __name__ == "__main__":
    memory_over_shapes()
    changing_shapes()
