"""The same comparisons with onnxbench and with pyperf at its defaults."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from bench import driving
from bench.driving import Line
from onnxbench import records
from onnxbench.analysis import compare_rounds
from onnxbench.store import layout

_SIZE = 2**20
_ROUNDS = 20
_COMPARISONS = 40
_PYPERF_COMPARISONS = 8


def pyperf(
    folder: Path, libraries: list[str], sizes: tuple[int, int] = (_SIZE, _SIZE)
) -> tuple[float, bool]:
    """Its wall time, and whether it calls the difference significant."""
    seconds = 0.0
    for index, library in enumerate(libraries):
        (folder / f"{index}.json").unlink(missing_ok=True)
        setup, statement = driving.exp_setup(folder, library, sizes[index])
        arguments = ("timeit", "--quiet", "--copy-env", "--name", "exp", "-o", f"{index}.json")
        seconds += driving.timed(folder, "-m", "pyperf", *arguments, "-s", setup, statement).seconds
    verdict = driving.timed(folder, "-m", "pyperf", "compare_to", "0.json", "1.json")
    return seconds + verdict.seconds, "not significant" not in verdict.output.lower()


def wall_time(folder: Path) -> Iterator[Line]:
    """Each of our runs starts in an empty folder, so it builds the model and the reports too."""
    libraries, ours, theirs = ["onnxruntime", "numpy"], [], []
    for turn in range(3):
        config = driving.exp_config([_SIZE], libraries, _ROUNDS)
        ours.append(driving.run(folder / str(turn), config).seconds)
        theirs.append(pyperf(folder / str(turn), libraries)[0])
    ratio = sum(ours) / sum(theirs)
    yield (
        "onnxruntime against NumPy on 2^20 elements, 20 rounds, over pyperf",
        f"{ratio:.2f}x; {statistics.fmean(ours):.1f} against {statistics.fmean(theirs):.1f} s",
        "at most 0.75x",
        ratio <= 0.75,
    )


def false_verdicts(folder: Path) -> Iterator[Line]:
    sizes = [_SIZE + 16 * index for index in range(_COMPARISONS)]
    config = driving.exp_config(sizes, ["onnxruntime", "twin"], _ROUNDS)
    driving.run(folder, {**config, "implementations": {"twin": {"adapter": "onnxruntime"}}})
    rows = records.read_json(folder / layout.SUMMARY)["rows"]
    false = sum(row["verdict"] in ("better", "worse") for row in rows)
    figure = "false verdicts in 40 live comparisons of onnxruntime with itself"
    yield figure, str(false), "at most 2", false <= 2
    times = defaultdict(list)
    for record in driving.stored(folder):
        times[record["size"], record["implementation"]].append(
            record["metrics"]["latency"]["value"]
        )
    found = sum(
        compare_rounds(times[size, "onnxruntime"], [1.2 * t for t in times[size, "twin"]]).verdict
        == "worse"
        for size in map(str, sizes)
    )
    yield (
        "of those, found with one side's times scaled by 1.2",
        str(found),
        "at least 32",
        found >= 32,
    )


def false_verdicts_of_pyperf(folder: Path) -> Iterator[Line]:
    driving.run(folder, driving.exp_config([_SIZE], ["numpy"], 1))
    false = sum(pyperf(folder, ["onnxruntime"] * 2)[1] for _ in range(_PYPERF_COMPARISONS))
    yield "pyperf's false verdicts on that work", f"{false} of {_PYPERF_COMPARISONS}", "", None
