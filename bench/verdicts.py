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
_TABLE = ("--", "results/summary.csv")
_WRAPPED = {
    name: {"adapter": str(Path(__file__).with_name("more_work.py")), "options": {"more": more}}
    for name, more in (("base", 0.0), ("twin", 0.0), ("more", 0.1), ("little", 0.05))
}


def _rivals(*names: str) -> dict[str, object]:
    chosen = {name: _WRAPPED[name] for name in names}
    return {"implementations": chosen, "only": list(names), "baseline": "base"}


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
        "MiniLM": {"run": "inference", "threads": 1, "models": {"m": driving.MINILM}, "dims": dims},
    }


def _latencies(folder: Path, name: str) -> list[Json]:
    rows = driving.summary(folder)["rows"]
    return [row for row in rows if (row["implementation"], row["metric"]) == (name, "latency")]


def with_turns(folder: Path) -> Iterator[Line]:
    rivals = _rivals("base", "twin", "more")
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
    yield figure, total(equal), "at least 36", sum(equal.values()) >= 36
    yield "false verdicts among them", str(false), "at most 1", false <= 1
    measured = f"{total(found)}; it read {', '.join(f'{ratio:.2f}x' for ratio in ratios)}"
    yield (
        "found, with a tenth more work on one side",
        measured,
        "at least 38",
        sum(found.values()) >= 38,
    )


def a_twentieth_more(folder: Path) -> Iterator[Line]:
    config = {**driving.BARE, **_rivals("base", "little"), **_works(10)["large Exp"]}
    driving.run(folder, {**config, "samples": "auto", "metrics": "latency"}, *_TABLE)
    rows = _latencies(folder, "little")
    found = sum(row["verdict"] == "worse" for row in rows)
    rounds, ratio = (statistics.median(row[key] for row in rows) for key in ("samples", "ratio"))
    yield (
        "of 10 comparisons with 5% more work on one side, found by `samples: auto`",
        f"{found}, in {rounds:g} rounds at the median; it read {ratio:.3f}x",
        "at least 9, in at most 12 rounds",
        found >= 9 and rounds <= 12,
    )


def turns_over_bare_loop(folder: Path, samples: int = 30) -> Iterator[Line]:
    """The loop follows the last turns in the same process, so both meet the same conditions."""
    own = {"bare": {"adapter": str(Path(__file__).with_name("bare_loop.py"))}}
    rivals = {"implementations": own, "only": "bare,tract", "baseline": "bare"}
    for name in ("small Exp", "large Exp", "MiniLM"):
        config = {**driving.BARE, **rivals, **_works(1)[name], "samples": samples}
        driving.run(folder / name, {**config, "interleave": "turns"}, *_TABLE)
        taken = [r for r in driving.stored(folder / name) if r["implementation"] == "bare"]
        unit_s = 1e-3 if name == "MiniLM" else 1e-6
        ratio, low, high, _ = compare_rounds(
            [record["effective"]["bare_s"] for record in taken],
            [statistics.median(r["metrics"]["latency"]["turns"][-3:]) * unit_s for r in taken],
        )
        yield (
            f"{name}, in turns with tract, over a bare loop on the same buffers",
            f"{ratio:.3f}x ({low:.3f} to {high:.3f})",
            "within 3%",
            abs(ratio - 1) <= 0.03,
        )


def time_to_verdict(folder: Path, repeats: int = 3, gates: int = 10) -> Iterator[Line]:
    """Each of our runs starts in an empty folder, so it builds the model too."""
    config = {**driving.exp_config([_LARGE], ["base", "more"], 6), **_rivals("base", "more")}
    ours, theirs, found = [], [], 0
    for turn in map(str, range(repeats)):
        ours.append(driving.run(folder / turn, {**config, "interleave": "turns"}))
        found += _latencies(folder / turn, "more")[0]["verdict"] == "worse"
        sizes = (_LARGE, round(1.1 * _LARGE))
        theirs.append(against_pyperf.pyperf(folder / turn, ["onnxruntime"] * 2, sizes)[0])
    ours_s = statistics.fmean(cost.seconds_until("In short") for cost in ours)
    whole_s, pyperf_s = statistics.fmean(cost.seconds for cost in ours), statistics.fmean(theirs)
    yield (
        "wall time to the printed verdict on a tenth more work, over pyperf",
        f"{ours_s / pyperf_s:.2f}x; {ours_s:.1f} against {pyperf_s:.1f} s; "
        f"the reports were done after {whole_s:.1f} s; "
        f"found {found} of {repeats} times",
        "at most 0.15x, and found every time",
        ours_s <= 0.15 * pyperf_s and found == repeats,
    )
    yield _gates_of_equals(folder, gates, pyperf_s)


def _gates_of_equals(folder: Path, count: int, pyperf_s: float) -> Line:
    rivals = {name: {"adapter": "onnxruntime"} for name in ("base", "mine")}
    config = {**driving.BARE, "implementations": rivals, "only": list(rivals), "baseline": "base"}
    config |= {"run": "kernels", "threads": 1, "margin": 5}
    times_s, passed, in_time = [], 0, 0
    for place in (folder / f"gate {index}" for index in range(count)):
        times_s.append(driving.run(place, config, allowed=(0, 1, 4)).seconds)
        has_passed = driving.summary(place)["gate"]["status"] == 0
        passed += has_passed
        in_time += has_passed and times_s[-1] <= pyperf_s
    return (
        "gates at a margin of 5% on ten kernel cases of equal builds that pass",
        f"{passed} of {count}, in {min(times_s):.0f} to {max(times_s):.0f} s; "
        f"{in_time} within pyperf's {pyperf_s:.0f} s for one case",
        "9 in 10, within pyperf's time",
        in_time >= 0.9 * count,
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
