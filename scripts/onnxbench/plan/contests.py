"""Open the ledger of a run: group its comparisons into contests, and choose their attempts."""

from __future__ import annotations

import json
import math
import operator
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from onnxbench.analysis import rows
from onnxbench.config.fields import AUTO
from onnxbench.contracts.manifest import Draft
from onnxbench.contracts.record import Record
from onnxbench.definition import AnyDefinition, Finalists
from onnxbench.plan.cases import Comparison, Expander
from onnxbench.runs.run import Run
from onnxbench.runs.series import Series
from onnxbench.sampling.attempts import Attempts
from onnxbench.sampling.ledger import ChooseFinalists, Contest, Ledger, Terms
from onnxbench.sampling.policies import Fixed, Policy, UntilSettled
from onnxbench.sampling.reuse import Reuse
from onnxbench.sampling.shelf import Shelf
from onnxbench.sampling.stage import Entrant
from onnxbench.store import outcomes


def policy(samples: int | str, extra: int, budget_s: float) -> Policy:
    return UntilSettled(budget_s) if samples == AUTO else Fixed(int(samples), extra, budget_s)


def _finalists(
    benchmark: AnyDefinition, choose: Finalists, draft: Draft, taken: Mapping[str, Record]
) -> Sequence[Series]:
    return choose(rows.results(Run.unfinished(draft, taken), benchmark.name, benchmark))


def run_offs(benchmarks: Mapping[str, AnyDefinition]) -> dict[str, ChooseFinalists]:
    """Return how each benchmark that has a run-off chooses its finalists."""
    return {
        name: partial(_finalists, benchmark, choose)
        for name, benchmark in benchmarks.items()
        if (choose := benchmark.run_off())
    }


def work_of(comparison: Comparison) -> tuple[str, str, str]:
    """Return a comparison's label without its model, which the variants of a model share."""
    return comparison.benchmark.name, comparison.label["variant"], comparison.label["size"]


def _groups(comparisons: Sequence[Comparison], gated_files: Sequence[str]) -> Iterable[list[int]]:
    """Group the comparisons to interleave. A gate's files are interleaved in every benchmark."""
    groups: dict[object, list[int]] = {}
    for index, each in enumerate(comparisons):
        own = work_of(each) if each.model.name in gated_files else index
        groups.setdefault((each.benchmark.name, each.point.group or own), []).append(index)
    return groups.values()


def open_ledger(
    expander: Expander, comparisons: Sequence[Comparison], draft: Draft, again: bool
) -> Ledger:
    config, shelf = expander.config, Shelf()
    reuse = Reuse(expander.memo, config.top.retry_failed)
    attempts = Attempts(shelf, reuse, together=config.top.together or config.is_gate)
    contests, unfinished = [], outcomes.unfinished_attempts()
    for group in _groups(comparisons, config.variant_files if config.is_gate else ()):
        name = comparisons[group[0]].benchmark.name
        settings = draft["config"]["benchmarks"][name]
        own = policy(settings["samples"], settings["extra_samples"], config.top.time_budget)
        cases = [
            (index, place, case)
            for index in group
            for place, case in enumerate(comparisons[index].cases)
            if not case.unavailable
        ]
        by_folder = {case.folder: case.spec for _, _, case in cases}
        chosen = attempts.choose(by_folder, own, again)
        # A gate reuses no sample, unless it took that sample itself and has no outcome yet.
        begun = (unfinished.get(folder, math.inf) for folder in by_folder)
        if config.is_gate and not all(map(operator.ge, chosen, begun)):
            chosen = attempts.choose(by_folder, own, again=True)
        entrants = []
        for (index, place, case), attempt in zip(cases, chosen, strict=True):
            who = json.dumps([comparisons[index].label, case.implementation, case.threads])
            takes_turns = case.spec["turns"] > 0
            entrants.append(Entrant(index, place, who, case.folder, attempt, takes_turns))
        if entrants:
            contests.append(Contest(name, entrants, own))
    run_id = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(3).hex()}"
    terms = Terms(contests, frozenset(attempts.passed_over), run_id, time.time())
    benchmarks = {name: config.benchmarks[name] for name in draft["benchmarks"]}
    return Ledger(draft, terms, run_offs(benchmarks), shelf)
