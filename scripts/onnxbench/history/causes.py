"""Say what differs between two runs of a row, and how to find the commit behind it."""

from __future__ import annotations

import shlex

from onnxbench.analysis import between_runs
from onnxbench.history import intake
from onnxbench.history.entry import Facts
from onnxbench.history.traces import Point

_MOST_PACKAGES = 5


def _commit(point: Point) -> str | None:
    return point.library.commit or intake.commit_in([point.entry.label])


def _facts(point: Point) -> Facts:
    """The likeliest causes come first."""
    entry, reading, library = point.entry, point.reading, point.library
    machine, work = entry.machines[reading.machine], entry.works[reading.work].facts
    return {
        **work,
        "version": library.version or None,
        "commit": (_commit(point) or "")[:12] or None,
        "option": library.options,
        "hardware": machine.name,
        **machine.facts,
        **entry.facts,
    }


def has_other_work(before: Point, after: Point) -> bool:
    """Whether the model, its inputs or the settings changed, which a baseline feels too."""
    first, second = (point.entry.works[point.reading.work].facts for point in (before, after))
    return first != second


def has_other_build(before: Point, after: Point) -> bool:
    first, second = before.library, after.library
    return (first.version, first.build) != (second.version, second.build)


def between(before: Point, after: Point) -> list[str]:
    found = list(between_runs.differing("", _facts(before), _facts(after)))
    if before.library.version == after.library.version and has_other_build(before, after):
        found.append(f"build: {before.library.build[:8]} -> {after.library.build[:8]}")
    old, new = (point.library.packages or point.entry.packages for point in (before, after))
    packages = list(between_runs.differing("package", old, new))
    if (more := len(packages) - _MOST_PACKAGES) > 1:
        packages[_MOST_PACKAGES:] = [f"{more} more packages"]
    return found + packages


def bisect_command(before: Point, after: Point) -> str | None:
    """Return the command, if both commits are known and the work is the same."""
    good, bad, key, library = _commit(before), _commit(after), after.reading.key, after.library
    if not good or not bad or good == bad or has_other_work(before, after):
        return None
    words = [
        "onnxbench",
        "bisect",
        ".",
        good,
        bad,
        *after.entry.works[after.reading.work].arguments,
    ]
    if library.options:
        words += ["--adapter", key.implementation, "--configfile", "YOUR_CONFIG.yaml"]
    else:
        words += ["--adapter", library.adapter]
    return shlex.join([*words, "--threads", str(key.threads), "--metrics", key.metric])
