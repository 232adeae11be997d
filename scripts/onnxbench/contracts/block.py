"""A block: a job that takes several samples."""

from __future__ import annotations

from typing import TypedDict


class Block(TypedDict):
    records: list[str]
    """The samples to take, in order."""
    output: str


class Receipt(TypedDict):
    node: str
