"""Store any number of values, such as a dataset's requests, and read them back one at a time."""

from __future__ import annotations

import json
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from onnxbench.worker import values


class _Files:
    """`stem.bin` has the arrays, `stem.jsonl` a line for each value, `stem.places` their starts."""

    def __init__(self, stem: str, mode: str) -> None:
        self._stem, self._places = stem, array("q")
        self._blob, self._lines = (open(f"{stem}.{end}", mode) for end in ("bin", "jsonl"))  # noqa: SIM115

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        self._blob.close()
        self._lines.close()


class Writer(_Files):
    def __init__(self, stem: str) -> None:
        super().__init__(stem, "wb")

    def add(self, value: Any) -> None:
        self._places.append(self._lines.tell())
        self._lines.write(json.dumps(values.encode(value, self._blob, {})).encode() + b"\n")

    def reorder(self, order: Iterable[int]) -> None:
        self._places = array("q", (self._places[index] for index in order))

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        with open(f"{self._stem}.places", "wb") as file:
            self._places.tofile(file)


class Reader(_Files):
    def __init__(self, stem: str) -> None:
        super().__init__(stem, "rb")
        with open(f"{stem}.places", "rb") as file:
            self._places.frombytes(file.read())

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: int) -> Any:
        self._lines.seek(self._places[index])
        return values.decode(json.loads(self._lines.readline()), self._blob, {}, np.empty)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))
