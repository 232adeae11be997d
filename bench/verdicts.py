"""How sharp verdicts are when rivals take turns, and what they cost."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench import against_pyperf, driving
from bench.driving import Line
from onnxbench import files
from onnxbench.analysis import compare_rounds, compare_until_settled
from onnxbench.records import Json

_LARGE = 2**20
_MINILM = "hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx"
_TABLE = ("--", "results/summary.csv")
_WRAPPED = {
    name: {"adapter": str(Path(__file__).with_name("more_work.py")), "options": {"more": more}}
    for name, more in (("base", False), ("twin", False), ("more", True))
}


def _works(count: int) -> dict[str, dict[str, object]]:
    """The config of each kind of work, with this many comparisons."""

    def exp(size: int, threads: int) -> dict[str, object]:
        sizes = [size + 16 * index for index in range(count)]
        kernels = {"ops": ["Exp"], "sizes": sizes, "threads": [threads]}
        return {"run": ["kernels"], "benchmarks": {"kernels": kernels}}

    dims = {"batch_size": 1, "sequence_length": list(range(32, 32 + count))}
    return {
        "small Exp": exp(1024, 1),
        "large Exp": exp(_LARGE, 1),
        "Exp on two threads": exp(_LARGE, 2),
        "MiniLM": {"run": "inference", "threads": 1, "models": {"m": _MINILM}, "dims": dims},
    }


def _latencies(folder: Path, name: str) -> list[Json]:
    rows = driving.summary(folder)["rows"]
    return [row for row in rows if (row["implementation"], row["metric"]) == (name, "latency")]


def with_turns(folder: Path) -> Iterator[Line]:
    rivals = {"implementations": _WRAPPED, "only": list(_WRAPPED), "baseline": "base"}
    equal, false, found = {}, 0, {}
    ratios: list[float] = []
    for name, work in _works(10).items():
        config = {**driving.BARE, **rivals, **work, "samples": 6, "interleave": "turns"}
        driving.run(folder / name, config, *_TABLE)
        same, slower = (_latencies(folder / name, rival) for rival in ("twin", "more"))
        equal[name] = sum(row["verdict"] == "equivalent" for row in same)
        false += sum(row["verdict"] in ("better", "worse") for row in same)
        found[name] = sum(row["verdict"] == "worse" for row in slower)
        ratios.append(statistics.median(row["ratio"] or 0 for row in slower))

    def total(counts: dict[str, int]) -> str:
        return f"{sum(counts.values())} ({', '.join(f'{k} {n}' for k, n in counts.items())})"

    figure = "of 40 comparisons of onnxruntime with itself in six rounds, `equivalent`"
    yield figure, total(equal), "at least 32", sum(equal.values()) >= 32
    yield "false verdicts among them", str(false), "at most 1", false <= 1
    measured = f"{total(found)}; it read {', '.join(f'{ratio:.2f}x' for ratio in ratios)}"
    yield (
        "found, with a tenth more work on one side",
        measured,
        "at least 38",
        sum(found.values()) >= 38,
    )


def beside_and_alone(folder: Path) -> Iterator[Line]:
    """Runs of the two kinds alternate, two rounds at a time, so that drift hits both alike."""
    works, twin = _works(1), {"twin": {"adapter": "onnxruntime"}}
    for name in ("large Exp", "MiniLM"):
        config = {**driving.BARE, **works[name], "implementations": twin}
        values: dict[tuple[str, str], list[float]] = {}
        for samples in range(4, 21, 4):
            for how in ("turns", "rounds"):
                more = {"only": "onnxruntime,twin,tract", "samples": samples, "interleave": how}
                driving.run(folder / f"{name} {how}", {**config, **more}, *_TABLE)
        for how in ("turns", "rounds"):
            for record in driving.stored(folder / f"{name} {how}"):
                value = record["metrics"]["latency"]["value"]
                values.setdefault((record["implementation"], how), []).append(value)
        for rival in ("onnxruntime", "tract"):
            ratio, low, high, _ = compare_rounds(values[rival, "rounds"], values[rival, "turns"])
            yield (
                f"{rival} on {name}, taking turns with onnxruntime and tract, over alone",
                f"{ratio:.2f}x ({low:.2f} to {high:.2f})",
                "within 5%",
                abs(ratio - 1) <= 0.05,
            )


def time_to_verdict(folder: Path) -> Iterator[Line]:
    """Each of our runs starts in an empty folder, and builds the model and the reports too."""
    rivals = {name: _WRAPPED[name] for name in ("base", "more")}
    config = {**driving.exp_config([_LARGE], list(rivals), 6), "implementations": rivals}
    ours, theirs, found = [], [], 0
    for turn in map(str, range(2)):
        ours.append(driving.run(folder / turn, {**config, "interleave": "turns"}).seconds)
        found += _latencies(folder / turn, "more")[0]["verdict"] == "worse"
        sizes = (_LARGE, round(1.1 * _LARGE))
        theirs.append(against_pyperf.pyperf(folder / turn, ["onnxruntime"] * 2, sizes)[0])
    ratio, means = sum(ours) / sum(theirs), map(statistics.fmean, (ours, theirs))
    yield (
        "wall time to a verdict on a tenth more work, over pyperf",
        f"{ratio:.2f}x; {next(means):.1f} against {next(means):.1f} s; found {found} of 2 times",
        "at most 0.3x",
        ratio <= 0.3 and found == 2,
    )


def gate_of_equals(folder: Path) -> Iterator[Line]:
    """The gate of docs/gating.md. Its budget leaves time for the start and the reports."""
    rivals = {name: {"adapter": "onnxruntime"} for name in ("base", "mine")}
    config = {**driving.BARE, "implementations": rivals, "only": list(rivals), "baseline": "base"}
    config |= {"run": "kernels", "threads": 1, "margin": 5, "time_budget": 105}
    times_s, passed = [], 0
    for turn in map(str, range(10)):
        times_s.append(driving.run(folder / turn, config, allowed=(0, 1, 4)).seconds)
        gate = driving.summary(folder / turn)["gate"]
        assert gate and gate["tests"] == 10
        passed += gate["status"] == 0 and times_s[-1] <= 120
        if len(times_s) - passed > 2:  # the target is out of reach
            break
    yield (
        "a gate at a margin of 5% on ten kernel cases, equal builds: passes within 2 minutes",
        f"{passed} of {len(times_s)}; {min(times_s):.0f} to {max(times_s):.0f} s",
        "at least 9",
        passed >= 9,
    )


def replayed(folder: Path) -> Iterator[Line]:
    """Every window of 60 pairs of processes, with the order shuffled within pairs."""
    for path in sorted((files.WORKFLOW / "tests" / "data").glob("identical_processes*.txt")):
        trace, random = np.loadtxt(path), np.random.default_rng(0)
        starts = range(len(trace) - 119)
        windows = [random.permuted(trace[s : s + 120].reshape(-1, 2), axis=1) for s in starts]
        same, doubled = (
            [compare_until_settled(list(w[:, 0]), list(w[:, 1] * factor)) for w in windows]
            for factor in (1, 2)
        )
        false = statistics.fmean(result.verdict in ("better", "worse") for result, _ in same)
        quick = statistics.fmean((r.verdict, rounds) == ("worse", 8) for r, rounds in doubled)
        yield (
            f"`samples: auto` on {path.name}: false verdicts",
            f"{false:.1%}",
            "at most 2%",
            false <= 0.02,
        )
        yield "2x settled in 8 rounds", f"{quick:.1%} of windows", "nearly all", quick >= 0.95
