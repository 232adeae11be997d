"""Remember what was learnt from files, so that unchanged ones are not read again."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from onnxbench import digests, layout, records
from onnxbench.records import Json

_PATH = f"{layout.STATE}/memo.json"
_KEPT = 2000


def _signature(path: str) -> list[Any]:
    """The change time catches a rewrite that keeps the size and restores the modification time."""
    status = os.stat(path)
    return [path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def _walk(root: str, skipped: tuple[str, ...]) -> Iterator[str]:
    if os.path.isfile(root):
        yield root
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(n for n in inner if not n.startswith(".") and not n.endswith(skipped))
        paths = (f"{folder}/{name}" for name in sorted(names) if not name.endswith(".pyc"))
        yield from filter(os.path.isfile, paths)


class Memo:
    def __init__(self) -> None:
        try:
            self.entries: Json = records.read_json(_PATH)
        except (OSError, ValueError):
            self.entries = {}
        self.changed = False

    def get(self, question: Any, answer: Callable[[], Any]) -> Any:
        key = digests.of_value(question)
        if key not in self.entries:
            self.entries[key], self.changed = answer(), True
        return self.entries[key]

    def about(self, kind: str, paths: list[str], answer: Callable[[], Any]) -> Any:
        """What follows from the content of these files."""
        return self.get([kind, *map(_signature, paths)], answer)

    def forget(self, question: Any) -> None:
        del self.entries[digests.of_value(question)]

    def model(self, paths: list[str]) -> str:
        return str(self.about("model", paths, lambda: digests.of_model(paths)))

    def trees(self, roots: Iterable[str], skipped: tuple[str, ...] = ()) -> str:
        """A digest of the names and contents under each root, wherever the roots lie."""
        found = [(r, path) for r in roots for path in _walk(r, ("__pycache__", *skipped))]

        def read() -> str:
            return digests.of_value([[p[len(root) :], digests.of_file(p)] for root, p in found])

        return str(self.about("trees", [path for _, path in found], read))

    def save(self) -> None:
        if self.changed:
            records.write_json(_PATH, dict(list(self.entries.items())[-_KEPT:]))
