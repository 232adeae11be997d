"""A record shows shortened paths of the files that its worker loaded. A rerun needs the real ones.

They are kept among the working files, under a digest of what the record shows.
"""

from __future__ import annotations

import json

from onnxbench import records
from onnxbench.store import layout, pseudonyms
from onnxbench.store.places import LEFT_OUT, MASK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from onnxbench.records import Json

_FIELDS = ("loaded",)
"""Those by which a rerun tells whether a record still holds."""


def _fields(record: Mapping[str, object]) -> Json:
    return {key: record[key] for key in _FIELDS if key in record}


def _path(shown: Json) -> str:
    name = pseudonyms.digest(json.dumps(shown, sort_keys=True))[:32]
    return f"{layout.STATE}/real-paths/{name}.json"


def keep(screened: Mapping[str, object], record: Mapping[str, object]) -> None:
    if (shown := _fields(screened)) != (real := _fields(record)):
        records.write_json(_path(shown), real)


def _is_shortened(path: str | None) -> bool:
    return not path or path.startswith(LEFT_OUT) or MASK in path


def _with_lost_files_changed(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_with_lost_files_changed, value))
    if not isinstance(value, dict):
        return value
    if {"path", "relative", "digest"} <= value.keys():
        is_lost = _is_shortened(value["path"]) and _is_shortened(value["relative"])
        return value | {"digest": "unknown"} if is_lost else value
    return {key: _with_lost_files_changed(item) for key, item in value.items()}


def restored(record: Mapping[str, object]) -> Any:
    """Without the working files, a file that can no longer be found counts as changed."""
    shown = _fields(record)
    try:
        return {**record, **records.read_json(_path(shown))}
    except (OSError, ValueError, TypeError):
        return {**record, **_with_lost_files_changed(shown)}
