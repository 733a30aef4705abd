import math
import re
import runpy
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SMALL = ["--units=32", "--layers=1", "--context=16", "--learning-rate=0.01", "--length=80"]


@pytest.fixture
def run(monkeypatch, capsys):
    def with_arguments(*arguments):
        monkeypatch.setattr(sys, "argv", ["char_transformer.py", *SMALL, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples/char_transformer.py"), run_name="__main__")
        return capsys.readouterr().out

    return with_arguments


def test_it_learns_more_of_the_docs_than_the_frequencies_of_their_characters(run):
    counts = Counter("".join(path.read_text("utf-8") for path in ROOT.glob("docs/*.md")))
    entropy = -sum(n / counts.total() * math.log(n / counts.total()) for n in counts.values())
    report, sample = run("--steps=1000", "--batch-size=32").split("\n\n", 1)
    assert float(re.findall(r"step 1000: (\S+)", report)[0]) < 0.8 * entropy
    assert len(sample) == 82


def test_it_recites_a_text_that_it_has_learnt(run, tmp_path):
    line = "the quick brown fox jumps over the lazy dog\n"
    (tmp_path / "fox.txt").write_text(line * 20)
    assert line in run(tmp_path / "fox.txt", "--steps=300", "--temperature=0.1")


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(run, tmp_path):
    text = "one café\ntwo cafés\n" * 3
    (tmp_path / "plain.txt").write_bytes(text.encode())
    (tmp_path / "windows.txt").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert run(tmp_path / "windows.txt", "--steps=2") == run(tmp_path / "plain.txt", "--steps=2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "text.txt: No such file"),
        (b"", "text.txt: the file has no text"),
        (b"too short", "9 characters, but a context of 16 needs at least 17"),
        ("tea\ncafé".encode("latin-1") * 9, "text.txt: not UTF-8 on line 2"),
        ("wide".encode("utf-16-le") * 9, "text.txt: it has NUL bytes"),
    ],
)
def test_a_file_that_will_not_do_is_refused_with_the_cause(run, tmp_path, content, message):
    if content is not None:
        (tmp_path / "text.txt").write_bytes(content)
    with pytest.raises(SystemExit, match=message):
        run(tmp_path / "text.txt")
