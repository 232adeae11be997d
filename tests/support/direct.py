"""Plan and measure in the working folder, with real workers but without Snakemake's start-up."""

import functools
import json
import os
import sys
from pathlib import Path
from unittest import mock

from onnxbench import catalogue, records
from onnxbench.engine import tasks
from onnxbench.libraries import probing
from onnxbench.measure import launcher
from onnxbench.plan import blocks, jobs, specs
from onnxbench.plan.cases import Expander
from onnxbench.plan.workloads import NotInspected
from onnxbench.report import json_summary
from onnxbench.resolver import resolved
from onnxbench.resolver.layers import Layer
from onnxbench.runs import loader
from onnxbench.store import digests, layout, syntax
from onnxbench.store.memo import Memo
from support import figures
from support.project import ROOT, without_means

SMALL = {"preset": "smoke", "samples": 1, "floor": False, "control": False}


_INSTALLED = (f"{ROOT}/scripts/", f"{ROOT}/tests/", f"{sys.prefix}/")
"""No test changes these, so what follows from them is worked out once for all working folders."""
_ask, _replies = probing.ask, {}


def _once_if_installed(read):
    cached = functools.cache(read)
    return lambda path: (cached if str(path).startswith(_INSTALLED) else read)(path)


def _ask_once(python, question):
    search = os.environ.get("PYTHONPATH", "")
    files = [name for name in question["adapters"] if name.endswith(".py")]
    is_fixed = all(p.startswith(_INSTALLED) for p in (*files, *search.split(os.pathsep)) if p)
    if python or len(question) > 1 or not is_fixed:
        return _ask(python, question)
    if (key := (search, *question["adapters"])) not in _replies:
        _replies[key] = _ask(python, question)
    return _replies[key]


syntax.read, digests.of_file = map(_once_if_installed, (syntax.read, digests.of_file))


def resolve(raw):
    return resolved.load([], Layer("test.yaml", raw, Path.cwd()))


def _run_steps(steps, written):
    specs.write(written, steps)
    for step in steps:
        tasks.run("step", step.key)


@mock.patch.object(probing, "ask", _ask_once)
def plan(raw):
    os.makedirs(layout.STATE, exist_ok=True)
    memo = Memo()
    config = raw if isinstance(raw, resolved.Config) else resolve(raw)
    expander = Expander(config, memo, on_cluster=False)
    while True:
        try:
            made = jobs.make(expander)
        except NotInspected as pending:
            _run_steps(jobs.undone([pending.step], memo), specs.of_steps([pending.step], 60))
            expander.inspections[pending.step.key] = pending.step
        else:
            memo.save()
            return expander, made


def missing(made):
    """The samples that a plan is sure to take, in the order of running."""
    return [slot for launch in made.launches for slot in launch]


def take(slot):
    launcher.take_all([[slot]], slot["path"])


class Measured:
    def __init__(self, source):
        self.source, self.typed = source, catalogue.summary(source.run, own_code=True)
        self.summary = json.loads(json.dumps(json_summary.document(self.typed)))
        self.records = list(source.run.records.values())

    def rows(self, **wanted):
        return without_means([r for r in self.summary["rows"] if wanted.items() <= r.items()])

    def row(self, **wanted):
        (row,) = self.rows(**wanted)
        return row

    def failures(self):
        return self.summary["failures"]

    def figure(self, name):
        return figures.drawn(self.typed, name)


def measure(**raw):
    _, made = plan({**SMALL, **raw})
    settling = blocks.of(made, on_cluster=False)
    specs.set_damaged_aside(made)
    specs.keep_settings(made)
    _run_steps(made.steps, specs.of_plan(made, 60) | settling)
    content = specs.of_ledger(made.ledger) | {"command": "onnxbench run", "output": layout.MANIFEST}
    records.write_json(layout.spec_path("manifest"), content)
    for launches in made.jobs:
        launcher.take_all(launches, launches[-1][-1]["path"])
    for key in settling:
        tasks.run("block", key)
    tasks.run("manifest", "manifest")
    return Measured(loader.read(Path()))
