"""Whether a runtime's graph optimizer ran, where a benchmark times the opening of a model.

Optimizing is much of that time, so only cases in the same state are compared. The state is `ON`,
`OFF`, one that `unknown` makes, or empty for a loader, a floor and any other benchmark.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from typing import TypeVar

from onnxbench.store import digests

T = TypeVar("T")
ON, OFF = "on", "off"


def unknown(adapter: str, options: Mapping[str, object], requested: bool) -> str:
    """Return the state of an adapter that does not tell. Only the same setup shares it."""
    return f"unknown-{digests.of_value([adapter, options, requested])[:16]}"


def are_alike(first: str, second: str) -> bool:
    return first == second or not (first and second)


def unoptimized(implementation: str) -> str:
    """Return the name under which a runtime is measured once more, with its optimizer off."""
    return f"{implementation}+unoptimized"


def stand_in(baseline: str, state: str, taking_part: Container[str]) -> str:
    """Return the name of the baseline for a case in this state."""
    second = unoptimized(baseline)
    return second if state == OFF and second in taking_part else baseline


def groups(members: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    """Group by state: on, off, and then the unknown ones. Those with no state join the first."""
    pairs = list(members)
    states = sorted(
        dict.fromkeys(state for state, _ in pairs if state), key=lambda s: (s != ON, s != OFF)
    ) or [""]
    return {
        wanted: [member for state, member in pairs if (state or states[0]) == wanted]
        for wanted in states
    }


def qualified(text: str, state: str) -> str:
    """Return a heading, followed by the state of what stands under it."""
    if not state:
        return text
    return f"{text}, optimizer {state if state in (ON, OFF) else 'unknown'}"
