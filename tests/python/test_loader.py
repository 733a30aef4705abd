"""Datasets, batching and the order of a loader's batches."""

import collections
import json

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, data


def lists(loader):
    return [batch.tolist() for batch in loader]


def noisy(size):
    return data.transform(range(size), lambda i: i + gb.random.normal(2))


def test_an_array_dataset_gathers_what_stacking_gives():
    x, y = np.arange(24, dtype="float16").reshape(6, 2, 2), np.arange(6, dtype="uint8")
    rows = [5, 0, 5, 2]
    part = data.subset(data.ArrayDataset(x, y), np.array(rows))
    for batchify in (None, data.stack_samples):
        ((a, b),) = data.DataLoader(part, 4, batchify=batchify)
        np.testing.assert_array_equal(a.numpy(), x[rows], strict=True)
        np.testing.assert_array_equal(b.numpy(), y[rows], strict=True)


def test_datasets_compose():
    pairs = data.ArrayDataset([1, 2], [10, 20])
    assert [(x.item(), y.item()) for x, y in pairs.transform_first(gb.negative)] == [
        (-1, 10),
        (-2, 20),
    ]
    assert pairs.transform(lambda x, y: x + y)[-1].item() == 22
    assert list(data.chain("ab", [], data.subset("cde", [2, 0]))) == ["a", "b", "e", "c"]
    assert data.transform_first([[1, 2]], len)[0] == 2


@pytest.mark.parametrize(
    ("shares", "sizes"), [([0.8, 0.2], [8, 2]), ([3, 0, 7], [3, 0, 7]), ([1, 1, 1], [3, 4, 3])]
)
def test_a_split_deals_each_sample_once(shares, sizes):
    def split(seed):
        return [list(part) for part in data.random_split(range(10), shares, seed=seed)]

    assert [len(part) for part in split(1)] == sizes
    assert sorted(i for part in split(1) for i in part) == list(range(10))
    assert split(1) == split(1) != split(2)


def test_subclasses_replace_the_methods():
    class Squares(data.Dataset):
        def __init__(self):
            self.size = 3

        def __len__(self):
            return self.size

        def __getitem__(self, index):
            return index**2

    class Doubled(data.ArrayDataset):
        def __getitem__(self, index):
            return 2 * super().__getitem__(index)

    assert lists(data.DataLoader(Squares().transform(lambda x: -x), 3)) == [[0, -1, -4]]
    assert lists(data.DataLoader(Doubled([1, 2]), 2, workers=1)) == [[2, 4]]


def test_each_kind_of_field_is_batched():
    point = collections.namedtuple("point", "x y")
    thing = object()
    first = {"n": 1, "r": 1, "b": True, "s": "a", "w": ["p"], "p": point(1, [[1, 2]]), "o": thing}
    second = {"o": None, "n": np.int32(2), "r": 0.5, "b": False, "s": "b", "w": []}
    batch = data.stack_samples([collections.OrderedDict(first), {**second, "p": (2, [[3, 4]])}])
    assert [(batch[key].tolist(), str(batch[key].dtype)) for key in "nrb"] == [
        ([1, 2], "int64"),
        ([1, 0.5], "float32"),
        ([True, False], "bool"),
    ]
    assert (batch["s"], batch["w"], batch["o"]) == (["a", "b"], [["p"], []], [thing, None])
    assert [part.tolist() for part in batch["p"]] == [[1, 2], [[[1, 2]], [[3, 4]]]]


def test_padding_takes_lists_arrays_and_empty_sequences():
    pad = data.pad_samples(value=9, lengths=True, multiple=2)
    (boxes, counts), labels = pad([([], 0), ([[1, 2]], 1)])
    assert (boxes.tolist(), counts.tolist()) == ([[[9, 9], [9, 9]], [[1, 2], [9, 9]]], [0, 1])
    assert labels.tolist() == [0, 1]
    steps = np.arange(6, dtype="float16").reshape(2, 3).T
    padded = data.pad_samples(value=-np.inf)([steps, steps[:1]]).numpy()
    second = np.pad(steps[:1], [(0, 2), (0, 0)], constant_values=-np.inf)
    np.testing.assert_array_equal(padded, np.stack([steps, second]), strict=True)
    assert data.pad_samples()([[], []]).shape == (2, 0)


@pytest.mark.parametrize(
    ("first", "odd"),
    [
        (np.zeros(2), np.zeros(3)),
        (np.zeros(2), np.zeros(2, "int8")),
        (1, "one"),
        ("one", 1),
        ((1, 2), (1,)),
        ({"a": 1}, {"b": 1}),
    ],
)
def test_a_sample_that_does_not_fit_its_batch_is_named(first, odd):
    with pytest.raises(ValueError, match=r"sample 3: item 1 of the batch has"):
        list(data.DataLoader([first, first, first, odd], 2, workers=2))


@pytest.mark.parametrize("ranks", [2, 3, 5])
def test_the_ranks_together_give_the_batches_of_one_process(ranks):
    def batches(**shard):
        return lists(data.DataLoader(noisy(13), 4, shuffle=True, **shard))

    shards = [batches(rank=rank, ranks=ranks, workers=rank) for rank in range(ranks)]
    together = [[row for run in runs for row in run] for runs in zip(*shards, strict=True)]
    assert together == batches()


def test_an_empty_run_keeps_the_structure():
    samples = [{"x": np.ones(3, "int8"), "name": "a", "tokens": [1, 2]}]
    batchify = {"tokens": data.pad_samples(lengths=True)}
    (batch,) = data.DataLoader(samples, 2, rank=1, ranks=2, batchify=batchify)
    assert (batch["x"].shape, str(batch["x"].dtype), batch["name"]) == ((0, 3), "int8", [])
    assert [part.shape for part in batch["tokens"]] == [(0, 2), (0,)]


def test_a_random_sampler_and_batchify_repeat_and_shift_no_draw():
    def two_epochs(workers):
        loader = data.DataLoader(
            noisy(9),
            2,
            workers=workers,
            sampler=lambda epoch: gb.random.permutation(9)[: 5 + 2 * epoch],
            batchify=lambda samples: gb.stack(samples) * gb.random.uniform(()),
        )
        return [(len(loader), lists(loader)) for _ in range(2)]

    gb.random.seed(1)
    alone = two_epochs(0)
    draw = gb.random.normal(()).item()
    assert two_epochs(3) == alone
    assert [length for length, _ in alone] == [3, 4]
    gb.random.seed(1)
    assert gb.random.normal(()).item() == draw


def test_a_batch_sampler_decides_the_batches():
    loader = data.DataLoader(gb.arange(5) * 10, batch_sampler=[[4], range(3)])
    assert lists(loader) == lists(loader) == [[40], [0, 10, 20]]


def test_no_gradient_flows_into_a_transform():
    scale = gb.asarray(2.0)
    scale.attach_grad()
    with autograd.record():
        (batch,) = data.DataLoader(data.transform([3.0], lambda x: x * scale))
        (batch * scale).sum().backward()
    assert scale.grad.item() == 6


def test_a_loop_after_a_break_starts_the_next_epoch():
    loader, other = (data.DataLoader(range(8), 2, shuffle=True, workers=w) for w in (2, 0))
    earlier = iter(loader)
    next(earlier)
    assert (loader.epoch, loader.batch) == (0, 1)
    other.seek(1)
    assert lists(loader) == lists(other)
    with pytest.raises(gb.Error, match="newer loop"):
        next(earlier)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dataset": range(9)}, "samples = 8, but this one has 9"),
        ({"batch_size": 3}, "batch_size = 2"),
        ({"seed": 2**64 - 1}, "seed"),
        ({"shuffle": True}, "order"),
        ({"last_batch": "discard"}, "last_batch"),
    ],
)
def test_the_state_of_another_loader_is_refused(change, message):
    saved = data.DataLoader(range(8), 2)
    saved.seek(1, 1)
    loader = data.DataLoader(**{"dataset": range(8), "batch_size": 2, **change})
    with pytest.raises(ValueError, match=message):
        loader.restore_state(saved.save_state())
    assert (loader.epoch, loader.batch) == (0, 0)


def test_a_sampler_that_does_not_repeat_is_refused_within_an_epoch():
    saved, loader = (data.DataLoader(range(3), sampler=order) for order in ([0, 1, 2], [2, 1, 0]))
    loader.restore_state(saved.save_state())
    next(iter(saved))
    with pytest.raises(ValueError, match="other batches"):
        loader.restore_state(saved.save_state())


def test_a_damaged_state_is_refused():
    loader = data.DataLoader(range(3))
    state = json.loads(loader.save_state())
    changes = [{"epoch": -1}, {"epoch": 2**63 - 1}, {"batch": 4}, {"batch": -1}, {"batch": "1"}]
    for text in ["", "[]", "{}", *(json.dumps(state | change) for change in changes)]:
        with pytest.raises(ValueError, match="DataLoader"):
            loader.restore_state(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size must be at least 1"),
        ({"workers": -1}, "workers must be"),
        ({"prefetch": 2}, "needs workers"),
        ({"rank": 2, "ranks": 2}, "no rank 2"),
        ({"last_batch": "drop"}, "'discard'"),
        ({"sampler": [0], "shuffle": True}, "place of shuffle"),
        ({"sampler": [0], "last_batch": "rollover"}, "not supported"),
        ({"sampler": iter([0])}, "again in each"),
        ({"sampler": [3]}, "no sample 3"),
        ({"sampler": [0.5]}, "integers"),
        ({"batch_sampler": [[0]], "batch_size": 2}, "leave those out"),
        ({"batch_sampler": [[]]}, "is empty"),
        ({"batchify": 3}, "needs a function"),
        ({"batchify": (None, None)}, "tuples of 2"),
        ({"dataset": [{"a": 1}], "batchify": {"b": None}}, "no 'b'"),
        ({"dataset": [[1]], "batchify": data.pad_samples(value=0.5)}, "cannot hold"),
        ({"dataset": iter([])}, "__len__ and __getitem__"),
        ({"dataset": data.Dataset()}, "must define __len__"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(gb.Error, match=message):
        list(data.DataLoader(**{"dataset": range(3), **options}))


def test_mistakes_in_datasets_are_named():
    with pytest.raises(ValueError, match="array 1 has 1 rows, but array 0 has 2"):
        data.ArrayDataset([1, 2], [1])
    with pytest.raises(IndexError, match="no sample 2"):
        data.subset("ab", [2])
    for shares in ([], [0], [2, -1], [float("nan")]):
        with pytest.raises(ValueError, match="shares"):
            data.random_split("ab", shares)
    grown = [1]
    loader = data.DataLoader(grown)
    grown.append(2)
    with pytest.raises(gb.Error, match="now has 2"):
        iter(loader)


def test_a_checkpoint_in_the_middle_of_an_epoch_gives_the_bits_of_one_run(tmp_path):
    path = tmp_path / "run.safetensors"

    def train(workers, resume):
        gb.random.seed(3)
        net = gb.nn.Sequential(gb.nn.Dropout(0.5), gb.nn.Dense(1))
        trainer = gb.Trainer(net.collect_params(), gb.optim.Adam())
        loader = data.DataLoader(noisy(10), 3, shuffle=True, workers=workers)
        if resume:
            trainer.load_checkpoint(path, resumables={"loader": loader})
        for _ in range(loader.epoch, 3):
            for x in loader:
                with autograd.record():
                    loss = net(x) ** 2
                loss.backward()
                trainer.step(batch_size=len(x))
                if (loader.epoch, loader.batch) == (1, 2):
                    trainer.save_checkpoint(path, resumables={"loader": loader})
        return trainer.steps, net[1].weight.data.tolist()

    assert train(workers=2, resume=False) == train(workers=0, resume=True)
