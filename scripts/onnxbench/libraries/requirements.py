"""Read requirements as uv does: their lines, and the local files that they name."""

from __future__ import annotations

import codecs
import importlib.metadata
import os
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from onnxbench.store import privacy

_INCLUDE = r"(-r|-c|--requirement|--constraint)[\s=]*([^#]*)(#.*)?"
_FILE_ADDRESS = r"file:(?://(?:localhost)?)?(.*)"
_OPTION_WITH_PATH = r"^(?:-e|-f|--editable|--find-links)[\s=]*"
_AFTER_PATH = r"\s*;.*|\s+--.*|#.*"
_OTHER_FORMATS = (".toml", ".py", ".cfg", ".lock")


@dataclass(frozen=True)
class Line:
    text: str
    folder: str
    """The folder of the file that has this line."""
    is_constraint: bool


def _expanded(text: str) -> str:
    """Expand `${NAME}` as uv does, which knows no other form and leaves an unset one alone."""
    known = {"PROJECT_ROOT": os.getcwd(), **os.environ}
    return re.sub(r"\$\{([A-Z0-9_]+)\}", lambda found: known.get(found[1], found[0]), text)


def _included(written: str, folder: str) -> str:
    name = _expanded(written.strip().strip("'\""))
    if address := re.fullmatch(_FILE_ADDRESS, name):
        name = unquote(address[1])
    if "://" in name:
        shown = privacy.Screen().text(name)
        raise ValueError(f"{shown} could change without notice; download it, and name the file")
    if name.endswith(_OTHER_FORMATS):
        raise ValueError(f"{name} is not a requirements file; export it to one, or name its folder")
    return os.path.normpath(os.path.join(folder, name))


def _text(path: str) -> str:
    try:
        content = Path(path).read_bytes()
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(f"{path} is neither UTF-8 nor UTF-16 with a byte order mark")
    return text


def lines(line: Line, above: tuple[str, ...] = ()) -> Iterator[Line]:
    """Yield a requirement, or the lines of the file it includes. Raises ValueError if unclear."""
    if not (include := re.fullmatch(_INCLUDE, line.text)):
        yield line
    elif (path := _included(include[2], line.folder)) not in above:
        is_constraint = line.is_constraint or include[1] in ("-c", "--constraint")
        text = re.sub(r"(?m)(^|\s)#.*", "", re.sub(r"\r\n?", "\n", _text(path)))
        for each in filter(None, map(str.strip, text.replace("\\\n", " ").split("\n"))):
            yield from lines(Line(each, os.path.dirname(path), is_constraint), (*above, path))


def parsed(text: str) -> Requirement | None:
    """Return the package that a line names, or None. A wheel's version becomes its specifier."""
    text = re.sub(r"\s+--.*", "", text)
    try:
        if not text.endswith(".whl") or re.match(r"[\w.\[\], -]+@", text):
            found = Requirement(text)
            found.url = None  # it may hold a password
            return None if found.name.endswith((".whl", ".zip", ".gz")) else found
        name, version, *_ = parse_wheel_filename(unquote(os.path.basename(text)))
        return Requirement(f"{name}=={version}")
    except (InvalidRequirement, InvalidWheelFilename):
        return None


def can_move(line: Line) -> bool:
    """Say whether a requirement may resolve differently tomorrow, as a branch or bare name may."""
    if line.is_constraint or local_paths(line.text, line.folder):
        return False
    if "://" in line.text and not re.match(r"-(?!e|-editable)", line.text):
        return not re.search(r"@[0-9a-f]{40}\b|\.whl\b|sha256[:=]", line.text)
    named = parsed(line.text)
    pins = (each for each in named.specifier if each.operator in ("==", "===")) if named else ()
    return bool(named) and all("*" in each.version for each in pins)


def _is_from_index(text: str) -> bool:
    """Say whether a requirement names a package, as `numpy>=2` does, and not a file or a URL."""
    try:
        found = Requirement(text)
    except InvalidRequirement:
        return False
    return not found.url and not found.name.endswith((".whl", ".zip", ".gz"))


def local_paths(line: str, folder: str) -> list[str]:
    """Return the wheel or folder that a requirement names. uv may start from two folders."""
    if os.path.isabs(line) and os.path.exists(line):
        return [line]
    if _is_from_index(line):
        return []
    text = re.sub(_OPTION_WITH_PATH, "", _expanded(line))
    name, at, place = text.partition("@")
    if at and _is_from_index(name):  # split here, as uv allows spaces in a path and PEP 508 not
        text = place
    text = re.sub(r"\[[\w, -]*\]$", "", re.sub(_AFTER_PATH, "", text).strip("'\" \t"))
    if address := re.fullmatch(_FILE_ADDRESS, text):
        text = unquote(address[1])
    if not text or "://" in text:
        return []
    places = (os.path.join(start, os.path.expanduser(text)) for start in (folder, os.getcwd()))
    return list(dict.fromkeys(map(os.path.abspath, filter(os.path.exists, places))))


def why_left_out(package: str) -> str:
    """Return a clause that says why a dependency of ours is not installed on this platform."""
    ours = importlib.metadata.distributions(name="onnxbench")
    for needed in (Requirement(line) for each in ours for line in each.requires or ()):
        if needed.name == package and needed.marker and not needed.marker.evaluate():
            return f", as it has no wheel for {platform.system()} on {platform.machine()}"
    return ""
