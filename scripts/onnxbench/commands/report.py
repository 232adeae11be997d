"""`onnxbench report`: every table and figure from an archive or a folder, with no measuring."""

from __future__ import annotations

import contextlib
import time
from argparse import Namespace
from pathlib import Path

from onnxbench import catalogue
from onnxbench.engine import lock, reporting
from onnxbench.errors import Refused
from onnxbench.report import json_summary, terminal
from onnxbench.runs import loader
from onnxbench.store import layout


def main(arguments: Namespace) -> int:
    source, folder = loader.read(arguments.source), arguments.directory / layout.RESULTS
    with loader.blaming(arguments.source):
        if source.contradicts(folder):
            raise Refused(f"{folder} holds another run. Give an empty folder with --directory.")
        summary = catalogue.summary(source.run)
        json_summary.document(summary)  # a fault shows before anything is written
    arguments.directory.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(arguments.directory), loader.blaming(arguments.source):
        lock.acquire()
        for member, content in source.contents.items():
            if not (path := Path(layout.RESULTS, member)).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                partial = Path(layout.STATE, "unpacking")
                partial.write_bytes(content)
                partial.replace(path)
        reporting.everything(summary, Path(layout.RESULTS))
        terminal.show(summary, str(folder), time.time())
    return 0
