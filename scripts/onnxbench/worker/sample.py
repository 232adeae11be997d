"""What a benchmark's worker works with: the case, the library, and a way to send results."""

from __future__ import annotations

import marshal
import os
import sys
import time

from onnxbench.adapters import Request, Unavailable, Unsupported, adapter_class
from onnxbench.process import descendants

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from types import TracebackType
    from typing import Any

    from onnxbench.contracts.case import Case
    from onnxbench.contracts.record import TableRow

    Feeds = dict[str, Any]
    """The inputs of one call, by name."""

_PER_UNIT = {"s": 1e9, "ms": 1e6, "us": 1e3, "KiB": 2.0**10, "MiB": 2.0**20}
_OURS = ("onnxbench.worker", "onnxbench.benchmarks", "onnxbench_user_benchmark")
_MISTAKES = (NameError, AttributeError, TypeError, LookupError, ArithmeticError, AssertionError)
_OUT_OF_MEMORY = ("bad_alloc", "Failed to allocate", "Cannot allocate memory")


class Failure(Exception):
    """Ends a sample. Metrics that were already sent stand, unless `spoils` is set."""

    def __init__(self, status: str, reason: str, spoils: bool = False) -> None:
        self.status, self.reason, self.spoils = status, reason, spoils


class LibraryCall:
    """A context for calls into a library, which turns what the library raises into a status."""

    def __init__(self, sample: Sample, stage: str, spoils: bool) -> None:
        self.sample, self.stage, self.spoils = sample, stage, spoils

    def __enter__(self) -> None:
        self.sample.send("stage", self.stage)

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None or trace is None or isinstance(error, Failure):
            return
        deeper: TracebackType | None = trace
        while deeper:
            if deeper.tb_frame.f_globals.get("__name__") != "onnxbench.worker.origins":
                trace = deeper  # a wrapper that notes a path is no origin
            deeper = deeper.tb_next
        origin = trace.tb_frame.f_globals.get("__name__", "")
        text = f"{self.stage}: {type(error).__name__}: {error}"
        if isinstance(error, (Unavailable, Unsupported)):
            status = "unavailable" if isinstance(error, Unavailable) else "unsupported"
            text = str(error)
        elif isinstance(error, MemoryError) or any(sign in text for sign in _OUT_OF_MEMORY):
            status, text = "crashed", f"out of memory in {text}"
        elif isinstance(error, _MISTAKES) and origin.startswith(_OURS):
            if not self._is_about_the_adapter(error):
                return  # our own fault: an error, not a row
            status = "crashed"
            text = f"fault in the adapter, which does not fit docs/adapters.md, during {text}"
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

    def _is_about_the_adapter(self, error: BaseException) -> bool:
        """Say whether an error is a bad call of the adapter, which fails in the caller's frame."""
        is_users = (self.sample.case["adapter"] or "").endswith(".py")
        own_benchmark = self.sample.case["measure"].endswith(".py")
        return is_users and not own_benchmark and isinstance(error, (TypeError, AttributeError))


class Sample:
    """One process's measurement. Results are sent as they come, so an abort loses only the rest."""

    def __init__(self, case: Case, send: Callable[..., None], receive: Callable[[], bytes]) -> None:
        self.send, self._receive = send, receive
        self._set(case)
        self.clients = 1
        """How many threads will run the session at once. A benchmark sets it before `open`."""
        self.adapter: Any = None
        self._import_ns = 0

    def _set(self, case: Case) -> None:
        self.case = case
        self.point: Any = type(sys.implementation)(**case.get("parameters", {}))
        """The parameters of the benchmark's point, as attributes."""
        self.path: str = case["model_path"]
        self.threads: int = case["threads"]

    def take_next_case(self) -> None:
        """Wait for another case of the same library, or end if the launcher has none."""
        if not (order := self._receive()):
            os._exit(0)
        self._set(marshal.loads(order))

    def since_spawn_ns(self) -> int:
        """Return the time since the launcher read the clock, just before it started the worker."""
        return int(time.clock_gettime_ns(time.CLOCK_MONOTONIC) - self.case["spawned_ns"])

    def library(self, stage: str, spoils: bool = False) -> LibraryCall:
        return LibraryCall(self, stage, spoils)

    def import_library(self) -> int:
        """Make the adapter, and return how long the imports took."""
        if self._import_ns:
            return self._import_ns
        with self.library("import"):
            start = time.perf_counter_ns()
            self.adapter = adapter_class(self.case["adapter"] or "")(self.case["options"])
            if self.case["role"] == "runtime" and hasattr(self.adapter, "import_runtime"):
                self.adapter.import_runtime()
            duration_ns = time.perf_counter_ns() - start
        module = sys.modules.get(next(iter(getattr(self.adapter, "modules", ())), ""))
        self.note(
            version=str(getattr(module, "__version__", "")),
            module_path=getattr(module, "__file__", None),
        )
        self._import_ns = duration_ns
        return duration_ns

    def open(self) -> tuple[Any, int]:
        """Open a session, and return it with the time that took."""
        case = self.case
        signature = case["reference"].get("signature")
        request = Request(
            self.threads, case["optimize"], signature, case.get("operator"), self.clients
        )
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
        """Send a value, if the case asks for it. Give times in nanoseconds, and sizes in bytes.

        `raw` is stored beside it. Under `turns` it has the value in each turn, in the same unit.
        """
        if self.wants(metric):
            unit = _PER_UNIT.get(self.case["metrics"][metric], 1.0)
            if turns := raw.pop("turns", None):
                raw["turns"] = [each / unit for each in turns] if self.case.get("turns") else []
            self.send("metric", metric, value / unit, raw)

    def flag(self, name: str, metrics: Iterable[str]) -> None:
        """Raise one of the flags in the benchmark's `advice` on the rows of these metrics."""
        self.send("flag", name, list(metrics))

    def table(self, name: str, rows: Sequence[TableRow]) -> None:
        """Store a table in the record, under `tables`."""
        self.note(tables={name: rows})

    def prepare_memory(self, nbytes: int) -> None:
        """Have the launcher make this much free memory ready. Here, that would raise our peak."""
        self.send("needs memory", nbytes)
        self._receive()

    def wait(self, cores_used: float = 1.0) -> None:
        """Stop until the launcher lets this worker go on. It may name a core to start on."""
        self.send("waiting", cores_used)
        if core := self._receive():
            descendants.seat_threads(int(core))

    def turns(self, cores_used: float = 1.0, count: int = 10) -> Iterator[float]:
        """Wait for each turn, and yield its share of the measuring time: 1 if it runs alone.

        `cores_used` is CPU time over wall time in the warm-up. A library that uses several
        threads is never pinned to a core. `count` is the number of turns that it wants.
        """
        turns = self.case.get("turns", 0)
        if not turns:
            yield 1.0
            return
        for index in range(turns + 1):  # checks wait until every rival has had its last turn
            self.wait(cores_used)
            if index < min(turns, count):
                yield 1 / min(turns, count)

    def note(self, **facts: Any) -> None:
        """Add fields to the record. Dictionaries are merged with earlier ones."""
        self.send("note", facts)

    def fail(self, metrics: Iterable[str], status: str, reason: str) -> None:
        self.send("failed", list(metrics), status, reason)

    def passed(self, metrics: Iterable[str]) -> None:
        """Say that these metrics' work was checked. Until then they are flagged `unchecked`."""
        self.send("passed", list(metrics))
