"""Tell whether a worker would find today what an earlier one found. In doubt, say no."""

from __future__ import annotations

import os

from onnxbench import records
from onnxbench.contracts.files import KeptReads, LoadedFile, Lookup, Reach, Reads
from onnxbench.store import loaded
from onnxbench.store.memo import Memo


def _places(path: str, then: list[str], now: list[str]) -> list[str]:
    """Return every place where a worker may now look for a path that it read before.

    The folder from which it built the path is unknown, so each possible one counts.
    """
    own = max((home for home in then if path.startswith(f"{home}/")), key=len, default=None)
    places = [path] if os.path.lexists(path) else []
    for old, new in zip(then, now, strict=True):
        if old != new and loaded.is_near(relative := os.path.relpath(path, old)):
            moved = os.path.normpath(f"{new}/{relative}")
            if old == own or os.path.lexists(moved):
                places.append(moved)
    return places or [path]


class Evidence:
    def __init__(self, memo: Memo) -> None:
        self._memo, self._answers = memo, loaded.Answers(memo.loaded_file)
        self._known: dict[object, bool] = {}

    def _gives(self, lookup: Lookup, path: str, digest: str) -> bool:
        return self._answers.of(lookup, path) == digest

    def _file_holds(self, file: LoadedFile, reach: Reach) -> bool:
        lookup, place = file.get("lookup", "file"), file["path"]
        if lookup == "module" and file["relative"]:
            folder, name = os.path.split(file["relative"])
            place = f"{loaded.locate(os.path.dirname(place), folder, reach)}/{name}"
        else:
            place = loaded.locate(place, file["relative"], reach)
        return self._gives(lookup, place, file["digest"])

    def _listed_hold(self, reads: Reads, reach: Reach, is_from_here: bool) -> bool:
        imports = reads.get("imports", {})
        return self._answers.imports(imports.values(), reach["search"]) == imports and all(
            self._file_holds(file, reach)
            for file in reads.get("loaded", ())
            if is_from_here or not loaded.is_each_node_s_own(file["path"])
        )

    def _private_hold(self, kept: KeptReads, homes: list[str], is_from_here: bool) -> bool:
        return all(
            self._gives(lookup, place, digest)
            for lookup, path, digest in kept["private"]
            if is_from_here or not (lookup == "program" or loaded.is_each_node_s_own(path))
            for place in ([path] if lookup == "program" else _places(path, kept["homes"], homes))
        )

    def _holds(self, reads: Reads, reach: Reach, is_from_here: bool) -> bool:
        try:
            kept: KeptReads = records.read_json(loaded.kept_path(reads["reads_file"]))
            holds = self._private_hold(kept, reach["homes"], is_from_here)
            return holds and self._listed_hold(kept, reach, is_from_here)
        except (OSError, ValueError, KeyError, TypeError):
            is_whole = not reads.get("has_private_reads")
            return is_whole and self._listed_hold(reads, reach, is_from_here)

    def holds(self, reads: Reads, reach: Reach, is_from_here: bool) -> bool:
        """Say whether a worker would find the same today.

        A worker on another node had that node's system files, which cannot be seen from here.
        """
        if "reads_file" not in reads:  # no worker of a library ran
            return self._holds(reads, reach, is_from_here)
        key = (reads["reads_file"], is_from_here, *reach["search"], *reach["homes"])
        if key not in self._known:
            self._known[key] = self._holds(reads, reach, is_from_here)
        return self._known[key]

    def of_steps(self, reads: dict[str, Reads], reaches: dict[str, Reach], is_here: bool) -> bool:
        """Say whether the reads of all steps still hold. Both mappings are keyed by step."""
        return all(
            key in reads and self.holds(reads[key], reaches[key], is_here) for key in reaches
        )
