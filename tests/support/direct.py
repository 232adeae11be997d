"""Plan and measure in the working folder, with real workers but without Snakemake's start-up."""

import os
from pathlib import Path

from onnxbench import layout, records, tasks
from onnxbench.analysis.summary import summarize
from onnxbench.config import layers as config
from onnxbench.measure import launcher
from onnxbench.plan import jobs, manifest
from onnxbench.plan.cases import Expander
from onnxbench.plan.memo import Memo
from onnxbench.report import sources

SMALL = {"preset": "smoke", "samples": 1, "floor": False, "control": False}


def resolve(raw):
    return config.load([], config.layer(raw, "test.yaml", Path.cwd()))


def plan(raw):
    os.makedirs(layout.STATE, exist_ok=True)
    memo = Memo()
    expander = Expander(
        raw if isinstance(raw, config.Config) else resolve(raw), memo, on_cluster=False
    )
    made = jobs.make(expander, memo)
    memo.save()
    return expander, made


class Measured:
    def __init__(self, source):
        self.summary = summarize(source.manifest, source.records)
        self.records = list(source.records.values())

    def rows(self, **wanted):
        return [row for row in self.summary["rows"] if wanted.items() <= row.items()]

    def row(self, **wanted):
        (row,) = self.rows(**wanted)
        return row

    def failures(self):
        return self.summary["failures"]


def measure(**raw):
    expander, made = plan({**SMALL, **raw})
    jobs.write_specs(made, 60)
    for step in made.steps:
        tasks.run("reference" if step.output.startswith(layout.REFERENCES) else "model", step.key)
    for slot in made.missing:
        launcher.take_sample(slot.path)
    spec = {"manifest": manifest.draft(expander, made), "command": "onnxbench run"}
    records.write_json(layout.MANIFEST, manifest.complete(spec))
    return Measured(sources.read(Path()))
