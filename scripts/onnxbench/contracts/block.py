"""A block: a job that takes several samples."""

from __future__ import annotations

from typing import TypedDict

from onnxbench.contracts.manifest import Draft


class Block(TypedDict):
    records: list[str]
    """The samples to take first, in order."""
    draft: Draft
    open_contests: list[list[list[str]]]
    """For each contest to measure until it is settled: the records of each round, in order."""
    budget_s: float
    run_off: bool
    """Whether it ends with the finalists' further samples."""
    output: str
