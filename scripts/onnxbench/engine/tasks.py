"""What the rules run, other than a sample: `boot.py engine.tasks TASK [KEY]`."""

from __future__ import annotations

import json
import os
import shutil
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from onnxbench import records
from onnxbench.contracts.case import Case
from onnxbench.engine import rendered
from onnxbench.errors import Refused
from onnxbench.measure import host, reads, unchanged
from onnxbench.measure.outcome import JobError
from onnxbench.measure.process import Abandoned
from onnxbench.process import garbage, lifetime, modules, streams
from onnxbench.store import digests, layout, outcomes, pseudonyms, receipts, watch

_REPORTS = ("summary", "workbook", "table", "figure", "page")


def _sync(folder: Path) -> dict[str, int]:
    """Flush what was written, or its write-back would run beside a sample. Returns the sizes."""
    sizes = {}
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())
            sizes[str(path.relative_to(folder))] = path.stat().st_size
    return sizes


def _check_sources(spec: records.Json) -> None:
    """Of a step, and of the steps below it."""
    unchanged.require(spec.get("watched", ()))
    for output in spec.get("needs", ()):
        _check_sources(records.read_json(layout.spec_path(output.split("/")[-2])))


def _make_step(spec: records.Json) -> records.Json:
    """With what the user's `reference` read for it, and for the steps below it."""
    seen, folder = reads.Seen(is_shared=False), Path(spec["folder"])
    for is_last in (False, True):
        started_at, seen.is_sure = time.time(), True
        made: records.Json = {**modules.load(spec["maker"], "maker").make(spec)}
        notes, found = made.pop("notes", {}), unchanged.reads_of_steps(spec["needs"])
        if spec.get("reach"):
            found[folder.name] = unchanged.reads_of(seen, notes, cast(Case, spec), started_at)
        if seen.is_sure or is_last:
            break
        shutil.rmtree(folder)
        folder.mkdir()
    made |= {"reads": found, "node": host.node()} if found else {}
    return {**made, "files": _sync(folder)}


def _make(task: str, spec: records.Json) -> Mapping[str, object]:
    """Fill the folder of an environment or a step."""
    folder, started_at = Path(spec["folder"]), time.time()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    made: Mapping[str, object]
    if task == "environment":
        from onnxbench.libraries import installing

        made = installing.build(cast(installing.Order, spec))
    else:
        try:
            made = _make_step(spec)
        finally:  # a swapped file is also the better explanation of an error
            _check_sources(spec)
        made = json.loads(json.dumps(made))
        files_digest = digests.of_model(watch.sealed_files(spec["output"], made))
        made = {**made, "seal": watch.seal(made, files_digest)}
    with open(layout.JOB_SPANS, "a") as file:
        file.write(f"{host.node()} {started_at} {time.time()}\n")
    return made


def _take_block(spec: records.Json) -> None:
    from onnxbench.plan import specs
    from onnxbench.sampling import driver

    ledger = specs.reopened_ledger(records.read_json(layout.spec_path("manifest")))
    run_id, job = ledger.terms.run_id, spec["output"]
    driver.finish([ledger.stage(index) for index in spec["contests"]], run_id, job)
    if spec["run_off"]:
        driver.finish(ledger.run_off_stages(), run_id, job)
    if spec["shows"]:
        from onnxbench.engine import partial_run

        partial_run.show(ledger)


def _require_pass(receipt: str) -> None:
    from onnxbench.engine import reporting
    from onnxbench.report import prose

    outcome = reporting.of_folder(Path(layout.RESULTS)).gate
    if outcome and outcome.status:
        raise JobError(prose.gate_outcome(outcome))
    records.write_json(receipt, {})


def run(task: str, key: str) -> None:
    if task == "gate":
        _require_pass(key)
        return
    if task == "render":
        from onnxbench.engine import reporting

        reporting.render(reporting.of_folder(Path(layout.RESULTS)), int(key))
        return
    if rendered.publish(task, key):
        return
    if task in _REPORTS:
        from onnxbench.engine import reporting

        folder = Path(layout.RESULTS)
        summary = reporting.of_folder(folder)
        reporting.write(task, summary, folder, key)
        if task == "summary":
            outcomes.note_finished(bool(summary.gate and not summary.gate.is_undecided))
        return
    spec = records.read_json(layout.spec_path(key))
    made: Mapping[str, object]
    if task == "manifest":
        from onnxbench.plan import completion, specs

        made = completion.complete(specs.reopened_ledger(spec), spec["command"])
    elif task == "block":
        pseudonyms.remember_node()
        _take_block(spec)
        made = {"node": host.node()}
    else:
        made = _make(task, spec)
    records.write_json(spec["output"], made)
    if task == "manifest":
        receipts.note(Path(layout.RESULTS), Path(layout.MANIFEST))


def main(arguments: list[str]) -> int:
    garbage.relax()
    lifetime.end_with_parent()
    task, key = [*arguments, ""][:2]
    try:
        run(task, key)
    except (KeyboardInterrupt, Abandoned):
        records.write_bytes(layout.INTERRUPTION, b"")
        return 130
    except Refused as refusal:
        print(f"onnxbench: {streams.plain(str(refusal))}", file=sys.stderr)
        Path(layout.REFUSAL).touch()
        return 1
    except (JobError, OSError, MemoryError) as error:
        print(f"onnxbench: {task} {key} failed: {error or 'out of memory'}", file=sys.stderr)
        return 1
    return 0
