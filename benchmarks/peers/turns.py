"""Runs several jobs in turns, and checks that they agree."""

import contextlib
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from peers.jobs import CACHE, ROOT, Job
from peers.rows import Array
from peers.worker import Memory, Start, Worker, WorkerError

PEAK_PROGRAM = ROOT / "build" / "dev" / "benchmarks" / "peak_bench"
MOST_ROUNDS = 9
FEWEST_ROUNDS = 3
# Of the largest output and, in training, of the fall of the loss in the first step.
OUTPUT_TOLERANCE = 1e-3
TRAINING_TOLERANCE = 1e-2


@dataclass
class Result:
    """What one job measured."""

    job: Job
    start: Start
    # The time of a call, in each round.
    times: list[float] = field(default_factory=list)
    memory: Memory = field(default=Memory(0, 0))

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)


@dataclass
class Heat:
    """The jobs that took turns with each other, by contender."""

    results: list[Result] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    # In operations a second, or 0 if the program that measures it is not built.
    peak: float = 0
    # The largest disagreement with the first contender.
    difference: float = 0

    def find(self, key: str) -> Result | None:
        return next((result for result in self.results if result.job.contender.key == key), None)

    @contextlib.contextmanager
    def noting_failure(self, job: Job) -> Iterator[None]:
        try:
            yield
        except WorkerError as error:
            self.failed[job.contender.title] = f"{job.row.title}: {error}"


def _write(job: Job, library: str, function: str) -> None:
    with Worker(job, library) as worker:
        worker.wait_for_import()
        worker.write(function)


def _prepare_file(job: Job) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    if not job.row.folder and not job.weights.exists():
        _write(job, "glueball", "write_weights")
    if not job.file.exists():
        by_torch = job.contender.reads == "onnx" and not job.row.folder
        _write(job, "torch" if by_torch else "glueball", "export")


def _peak(job: Job) -> float:
    if not PEAK_PROGRAM.exists():
        return 0
    command = [str(PEAK_PROGRAM), str(job.threads), *(["AVX2"] if job.avx2 else [])]
    return 1e9 * float(subprocess.check_output(command, text=True).split()[0])


def difference(actual: Array, expected: Array, training: bool) -> float:
    """The largest, over the largest output or, in training, over the fall of the loss."""
    if actual.shape != expected.shape:
        return np.inf
    scale = expected[0] - expected[1] if training else np.abs(expected).max()
    return float(np.abs(actual - expected).max() / (abs(scale) or 1))


def _check(heat: Heat, result: Result) -> None:
    row = result.job.row
    first = next((other for other in heat.results if other.job.row == row), result)
    error = difference(result.start.result, first.start.result, bool(row.optimizer))
    if not error <= (TRAINING_TOLERANCE if row.optimizer else OUTPUT_TOLERANCE):
        raise WorkerError(f"it differs from {first.job.contender.title} by {error:.1e}")
    heat.difference = max(heat.difference, error)


def _runnable(heat: Heat, jobs: list[Job]) -> Iterator[Job]:
    for job in jobs:
        if obstacle := job.obstacle():
            heat.skipped[job.contender.title] = obstacle
            continue
        with heat.noting_failure(job):
            _prepare_file(job)
            yield job


def _started(heat: Heat, workers: list[Worker]) -> list[Worker]:
    """The imports run side by side. Each first call has the machine to itself."""
    imported, started = [], []
    for worker in workers:
        with heat.noting_failure(worker.job):
            worker.wait_for_import()
            imported.append(worker)
    for worker in imported:
        with heat.noting_failure(worker.job):
            result = Result(worker.job, worker.start())
            _check(heat, result)
            heat.results.append(result)
            started.append(worker)
    return started


def run_heat(jobs: list[Job], seconds: float) -> Heat:
    """Times each job for about `seconds`. With 0, it only makes the first calls."""
    heat = Heat()
    with contextlib.ExitStack() as stack:
        runnable = list(_runnable(heat, jobs))
        workers = _started(heat, [stack.enter_context(Worker(job)) for job in runnable])
        if not workers or not seconds:
            return heat
        quickest = min(result.start.call_seconds for result in heat.results)
        rounds = int(np.clip(seconds / (3 * quickest), FEWEST_ROUNDS, MOST_ROUNDS))
        for index in range(rounds):
            if index % FEWEST_ROUNDS == 0:
                heat.peak = max(heat.peak, _peak(jobs[0]))
            for worker, result in zip(workers, heat.results, strict=True):
                result.times.append(worker.turn(seconds / rounds))
        for worker, result in zip(workers, heat.results, strict=True):
            result.memory = worker.memory()
    return heat
