"""Times ResNet-18's training step on one single-threaded rank, and on several, in turns."""

import argparse
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import glueball as gb
from glueball import autograd
from peers.rows import ROWS
from peers.with_glueball import NETWORKS

ROW = next(row for row in ROWS if row.key == "train-resnet")
SETTINGS = Path(__file__).parents[1] / "tests" / "ranks" / "one-machine.conf"
# Of a perfect speed-up: 1.7 times one rank's throughput on two.
GOAL = 0.85


def training_step(group: gb.distributed.Group) -> Callable[[], None]:
    net = NETWORKS[ROW.key]()
    net.hybridize()
    x, y = gb.asarray(ROW.inputs()), gb.asarray(ROW.labels())
    trainer = gb.Trainer(net.collect_params(), gb.optim.SGD(ROW.learning_rate), group=group)
    cross_entropy = gb.loss.SoftmaxCrossEntropy()

    def step() -> None:
        with autograd.record():
            loss = cross_entropy(net(x), y)
        loss.backward()
        trainer.step(batch_size=len(x))

    return gb.hybridize(step)


def measure(group: gb.distributed.Group, rounds: int) -> None:
    gb.set_num_threads(1)
    alone = training_step(gb.distributed.Group())
    size = group.size
    # The second row is the most that the machine allows: the ranks share its caches and memory.
    turns = [
        ("1 rank", 1, alone if group.rank == 0 else lambda: None),
        (f"{size} processes that exchange nothing", size, alone),
        (f"{size} ranks", size, training_step(group)),
    ]
    times: list[list[float]] = [[] for _ in turns]
    for _ in range(1 + rounds):
        for (_, _, step), seconds in zip(turns, times, strict=True):
            group.barrier()
            start = time.perf_counter()
            step()
            group.barrier()
            seconds.append(time.perf_counter() - start)
    if group.rank != 0:
        return
    print("| | ms a step | samples a second | times one rank |\n|---|---|---|---|")
    medians = [statistics.median(seconds[1:]) for seconds in times]
    for (title, count, _), median in zip(turns, medians, strict=True):
        rate, ratio = count * ROW.shape[0] / median, count * medians[0] / median
        print(f"| {title} | {1e3 * median:.0f} | {rate:.1f} | {ratio:.2f} |")
    verdict = "met" if medians[0] / medians[-1] >= GOAL else "missed"
    print(f"\nThe goal of {GOAL * size:.2f} is {verdict}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2, help="at most one for each core")
    parser.add_argument("--rounds", type=int, default=9, help="steps that are timed for each row")
    arguments = parser.parse_args()
    if arguments.ranks < 2 or arguments.rounds < 1:
        parser.error("it takes at least 2 ranks and 1 round")
    group = gb.distributed.init()
    if group.size > 1:
        measure(group, arguments.rounds)
        return
    mpirun = shutil.which("mpirun.openmpi") or "mpirun"
    options = ["--allow-run-as-root", "--mca", "mca_base_param_files", str(SETTINGS)]
    os.execvp(mpirun, [mpirun, *options, "-n", str(arguments.ranks), sys.executable, *sys.argv])


if __name__ == "__main__":
    main()
