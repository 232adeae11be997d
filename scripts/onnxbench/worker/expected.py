"""A preparation step: run the reference on every request of a dataset, and store its outputs."""

from __future__ import annotations

import os
import shutil

from onnxbench.worker import close_calls, reference, streams
from onnxbench.worker.sample import Failure, Sample

_SPARE_BYTES = 2**28


def measure(sample: Sample) -> None:
    described = sample.case["reference"]
    folder, names = described["folder"], [o["name"] for o in described["signature"]["outputs"]]
    sample.import_library()
    session, _ = sample.open()
    sample.note(opened=True)
    with (
        streams.Reader(f"{folder}/requests") as reader,
        streams.Writer(f"{folder}/expected") as out,
    ):
        needed = os.path.getsize(f"{folder}/outputs.bin") * len(reader)
        if 2 * needed + _SPARE_BYTES > (free := shutil.disk_usage(folder).free):
            sample.send(
                "error",
                f"the outputs of the dataset need about {2 * needed / 2**20:,.0f} MiB of disk "
                f"space, but {free / 2**20:,.0f} MiB are free. Give fewer requests.",
            )
            return
        for request in reader:
            sample.send("progress")
            try:
                outputs = reference.run(sample, session, request["feeds"])
                decided = reference.near_ties(sample, session, request["feeds"], outputs)
            except Failure:
                sample.note(request=request["name"])
                raise
            scores = [outputs[names.index(name)] for name in sample.point.sorted_outputs]
            close_calls.note_ties(decided, scores)
            out.add({"outputs": outputs, "decided": decided})
    sample.note(stored={"expected": True})
