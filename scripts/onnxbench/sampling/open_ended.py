"""What depends on the samples themselves: how many `samples: auto` takes, and who has a run-off.

A draft lists every record that an open-ended contest might take. Planning, the job that takes
them and the manifest all read the same records with these functions, so they agree.
"""

from __future__ import annotations

import copy
import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from onnxbench import records
from onnxbench.analysis import series, settling
from onnxbench.analysis.sequential import LOOKS
from onnxbench.analysis.series import Comparisons, Results
from onnxbench.config.fields import AUTO, MAX_SAMPLES
from onnxbench.contracts.manifest import Draft, ListedCase, ListedComparison
from onnxbench.contracts.record import Record
from onnxbench.definition import AnyDefinition
from onnxbench.store import digests, layout

RUN_OFF_ROUNDS = 8
Contest = list[ListedComparison]


@dataclass(frozen=True)
class Standing:
    rounds: int
    """How many the tables use: up to the last whole look, or all there are before the first."""
    is_final: bool


def contests(draft: Draft) -> Iterator[Contest]:
    """Those whose samples are `auto`."""
    found: dict[object, Contest] = {}
    for index, each in enumerate(draft["comparisons"]):
        if draft["benchmarks"][each["benchmark"]]["settings"].get("samples") == AUTO:
            found.setdefault((each["benchmark"], each.get("group") or index), []).append(each)
    return iter(found.values())


def cases_of(contest: Contest) -> list[ListedCase]:
    return [case for each in contest for case in each["cases"] if case["records"]]


def _read(paths: list[str]) -> dict[str, Record]:
    """Up to the first that is missing or damaged."""
    found = {}
    for path in paths:
        try:
            found[path] = records.read_record(f"{layout.RESULTS}/{path}")
        except (FileNotFoundError, records.Damaged):
            break
    return found


def _collect(
    draft: Draft, contest: Contest, taken: Mapping[str, Record], rounds: int
) -> Comparisons:
    cut = copy.deepcopy(contest)
    for case in cases_of(cut):
        del case["records"][rounds:]
    return series.collect({**draft, "comparisons": cut}, taken)


def standing(draft: Draft, contest: Contest) -> Standing:
    by_case = [_read(case["records"]) for case in cases_of(contest)]
    taken = {path: record for found in by_case for path, record in found.items()}
    whole = min(map(len, by_case), default=LOOKS[-1])
    reached = [look for look in LOOKS if look <= whole]
    for look in reached:
        if settling.is_settled(draft, _collect(draft, contest, taken, look)):
            return Standing(look, True)
    return Standing(max(reached, default=whole), whole >= LOOKS[-1])


def _add_run_off(draft: Draft, benchmark: AnyDefinition) -> None:
    own = [each for each in draft["comparisons"] if each["benchmark"] == benchmark.name]
    paths = [path for case in cases_of(own) for path in case["records"]]
    if len(taken := _read(paths)) < len(paths):
        return
    collected = [a for a in series.collect({**draft, "comparisons": own}, taken) if a]
    finalists = benchmark.finalists(Results(draft, collected))
    chosen = {(one.label, one.implementation, one.threads) for one in finalists}
    cases = [
        case
        for each in own
        for case in each["cases"]
        if (series.label_of(each), case["implementation"], case["threads"]) in chosen
    ]
    # Its rounds are numbered after the samples that chose it, so another choice gets fresh ones.
    choice = int(digests.of_value([case["records"] for case in cases])[:6], 16)
    void = {layout.record_numbers(path)[1] for path in draft.get("void_run_offs", ())}
    starts = itertools.count(MAX_SAMPLES + choice * RUN_OFF_ROUNDS, RUN_OFF_ROUNDS)
    rounds = next(filter(void.isdisjoint, (range(s, s + RUN_OFF_ROUNDS) for s in starts)))
    for case in cases:
        first = case["records"][0]
        folder, attempt = os.path.dirname(first), layout.record_numbers(first)[0]
        case["run_off"] = [layout.record_path(folder, attempt, round_, 0) for round_ in rounds]


def concluded(draft: Draft, benchmarks: Mapping[str, AnyDefinition]) -> Draft:
    """The draft with the records that stand by now, and with any run-off that they call for."""
    with_run_off = [benchmarks[name] for name in draft.get("run_offs", ())]
    if not (with_run_off or any(contests(draft))):
        return draft
    draft = copy.deepcopy(draft)
    for contest in contests(draft):
        rounds = max(standing(draft, contest).rounds, 1)
        for case in cases_of(contest):
            del case["records"][rounds:]
    for benchmark in with_run_off:
        _add_run_off(draft, benchmark)
    return draft
