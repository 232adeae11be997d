"""Whole runs, beside the same runs of an earlier release from this repository's history."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.driving import MINILM, Cost, Line, timed
from onnxbench import files

_RELEASE = "3a6e05a"
_FIRST_ANSWER = "First results"


def _release(folder: Path) -> Path:
    """Return the folder of its package. It runs on the libraries that are installed here."""
    clone = folder / "release"
    subprocess.run(["git", "clone", "--quiet", files.WORKFLOW, clone], check=True)
    subprocess.run(["git", "-C", clone, "checkout", "--quiet", _RELEASE], check=True)
    return clone / "scripts"


def _run(package: Path, folder: Path, *arguments: str) -> Cost:
    subprocess.run([sys.executable, "-m", "compileall", "-q", package], check=True)
    folder.mkdir()
    return timed(folder, "-m", "onnxbench", "run", *arguments, package=package)


def _line(figure: str, ours_s: float, theirs_s: float, most: float) -> Line:
    measured = f"{ours_s / theirs_s:.2f}x; {ours_s:.0f} against {theirs_s:.0f} s"
    return figure, measured, f"at most {most}x", ours_s <= most * theirs_s


def minilm(folder: Path) -> Iterator[Line]:
    theirs_s = _run(_release(folder), folder / "theirs", MINILM).seconds
    ours = _run(files.WORKFLOW / "scripts", folder / "ours", MINILM)
    figure = f"MiniLM: time to the printed inference verdict, over {_RELEASE}'s whole run"
    yield _line(figure, ours.seconds_until(_FIRST_ANSWER), theirs_s, 0.2)
    yield _line(f"MiniLM, all benchmarks, over {_RELEASE}", ours.seconds, theirs_s, 0.6)


def default_run(folder: Path, samples: int | None = None) -> Iterator[Line]:
    """With a count of samples, the further rounds for unsure ratios are left out."""
    arguments = ["--cores", "8", *(["--samples", str(samples)] if samples else [])]
    theirs_s = _run(_release(folder), folder / "theirs", *arguments).seconds
    ours_s = _run(files.WORKFLOW / "scripts", folder / "ours", *arguments).seconds
    figure = f"the default run{f' with `--samples {samples}`' if samples else ''}, over {_RELEASE}"
    yield _line(figure, ours_s, theirs_s, 0.6)
