"""Make the hidden folder of working files, which may hold secrets and copies of the user's data."""

from __future__ import annotations

import os
from pathlib import Path

from onnxbench.errors import Refused
from onnxbench.store import cache, layout, pseudonyms


def require_writable(*folders: str | Path) -> None:
    """Refuse to go on unless these folders can be written to. Missing ones are created."""
    for folder in map(Path, folders):
        if not cache.is_writable(folder):
            raise Refused(
                f"cannot write to {folder.absolute()}: it is read-only, or is not a folder. "
                "Make it writable, or use another folder with --directory."
            )


def _follow_results(results: Path, work: Path) -> None:
    """If results/ is a link to another disk, models are built, read and saved on that disk too."""
    target = results.resolve()
    disks = [path.stat().st_dev for path in (target, target.parent, work.parent)]
    if disks[0] == disks[1] != disks[2] and os.access(target.parent, os.W_OK):
        beside = target.with_name(f".{target.name}{layout.WORK}")
        beside.mkdir(mode=0o700, exist_ok=True)
        work.unlink(missing_ok=True)  # a link that leads nowhere
        work.symlink_to(beside)


def make(directory: Path = Path()) -> None:
    """Make the work folder and the results folder, or refuse if they cannot be written."""
    results, work = directory / layout.RESULTS, directory / layout.WORK
    require_writable(directory, results)
    if not work.exists():
        _follow_results(results, work)
    require_writable(work, directory / layout.STATE)
    (work / ".gitignore").write_text("*\n")
    pseudonyms.keep_key(str(directory))
