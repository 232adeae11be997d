"""Give an implementation's options the types that its adapter declares."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from onnxbench.config import spelling
from onnxbench.config.resolved import Config
from onnxbench.contracts.case import Options

_READERS: dict[str, Callable[[Any], Any]] = {
    "bool": spelling.truth,
    "int": spelling.integer,
    "float": spelling.number,
    "str": spelling.text,
    "list": lambda value: [spelling.text(item) for item in spelling.items(value)],
    "dict": lambda value: {k: spelling.text(v) for k, v in spelling.mapping(value).items()},
}


def typed(config: Config, name: str, declared: Mapping[str, str | list[str]]) -> Options:
    """`declared` gives each option a type's name, or a list of the allowed words."""
    options = {}
    for written, value in (config.top.implementations[name].options or {}).items():
        with config.at("implementations", name, "options", written):
            option = spelling.choose("option", written, declared)
            kind = declared[option]
            if isinstance(kind, list):
                options[option] = spelling.choose("value", value, kind)
            else:
                options[option] = _READERS[kind if kind in _READERS else "str"](value)
    return options
