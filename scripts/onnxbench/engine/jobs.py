"""The plan in Snakemake's terms: which files each job needs, for a run or a dry run."""

from __future__ import annotations

import os
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from onnxbench import catalogue, records
from onnxbench.contracts.manifest import Draft
from onnxbench.contracts.slot import Slot
from onnxbench.definition import AnyDefinition
from onnxbench.engine.internals import Purpose
from onnxbench.engine.request import Invocation
from onnxbench.plan import blocks, completion, jobs, specs
from onnxbench.plan.cases import Expander
from onnxbench.plan.specs import Job, Spec
from onnxbench.report import summary
from onnxbench.report.outputs import BenchmarkOutput, Plot, Table
from onnxbench.runs import loader, outline
from onnxbench.store import layout, outcomes, receipts

_SETTLED = "settle: took the samples that depended on earlier ones."


@dataclass
class Jobs:
    draft: Draft
    benchmarks: Mapping[str, AnyDefinition]
    by_key: dict[str, Job] = field(default_factory=dict)
    """Each job, by its step's or block's key, or by its output if it takes samples."""
    spec_of: dict[str, str] = field(default_factory=dict)
    """For each missing record, the key of the spec of the job that takes it."""
    ranks: dict[str, int] = field(default_factory=dict)
    """The place of each `measure` job in the order of running, by its output."""
    pending: Counter[str] = field(default_factory=Counter)
    """How many `measure` jobs each case has."""
    awaited: list[str] = field(default_factory=list)
    """The files whose making makes the manifest out of date."""
    finished: list[str] = field(default_factory=list)
    """The files that the manifest rests on, whatever their age."""

    @cached_property
    def _outputs(self) -> list[tuple[str, BenchmarkOutput]]:
        with catalogue.blaming(*(each.settings.path for each in self.benchmarks.values())):
            return summary.outputs(outline.of(self.draft), self.benchmarks)

    def figures(self) -> list[str]:
        plots = (each for _, each in self._outputs if isinstance(each, Plot))
        return [f"{layout.FIGURES}/{plot.name}.png" for plot in plots]

    def tables(self) -> list[str]:
        tables = (each for _, each in self._outputs if isinstance(each, Table))
        return [f"{layout.RESULTS}/{table.name}.csv" for table in tables]

    def add_job(self, launches: list[list[Slot]], cases: Mapping[str, Spec]) -> dict[str, Spec]:
        """Add a job for these samples, and return its spec. Its output is the last record."""
        slots = [slot for launch in launches for slot in launch]
        needs = (path for slot in slots for path in cases[slot["case"]].job.needs)
        self.ranks[slots[-1]["path"]] = len(self.ranks)
        self.pending[slots[-1]["case"]] += 1
        job, key = Job(tuple(dict.fromkeys(needs))), f"measure-{len(self.ranks)}"
        for slot in slots:
            self.spec_of[slot["path"]], self.by_key[slot["path"]] = key, job
        return {key: Spec(job, {"launches": launches})}

    def add_finished(self, sampling: Mapping[str, list[str]]) -> None:
        """Show the jobs that have run. `sampling` has those that took samples, with their needs."""
        for output, needs in self.draft["steps"].items():
            self.by_key.setdefault(Path(output).parent.name, Job(tuple(needs)))
        there = [output for output in sampling if os.path.exists(output)]
        measured = [output for output in there if output.startswith(layout.RAW)]
        for output in measured:
            self.by_key[output] = Job(tuple(sampling[output]))
        for output in set(there) - set(measured):
            self.by_key[Path(output).stem] = Job((*sampling[output], *measured), message=_SETTLED)
        self.finished += [*there, *filter(os.path.exists, self.draft["inspections"])]


class Desk:
    """Where specs are written. A dry run has a folder of its own, so it changes nothing."""

    def __init__(self, is_run: bool) -> None:
        self.temporary = None if is_run else tempfile.TemporaryDirectory(prefix="onnxbench-")

    def write_anew(self, key: str, content: Mapping[str, object]) -> str:
        """Write a spec with the time in it.

        Snakemake ignores a newer input whose checksum it knows.
        """
        path = f"{self.temporary.name}/{key}.json" if self.temporary else layout.spec_path(key)
        Spec(Job(), {**content, "written_at": time.time()}).write(path)
        return path


def of_last_run() -> Jobs | None:
    """Return the last run's jobs for Snakemake's report, whatever config that run had."""
    if not os.path.exists(layout.MANIFEST):
        return None
    manifest = loader.read(Path(layout.RESULTS), trusted=True).run.manifest
    found = Jobs(manifest, catalogue.of_run(manifest, own_code=True))
    found.add_finished(manifest["jobs"])
    return found


def of_plan(
    request: Invocation,
    expander: Expander,
    desk: Desk,
    purpose: Purpose,
    on_cluster: bool,
    again: bool,
) -> Jobs:
    """Return the plan's jobs.

    A run has jobs only for missing records, so that nothing can make Snakemake delete a record.
    """
    config, plan = request.config, jobs.make(expander, again)
    found = Jobs(plan.ledger.draft, config.benchmarks)
    written, in_blocks = specs.of_plan(plan, config.top.timeout_s), blocks.of(plan, on_cluster)
    found.by_key = {key: spec.job for key, spec in (written | in_blocks).items()}
    measuring: dict[str, Spec] = {}
    for launches in plan.jobs:
        measuring |= found.add_job(launches, written)
    found.awaited = [*([] if on_cluster else found.ranks), *map(layout.block_path, in_blocks)]
    if purpose is Purpose.OVERVIEW:
        found.add_finished(plan.ledger.finished_jobs())
    results = Path(layout.RESULTS)
    reports = list(map(Path, (*layout.REPORTS, *found.tables(), *found.figures())))
    is_current = (
        not found.awaited
        and completion.is_current(plan.ledger.concluded())
        and receipts.hold(results, [Path(layout.MANIFEST), *reports])
    )
    if purpose is Purpose.RUN:
        receipts.claim(results, [Path(layout.MANIFEST), *reports])
        specs.set_damaged_aside(plan)
        specs.keep_settings(plan)
        specs.write(written | in_blocks | ({} if on_cluster else measuring), plan.steps)
        expander.memo.save()
        if not is_current:
            outcomes.withdraw()
        if config.is_gate:
            entrants = (each for contest in plan.ledger.terms.contests for each in contest.entrants)
            outcomes.note_unfinished({each.folder: each.attempt for each in entrants})
        if request.answer_file:
            records.write_json(request.answer_file, {"digest": found.draft["digest"]})
    content = specs.of_ledger(plan.ledger) | {"command": request.command, "output": layout.MANIFEST}
    if purpose is Purpose.RUN or not is_current:
        path = desk.write_anew("manifest", content)
        (found.finished if is_current else found.awaited).append(path)
    return found
