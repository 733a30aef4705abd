"""The results as Markdown tables, padded so that they read well in a terminal too."""

import statistics
from collections.abc import Callable, Sequence

from peers.jobs import CONTENDERS
from peers.turns import Heat, Result


def table(caption: str, rows: Sequence[dict[str, str]], order: Sequence[str] = ()) -> str:
    """It has the columns that some row fills: the first, those in `order`, and then the rest."""
    filled = list(dict.fromkeys(name for row in rows for name, text in row.items() if text))
    names = list(dict.fromkeys(name for name in [*filled[:1], *order, *filled] if name in filled))
    if len(names) < 2:
        return ""
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    text = f"\n{caption}\n\n"
    for first, *rest in lines:
        text += f"| {' | '.join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])} |\n"
    return text


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.0f}" if seconds >= 0.1 else f"{seconds * 1e3:#.3g}"


def speed(ours: Result | None, theirs: Result | None) -> str:
    """Their time over ours: the median of the rounds, and in brackets the quartiles."""
    if not ours or not theirs:
        return ""
    ratios = [b / a for a, b in zip(ours.times, theirs.times, strict=True)]
    low, median, high = statistics.quantiles(ratios, n=4, method="inclusive")
    return f"{median:.2f} ({low:.2f}-{high:.2f})"


def share_of_peak(result: Result | None, heat: Heat) -> str:
    if not result or not heat.peak or not result.job.row.flops:
        return ""
    row = result.job.row
    return f"{row.flops * row.shape[0] / result.seconds / heat.peak:.0%}"


def _speeds(heat: Heat) -> dict[str, str]:
    row = heat.results[0].job.row
    peers = [result for result in heat.results if not result.job.contender.is_ours]
    best = min(peers, key=lambda result: result.seconds, default=None)
    return {
        "work": row.title,
        "best peer": best.job.contender.title if best else "",
        "our speed": speed(heat.find("glueball"), best),
        "goal": f"{row.goal:g}" if best else "",
        "from its export": speed(heat.find("export"), best),
        "from ONNX": speed(heat.find("onnx"), best),
        "eager against PyTorch": speed(heat.find("eager"), heat.find("torch")),
        "our share of peak": share_of_peak(heat.find("glueball"), heat),
        "the peer's": share_of_peak(best, heat),
        "difference": f"{heat.difference:.0e}" if len(heat.results) > 1 else "",
    }


def _by_contender(caption: str, heats: list[Heat], cell: Callable[[Result], str]) -> str:
    rows = [
        {"work": heat.results[0].job.row.title}
        | {result.job.contender.title: cell(result) for result in heat.results}
        for heat in heats
    ]
    return table(caption, rows, [contender.title for contender in CONTENDERS.values()])


def _mebibytes(result: Result) -> str:
    peak, packed = result.memory.peak / 2**20, result.memory.packed / 2**20
    return f"{peak - packed:.0f} + {packed:.0f}" if packed >= 0.5 else f"{peak:.0f}"


def _on(heats: list[Heat]) -> str:
    threads = heats[0].results[0].job.threads
    return "on 1 thread" if threads == 1 else f"on {threads} threads"


def comparison(heats: list[Heat]) -> str:
    """The speeds and times of heats that have one number of threads."""
    peak = max(heat.peak for heat in heats) / 1e9
    caption = f"Speed {_on(heats)}" + (f", where the peak is {peak:.0f} GFLOP/s:" if peak else ":")
    speeds = [_speeds(heat) for heat in heats]
    return table(caption, speeds, list(speeds[0])) + _by_contender(
        f"Milliseconds a call {_on(heats)}:", heats, lambda result: milliseconds(result.seconds)
    )


def peak_memory(heats: list[Heat]) -> str:
    caption = f"Peak MiB {_on(heats)}, with packed weights after the plus:"
    return _by_contender(caption, heats, _mebibytes)


def first_results(heats: list[Heat]) -> str:
    caption = f"Milliseconds from opening the file to the first result {_on(heats)}:"
    return _by_contender(caption, heats, lambda result: milliseconds(result.start.seconds))


def growth(heats: list[Heat]) -> str:
    """Each heat has a row at its own batch and at a larger one."""
    rows = [
        {
            "work": small.job.row.title,
            "batch": f"{small.job.row.shape[0]} to {large.job.row.shape[0]}",
            "time": speed(small, large),
            "memory": f"{large.memory.peak / small.memory.peak:.2f}",
        }
        for small, large in (heat.results for heat in heats if len(heat.results) == 2)
    ]
    return table(f"Growth with the batch {_on(heats)}:", rows)
