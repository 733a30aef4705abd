import re
from pathlib import Path

from PIL import Image

import glueball as gb


def run_samples(name):
    page = (Path(__file__).parents[2] / "docs" / name).read_text("utf-8")
    scope = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), scope)
    return scope


def test_the_samples_of_the_python_page_run():
    scope = run_samples("python.md")
    assert scope["x"].tolist() == [[2, 2, 2], [0, 0, 0]]
    assert scope["curvature"].tolist() == (6 * scope["w"]).tolist()


def test_the_sample_model_learns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = run_samples("python-models.md")
    assert scope["model"](scope["x"]).argmax(1).tolist() == [0, 1, 2]


def test_the_control_flow_samples_run():
    scope = run_samples("control-flow.md")
    assert (scope["y"].tolist(), scope["count"].item()) == ([6, -2, 4], 2)
    assert scope["running"].tolist() == [3, 2, 4]


def test_the_sample_of_the_readme_takes_a_step():
    scope = run_samples("../README.md")
    assert scope["loss"].shape == (64,)
    assert scope["trainer"].steps == 1


def test_the_sample_of_dynamic_axes_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_samples("dynamic-axes.md")["model"].input_names == ["x"]


def test_the_detection_sample_pads_its_result():
    scope = run_samples("detection.md")
    assert scope["kept"].tolist() == [1, 2, -1]
    assert scope["features"].sum(axis=(1, 2, 3)).tolist() == [64, 64, 0]


def test_the_samples_of_the_export_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = run_samples("export.md")
    assert scope["shapes"].outputs == [(7, 10)]
    assert scope["block"](scope["x"]).shape == (2, 8, 14, 14)


def test_the_samples_of_the_data_page_run():
    scope = run_samples("data.md")
    assert scope["tokens"].tolist() == [[4, 8, 15], [16, -1, -1]]
    assert [len(x) for x, _ in scope["rest"]] == [32, 26]
    assert scope["resumed"].epoch == 4


def test_the_sample_of_the_fit_loop_learns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    gb.random.seed(0)
    scope = run_samples("fit.md")
    assert scope["figures"]["accuracy"] > 0.9
    assert scope["figures"]["loss"] == min(scope["history"]["validation_loss"])


def test_the_sample_for_several_processes_runs_on_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_samples("distributed.md")["trainer"].steps == 20


def test_the_samples_of_the_datasets_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos/cat").mkdir(parents=True)
    Image.new("RGB", (30, 20)).save("photos/cat/1.jpg")
    scope = run_samples("datasets.md")
    assert [images.shape for images, _ in scope["loader"]] == [(1, 3, 224, 224)]
    assert scope["records"][0][0].shape == (20, 30, 3)
