"""A loader's workers as guests of the interpreter: errors, the collector, signals, fork, exit."""

import gc
import itertools
import threading
import weakref

import pytest

import glueball as gb
from glueball import data
from test_process import run_python


class OddError(Exception):
    def __init__(self, first, second):
        super().__init__(first + second)


def failing(error, bad):
    def check(index):
        if index in bad:
            raise error()
        return index

    return data.transform(range(8), check)


@pytest.mark.parametrize("workers", [0, 3])
def test_an_error_comes_at_its_batch_with_its_class_and_traceback(workers):
    dataset = failing(lambda: OddError("a", "b"), {5, 6})
    loader = data.DataLoader(dataset, 2, workers=workers, skip_bad_samples=True)
    seen = []
    with pytest.raises(OddError, match="ab") as caught:
        seen.extend(batch.tolist() for batch in loader)
    assert seen == [[0, 1], [2, 3]]
    assert caught.value.__notes__ == ["DataLoader: raised for sample 5"]
    assert caught.traceback[-1].name == "check"
    assert (loader.failed_sample, loader.batch) == (5, 2)


def test_stop_iteration_in_a_dataset_does_not_end_the_epoch_in_silence():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(data.DataLoader(failing(StopIteration, {1}), workers=1))


@pytest.mark.parametrize("error", [OSError, gb.errors.FormatError])
def test_bad_samples_are_skipped_and_reported(error):
    dataset = failing(lambda: error("torn"), {1, 2, 3})
    loader = data.DataLoader(dataset, 2, workers=2, skip_bad_samples=True)
    assert [batch.tolist() for batch in loader] == [[0], [], [4, 5], [6, 7]]
    assert loader.skipped == dict.fromkeys([1, 2, 3], "torn")
    with pytest.raises(gb.errors.FormatError, match="all 8 samples are bad"):
        list(data.DataLoader(failing(lambda: error("torn"), range(8)), skip_bad_samples=True))


def test_a_worker_keeps_its_local_values_until_the_loop_is_left():
    local, handles, calls = threading.local(), weakref.WeakSet(), itertools.count()

    def read(_):
        if not hasattr(local, "handle"):
            local.handle = threading.Event()
            handles.add(local.handle)
            next(calls)
        return 0

    for count, _ in enumerate(data.DataLoader(data.transform(range(99), read), workers=1)):
        if count == 5:
            break
    assert (next(calls), len(handles)) == (1, 0)


def test_a_dataset_that_holds_its_running_loop_is_collected():
    class Module(list):
        def augment(self, sample):
            return sample

    module = Module([1, 2])
    module.loader = data.DataLoader(data.transform(module, module.augment), workers=1)
    module.loop = iter(module.loader)
    assert [next(module.loop).item() for _ in module] == [1, 2]
    alive = weakref.ref(module)
    del module
    gc.collect()
    assert alive() is None


def succeeds(program, output):
    result = run_python(program)
    assert (result.returncode, result.stdout, result.stderr) == (0, output, "")


def test_a_worker_may_collect_its_own_loop():
    succeeds(
        """
        import gc, threading
        from glueball import data
        gc.disable()
        dropped, collected = threading.Event(), threading.Event()
        def read(index):
            dropped.wait()
            gc.collect()
            collected.set()
            return index
        cycle = [iter(data.DataLoader(data.transform(range(9), read), workers=1))]
        cycle.append(cycle)
        del cycle
        dropped.set()
        print(collected.wait())
        """,
        "True\n",
    )


def test_the_interpreter_exits_while_workers_are_busy():
    succeeds(
        """
        import atexit, time
        atexit.register(lambda: print(len(list(late))))
        from glueball import data
        slow = data.transform(range(10**5), lambda i: time.sleep(0.001) or i)
        loop = iter(data.DataLoader(slow, 10**4, workers=3))
        late = iter(data.DataLoader(data.subset(slow, range(20)), workers=2))
        """,
        "20\n",
    )


def test_ctrl_c_is_heard_while_a_worker_is_stuck_and_loses_no_batch():
    succeeds(
        """
        import os, signal, threading
        from glueball import data
        signal.signal(signal.SIGINT, signal.default_int_handler)
        asked, heard = threading.Event(), threading.Event()
        def read(index):
            asked.wait()
            os.kill(os.getpid(), signal.SIGINT)
            heard.wait()
            return 7
        loop = iter(data.DataLoader(data.transform([0], read), workers=1))
        try:
            asked.set()
            next(loop)
        except KeyboardInterrupt:
            heard.set()
        print(next(loop).item())
        """,
        "7\n",
    )


def test_a_forked_child_goes_on_with_the_loop():
    succeeds(
        """
        import os, sys, warnings
        from glueball import data
        warnings.simplefilter("ignore", DeprecationWarning)
        loader = data.DataLoader(range(40), workers=2)
        loop = iter(loader)
        next(loop)
        child = os.fork()
        right = [x.item() for x in [*loop, *loader]] == [*range(1, 40), *range(40)]
        if child == 0:
            sys.exit(0 if right else 1)
        print(right, os.waitpid(child, 0)[1])
        """,
        "True 0\n",
    )


@pytest.mark.parametrize("workers", [0, 2])
def test_the_interpreter_exits_while_a_daemon_thread_loops(workers):
    result = run_python(f"""
        import threading
        from glueball import data
        started = threading.Event()
        def loop():
            samples = data.transform(range(50), lambda i: started.set() or i)
            while True:
                list(data.DataLoader(samples, 5, workers={workers}))
        threading.Thread(target=loop, daemon=True).start()
        started.wait()
    """)
    assert result.returncode == 0, result.stderr
