"""The environments that implementations ask for: what identifies one, and whether it is built."""

from __future__ import annotations

import os
import re
import sys
import time
from dataclasses import dataclass
from typing import TypedDict

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from onnxbench import files, records
from onnxbench.config import downloads
from onnxbench.errors import unknown
from onnxbench.libraries import requirements
from onnxbench.libraries.installing import Order, Resolution, Status
from onnxbench.libraries.requirements import Line
from onnxbench.store import digests, layout, privacy, watch
from onnxbench.store.memo import Memo

_BUILD_PRODUCT = re.compile(r"/(build|dist|target|[^/]*\.egg-info)/")
_IN_A_FILE = r"-[rce]|--(requirement|constraint|editable)\b"
"""The options that uv takes as lines. It takes the others as flags."""


class LookedUp(TypedDict):
    resolution: Resolution | None
    """The last resolution that was found."""
    failure: str
    """Why the last run could not look the requirements up."""


@dataclass(frozen=True)
class Environment:
    key: str
    """A digest of the requirements. What they resolve to decides whether to build again."""
    order: Order
    names: list[str]
    """The packages that its requirements name."""
    moving: list[str]
    """The requirements that may stand for another release tomorrow."""
    has_own_extra_index: bool
    obstacle: str | None
    """Why the environment cannot be built, if that is known without trying."""
    sources_digest: str
    seen_at: float

    @property
    def python_version(self) -> str | None:
        return self.order["python"]

    @property
    def status_file(self) -> str:
        return f"{self.order['folder']}/status.json"

    @property
    def lookup_file(self) -> str:
        return f"{self.order['folder']}.json"

    @property
    def python(self) -> str:
        return os.path.abspath(f"{self.order['folder']}/venv/bin/python")

    def looked_up(self) -> LookedUp:
        try:
            stored = records.read_json(self.lookup_file)
            return {"resolution": stored["resolution"], "failure": stored["failure"]}
        except (OSError, ValueError, KeyError, TypeError):
            return {"resolution": None, "failure": ""}

    def problem(self) -> str | None:
        """Say why the environment is not ready, or return None if it is built and up to date."""
        try:
            status: Status = records.read_json(self.status_file)
        except (OSError, ValueError):
            return "its environment has not been built yet"
        is_earlier, found = status.get("built_at", 0) < self.seen_at, self.looked_up()["resolution"]
        has_other_sources = status.get("sources_digest") != self.sources_digest
        if self.order["sources"] and is_earlier and has_other_sources:
            return "its environment has not been built from its present sources yet"
        if found and status.get("resolution_digest") != found["digest"]:
            return "its environment has not been built from the present releases yet"
        return status["problem"] or (
            None if os.path.exists(self.python) else "its interpreter is gone"
        )

    def reason(self) -> str | None:
        """Say why the environment cannot be used, in the words that help the user most."""
        if not (problem := self.problem()):
            return None
        if failure := self.looked_up()["failure"]:
            problem = f"its environment could not be built: {failure}"
        return self.obstacle or problem

    def doubt(self) -> str | None:
        """Say why it is unknown whether the installed packages match today's requirements."""
        why = self.obstacle or self.looked_up()["failure"]
        return f"{self.moving[0]} could not be looked up: {why}" if self.moving and why else None

    def spec(self) -> Order:
        return {**self.order, "resolution": self.looked_up()["resolution"]}


def file_in_envs(name: str) -> str:
    known = sorted(path.stem for path in (files.WORKFLOW / "envs").glob("*.txt"))
    if name.removesuffix(".txt") not in known:
        raise ValueError(unknown("file in envs/", name, known))
    return str(files.WORKFLOW / "envs" / f"{name.removesuffix('.txt')}.txt")


def written_by_hand(root: str, memo: Memo) -> str:
    """Digest a source folder without build products, so that a build keeps its own key.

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


def _order(given: list[str], read: list[Line], python_version: str | None) -> Order:
    flags = [line for line in given if line[0] == "-" and not re.match(_IN_A_FILE, line)]
    # uv passes over these two in a file, though pip obeys them.
    more = [line.text for line in read if re.match(r"--pre$|--trusted-host", line.text)]
    named = [(line, str(found)) for line in read if (found := requirements.parsed(line.text))]
    return {
        "folder": "",
        "lines": [*(line for line in given if line not in flags), "numpy"],
        "flags": [word for flag in dict.fromkeys([*flags, *more]) for word in flag.split(None, 1)],
        "has_own_index": any(re.match(r"-i|--index-url|--default-index", e.text) for e in read),
        "python": python_version,
        "sources": [p for line in read for p in requirements.local_paths(line.text, line.folder)],
        "required": [text for line, text in named if not line.is_constraint],
        "constraints": [text for line, text in named if line.is_constraint],
        "resolution": None,
    }


def describe(wanted: list[str], python_version: str | None, memo: Memo) -> Environment:
    """Describe the environment that an implementation asks for.

    Local wheels and folders count by their content, so that a rebuilt one is installed again.

    Raises ValueError for a requirements file that cannot be read as uv reads it.
    """
    seen_at = time.time()
    given = [
        f"-r {item}" if item[0] == "/" and item.endswith(".txt") and os.path.exists(item) else item
        for item in wanted
    ]
    read = [each for text in given for each in requirements.lines(Line(text, os.getcwd(), False))]
    contents = [os.path.basename(e.text) if e.text[0] == "/" else e.text for e in read]
    obstacle, order = _obstacle(wanted, contents), _order(given, read, python_version)
    contents += [written_by_hand(path, memo) for path in order["sources"]]
    python = python_version or sys.version.split()[0]
    key = digests.of_value([contents, python, sys.platform, os.uname().machine])[:16]
    return Environment(
        key,
        {**order, "folder": f"{layout.ENVS}/{key}"},
        names=[canonicalize_name(Requirement(text).name) for text in order["required"]],
        moving=[privacy.Screen().text(e.text) for e in read if requirements.can_move(e)],
        has_own_extra_index=any(re.match(r"--extra-index|--index(?!-url)", e.text) for e in read),
        obstacle=obstacle,
        sources_digest=memo.trees(order["sources"]),
        seen_at=seen_at,
    )
