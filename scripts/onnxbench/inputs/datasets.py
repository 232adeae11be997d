"""Read the requests of a dataset one by one: a folder, Parquet, JSON Lines or a Python file."""

from __future__ import annotations

import json
import os
import random
import re
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from onnxbench.errors import Refused
from onnxbench.graph.signature import Value
from onnxbench.inputs import given
from onnxbench.process import modules

_FORMS = (
    "a folder with one .npz file or one test_data_set_N folder for each request, a .parquet or "
    ".jsonl file, or a .py file with a function load_data()"
)
_ROWS_AT_ONCE = 16


class Request(NamedTuple):
    name: str
    """The request's name, such as `row 17`, counted from 1, or the name of its file."""
    place: str
    """How a refusal names it."""
    inputs: given.Given


_Found = tuple[str, str, Any]
"""A request's name, its place, and what was read there."""


def _row(path: str, number: int, held: object, more: str = "") -> _Found:
    return f"row {number}", f"{path}, row {number}{more}", held


def _by_number(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _of_folder(path: str, required: list[Value], optional: list[Value]) -> Iterator[_Found]:
    names = (name for name in os.listdir(path) if not name.startswith("."))
    is_request = re.compile(r".*\.npz|test_data_set_\d+", re.IGNORECASE | re.DOTALL).fullmatch
    for name in sorted(filter(is_request, names), key=lambda name: (_by_number(name), name)):
        place = os.path.join(path, name)
        yield name, place, given.arrays(place, required, optional)


def _of_json_lines(path: str) -> Iterator[_Found]:
    with open(path, encoding="utf-8-sig") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        try:
            for row, (number, line) in enumerate(lines, 1):
                name, place, _ = _row(path, row, None, f" (line {number})" if number != row else "")
                try:
                    yield name, place, json.loads(line)
                except (ValueError, RecursionError) as error:
                    raise Refused(
                        f"{place} is not JSON ({getattr(error, 'msg', error)}). Write one object "
                        "on each line, with a key for each input."
                    ) from None
        except UnicodeDecodeError:
            raise Refused(f"{path} is not text in UTF-8. Save it in that encoding.") from None


def _of_parquet(path: str) -> Iterator[_Found]:
    import pyarrow  # type: ignore[import-untyped]
    import pyarrow.parquet  # type: ignore[import-untyped]

    def cells(column: Any) -> Any:
        is_tensor = isinstance(column.type, pyarrow.FixedShapeTensorType)
        return column.to_numpy_ndarray() if is_tensor else column.to_pylist()

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
            names = [name for name in file.schema_arrow.names if name not in index]
            batches = file.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False)
            rows = (
                row for batch in batches for row in zip(*map(cells, batch.columns), strict=True)
            )
            for number, row in enumerate(rows, 1):
                yield _row(path, number, dict(zip(names, row, strict=True)))
    except (pyarrow.ArrowException, OSError) as error:
        raise Refused(f"{path} cannot be read as Parquet ({given.cause(error)}).") from None


def _of_python(path: str, seed: int) -> Iterator[_Found]:
    """Run a user's loader, with the global generators seeded so that it repeats itself."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    number = 0
    try:
        load_data = getattr(modules.load(path, "dataset"), "load_data", None)
        if not callable(load_data):
            raise Refused(f"{path} has no function load_data(), which must yield each request.")
        for number, held in enumerate(load_data(), 1):
            yield _row(path, number, held)
    except Refused:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", in line {frame.lineno}" for frame in frames if frame.filename == path]
        raise Refused(
            f"{path} failed at row {number + 1}{''.join(lines[-1:])}: "
            f"{type(error).__name__}: {given.cause(error)}"
        ) from None


def _found(path: str, required: list[Value], optional: list[Value], seed: int) -> Iterator[_Found]:
    suffix = Path(path).suffix.lower()
    if os.path.isdir(path):
        return _of_folder(path, required, optional)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _of_json_lines(path)
    if suffix in (".parquet", ".pq"):
        return _of_parquet(path)
    if is_program(path):
        return _of_python(path, seed)
    raise Refused(f"{path} is not a dataset. Give {_FORMS}. For a single request, use --inputs.")


def is_program(path: str) -> bool:
    return path.endswith(".py") and os.path.isfile(path)


def requests(
    path: str, required: list[Value], optional: list[Value], seed: int
) -> Iterator[Request]:
    """Yield each request, checked against the model's inputs and converted to their types."""
    first: Request | None = None
    for name, place, held in _found(path, required, optional, seed):
        if not isinstance(held, Mapping):
            raise Refused(
                f"{place} is of the type {type(held).__name__}, but a request must map the "
                "names of inputs to their values."
            )
        present = {str(key): value for key, value in held.items() if value is not None}
        if not present:
            raise Refused(f"{place} holds no input.")
        request = Request(name, place, given.fitted(place, present, required, optional, True))
        first = first or request
        if lacking := first.inputs.keys() - present:
            raise Refused(f"{place} lacks the input '{min(lacking)}', which {first.name} has.")
        if more := present.keys() - first.inputs:
            raise Refused(f"{first.place} lacks the input '{min(more)}', which {name} has.")
        yield request
    if first is None:
        raise Refused(f"{path} holds no request. Give {_FORMS}. For a single one, use --inputs.")
