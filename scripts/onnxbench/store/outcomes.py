"""The outcome of the last run in a folder: withdraw it, and know whether a gate has reached one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from onnxbench import records
from onnxbench.store import layout, receipts

_UNFINISHED = f"{layout.RESULTS}/.unfinished-gate"
_WITHDRAWN = f"{layout.RESULTS}/withdrawn-manifest.json"
_NO_OUTCOME = "The last onnxbench run did not finish, so there is no outcome.\n"


def is_of_a_gate() -> bool:
    try:
        return bool(records.read_json(layout.MANIFEST)["gate"])
    except (OSError, ValueError, LookupError, TypeError):
        return False


def withdraw() -> None:
    """Leave nothing that could pass for the outcome of the run that now starts.

    The manifest is set aside and not deleted. With it, `onnxbench report` can make all the rest.
    """
    results = Path(layout.RESULTS)
    with contextlib.suppress(FileNotFoundError):
        os.replace(layout.MANIFEST, _WITHDRAWN)
    for name in ("summary.json", "summary.csv", "summary.xlsx", "report.html"):
        (results / name).unlink(missing_ok=True)
    # CI posts summary.md whatever became of a run.
    (results / "summary.md").write_text(_NO_OUTCOME, encoding="utf-8")
    receipts.note(results, results / "summary.md")


def unfinished_attempts() -> dict[str, int]:
    """Return, by a case's folder, the attempt of the gate that has not yet passed or failed."""
    try:
        return {str(folder): int(n) for folder, n in records.read_json(_UNFINISHED).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def note_unfinished(attempts: Mapping[str, int]) -> None:
    records.write_json(_UNFINISHED, attempts)


def note_finished(gate_has_outcome: bool) -> None:
    """Call this when a run has written its summary."""
    Path(_WITHDRAWN).unlink(missing_ok=True)
    if gate_has_outcome:
        Path(_UNFINISHED).unlink(missing_ok=True)
