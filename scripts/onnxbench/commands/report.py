"""`onnxbench report`: every table and figure from an archive or a folder, with no measuring."""

from __future__ import annotations

import contextlib
from argparse import Namespace
from pathlib import Path

from onnxbench import records
from onnxbench.engine import lock, reporting
from onnxbench.errors import Refused
from onnxbench.report import terminal
from onnxbench.runs import sources
from onnxbench.store import layout


def main(arguments: Namespace) -> int:
    source, folder = sources.read(arguments.source), arguments.directory / layout.RESULTS
    with sources.blaming(arguments.source):
        if source.contradicts(folder):
            raise Refused(f"{folder} holds another run. Give an empty folder with --directory.")
        reporting.summary_of(source)  # before anything is written
    arguments.directory.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(arguments.directory), sources.blaming(arguments.source):
        lock.acquire()
        for member, content in source.contents.items():
            if not (path := Path(layout.RESULTS, member)).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                partial = Path(layout.STATE, "unpacking")
                partial.write_bytes(content)
                partial.replace(path)
        reporting.everything(Path(layout.RESULTS))
        terminal.show(records.read_json(layout.SUMMARY), str(folder))
    return 0
