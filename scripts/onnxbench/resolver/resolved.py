"""Lay the defaults, a preset and the user's layers over each other, and freeze the result."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from onnxbench import catalogue, files
from onnxbench.catalogue import Kind
from onnxbench.config import schema, spelling, versions
from onnxbench.config.fields import AUTO
from onnxbench.definition import AnyDefinition
from onnxbench.errors import Refused
from onnxbench.records import Json
from onnxbench.resolver import layers
from onnxbench.resolver.layers import Layer

if TYPE_CHECKING:
    from onnxbench.contracts.manifest import Settings

FOLDER_FILE = Path("config", "config.yaml")
_EXTRA_SAMPLES = 14
_FOLDER = files.WORKFLOW / "config"


def _find(said: Sequence[Layer], keys: tuple[str, ...]) -> tuple[Layer, Any] | None:
    for each in reversed(said):
        value: Any = each.values
        for key in keys:
            entries = value.items() if isinstance(value, dict) else ()
            value = {spelling.folded(k): v for k, v in entries}.get(spelling.folded(key))
        if value is not None:
            return each, value
    return None


@dataclass(frozen=True)
class Config:
    top: schema.Top
    benchmarks: Mapping[str, AnyDefinition]
    """The benchmarks that run, in their order, each with its settings."""
    built_in: schema.Top
    layers: tuple[Layer, ...]
    """The layers that the user gave."""
    is_bisection: bool = False
    """Whether this is a bisection.

    Its margin only tells `samples: auto` when to stop, and unlike a gate it reuses its samples.
    """

    @property
    def is_gate(self) -> bool:
        return not self.is_bisection and (self.top.fail_on_worse or self.top.margin is not None)

    @property
    def variant_files(self) -> list[str]:
        """With `variants`, the names of the user's files. The first one is the original."""
        models = self.top.models.items() if self.top.variants else ()
        return [name for name, entry in models if entry.path]

    def said(self, *keys: str) -> Any:
        """Return what the user set at this place, or None."""
        found = _find(self.layers, keys)
        return copy.deepcopy(found[1]) if found else None

    def refusal(self, keys: tuple[str, ...], message: str) -> Refused:
        """Return an error that names the key, and the file that set it."""
        places = [keys, keys[-1:], *(keys[:length] for length in range(len(keys) - 1, 0, -1))]
        found = next(filter(None, (_find(self.layers, place) for place in places)), None)
        source = found[0].source if found else f"the preset {self.top.preset}"
        return Refused(f"{source}: {layers.place(keys)}: {message}")

    @contextmanager
    def at(self, *keys: str) -> Iterator[None]:
        """Turn a ValueError into a refusal of the value at this place."""
        try:
            yield
        except ValueError as error:
            raise self.refusal(keys, str(error)) from None

    def as_file(self, samples: Mapping[str, int | str] | None = None) -> Settings:
        """Return a config file with the same plan. `samples` has the counts that the plan chose."""
        benchmarks = {
            name: each.settings.model_dump(mode="json", exclude_none=True)
            for name, each in self.benchmarks.items()
        }
        for name, count in (samples or {}).items():
            benchmarks[name]["samples"] = count
        top = self.top.model_dump(mode="json", exclude_none=True, exclude={"again"})
        return {**top, "benchmarks": benchmarks}


def _merge(below: Json, above: Settings) -> None:
    for key, value in above.items():
        if isinstance(value, dict) and isinstance(below.get(key), dict):
            _merge(below[key], value)
        else:
            below[key] = copy.deepcopy(value)


def _lay(values: Json, above: Json, kinds: Mapping[str, Kind]) -> None:
    """Apply a layer. Its top-level keys replace what lower layers said for a benchmark or model."""
    above = copy.deepcopy(above)
    for key in schema.Shared.model_fields.keys() & above.keys():
        for name, settings in values["benchmarks"].items():
            if key == "baseline":
                settings.pop(key, None)
            elif key in kinds[name].definition.settings_type.model_fields:
                _merge(settings, {key: above[key]})
    for key in schema.Feeding.model_fields.keys() & above.keys():
        for model in values["models"].values():
            if key in ("dims", "ranges", "values"):
                for name in above[key]:
                    model.get(key, {}).pop(name, None)
            elif "path" in model:
                model.pop(key, None)
    for section in ("implementations", "models"):
        for name in list(above.get(section, ())):
            known = {spelling.folded(other): other for other in values[section]}
            entry, name = above[section].pop(name), known.get(spelling.folded(name), name)
            above[section][name], below = entry, values[section].get(name, {})
            if entry.keys() & set(schema.ENVIRONMENT_KEYS):
                for key in schema.ENVIRONMENT_KEYS:
                    below.pop(key, None)
            if ("path" in entry and "builder" in below) or ("builder" in entry and "path" in below):
                below.clear()
    _merge(values, above)


class _Resolver:
    def __init__(self, given: Iterable[Layer]) -> None:
        self.kinds = dict(catalogue.built_in())
        self.layers = tuple(layers.validated(each, self.kinds) for each in given)
        self.preset = self.said("preset") or "default"
        self.built_in, chosen = (
            layers.validated(layers.of_file(_FOLDER / name), self.kinds).values
            for name in ("builtin.yaml", f"presets/{self.preset}.yaml")
        )
        defaults = {
            name: kind.definition.settings_type().model_dump(mode="json", exclude_none=True)
            for name, kind in self.kinds.items()
        }
        self.values: Json = {"implementations": {}, "models": {}, "benchmarks": defaults}
        chosen["benchmarks"] = {
            name: dict(kind.definition.presets.get(self.preset, {}))
            for name, kind in self.kinds.items()
        }
        for above in (self.built_in, chosen, *(each.values for each in self.layers)):
            _lay(self.values, above, self.kinds)
        for name in [n for n, e in self.values["implementations"].items() if "versions" in e]:
            try:
                versions.expand(self.values, name)
            except ValueError as error:
                source = (_find(self.layers, ("implementations", name)) or self.layers)[0].source
                raise Refused(f"{source}: implementations.{name}: {error}") from None
        models = self.values["models"].items()
        self.own = [n for n, e in models if n not in self.built_in["models"] or "path" in e]
        is_gate = self.values.get("margin") or self.values.get("fail_on_worse")
        has_sides = any(map(self.said, ("candidates", "baseline", "implementations")))
        self.gates_files = bool(is_gate and self.values.get("variants") and not has_sides)
        """Whether it is a gate on a change to the model, and on nothing else."""
        if self.gates_files:
            self._narrow_to_the_gate()

    def _narrow_to_the_gate(self) -> None:
        """Unless the user asks for more, measure only the usual runtime, which is sharpest."""
        usual: Json = {"floor": False, "control": False}
        if not any(self.said("benchmarks", name, "implementations") for name in self.kinds):
            usual["only"] = [self.values["usual_baselines"]["runtime"]]
        self.values |= {key: value for key, value in usual.items() if self.said(key) is None}

    def said(self, *keys: str) -> Any:
        found = _find(self.layers, keys)
        return found[1] if found else None

    def chosen(self) -> list[str]:
        """The benchmarks that run. Giving one a setting asks for it."""
        if run := self.said("run"):
            return list(run)
        configured = {name for each in self.layers for name in each.values["asked"]}
        flagged = {name for each in self.layers for name in each.values["flagged"]}
        entries = (self.values, *self.values["models"].values())
        if self.gates_files or any(entry.get("dataset") for entry in entries):
            kinds = self.kinds.items()
            return [n for n, kind in kinds if n in configured or kind.definition.goes_first]
        return [
            name
            for name, kind in self.kinds.items()
            if name in configured
            or (
                kind.definition.order is not None
                and ("models" in self.values["benchmarks"][name] if self.own else not flagged)
            )
        ]

    def settings(self, name: str) -> Json:
        """A benchmark's settings, with the defaults that depend on the rest of the config."""
        settings: Json = self.values["benchmarks"][name]
        presets = self.kinds[name].definition.presets

        def default(key: str, value: object) -> None:
            if key in settings and self.said(key) is self.said("benchmarks", name, key) is None:
                settings[key] = value

        if "models" in settings:
            named = self.said("benchmarks", name, "models")
            settings["models"] = self.said("files") or named or self.own or settings["models"]
        files = {spelling.folded(n) for n, e in self.values["models"].items() if "path" in e}
        on_files = "models" in settings and files >= set(map(spelling.folded, settings["models"]))
        for key, value in presets.get("files", {}).items() if on_files else ():
            if self.preset != "smoke" or key not in presets.get("smoke", {}):
                default(key, value)
        is_gate = self.values.get("margin") or self.values.get("fail_on_worse")
        has_count = self.said("samples") or self.said("benchmarks", name, "samples")
        is_aside = on_files and not (self.kinds[name].definition.goes_first or self.said("run"))
        if self.preset == "default" and not (has_count or is_gate or is_aside):
            default("extra_samples", _EXTRA_SAMPLES)
        if self.values.get("margin"):
            default("samples", AUTO)
        if self.values.get("variants") and not is_gate:
            default("confirm", True)
        if self.gates_files:
            default("threads", [1])
        sharp = any(self.values.get(key) for key in ("fail_on_worse", "margin", "variants"))
        if on_files or sharp or settings["samples"] == AUTO:
            default("interleave", "turns")
        return settings

    def config(self) -> Config:
        run = self.chosen()
        benchmarks = {n: self.kinds[n].with_settings(n, self.settings(n)) for n in run}
        top, built_in = (
            schema.Top.model_validate(
                {key: value for key, value in values.items() if key in schema.Top.model_fields},
                context=str(Path.cwd()),
            )
            for values in ({**self.values, "run": run}, self.built_in)
        )
        return Config(top, MappingProxyType(benchmarks), built_in, self.layers)


def _files(paths: Iterable[Path], folder: Path | None) -> list[Layer]:
    """Read the workflow's config/config.yaml, that of `folder`, and then these files."""
    usual = [files.WORKFLOW / FOLDER_FILE]
    if folder and (folder / FOLDER_FILE).is_file() and not usual[0].samefile(folder / FOLDER_FILE):
        usual.append(folder / FOLDER_FILE)
    return list(map(layers.of_file, [*usual, *paths]))


def known_benchmarks(paths: Iterable[Path], folder: Path | None) -> dict[str, Kind]:
    """Return the built-in benchmarks, and those that the config files name by their paths."""
    kinds = dict(catalogue.built_in())
    for layer in _files(paths, folder):
        layers.validated(layer, kinds)
    return kinds


def load(paths: Iterable[Path], *more: Layer, folder: Path | None = None) -> Config:
    """Lay the config files, and then the other layers, over the defaults."""
    return _Resolver([*_files(paths, folder), *more]).config()
