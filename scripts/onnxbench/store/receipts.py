"""Note each file that we write into the results folder, to know later that it is ours, and whole.

Only a file that still has the digest of its receipt is ever deleted or overwritten for good. The
receipts lie among the results, under a name that is not hidden, so that they travel with them.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import sys
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from onnxbench import records
from onnxbench.errors import Refused
from onnxbench.store import digests, layout, work_folder

_NAME = os.path.basename(layout.RECEIPTS)
_PNG_END = 12
"""The bytes of the chunk that ends every PNG file."""
Digests = Mapping[Path, str | None]
"""The digest of each file. None stands for a name that is ours, whose content was not noted."""


def _read(folder: Path) -> dict[Path, str | None]:
    """Read the receipts. A later line replaces an earlier one, and damaged lines are skipped."""
    found: dict[Path, str | None] = {}
    path = folder / _NAME
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with contextlib.suppress(ValueError, LookupError, TypeError):
            receipt = json.loads(line)
            name = PurePosixPath(receipt["path"])
            if not name.is_absolute() and ".." not in name.parts:
                found[folder / name] = receipt["sha256"]
    return found


def _lines(folder: Path, files: Digests) -> bytes:
    receipts = ({"path": str(p.relative_to(folder)), "sha256": d} for p, d in files.items())
    return "".join(f"{json.dumps(receipt)}\n" for receipt in receipts).encode()


def write(folder: Path, files: Digests) -> None:
    """Replace all receipts. No other job may be noting a file."""
    records.write_bytes(folder / _NAME, _lines(folder, files))


def note(folder: Path, *paths: Path) -> None:
    """Add receipts for these files, in one write, because several jobs may do this at once."""
    with (folder / _NAME).open("ab", buffering=0) as file:
        file.write(_lines(folder, {path: digests.of_file(path) for path in paths}))


def _is_as_written(path: Path, noted: Digests) -> bool:
    return path.is_file() and not path.is_symlink() and digests.of_file(path) == noted.get(path)


def _is_whole(path: Path, noted: Digests) -> bool:
    """Say whether a file is as we wrote it. An edited workbook passes unless it is cut short."""
    if path.suffix == ".xlsx" and noted.get(path):
        return b"PK\x05\x06" in path.read_bytes()[-65557:]
    return _is_as_written(path, noted)


def hold(folder: Path, paths: Iterable[Path]) -> bool:
    """Say whether each of these files that exists is still as it was written."""
    noted = _read(folder)
    return all(_is_whole(path, noted) for path in paths if path.exists())


def require_ours(folder: Path, paths: Iterable[Path]) -> None:
    """Refuse to go on if writing one of these files would overwrite somebody else's."""
    noted = _read(folder)
    for path in filter(os.path.lexists, paths):
        if path not in noted or path.is_symlink() or not path.is_file():
            raise Refused(
                f"{path.absolute()} does not come from onnxbench, and a run could overwrite it. "
                "Move it away, or use another folder with --directory."
            )


def _keep_a_copy(folder: Path, path: Path, noted: Digests) -> None:
    """Copy a file that is about to go, unless it is known to hold only what we wrote."""
    if not path.is_file() or _is_as_written(path, noted):
        return
    name = f"{path.stem}-{digests.of_file(path)[:8]}{path.suffix}"
    copy = folder.parent / layout.REPLACED / path.relative_to(folder).with_name(name)
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
        if noted.get(path, "") is not None:
            said = f"{path} is not as onnxbench wrote it, so a copy is kept as {copy}"
            print(f"onnxbench: {said}", file=sys.stderr)


def keep_changed(folder: Path, paths: Iterable[Path]) -> None:
    """Keep a copy of each of these files that somebody has changed."""
    noted = _read(folder)
    for path in paths:
        _keep_a_copy(folder, path, noted)


def claim(folder: Path, paths: Iterable[Path]) -> None:
    """Make sure that nothing is lost if these files are written, and mark their names as ours."""
    paths, noted = list(paths), _read(folder)
    require_ours(folder, paths)
    work_folder.require_writable(*{path.parent for path in paths})
    for path in paths:
        if path.exists() and not os.access(path, os.W_OK):
            raise Refused(f"{path.absolute()} is read-only. Make it writable, or move it away.")
        _keep_a_copy(folder, path, noted)
    there = {path: digest for path, digest in noted.items() if path.exists()}
    write(folder, dict.fromkeys(paths) | there)


def remove(folder: Path, *paths: Path, keep_copies: bool = False) -> None:
    """Delete these files. A copy is kept of any that is not as we wrote it, or on request."""
    noted: Digests = dict.fromkeys(paths) if keep_copies else _read(folder)
    for path in paths:
        _keep_a_copy(folder, path, noted)
        path.unlink(missing_ok=True)


def remove_others(folder: Path, current: set[Path]) -> None:
    """Remove an earlier run's plots and tables, which would pass for new. Edited ones stay."""
    noted = _read(folder)
    others = (path for path in noted if path.suffix in (".png", ".csv") and path not in current)
    remove(folder, *(p for p in others if noted[p] is None or _is_as_written(p, noted)))


def _signed(png: bytes) -> bytes:
    """Return the PNG with a text chunk, before its last chunk, that digests all before it."""
    body = png[:-_PNG_END]
    chunk = b"tEXtonnxbench\0" + hashlib.sha256(body).hexdigest().encode()
    framed = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return body + framed + png[-_PNG_END:]


def sign_figure(path: Path) -> None:
    """Put a receipt inside a plot's file, for a plot that lies outside the results folder."""
    records.write_bytes(path, _signed(path.read_bytes()))


def place_for_figure(wanted: Path) -> Path:
    """Return this path, or a numbered one if it holds anything but a plot as we signed it."""
    path, number = wanted, 1
    while os.path.lexists(path):
        png = path.read_bytes() if path.is_file() and not path.is_symlink() else b""
        if png == _signed(png[: -len(_signed(b"")) - _PNG_END] + png[-_PNG_END:]):
            break
        number += 1
        path = wanted.with_suffix(f".{number}.png")
    return path
