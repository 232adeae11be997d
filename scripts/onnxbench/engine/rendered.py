"""The reports that the rule `render` has made ahead, until their own rules move them to results/.

A process for each report would spend most of its time on imports and on loading the run.
"""

from __future__ import annotations

import shutil
from pathlib import Path

from onnxbench.store import digests, layout, receipts

ROOT = Path(layout.STATE, "rendered")
DONE = Path(layout.STATE, "render-done")
FILES = {
    "workbook": "summary.xlsx",
    "table": "{}.csv",
    "figure": "figures/{}.png",
    "page": "report.html",
}
"""Where each part lies in a results folder, given the name of the table or figure."""


def folder() -> Path:
    """It is named after the manifest, so nothing in it can pass for another run's report."""
    return ROOT / digests.of_file(Path(layout.MANIFEST))


def publish(part: str, name: str) -> bool:
    """Move a part to results/. Return False if it is not there, as when it was moved before."""
    if part not in FILES or not (source := folder() / FILES[part].format(name)).exists():
        return False
    target = Path(layout.RESULTS, FILES[part].format(name))
    target.parent.mkdir(exist_ok=True)
    shutil.move(source, target)
    target.touch()  # it was made beside the summary, and must not be older
    receipts.note(Path(layout.RESULTS), target)
    return True
