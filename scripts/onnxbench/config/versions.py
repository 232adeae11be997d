"""Write `versions:` out as one implementation for each, and an ordered `series` of them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from urllib.parse import unquote

from packaging.utils import parse_wheel_filename
from packaging.version import InvalidVersion, Version

from onnxbench.config import spelling
from onnxbench.records import Json
from onnxbench.store import places


def _requirement(package: str, version: str) -> str:
    """Pin the package to a release number. Anything else, such as a wheel, is returned as it is."""
    try:
        Version(version)
    except InvalidVersion:
        return version
    return f"{package}=={version}"


def _label(version: str) -> str:
    """Return a version's label. It is published, so it takes nothing secret from a URL."""
    shown = places.clean_addresses(version)
    name = os.path.basename(re.split(rf"[?#;]{re.escape(places.MASK)}", shown)[0].rstrip("/"))
    name = name.removeprefix(f"{places.MASK}@").replace(places.MASK, "build")
    if (wheel := name.partition("#")[0]).endswith(".whl"):
        return str(parse_wheel_filename(unquote(wheel))[1])
    return name.split("==")[-1]


def _labels(versions: list[str]) -> list[str]:
    """Label versions. URLs that differ only in a hidden part are told apart by their position."""
    labels = list(map(_label, versions))
    return [
        f"{label}-{place}" if labels.count(label) > 1 and places.clean_addresses(v) != v else label
        for place, (v, label) in enumerate(zip(versions, labels, strict=True), 1)
    ]


def _members(name: str, entry: Json) -> dict[str, Json]:
    if "python" in entry:
        raise ValueError("give only one of `python` and `versions`")
    adapter = entry.get("adapter", spelling.folded(name))
    package = entry.get("package") or (name if adapter.endswith(".py") else adapter)
    shared = {key: entry[key] for key in entry.keys() - {"versions", "package", "env"}}
    members = {}
    for version, label in zip(entry["versions"], _labels(entry["versions"]), strict=True):
        members[f"{name}-{label}"] = {
            **shared,
            "adapter": adapter,
            "requirements": [_requirement(package, version), *entry.get("requirements", ())],
        }
    if len(members) < len(entry["versions"]):
        raise ValueError("two of its versions would get the same name")
    return members


def expand(values: Json, name: str) -> None:
    """Expand `versions` into implementations. The series' name then stands for all of them.

    As a baseline or a reference, it stands for the first.
    """
    members = _members(name, values["implementations"][name])
    values["implementations"] = {
        key: entry
        for other, own in values["implementations"].items()
        for key, entry in (members if other == name else {other: own}).items()
    }
    values.setdefault("series", {})[name] = list(members)

    def written_out(names: Iterable[str]) -> list[str]:
        own = spelling.folded(name)
        return [m for each in names for m in (members if spelling.folded(each) == own else [each])]

    usual = values["usual_baselines"]
    usual.update({role: written_out([each])[0] for role, each in usual.items()})
    for section in (values, *values["benchmarks"].values(), *values["models"].values()):
        for key in ("only", "candidates", "implementations", "baseline", "reference"):
            if isinstance(section.get(key), list):
                section[key] = written_out(section[key])
            elif isinstance(section.get(key), str):
                section[key] = written_out([section[key]])[0]
