"""A small job for the tests of `fit`. As a program, it runs that job on each rank of a group."""

import json
import os
import signal
import sys
from pathlib import Path

import numpy as np

import glueball as gb
from glueball import nn

LOSS = gb.loss.SoftmaxCrossEntropy()


def samples(count, seed):
    x = np.random.default_rng(seed).normal(size=(count, 5)).astype("float32")
    return x, x[:, :3].argmax(1)


class Damaged:
    """A dataset of `count` samples, of which those at the indices `bad` cannot be read."""

    def __init__(self, count, *bad):
        self.x, self.y = samples(count, seed=1)
        self.bad = bad

    def __len__(self):
        return len(self.x)

    def __getitem__(self, index):
        if index in self.bad:
            raise OSError("damaged")
        return self.x[index], self.y[index]


class Job:
    """A model and its data, which are the same each time. An epoch has four batches."""

    def __init__(self, *, group=None, plain=False, workers=0):
        gb.random.seed(3)
        noisy = [] if plain else [nn.BatchNorm(), nn.Dropout(0.2)]
        self.net = nn.Sequential(nn.Dense(8), *noisy, nn.ReLU(), nn.Dense(3))
        optimizer = gb.optim.Adam(gb.optim.Cosine(peak=0.05, steps=20))
        self.trainer = gb.Trainer(self.net.collect_params(), optimizer, group=group)
        shard = {"rank": group.rank, "ranks": group.size} if group else {}
        # In a group, the last batches leave some ranks with nothing.
        data = gb.data.ArrayDataset(*samples(25 if plain else 28, seed=1))
        self.batches = gb.data.DataLoader(
            data, batch_size=8, shuffle=True, workers=workers, **shard
        )
        held_out = gb.data.ArrayDataset(*samples(13, seed=2))
        self.validation = gb.data.DataLoader(held_out, batch_size=6, **shard)

    def fit(self, loss=LOSS, **options):
        metrics = {"accuracy": gb.metric.Accuracy(), "f1": gb.metric.F1(macro=True)}
        defaults = {"epochs": 3, "validation": self.validation, "metrics": metrics}
        return gb.fit(self.net, loss, self.trainer, self.batches, **defaults | options)

    def bits(self):
        params = self.net.collect_params()
        return {name: p.data.numpy().tobytes().hex() for name, p in params.slots() if p.initialized}


def main(folder, settings):
    """Rank `who` does `what` after the step `when`. Each rank writes down how it ended."""
    group = gb.distributed.init()
    job = Job(group=group, plain=settings.get("plain", False), workers=1)

    def disturb(state):
        if state.step == settings["when"]:
            if settings["what"] == "stop":
                state.stop = True
            else:
                os.kill(os.getpid(), getattr(signal, settings["what"]))

    options = settings.get("options", {})
    if group.rank == settings.get("who"):
        options |= settings.get("own_options", {"on_step": disturb})
    if settings.get("scored") and group.rank == 0:
        options["on_epoch"] = lambda state: state.figures.update(score=-state.epoch)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    own = folder / f"rank{group.rank}"
    try:
        history = job.fit(checkpoints=own, log=own / "log.jsonl", **options)
        result = {"epochs": history.epochs, "best_epoch": history.best_epoch}
        result["evaluated"] = gb.evaluate(job.net, LOSS, job.validation, group=group)
    except (KeyboardInterrupt, gb.Error) as error:
        result = {"error": f"{type(error).__name__}: {error}"}
    result |= {"bits": job.bits(), "steps": job.trainer.steps}
    own.with_suffix(".json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]))
