"""`onnxbench prune`: the only thing that ever deletes a record."""

from __future__ import annotations

import contextlib
import datetime
from argparse import Namespace
from pathlib import Path

from onnxbench import records
from onnxbench.contracts.record import Record
from onnxbench.engine import lock
from onnxbench.errors import Refused
from onnxbench.process import streams
from onnxbench.runs import loader
from onnxbench.runs.run import Run
from onnxbench.store import layout


def _sample(record: Record) -> str:
    """Identify a sample by its round and its fingerprint, which stands for all of its work."""
    work = record["fingerprint"], record.get("loaded")
    return repr([*work, record["round"], bool(record.get("stage"))])


def _has_figures(record: Record) -> set[str]:
    return {name for name, entry in record["metrics"].items() if entry["status"] == "ok"}


def _classify(run: Run) -> tuple[list[Path], list[Path]]:
    """Return the records that a newer one of the same work replaced, and the other unused ones."""
    current = {_sample(record): record for record in run.records.values()}
    reported_at = datetime.datetime.fromisoformat(run.manifest["created_at"]).timestamp() + 1
    superseded: list[Path] = []
    unused: list[Path] = []
    for path in sorted(Path(layout.RAW).glob(f"*/*/*/{layout.RECORD_PATTERN}")):
        if str(path.relative_to(layout.RESULTS)) in run.records or not path.is_file():
            continue
        with contextlib.suppress(records.Damaged, Refused):
            record = records.read_record(str(path))
            # A later one belongs to an unfinished run, and one in another place is a user's copy.
            if record["started_at"] < reported_at and _is_in_its_place(path, record):
                other = current.get(_sample(record))
                is_replaced = other and _has_figures(other) >= _has_figures(record)
                (superseded if is_replaced else unused).append(path)
    return superseded, unused


def _is_in_its_place(path: Path, record: Record) -> bool:
    place = record.get("stage", ""), record["attempt"], record["round"], record["retry"]
    is_named_so = str(path) == layout.record_path(str(path.parent), *place)
    return is_named_so and path.parent.name.endswith(record["fingerprint"])


def main(arguments: Namespace) -> int:
    run = loader.read(arguments.directory / layout.RESULTS).run
    with contextlib.chdir(arguments.directory):
        if arguments.remove:
            lock.acquire(for_reports=False)
        with loader.blaming(arguments.directory / layout.RESULTS):
            superseded, unused = _classify(run)
        chosen = superseded + unused if arguments.unused else superseded
        for path in chosen:
            print(streams.plain(str(arguments.directory / path)))
            if arguments.remove:
                path.unlink()
                with contextlib.suppress(OSError):
                    path.parent.rmdir()
    kind = "superseded or unused" if arguments.unused else "superseded"
    print(
        f"{len(chosen):,} {kind} records"
        + (" removed." if arguments.remove else "; --remove deletes them.")
    )
    if unused and not arguments.unused:
        print(
            f"{len(unused):,} more belong to cases that the last run left out; --unused adds them."
        )
    return 0
