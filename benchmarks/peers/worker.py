"""A process that holds one contender, so that its memory, start and threads are its own."""

import importlib
import multiprocessing
import os
import re
import signal
import statistics
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from peers.jobs import Job
from peers.rows import Array

# Shorter calls are timed in groups of this length, beside which reading the clock costs nothing.
GROUP_SECONDS = 1e-3


class WorkerError(Exception):
    """The contender raised, or its process ended."""


@dataclass(frozen=True)
class Start:
    """What the first calls showed."""

    # From opening the file to the first result.
    seconds: float
    # The output or, in training, the first two losses.
    result: Array
    # How long the second call took.
    call_seconds: float


@dataclass(frozen=True)
class Memory:
    """Resident bytes."""

    # The most that the calls needed, beyond what importing the library took.
    peak: int
    # The part of that which Glueball's packed copies of weights take.
    packed: int


def _status_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


class _Session:
    """The side that lives in the process."""

    call: Callable[[], Any]

    def __init__(self, job: Job, library: ModuleType) -> None:
        self.job = job
        self.library = library
        self.imported_bytes = _status_bytes("VmRSS")
        self.group = 1

    def write(self, function: str) -> None:
        getattr(self.library, function)(self.job)

    def start(self) -> Start:
        job = self.job
        # JAX has no other setting for its threads.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-job.threads :])
        data = (job.row.inputs(), job.row.labels()) if job.row.optimizer else (job.row.inputs(),)
        opened = time.perf_counter()
        self.call = getattr(self.library, job.contender.function)(job, *data)
        # This resets the peak, which would otherwise be that of some library's file reader.
        Path("/proc/self/clear_refs").write_text("5", encoding="ascii")
        first = np.array(self.call())
        started = time.perf_counter()
        second = np.array(self.call())
        result = np.stack([first, second]) if job.row.optimizer else first
        return Start(started - opened, result, time.perf_counter() - started)

    def turn(self, seconds: float) -> float:
        """Calls for about that long, and returns the median time of a call."""
        timer = timeit.Timer(self.call)
        times: list[float] = []
        end = time.perf_counter() + seconds
        while not times or time.perf_counter() + times[-1] / 2 < end:
            times.append(timer.timeit(self.group) / self.group)
            self.group = max(1, int(GROUP_SECONDS / times[-1]))
        # The first call finds the caches full of the last contender's data.
        return statistics.median(times[1:] or times)

    def memory(self) -> Memory:
        packed = self.library.packed_bytes() if self.job.contender.is_ours else 0
        return Memory(_status_bytes("VmHWM") - self.imported_bytes, packed)


def _serve(job: Job, library: str, pipe: Connection) -> None:
    try:
        # PyTorch's optimizers import this at their first use, and it is no part of the work.
        if library == "torch" and (job.row.optimizer or job.contender.key == "compile"):
            importlib.import_module("torch._dynamo")
        session = _Session(job, importlib.import_module(f"peers.with_{library}"))
        pipe.send(None)
        while True:
            method, arguments = pipe.recv()
            pipe.send(getattr(session, method)(*arguments))
    except EOFError:
        pass
    except Exception as error:
        pipe.send(WorkerError(f"{type(error).__name__}: {error}"))


class Worker:
    """The handle of such a process, which is stopped between requests: idle thread pools spin."""

    def __init__(self, job: Job, library: str | None = None) -> None:
        self.job = job
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        arguments = (job, library or job.contender.library, theirs)
        self._process = context.Process(target=_serve, args=arguments)
        os.environ.update(job.environment())
        self._process.start()
        theirs.close()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()

    def wait_for_import(self) -> None:
        self._answer()

    def write(self, function: str) -> None:
        self._ask("write", function)

    def start(self) -> Start:
        start: Start = self._ask("start")
        return start

    def turn(self, seconds: float) -> float:
        return float(self._ask("turn", seconds))

    def memory(self) -> Memory:
        memory: Memory = self._ask("memory")
        return memory

    def _signal(self, number: signal.Signals) -> None:
        assert self._process.pid is not None
        os.kill(self._process.pid, number)

    def _ask(self, method: str, *arguments: object) -> Any:
        self._signal(signal.SIGCONT)
        self._pipe.send((method, arguments))
        return self._answer()

    def _answer(self) -> Any:
        try:
            answer = self._pipe.recv()
        except EOFError:
            raise WorkerError("its process ended") from None
        if isinstance(answer, WorkerError):
            raise answer
        self._signal(signal.SIGSTOP)
        return answer
