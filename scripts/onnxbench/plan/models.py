"""Each model of the config as planning sees it: where it will be, and what identifies it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from onnxbench import digests, layout
from onnxbench.config.layers import Config
from onnxbench.plan import code, rivals, steps
from onnxbench.plan.implementations import Implementations
from onnxbench.plan.memo import Memo
from onnxbench.plan.steps import Step
from onnxbench.records import Json
from onnxbench.workloads.own import hub, intake

_RECIPES = {
    "gemm_chain": ("layers", "dim"),
    "qwen3": ("precision", "layers", "dim", "mlp", "vocabulary", "heads", "kv_heads", "head"),
    "export": ("source",),
}
_RECIPE_KEYS = {key for keys in _RECIPES.values() for key in keys}
_EXPORTED_BYTES = 2**28  # an allowance: the size is known only once it is built


@dataclass(frozen=True)
class Model:
    name: str
    layout: str = "single-file"
    step: Step | None = None
    nbytes: int = 0
    recipe: Json | None = None
    """None for a user's file."""
    graph: str = ""
    """The user's file, which has the graph even if a copy is measured."""
    signatures: Json = field(default_factory=dict)
    provenance: Json = field(default_factory=dict)
    unavailable: str | None = None

    @property
    def path(self) -> str:
        return self.step.spec["path"] if self.step else ""


def _step(kind: str, name: str, identity: object, spec: Json, nbytes: int, *needs: Step) -> Step:
    key = steps.key(name, [kind, identity])
    folder = f"{layout.MODELS}/{kind}/{key}"
    spec = {"folder": folder, "path": f"{folder}/model.onnx", "model_bytes": nbytes, **spec}
    return Step(key, f"{folder}/model.json", spec, needs, 0 if spec["action"] == "use" else nbytes)


def _filled(
    name: str, source: str, identity: object, stored: str, nbytes: int, seed: int, *needs: Step
) -> Step:
    spec = {"action": "materialize", "source": source, "seed": seed, "layout": stored}
    identity = [identity, seed, code.building("materialize")]
    return _step("materialized", name, identity, spec, nbytes, *needs)


def _built(name: str, recipe: Json, nbytes: int) -> Step:
    identity = [recipe, code.building(recipe["builder"])]
    return _step("built", name, identity, {"action": "build", "recipe": recipe}, nbytes)


def unary(operator: str) -> Model:
    recipe = {"builder": "unary", "operator": operator}
    return Model(operator, step=_built(operator, recipe, 0), recipe=recipe, provenance=recipe)


def _qwen3_bytes(recipe: Json) -> int:
    if recipe["heads"] % recipe["kv_heads"] or recipe["head"] % 2:
        raise ValueError("`heads` must be a multiple of `kv_heads`, and `head` must be even")
    attention = 2 * (recipe["heads"] + recipe["kv_heads"]) * recipe["head"]
    rows = recipe["layers"] * (attention + 3 * recipe["mlp"] + 2) + 2 * recipe["vocabulary"] + 1
    return int(rows * recipe["dim"] * (2 if recipe["precision"] == "float16" else 4))


class Models:
    def __init__(self, config: Config, implementations: Implementations, memo: Memo) -> None:
        self.config, self.implementations, self.memo = config, implementations, memo
        self.files: dict[str, Model] = {}
        for name, entry in config["models"].items():
            with config.at("models", name):
                if ("path" in entry) == ("builder" in entry):
                    raise ValueError("give either `path` or `builder`")
                allowed = _RECIPES.get(entry.get("builder"), ())
                if extra := sorted(entry.keys() & _RECIPE_KEYS - set(allowed)):
                    raise ValueError(f"`{extra[0]}` does not apply to this kind of model")

    def has_layouts(self, name: str) -> bool:
        """Whether it can be built in any layout. Other models are loaded as they are."""
        return bool(self.config["models"][name].get("builder") == "gemm_chain")

    def get(self, name: str, stored: str | None = None) -> Model:
        entry = self.config["models"][name]
        if "path" in entry:
            if name not in self.files:
                self.files[name] = self._from_file(name, entry)
            return self.files[name]
        builder = entry["builder"]
        usual = next(e for e in self.config.built_in["models"].values() if e["builder"] == builder)
        recipe = {key: entry.get(key, usual[key]) for key in ("builder", *_RECIPES[builder])}
        with self.config.at("models", name):
            if builder == "gemm_chain":
                return self._gemm_chain(name, recipe, stored)
            return self._weightless(name, recipe)

    def _gemm_chain(self, name: str, recipe: Json, stored: str | None) -> Model:
        nbytes = recipe["layers"] * recipe["dim"] ** 2 * 4
        if stored == "single-file" != intake.layout_for(nbytes):
            raise ValueError("it is too large for one file; leave `single-file` out of `layouts`")
        stored = stored or intake.layout_for(nbytes)
        whole = {**recipe, "seed": self.config["seed"], "layout": stored}
        return Model(name, stored, _built(name, whole, nbytes), nbytes, whole, provenance=recipe)

    def _weightless(self, name: str, recipe: Json) -> Model:
        if recipe["builder"] == "qwen3":
            nbytes, graph = _qwen3_bytes(recipe), _built(name, recipe, 0)
        else:
            source = self.implementations[self.source_of(name) or ""]
            if source.unavailable:
                reason = f"this model comes from {source.name}: {source.unavailable}"
                return Model(name, recipe=recipe, provenance=recipe, unavailable=reason)
            worker = {**source.worker(), "timeout_s": self.config["timeout_s"]}
            spec = {"action": "export", "worker": worker}
            nbytes, graph = _EXPORTED_BYTES, _step("built", name, source.digest, spec, 0)
        stored, seed = intake.layout_for(nbytes), self.config["seed"]
        step = _filled(name, graph.spec["path"], graph.key, stored, nbytes, seed, graph)
        return Model(name, stored, step, nbytes, recipe, provenance=recipe)

    def source_of(self, name: str) -> str | None:
        """The implementation that exports this model, if one does."""
        return next(iter(rivals.named(self.config, "models", name, "source")), None)

    def _from_file(self, name: str, entry: Json) -> Model:
        path, provenance = entry["path"], {"path": entry["path"]}
        if path.startswith(hub.PREFIX):
            try:
                path, provenance["revision"] = hub.fetch(path)
            except hub.NotFetched as reason:
                return Model(name, provenance=provenance, unavailable=str(reason))
        found = intake.inspect(path, entry.get("materialize", self.config["materialize"]))
        files = digests.model_files(path, found.data_files)
        provenance["sha256"] = identity = self.memo.model(files)
        nbytes, signatures = found.total_bytes, {}
        if found.weightless:
            step = _filled(name, path, identity, found.layout, nbytes, self.config["seed"])
            provenance["materialized"] = True
        elif found.linked:
            spec = {"action": "copy", "source": path, "data_files": found.data_files}
            step = _step("own", name, [identity, "copy"], spec, nbytes)
        else:
            step = _step("own", name, identity, {"action": "use", "path": path}, nbytes)
            signatures = {p: [os.stat(p).st_size, os.stat(p).st_mtime_ns] for p in files}
        return Model(name, found.layout, step, nbytes, None, path, signatures, provenance)
