"""`onnxbench archive`: a run as one file."""

from __future__ import annotations

from argparse import Namespace

from onnxbench.errors import Refused
from onnxbench.process import streams
from onnxbench.runs import archive, loader


def main(arguments: Namespace) -> int:
    if arguments.file.exists():
        raise Refused(f"{arguments.file} exists already. Give another name, or delete it first.")
    source = loader.read(arguments.directory)
    arguments.file.parent.mkdir(parents=True, exist_ok=True)
    with loader.blaming(arguments.directory):
        archive.write(source, arguments.file)
    print(streams.plain(f"Wrote {len(source.run.records):,} records to {arguments.file}"))
    return 0
