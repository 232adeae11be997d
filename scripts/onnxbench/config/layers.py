"""Lay the built-in settings, a preset and the user's layers over each other."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from onnxbench import files
from onnxbench.config import file as config_file
from onnxbench.config import schema, spelling
from onnxbench.errors import Refused, unknown
from onnxbench.records import Json
from onnxbench.worker import BENCHMARKS, scenario

FLAGS = "the command line"
_COMMON = ("samples", "threads", "baseline", "implementations")
ENVIRONMENT_KEYS = ("python", "requirements", "env")
# Users' own models are measured as they would be shipped.
_FOR_FILES: Json = {
    "cold_start": {"optimize": True},
    "load_save": {"layouts": ["single-file", "2-file"]},
    "session_init": {"optimize": True},
    "inference": {"threads": [1, "<=4"]},
}
_FOLDER = files.WORKFLOW / "config"


@dataclass(frozen=True)
class Layer:
    source: str
    """How a message names it."""
    values: Json


def _place(keys: Iterable[object]) -> str:
    return ".".join(str(key) for key in keys if not isinstance(key, int) and key != "[key]")


def _selections(raw: Json) -> Json:
    """`implementations: [a, b]` and `benchmarks: a,b` choose, as the flags of those names do."""
    raw = dict(raw)
    for key in list(raw):
        meant = {"implementations": "only", "benchmarks": "run"}.get(spelling.folded(key))
        if (
            meant
            and raw[key] != ""
            and isinstance(raw[key], list | str)
            and meant not in map(spelling.folded, raw)
        ):
            raw[meant] = raw.pop(key)
    return raw


def layer(raw: Json, source: str, base: Path) -> Layer:
    """Validate one layer. Its relative paths start at `base`."""
    try:
        parsed = schema.Layer.model_validate(_selections(raw), context=str(base))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] != "value_error":
            message = f"{error['input']} is out of range: {message.replace('Input', 'it')}"
        raise Refused(": ".join(filter(None, [source, _place(error["loc"]), message]))) from None
    values = parsed.model_dump(exclude_none=True)
    for name, settings in values.get("benchmarks", {}).items():
        allowed = [*_COMMON, *scenario(name).SETTINGS]
        if extra := [key for key in settings if key not in allowed]:
            raise Refused(f"{source}: benchmarks.{name}: {unknown('key', extra[0], allowed)}")
    return Layer(source, values)


def file_layer(path: Path) -> Layer:
    return layer(config_file.read(path), str(path), path.absolute().parent)


def _merge(below: Json, above: Json) -> None:
    for key, value in above.items():
        if isinstance(value, dict) and isinstance(below.get(key), dict):
            _merge(below[key], value)
        else:
            below[key] = copy.deepcopy(value)


def _lay(values: Json, above: Json) -> None:
    """A layer's top-level keys replace what lower layers said for each benchmark or model."""
    above = copy.deepcopy(above)
    for key in schema.Shared.model_fields.keys() & above.keys():
        for name, settings in values["benchmarks"].items():
            if key == "baseline":
                settings.pop(key, None)
            elif key in (*_COMMON, *scenario(name).SETTINGS):
                _merge(settings, {key: above[key]})
    for key in schema.Feeding.model_fields.keys() & above.keys():
        for model in values["models"].values():
            if key in ("dims", "ranges"):
                for name in above[key]:
                    model.get(key, {}).pop(name, None)
            elif "path" in model:
                model.pop(key, None)
    for section in ("implementations", "models"):
        for name in list(above.get(section, ())):
            known = {spelling.folded(other): other for other in values[section]}
            entry, name = above[section].pop(name), known.get(spelling.folded(name), name)
            above[section][name], below = entry, values[section].get(name, {})
            if entry.keys() & set(ENVIRONMENT_KEYS):
                for key in ENVIRONMENT_KEYS:
                    below.pop(key, None)
            if ("path" in entry and "builder" in below) or ("builder" in entry and "path" in below):
                below.clear()
    _merge(values, above)


class Config:
    """The resolved config. `values` is itself a valid config file."""

    def __init__(self, layers: list[Layer]) -> None:
        self.layers = layers
        preset = self.said("preset") or "default"
        names = ["builtin.yaml", f"presets/{preset}.yaml"]
        self.built_in, chosen = (file_layer(_FOLDER / name).values for name in names)
        self.values: Json = {"preset": preset, "implementations": {}, "models": {}}
        self.values["benchmarks"] = {name: {} for name in BENCHMARKS}
        for above in (self.built_in, chosen, *(each.values for each in layers)):
            _lay(self.values, above)
        own = self.defined("models")
        for name, settings in self.values["benchmarks"].items():
            if own and "models" in settings and not self.said("benchmarks", name, "models"):
                settings["models"] = own
            if "models" in settings and all(map(self._is_file, settings["models"])):
                for key, value in _FOR_FILES.get(name, {}).items():
                    kept = key == "threads" and preset == "smoke"
                    if not kept and self.said(key) is self.said("benchmarks", name, key) is None:
                        settings[key] = value
        if own and not self.said("run"):
            configured = {name for each in layers for name in each.values.get("benchmarks", ())}
            self.values["run"] = [
                name for name in self["run"] if name in configured or "models" in self.of(name)
            ]

    def _is_file(self, name: str) -> bool:
        models = {spelling.folded(key): entry for key, entry in self["models"].items()}
        return "path" in models.get(spelling.folded(name), {})

    def __getitem__(self, key: str) -> Any:
        return self.values.get(key)

    def of(self, benchmark: str) -> Json:
        settings: Json = self.values["benchmarks"][benchmark]
        return settings

    def _find(self, keys: tuple[str, ...]) -> tuple[Layer, Any] | None:
        for each in reversed(self.layers):
            value: Any = each.values
            for key in keys:
                entries = value.items() if isinstance(value, dict) else ()
                value = {spelling.folded(k): v for k, v in entries}.get(spelling.folded(key))
            if value is not None:
                return each, value
        return None

    def said(self, *keys: str) -> Any:
        """What the user set at this place, or None."""
        found = self._find(keys)
        return found[1] if found else None

    def defined(self, section: str) -> list[str]:
        """The implementations or models that the user added."""
        entries = self[section].items()
        return [n for n, entry in entries if n not in self.built_in[section] or "path" in entry]

    def refusal(self, keys: tuple[str, ...], message: str) -> Refused:
        """An error that names the key, and the file that set it."""
        places = [keys, keys[-1:], *(keys[:length] for length in range(len(keys) - 1, 0, -1))]
        found = next(filter(None, map(self._find, places)), None)
        source = found[0].source if found else f"the preset {self['preset']}"
        return Refused(f"{source}: {_place(keys)}: {message}")

    @contextmanager
    def at(self, *keys: str) -> Iterator[None]:
        """Turn a ValueError into a refusal of the value at this place."""
        try:
            yield
        except ValueError as error:
            raise self.refusal(keys, str(error)) from None

    def resolved(self) -> Json:
        benchmarks = {name: self.of(name) for name in self["run"]}
        return {**self.values, "benchmarks": benchmarks}


def load(paths: Iterable[Path], *more: Layer) -> Config:
    """config/config.yaml, then the files, then the other layers."""
    return Config([*map(file_layer, [_FOLDER / "config.yaml", *paths]), *more])
