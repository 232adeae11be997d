"""Values as people write them: `"8"`, `1,2,4`, `Onnx-Light`, `yes`, `~/models`."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter, ValidationError

from onnxbench.errors import unknown

_TRUTH = TypeAdapter(bool)


def folded(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


def choose(kind: str, name: object, known: Iterable[str]) -> str:
    """Return the known name that `name` stands for."""
    choices = list(known)
    matches = [c for c in choices if c == name] or [c for c in choices if folded(c) == folded(name)]
    if not matches:
        raise ValueError(unknown(kind, text(name), choices))
    return matches[0]


def text(value: Any) -> str:
    if isinstance(value, list | dict) or value is None or not str(value).strip():
        raise ValueError(f"expected one value, not {value!r}" if value else "it has no value")
    if not str(value).strip().isprintable() and re.search(r"[\x00-\x1f\ud800-\udfff]", str(value)):
        raise ValueError(f"{value!r} holds a control character, or is not valid text")
    return str(value).strip()


def integer(value: Any) -> int:
    if not re.fullmatch(r"[+-]?(0|[1-9][0-9_]{0,20})(\.0*)?", text(value)):
        raise ValueError(f"expected a whole number, with no leading zero, not '{text(value)}'")
    return int(text(value).partition(".")[0].replace("_", ""))


def number(value: Any) -> float:
    try:
        result = float(text(value))
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        raise ValueError(f"expected a number, not '{text(value)}'")
    return result


def truth(value: Any) -> bool:
    try:
        return _TRUTH.validate_python(text(value))
    except ValidationError:
        raise ValueError(f"expected true or false, not '{text(value)}'") from None


def items(value: Any) -> list[Any]:
    """Read a list, a single value, or values with commas between them."""
    if isinstance(value, list | tuple):
        return list(value)
    return [part for part in re.split(r"\s*,\s*", text(value)) if part]


def mapping(value: Any) -> dict[str, Any]:
    """Read a mapping, and strip stray spaces from its keys."""
    if value in ("", None):
        return {}
    if not isinstance(value, dict):
        raise ValueError(f"expected `key: value` pairs, not {value!r}")
    stripped = {text(key): item for key, item in value.items()}
    if len(stripped) < len(value):
        raise ValueError("a duplicate key: two differ only by spaces")
    return stripped


def distinct(names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if folded(name) in seen:
            raise ValueError(f"duplicate key: '{seen[folded(name)]}' and '{name}' are the same")
        seen[folded(name)] = name


def path(value: Any, base: str) -> str:
    """Return an absolute path.

    A link to the file is not resolved, because data and environments are found beside the link.
    """
    joined = os.path.join(base, os.path.expanduser(text(value)))
    if ".." in joined.split("/"):
        joined = os.path.join(os.path.realpath(os.path.dirname(joined)), os.path.basename(joined))
    return os.path.abspath(joined)
