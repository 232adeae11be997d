"""Give an implementation's options the types that its adapter declares."""

from __future__ import annotations

import os
from collections.abc import Callable

from onnxbench.config import spelling
from onnxbench.contracts.case import Options
from onnxbench.measure.probe import Declared
from onnxbench.resolver.resolved import Config
from onnxbench.store import privacy


def _text(value: object) -> str:
    """Read an option's text, expanding `~` and refusing a secret that was hidden in it."""
    text = spelling.text(value)
    if text.startswith(privacy.HIDDEN):
        raise ValueError("its value was left out of the stored config; write it here again")
    return os.path.expanduser(text) if text.startswith("~/") else text


_READERS: dict[str, Callable[[object], object]] = {
    "bool": spelling.truth,
    "int": spelling.integer,
    "float": spelling.number,
    "str": _text,
    "list": lambda value: [_text(item) for item in spelling.items(value)],
    "dict": lambda value: {k: _text(v) for k, v in spelling.mapping(value).items()},
}


def _file(written: object, folder: str) -> str:
    path = spelling.path(written, folder)
    if not os.path.exists(path):
        raise ValueError(f"{path} does not exist")
    return path


def _folder(config: Config, name: str, option: str) -> str:
    """Return the folder of the config file that set this option."""
    series = (config.top.series or {}).items()
    names = set(
        map(spelling.folded, [name, *(each for each, members in series if name in members)])
    )
    for layer in reversed(config.layers):
        for written, entry in layer.values.get("implementations", {}).items():
            if spelling.folded(written) in names and option in (entry.get("options") or ()):
                return str(layer.base)
    return os.getcwd()


def typed(config: Config, name: str, declared: Declared) -> Options:
    options: dict[str, object] = {}
    for written, value in (config.top.implementations[name].options or {}).items():
        with config.at("implementations", name, "options", written):
            option = spelling.choose("option", written, declared["options"])
            kind = declared["options"][option]
            if isinstance(kind, list):
                options[option] = spelling.choose("value", value, kind)
            elif option in declared["file_options"]:
                folder = _folder(config, name, written)
                items = spelling.items(value) if kind == "list" else [value]
                paths = [_file(item, folder) for item in items]
                options[option] = paths if kind == "list" else paths[0]
            else:
                options[option] = _READERS.get(kind, _text)(value)
    return options


def files(options: Options, declared: Declared) -> list[str]:
    """Return the files and folders that these options name."""
    values = (options[name] for name in sorted(declared["file_options"]) if name in options)
    return [path for value in values for path in (value if isinstance(value, list) else [value])]


def without_places(options: Options, declared: Declared) -> Options:
    """Return the options without their paths, as a fingerprint counts a file by its content."""
    counts = {name: len(files({name: options[name]}, declared)) for name in options}
    return {name: counts[name] or value for name, value in options.items()}


def secrets(options: Options, adapter: str | None, declared: Declared | None) -> list[str]:
    """Return the values that must not be published. An adapter's declared choices are public."""
    kinds, paths = (declared or {}).get("options", {}), (declared or {}).get("file_options", [])
    harmless = {spelling.folded(n) for n in kinds if isinstance(kinds[n], list) or n in paths}
    is_built_in = not (adapter or "").endswith(".py")
    return [
        text
        for name, value in options.items()
        if spelling.folded(name) not in harmless
        for text in privacy.secret_values(name, value, is_built_in)
    ]
