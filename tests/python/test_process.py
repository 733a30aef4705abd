"""The package as a guest of the interpreter: threads, signals, start and exit."""

import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import glueball as gb
from glueball import autograd


def run_python(program):
    return subprocess.run(
        [sys.executable, "-X", "dev", "-c", textwrap.dedent(program)],
        cwd=Path(gb.__file__).parent.parent,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_tensors_work_without_importing_numpy():
    result = run_python("""
        import sys, glueball as gb
        print((gb.asarray([1, 2])[1] * 2.0).item(), "numpy" in sys.modules)
    """)
    assert (result.stdout, result.stderr) == ("4.0 False\n", "")


def test_exit_reports_no_leak():
    result = run_python("""
        import glueball as gb
        x = gb.random.normal(3, generator=gb.random.default_generator())
        x.attach_grad()
        context = gb.autograd.record()
        with context:
            y = gb.hybridize(lambda x: gb.topk(x, 1).values)(x)
        net = gb.nn.Sequential(gb.nn.Dense(2), gb.nn.Dense(2))
        net[0].register_forward_hook(lambda *_: None)
        trainer, traced = gb.Trainer(net.collect_params(), gb.optim.SGD()), gb.trace(net, x)
        exported, dtype, info, text = y.numpy(), y.dtype, gb.finfo(y), repr(y)
    """)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "work",
    [
        "lambda: forever(lambda: x @ x)",
        "gb.hybridize(forever)",
        "lambda: gb.explain(forever)",
        "lambda: (gb.hybrid.region().__enter__(), forever())",
        "y.backward",
        "lambda: gb.nn.Sequential(type('B', (gb.nn.Block,), {'forward': lambda _: forever()})())()",
        "lambda: gb.Parameter(1, init=lambda *_: forever())",
    ],
)
def test_exit_is_clean_while_a_daemon_thread_works(work):
    result = run_python(f"""
        import sys, threading, time, glueball as gb

        def forever(step=lambda: time.sleep(1e-4)):
            while True:
                step()
                started.set()

        class Endless(gb.autograd.Function):
            def forward(self, x): return x
            def backward(self, dy): forever()

        class SlowExit:
            def __del__(self, sleep=time.sleep): sleep(0.02)

        started, sys.slow_exit, x = threading.Event(), SlowExit(), gb.ones((100, 100))
        x.attach_grad()
        with gb.autograd.record():
            y = Endless()(x)
        threading.Thread(target={work}, daemon=True).start()
        started.wait()
    """)
    assert result.returncode == 0, result.stderr


def test_exit_is_clean_inside_a_region():
    result = run_python("import glueball as gb; gb.hybrid.region().__enter__(); gb.ones(3) + 1")
    assert (result.returncode, result.stderr) == (0, "")


def another_thread_runs_during(call, repeats):
    """Whether `call` ever lets go of the GIL, which the interpreter is kept from taking away."""
    gate, ran = threading.Lock(), []
    gate.acquire()
    thread = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        gate.release()
        for _ in range(repeats):
            call()
            if ran:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_the_gil_is_released_for_large_work_and_for_graphs_only():
    small, column = gb.arange(16.0), gb.arange(300.0)[:, None]
    assert not another_thread_runs_during(lambda: gb.exp(small + small)[0].item(), 5000)
    for call in (
        lambda: column + column.T,
        lambda: gb.random.normal(10_000),
        gb.hybridize(lambda: small + small),
    ):
        assert another_thread_runs_during(call, 1_000_000)


def test_a_reader_sees_a_whole_value_while_another_thread_rebinds_it():
    x, done = gb.zeros(20_000), threading.Event()

    def write(target):
        while not done.is_set():
            target += 1
            target[:] = 0

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write, x)
        try:
            spreads = {gb.var(x).item() for _ in range(100)}
        finally:
            done.set()
        writer.result()
    assert spreads == {0}


def test_ctrl_c_stops_a_loop_of_operators_and_restores_the_modes():
    @gb.hybridize
    def endless(x):
        with autograd.record():
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            while True:
                x = gb.tanh(x)

    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            endless(gb.ones(8))
    finally:
        signal.signal(signal.SIGALRM, previous)
    runs = gb.hybrid.statistics().runs
    assert (gb.ones(1) + 1).item() == 2
    assert (autograd.is_recording(), gb.hybrid.statistics().runs) == (False, runs)


def test_the_thread_count_and_the_target_can_be_set():
    threads, targets = gb.num_threads(), gb.simd_targets()
    try:
        gb.set_num_threads(3)
        gb.set_simd_target(targets[-1].name)
        assert (gb.num_threads(), gb.simd_target().name) == (3, targets[-1].name)
    finally:
        gb.set_num_threads(threads)
        gb.set_simd_target(targets[0].name)


def test_a_thread_limit_holds_for_one_thread_and_only_lowers():
    usual = gb.num_threads()
    with gb.thread_limit(1), gb.thread_limit(8), ThreadPoolExecutor(1) as pool:
        assert (gb.num_threads(), pool.submit(gb.num_threads).result()) == (1, usual)
    assert gb.num_threads() == usual
    with pytest.raises(ValueError, match="not 0"), gb.thread_limit(0):
        pass


@pytest.mark.parametrize(("setting", "expected"), [("", 1), ("3", 3), ("2,4", 2)])
def test_the_threads_follow_omp_num_threads_or_else_the_affinity(setting, expected):
    result = run_python(f"""
        import os
        os.environ["OMP_NUM_THREADS"] = "{setting}"
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import glueball as gb
        print(gb.num_threads())
    """)
    assert result.stdout == f"{expected}\n"


def test_workers_start_only_for_large_work_and_then_go_to_sleep():
    result = run_python("""
        import os, pathlib, time, glueball as gb
        def workers():
            tasks = pathlib.Path("/proc/self/task").iterdir()
            return [task for task in tasks if task.name != str(os.getpid())]
        gb.set_num_threads(3)
        small = gb.ones((16, 32))
        gb.softmax(gb.tanh(small @ small.T + 1)).sum()
        with gb.thread_limit(1):
            large = gb.full((512, 512), 0.5)
            large @ large
        assert not workers()
        large @ large
        while any("(sleeping)" not in (task / "status").read_text() for task in workers()):
            time.sleep(0.01)
        print(len(workers()))
    """)
    assert (result.stdout, result.stderr) == ("2\n", "")


def test_packed_weights_are_counted_while_they_last():
    result = run_python("""
        import glueball as gb
        net = gb.nn.Dense(128)
        for _ in range(3):
            net(gb.ones((32, 128)))
        print(gb.packed_bytes() >= 128 * 128 * 4)
        del net
        print(gb.packed_bytes())
    """)
    assert (result.stdout, result.stderr) == ("True\n0\n", "")
