"""The stored record, its format version, and writing that never leaves half a file.

docs/results.md describes the fields. The launcher imports this for every sample: keep it light.
"""

from __future__ import annotations

import json
import os

from onnxbench.errors import Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from onnxbench.contracts.manifest import Draft
    from onnxbench.contracts.record import Entry, Record

    Json = dict[str, Any]
else:
    Json = dict

FORMAT_VERSION = 1

# The implementations whose rows come by themselves.
FLOOR, CONTROL = "floor", "control"

# From the most to the least serious: a sample or a row takes the first that applies.
STATUSES = ("wrong_output", "crashed", "timed_out", "unsupported", "unavailable", "ok")

NOT_EVICTED = (
    "the model could not be evicted from the page cache, so the read would not be cold. Keep the "
    "model and the working folder on a local disk (not tmpfs or ZFS), own the model's files, and "
    "close any program that has them mapped; or set `cache: warm`"
)

_REQUIRED: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(
        ("benchmark", "implementation", "status", "run_id", "environment", "fingerprint"), str
    ),
    **dict.fromkeys(("started_at", "ended_at"), (int, float)),
    **dict.fromkeys(("metrics", "host"), dict),
    **dict.fromkeys(("attempt", "round", "retry"), int),
}
_CLOCK_STEP_S, _LAST_SECOND = 86_400, 2**33
"""A clock may be set back while a sample runs. No date after the year 2242 is believed."""


class Damaged(Exception):
    """The content is not a whole record."""


def check_format(document: Mapping[str, object], name: str) -> None:
    """Refuse a record, manifest or archive that a later onnxbench wrote."""
    version = document.get("format_version")
    if not isinstance(version, int) or version < 1:
        raise Damaged("it has no format_version")
    if version > FORMAT_VERSION:
        raise Refused(
            f"{name} has format {version}, but this onnxbench reads formats up to "
            f"{FORMAT_VERSION}. Upgrade onnxbench to open it."
        )


def _no_number(word: str) -> None:
    raise Damaged(f"it holds {word}")


def parse(content: bytes, name: str, required: Iterable[str] = _REQUIRED) -> Any:
    """Decode a record, or another versioned document that has the `required` keys."""
    try:
        document = json.loads(content, parse_constant=_no_number)
    except ValueError:
        raise Damaged("it is cut short or is not JSON") from None
    except RecursionError:
        raise Damaged("it is nested too deeply") from None
    if not isinstance(document, dict):
        raise Damaged("it is not a JSON object")
    check_format(document, name)
    missing = [key for key in required if key not in document]
    if missing:
        raise Damaged(f"it lacks '{missing[0]}'")
    return document


def _may_be_negative(record: Record, entry: Entry) -> bool:
    """Say whether a value may be negative, as a difference may.

    A record with no seal cannot show that its benchmark really reported a negative time.
    """
    return is_intact(record) if "seal" in record else entry.get("unit") not in ("ms", "us")


def check_record(record: Record, metrics: Iterable[str] = ()) -> None:
    """Check the fields that every reader relies on, and that the record has these `metrics`."""
    for key, kinds in _REQUIRED.items():
        if not isinstance(record.get(key), kinds):
            raise Damaged(f"its '{key}' is missing or of the wrong type")
    if not isinstance(record["host"].get("hardware"), dict) or "node" not in record["host"]:
        raise Damaged("its host is not described")
    for name in (*record["metrics"], *metrics):
        entry = record["metrics"].get(name)
        if not isinstance(entry, dict) or entry.get("status") not in STATUSES:
            raise Damaged(f"it has no status for {name}")
        if entry["status"] == "ok" and type(entry.get("value")) not in (int, float):
            raise Damaged(f"it has no value for {name}")
        if entry["status"] == "ok" and entry["value"] < 0 and not _may_be_negative(record, entry):
            raise Damaged(f"its value for {name} is negative")
    if not 1 < record["started_at"] <= record["ended_at"] + _CLOCK_STEP_S < _LAST_SECOND:
        raise Damaged("its start or end time is impossible")


def _seal(record: Mapping[str, object]) -> int:
    import zlib

    measured = {k: v for k, v in record.items() if k not in ("seal", "started_at", "ended_at")}
    return zlib.crc32(json.dumps(measured, sort_keys=True).encode())


def sealed(record: Mapping[str, object]) -> Json:
    """Return the record with a checksum of what was measured, which shows any later damage."""
    stored = json.loads(json.dumps(record))
    return {**stored, "seal": _seal(stored)}


def is_intact(record: Mapping[str, object]) -> bool:
    return record.get("seal") == _seal(record)


def read_record(path: str) -> Record:
    with open(path, "rb") as file:
        record: Record = parse(file.read(), path)
    check_record(record)
    return record


def listed(manifest: Draft) -> list[str]:
    """Return the records that a manifest uses, relative to the results folder."""
    cases = (case for comparison in manifest["comparisons"] for case in comparison["cases"])
    return [path for case in cases for path in (*case["records"], *case["run_off"])]


def read_json(path: str | os.PathLike[str]) -> Any:
    """Read one of our own JSON files. The caller knows which contract it follows."""
    with open(path, "rb") as file:
        return json.loads(file.read())


def write_json(path: str | os.PathLike[str], document: Mapping[str, object]) -> None:
    write_bytes(path, json.dumps(document, allow_nan=False).encode())


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Write under a temporary name, then rename."""
    folder, name = os.path.split(path)
    os.makedirs(folder or ".", exist_ok=True)
    temporary = os.path.join(folder, f".{name}.{os.getpid()}.part")
    try:
        with open(temporary, "wb") as file:
            file.write(content)
        os.replace(temporary, path)
    except BaseException:
        if os.path.exists(temporary):
            os.remove(temporary)
        raise
