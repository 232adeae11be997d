"""What an adapter may offer. It is a loader, a runtime or both; docs/adapters.md is the guide.

`Loader`, `Runtime` and `Session` are what is required. Each of the other protocols is one
optional ability, which the worker finds by the name of its method or attribute.
Nothing imports this at run time: `typing` would be charged to every cold start.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NotRequired, Protocol, TypedDict

from onnxbench.adapters import Request

Feeds = Mapping[str, Any]
"""Inputs by name: NumPy arrays, or lists and maps where the model takes those."""
Run = Callable[[Feeds], list[Any]]
Effective = Mapping[str, object]
"""The settings that took effect, as JSON values. They go into the record as they are."""


class Library(Protocol):
    """Every adapter. Its file must import quickly; `Adapter(options)` imports the library.

    Further class attributes, all optional:
    `threaded`: which of "load", "save", "save_external", "serialize", "parse" and "run" obey a
    thread count.
    `options`: option name -> a type, or a tuple of the allowed words.
    `file_options`: the options whose values are paths, of files that are fingerprinted.
    `benchmarks`: the only benchmarks that it takes part in.
    `accelerates`: an implementation over which its speed-up is also reported.
    """

    @property
    def modules(self) -> tuple[str, ...]:
        """Importable names, the library's first. Their files are fingerprinted."""


class Versioned(Protocol):
    def version(self) -> str:
        """Return the version of a library whose `__version__` is missing or misleading."""


class ChecksOptions(Protocol):
    def check_options(self, options: Any) -> None:
        """Check the options. This static method runs in the library's environment before any job.

        It raises ValueError for options that cannot work.
        """


class Loader(Library, Protocol):
    """Loads and saves models."""

    def load(self, path: str, threads: int) -> Any: ...

    def weights(self, model: Any) -> Iterable[tuple[str, bytes]]:
        """Yield the name and the bytes of every tensor that the loaded model holds.

        That includes attributes, functions' defaults, and sparse tensors' values and indices.
        """

    def save(self, model: Any, path: str, layout: str, threads: int, shard_bytes: int) -> None:
        """Write `single-file`, `2-file`, or `multi-file` with data files of `shard_bytes`."""


class LazyLoader(Protocol):
    def touch(self, model: Any) -> bool:
        """Read a byte of every page of weights, and say whether any were still unread."""


class ReadsFully(Protocol):
    def read_fully(self, model: Any, path: str, threads: int) -> Any:
        """Return a model that holds its weights in memory, to be saved or serialized."""


class Serializer(Protocol):
    """A loader that turns a fully read model into the bytes of a single file, and back."""

    def serialize(self, model: Any, threads: int) -> bytes: ...

    def parse(self, data: bytes, threads: int) -> Any: ...


class LoaderWithSettings(Protocol):
    def settings(self) -> Effective: ...


class Session(Protocol):
    """A model that is ready to run. `lazy = True` says that it defers work to the first run."""

    @property
    def run(self) -> Run:
        """Takes NumPy inputs by name, and gives NumPy outputs in the model's order."""


class Resets(Protocol):
    def reset(self) -> None:
        """Start from a fresh state. This is called before every timed call, outside the timer."""


class SessionWithSettings(Protocol):
    def settings(self, feeds: Feeds) -> Effective:
        """Return the settings that took effect. This follows all timing, so it may run the model.

        When `request.operator` is set, `executed` lists the operator types of the optimized
        graph, if they can be known. They are in the runtime's own words, but a conversion
        between types is always `Cast`. An empty list means that nothing is left to compute.
        """


class Streams(Protocol):
    def replay(self, feeds: Feeds) -> list[tuple[Any, int]]:
        """Return (array, axis) for each output of a fresh state, without the stream's delay."""


class ServesClients(Protocol):
    def client(self) -> Session:
        """Return a session that one thread may run beside other clients. It may have `reset`."""


class Runtime(Library, Protocol):
    """Runs models."""

    def open(self, path: str, request: Request) -> Session: ...


class TellsOptimizer(Protocol):
    def optimizes(self, options: Any, requested: bool) -> bool:
        """Say whether the graph is optimized if `request.optimize` is `requested`; a static method.

        `cold_start` and `session_init` compare only runtimes that give the same answer. It is
        called before any job. A session that knows better puts `optimized` in its `settings`.
        """


class ImportsRuntime(Protocol):
    def import_runtime(self) -> None:
        """Import what only `open` needs, so that it is charged neither to a load nor to `open`."""


class FallsBack(Protocol):
    def fallback(self, request: Request) -> Mapping[str, object] | None:
        """Return options with which to take the sample again if the library declines the model.

        That happens in a new process, and its rows are flagged `fallback`.
        """


class Kernel(TypedDict):
    """One step of a runtime's optimized graph."""

    names: list[str]
    """The runtime's names for the kernel, in which the model's node or tensor names are sought."""
    operator: str
    duration_ns: float
    """The kernel's mean time in one call."""
    inside: NotRequired[list[str]]
    """For an If or a Loop that is timed as a whole: the names of the kernels in its subgraphs."""
    without_subgraphs: NotRequired[bool]
    """For an If or a Loop: whether its inner kernels are listed, and left out of its time."""
    product: NotRequired[bool]
    """Whether the kernel computes a matrix product or a convolution, whatever its name."""
    inputs: NotRequired[list[str]]
    outputs: NotRequired[list[str]]
    """The tensors that the kernel reads and writes, under the model's names where it has them."""


class Profile(TypedDict):
    call_ns: float
    """The mean time of a call, with the profiler on."""
    kernels: list[Kernel]


class Profiles(Protocol):
    def profile(self, path: str, request: Request, feeds: Feeds, seconds: float) -> Profile:
        """Open the model with the library's profiler on, warm up, and run for about `seconds`."""


class TakesBfloat16(Protocol):
    @property
    def bfloat16(self) -> bool:
        """True if the adapter's sessions take and give bfloat16 as uint16 arrays of the bits."""
