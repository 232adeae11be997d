"""What a model is fed: one reference step for each point of its sweep of dimensions."""

from __future__ import annotations

import dataclasses
import itertools
import math
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from onnxbench import records
from onnxbench.config import spelling
from onnxbench.contracts.case import Worker
from onnxbench.contracts.files import Watched
from onnxbench.contracts.reference import FeedSettings
from onnxbench.errors import Refused
from onnxbench.inputs.files import MAX_INPUT_BYTES, input_files
from onnxbench.libraries.implementations import Implementations
from onnxbench.measure import variables
from onnxbench.plan import datasets, feed_facts, rivals
from onnxbench.plan.feed_facts import Facts
from onnxbench.plan.models import Models
from onnxbench.records import CONTROL, FLOOR
from onnxbench.resolver.resolved import Config
from onnxbench.runs.outline import size_label
from onnxbench.store import code, keys, layout
from onnxbench.store.memo import Memo
from onnxbench.workloads.planned import Feed, Model, Step

MAX_POINTS = 10_000
_MAKER = "onnxbench.workloads.reference"
_BY_NAME = ("dims", "ranges", "values")
_USUAL_REFERENCES = {
    "onnxruntime, unoptimized,": "onnxruntime",
    "onnx's evaluator": "onnx_reference",
}


def _was_interrupted(output: str) -> bool:
    try:
        return bool(records.read_json(output).get("interrupted"))
    except (OSError, ValueError):
        return False


def _choose(key: str, name: str, known: list[str], driven: list[str]) -> str:
    if key == "dims" and name in driven and name not in known:
        raise ValueError(f"'{name}' follows the KV cache; set `context_tokens` instead")
    return spelling.choose("free dimension" if key == "dims" else "input", name, known)


class Feeds:
    def __init__(self, config: Config, implementations: Implementations, memo: Memo) -> None:
        self.config, self.implementations, self.memo = config, implementations, memo
        self.top = config.top.model_dump(mode="json", exclude={"implementations"})
        self.seen: dict[str, list[str]] = {key: [] for key in (*_BY_NAME, "driven")}
        self.datasets = datasets.Datasets(memo)

    @cached_property
    def code(self) -> str:
        workers = (f"onnxbench.worker.{name}" for name in ("reference", "context", "expected"))
        return code.digest(self.memo, _MAKER, *workers, feed_facts.__name__)

    def _facts(self, model: Model, feed: FeedSettings) -> Facts:
        if model.recipe:
            return feed_facts.of_recipe(model.recipe, feed)
        question = ["facts", model.provenance["sha256"], self._identity(feed), self.code]
        facts: Facts = self.memo.get(question, lambda: feed_facts.of_file(model.graph, feed))
        return facts

    def _identity(self, feed: FeedSettings) -> object:
        """Return what identifies a feed.

        A file's name in a folder picks its input, so it counts.
        """
        files = input_files(feed["file"]) if feed["file"] else []
        names = [Path(file).name for file in files if not file.endswith(".npz")]
        requests = {"dataset": feed["dataset"]["digest"]} if "dataset" in feed else {}
        return {**feed, "file": files and [names, self.memo.model(files)], **requests}

    def _by_name(self, model: Model, key: str, known: list[str], driven: list[str]) -> Any:
        """Return a model's `dims`, `ranges` or `values`, laid over the top level's that apply."""
        self.seen[key] += known
        self.seen["driven"] += driven
        folded = set(map(spelling.folded, known))
        shared = {n: v for n, v in (self.top[key] or {}).items() if spelling.folded(n) in folded}
        own = self.top["models"][model.name][key] or {}
        with self.config.at("models", model.name, key):
            entries = {**shared, **own}.items()
            return {_choose(key, name, known, driven): value for name, value in entries}

    def check_all_used(self) -> None:
        """Refuse a top-level dimension, range or value that belongs to no model."""
        if self.config.top.dataset and not self.datasets.is_used:
            problem = "no benchmark of this run feeds a model file. Give a model, and run inference"
            raise self.config.refusal(("dataset",), problem)
        for key in _BY_NAME:
            with self.config.at(key):
                for name in self.top[key] or ():
                    _choose(key, name, sorted(set(self.seen[key])), self.seen["driven"])

    def reference_of(self, name: str) -> str | None:
        """The implementation that the user named as this model's reference."""
        entry = self.config.top.models[name]
        own = rivals.named(self.config, entry.reference, "models", name, "reference")
        shared = rivals.at_top(self.config, "reference") if entry.path else []
        return next(iter(own or shared), None)

    def _references(self, model: Model) -> tuple[dict[str, Worker], list[str]]:
        """Return the reference workers in the order of trying, and their digests.

        With none, NumPy computes the outputs.
        """
        limit_s = max(self.config.top.timeout_s, 300)
        if name := self.reference_of(model.name):
            chosen = self.implementations[name if name != CONTROL else FLOOR]
            where = ("models", model.name, "reference")
            if "runtime" not in chosen.declared["roles"]:
                raise self.config.refusal(where, f"'{name}' cannot run models")
            if chosen.unavailable:
                raise self.config.refusal(where, f"'{name}' is unavailable: {chosen.unavailable}")
            worker: Worker = {**chosen.worker(), "timeout_s": limit_s}
            worker["reach"] = chosen.reach_with(model.path)
            return {name: worker}, [name, chosen.digest, variables.digest(chosen.named_variables)]
        usual = list(_USUAL_REFERENCES.items())
        if model.recipe:
            usual = [] if model.recipe["builder"] == "gemm_chain" else usual[1:]
        workers = {
            label: Worker(adapter=adapter, options={}, python=None, timeout_s=limit_s)
            for label, adapter in usual
        }
        return workers, list(workers)

    def _setting(self, model: Model, key: str) -> Any:
        """Return a model's setting. The top level's applies only to users' files."""
        return self.top["models"][model.name][key] or (None if model.recipe else self.top[key])

    def _watched(self, model: Model, feed: FeedSettings) -> list[Watched]:
        """The user's inputs and reference, which must not change while the step runs."""
        watched = [self.memo.watch("model", input_files(feed["file"]))] if feed["file"] else []
        if "dataset" in feed:
            watched.append(self.memo.watch("tree", [feed["dataset"]["path"]]))
        name = self.reference_of(model.name)
        watched += model.watched if name else []
        return watched + (self.implementations[name].reach["watched"] if name else [])

    def _step(self, model: Model, feed: FeedSettings, nbytes: int, *original: Step) -> Step:
        assert model.step
        if nbytes > MAX_INPUT_BYTES:
            raise Refused(
                f"the inputs of {model.name} with {feed['dims'] or 'its declared shapes'} take "
                f"{nbytes / 2**30:.1f} GiB; the limit is 4 GiB. Set smaller dimensions."
            )
        limits = (self._setting(model, "tolerance") or {}).items()
        tolerance = {key: limit for key, limit in limits if limit is not None}
        references, who = self._references(model)
        needs = (model.step, *original)
        identity = [[step.key for step in needs], self._identity(feed), tolerance, who, self.code]
        # A new key for each try, so that the records which went unchecked are taken again too.
        for tries in itertools.count():
            key = keys.key(model.name, [identity, tries])
            if not _was_interrupted(output := layout.reference_path(key)):
                break
        spec: dict[str, object] = {"model_path": model.path, "recipe": model.recipe, "feed": feed}
        spec |= {"tolerance": tolerance, "references": references}
        spec["watched"] = self._watched(model, feed)
        spec |= {"original": original[0].output} if original else {}
        reach = spec["reach"] = next((each.get("reach") for each in references.values()), None)
        disk_bytes = 3 * nbytes + (feed["dataset"]["nbytes"] if "dataset" in feed else 0)
        return Step(key, output, _MAKER, spec, needs, disk_bytes, model.nbytes + 3 * nbytes, reach)

    def _settings(self, model: Model, prefill_tokens: int, decode_tokens: int) -> FeedSettings:
        """Return a feed's settings, except its dimensions."""
        file, dataset = (self._setting(model, key) for key in ("inputs", "dataset"))
        for key, path in (("inputs", file), ("dataset", dataset)):
            if path and not os.path.exists(path):
                raise self.config.refusal(("models", model.name, key), f"{path} does not exist")
        if dataset and (file or model.recipe):
            problem = "give either `inputs` or a dataset" if file else "it needs a model file"
            raise self.config.refusal(("models", model.name, "dataset"), problem)
        feed = FeedSettings(seed=self.config.top.seed, dims={}, ranges={}, file=file)
        with_tokens = feed | {"prefill_tokens": prefill_tokens, "decode_tokens": decode_tokens}
        facts = self._facts(model, with_tokens)
        feed = with_tokens if facts["decoder"] else feed
        feed["values"] = self._by_name(model, "values", list(facts["types"]), [])
        feed["ranges"] = self._by_name(model, "ranges", list(facts["types"]), [])
        for name, bounds in feed["ranges"].items():
            with self.config.at("models", model.name, "ranges", name):
                feed_facts.check_range(bounds, facts["types"][name])
                if name in feed["values"]:
                    raise ValueError("this input has a value too; give only one of the two")
        return feed

    def _points(
        self, model: Model, feed: FeedSettings, contexts: Sequence[int], whole: bool
    ) -> list[tuple[FeedSettings, Feed]]:
        facts = self._facts(model, feed)
        dims = self._by_name(model, "dims", facts["symbols"], facts["driven"])
        swept: dict[str, Sequence[int]] = {n: dims[n] for n in facts["symbols"] if n in dims}
        depths = [name for name in swept if name in facts["depths"]]
        batch = facts["batch"] if len(swept.get(facts["batch"] or "", ())) > 1 else None
        where = ("models", model.name, "dims")
        if contexts and facts["decoder"]:
            if depths:
                raise self.config.refusal(where, f"set either {depths[0]} or `context_tokens`")
            swept["context_tokens"], depths = contexts, ["context_tokens"]
        if math.prod(map(len, swept.values())) > MAX_POINTS:
            raise self.config.refusal(where, f"the sweep is over the limit of {MAX_POINTS} points")
        points = []
        for sizes in itertools.islice(itertools.product(*swept.values()), None if whole else 1):
            point = dict(zip(swept, sizes, strict=True))
            fed = feed | {"dims": {name: point[name] for name in point if name in dims}}
            if depths:
                fed["context_tokens"] = point[depths[0]]
            if dataset := self._setting(model, "dataset"):
                if fed.get("context_tokens"):
                    raise Refused("a dataset's prompts start from an empty cache; drop its depth.")
                fed["dataset"] = self.datasets.source(model, fed, dataset, self.code)
            step = self._step(model, fed, self._facts(model, fed)["input_bytes"])
            items = point[batch] if batch else None
            made = Feed(size_label(point), step, facts["decoder"], items, fed.get("context_tokens"))
            made = dataclasses.replace(made, dimensions=point, batch_dimension=batch)
            requests = fed["dataset"]["requests"] if dataset else None
            prompt = None if dataset else self._facts(model, fed)["prompt_tokens"]
            points.append((fed, dataclasses.replace(made, requests=requests, prompt_tokens=prompt)))
        return points

    def _original(self, model: Model) -> Model | None:
        """With `variants`, the first of the user's files."""
        if not self.config.top.variants or model.recipe:
            return None
        names = self.config.variant_files
        if len(names) < 2:
            raise Refused("`variants` compares files with the first one. Give at least two.")
        first = Models(self.config, self.implementations, self.memo, False).get(names[0])
        return None if first.unavailable else first

    def _like(self, first: Model, fed: FeedSettings, feed: Feed, model: Model) -> Feed:
        """Return a variant's feed, which is the first model's."""
        assert feed.step
        for key in (*_BY_NAME, "inputs", "dataset"):
            if self.top["models"][model.name][key]:
                problem = f"with `variants`, all get the inputs of {first.name}; set it there"
                raise self.config.refusal(("models", model.name, key), problem)
        bare = fed | {"dims": {}, "ranges": {}, "values": {}, "file": None}
        bare.pop("dataset", None)
        facts = self._facts(first, fed)
        if found := list(feed_facts.differences(facts, self._facts(model, bare))):
            raise Refused(
                f"{model.name} is not a variant of {first.name}: {'; '.join(found[:5])}. "
                "Variants must take the same inputs; leave it out, or drop --variants."
            )
        return dataclasses.replace(
            feed, step=self._step(model, bare, facts["input_bytes"], feed.step)
        )

    def sweep(
        self,
        model: Model,
        prefill_tokens: int,
        decode_tokens: int,
        whole: bool,
        contexts: Sequence[int] = (),
    ) -> list[Feed]:
        """Return the feeds of the whole sweep, or only its first.

        `contexts` are a decoder's depths.
        """
        if model.unavailable:
            for key in () if model.recipe else _BY_NAME:
                self.seen[key] += list(self.top[key] or ())
            self.datasets.is_used |= not model.recipe
            return [Feed("", decoder=bool(model.recipe))]
        first = self._original(model)
        settings = self._settings(first or model, prefill_tokens, decode_tokens)
        points = self._points(first or model, settings, contexts, whole)
        if first and first.name != model.name:
            points = [(fed, self._like(first, fed, feed, model)) for fed, feed in points]
        return [
            dataclasses.replace(feed, original=first.name if first else None) for _, feed in points
        ]
