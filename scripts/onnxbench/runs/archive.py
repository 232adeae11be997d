"""Write a run as one file: its manifest and records, its config and its frozen requirements."""

from __future__ import annotations

import zipfile
from pathlib import Path

import yaml

from onnxbench.contracts.manifest import Manifest, Settings
from onnxbench.runs.loader import Source


def config_text(config: Settings) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _frozen(manifest: Manifest) -> dict[str, str]:
    """Return a requirements file for the workflow, and one for each other environment."""
    others = manifest["implementations"].items()
    environments = {"workflow": manifest["packages"]}
    for index, (name, described) in enumerate(others):
        if described["packages"]:
            environments[f"{index}-{''.join(c for c in name if c.isalnum() or c == '_')}"] = (
                described["packages"]
            )
    return {
        f"requirements/{name}.txt": "".join(f"{p}=={v}\n" for p, v in sorted(packages.items()))
        for name, packages in environments.items()
    }


def write(source: Source, path: Path) -> None:
    texts = {
        "config.yaml": config_text(source.run.manifest["config"]),
        **_frozen(source.run.manifest),
    }
    partial = path.with_name(f".{path.name}.part")
    try:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, content in source.contents.items():
                archive.writestr(member, content)
            for member, text in texts.items():
                archive.writestr(member, text.encode(errors="backslashreplace"))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
