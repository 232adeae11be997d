"""The planner's side of `Workloads`: the models, inputs and steps that a benchmark asks for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

from onnxbench import records
from onnxbench.config import spelling
from onnxbench.contracts.model import Recipe
from onnxbench.errors import Refused
from onnxbench.plan.feeds import Feeds
from onnxbench.plan.models import Models
from onnxbench.records import Json
from onnxbench.store import code, keys, layout
from onnxbench.workloads.planned import Feed, Model, Step

T = TypeVar("T")


class NotInspected(BaseException):
    """The plan cannot go on until this step has run.

    It is no `Exception`, so that it passes through a benchmark's own error handling.
    """

    def __init__(self, step: Step) -> None:
        self.step = step


class PlannedWorkloads:
    """`workloads.planned.Workloads` describes the methods."""

    def __init__(
        self,
        benchmark: str,
        model_names: list[str],
        models: Models,
        feeds: Feeds,
        inspections: dict[str, Step],
    ) -> None:
        self.benchmark, self.model_names = benchmark, model_names
        self._models, self._feeds, self._inspections = models, feeds, inspections
        self._config, self._memo = models.config, models.memo
        self.seed, self.timeout_s = self._config.top.seed, self._config.top.timeout_s
        self.may_execute = models.download

    def models(self) -> list[Model]:
        return [self._models.get(name) for name in self.model_names]

    def model(self, name: str) -> Model:
        return self._models.get(spelling.choose("model", name, self._config.top.models))

    def in_layouts(self, name: str, layouts: tuple[str, ...]) -> list[Model]:
        wanted = layouts if self._models.has_layouts(name) else (None,)
        return [self._models.get(name, each) for each in wanted]

    def feeds(
        self,
        model: Model,
        prefill_tokens: int = 8,
        decode_tokens: int = 0,
        contexts: Sequence[int] = (),
    ) -> list[Feed]:
        feeds = self._feeds.sweep(model, prefill_tokens, decode_tokens, True, contexts)
        asked = self._config.said("benchmarks", self.benchmark, "prompt_tokens")
        if asked and any(f.decoder and f.step and f.prompt_tokens != asked for f in feeds):
            raise Refused(
                f"--prompt-tokens {asked} cannot apply to {model.name}, because the model itself, "
                "--dim, --inputs or --dataset already sets the length of its prompt."
            )
        return feeds

    def first_feed(self, model: Model, prefill_tokens: int = 8) -> Feed:
        return self._feeds.sweep(model, prefill_tokens, 0, whole=False)[0]

    def own_model(
        self, name: str, builder: str, recipe: Recipe, nbytes: int = 0, *needs: Step
    ) -> Model:
        step = self._models.built(name, builder, recipe, nbytes, *needs)
        return Model(name, step=step, nbytes=nbytes, recipe=recipe, provenance=recipe)

    def _key(self, model: Model, spec: object, needs: Sequence[Step], *modules: str) -> str:
        digest = code.digest(self._memo, *filter(None, modules))
        return keys.key(model.name, [[step.key for step in needs], spec, digest])

    def own_feed(
        self, label: str, model: Model, maker: str, spec: Mapping[str, object], nbytes: int = 0
    ) -> Feed:
        assert model.step
        key, whole = self._key(model, spec, [model.step], maker), {**spec, "model_path": model.path}
        output = layout.reference_path(key)
        step = Step(key, output, maker, whole, (model.step,), nbytes, model.nbytes + nbytes)
        return Feed(label, step)

    def own_step(
        self, model: Model, maker: str, spec: Mapping[str, object], *needs: Step, uses: str = ""
    ) -> Step:
        key = self._key(model, spec, needs, maker, uses)
        return Step(key, layout.reference_path(key), maker, spec, needs, 0, 3 * model.nbytes)

    def inspected(self, model: Model, maker: str, spec: Mapping[str, object], *needs: Step) -> Json:
        key = self._key(model, spec, needs, maker)
        output = f"{layout.MODELS}/inspected/{key}/found.json"
        step = Step(key, output, maker, spec, needs, 0, 3 * model.nbytes)
        if key not in self._inspections and not step.is_done(self._memo):
            raise NotInspected(step)
        self._inspections[key] = step
        found: Json = records.read_json(output)
        return found

    def remembered(self, question: object, module: str, answer: Callable[[], T]) -> T:
        return self._memo.get([question, code.digest(self._memo, module)], answer)

    def at(self, key: str) -> AbstractContextManager[None]:
        return self._config.at("benchmarks", self.benchmark, key)
