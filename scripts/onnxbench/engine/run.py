"""One start of the workflow. The rules ask it for their inputs, priorities and resources."""

from __future__ import annotations

import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.logging import logger

from onnxbench import layout, lifetime, records
from onnxbench.engine import lock, pacing, request
from onnxbench.engine.progress import Progress
from onnxbench.errors import Refused
from onnxbench.measure.process import BOOT
from onnxbench.measure.variables import NO_TELEMETRY
from onnxbench.plan import jobs, manifest
from onnxbench.plan.cases import Expander
from onnxbench.plan.memo import Memo
from onnxbench.records import Json
from onnxbench.report import pages

MACHINE = 100
"""The resource `machine`: a sample takes all of it, any other job 1."""


@contextmanager
def _refusing() -> Iterator[None]:
    """Snakemake would wrap an exception in a traceback, and exit with 1."""
    try:
        yield
    except (Refused, OSError) as error:
        print(f"onnxbench: {error}", file=sys.stderr, flush=True)
        os._exit(2)


def _write_anew(key: str, spec: Json) -> str:
    """With the time in it, since Snakemake ignores a newer input whose checksum it knows."""
    records.write_json(layout.spec_path(key), {**spec, "written_at": time.time()})
    return layout.spec_path(key)


class Run:
    def __init__(self, workflow: Any, config: Json) -> None:
        os.environ.update(NO_TELEMETRY)
        self.workflow = workflow
        self.cores = workflow.resource_settings.cores or 1  # `--report` is given none
        self.specs: dict[str, Json] = {}
        self.ranks: dict[str, int] = {}
        self.pending: Counter[str] = Counter()
        self.to_build: list[str] | None = None
        self.manifest: Json = {}
        self.manifest_needs: list[Any] = []
        self.progress = Progress(lambda: self.pending)
        workflow.register_resource("machine", MACHINE)
        if workflow.is_main_process:  # a job on a cluster reads its spec, and plans nothing
            with _refusing():
                self.request = request.read(workflow, config)
                if self.request.answer_file:
                    lifetime.end_with_parent()
                lock.acquire()
                self.memo = Memo()

    @cached_property
    def on_cluster(self) -> bool:
        """Known once the DAG is being built. A dry run hides its executor, but not its settings."""
        workflow = self.workflow
        if workflow.dryrun and workflow.resource_settings.nodes is not None:
            return bool(workflow.execution_settings.use_threads)
        return bool(workflow.non_local_exec)

    @cached_property
    def expander(self) -> Expander:
        return Expander(self.request.config, self.memo, self.on_cluster)

    def _environments(self) -> list[str]:
        """Those that are not there yet, or that failed last time."""
        if self.to_build is None:
            found = map(self.expander.implementations.environment, self.expander.needed())
            wanted = {e.key: e for e in found if e and not e.obstacle and e.problem()}
            for key, environment in wanted.items():
                if os.path.exists(environment.status_file):
                    os.remove(environment.status_file)
                spec = {**environment.spec(), "output": environment.status_file}
                _write_anew(key, spec)
            self.to_build = list(wanted)
        return self.to_build

    def _plan(self, checkpoint: Any) -> None:
        """Fingerprints need the environments, so planning waits for the checkpoint."""
        if self.manifest:
            return
        has_run = all(map(os.path.exists, (layout.MANIFEST, layout.SUMMARY)))
        if self.workflow.executor_plugin is None and has_run:
            # `--report`, `--dag` and the like: the last run is meant, whatever its config was.
            self.manifest = records.read_json(layout.MANIFEST)
            return
        with _refusing():
            keys = self._environments()
        for key in keys:
            checkpoint.get(key=key)
        with _refusing():
            self._make_jobs(jobs.make(self.expander, self.memo))
            self.memo.save()

    def _make_jobs(self, plan: jobs.Plan) -> None:
        timeout_s = self.request.config["timeout_s"]
        self.specs = jobs.write_specs(plan, timeout_s)
        self.ranks = {slot.path: rank for rank, slot in enumerate(plan.missing)}
        self.pending = Counter(slot.case.key for slot in plan.missing)
        self.manifest_needs = list(self.ranks)
        if self.on_cluster:
            blocks = jobs.write_blocks(plan, timeout_s)
            self.manifest_needs = [block["output"] for block in blocks.values()]
        self.manifest = manifest.draft(self.expander, plan)
        spec = {"manifest": self.manifest, "command": self.request.command}
        path = _write_anew("manifest", {**spec, "output": layout.MANIFEST})
        is_current = not plan.missing and manifest.is_current(self.manifest)
        if not is_current and not self.workflow.dryrun:
            # Left in place, it would pass for finished if anything kept its rule from running.
            for stale in (layout.MANIFEST, layout.SUMMARY):
                Path(stale).unlink(missing_ok=True)
        self.manifest_needs.append(ancient(path) if is_current else path)
        if self.request.answer_file and not self.workflow.dryrun:
            records.write_json(self.request.answer_file, {"digest": self.manifest["digest"]})

    def samples(self, checkpoint: Any) -> Callable[[Any], list[Any]]:
        """Only missing records are jobs, so that no trigger can make Snakemake delete one."""

        def needs(_: Any) -> list[Any]:
            self._plan(checkpoint)
            return self.manifest_needs

        return needs

    def figures(self, checkpoint: Any) -> Callable[[Any], list[str]]:
        def paths(_: Any) -> list[str]:
            self._plan(checkpoint)
            return [f"{layout.FIGURES}/{name}.png" for name in pages.of(self.manifest)]

        return paths

    # Commands are functions, since Snakemake would take braces in a path for wildcards.
    def task(self, _: Any) -> str:
        return shlex.join([sys.executable, BOOT, "tasks"])

    def launcher(self, _: Any) -> str:
        return shlex.join([sys.executable, "-I", "-S", BOOT, "measure.launcher"])

    def caption(self, wildcards: Any) -> str:
        return pages.caption(wildcards.benchmark)

    def spec(self, wildcards: Any) -> Json:
        key = wildcards.get("case") or wildcards.key
        if key not in self.specs:
            self.specs[key] = records.read_json(layout.spec_path(key))
        return self.specs[key]

    def needs(self, wildcards: Any) -> list[Any]:
        """Identity is in the path, so a file's age means nothing."""
        return [ancient(path) for path in self.spec(wildcards)["needs"]]

    def mem_mb(self, wildcards: Any) -> int:
        return int(self.spec(wildcards)["mem_mb"])

    def runtime(self, wildcards: Any) -> int:
        return int(self.spec(wildcards)["runtime"])

    def slurm_extra(self, wildcards: Any) -> str:
        node = self.spec(wildcards)["node"]
        return "--exclusive" + (f" --nodelist={node}" if node else "")

    def priority(self, wildcards: Any) -> int:
        path = f"{layout.RAW}/{wildcards.place}/{wildcards.case}/{wildcards.sample}.json"
        return jobs.MAX_JOBS - self.ranks.get(path, 0)

    def start(self) -> None:
        """For `onstart:`."""
        if not self.workflow.is_main_process or self.on_cluster:
            return
        pacing.pace(self.workflow, lambda job: self.ranks.get(next(iter(job.output), "")))
        settings = self.workflow.output_settings
        if not (settings.verbose or settings.printshellcmds):
            logger.addFilter(self.progress)

    def finish(self) -> None:
        """For `onsuccess:`. `onnxbench run` prints the table itself, even if no job ran."""
        self.progress.close_line()
        if self.workflow.is_main_process and not self.request.answer_file and self.manifest:
            from onnxbench.report import terminal

            if os.path.exists(layout.SUMMARY):
                terminal.show(records.read_json(layout.SUMMARY))
