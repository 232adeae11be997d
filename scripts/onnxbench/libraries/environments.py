"""The environments that implementations ask for: what identifies one, and whether it is built."""

from __future__ import annotations

import os
import re
import sys
import time
from dataclasses import dataclass

from onnxbench import files, records
from onnxbench.config import downloads
from onnxbench.errors import unknown
from onnxbench.libraries import requirements
from onnxbench.libraries.installing import Order, Status
from onnxbench.store import digests, layout, privacy, watch
from onnxbench.store.memo import Memo

_BUILD_PRODUCT = re.compile(r"/(build|dist|target|[^/]*\.egg-info)/")


@dataclass(frozen=True)
class Environment:
    key: str
    arguments: list[str]
    """What to give `uv pip install`."""
    python_version: str | None
    obstacle: str | None
    """Why it cannot be built, if that is known without trying."""
    sources: list[str]
    """The local wheels and folders that it is built from."""
    sources_digest: str
    seen_at: float

    @property
    def folder(self) -> str:
        return f"{layout.ENVS}/{self.key}"

    @property
    def status_file(self) -> str:
        return f"{self.folder}/status.json"

    @property
    def python(self) -> str:
        return os.path.abspath(f"{self.folder}/venv/bin/python")

    def problem(self) -> str | None:
        """None once it has been built, from the sources as they are."""
        try:
            status: Status = records.read_json(self.status_file)
        except (OSError, ValueError):
            return "its environment has not been built yet"
        is_earlier = status.get("built_at", 0) < self.seen_at
        if self.sources and is_earlier and status.get("sources_digest") != self.sources_digest:
            return "its environment has not been built from its present sources yet"
        return status["problem"] or (
            None if os.path.exists(self.python) else "its interpreter is gone"
        )

    def spec(self) -> Order:
        return {
            "folder": self.folder,
            "arguments": self.arguments,
            "python": self.python_version,
            "sources": self.sources,
        }


def file_in_envs(name: str) -> str:
    known = sorted(path.stem for path in (files.WORKFLOW / "envs").glob("*.txt"))
    if name.removesuffix(".txt") not in known:
        raise ValueError(unknown("file in envs/", name, known))
    return str(files.WORKFLOW / "envs" / f"{name.removesuffix('.txt')}.txt")


def _written_by_hand(root: str, memo: Memo) -> str:
    """A build must not change its own key, so what builds usually write is left out of that.

    Such files count all the same: `problem` holds them against what they were after the build.
    """
    paths = [p for p in watch.files_under(root) if not _BUILD_PRODUCT.search(p[len(root) :])]
    return digests.of_value([[path[len(root) :] for path in paths], memo.model(paths)])


def _obstacle(wanted: list[str], lines: list[str]) -> str | None:
    if missing := [item for item in wanted if item[0] == "/" and not os.path.exists(item)]:
        return f"{missing[0]} does not exist; build it, or correct `requirements`"
    if any(privacy.MASK in item for item in wanted):
        return "its credentials were left out of the stored config; write them in `requirements`"
    if downloads.are_off() and any(re.search(r"(?<!file)://", line) for line in lines):
        return (
            "its wheels are fetched by URL, and ONNXBENCH_NO_DOWNLOADS is set; unset it, or "
            "install the library yourself and name that interpreter with `python:`"
        )
    return None


def describe(wanted: list[str], python_version: str | None, memo: Memo) -> Environment:
    """Local wheels and folders count by their content, so that a rebuilt one is installed anew."""
    arguments, seen_at = ["numpy"], time.time()
    lines: list[tuple[str, str]] = []
    for item in wanted:
        line = f"-r {item}" if item.startswith("/") and item.endswith(".txt") else item
        arguments += line.split(None, 1) if line.startswith("-") else [line]
        lines += requirements.lines(line, os.getcwd())
    sources = [path for line, folder in lines for path in requirements.local_paths(line, folder)]
    contents = [os.path.basename(line) if line[0] == "/" else line for line, _ in lines]
    obstacle = _obstacle(wanted, contents)
    contents += [_written_by_hand(path, memo) for path in sources]
    python = python_version or sys.version.split()[0]
    key = digests.of_value([contents, python, sys.platform, os.uname().machine])[:16]
    whole = memo.trees(sources)
    return Environment(key, arguments, python_version, obstacle, sources, whole, seen_at)
