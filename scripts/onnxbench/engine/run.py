"""One start of the workflow. The rules ask it for their inputs, priorities and resources."""

from __future__ import annotations

import os
import shlex
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from snakemake.io import ancient
from snakemake.logging import logger

from onnxbench import files
from onnxbench.engine import VARIABLE, jobs, lock, reporting, request
from onnxbench.engine.internals import Purpose, Workflow
from onnxbench.engine.progress import JobProgress
from onnxbench.errors import Refused
from onnxbench.libraries import resolving
from onnxbench.libraries.environments import Environment
from onnxbench.measure import variables
from onnxbench.measure.process import BOOT
from onnxbench.measure.variables import NO_TELEMETRY
from onnxbench.plan import specs
from onnxbench.plan.cases import Expander
from onnxbench.plan.jobs import MAX_JOBS, undone
from onnxbench.plan.workloads import NotInspected
from onnxbench.process import lifetime, streams
from onnxbench.process.progress import Progress
from onnxbench.store import layout
from onnxbench.store.memo import Memo
from onnxbench.workloads.planned import Step

MACHINE = 100
"""The resource `machine`: a sample takes all of it, any other job 1."""
_MEASURING = ("measure", "measure_comparison", "settle")
_PREPARING = ("build_model", "materialize", "take_in_model", "reference", "inspect_model")
_UNPACED = (
    "onnxbench: pacing could not take hold in this version of Snakemake. Samples still run alone "
    "and in order, but Snakemake may use some CPU beside them. Use the pinned version."
)


class Start:
    def __init__(self, workflow: Any, config: object) -> None:
        os.environ.update(NO_TELEMETRY)
        streams.make_usable()
        self.workflow, self.given = Workflow(workflow), config
        self.started_at = time.time()
        self.cores = self.workflow.cores
        self.checkpoints: Any = None
        self.inspecting: dict[str, specs.Job] = {}
        """The jobs that must run before there can be a plan, by key."""
        self.awaited_step: Step | None = None
        self.planned: dict[Purpose, jobs.Jobs] = {}
        self.environment_specs: dict[str, str] = {}
        self.progress = JobProgress(self._pending, Progress())
        self.workflow.register_resource("machine", MACHINE)
        self.is_our_command = VARIABLE in os.environ
        if self.workflow.is_main_process and self.is_our_command:
            lifetime.end_with_parent()

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        """Snakemake would wrap an exception in a traceback, and exit with 1."""
        try:
            yield
        except (Refused, OSError) as error:
            print(f"onnxbench: {streams.plain(str(error))}", file=sys.stderr, flush=True)
            if self.workflow.purpose is Purpose.RUN:
                lock.withdraw_gate_outcome(is_gate=False)
            os._exit(2)
        except KeyboardInterrupt:
            os._exit(130)

    @cached_property
    def request(self) -> request.Invocation:
        return request.read(self.workflow, self.given)

    @cached_property
    def expander(self) -> Expander:
        """Only a run locks the folder and downloads models."""
        is_run, config = self.workflow.purpose is Purpose.RUN, self.request.config
        if is_run:
            lock.acquire()
            lock.withdraw_gate_outcome(config.is_gate)
            if notice := variables.notice_of_changes():
                print(f"onnxbench: {streams.plain(notice)}", file=sys.stderr, flush=True)
        return Expander(config, Memo(), self.workflow.on_cluster, download=is_run)

    @cached_property
    def desk(self) -> jobs.Desk:
        return jobs.Desk(self.workflow.purpose is Purpose.RUN)

    @cached_property
    def environments(self) -> list[Environment]:
        """The environments that the run uses and that can be built."""
        found = map(self.expander.implementations.environment, self.expander.needed())
        return list({each.key: each for each in found if each and not each.obstacle}.values())

    @cached_property
    def unbuilt(self) -> list[str]:
        """The keys of the environments that are missing, out of date, or failed last time."""
        is_run = self.workflow.purpose is Purpose.RUN
        if is_run:
            resolving.look_up(self.expander.implementations, self.expander.needed())
        for environment in (each for each in self.environments if each.problem()):
            if is_run and environment.looked_up()["failure"]:
                continue
            if is_run:
                Path(environment.status_file).unlink(missing_ok=True)
            spec = {**environment.spec(), "output": environment.status_file}
            self.environment_specs[environment.key] = self.desk.write_anew(environment.key, spec)
        return list(self.environment_specs)

    def waits_for(self, environment: Any, inspect_model: Any) -> None:
        """A run is planned only after these checkpoints, since it needs what they find."""
        self.checkpoints = SimpleNamespace(environment=environment, inspect_model=inspect_model)

    def _await(self, step: Step) -> None:
        """Have Snakemake run an inspection. Until it has, this raises its signal to wait."""
        if step.key not in self.inspecting:
            written = specs.of_steps([step], self.request.config.top.timeout_s)
            self.inspecting |= {key: spec.job for key, spec in written.items()}
            if self.workflow.purpose is Purpose.RUN:
                with self._refusing():
                    specs.write(written, undone([step], self.expander.memo))
        self.checkpoints.inspect_model.get(key=step.key)
        self.expander.inspections[step.key], self.awaited_step = step, None

    def _plan(self, purpose: Purpose) -> jobs.Jobs:
        on_cluster, again = self.workflow.on_cluster, self.workflow.forces(*_MEASURING, *_PREPARING)
        while True:
            if self.awaited_step:
                self._await(self.awaited_step)
            try:
                with self._refusing():
                    request, expander = self.request, self.expander
                    return jobs.of_plan(request, expander, self.desk, purpose, on_cluster, again)
            except NotInspected as pending:
                self.awaited_step = pending.step

    def _jobs(self) -> jobs.Jobs:
        purpose = self.workflow.purpose
        if purpose is Purpose.REPORT and purpose not in self.planned:
            with self._refusing():
                self.planned |= {purpose: last} if (last := jobs.of_last_run()) else {}
        if purpose in self.planned:
            return self.planned[purpose]
        with self._refusing():
            keys = self.unbuilt
        for key in keys if purpose in (Purpose.RUN, Purpose.DRY_RUN) else ():
            self.checkpoints.environment.get(key=key)
        found = self._plan(purpose)
        if purpose is Purpose.OVERVIEW:
            found.finished += [each.status_file for each in self.environments]
        return self.planned.setdefault(purpose, found)

    def _pending(self) -> Counter[str]:
        found = self.planned.get(Purpose.RUN)
        return found.pending if found else Counter()

    def _refuse(self, message: str) -> None:
        print(f"onnxbench: {streams.plain(message)}", file=sys.stderr, flush=True)
        os._exit(2)

    # The inputs of rules. What identifies a file is in its path, so its age means nothing.

    def environment_spec(self, wildcards: Any) -> list[str]:
        path = self.environment_specs.get(wildcards.key)
        return [path] if path else []

    def samples(self, _: Any) -> list[Any]:
        found = self._jobs()
        return [*map(ancient, found.finished), *found.awaited]

    def figures(self, _: Any) -> list[str]:
        return self._jobs().figures()

    def tables(self, _: Any) -> list[str]:
        return self._jobs().tables()

    def gate_receipt(self, _: Any) -> list[str]:
        """A workflow that imports ours gets no `onsuccess:`, so there a job must fail the run."""
        is_module = self.workflow.snakefile != files.WORKFLOW / "Snakefile"
        return (
            [f"{layout.STATE}/gate-passed.json"] if is_module and self._jobs().draft["gate"] else []
        )

    def _job(self, wildcards: Any) -> specs.Job:
        key = wildcards.get("key") or self._record(wildcards)
        if not self.workflow.is_main_process:
            return specs.read_job(key)
        return self.inspecting.get(key) or self._jobs().by_key.get(key, specs.Job())

    def needs(self, wildcards: Any) -> list[Any]:
        return [ancient(path) for path in self._job(wildcards).needs]

    def sample_needs(self, wildcards: Any) -> list[Any]:
        path, purpose = self._record(wildcards), self.workflow.purpose
        if purpose not in (Purpose.OVERVIEW, Purpose.REPORT) and not self._rank(path):
            if not os.path.exists(path):
                return self._needs_of_target(wildcards)
            if self.workflow.forces_anything or purpose is Purpose.OTHER:
                self._refuse(f"{path} is never overwritten. `--forcerun measure` measures again.")
            return []
        return self.needs(wildcards)

    def _needs_of_target(self, wildcards: Any) -> list[Any]:
        if (path := self._record(wildcards)) not in self._jobs().spec_of:
            self._refuse(
                f"{path} is no sample of this config. `snakemake -n` lists those that are."
            )
        return self.needs(wildcards)

    def _planned(self, path: str, paths: list[str], kind: str) -> list[str]:
        if path not in paths:
            self._refuse(
                f"this config makes no {path}. Its {kind} are: {', '.join(paths) or 'none'}. "
                "Choose other benchmarks with `--config run=NAME`."
            )
        return [layout.SUMMARY]

    def figure_needs(self, wildcards: Any) -> list[str]:
        path = f"{layout.FIGURES}/{wildcards.benchmark}{wildcards.page}.png"
        return self._planned(path, self.figures(None), "figures")

    def table_needs(self, wildcards: Any) -> list[str]:
        """Another workflow may have tables of its own in results/, which are none of ours."""
        path, tables = f"{layout.RESULTS}/{wildcards.name}.csv", self.tables(None)
        if path not in tables and self.workflow.snakefile != files.WORKFLOW / "Snakefile":
            return [f"{layout.STATE}/a-benchmark-that-makes-it"]
        return self._planned(path, [f"{layout.RESULTS}/summary.csv", *tables], "tables")

    # Commands are functions, since Snakemake would take braces in a path for wildcards.

    def task(self, _: Any) -> str:
        if self.workflow.purpose is Purpose.REPORT:  # it shows this, and would publish our paths
            return "python boot.py engine.tasks"
        return shlex.join([sys.executable, BOOT, "engine.tasks"])

    def launcher(self, _: Any) -> str:
        return shlex.join([sys.executable, "-I", "-S", BOOT, "measure.launcher"])

    def spec_key(self, wildcards: Any) -> str:
        """It makes no plan, so that naming a finished record as a target changes nothing."""
        found = self.planned.get(self.workflow.purpose)
        return found.spec_of.get(self._record(wildcards), "") if found else ""

    def message(self, wildcards: Any) -> str:
        return self._job(wildcards).message

    def caption(self, wildcards: Any) -> str:
        benchmark = self._jobs().benchmarks[wildcards.benchmark]
        return benchmark.caption or benchmark.question

    def mem_mb(self, wildcards: Any) -> int:
        return self._job(wildcards).mem_mb

    def node_mem_mb(self, wildcards: Any) -> int:
        """No plan knows a model's activations, so a job on SLURM gets all of its node's memory.

        That is `--mem 0`, which SLURM's executor leaves out, so sbatch reads it from a variable.
        """
        if not self.workflow.on_slurm:
            return self.mem_mb(wildcards)
        os.environ["SBATCH_MEM_PER_NODE"] = "0"
        return 0

    def runtime(self, wildcards: Any) -> int:
        return self._job(wildcards).runtime

    def slurm_extra(self, wildcards: Any) -> str:
        node = self._job(wildcards).node
        return "--exclusive" + (f" --nodelist={node}" if node else "")

    def _record(self, wildcards: Any) -> str:
        return f"{layout.RAW}/{wildcards.place}/{wildcards.case}/{wildcards.sample}.json"

    def _rank(self, path: str) -> int | None:
        """Return a missing record's place in the plan's order of sampling, counted from 1."""
        found = self.planned.get(self.workflow.purpose)
        return found.ranks[path] + 1 if found and path in found.ranks else None

    def priority(self, wildcards: Any) -> int:
        return MAX_JOBS + 1 - (self._rank(self._record(wildcards)) or 0)

    def start(self) -> None:
        """Set up pacing and the progress display. `onstart:` calls this."""
        if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:  # `onnxbench run` starts it so
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if not self.workflow.is_main_process or self.workflow.on_cluster:
            return
        if self.is_our_command:
            self.workflow.skip_pandas()
        if not self.workflow.pace(self._rank):
            logger.warning(_UNPACED)
        if not self.workflow.is_verbose:
            logger.addFilter(self.progress)
            if self.is_our_command and (bell := self.request.bell):
                self.progress.after_manifest = lambda: os.write(bell, b".")
            if self.is_our_command and self.progress.display.bar:
                self.progress.display.show(0, 1, "Preparing the models and libraries")

    def finish(self) -> None:
        """For `onsuccess:`. `onnxbench run` prints the table and sets the exit status itself."""
        self.progress.display.clear()
        if Purpose.RUN not in self.planned or self.request.answer_file:
            return
        if os.path.exists(layout.SUMMARY):
            from onnxbench.report import terminal

            summary = reporting.of_folder(Path(layout.RESULTS))
            terminal.show(summary, str(self.workflow.directory / layout.RESULTS), self.started_at)
            if summary.gate and summary.gate.status:
                raise SystemExit(summary.gate.status)
