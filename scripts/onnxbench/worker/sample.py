"""What a scenario works with: the case, the library, and a way to send results."""

from __future__ import annotations

import os
import sys
import time

from onnxbench.adapters import Request, Unavailable, Unsupported, adapter_class

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import TracebackType
    from typing import Any

_PER_UNIT = {"ms": 1e6, "us": 1e3, "MiB": 2.0**20, "tokens/s": 1.0}
_MISTAKES = (NameError, AttributeError, TypeError, LookupError, ArithmeticError, AssertionError)
_OUT_OF_MEMORY = ("bad_alloc", "Failed to allocate", "Cannot allocate memory")


class Failure(Exception):
    """Ends a sample. Metrics that were already sent stand, unless `spoils` is set."""

    def __init__(self, status: str, reason: str, spoils: bool = False) -> None:
        self.status, self.reason, self.spoils = status, reason, spoils


class Library:
    """Around calls into a library: turns what it raises into a status."""

    def __init__(self, sample: Sample, stage: str, spoils: bool) -> None:
        self.sample, self.stage, self.spoils = sample, stage, spoils

    def __enter__(self) -> None:
        self.sample.send("stage", self.stage)

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None or trace is None or isinstance(error, Failure):
            return
        while trace.tb_next:
            trace = trace.tb_next
        origin = trace.tb_frame.f_globals.get("__name__", "")
        text = f"{self.stage}: {type(error).__name__}: {error}"
        if isinstance(error, (Unavailable, Unsupported)):
            status = "unavailable" if isinstance(error, Unavailable) else "unsupported"
            text = str(error)
        elif isinstance(error, MemoryError) or any(sign in text for sign in _OUT_OF_MEMORY):
            status, text = "crashed", f"out of memory in {text}"
        elif isinstance(error, _MISTAKES) and origin.startswith("onnxbench.worker"):
            return  # our own fault: an error, not a row
        elif isinstance(error, _MISTAKES) and origin.startswith("onnxbench"):
            where = f"{os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}"
            status, text = "crashed", f"fault in the adapter ({where}) during {text}"
        elif not isinstance(error, Exception):
            status = "crashed"
        elif self.stage == "import" or isinstance(error, ImportError):
            status = "unavailable"
        else:
            status = "unsupported"
        raise Failure(status, text, self.spoils) from None


class Sample:
    """One process's measurement. Results are sent as they come, so an abort loses only the rest."""

    def __init__(self, case: dict[str, Any], send: Callable[..., None]) -> None:
        self.case, self.send = case, send
        self.path: str = case["model_path"]
        self.threads: int = case["threads"]
        self.adapter: Any = None

    def since_spawn_ns(self) -> int:
        """By the clock that the launcher read just before it started this process."""
        return int(time.clock_gettime_ns(time.CLOCK_MONOTONIC) - self.case["spawned_ns"])

    def library(self, stage: str, spoils: bool = False) -> Library:
        return Library(self, stage, spoils)

    def import_library(self) -> int:
        """Make the adapter, and return how long the imports took."""
        with self.library("import"):
            start = time.perf_counter_ns()
            self.adapter = adapter_class(self.case["adapter"])(self.case["options"])
            if self.case["role"] == "runtime" and hasattr(self.adapter, "import_runtime"):
                self.adapter.import_runtime()
            duration_ns = time.perf_counter_ns() - start
        module = sys.modules.get(next(iter(getattr(self.adapter, "modules", ())), ""))
        self.note(
            version=str(getattr(module, "__version__", "")),
            module_path=getattr(module, "__file__", None),
        )
        return duration_ns

    def open(self) -> tuple[Any, int]:
        """Open a session, and return it with the time that took."""
        case = self.case
        signature = case["reference"].get("signature")
        request = Request(self.threads, case["optimize"], signature, case.get("operator"))
        with self.library("open"):
            if hasattr(self.adapter, "fallback"):
                self.note(fallback_options=self.adapter.fallback(request))
            start = time.perf_counter_ns()
            session = self.adapter.open(self.path, request)
            duration_ns = time.perf_counter_ns() - start
        if getattr(session, "lazy", False):
            self.note(lazy=True)
        return session, duration_ns

    def wants(self, metric: str) -> bool:
        return metric in self.case["metrics"]

    def report(self, metric: str, value: float, **raw: Any) -> None:
        """Send a value in nanoseconds, bytes or tokens per second, if the case asks for it."""
        if self.wants(metric):
            self.send("metric", metric, value / _PER_UNIT[self.case["metrics"][metric]], raw)

    def note(self, **facts: Any) -> None:
        """Add fields to the record. Dictionaries are merged with earlier ones."""
        self.send("note", facts)

    def fail(self, metrics: Iterable[str], status: str, reason: str) -> None:
        self.send("failed", list(metrics), status, reason)

    def passed(self, metrics: Iterable[str]) -> None:
        """The work behind these metrics was checked. Until then they are flagged `unchecked`."""
        self.send("passed", list(metrics))
