"""The files that workers really loaded, beyond those that their fingerprints cover.

A record keeps their digests, and counts only while they hold. Within a run, the plan and the
launchers share what they have read, so that no file is read twice and none can change unnoticed.
"""

from __future__ import annotations

import os

from onnxbench import records
from onnxbench.store import layout, watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.contracts.files import Kind, LoadedFile

SEEN = f"{layout.SPECS}/loaded-files.json"
"""The stamp and the digest of each such file, as this run first met it."""
DIGITS = 16
_SYSTEM = ("/usr/", "/lib/", "/lib64/", "/opt/", "/etc/")
_MOST_LEVELS_UP = 2


class Changed(Exception):
    """A file is not what it was earlier in this run."""


def kind_of(path: str) -> Kind:
    return "code" if path.endswith(".py") else "tree"


def is_each_node_s_own(path: str) -> bool:
    """A system's shared library, which may differ between the nodes of a cluster."""
    return path.startswith(_SYSTEM) and "-packages/" not in path and not path.endswith(".py")


def locate(path: str, relative: str | None, search: list[str]) -> str:
    """Where a worker would find the file now."""
    places = (os.path.normpath(f"{folder}/{relative}") for folder in search if relative)
    return next(filter(os.path.exists, places), os.path.expanduser(path))


def _relative(path: str, search: list[str]) -> str | None:
    if is_each_node_s_own(path):
        return None
    names = sorted((os.path.relpath(path, folder) for folder in search), key=len)
    names.sort(key=lambda name: name.count("../"))
    near = (name for name in names if name.count("../") <= _MOST_LEVELS_UP)
    return next((name for name in near if locate("", name, search) == path), None)


class Seen:
    def __init__(self) -> None:
        known = records.read_json(SEEN) if os.path.exists(SEEN) else {}
        self.files: dict[str, tuple[int, str]] = known
        self.has_grown = False

    def _digest(self, path: str, started_at: float) -> str | None:
        stamp, before = watch.stamp([path]), self.files.get(path)
        if before and before[0] == stamp:
            return before[1]
        if not before and os.path.getctime(path) > started_at:
            return None
        digest = watch.digest(kind_of(path), [path])[:DIGITS]
        if before and before[1] != digest and not is_each_node_s_own(path):
            raise Changed(path)
        self.files[path], self.has_grown = (stamp, digest), True
        return digest

    def describe(
        self, paths: list[str], search: list[str], started_at: float
    ) -> tuple[list[LoadedFile], bool]:
        """A worker's files, and whether some were left out as they were written while it ran."""
        digests = {path: self._digest(path, started_at) for path in filter(os.path.isfile, paths)}
        found: list[LoadedFile] = [
            {"path": path, "relative": _relative(path, search), "digest": digest}
            for path, digest in digests.items()
            if digest
        ]
        return found, len(found) < len(digests)

    def save(self) -> None:
        if self.has_grown:
            records.write_json(SEEN, self.files)
