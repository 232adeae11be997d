"""`onnxbench history`: add a run to a store, and report the changes in all of its runs."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from onnxbench import catalogue
from onnxbench.analysis import wording
from onnxbench.errors import Refused
from onnxbench.history import intake, outputs, store, words
from onnxbench.history.changes import Change
from onnxbench.history.entry import Entry
from onnxbench.history.overview import Overview
from onnxbench.history.store import Store
from onnxbench.process import streams
from onnxbench.report import terminal
from onnxbench.runs import loader

_MOST_ITEMS = 5
_LONGEST_LABEL = 200


def _entry(path: Path, label: str | None) -> Entry:
    run = loader.read(path).run
    with loader.blaming(path):
        summary = catalogue.summary(run)
        if not any(row.records for row in intake.tracked(summary)):
            raise Refused(f"{path} has no sample of a library, so there is nothing to add.")
        return intake.entry_of(summary, label and streams.plain(label.strip()))


def _add(entry: Entry, source: Path, kept: Store, entries: list[Entry]) -> str:
    """Add the entry to the store and to `entries`, unless its samples are there. Say which."""
    measured = {(each.key, each.sample) for each in entry.readings if each.sample}
    fresh, holder = set(measured), None
    for other in entries:
        if shared := fresh.intersection((each.key, each.sample) for each in other.readings):
            fresh, holder = fresh - shared, other
    if holder and not fresh:
        return (
            f"Nothing was added: the samples of {source} are already in the history, as "
            f"{words.name(holder)}. `onnxbench run --again` measures afresh."
        )
    kept.add(entry)
    entries.append(entry)
    said = f"Added {wording.count(len(fresh), 'row')} of {source} as {words.name(entry)}."
    if reused := len(measured) - len(fresh):
        said += f" The history already has the samples of {reused:,} more; --again measures all."
    return said


def _list(out: Console, title: str, items: Sequence[words.Item]) -> None:
    said = []
    for item in items[:_MOST_ITEMS]:
        said += [f"{item.track.title}: {item.headline}", *(f"  {line}" for line in item.details)]
        if item.command:
            said.append(f"  Find the commit, in the library's repository: {item.command}")
    if len(items) > _MOST_ITEMS:
        said.append(f"... and {len(items) - _MOST_ITEMS:,} more")
    terminal.lines(out, title, said, len(said))


def _show(overview: Overview, opening: list[str], new: list[words.Item], folder: Path) -> None:
    out = terminal.console()
    for line in opening:
        out.print(streams.plain(line), soft_wrap=True)
    _list(out, "Newly confirmed", new)
    for section in words.sections(overview):
        if section.tone != "quiet":
            others = [item for item in section.items if item not in new]
            note = "" if others == section.items else " (besides the new ones above)"
            _list(out, section.title + note, others)
    if overview.unfollowed:
        rows = wording.count(len(overview.unfollowed), "row")
        out.print(f"\nNot followed, for lack of a checked figure above zero: {rows}.")
    out.print(f"\nPlots and all changes: {streams.plain(str(folder / store.PAGE))}", soft_wrap=True)


def main(arguments: Namespace) -> int:
    if arguments.label is not None and not arguments.add:
        raise Refused("--label names the run that --add adds. Give both.")
    if len(arguments.label or "") > _LONGEST_LABEL:
        raise Refused(f"--label may have at most {_LONGEST_LABEL} characters.")
    if len(arguments.add) > 1 and arguments.label:
        raise Refused("--label names one run. Add the runs one at a time.")
    added = [(_entry(path, arguments.label), path) for path in arguments.add]
    kept = Store(arguments.store, create=bool(added))
    entries, announcements = kept.entries(), kept.announcements()
    opening = [_add(entry, path, kept, entries) for entry, path in added]
    if not entries:
        raise Refused(f"{arguments.store} holds no run. Add one with --add RESULTS.")
    overview = Overview(entries)
    outputs.write(overview, arguments.store)
    opening.append(words.outcome(overview))
    news = overview.news(announcements) if arguments.fail_on_step else {}
    if news:
        opening.append(f"FAILED: {len(news):,} newly confirmed. Each fails only once.")
    elif arguments.fail_on_step:
        opening.append("PASSED: no slowdown is newly confirmed.")
    new = [
        words.of_change(n) if isinstance(n, Change) else words.of_break(n) for n in news.values()
    ]
    try:
        _show(overview, opening, new, arguments.store)
    except BrokenPipeError:  # the status still tells the outcome
        streams.drop_output()
    if news:
        kept.announce(list(news))
    return 1 if news else 0
