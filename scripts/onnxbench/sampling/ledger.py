"""The one owner of the state of sampling: which records count, and which round is next.

The planner opens a ledger and stores its terms. The jobs that take several samples, and the one
that writes the manifest, open it again on those terms, so all of them agree.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from onnxbench import records
from onnxbench.analysis import sequential, settling
from onnxbench.contracts.manifest import Draft, ListedComparison
from onnxbench.contracts.record import Record
from onnxbench.runs import outline, series
from onnxbench.runs.series import Series
from onnxbench.sampling.policies import Fixed, Policy
from onnxbench.sampling.shelf import MAIN, Shelf, Stored
from onnxbench.sampling.stage import Entrant, Stage
from onnxbench.store import digests, layout

RUN_OFF = Fixed(8)
ChooseFinalists = Callable[[Draft, Mapping[str, Record]], Sequence[Series]]
"""Picks the cases of a run-off, from a manifest of one benchmark and its records."""


@dataclass(frozen=True)
class Contest:
    """The comparisons whose rivals are interleaved: one, or a group. It stays on one node."""

    benchmark: str
    entrants: Sequence[Entrant]
    policy: Policy


@dataclass(frozen=True)
class Terms:
    """What the plan decided. With the records on disk, all else follows from it."""

    contests: Sequence[Contest]
    passed_over: frozenset[str]
    """The stored records that do not count."""
    run_id: str
    started_at: float


def _relative(stored: Stored) -> str:
    return stored.path.removeprefix(f"{layout.RESULTS}/")


class Ledger:
    def __init__(
        self, draft: Draft, terms: Terms, run_offs: Mapping[str, ChooseFinalists], shelf: Shelf
    ) -> None:
        self.draft, self.terms, self.run_offs, self.shelf = draft, terms, run_offs, shelf
        self._stages: dict[int, Stage] = {}

    def _stage(self, name: str, entrants: Sequence[Entrant], policy: Policy) -> Stage:
        seed, passed_over = self.draft["config"]["seed"], self.terms.passed_over
        return Stage(name, entrants, policy, seed, self.shelf, passed_over, self._in_doubt)

    def stage(self, contest: int) -> Stage:
        """Return the main stage of the contest with this index."""
        if contest not in self._stages:
            own = self.terms.contests[contest]
            self._stages[contest] = self._stage(MAIN, own.entrants, own.policy)
        return self._stages[contest]

    def main_stages(self, benchmark: str | None = None) -> list[Stage]:
        contests = enumerate(self.terms.contests)
        return [
            self.stage(index) for index, each in contests if benchmark in (None, each.benchmark)
        ]

    @cached_property
    def _outline(self) -> outline.Outline:
        return outline.of(self.draft)

    def _listed(self, stages: Mapping[Stage, Mapping[Entrant, int]]) -> dict[int, ListedComparison]:
        """Return the comparisons of these stages by index, with that many rounds of each."""
        listed: dict[int, ListedComparison] = {}
        for stage, rounds in stages.items():
            for entrant in stage.entrants:
                if (index := entrant.comparison) not in listed:
                    listed[index] = copy.deepcopy(self.draft["comparisons"][index])
                paths = list(map(_relative, stage.counted(entrant, rounds[entrant])))
                case = listed[index]["cases"][entrant.case]
                case["records" if stage.name == MAIN else "run_off"] = paths
                if isinstance(stage.policy, Fixed) and len(paths) > stage.policy.rounds:
                    case["alpha"] = sequential.EXTRA_ALPHA
        return listed

    def _in_doubt(self, stage: Stage, rounds: Mapping[Entrant, int]) -> list[Entrant]:
        taken = {_relative(s): s.record for own in stage.found.values() for s in own.values()}
        contest = [
            series.of_comparison(each, self._outline.benchmarks[each["benchmark"]], taken)
            for each in self._listed({stage: rounds}).values()
        ]
        if isinstance(stage.policy, Fixed):
            found = settling.large_but_unsure(contest)
        else:
            found = settling.unsettled(self._outline, contest)
        cases = {each.newest["fingerprint"] for each in found if each.records}
        return [e for e in stage.entrants if stage.found[e][0].record["fingerprint"] in cases]

    def _run_off(self, benchmark: str) -> Stage | None:
        stages = {stage: stage.standing().rounds for stage in self.main_stages(benchmark)}
        unfinished = (stage for stage in stages if not stage.standing().is_final)
        if any(stage.standing().next_round < stage.policy.sure_rounds for stage in unfinished):
            return None
        listed = self._listed(stages)
        own = self.draft | {"comparisons": list(listed.values())}
        taken = {p: records.read_record(f"{layout.RESULTS}/{p}") for p in records.listed(own)}
        chosen = {
            finalist.newest["fingerprint"] for finalist in self.run_offs[benchmark](own, taken)
        }
        entrants, chosen_by = [], []
        for entrant in (entrant for stage in stages for entrant in stage.entrants):
            paths = listed[entrant.comparison]["cases"][entrant.case]["records"]
            if taken[paths[0]]["fingerprint"] in chosen:
                entrants.append(entrant)
                chosen_by += paths
        # It is named after the samples that chose it, so another choice gets fresh samples.
        name = f"run-off-{digests.of_value(chosen_by)[:8]}"
        return self._stage(name, entrants, RUN_OFF) if entrants else None

    def run_off_stages(self) -> list[Stage]:
        """Return the run-offs that the samples so far call for."""
        return [stage for stage in map(self._run_off, self.run_offs) if stage]

    def _standing(self) -> dict[Stage, Mapping[Entrant, int]]:
        stages = (*self.main_stages(), *self.run_off_stages())
        return {stage: stage.standing().rounds for stage in stages}

    def concluded(self) -> Draft:
        """Return the draft, with the records that count by now."""
        listed = self._listed(self._standing())
        comparisons = [listed.get(i, each) for i, each in enumerate(self.draft["comparisons"])]
        return self.draft | {"comparisons": comparisons}

    def finished_jobs(self) -> dict[str, list[str]]:
        """Return the output of each job that took a record which counts, with what it needed."""
        needs: dict[str, set[str]] = {}
        for stage, rounds in self._standing().items():
            for entrant in stage.entrants:
                case = self.draft["comparisons"][entrant.comparison]["cases"][entrant.case]
                for stored in stage.counted(entrant, rounds[entrant]):
                    needs.setdefault(stored.record["job"], set()).update(case["needs"])
        return {job: sorted(own) for job, own in needs.items()}

    def of_finished(self) -> Ledger:
        """Return the ledger of those benchmarks alone that have all their samples."""
        names = {
            name
            for name in self.draft["benchmarks"]
            if all(stage.standing().is_final for stage in self.main_stages(name))
        }
        names -= {name for name in names & self.run_offs.keys() if self._lacks_run_off(name)}
        kept = [i for i, c in enumerate(self.draft["comparisons"]) if c["benchmark"] in names]
        places = {index: place for place, index in enumerate(kept)}
        contests = [
            replace(
                each, entrants=[replace(e, comparison=places[e.comparison]) for e in each.entrants]
            )
            for each in self.terms.contests
            if each.benchmark in names
        ]
        draft = self.draft | {
            "benchmarks": {n: each for n, each in self.draft["benchmarks"].items() if n in names},
            "comparisons": [self.draft["comparisons"][index] for index in kept],
        }
        run_offs = {name: choose for name, choose in self.run_offs.items() if name in names}
        return Ledger(draft, replace(self.terms, contests=contests), run_offs, self.shelf)

    def _lacks_run_off(self, benchmark: str) -> bool:
        stage = self._run_off(benchmark)
        return stage is not None and not stage.standing().is_final
