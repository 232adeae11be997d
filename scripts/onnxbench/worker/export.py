"""A preparation step: have a library write a model of its own."""

from __future__ import annotations

from onnxbench.worker.sample import Sample


def measure(sample: Sample) -> None:
    sample.import_library()
    with sample.library("export"):
        sample.adapter.export_model(sample.path)
