"""The real settings of a run's benchmarks, for its own jobs. The manifest shows them screened."""

from __future__ import annotations

import os
from collections.abc import Mapping

from onnxbench import records
from onnxbench.contracts.manifest import Draft, Settings
from onnxbench.store import layout

_PATH = f"{layout.STATE}/benchmark-settings.json"


def keep(draft: Draft, settings: Mapping[str, Settings]) -> None:
    records.write_json(_PATH, {"digest": draft["digest"], "settings": settings})


def of(draft: Draft) -> Mapping[str, Settings]:
    """Return a run's real settings, which only the folder that planned this run knows."""
    stored = records.read_json(_PATH) if os.path.exists(_PATH) else {}
    return stored["settings"] if stored.get("digest") == draft["digest"] else {}
