"""Each model of the config as planning sees it: where it will be, and what identifies it."""

from __future__ import annotations

from dataclasses import replace

from onnxbench.config import schema
from onnxbench.contracts.model import Recipe
from onnxbench.contracts.model_job import ModelJob
from onnxbench.libraries.implementations import Implementations
from onnxbench.plan import rivals
from onnxbench.resolver.resolved import Config
from onnxbench.store import code, digests, layout
from onnxbench.store.keys import key as new_key
from onnxbench.store.memo import Memo
from onnxbench.workloads.own import hub, intake
from onnxbench.workloads.planned import Model, Step

_RECIPES = {
    "gemm_chain": ("layers", "dim"),
    "qwen3": ("precision", "layers", "dim", "mlp", "vocabulary", "heads", "kv_heads", "head"),
    "export": ("source",),
}
_RECIPE_KEYS = {key for keys in _RECIPES.values() for key in keys}
_MAKER = "onnxbench.workloads.models"
_BUILDERS = "onnxbench.workloads.built_in"
_EXPORTED_BYTES = 2**28  # an allowance: the size is known only once it is built


def _step(kind: str, name: str, identity: object, job: ModelJob, nbytes: int, *needs: Step) -> Step:
    key = new_key(name, [kind, identity])
    folder = f"{layout.MODELS}/{kind}/{key}"
    spec, disk_bytes = {"path": f"{folder}/model.onnx", **job}, nbytes * (job["action"] != "use")
    return Step(key, f"{folder}/model.json", _MAKER, spec, needs, disk_bytes, nbytes)


def _qwen3_bytes(recipe: Recipe) -> int:
    if recipe["heads"] % recipe["kv_heads"] or recipe["head"] % 2:
        raise ValueError("`heads` must be a multiple of `kv_heads`, and `head` must be even")
    attention = 2 * (recipe["heads"] + recipe["kv_heads"]) * recipe["head"]
    rows = recipe["layers"] * (attention + 3 * recipe["mlp"] + 2) + 2 * recipe["vocabulary"] + 1
    return int(rows * recipe["dim"] * (2 if recipe["precision"] == "float16" else 4))


def wants_filling(config: Config, entry: schema.Model) -> bool:
    return bool(config.top.materialize if entry.materialize is None else entry.materialize)


class Models:
    def __init__(
        self, config: Config, implementations: Implementations, memo: Memo, download: bool
    ) -> None:
        self.config, self.implementations, self.memo = config, implementations, memo
        self.download, self.seed = download, config.top.seed
        self.files: dict[str, Model] = {}
        for name, entry in config.top.models.items():
            with config.at("models", name):
                if bool(entry.path) == bool(entry.builder):
                    raise ValueError("give either `path` or `builder`")
                allowed = _RECIPES.get(entry.builder or "", ())
                if extra := sorted(entry.model_fields_set & _RECIPE_KEYS - set(allowed)):
                    raise ValueError(f"`{extra[0]}` does not apply to this kind of model")

    def has_layouts(self, name: str) -> bool:
        """Say whether a model can be built in any layout. Other models are loaded as they are."""
        return self.config.top.models[name].builder == "gemm_chain"

    def get(self, name: str, stored: str | None = None) -> Model:
        entry = self.config.top.models[name]
        if not (builder := entry.builder):
            if name not in self.files:
                self.files[name] = self._from_file(name, entry)
            return self.files[name]
        usual = next(e for e in self.config.built_in.models.values() if e.builder == builder)
        keys = ("builder", *_RECIPES[builder])
        recipe = {key: getattr(entry, key) or getattr(usual, key) for key in keys}
        with self.config.at("models", name):
            if builder == "gemm_chain":
                return self._gemm_chain(name, recipe, stored)
            return self._weightless(name, recipe)

    def built(self, name: str, builder: str, recipe: Recipe, nbytes: int, *needs: Step) -> Step:
        identity = [recipe, code.digest(self.memo, builder), [step.key for step in needs]]
        job = ModelJob(action="build", builder=builder, recipe=recipe)
        return _step("built", name, identity, job, nbytes, *needs)

    def _filled(
        self, name: str, source: str, identity: object, stored: str, nbytes: int, *needs: Step
    ) -> Step:
        job = ModelJob(action="materialize", source=source, seed=self.seed, layout=stored)
        filling = code.digest(self.memo, "onnxbench.workloads.own.materialize")
        return _step("materialized", name, [identity, self.seed, filling], job, nbytes, *needs)

    def _gemm_chain(self, name: str, recipe: Recipe, stored: str | None) -> Model:
        nbytes = recipe["layers"] * recipe["dim"] ** 2 * 4
        if stored == "single-file" != intake.layout_for(nbytes):
            raise ValueError("it is too large for one file; leave `single-file` out of `layouts`")
        stored = stored or intake.layout_for(nbytes)
        whole = {**recipe, "seed": self.seed, "layout": stored}
        step = self.built(name, f"{_BUILDERS}.gemm_chain", whole, nbytes)
        return Model(name, stored, step, nbytes, whole, provenance=recipe)

    def _weightless(self, name: str, recipe: Recipe) -> Model:
        if recipe["builder"] == "qwen3":
            nbytes, graph = _qwen3_bytes(recipe), self.built(name, f"{_BUILDERS}.qwen3", recipe, 0)
        else:
            source = self.implementations[self.source_of(name) or ""]
            if source.unavailable:
                reason = f"this model comes from {source.name}: {source.unavailable}"
                return Model(name, recipe=recipe, provenance=recipe, unavailable=reason)
            job = ModelJob(action="export", worker=source.worker())
            job["worker"]["timeout_s"] = self.config.top.timeout_s
            nbytes, graph = _EXPORTED_BYTES, _step("built", name, source.digest, job, 0)
        stored = intake.layout_for(nbytes)
        step = self._filled(name, str(graph.spec["path"]), graph.key, stored, nbytes, graph)
        return Model(name, stored, step, nbytes, recipe, provenance=recipe)

    def source_of(self, name: str) -> str | None:
        """The implementation that exports this model, if one does."""
        written = self.config.top.models[name].source
        return next(iter(rivals.named(self.config, written, "models", name, "source")), None)

    def _from_file(self, name: str, entry: schema.Model) -> Model:
        path = entry.path or ""
        provenance: dict[str, object] = {"path": path}
        if path.startswith(hub.PREFIX):
            try:
                path, provenance["revision"] = hub.fetch(path, self.download)
            except hub.NotFetched as reason:
                return Model(name, provenance=provenance, unavailable=str(reason))
        found = intake.inspect(path, wants_filling(self.config, entry))
        watched = self.memo.watch("model", digests.model_files(path, found.data_files))
        provenance["sha256"] = identity = watched["digest"]
        nbytes, in_place = found.total_bytes, []
        if found.weightless:
            step = self._filled(name, path, identity, found.layout, nbytes)
            provenance["materialized"] = True
        elif found.linked:
            job = ModelJob(action="copy", source=path, data_files=found.data_files)
            step = _step("own", name, [identity, "copy"], job, nbytes)
        else:
            step = _step("own", name, identity, {"action": "use", "path": path}, nbytes)
            in_place = [watched]
        step = replace(step, spec={**step.spec, "watched": [watched]})
        return Model(name, found.layout, step, nbytes, None, path, in_place, provenance)
