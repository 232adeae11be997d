"""`onnxbench archive`: a run as one file."""

from __future__ import annotations

from argparse import Namespace

from onnxbench.errors import Refused
from onnxbench.process import streams
from onnxbench.runs import sources


def main(arguments: Namespace) -> int:
    if arguments.file.exists():
        raise Refused(f"{arguments.file} exists already. Give another name, or delete it first.")
    source = sources.read(arguments.directory)
    arguments.file.parent.mkdir(parents=True, exist_ok=True)
    with sources.blaming(arguments.directory):
        sources.write_archive(source, arguments.file)
    print(streams.plain(f"Wrote {len(source.records):,} records to {arguments.file}"))
    return 0
