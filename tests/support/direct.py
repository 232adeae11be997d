"""Plan and measure in the working folder, with real workers but without Snakemake's start-up."""

import os
from pathlib import Path

from onnxbench import catalogue, records
from onnxbench.analysis.summary import summarize
from onnxbench.engine import tasks
from onnxbench.measure import launcher
from onnxbench.plan import blocks as plan_blocks
from onnxbench.plan import completion, jobs, manifest, specs
from onnxbench.plan.cases import Expander
from onnxbench.resolver import resolved
from onnxbench.resolver.layers import Layer
from onnxbench.runs import sources
from onnxbench.sampling import driver
from onnxbench.store import layout
from onnxbench.store.memo import Memo

SMALL = {"preset": "smoke", "samples": 1, "floor": False, "control": False}


def resolve(raw):
    return resolved.load([], Layer("test.yaml", raw, Path.cwd()))


def plan(raw):
    os.makedirs(layout.STATE, exist_ok=True)
    memo = Memo()
    expander = Expander(
        raw if isinstance(raw, resolved.Config) else resolve(raw), memo, on_cluster=False
    )
    made = jobs.make(expander)
    memo.save()
    return expander, made


class Measured:
    def __init__(self, source):
        self.source, benchmarks = source, catalogue.of_run(source.manifest, own_code=True)
        self.summary = summarize(source.manifest, source.records, benchmarks)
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
    drafted = manifest.draft(expander, made)
    settling = plan_blocks.of(made, expander.config, drafted, on_cluster=False)
    specs.prepare(made, specs.of_jobs(made, 60))
    for step in made.steps:
        tasks.run("step", step.key)
    for slot in made.missing:
        launcher.take_sample(slot.path)
    for spec in settling.values():
        driver.run(spec.content)
    records.write_json(layout.MANIFEST, completion.complete(drafted, "onnxbench run"))
    return Measured(sources.read(Path()))
