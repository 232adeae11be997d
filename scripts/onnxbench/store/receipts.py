"""Note each file that a report wrote, to know later whether it is whole, and whether it is ours."""

from __future__ import annotations

from pathlib import Path

from onnxbench import records
from onnxbench.store import digests

_FOLDER = Path(".state", "written")


def _receipt(folder: Path, path: Path) -> Path:
    return folder / _FOLDER / str(path.relative_to(folder)).replace("/", "+")


def _written(folder: Path) -> list[Path]:
    return [folder / path.name.replace("+", "/") for path in (folder / _FOLDER).glob("[!.]*")]


def note(folder: Path, *paths: Path) -> None:
    for path in paths:
        facts = {"bytes": path.stat().st_size, "sha256": digests.of_file(path)}
        records.write_json(_receipt(folder, path), facts)


def has(folder: Path, path: Path) -> bool:
    return _receipt(folder, path).exists()


def _is_whole(folder: Path, path: Path) -> bool:
    """A workbook that its owner has saved again is left to them, unless it is cut short."""
    try:
        noted = records.read_json(_receipt(folder, path))
        if path.suffix == ".xlsx":
            return b"PK\x05\x06" in path.read_bytes()[-65557:]
        return bool(digests.of_file(path) == noted["sha256"])
    except (OSError, ValueError):
        return False


def hold(folder: Path) -> bool:
    """Whether the files that are there are as they were written."""
    paths = {folder / "summary.json", *_written(folder)}
    return all(_is_whole(folder, path) for path in paths if path.exists())


def remove_others(folder: Path, current: set[Path]) -> None:
    """The figures and tables of an earlier run would pass for this one's."""
    for path in _written(folder):
        if path.suffix in (".png", ".csv") and path not in current:
            path.unlink(missing_ok=True)
            _receipt(folder, path).unlink()
