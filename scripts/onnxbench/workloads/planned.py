"""What a benchmark's points are made of: models, their inputs, and the jobs that prepare them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from onnxbench import records
from onnxbench.contracts.files import Reach, Watched
from onnxbench.contracts.model import Recipe
from onnxbench.measure import host
from onnxbench.records import Json
from onnxbench.store import digests, watch
from onnxbench.store.evidence import Evidence
from onnxbench.store.memo import Memo

T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    """A job that prepares something for the samples: a model, or its inputs and reference."""

    key: str
    output: str
    """The JSON file that it writes last, in a folder of its own."""
    maker: str
    """The module whose `make(spec)` fills that folder, and returns the file's content."""
    spec: Mapping[str, object]
    """The maker's spec. It also gets `folder`, and under `needs` the earlier steps' outputs.

    If the files under `watched` change after the plan, nothing that was made from them is kept.
    """
    needs: tuple[Step, ...] = ()
    disk_bytes: int = 0
    memory_bytes: int = 0
    """The size of the model and the inputs that it holds."""
    reach: Reach | None = None
    """The reach of the user's `reference`. The step is done only while that reads the same."""

    @property
    def folder(self) -> str:
        return os.path.dirname(self.output)

    def is_done(self, memo: Memo) -> bool:
        """Say whether the step has run, and nothing that it wrote was deleted or altered since."""
        try:
            made = records.read_json(self.output)
            sealed = memo.model(watch.sealed_files(self.output, made))
            if made["seal"] != watch.seal(made, sealed):
                return False
            is_here = made.get("node") == host.node()
            if not Evidence(memo).of_steps(made.get("reads", {}), reaches([self]), is_here):
                return False
            if "unavailable" in made or any(
                os.path.getsize(f"{self.folder}/{name}") != size
                for name, size in made["files"].items()
            ):
                return False
            if "sha256" not in made or not made["files"]:
                return True
            paths = digests.model_files(str(self.spec["path"]), made["data_files"])
            return bool(memo.model(paths) == made["sha256"])
        except (OSError, ValueError, KeyError, AttributeError):
            return False


@dataclass(frozen=True)
class Model:
    name: str
    layout: str = "single-file"
    step: Step | None = None
    nbytes: int = 0
    recipe: Recipe | None = None
    """The recipe of a built model, or None for a user's file."""
    graph: str = ""
    """The user's file, which has the graph even if a copy is measured."""
    watched: list[Watched] = field(default_factory=list)
    """The user's files, if they are measured where they lie."""
    provenance: Mapping[str, object] = field(default_factory=dict)
    unavailable: str | None = None

    @property
    def path(self) -> str:
        return str(self.step.spec["path"]) if self.step else ""


@dataclass(frozen=True)
class Feed:
    label: str
    """The `size` column."""
    step: Step | None = None
    decoder: bool = False
    batch: int | None = None
    """The items of one call, if they are swept."""
    context_tokens: int | None = None
    """The tokens that a decoder's cache starts with, if they are set."""
    original: str | None = None
    """With `variants`: the model whose inputs these are."""
    dimensions: Mapping[str, int] = field(default_factory=dict)
    """The named sizes that its label shows."""
    batch_dimension: str | None = None
    """The name of the dimension whose size `batch` is."""
    elements: int | None = None
    """The length of an operator's vectors, where that is its whole label."""
    requests: int | None = None
    """How many requests its dataset has, if it has one."""
    prompt_tokens: int | None = None
    """The length of a decoder's prompt, unless a dataset has prompts of its own."""


class Workloads(Protocol):
    """What a benchmark's `points` can ask of the plan."""

    model_names: list[str]
    """The names in this benchmark's setting `models`."""
    seed: int
    timeout_s: float
    may_execute: bool
    """False in a dry run, which must run no model."""

    def models(self) -> list[Model]:
        """Return this benchmark's models, each in its usual layout."""

    def model(self, name: str) -> Model:
        """Return any model of the config. Raises ValueError if there is none of that name."""

    def in_layouts(self, name: str, layouts: tuple[str, ...]) -> list[Model]:
        """Return a model in each of these layouts if it can be built in any, or else as it is."""

    def feeds(
        self,
        model: Model,
        prefill_tokens: int = 8,
        decode_tokens: int = 0,
        contexts: Sequence[int] = (),
    ) -> list[Feed]:
        """Return inputs and reference outputs for each point of the model's sweep of sizes.

        `contexts` are the depths of a decoder's cache.
        """

    def first_feed(self, model: Model, prefill_tokens: int = 8) -> Feed: ...

    def own_model(
        self, name: str, builder: str, recipe: Recipe, nbytes: int = 0, *needs: Step
    ) -> Model:
        """Return a model that the module `builder` writes, with its `build(path, recipe)`."""

    def own_feed(
        self, label: str, model: Model, maker: str, spec: Mapping[str, object], nbytes: int = 0
    ) -> Feed:
        """Return a feed that the module `maker` stores. Its `make(spec)` returns a `Reference`.

        Its spec also has `folder` and `model_path`. `nbytes` is the size of what it stores.
        """

    def own_step(
        self, model: Model, maker: str, spec: Mapping[str, object], *needs: Step, uses: str = ""
    ) -> Step:
        """Return a further step for `other_references`. `uses` is a module that its worker runs."""

    def inspected(self, model: Model, maker: str, spec: Mapping[str, object], *needs: Step) -> Json:
        """Return what `make(spec)` of the module `maker` found out by running a model.

        That is a job, and the run is planned again once it has ended.
        """

    def remembered(self, question: object, module: str, answer: Callable[[], T]) -> T:
        """Return `answer()`, or what it gave while the question and that module were the same."""

    def at(self, key: str) -> AbstractContextManager[None]:
        """Turn a ValueError into a refusal of this setting of the benchmark."""


def with_needs(wanted: Iterable[Step]) -> Iterator[Step]:
    """Yield these steps and all that they need, each once and after the steps that it needs."""
    seen: set[str] = set()

    def visit(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if step.key not in seen:
                seen.add(step.key)
                yield from visit(step.needs)
                yield step

    return visit(wanted)


def reaches(steps: Iterable[Step]) -> dict[str, Reach]:
    """Return the reaches of these steps and of all that they need, by key."""
    return {step.key: step.reach for step in with_needs(steps) if step.reach}
