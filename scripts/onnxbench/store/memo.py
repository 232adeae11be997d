"""Remember what was learnt from files, so that unchanged ones are not read again."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar, cast

from onnxbench import records
from onnxbench.contracts.files import Kind, Watched
from onnxbench.store import digests, layout, loaded, watch

T = TypeVar("T")
_PATH = f"{layout.STATE}/memo.json"
_KEPT = 10_000


class Memo:
    def __init__(self) -> None:
        try:
            self.entries: dict[str, object] = dict(records.read_json(_PATH))
        except (OSError, ValueError, TypeError):
            self.entries = {}
        self.changed = False
        self.loaded: dict[str, tuple[int, str]] = {}
        """The stamp and the digest of each file that a stored record's worker had loaded."""

    def get(self, question: object, answer: Callable[[], T]) -> T:
        """Return the remembered answer, or compute it. Question and answer must fit in JSON."""
        key = digests.of_value(question)
        if key not in self.entries:
            self.entries[key], self.changed = answer(), True
        return cast(T, self.entries[key])

    def about(self, kind: str, paths: list[str], answer: Callable[[], T]) -> T:
        """Return an answer that depends on these files, computing it again if they have changed."""
        return self.get([kind, paths, watch.stamp(paths)], answer)

    def forget(self, question: object) -> None:
        del self.entries[digests.of_value(question)]

    def watch(self, kind: Kind, paths: list[str]) -> Watched:
        """Return the files' digest, with what a job needs to tell whether it still holds."""
        stamp = watch.stamp(watch.files_of(kind, paths))
        digest = self.get(["watch", kind, paths, stamp], lambda: watch.digest(kind, paths))
        return {"kind": kind, "paths": paths, "stamp": stamp, "digest": digest}

    def model(self, paths: list[str]) -> str:
        return self.watch("model", paths)["digest"]

    def trees(self, roots: Iterable[str]) -> str:
        """Digest the names and contents under each root, wherever the roots lie."""
        return self.watch("tree", list(roots))["digest"]

    def loaded_file(self, path: str) -> str:
        """Return the digest that a record would keep of this file."""
        if path not in self.loaded:
            found = self.watch(loaded.kind_of(path), [path])
            self.loaded[path] = (found["stamp"], found["digest"][: loaded.DIGITS])
        return self.loaded[path][1]

    def save(self) -> None:
        """Write the memo to disk. Only a run does this, before its first sample."""
        answers = {"file": {path: digest for path, (_, digest) in self.loaded.items()}}
        records.write_json(loaded.SEEN, {"files": self.loaded, "answers": answers})
        if self.changed:
            records.write_json(_PATH, dict(list(self.entries.items())[-_KEPT:]))
