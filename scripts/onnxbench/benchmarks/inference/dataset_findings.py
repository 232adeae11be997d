"""What a dataset shows beyond the ranking: the spread of the latency, new shapes, and leaks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxbench.analysis import wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results, Row
from onnxbench.analysis.wording import number
from onnxbench.contracts.reference import DatasetSummary

QUESTION = "How does it do over the dataset?"
_COSTLY_SHAPE = 0.5
"""As a share of the median request."""
_COLUMNS = {
    "time_to_first_token": "First token",
    "latency": "Median",
    "latency_mean": "Mean",
    "latency_p95": "p95",
    "new_shape_cost": "New shape",
    "memory_growth": "Growth per 1,000 calls",
}
Case = dict[str, Row]
"""The rows of one file, runtime and thread count, by metric."""


def dataset_of(row: Row) -> DatasetSummary | None:
    return (row.newest.get("inputs") or {}).get("dataset") if row.records else None


def cases(rows: Sequence[Row]) -> list[Case]:
    """Return the rivals that have figures on a dataset."""
    found: dict[object, Case] = {}
    for row in rows:
        if row.is_rival and row.values and dataset_of(row):
            found.setdefault((row.subject, row.implementation, row.threads), {})[row.metric] = row
    return [case for case in found.values() if "new_shape_cost" in case]


def name(row: Row) -> str:
    threads = wording.count(row.threads, "thread")
    return f"{row.subject.title} on {row.implementation} with {threads}"


def _warnings(case: Case) -> Iterator[Finding]:
    growth, shape = case["memory_growth"], case["new_shape_cost"]
    if growth.grows_without_bound:
        text = (
            f"Memory grows without bound: {name(growth)} gains {number(growth.median)} MiB in "
            "every 1,000 calls, and did not stop. A service that keeps running would run out."
        )
        yield Finding(QUESTION, text, [growth], is_decision=True)
    call = case.get("time_to_first_token") or case["latency"]
    if min(shape.values.values()) > _COSTLY_SHAPE * call.median:
        text = (
            f"New input shapes are slow: {name(shape)} takes {number(shape.median)} ms longer the "
            f"first time that it meets one, and the median request takes {number(call.median)} ms. "
            "Warm it up on each shape, or pad the requests to a few sizes."
        )
        yield Finding(QUESTION, text, [shape], is_decision=True)


def _overview(own: list[Case], dataset: DatasetSummary, leads: bool) -> Finding:
    low, middle, high = dataset["sizes"]
    sizes = f"all of one size ({dataset['size_name']}: {low:,})"
    if low < high:
        sizes = f"from {low:,} to {high:,} in {dataset['size_name']}, with a median of {middle:,}"
    text = f"The dataset has {wording.count(dataset['requests'], 'request')}, {sizes}."
    metrics = [metric for metric in _COLUMNS if all(metric in case for case in own)]
    if "time_to_first_token" in metrics:  # a decoder's latencies are those of its steps
        metrics = [metric for metric in metrics if not metric.startswith("latency")]
    table = [["Model", "Runtime", "Threads", *map(_COLUMNS.__getitem__, metrics)]]
    for case in own:
        row = case["new_shape_cost"]
        figures = (wording.quantity(case[metric].median, case[metric].unit) for metric in metrics)
        table.append([row.subject.title, row.implementation, str(row.threads), *figures])
    return Finding(QUESTION, text, is_decision=leads, is_detail=True, table=table)


def findings(results: Results) -> Iterator[Finding]:
    by_dataset: dict[str, list[Case]] = {}
    for case in cases(results.rows):
        yield from _warnings(case)
        by_dataset.setdefault(repr(dataset_of(case["new_shape_cost"])), []).append(case)
    for own in by_dataset.values():
        dataset = dataset_of(own[0]["new_shape_cost"])
        assert dataset
        yield _overview(own, dataset, leads=not results.run.outline.gate)
