"""Glueball beside its peers: the same models, weights and inputs, timed in turns.

modes:
  models   ten models, five in inference and five in training (the default)
  batch    how Glueball's time and memory grow at ten times the batch
  mxnet    the MXNet models in GLUEBALL_MXNET_MODELS, against ONNX Runtime on our ONNX export
  start    the time to import the library, and from opening ResNet-50's file to its first result

Weights, ONNX files and compiled code are kept in GLUEBALL_BENCH_CACHE, or else in .cache/bench.
"""

import argparse
import dataclasses
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from peers import tables
from peers.jobs import CACHE, CONTENDERS, Job
from peers.rows import ROWS, Row, mxnet_rows
from peers.turns import Heat, run_heat
from peers.worker import WorkerError

DEFAULT_CONTENDERS = {
    "models": list(CONTENDERS),
    "batch": ["glueball"],
    "mxnet": ["glueball", "onnxruntime"],
    "start": ["export", "onnx", "onnxruntime", "openvino"],
}
BATCH_FACTOR = 10
STARTS = 5
TIMED_IMPORT = """
import time, numpy
start = time.perf_counter()
import glueball
print(time.perf_counter() - start)
"""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench peers",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("mode", nargs="?", default="models", choices=DEFAULT_CONTENDERS)
    add("--rows", nargs="+", metavar="ROW", help=" ".join(row.key for row in ROWS))
    add("--contenders", nargs="+", choices=CONTENDERS, metavar="NAME", help=" ".join(CONTENDERS))
    add("--ours", dest="contenders", action="store_const", const=["glueball"], help="no others")
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N", help="default: 1 2")
    add("--seconds", type=float, default=0.5, help="for each time; 0 only fills the caches")
    add("--avx2", action="store_true", help="hold every contender to AVX2")
    options = parser.parse_args()

    cpus = len(os.sched_getaffinity(0))
    if not all(1 <= count <= cpus for count in options.threads):
        parser.error(f"--threads must be from 1 to {cpus}, the number of CPUs")
    if not 0 <= options.seconds < float("inf"):
        parser.error("--seconds must be 0 or more")
    if options.mode == "batch" and options.contenders not in (None, ["glueball"]):
        parser.error("batch times Glueball alone")
    rows = ROWS
    if options.mode == "mxnet":
        folder = Path(os.environ.get("GLUEBALL_MXNET_MODELS", ""))
        if not (folder / "manifest.tsv").exists():
            parser.error("GLUEBALL_MXNET_MODELS must name a folder that has a manifest.tsv")
        rows = mxnet_rows(folder)
    known = {row.key: row for row in rows}
    keys = options.rows or (["resnet50"] if options.mode == "start" else known)
    if unknown := [key for key in keys if key not in known]:
        parser.error(f"there is no row {', '.join(unknown)}; choose from {', '.join(known)}")
    options.rows = [known[key] for key in keys]
    return options


def jobs_for(options: argparse.Namespace, row: Row, threads: int, scratch: Path) -> list[Job]:
    keys = options.contenders or DEFAULT_CONTENDERS[options.mode]
    chosen = [each for key, each in CONTENDERS.items() if key in keys and each.takes(row)]
    # PyTorch does not cache a frozen graph, and compiling each twice would add minutes.
    if not options.contenders and not row.optimizer and threads != max(options.threads):
        chosen = [each for each in chosen if each.key != "compile"]
    rows = [row]
    if options.mode == "batch":
        rows.append(dataclasses.replace(row, shape=(BATCH_FACTOR * row.shape[0], *row.shape[1:])))
    return [Job(each, sized, threads, options.avx2, scratch) for each in chosen for sized in rows]


def measure(options: argparse.Namespace, jobs: list[Job]) -> Heat:
    if options.mode != "start":
        return run_heat(jobs, options.seconds)
    heats = [run_heat(jobs, 0) for _ in range(STARTS)]
    by_contender = zip(*(heat.results for heat in heats), strict=True)
    medians = [
        sorted(runs, key=lambda run: run.start.seconds)[STARTS // 2] for runs in by_contender
    ]
    return dataclasses.replace(heats[0], results=medians)


def report(options: argparse.Namespace, heats: list[Heat]) -> str:
    if options.mode == "start" or not options.seconds:
        return tables.first_results(heats)
    if options.mode == "batch":
        return tables.growth(heats)
    text = tables.comparison(heats)
    if heats[0].results[0].job.threads == options.threads[-1]:
        text += tables.peak_memory(heats) + tables.first_results(heats)
    return text


def report_import() -> str:
    # An installed package has its bytecode, so the first run writes that.
    command = [sys.executable, "-X", f"pycache_prefix={CACHE / 'bytecode'}", "-c", TIMED_IMPORT]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    runs = [float(subprocess.check_output(command, env=environment)) for _ in range(1 + STARTS)]
    seconds = statistics.median(runs[1:])
    return f"\nAfter NumPy, `import glueball` takes {tables.milliseconds(seconds)} ms."


def run(options: argparse.Namespace, scratch: Path) -> list[Heat]:
    every_heat = []
    for threads in options.threads:
        heats = []
        for row in options.rows:
            heats.append(measure(options, jobs_for(options, row, threads, scratch)))
            if sys.stderr.isatty():
                print(f"{row.title:30}", end="\r", file=sys.stderr)
        if measured := [heat for heat in heats if heat.results]:
            print(report(options, measured), end="", flush=True)
        every_heat += heats
    return every_heat


def main() -> None:
    options = parse()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            heats = run(options, Path(scratch))
        except WorkerError as error:
            sys.exit(f"A contender failed while it was timed: {error}")
    if options.mode == "start":
        print(report_import())
    for name, reason in dict.fromkeys(pair for heat in heats for pair in heat.skipped.items()):
        print(f"\nSkipped {name}: {reason}.")
    if failures := dict.fromkeys(pair for heat in heats for pair in heat.failed.items()):
        sys.exit("".join(f"\nFailed: {name} on {reason}" for name, reason in failures))


if __name__ == "__main__":
    main()
