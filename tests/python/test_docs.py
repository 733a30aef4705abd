"""The manual's Python samples, its links and its reference. tests/manual/ runs the C++ samples."""

import filecmp
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import docs_given
import glueball as gb
from command import PACKAGES, succeed

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)


def samples(page, language):
    """Each sample, after as many blank lines as give it the page's line numbers."""
    text = page.read_text("utf-8")
    fences = (fence for fence in FENCE.finditer(text) if fence[1] == language)
    return ["\n" * text.count("\n", 0, fence.start(2)) + fence[2] for fence in fences]


def pages_with(language):
    return [pytest.param(page, id=page.stem) for page in PAGES if samples(page, language)]


# What holds once a page's samples have run, as expressions over their names.
CLAIMS = {
    "README": ["y.tolist() == net(x).tolist()"],
    "control-flow": [
        "(y.tolist(), count.item()) == ([6, -2, 4], 2)",
        "running.tolist() == [3, 2, 4]",
    ],
    "data": [
        "tokens.tolist() == [[4, 8, 15], [16, -1, -1]]",
        "[len(x) for x, _ in rest] == [32, 26]",
        "resumed.epoch == 4",
    ],
    "datasets": [
        "[images.shape for images, _ in loader] == [(1, 3, 224, 224)]",
        "records[0][0].shape == (20, 30, 3)",
    ],
    "detection": [
        "kept.tolist() == [1, 2, -1]",
        "features.sum(axis=(1, 2, 3)).tolist() == [64, 64, 0]",
    ],
    "distributed": ["trainer.steps == 20"],
    "dynamic-axes": ["model.input_names == ['x']"],
    "export": ["shapes.outputs == [(7, 10)]", "block(x).shape == (2, 8, 14, 14)"],
    "fit": ["figures['accuracy'] > 0.9", "figures['loss'] == min(history['validation_loss'])"],
    "python": [
        "x.tolist() == [[2, 2, 2], [0, 0, 0]]",
        "curvature.tolist() == (6 * w).tolist()",
    ],
    "python-models": ["net.collect_params().names()[-2:] == ['body.2.bias', 'gain']"],
    "tutorial-python": [
        "w.grad.tolist() == [2, 4, 6]",
        "history['validation_accuracy'][0] > figures['accuracy'] > 0.8",
    ],
}


@pytest.mark.parametrize("page", pages_with("python"))
def test_the_python_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    gb.random.seed(0)
    prepare = docs_given.GIVEN.get(page.stem, lambda _: None)
    names = prepare(monkeypatch) or {}
    for sample in samples(page, "python"):
        exec(compile(sample, page, "exec"), names)
    for claim in CLAIMS.get(page.stem, []):
        assert eval(claim, names), claim


def test_each_claim_is_about_a_page_that_runs():
    assert CLAIMS.keys() <= {page.id for page in pages_with("python")}


def test_the_samples_of_the_command_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docs_given.command_line(monkeypatch)
    pages = [ROOT / "docs/command-line.md", ROOT / "docs/onnx-export.md"]
    for sample in (sample for page in pages for sample in samples(page, "sh")):
        for line in sample.strip().splitlines():
            succeed(*shlex.split(line.removeprefix("glueball ")))
    assert all(Path(name).exists() for name in ("y.npz", "resnet.glueball", "m.onnx"))


@pytest.mark.parametrize("page", pages_with("cpp excerpt"))
def test_an_excerpt_is_in_the_source(page):
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("src/**/*.cpp"))
    for excerpt in samples(page, "cpp excerpt"):
        assert excerpt.lstrip("\n") in source


@pytest.mark.parametrize("page", pages_with("cmake"))
def test_a_cmake_sample_is_from_the_outside_project(page):
    project = (ROOT / "tests/install/consumer/CMakeLists.txt").read_text("utf-8")
    for sample in samples(page, "cmake"):
        assert set(sample.strip().splitlines()) <= set(map(str.strip, project.splitlines()))


def test_no_sample_escapes_by_its_fence():
    known = {"python", "cpp", "cpp excerpt", "sh", "cmake", "json", "text"}
    for page in PAGES:
        text = page.read_text("utf-8")
        assert {fence[1] for fence in FENCE.finditer(text)} <= known, page
        assert "```" not in FENCE.sub("", text), page


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def links(page):
    """The file and the anchor of each link within the project."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield ((page.parent / path).resolve() if path else page.resolve()), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists(), path
        assert not anchor or anchor in anchors(path), f"{path.name}#{anchor}"


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} <= listed


def test_the_reference_has_the_docstrings_of_today(tmp_path):
    # A new process has none of the modules that other tests import.
    tool = [sys.executable, ROOT / "tools/write_reference.py", tmp_path / "fresh.md"]
    subprocess.run(tool, env=os.environ | {"PYTHONPATH": str(PACKAGES)}, check=True)
    is_current = filecmp.cmp(tmp_path / "fresh.md", ROOT / "docs/reference/python.md")
    assert is_current, "run: PYTHONPATH=build/dev/python .venv/bin/python tools/write_reference.py"
