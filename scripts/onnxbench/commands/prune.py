"""`onnxbench prune`: the only thing that ever deletes a record."""

from __future__ import annotations

import contextlib
import datetime
from argparse import Namespace
from pathlib import Path

from onnxbench import records
from onnxbench.contracts.record import Record
from onnxbench.engine import lock
from onnxbench.process import streams
from onnxbench.runs import loader
from onnxbench.runs.run import Run
from onnxbench.store import layout

_SAMPLE = ("benchmark", "workload", "variant", "size", "implementation", "threads", "round")


def _sample(record: Record) -> str:
    return repr([*map(record.get, _SAMPLE), bool(record.get("stage"))])


def _classify(run: Run) -> tuple[list[Path], list[Path]]:
    """Records that another has replaced, and those that the last run merely did not use."""
    current = set(map(_sample, run.records.values()))
    reported_at = datetime.datetime.fromisoformat(run.manifest["created_at"]).timestamp() + 1
    superseded: list[Path] = []
    unused: list[Path] = []
    for path in sorted(Path(layout.RAW).rglob("*.json")):
        if str(path.relative_to(layout.RESULTS)) not in run.records:
            with contextlib.suppress(records.Damaged, IsADirectoryError):
                record = records.read_record(str(path))
                if record["started_at"] < reported_at:  # or it belongs to an unfinished run
                    is_replaced = _sample(record) in current
                    (superseded if is_replaced else unused).append(path)
    return superseded, unused


def main(arguments: Namespace) -> int:
    run = loader.read(arguments.directory / layout.RESULTS).run
    with contextlib.chdir(arguments.directory):
        if arguments.remove:
            lock.acquire(migrate=False)
        with loader.blaming(arguments.directory / layout.RESULTS):
            superseded, unused = _classify(run)
        chosen = superseded + unused * arguments.unused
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
