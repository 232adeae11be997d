"""What a benchmark's `points` can ask of the plan: models, their inputs, and steps of its own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from onnxbench.contracts.model import Recipe
from onnxbench.plan import steps
from onnxbench.plan.feeds import Feed, Feeds
from onnxbench.plan.models import Model, Models
from onnxbench.plan.steps import Step
from onnxbench.resolver.resolved import Config
from onnxbench.store import code, layout
from onnxbench.store.memo import Memo


@dataclass(frozen=True)
class Workloads:
    config: Config
    memo: Memo
    all_models: Models
    all_feeds: Feeds
    model_names: list[str]
    """Those of this benchmark's setting `models`."""

    def models(self) -> list[Model]:
        """This benchmark's models, each in its usual layout."""
        return [self.all_models.get(name) for name in self.model_names]

    def feeds(self, model: Model, prefill_tokens: int = 8, decode_tokens: int = 0) -> list[Feed]:
        """Inputs and reference outputs, for each point of the model's sweep of dimensions."""
        return self.all_feeds.sweep(model, prefill_tokens, decode_tokens, whole=True)

    def first_feed(self, model: Model, prefill_tokens: int = 8) -> Feed:
        return self.all_feeds.sweep(model, prefill_tokens, 0, whole=False)[0]

    def in_layouts(self, name: str, layouts: tuple[str, ...]) -> list[Model]:
        """A model that can be built in any layout, in each of these. Any other, as it is."""
        wanted = layouts if self.all_models.has_layouts(name) else (None,)
        return [self.all_models.get(name, each) for each in wanted]

    def own_model(
        self, name: str, builder: str, recipe: Recipe, nbytes: int = 0, *needs: Step
    ) -> Model:
        """One that the module `builder` writes, with its `build(path, recipe)`."""
        step = self.all_models.built(name, builder, recipe, nbytes, *needs)
        return Model(name, step=step, nbytes=nbytes, recipe=recipe, provenance=recipe)

    def own_feed(
        self, label: str, model: Model, maker: str, spec: Mapping[str, object], nbytes: int = 0
    ) -> Feed:
        """One that the module `maker` stores, with its `make(spec)`, which returns a `Reference`.

        Its spec also has `folder` and `model_path`. `nbytes` is the size of what it stores.
        """
        assert model.step
        key = steps.key(model.name, [model.step.key, spec, code.digest(self.memo, maker)])
        output = f"{layout.REFERENCES}/{key}/reference.json"
        whole = {**spec, "model_path": model.path}
        return Feed(
            label, Step(key, output, maker, whole, (model.step,), nbytes, model.nbytes + nbytes)
        )
