"""Read requirements as far as identity needs: their lines, and the local files that they name."""

from __future__ import annotations

import importlib.metadata
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

_MOST_INCLUDES = 8
_INCLUDE = r"(?:-r|-c|--requirement|--constraint)[\s=]*(.+)"
_OPTION_WITH_PATH = r"^(?:-e|-f|--editable|--find-links)[\s=]*"
_AFTER_PATH = r"\s*;.*|\s+--.*|#.*"


def lines(line: str, folder: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """A requirement, or those in the file that it includes, each with its file's folder."""
    include = re.fullmatch(_INCLUDE, line)
    path = os.path.join(folder, os.path.expandvars(include[1])) if include else ""
    if not os.path.isfile(path) or depth > _MOST_INCLUDES:
        yield line, folder
        return
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace").replace("\\\n", " ")
    for each in (re.sub(r"(^|\s)#.*", "", each).strip() for each in text.splitlines()):
        yield from lines(each, os.path.dirname(path), depth + 1) if each else ()


def _is_from_index(text: str) -> bool:
    """Whether it names a package, as `numpy>=2` does, and neither a file nor an address."""
    try:
        parsed = Requirement(text)
    except InvalidRequirement:
        return False
    return not parsed.url and not parsed.name.endswith((".whl", ".zip", ".gz"))


def local_paths(line: str, folder: str) -> list[str]:
    """The wheel or the folder that a requirement names. uv starts from either of two folders."""
    if os.path.isabs(line) and os.path.exists(line):
        return [line]
    if _is_from_index(line):
        return []
    text = re.sub(_OPTION_WITH_PATH, "", os.path.expandvars(line))
    name, at, place = text.partition("@")
    if at and _is_from_index(name):  # split here, as uv allows spaces in a path and PEP 508 not
        text = place
    text = re.sub(r"\[[\w, -]*\]$", "", re.sub(_AFTER_PATH, "", text).strip("'\" \t"))
    if address := re.fullmatch(r"file:(?://(?:localhost)?)?(.*)", text):
        text = unquote(address[1])
    if not text or "://" in text:
        return []
    places = (os.path.join(start, os.path.expanduser(text)) for start in (folder, os.getcwd()))
    return list(dict.fromkeys(map(os.path.abspath, filter(os.path.exists, places))))


def why_left_out(package: str) -> str:
    """A clause for one of our own dependencies that is not installed on this platform."""
    ours = importlib.metadata.distributions(name="onnxbench")
    for needed in (Requirement(line) for each in ours for line in each.requires or ()):
        if needed.name == package and needed.marker and not needed.marker.evaluate():
            return f", as it has no wheel for {platform.system()} on {platform.machine()}"
    return ""
