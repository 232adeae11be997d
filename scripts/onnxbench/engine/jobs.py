"""The plan in Snakemake's terms: which files each job needs, for a run or for a look."""

from __future__ import annotations

import contextlib
import os
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from onnxbench import catalogue, records
from onnxbench.contracts.manifest import Draft
from onnxbench.definition import AnyDefinition
from onnxbench.engine.internals import Purpose
from onnxbench.engine.request import Request
from onnxbench.errors import Refused
from onnxbench.plan import blocks, completion, jobs, manifest, specs
from onnxbench.plan.cases import Expander
from onnxbench.plan.specs import Job, Spec
from onnxbench.sampling import open_ended
from onnxbench.store import layout, receipts


@dataclass
class Jobs:
    draft: Draft
    benchmarks: Mapping[str, AnyDefinition]
    by_key: dict[str, Job] = field(default_factory=dict)
    """A step's, a case's or a block's."""
    ranks: dict[str, int] = field(default_factory=dict)
    """The place of each missing record in the order of running."""
    pending: Counter[str] = field(default_factory=Counter)
    """How many samples each case lacks."""
    awaited: list[str] = field(default_factory=list)
    """The files whose making makes the manifest out of date."""
    finished: list[str] = field(default_factory=list)
    """Those that the manifest rests on, whatever their age."""

    def figures(self) -> dict[str, str]:
        """The benchmark of each figure, by the figure's path."""
        return {
            f"{layout.FIGURES}/{figure}.png": name
            for name in self.draft["benchmarks"]
            for figure in self.benchmarks[name].all_figure_names(self.draft)
        }

    def tables(self) -> list[str]:
        each = (self.benchmarks[name].table_names(self.draft) for name in self.draft["benchmarks"])
        return [f"{layout.RESULTS}/{table}.csv" for tables in each for table in tables]

    def add_finished(self) -> None:
        """Show the jobs that made the records, models and references which are there."""
        for output, needs in self.draft.get("steps", {}).items():
            self.by_key.setdefault(output.split("/")[-2], Job(tuple(needs)))
        for case in (case for each in self.draft["comparisons"] for case in each["cases"]):
            for path in (f"{layout.RESULTS}/{path}" for path in case["records"]):
                if os.path.exists(path):
                    self.by_key.setdefault(path.split("/")[-2], Job(tuple(case.get("needs", ()))))
                    self.finished.append(path)


class Desk:
    """Where specs are written. A look has a folder of its own, so it leaves results/ alone."""

    def __init__(self, is_run: bool) -> None:
        self.temporary = None if is_run else tempfile.TemporaryDirectory(prefix="onnxbench-")

    def write_anew(self, key: str, content: Mapping[str, object]) -> str:
        """With the time in it, since Snakemake ignores a newer input whose checksum it knows."""
        path = f"{self.temporary.name}/{key}.json" if self.temporary else layout.spec_path(key)
        Spec(Job(), {**content, "written_at": time.time()}).write(path)
        return path


def of_last_run() -> Jobs | None:
    """For Snakemake's report, which shows what was run, whatever its config was."""
    with contextlib.suppress(OSError, records.Damaged):
        content = Path(layout.MANIFEST).read_bytes()
        draft: Draft = records.parse(content, layout.MANIFEST, ("comparisons", "benchmarks"))
        found = Jobs(draft, catalogue.of_run(draft, own_code=True))
        found.add_finished()
        return found
    return None


def _check_tables_are_ours(found: Jobs) -> None:
    for path in filter(os.path.exists, found.tables()):
        if not (os.path.exists(layout.MANIFEST) or receipts.has(Path(layout.RESULTS), Path(path))):
            raise Refused(
                f"{os.path.abspath(path)} does not come from onnxbench, and a run would overwrite "
                "it. Use another folder with --directory."
            )


def of_plan(
    request: Request,
    expander: Expander,
    desk: Desk,
    purpose: Purpose,
    on_cluster: bool,
    again: bool,
) -> Jobs:
    """Only missing records are a run's jobs, so that nothing can make Snakemake delete one."""
    config, plan = request.config, jobs.make(expander, again)
    found = Jobs(manifest.draft(expander, plan), config.benchmarks)
    written = specs.of_jobs(plan, config.top.timeout_s)
    in_blocks = blocks.of(plan, config, found.draft, on_cluster)
    found.by_key = {key: spec.job for key, spec in (written | in_blocks).items()}
    found.ranks = {slot.path: rank for rank, slot in enumerate(plan.missing)}
    found.pending = Counter(slot.case.key for slot in plan.missing)
    found.awaited = [*([] if on_cluster else found.ranks), *map(layout.block_path, in_blocks)]
    if purpose is Purpose.OVERVIEW:
        found.add_finished()
    results = Path(layout.RESULTS)
    is_current = (
        not found.awaited
        and completion.is_current(open_ended.concluded(found.draft, config.benchmarks))
        and receipts.hold(results)
    )
    if purpose is Purpose.RUN:
        _check_tables_are_ours(found)
        specs.prepare(plan, written | in_blocks)
        expander.memo.save()
        if not is_current:
            # Left in place, they would pass for finished if anything kept their rules from running.
            receipts.withdraw_outcome(results)
            for stale in (layout.MANIFEST, layout.SUMMARY):
                Path(stale).unlink(missing_ok=True)
        if request.answer_file:
            records.write_json(request.answer_file, {"digest": found.draft["digest"]})
    content = {"manifest": found.draft, "command": request.command, "output": layout.MANIFEST}
    if purpose is Purpose.RUN or not is_current:
        path = desk.write_anew("manifest", content)
        (found.finished if is_current else found.awaited).append(path)
    return found
