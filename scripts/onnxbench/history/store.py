"""The folder of a history. A file in it is written once, under a name that follows from its
content, so two jobs never write different things to one path.
"""

from __future__ import annotations

import codecs
import dataclasses
import json
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from onnxbench import records
from onnxbench.errors import Refused
from onnxbench.history.entry import Entry, Key
from onnxbench.store import digests

FORMAT_VERSION = 1
PAGE, CHANGES = "index.html", "changes.csv"
_MARKER, _RUNS, _ANNOUNCED = "onnxbench-history.json", "runs", "announced"
_IGNORED = f"""
# `onnxbench history` makes these from the other files. In git, they would cause merge conflicts.
/{PAGE}
/{CHANGES}
.*.part
"""
T = TypeVar("T")


class Announcement(NamedTuple):
    """A change that has failed a job. It is known by times, which no later run can shift."""

    key: Key
    kind: str
    since: float
    """The change began after this time."""
    first: float
    """When the run was measured that seemed to be its first."""
    until: float
    """When the newest run was measured, at the time of the announcement."""


@dataclasses.dataclass(frozen=True)
class _Announced:
    announcements: list[Announcement]


@dataclasses.dataclass(frozen=True)
class _Versioned:
    format_version: int


def _read(paths: Iterable[Path], kind: type[T]) -> list[T]:
    config = ConfigDict(allow_inf_nan=False)
    version = TypeAdapter(_Versioned)
    content_of = TypeAdapter(tuple[kind], config=config)  # type: ignore[valid-type]
    found: list[T] = []
    for path in sorted(path for path in paths if not path.name.startswith(".")):
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        try:
            if (stored := version.validate_json(content).format_version) > FORMAT_VERSION:
                raise Refused(
                    f"{path} has history format {stored}, but this onnxbench reads formats up to "
                    f"{FORMAT_VERSION}. Upgrade onnxbench to open it."
                )
            found += content_of.validate_json(b"[%b]" % content)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            problem = ": ".join(filter(None, [".".join(map(str, first["loc"][1:])), first["msg"]]))
            raise Refused(
                f"{path} is damaged ({problem}). Restore it, or delete it to go on without it."
            ) from None
    return found


def _write(path: Path, document: object, long_field: str) -> None:
    """Each field has a line, and so has each item of `long_field`."""
    fields = {"format_version": FORMAT_VERSION, **vars(document)}
    items = fields.pop(long_field)
    lines = [f'"{name}": {json.dumps(value, default=vars)},' for name, value in fields.items()]
    lines += [f'"{long_field}": [', ",\n".join(json.dumps(i, separators=(",", ":")) for i in items)]
    records.write_bytes(path, "\n".join(["{", *lines, "]", "}", ""]).encode())


def _stamp(seconds: float) -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(seconds))


class Store:
    def __init__(self, folder: Path, create: bool) -> None:
        self.folder = folder
        if (folder / _MARKER).exists():
            _read([folder / _MARKER], _Versioned)
        elif not create:
            raise Refused(f"{folder} holds no history. Start one with --add RESULTS.")
        else:
            self._create()

    def _create(self) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise Refused(f"{self.folder} is a file. A history is a folder.")
        taken = [n for n in (PAGE, CHANGES, _RUNS, _ANNOUNCED) if (self.folder / n).exists()]
        if taken and not (self.folder / _MARKER).exists():  # another job may just have made it
            raise Refused(
                f"{self.folder} is not a history, and its {taken[0]} could be overwritten. "
                "Give the history a folder of its own."
            )
        ignore = self.folder / ".gitignore"
        if _IGNORED.encode() not in (held := ignore.read_bytes() if ignore.exists() else b""):
            records.write_bytes(ignore, held + _IGNORED.encode())
        records.write_json(self.folder / _MARKER, {"format_version": FORMAT_VERSION})

    def entries(self) -> list[Entry]:
        return _read((self.folder / _RUNS).glob("*.json"), Entry)

    def add(self, entry: Entry) -> None:
        name = f"{_stamp(entry.measured_at)}-{digests.of_value([entry.label, entry.readings])[:12]}"
        _write(self.folder / _RUNS / f"{name}.json", entry, "readings")

    def announcements(self) -> list[Announcement]:
        files = _read((self.folder / _ANNOUNCED).glob("*.json"), _Announced)
        return [each for file in files for each in file.announcements]

    def announce(self, announcements: Sequence[Announcement]) -> None:
        name = f"{_stamp(announcements[0].until)}-{digests.of_value(announcements)[:12]}.json"
        _write(self.folder / _ANNOUNCED / name, _Announced(list(announcements)), "announcements")
