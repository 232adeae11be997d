"""Many cases in few numbers: each implementation's mean, worst case, wins and losses."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from onnxbench.analysis import wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.intervals import MIN_ROUNDS, Ratio
from onnxbench.analysis.rows import Results, Row
from onnxbench.analysis.wording import number
from onnxbench.contracts.record import TableRow
from onnxbench.records import CONTROL, FLOOR

QUESTION = "Who wins on which operators?"
ALL_TYPES = "all"
_SCORES = {
    "better": "faster",
    "worse": "slower",
    "equivalent": "about the same",
    "undecided": "not clear",
}
COLUMNS = (
    *("implementation", "threads", "baseline", "baseline_threads", "dtype", "cases"),
    *("geometric_mean_speedup", "worst_speedup", "worst_case"),
    *("wins", "losses", "equivalent", "undecided", "without_ratio"),
)


def medians(results: Results) -> list[Row]:
    """Return the rows that overviews and plots show."""
    return [row for row in results.rows if row.metric == "latency"]


def dtype(row: Row) -> str:
    return str(row.more["dtype"])


def label(row: Row) -> str:
    return str(row.subject)


def speedup(row: Row) -> float | None:
    """Return how many times as fast as the baseline it is."""
    ratio = row.ratio
    return 1 / ratio if ratio else None


@dataclass(frozen=True)
class Tally:
    """The rows of one implementation at one thread count."""

    rows: list[Row]

    @property
    def compared(self) -> list[Row]:
        return [row for row in self.rows if speedup(row)]

    @property
    def mean(self) -> float:
        return statistics.geometric_mean(speedup(row) or 1 for row in self.compared)

    @property
    def mean_ratio(self) -> Ratio:
        """The geometric mean of its times over the baseline's, between the means of the bounds."""
        lows = [row.ratio_low for row in self.compared if row.ratio_low]
        highs = [row.ratio_high for row in self.compared if row.ratio_high]
        if len(lows) < len(self.compared):
            return Ratio(1 / self.mean, None, None, None)
        low, high = map(statistics.geometric_mean, (lows, highs))
        return Ratio(1 / self.mean, low, high, None)

    @property
    def worst(self) -> Row:
        return min(self.compared, key=lambda row: speedup(row) or 1)

    @property
    def verdicts(self) -> Counter[str]:
        decided = ("better", "worse", "equivalent")
        given = (row.verdict for row in self.compared)
        return Counter(v if v and v in decided else "undecided" for v in given)

    def score(self) -> str:
        """Return how many cases got each verdict, such as `faster in 3 of 4 cases, slower in 1`."""
        if not any(row.verdict for row in self.compared):
            return f"no verdict with fewer than {MIN_ROUNDS} samples"
        verdicts = self.verdicts
        first, *rest = (f"{said} in {verdicts[v]}" for v, said in _SCORES.items() if verdicts[v])
        return ", ".join([f"{first} of {wording.count(len(self.compared), 'case')}", *rest])

    def who(self) -> str:
        return f"{self.rows[0].implementation} on {_threads(self.rows[0].threads)}"

    def baseline(self) -> str:
        first = self.compared[0]
        return f"{first.baseline_name} on {_threads(first.baseline_threads or 1)}"


def _threads(count: int) -> str:
    return wording.count(count, "thread")


def by_implementation(rows: Iterable[Row]) -> list[Tally]:
    grouped = defaultdict(list)
    for row in rows:
        if row.implementation != CONTROL and row.status != "unavailable":
            grouped[row.implementation, row.threads].append(row)
    return [Tally(own) for own in grouped.values()]


def challengers(rows: list[Row]) -> list[Tally]:
    """Return everyone who is compared with the baseline, but for the floor and the control."""
    left_out = {FLOOR, *(row.baseline_name for row in rows)}
    return by_implementation(row for row in rows if row.implementation not in left_out)


def table(results: Results) -> Iterator[TableRow]:
    for whole in challengers(medians(results)):
        dtypes = list(dict.fromkeys(map(dtype, whole.rows)))
        parts = {name: Tally([r for r in whole.rows if dtype(r) == name]) for name in dtypes}
        for name, part in {ALL_TYPES: whole, **(parts if len(parts) > 1 else {})}.items():
            if compared := part.compared:
                first = compared[0]
                cells = (
                    *(first.implementation, first.threads),
                    *(first.baseline_name, first.baseline_threads, name, len(compared)),
                    *(part.mean, speedup(part.worst), label(part.worst)),
                    *(part.verdicts[v] for v in ("better", "worse", "equivalent", "undecided")),
                    len(part.rows) - len(compared),
                )
                yield dict(zip(COLUMNS, cells, strict=True))


def _in_the_model(tally: Tally) -> str:
    """Sum the cases of `from_model`, each as often as the model has it."""
    counted = [row for row in tally.rows if row.more.get("count")]
    if not counted or not all(map(speedup, counted)):
        return ""
    own_ms = [row.more["count"] * row.median / 1e3 for row in counted]
    other_ms = [ms * (speedup(row) or 1) for ms, row in zip(own_ms, counted, strict=True)]
    return (
        f" Called one by one, as often as the model has them, its operators take "
        f"{number(sum(own_ms))} ms against {number(sum(other_ms))} ms."
    )


def findings(rows: list[Row]) -> Iterator[Finding]:
    """Yield each challenger's count of verdicts, its mean and its worst case."""
    for tally in challengers(rows):
        if len(tally.compared) < 2:
            continue
        missing = len(tally.rows) - len(tally.compared)
        worst = tally.worst
        assert worst.result
        text = (
            f"{tally.who()} against {tally.baseline()}: {tally.score()}. On the geometric mean, "
            f"it is {wording.bounded(tally.mean_ratio, worst.unit)}. Its worst case is "
            f"{worst.subject.title}: {wording.change(worst.result, worst.unit)}."
            + f" One or both have no result in {wording.count(missing, 'more case')}."
            * bool(missing)
            + _in_the_model(tally)
        )
        compared = {
            (row.subject, row.baseline_name, row.baseline_threads) for row in tally.compared
        }
        baselines = [r for r in rows if (r.subject, r.implementation, r.threads) in compared]
        yield Finding(QUESTION, text, [*tally.compared, *baselines])
