"""What a worker finds at a path that no fingerprint covers.

A record keeps the answers, and counts only while they hold. Within a run, the plan and the
launchers share what they have found, so that no file is read twice and none can change unnoticed.
"""

from __future__ import annotations

import os

from onnxbench.store import layout, watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from onnxbench.contracts.files import Kind, Lookup, Reach

SEEN = f"{layout.SPECS}/loaded-files.json"
"""The file of the answers as this run first found them."""
DIGITS = 16
ABSENT, FOLDER = "", "folder"
_SYSTEM = ("/usr/", "/lib/", "/lib64/", "/opt/", "/etc/", "/bin/", "/sbin/")
_MOST_LEVELS_UP = 2
_MODULE_ENDINGS = (".py", ".pyc", ".so")
_METADATA_ENDINGS = (".dist-info", ".egg-info")


def kept_path(name: str) -> str:
    return f"{layout.STATE}/reads/{name}.json"


def kind_of(path: str) -> Kind:
    return "code" if path.endswith(".py") else "tree"


def is_each_node_s_own(path: str) -> bool:
    """Say whether a path is a system file, which may differ between the nodes of a cluster."""
    return path.startswith(_SYSTEM) and "-packages/" not in path and not path.endswith(".py")


def is_near(relative: str) -> bool:
    return relative.count("../") <= _MOST_LEVELS_UP


def locate(path: str, relative: str | None, reach: Reach) -> str:
    """Return where a worker would find a module's file now."""
    folders = [*reach["search"], *reach["homes"][:1]] if relative else []
    places = (os.path.normpath(f"{folder}/{relative}") for folder in folders)
    return next(filter(os.path.exists, places), os.path.expanduser(path))


def relative_name(path: str, reach: Reach) -> str | None:
    """Return the name by which `locate` finds this file, or None."""
    folders = [*reach["search"], *reach["homes"][:1]]
    names = sorted((os.path.relpath(path, folder) for folder in folders), key=len)
    names.sort(key=lambda name: name.count("../"))
    return next((n for n in filter(is_near, names) if locate(path, n, reach) == path), None)


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _distribution(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_") + _METADATA_ENDINGS[0]


class Answers:
    """Looks at paths as a worker would. `digest` is the function that digests a regular file."""

    def __init__(self, digest: Callable[[str], str]) -> None:
        self._digest = digest
        self._folders: dict[str, dict[str, list[str]]] = {}

    def _importable(self, folder: str) -> dict[str, list[str]]:
        """Group a folder's entries by the name of the module or distribution that each may be."""
        if folder not in self._folders:
            found = self._folders[folder] = {}
            for entry in _names(folder):
                if entry.endswith(_METADATA_ENDINGS):
                    name = entry.rpartition(".")[0].partition("-")[0]
                    for each in (_distribution(name), _distribution("*")):
                        found.setdefault(each, []).append(entry)
                elif entry.endswith(_MODULE_ENDINGS) or "." not in entry:
                    found.setdefault(entry.partition(".")[0], []).append(entry)
        return self._folders[folder]

    def _count(self, name: str, folders: Iterable[str]) -> int:
        """Count the modules of this name in the folders. Return -1 for only a namespace package."""
        if name.endswith(_METADATA_ENDINGS):
            name = _distribution(name.rpartition(".")[0])
        found = [(f, entry) for f in folders for entry in self._importable(f).get(name, ())]
        count = sum("." in e or os.path.exists(f"{f}/{e}/__init__.py") for f, e in found)
        return count or -any(os.path.isdir(f"{folder}/{entry}") for folder, entry in found)

    def imports(self, names: Iterable[str], search: list[str]) -> dict[str, str]:
        """Group module names by how many modules of each name the search path has.

        A count changes when a module appears, disappears, or comes to shadow another.
        """
        folders = set(map(os.path.realpath, search))
        by_count: dict[str, list[str]] = {}
        for name in sorted(set(" ".join(names).split())):
            by_count.setdefault(str(self._count(name, folders)), []).append(name)
        return {count: " ".join(own) for count, own in by_count.items()}

    def of(self, lookup: Lookup, path: str) -> str:
        if lookup == "module":
            folder, name = os.path.split(path)
            return str(self._count(name, [folder]) or ABSENT)
        if lookup == "program":
            places = (os.path.abspath(f"{each or '.'}/{path}") for each in os.get_exec_path())
            runnable = (each for each in places if os.access(each, os.X_OK))
            return self.of("file", next(filter(os.path.isfile, runnable), ABSENT))
        if lookup == "listing" and os.path.isdir(path):
            from onnxbench.store import digests

            names = {name for name in _names(path) if name[0] != "."}
            return digests.of_value(sorted(names - {"__pycache__", layout.RESULTS}))[:DIGITS]
        if os.path.isfile(path) and os.access(path, os.R_OK):
            return self._digest(path)
        if os.path.isdir(path):
            return FOLDER
        return "unreadable" if os.path.exists(path) else ABSENT


def digest(path: str) -> str:
    return watch.digest(kind_of(path), [path])[:DIGITS]
