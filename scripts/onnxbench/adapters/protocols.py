"""What an adapter may offer. It is a loader, a runtime or both; docs/adapters.md is the guide.

Nothing imports this at run time: `typing` would be charged to every cold start.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Protocol

from onnxbench.adapters import Request

Feeds = dict[str, Any]


class Library(Protocol):
    """Every adapter. Its file must import quickly; the constructor imports the library.

    Optional class attributes:
    `modules`: importable names, the library's first. Their files are fingerprinted.
    `threaded`: which of "load", "save", "save_external" and "run" obey a thread count.
    `options`: option name -> a type, or a tuple of the allowed words.
    `benchmarks`: the only benchmarks that it takes part in.
    `accelerates`: an implementation over which its speed-up is also reported.

    Optional methods: `version()`; `import_runtime()`, for imports that only `open` needs, so that
    they are charged neither to a load nor to `open`; and the static `check_options(options)`,
    which runs in the library's environment before any job and raises ValueError.
    """

    def __init__(self, options: dict[str, Any]) -> None: ...


class Loader(Library, Protocol):
    """Loads and saves models.

    Optional: `touch(model)`, which a lazy loader needs: it reads a byte of every page of weights
    and returns whether any were still unread. `read_fully(model, path, threads)` returns a model
    that holds its weights in memory, to be saved. `settings()` returns what took effect.
    """

    def load(self, path: str, threads: int) -> Any: ...

    def weights(self, model: Any) -> Iterable[tuple[str, Any]]:
        """The name and the bytes of every tensor that the loaded model holds."""

    def save(self, model: Any, path: str, layout: str, threads: int, shard_bytes: int) -> None:
        """Write `single-file`, `2-file`, or `multi-file` with data files of `shard_bytes`."""


class Session(Protocol):
    """A model that is ready to run.

    Optional: `reset()` is called before every turn, outside the timer. `lazy = True` says that
    opening defers work to the first run. `settings(feeds)` returns what took effect, after all
    timing. A streaming session has `replay(feeds)`, which returns (array, axis) for each output:
    what it gives from a fresh state, without its delay.
    """

    def run(self, feeds: Feeds) -> list[Any]:
        """NumPy inputs by name to NumPy outputs, in the model's order."""


class Runtime(Library, Protocol):
    """Runs models.

    Optional: `fallback(request)` returns options, or None. If the library declines the model, the
    sample is taken again with them in a new process, and its rows are flagged `fallback`.
    """

    def open(self, path: str, request: Request) -> Session: ...
