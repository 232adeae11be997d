"""The benchmarks that a run has finished so far: shown early, or reported after Ctrl-C."""

from __future__ import annotations

from pathlib import Path

from onnxbench import catalogue, records
from onnxbench.analysis import titles, wording
from onnxbench.engine import lock, reporting
from onnxbench.plan import completion, specs
from onnxbench.report import terminal
from onnxbench.report.summary import Summary
from onnxbench.runs.run import Run
from onnxbench.sampling.ledger import Ledger
from onnxbench.store import layout, receipts


def show(ledger: Ledger) -> None:
    finished = ledger.of_finished()
    draft = finished.concluded()
    if draft["benchmarks"]:
        taken = {p: records.read_record(f"{layout.RESULTS}/{p}") for p in records.listed(draft)}
        run = Run(completion.complete(finished, ""), taken)
        to_come = [name for name in ledger.draft["benchmarks"] if name not in draft["benchmarks"]]
        terminal.show_early(catalogue.summary(run, own_code=True), to_come)


def report(digest: str) -> Summary | None:
    """Write the reports of what the interrupted plan with this digest has finished, if anything.

    A gate gets none, since a part of it has no outcome.
    """
    spec = records.read_json(layout.spec_path("manifest"))
    if spec["draft"]["digest"] != digest or spec["draft"]["gate"]:
        return None
    lock.acquire()
    whole = specs.reopened_ledger(spec)
    finished = whole.of_finished()
    if not finished.draft["benchmarks"]:
        return None
    manifest = completion.complete(finished, spec["command"])
    if lacking := [
        name for name in whole.draft["benchmarks"] if name not in manifest["benchmarks"]
    ]:
        names = wording.listing(map(titles.quoted, lacking))
        said = f"The run was interrupted before it had finished {names}."
        manifest["warnings"] = [*manifest["warnings"], f"{said} Run the same command to continue."]
    records.write_json(layout.MANIFEST, manifest)
    folder = Path(layout.RESULTS)
    receipts.note(folder, Path(layout.MANIFEST))
    summary = reporting.of_folder(folder)
    reporting.write_all(summary, folder)
    return summary
