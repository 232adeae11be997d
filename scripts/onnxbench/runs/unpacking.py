"""Read an archive's members, within limits that keep a small file from filling the memory."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path

from onnxbench.errors import Refused
from onnxbench.records import Damaged

_LEAST_BYTES, _BYTES_PER_BYTE = 64 * 2**20, 10
_LEAST_VALUES = 8_000_000
_MOST_IN_MEMBER = 4_000_000
_VALUES_PER_MARK = {b",": 1, b":": 1, b"[": 3, b"{": 3}
"""Counted before the JSON is decoded. A list or a mapping takes the memory of three numbers."""
_VALUES_PER_ROW = 40
_ENCRYPTED = 1
FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)
"""What `zipfile` raises for a damaged file."""


class Archive:
    """An open archive, with limits on its content.

    It may unpack to 64 MiB or ten times its size, and to 8 million values or one value for each of
    its bytes.
    """

    def __init__(self, path: Path, opened: zipfile.ZipFile) -> None:
        self.path, self.opened = path, opened
        size = path.stat().st_size
        self.most_values, self.values = max(_LEAST_VALUES, size), 0
        self.bytes_left = most_bytes = max(_LEAST_BYTES, _BYTES_PER_BYTE * size)
        if (unpacked := sum(member.file_size for member in opened.infolist())) > most_bytes:
            raise Refused(
                f"{path} would unpack to {unpacked / 2**20:,.0f} MiB; the limit for an archive of "
                f"its size is {most_bytes / 2**20:,.0f} MiB. If you trust it, unzip it and give "
                "the folder."
            )

    def _count(self, values: int) -> None:
        self.values += values
        if self.values > self.most_values or self.bytes_left < 0:
            raise Refused(
                f"{self.path} holds too much for its size: the limit is {self.most_values:,} "
                "values. If you trust it, unzip it and give the folder."
            )

    def count_rows(self, rows: int) -> None:
        """Count a manifest's rows against the limit, because its tables take memory too."""
        self._count(_VALUES_PER_ROW * rows)

    def read(self, name: str) -> bytes:
        try:
            member = self.opened.getinfo(name)
        except KeyError:
            raise FileNotFoundError(name) from None
        if member.flag_bits & _ENCRYPTED:
            raise Refused(f"{self.path} is encrypted. Unzip it, and give the folder.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Refused(
                f"{self.path} is compressed with another method than Deflate, such as Deflate64. "
                "Unzip it, and give the folder."
            )
        try:
            with self.opened.open(member) as file:
                content = file.read(member.file_size + 1)  # with no size, it inflates up to 2 GiB
        except (*FAULTS, OSError) as error:
            raise Damaged(str(error) or "it is cut short") from None
        self.bytes_left -= len(content)
        values = sum(weight * content.count(mark) for mark, weight in _VALUES_PER_MARK.items())
        if values > _MOST_IN_MEMBER:
            raise Refused(
                f"{self.path}: {name} is too large: the limit is {_MOST_IN_MEMBER:,} values. "
                "If you trust it, unzip it and give the folder."
            )
        self._count(values)
        return content
