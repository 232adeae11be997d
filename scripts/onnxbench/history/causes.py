"""Say what differs between two runs of a row, and how to find the commit behind it."""

from __future__ import annotations

import shlex

from onnxbench.analysis import between_runs
from onnxbench.history import intake
from onnxbench.history.entry import Facts
from onnxbench.history.traces import Point

_MOST_PACKAGES = 5


def _commits(before: Point, after: Point) -> list[str | None]:
    """A label's commit is not that of a library which stayed the same while another was rebuilt."""
    old, new = before.entry.libraries, after.entry.libraries
    is_any_rebuilt = any(old[name].build != new[name].build for name in old.keys() & new.keys())
    if is_any_rebuilt and not has_other_build(before, after):
        return [None, None]
    return [p.library.commit or intake.commit_in([p.entry.label]) for p in (before, after)]


def _facts(point: Point, commit: str | None) -> Facts:
    """The likeliest causes come first."""
    entry, reading, library = point.entry, point.reading, point.library
    machine, work = entry.machines[reading.machine], entry.works[reading.work].facts
    return {
        **work,
        "version": library.version or None,
        "commit": commit and commit[:12],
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
    facts = map(_facts, (before, after), _commits(before, after))
    found = list(between_runs.differing("", *facts))
    if before.library.version == after.library.version and has_other_build(before, after):
        found.append(f"build: {before.library.build[:8]} -> {after.library.build[:8]}")
    old, new = (point.library.packages or point.entry.packages for point in (before, after))
    packages = list(between_runs.differing("package", old, new))
    if (more := len(packages) - _MOST_PACKAGES) > 1:
        packages[_MOST_PACKAGES:] = [f"{more} more packages"]
    return found + packages


def bisect_command(before: Point, after: Point) -> str | None:
    """Return the command, if both commits are known and the work is the same."""
    (good, bad), key, library = _commits(before, after), after.reading.key, after.library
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
