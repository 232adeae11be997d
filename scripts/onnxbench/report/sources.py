"""A finished run, in a results folder or in an archive: its manifest and its records."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from onnxbench import layout, records
from onnxbench.contracts.manifest import Manifest, Settings
from onnxbench.contracts.record import Record
from onnxbench.errors import Refused

MANIFEST = os.path.basename(layout.MANIFEST)
_MANIFEST_KEYS = ("comparisons", "benchmarks", "config", "host", "digest", "job_spans")


@dataclass(frozen=True)
class Source:
    manifest: Manifest
    records: dict[str, Record]
    contents: dict[str, bytes]
    """The manifest and the records, byte for byte, by their paths in a results folder."""


def results_folder(path: Path) -> Path:
    """A run's working folder stands for the results folder in it."""
    return path if (path / MANIFEST).exists() else path / layout.RESULTS


def _read(name: Path, fetch: Callable[[str], bytes]) -> Source:
    contents: dict[str, bytes] = {}

    def parse(member: str, *required: tuple[str, ...]) -> Any:
        try:
            if PurePosixPath(member).is_absolute() or ".." in PurePosixPath(member).parts:
                raise records.Damaged("it lies outside the run")
            contents[member] = fetch(member)
            return records.parse(contents[member], f"{name}: {member}", *required)
        except (FileNotFoundError, KeyError):
            problem = "is missing"
        except (records.Damaged, zipfile.BadZipFile, zlib.error) as error:
            problem = f"is damaged: {error}"
        remedy = "Finish the run, or run it again." if name.is_dir() else "Copy the archive again."
        raise Refused(f"{name} holds no whole run: {member} {problem}. {remedy}")

    manifest = parse(MANIFEST, _MANIFEST_KEYS)
    if not all(benchmark.isidentifier() for benchmark in manifest["benchmarks"]):
        raise Refused(f"{name} is damaged: its manifest names a benchmark that cannot exist.")
    return Source(manifest, {path: parse(path) for path in records.listed(manifest)}, contents)


def read(path: Path) -> Source:
    if path.is_dir():
        return _read(path, lambda member: (results_folder(path) / member).read_bytes())
    if not path.exists():
        raise Refused(f"{path} does not exist. Give a results folder or an archive.")
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(path, archive.read)
    except zipfile.BadZipFile:
        raise Refused(
            f"{path} is not an archive, or is cut short. `onnxbench archive` makes one."
        ) from None


def config_text(config: Settings) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _frozen(manifest: Manifest) -> dict[str, str]:
    """A requirements file for the workflow, and one for each other environment."""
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


def write_archive(source: Source, path: Path) -> None:
    texts = {"config.yaml": config_text(source.manifest["config"]), **_frozen(source.manifest)}
    partial = path.with_name(f".{path.name}.part")
    try:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, content in source.contents.items():
                archive.writestr(member, content)
            for member, text in texts.items():
                archive.writestr(member, text)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
