"""`onnxbench report`: every table and figure from an archive or a folder, with no measuring."""

from __future__ import annotations

import contextlib
import time
from argparse import Namespace
from pathlib import Path

from onnxbench import catalogue, records
from onnxbench.engine import lock, reporting
from onnxbench.errors import Refused
from onnxbench.report import json_summary, terminal
from onnxbench.runs import loader
from onnxbench.store import layout, receipts, work_folder


def main(arguments: Namespace) -> int:
    source, folder = loader.read(arguments.source), arguments.directory / layout.RESULTS
    with loader.blaming(arguments.source):
        if source.contradicts(folder):
            raise Refused(f"{folder} holds another run. Give an empty folder with --directory.")
        summary = catalogue.summary(source.run)
        json_summary.document(summary)  # a fault shows before anything is written
    work_folder.require_writable(arguments.directory)
    with contextlib.chdir(arguments.directory), loader.blaming(arguments.source):
        lock.acquire()
        receipts.claim(Path(layout.RESULTS), [Path(layout.MANIFEST)])
        for member, content in source.contents.items():
            if not (path := Path(layout.RESULTS, member)).exists():
                records.write_bytes(path, content)
        receipts.note(Path(layout.RESULTS), Path(layout.MANIFEST))
        reporting.everything(summary, Path(layout.RESULTS))
        terminal.show(summary, str(folder), time.time())
    return 0
