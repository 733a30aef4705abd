"""Runs the built `glueball` program."""

import json
import subprocess
from pathlib import Path

import glueball as gb

PACKAGES = Path(gb.__file__).parents[1]
PROGRAM = PACKAGES.parent / "cli" / "glueball"


def call(*words):
    return subprocess.run([PROGRAM, *words], capture_output=True, encoding="utf-8", check=False)


def succeed(*words):
    result = call(*words)
    assert result.returncode == 0, result.stderr
    return result


def refuse(*words, status=1):
    """The error of a command that must fail, print no results and leave no file."""
    before = set(Path().iterdir())
    result = call(*words)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert set(Path().iterdir()) == before
    error = result.stderr.splitlines()[-1]
    assert error.startswith("glueball: error: ")
    return error


def described(*words):
    return json.loads(succeed("inspect", "--json", *words).stdout)
