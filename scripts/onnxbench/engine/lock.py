"""Allow one run in a folder at a time. The kernel holds the lock, so it ends with its owner."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
from pathlib import Path

import filelock

from onnxbench.engine import upgrade
from onnxbench.errors import Refused
from onnxbench.store import layout, outcomes, receipts, work_folder

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)
_held: dict[str, filelock.BaseFileLock] = {}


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


def _take(path: str, folder: str) -> filelock.BaseFileLock | None:
    """Take the lock, or return None on a file system without locks."""
    lock = filelock.FileLock(path, thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        owner = "its owner is not known"
        with contextlib.suppress(OSError):
            owner = Path(layout.LOCK_OWNER).read_text(errors="replace")
        raise Refused(
            f"another run is using {folder} and holds its lock ({owner}). "
            "Wait for it, stop it, or use another folder with --directory."
        ) from None
    except OSError as error:
        if error.errno in _NO_LOCKS:
            return None
        raise Refused(f"cannot write to {folder}: {error.strerror}. Use another folder.") from None
    return lock


def acquire(for_reports: bool = True) -> None:
    """Lock the working folder until this process ends, and clear what a dead run left.

    If reports are to be written, the folder of an earlier release is migrated.
    """
    folder = os.path.abspath(layout.RESULTS)
    if folder in _held:
        return
    is_earlier = upgrade.is_due()
    if not is_earlier:  # `results` is a common name
        outputs = (layout.MANIFEST, *layout.REPORTS)
        receipts.require_ours(Path(layout.RESULTS), map(Path, outputs))
    work_folder.make()
    lock = _take(layout.LOCK, folder)
    earlier_lock = _take(upgrade.LOCK, folder) if os.path.exists(upgrade.LOCK) else None
    if earlier_lock:
        earlier_lock.release()
    if for_reports and is_earlier:
        upgrade.migrate()
    if for_reports:  # a run may withdraw its reports at any time from here on
        receipts.keep_changed(Path(layout.RESULTS), map(Path, layout.REPORTS))
    if not lock:
        return  # Snakemake's own must do, so it is left alone
    _held[folder] = lock
    with contextlib.suppress(OSError):  # a full disk gets a clearer message from the plan
        Path(layout.LOCK_OWNER).write_text(f"process {os.getpid()} on {os.uname().nodename}")
    _clear_snakemake_locks()
    for leftover in (layout.SCRATCH, layout.SPECS):
        shutil.rmtree(leftover, ignore_errors=True)


def _clear_snakemake_locks() -> None:
    """Clear only the locks that name our files, as another workflow may be running here."""
    ours = (layout.SUMMARY, layout.MANIFEST, f"{layout.ENVS}/", f"{layout.RAW}/")
    for path in Path(".snakemake/locks").glob("*.lock"):
        with contextlib.suppress(OSError):
            if any(name in path.read_text(errors="replace") for name in ours):
                for part in path.parent.glob(f"{path.name.partition('.')[0]}.*.lock"):
                    part.unlink()
