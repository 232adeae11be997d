"""One source of config: a file, `--config`, or the flags. It is validated on its own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from onnxbench import catalogue
from onnxbench.catalogue import Kind
from onnxbench.config import fields, file, schema, spelling
from onnxbench.errors import Refused
from onnxbench.records import Json
from onnxbench.store import places, pseudonyms

FLAGS = "the command line"
# A benchmark's name is also that of a sheet, and of a section of the page.
_TAKEN = ("samples", "failures", "notes", "provenance", "answers", "trust")


@dataclass(frozen=True)
class Layer:
    source: str
    """How a message names the layer."""
    values: Json
    base: Path = Path()
    """Where its relative paths start."""
    files: tuple[str, ...] = ()
    """The models that were given as arguments. They replace those that any benchmark lists."""


def of_file(path: Path) -> Layer:
    return Layer(str(path), file.read(path), path.absolute().parent)


def place(keys: Iterable[object]) -> str:
    return ".".join(str(key) for key in keys if not isinstance(key, int) and key != "[key]")


@contextmanager
def _refusing(layer: Layer, *keys: str) -> Iterator[None]:
    try:
        yield
    except ValueError as invalid:
        message = str(invalid)
        if isinstance(invalid, ValidationError):
            error = invalid.errors()[0]
            message, keys = error["msg"].removeprefix("Value error, "), (*keys, place(error["loc"]))
            if error["type"].startswith(("greater", "less")):
                message = f"{error['input']} is out of range: {message.replace('Input', 'it')}"
        where = place(filter(None, keys))
        raise Refused(": ".join(filter(None, [layer.source, where, message]))) from None


def _selections(raw: Json) -> Json:
    """Read `implementations: [a, b]` and `benchmarks: a,b` as the flags of those names."""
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


def _check_command_line(kind: Kind) -> None:
    for key in kind.definition.command_line:
        if key not in kind.definition.settings_type.model_fields:
            raise ValueError(f"its `command_line` names '{key}', which is none of its settings")
        if key in schema.Top.model_fields:
            raise ValueError(f"its `command_line` names '{key}', which is a key of onnxbench's own")


def _with_paths(section: object, layer: Layer, kinds: dict[str, Kind]) -> dict[str, Json]:
    """Return a layer's `benchmarks`, and add the ones that it names by path to `kinds`."""
    entries = {}
    for written, entry in fields.named(section).items():
        name = spelling.folded(written)
        entry = {"path": entry} if entry and isinstance(entry, str) and "/" in entry else entry
        with _refusing(layer, "benchmarks", written):
            entries[written] = spelling.mapping(entry)
            paths = [v for k, v in entries[written].items() if spelling.folded(k) == "path" and v]
            if paths and (name in catalogue.built_in() or name in _TAKEN):
                raise ValueError("this name is taken; give your benchmark another")
            if paths and not re.fullmatch(r"[a-z][a-z0-9_]{0,30}", name):
                raise ValueError("a benchmark's name has up to 31 letters, digits and underscores")
            if paths:
                kinds[name] = catalogue.at_path(spelling.path(paths[0], str(layer.base)))
                _check_command_line(kinds[name])
    return {
        name: spelling.mapping(e) for name, e in fields.keyed("benchmark", entries, kinds).items()
    }


def _left_out(value: object, keys: tuple[object, ...] = ()) -> Iterator[str]:
    """The places in which results/config.yaml has a stand-in that no run can do without."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _left_out(item, (*keys, key))
    elif isinstance(value, str):
        is_setting = keys[0] == "benchmarks" and pseudonyms.HIDDEN in value
        if is_setting or re.search(rf"(^|[\s=]|file://){re.escape(places.LEFT_OUT)}", value):
            yield f"{place(keys)} ({value})"


def validated(layer: Layer, kinds: dict[str, Kind]) -> Layer:
    """Return the layer with its keys spelt and typed as in a resolved config."""

    def typed(section: type[fields.Section], values: Mapping[str, object]) -> Json:
        parsed = section.model_validate(values, context=str(layer.base))
        return parsed.model_dump(mode="json", exclude_unset=True)

    if lacking := list(dict.fromkeys(_left_out(layer.values))):
        raise Refused(
            f"{layer.source}: a folder or a secret was left out of the stored config. "
            f"Write these values again: {', '.join(lacking)}."
        )
    raw = _selections(layer.values)
    with _refusing(layer):
        written = [
            raw.pop(key) for key in list(fields.named(raw)) if spelling.folded(key) == "benchmarks"
        ]
    with _refusing(layer, "benchmarks"):
        sections = _with_paths(next(iter(written), None), layer, kinds)
    owners: dict[str, list[str]] = {}
    for name, kind in kinds.items():
        for key in kind.definition.command_line:
            owners.setdefault(key, []).append(name)
    with _refusing(layer):
        top = fields.keyed("key", raw, [*schema.Top.model_fields, "benchmarks", *owners])
    flagged = {key: value for key in owners if (value := top.pop(key, None)) is not None}
    with _refusing(layer):
        values = typed(schema.Top, top)
    with _refusing(layer, "run"):
        if "run" in values:
            chosen = (spelling.choose("benchmark", name, kinds) for name in values["run"])
            values["run"] = list(dict.fromkeys(chosen))
    values["benchmarks"] = {}
    values["flagged"] = [owners[key][0] for key in flagged]  # a shared flag asks for the first
    values["asked"] = [*values["flagged"], *sections]
    for key, value in flagged.items():
        for name in owners[key]:
            with _refusing(layer):
                own = typed(kinds[name].definition.settings_type, {key: value})
            values["benchmarks"].setdefault(name, {}).update(own)
    for name, section in sections.items():
        with _refusing(layer, "benchmarks", name):
            own = typed(kinds[name].definition.settings_type, section)
        values["benchmarks"].setdefault(name, {}).update(own)
    values["files"] = list(layer.files) or None
    return Layer(layer.source, values, layer.base)
