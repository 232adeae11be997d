"""The records that are on disk. What a record is a sample of is read from it, not from its name."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass

from onnxbench import records
from onnxbench.contracts.record import Record
from onnxbench.contracts.slot import Slot
from onnxbench.errors import Refused
from onnxbench.runs.moments import Moment
from onnxbench.store import layout

MAIN = ""
"""The stage whose samples the rows use."""
_OUR_NAME = re.compile(r"a\d+-r\d+-t\d+(-[a-z-]+-[0-9a-f]{8})?\.json")
"""A file of any other name, such as a user's copy of a record, is left alone."""


@dataclass(frozen=True)
class Stored:
    path: str
    record: Record
    """The record without its raw timings and tables, so that many samples fit in memory."""

    @property
    def place(self) -> tuple[str, int, int]:
        """Return the record's stage, attempt and round, which all tries of one sample share."""
        return self.record.get("stage", MAIN), self.record["attempt"], self.record["round"]

    @property
    def moment(self) -> Moment:
        return Moment.of(self.record)

    @property
    def statuses(self) -> set[str]:
        return {entry["status"] for entry in self.record["metrics"].values()}


def _read(path: str) -> Stored:
    try:
        record = records.read_record(path)
    except Refused:  # a later release has other fingerprints, so it did not write this
        raise records.Damaged("its format_version is wrong") from None
    if not records.is_intact(record):
        raise records.Damaged("it has changed since it was written")
    if not os.path.dirname(path).endswith(record["fingerprint"]):
        raise records.Damaged("it lies in the folder of another case")
    record.pop("tables", None)
    for entry in record["metrics"].values():
        entry.pop("timings_ns", None)
        entry.pop("steps_ns", None)
    stored = Stored(path, record)
    if layout.record_path(os.path.dirname(path), *stored.place, record["retry"]) != path:
        raise records.Damaged("it lies under the name of another sample")
    return stored


class Shelf:
    def __init__(self) -> None:
        self.damaged: dict[str, str] = {}
        """The records that were found damaged, each with the reason."""
        self._folders: dict[str, list[Stored]] = {}
        self._tries: dict[tuple[str, str, int, int], int] = {}

    def of(self, folder: str) -> list[Stored]:
        """Return the whole records of a case, the earlier tries first."""
        if folder not in self._folders:
            self._folders[folder] = []
            names = glob.glob(layout.RECORD_PATTERN, root_dir=folder)
            for name in filter(_OUR_NAME.fullmatch, names):
                try:
                    self.add(f"{folder}/{name}")
                except records.Damaged as why:
                    self.damaged[f"{folder}/{name}"] = str(why)
            self._folders[folder].sort(key=lambda stored: stored.record["retry"])
        return self._folders[folder]

    def add(self, path: str) -> Stored:
        """Read a record, such as one that has just been written."""
        stored, folder = _read(path), os.path.dirname(path)
        self.of(folder).append(stored)
        sample = folder, *stored.place
        self._tries[sample] = max(self._tries.get(sample, 0), stored.record["retry"] + 1)
        return stored

    def free_slot(self, folder: str, stage: str, attempt: int, round_: int) -> Slot:
        """Return the place for a new try of a sample. No record is ever overwritten."""
        retry = self._tries.get((folder, stage, attempt, round_), 0)
        path = layout.record_path(folder, stage, attempt, round_, retry)
        key = os.path.basename(folder)
        return Slot(case=key, path=path, stage=stage, attempt=attempt, round=round_, retry=retry)
