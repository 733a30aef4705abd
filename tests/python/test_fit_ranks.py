import json

import numpy as np
import pytest

import fitting
import test_ranks
from fitting import Job


def launch(folder, ranks=2, **settings):
    """What each rank of a job wrote down, and what they all printed."""
    folder.mkdir(exist_ok=True)
    for old in folder.glob("*.json"):
        old.unlink()
    ended = test_ranks.launch(ranks, folder, fitting.__file__, folder, json.dumps(settings))
    assert (ended.returncode == 0) == (settings.get("what") != "SIGKILL"), ended.stderr
    return [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))], ended.stderr


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob("*/*")}


def test_three_ranks_report_what_one_process_does_and_only_the_first_writes(tmp_path):
    results, printed = launch(tmp_path, 3, plain=True, options={"progress": True})
    assert results == [results[0]] * 3
    alone = Job(plain=True)
    history = alone.fit()
    assert results[0]["epochs"] == [pytest.approx(epoch, abs=1e-4) for epoch in history.epochs]
    assert results[0]["evaluated"] == {"loss": results[0]["epochs"][-1]["validation_loss"]}
    for name, bits in alone.bits().items():
        ours, theirs = (
            np.frombuffer(bytes.fromhex(b), "f") for b in (results[0]["bits"][name], bits)
        )
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert printed.count("epoch 1/3") == 1
    assert set(files(tmp_path)) == {
        "rank0/best.safetensors",
        "rank0/last.safetensors",
        "rank0/log.jsonl",
    }


def test_what_ends_one_rank_ends_all_and_the_job_resumes_to_the_same_bits(tmp_path):
    # The first epoch is then the best, so that it has to be read back and shared out.
    options = {"maximize": True, "restore_best": True, "checkpoint_every": 3, "log_every": 1}
    expected, _ = launch(tmp_path / "whole", options=options)
    assert expected[0] == expected[1]
    assert expected[0]["best_epoch"] == 1

    folder = tmp_path / "cut"
    stopped, _ = launch(folder, options=options, who=1, what="stop", when=2)
    assert [(result["steps"], result["epochs"]) for result in stopped] == [(2, [])] * 2
    interrupted, _ = launch(folder, options=options, who=1, what="SIGINT", when=5)
    assert [result["steps"] for result in interrupted] == [5, 5]
    assert interrupted[0]["error"].startswith("StateError: fit: interrupted after step 5")
    assert interrupted[1]["error"].startswith("KeyboardInterrupt")
    launch(folder, options=options, who=1, what="SIGKILL", when=11)
    assert launch(folder, options=options)[0] == expected
    assert files(folder) == files(tmp_path / "whole")


def test_ranks_that_make_different_calls_get_an_error(tmp_path):
    results, _ = launch(tmp_path, who=1, own_options={"epochs": 2})
    assert len(results) == 2
    for result in results:
        assert "rank 0 has epochs 3" in result["error"]
        assert "rank 1 has epochs 2" in result["error"]


def test_a_figure_that_only_the_first_rank_has_stops_all_early(tmp_path):
    options = {"monitor": "score", "maximize": True, "patience": 1}
    results, _ = launch(tmp_path, scored=True, options=options)
    assert [[epoch["score"] for epoch in result["epochs"]] for result in results] == [[-1, -2]] * 2


def test_a_job_resumes_on_another_number_of_ranks(tmp_path):
    launch(tmp_path, 2, plain=True, who=0, what="stop", when=6)
    results, _ = launch(tmp_path, 3, plain=True)
    expected = Job(plain=True).fit().epochs
    assert results[2]["epochs"] == [pytest.approx(epoch, abs=1e-4) for epoch in expected]
