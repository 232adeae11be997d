"""How much of a call `onnxbench explain` places, how finely, and how long it takes."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from pathlib import Path

import onnx

from bench import driving
from bench.driving import Line

_RESNET = Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx"
_RUNTIMES = ("onnxruntime", "tract")


def _explain(folder: Path, model: str) -> tuple[float, dict[str, dict[str, float]]]:
    """The seconds that it took, and each runtime's share by region."""
    arguments = ("explain", model, "--implementations", ",".join(_RUNTIMES))
    seconds = driving.timed(folder, "-m", "onnxbench", *arguments).seconds
    shares: dict[str, dict[str, float]] = {name: {} for name in _RUNTIMES}
    with open(folder / "results" / "profile.csv", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            shares[row["implementation"]][row["region"]] = float(row["share"])
    return seconds, shares


def _placed(model: str, name: str, shares: dict[str, float]) -> Line:
    placed = 1 - shares["unattributed"]
    figure = f"{name}'s profiled time on {model} that is placed"
    return figure, f"{placed:.1%}, in {len(shares) - 1} regions", "at least 90%", placed >= 0.9


def explain_minilm(folder: Path) -> Iterator[Line]:
    seconds, shares = _explain(folder, driving.MINILM)
    for name, own in shares.items():
        yield _placed("MiniLM", name, own)
        largest = max(share for region, share in own.items() if region != "unattributed")
        yield "its largest region", f"{largest:.1%} of the call", "at most 20%", largest <= 0.2
    yield "`onnxbench explain` on MiniLM", f"{seconds:.0f} s", "at most 90 s", seconds <= 90


def explain_resnet(folder: Path) -> Iterator[Line]:
    for name, own in _explain(folder, str(_RESNET))[1].items():
        yield _placed("ResNet-50", name, own)
