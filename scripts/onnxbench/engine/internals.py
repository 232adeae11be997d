"""All that we ask of Snakemake's `workflow` object, much of which it does not publish.

Its plug-in interfaces do not serve here. A scheduler plug-in chooses among the ready jobs only
after Snakemake has walked them all, which is the cost to avoid, and none tells a workflow what
the command line asked for. The tests pin what is used, and `pace` says if it could not take hold.
"""

from __future__ import annotations

import enum
import functools
import heapq
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Purpose(enum.Enum):
    RUN = "run"
    DRY_RUN = "dry run"
    OVERVIEW = "a picture or a list of all jobs, the finished ones too"
    REPORT = "the report of the last run"
    OTHER = "anything else, such as deleting outputs"


_OVERVIEWS = ("printdag", "printrulegraph", "printfilegraph", "printd3dag", "summary")
_METHODS = {
    **dict.fromkeys((*_OVERVIEWS, "list_changes", "list_untracked"), Purpose.OVERVIEW),
    "create_report": Purpose.REPORT,
}


class Workflow:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._called: Purpose | None = None
        for name, purpose in _METHODS.items():
            if method := getattr(workflow, name, None):
                setattr(workflow, name, functools.partial(self._call, purpose, method))

    def _call(self, purpose: Purpose, method: Callable[..., Any], *given: Any, **named: Any) -> Any:
        self._called = purpose
        return method(*given, **named)

    @property
    def purpose(self) -> Purpose:
        """What Snakemake was asked to do. This is known once the DAG is being built."""
        workflow = self._workflow
        if self._called or workflow.executor_plugin is None:
            return self._called or Purpose.OTHER
        return Purpose.DRY_RUN if workflow.dryrun or workflow.touch else Purpose.RUN

    @property
    def is_main_process(self) -> bool:
        """Whether this is the main Snakemake. A cluster job starts another, which plans nothing."""
        return bool(self._workflow.is_main_process)

    @property
    def cores(self) -> int:
        return self._workflow.resource_settings.cores or 1  # `--report` is given none

    @property
    def on_cluster(self) -> bool:
        """Whether jobs go to a cluster.

        A dry run hides its executor, but not the executor's settings.
        """
        workflow = self._workflow
        if self.purpose is Purpose.RUN:
            return bool(workflow.non_local_exec)
        settings = workflow.execution_settings
        has_nodes = workflow.resource_settings.nodes is not None
        return has_nodes and (settings is None or bool(settings.use_threads))

    @property
    def on_slurm(self) -> bool:
        plugin = self._workflow.executor_plugin
        return plugin is not None and plugin.name == "slurm"

    @property
    def snakefile(self) -> Path:
        return Path(str(self._workflow.main_snakefile)).resolve()

    @property
    def directory(self) -> Path:
        """The working folder as the user would name it, allowing for `--directory`."""
        return Path(self._workflow.overwrite_workdir or "")

    @property
    def config_files(self) -> list[Path]:
        return [Path(path) for path in self._workflow.overwrite_configfiles or ()]

    @property
    def config_arguments(self) -> object:
        return self._workflow.config_settings.config

    @property
    def is_verbose(self) -> bool:
        settings = self._workflow.output_settings
        return bool(settings.verbose or settings.printshellcmds)

    def forces(self, *rules: str) -> bool:
        """Say whether all rules are forced, or one of these, with or without a module's prefix."""
        settings = self._workflow.dag_settings
        named = [*settings.forcerun, *(settings.targets if settings.forcetargets else ())]
        return bool(settings.forceall) or any(
            str(name) == rule or str(name).endswith(f"_{rule}") for name in named for rule in rules
        )

    @property
    def forces_anything(self) -> bool:
        settings = self._workflow.dag_settings
        return bool(settings.forceall or settings.forcetargets or settings.forcerun)

    def register_resource(self, name: str, amount: int) -> None:
        self._workflow.register_resource(name, amount)

    def skip_pandas(self) -> None:
        """Keep Snakemake from importing pandas, only to learn that no parameter is a data frame."""
        persistence = self._workflow.persistence
        if plain := getattr(persistence, "_serialize_param_builtin", None):
            persistence._serialize_param_pandas = plain

    def pace(self, rank_of: Callable[[str], int | None]) -> bool:
        """Offer the scheduler one sample at a time. Return False if its internals have changed.

        It walks every ready job in each round, and its rate limiter piles up timers, so without
        this it works beside a sample and its gap between jobs grows. `rank_of` takes a job's
        first output, and gives None for any job but a sample.
        """
        scheduler = self._workflow.scheduler
        base: Any = type(scheduler)
        ready: Any = getattr(self._workflow.dag, "_ready_jobs", None)
        hooks = (getattr(base, name, None) for name in ("open_jobs", "remaining_jobs"))
        has_parts = all(hasattr(scheduler, name) for name in ("job_rate_limiter", "running"))
        if not (has_parts and isinstance(ready, set) and all(type(h) is property for h in hooks)):
            return False
        scheduler.job_rate_limiter = None
        waiting: list[tuple[int, int, Any]] = []

        def open_jobs(self: Any) -> list[Any]:
            for job in list(ready):
                if (rank := rank_of(next(iter(job.output), ""))) is not None:
                    heapq.heappush(waiting, (rank, id(job), job))
                    ready.remove(job)
            if len(ready) < 2:
                others = list(ready)
                ready.clear()  # a set keeps its largest size, and walking it would too
                ready.update(others)
            if waiting and not ready and not self.running:
                ready.add(heapq.heappop(waiting)[2])
            return list(ready)

        def remaining_jobs(self: Any) -> Any:
            return [] if waiting else base.remaining_jobs.fget(self)

        members = {"open_jobs": property(open_jobs), "remaining_jobs": property(remaining_jobs)}
        scheduler.__class__ = type(base.__name__, (base,), members)
        return True
