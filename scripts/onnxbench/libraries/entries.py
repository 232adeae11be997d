"""Each implementation's entry in the config: checked, and completed from the built-in ones."""

from __future__ import annotations

import os

from onnxbench import files
from onnxbench.config import schema, spelling
from onnxbench.libraries import options
from onnxbench.measure import probe
from onnxbench.records import CONTROL, FLOOR
from onnxbench.resolver.resolved import Config


def _built_in_adapters() -> list[str]:
    paths = (files.PACKAGE / "adapters").glob("*.py")
    return sorted(path.stem for path in paths if "\nclass Adapter" in path.read_text())


def completed(config: Config, name: str) -> schema.Implementation:
    """Return an implementation's checked entry, with `adapter` and `enabled` filled in."""
    entry = config.top.implementations[name]
    environment_keys = [key for key in schema.ENVIRONMENT_KEYS if getattr(entry, key)]
    with config.at("implementations", name):
        if spelling.folded(name) in (FLOOR, CONTROL):
            raise ValueError(
                f"this name is reserved for built-in rows; `{name}: false` turns them off"
            )
        if not entry.adapter:
            spelling.choose("implementation, with no `adapter`:", name, _built_in_adapters())
        if len(environment_keys) > 1:
            raise ValueError("give only one of `python`, `requirements` and `env`")
    adapter = entry.adapter or spelling.folded(name)
    with config.at("implementations", name, "adapter"):
        if not adapter.endswith(".py"):
            spelling.choose("adapter", adapter, _built_in_adapters())
            options.typed(config, name, probe.declarations(adapter))
        elif not os.path.isfile(adapter):
            raise ValueError(f"{adapter} does not exist")
    added: dict[str, object] = {"adapter": adapter, "enabled": entry.enabled is not False}
    if not environment_keys and (usual := config.built_in.implementations.get(adapter)):
        added |= {"env": usual.env, "python_version": entry.python_version or usual.python_version}
    said = config.said("implementations", name)
    if name in config.built_in.implementations and said is not None:
        added["enabled"] = said.get("enabled", True)
    return entry.model_copy(update=added)
