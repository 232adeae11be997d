"""What a model is fed: one reference step for each point of its sweep of dimensions."""

from __future__ import annotations

import itertools
import math
import os
from dataclasses import dataclass

from onnxbench import layout
from onnxbench.config import spelling
from onnxbench.config.resolved import Config
from onnxbench.errors import Refused
from onnxbench.plan import code, rivals, steps
from onnxbench.plan.implementations import Implementations
from onnxbench.plan.memo import Memo
from onnxbench.plan.models import Model
from onnxbench.plan.steps import Step
from onnxbench.records import CONTROL, FLOOR, Json
from onnxbench.workloads.own.intake import MAX_INPUT_BYTES

MAX_POINTS = 10_000
_MAKER = "onnxbench.workloads.reference"
_EVALUATOR: Json = {"adapter": "onnx_reference", "options": {}, "python": None}
_VECTOR: Json = {"symbols": ["N"], "driven": [], "inputs": {"X": "float32"}, "decoder": False}
_QWEN3: Json = {
    "symbols": ["batch_size", "sequence_length"],
    "driven": ["past_sequence_length", "total_sequence_length"],
    "inputs": {"input_ids": "int64"},
    "decoder": True,
}


@dataclass(frozen=True)
class Feed:
    label: str
    """The `size` column."""
    step: Step | None = None
    decoder: bool = False


def _inspect(path: str, feed: Json) -> Json:
    from onnxbench.workloads.own.inputs import Maker

    maker = Maker(path, feed)
    return {
        "symbols": maker.symbols,
        "driven": sorted(maker.driven),
        "inputs": {value.name: value.dtype for value in maker.inputs},
        "decoder": maker.decoder is not None,
        "input_bytes": maker.nbytes(maker.ladder()[0]),
    }


def _check_range(bounds: list[float], dtype: str) -> None:
    if dtype == "object":
        raise ValueError("a range does not apply to strings")
    if "float" not in dtype and math.ceil(bounds[0]) > math.floor(bounds[1]):
        raise ValueError("it holds no whole number")
    if "int" in dtype:
        bits = int(dtype.rpartition("int")[2])
        low, high = (0, 2**bits) if dtype[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1))
        if bounds[0] < low or bounds[1] >= min(high, 2**63):
            raise ValueError(f"it does not fit the input's type, {dtype}")


class Feeds:
    def __init__(self, config: Config, implementations: Implementations, memo: Memo) -> None:
        self.config, self.implementations, self.memo = config, implementations, memo
        self.code = code.digest(memo, _MAKER, "onnxbench.worker.reference")
        self.top = config.top.model_dump(mode="json", exclude={"implementations"})
        self.seen: dict[str, list[str]] = {"dims": [], "ranges": [], "driven": []}

    def _facts(self, model: Model, feed: Json) -> Json:
        if model.recipe:
            return _QWEN3 if model.recipe["builder"] in ("qwen3", "export") else _VECTOR
        question = ["facts", model.provenance["sha256"], self._identity(feed), self.code]
        facts: Json = self.memo.get(question, lambda: _inspect(model.graph, feed))
        return facts

    def _identity(self, feed: Json) -> Json:
        return {**feed, "file": feed["file"] and self.memo.model([feed["file"]])}

    def _by_name(self, model: Model, key: str, known: list[str], driven: list[str]) -> Json:
        """A model's own `dims` or `ranges`, over those of the top level that it has."""
        self.seen[key] += known
        self.seen["driven"] += driven
        folded = set(map(spelling.folded, known))
        shared = {n: v for n, v in (self.top[key] or {}).items() if spelling.folded(n) in folded}
        own = self.top["models"][model.name][key] or {}
        with self.config.at("models", model.name, key):
            entries = {**shared, **own}.items()
            return {_choose(key, name, known, driven): value for name, value in entries}

    def check_all_used(self) -> None:
        """A top-level dimension or range must belong to some model."""
        for key in ("dims", "ranges"):
            with self.config.at(key):
                for name in self.top[key] or ():
                    _choose(key, name, sorted(set(self.seen[key])), self.seen["driven"])

    def reference_of(self, name: str) -> str | None:
        """The implementation that the user named as this model's reference."""
        entry = self.config.top.models[name]
        own = rivals.named(self.config, entry.reference, "models", name, "reference")
        shared = rivals.at_top(self.config, "reference") if entry.path else []
        return next(iter(own or shared), None)

    def _references(self, model: Model) -> Json:
        """Who computes the outputs, in the order of trying. Nobody: NumPy does."""
        if name := self.reference_of(model.name):
            chosen = self.implementations[name if name != CONTROL else FLOOR]
            keys = ("models", model.name, "reference")
            if "runtime" not in chosen.declared["roles"]:
                raise self.config.refusal(keys, f"'{name}' cannot run models")
            if chosen.unavailable:
                raise self.config.refusal(keys, f"'{name}' is unavailable: {chosen.unavailable}")
            workers: Json = {name: chosen.worker()}
        elif not model.recipe:
            plain = {**_EVALUATOR, "adapter": "onnxruntime"}
            workers = {"onnxruntime, unoptimized,": plain, "onnx's evaluator": _EVALUATOR}
        else:
            by_numpy = model.recipe["builder"] == "gemm_chain"
            workers = {} if by_numpy else {"onnx's evaluator": _EVALUATOR}
        limit = {"timeout_s": max(self.config.top.timeout_s, 300)}
        return {label: {**worker, **limit} for label, worker in workers.items()}

    def _step(self, model: Model, feed: Json, tolerance: Json, references: Json, size: int) -> Step:
        assert model.step
        if size > MAX_INPUT_BYTES:
            raise Refused(
                f"the inputs of {model.name} with {feed['dims'] or 'its declared shapes'} take "
                f"{size / 2**30:.1f} GiB; the limit is 4 GiB. Set smaller dimensions."
            )
        identity = [model.step.key, self._identity(feed), tolerance, [*references], self.code]
        key = steps.key(model.name, identity)
        output = f"{layout.REFERENCES}/{key}/reference.json"
        spec: Json = {"model_path": model.path, "recipe": model.recipe}
        spec |= {"feed": feed, "tolerance": tolerance, "references": references}
        return Step(key, output, _MAKER, spec, (model.step,), 3 * size, model.nbytes + 3 * size)

    def sweep(
        self, model: Model, prefill_tokens: int, decode_tokens: int, whole: bool
    ) -> list[Feed]:
        """Every point of the sweep, or only its first."""
        if model.unavailable:
            self.seen["dims"] += [] if model.recipe else list(self.top["dims"] or ())
            self.seen["ranges"] += [] if model.recipe else list(self.top["ranges"] or ())
            return [Feed("", decoder=bool(model.recipe))]
        entry, shared = self.top["models"][model.name], {} if model.recipe else self.top
        file, limits = (entry[key] or shared.get(key) for key in ("inputs", "tolerance"))
        tolerance = {key: limit for key, limit in (limits or {}).items() if limit is not None}
        if file and not os.path.isfile(file):
            raise self.config.refusal(("models", model.name, "inputs"), f"{file} does not exist")
        feed: Json = {"seed": self.config.top.seed, "dims": {}, "ranges": {}, "file": file}
        tokens = {"prefill_tokens": prefill_tokens, "decode_tokens": decode_tokens}
        facts = self._facts(model, {**feed, **tokens})
        feed |= tokens if facts["decoder"] else {}
        feed["ranges"] = self._by_name(model, "ranges", list(facts["inputs"]), [])
        for name, bounds in feed["ranges"].items():
            with self.config.at("models", model.name, "ranges", name):
                _check_range(bounds, facts["inputs"][name])
        dims = self._by_name(model, "dims", facts["symbols"], facts["driven"])
        if math.prod(map(len, dims.values())) > MAX_POINTS:
            keys = ("models", model.name, "dims")
            raise self.config.refusal(keys, f"the sweep is over the limit of {MAX_POINTS} points")
        names = [name for name in facts["symbols"] if name in dims]
        feeds = []
        for point in itertools.islice(
            itertools.product(*(dims[name] for name in names)), None if whole else 1
        ):
            fed = {**feed, "dims": dict(zip(names, point, strict=True))}
            size = 4 * math.prod(point) * (model.recipe or {}).get("dim", 1)
            size = self._facts(model, fed).get("input_bytes", size)
            step = self._step(model, fed, tolerance, self._references(model), size)
            label = ",".join(f"{name}={size}" for name, size in fed["dims"].items())
            feeds.append(Feed(label, step, facts["decoder"]))
        return feeds


def _choose(key: str, name: str, known: list[str], driven: list[str]) -> str:
    if name in driven and name not in known:
        raise ValueError(f"'{name}' follows the KV cache, which starts empty; it cannot be set")
    return spelling.choose("free dimension" if key == "dims" else "input", name, known)
