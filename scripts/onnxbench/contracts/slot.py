"""A slot: one sample that the launcher is asked to take."""

from __future__ import annotations

from typing import TypedDict


class Slot(TypedDict):
    case: str
    """The key of the case's spec."""
    path: str
    """Where its record goes."""
    stage: str
    attempt: int
    round: int
    retry: int
