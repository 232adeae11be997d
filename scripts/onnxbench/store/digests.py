"""Hashes of values, files and models."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable


def of_value(value: object) -> str:
    """Digest any value that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def of_file(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_files(path: str, data_files: Iterable[str]) -> list[str]:
    return [path, *(os.path.join(os.path.dirname(path), name) for name in data_files)]


def of_model(files: list[str]) -> str:
    """Return a single file's SHA-256, or the SHA-256 of several files' digests, one to a line."""
    each = [of_file(path) for path in files]
    return each[0] if len(each) == 1 else hashlib.sha256("\n".join(each).encode()).hexdigest()
