"""One run to a folder. The kernel holds the lock, so it cannot outlive its owner."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
from pathlib import Path

import filelock

from onnxbench import catalogue, records
from onnxbench.errors import Refused
from onnxbench.store import layout, outcomes

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)
_held: dict[str, filelock.BaseFileLock] = {}


def _is_ours() -> bool:
    if os.path.exists(layout.LOCK) or any(Path(layout.RAW).glob("*/*/*/a*-r*-t*.json")):
        return True
    with contextlib.suppress(OSError, records.Damaged):
        content = Path(layout.MANIFEST).read_bytes()
        return bool(records.parse(content, layout.MANIFEST, ("onnxbench", "comparisons")))
    return False


def _check_folder_is_ours(folder: str) -> None:
    """`results` is a common name, and a run overwrites its own outputs there."""
    figures = (f"figures/{name}.png" for name in catalogue.built_in())
    patterns = ("manifest.json", "config.yaml", "summary.*", "report.html", *figures)
    found = [path for pattern in patterns for path in Path(folder).glob(pattern)]
    if found and not _is_ours():
        raise Refused(
            f"{found[0]} does not come from onnxbench, and a run could overwrite it. "
            "Use another folder with --directory."
        )


def withdraw_gate_outcome(is_gate: bool) -> None:
    """Withdraw the last outcome if that run or this one is a gate, even if this one is refused.

    A live run's outcome is its own, and a stranger's folder is left alone.
    """
    folder = os.path.abspath(layout.RESULTS)
    with contextlib.suppress(Refused, OSError):
        if os.path.exists(layout.MANIFEST) and (is_gate or outcomes.is_of_a_gate()):
            was_held = folder in _held
            acquire()
            outcomes.withdraw()
            if not was_held and folder in _held:
                _held.pop(folder).release()


def _name_owner(descriptor: int) -> None:
    with contextlib.suppress(OSError):  # a full disk gets a clearer message from the plan
        os.ftruncate(descriptor, 0)
        os.write(descriptor, f"process {os.getpid()} on {os.uname().nodename}".encode())


def acquire() -> None:
    """Lock the working folder until this process ends, and clear what a dead run left."""
    folder = os.path.abspath(layout.RESULTS)
    if folder in _held:
        return
    _check_folder_is_ours(folder)
    lock = filelock.FileLock(
        layout.LOCK, thread_local=False, fallback_to_soft=False, on_acquired=_name_owner
    )
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        owner = Path(layout.LOCK).read_text(errors="replace")
        raise Refused(
            f"another run is using {folder} and holds its lock ({owner or 'just started'}). "
            "Wait for it, stop it, or use another folder with --directory."
        ) from None
    except OSError as error:
        if error.errno in _NO_LOCKS:
            return  # a file system without locks: Snakemake's own must do, so it is left alone
        raise Refused(f"cannot write to {folder}: {error.strerror}. Use another folder.") from None
    _held[folder] = lock
    _clear_snakemake_locks()
    for leftover in (layout.SCRATCH, layout.SPECS):
        shutil.rmtree(leftover, ignore_errors=True)


def _clear_snakemake_locks() -> None:
    """Only those that name our files: another workflow may be alive in the same folder."""
    ours = (layout.SUMMARY, layout.MANIFEST, f"{layout.ENVS}/", f"{layout.RAW}/")
    for path in Path(".snakemake/locks").glob("*.lock"):
        with contextlib.suppress(OSError):
            if any(name in path.read_text(errors="replace") for name in ours):
                for part in path.parent.glob(f"{path.name.partition('.')[0]}.*.lock"):
                    part.unlink()
