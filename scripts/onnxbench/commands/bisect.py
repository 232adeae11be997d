"""`onnxbench bisect`: find the commit that made a library slower, by runs of the workflow.

Each comparison is a run whose two rivals have names of their own. So its records belong to it
alone, the same command finds them again, and the last comparison gets fresh samples.
"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

import filelock

from onnxbench.analysis import wording
from onnxbench.analysis.gate import COULD_NOT_TELL
from onnxbench.bisection import builds, search, settings, slowdowns
from onnxbench.bisection.history import SHORT, History
from onnxbench.bisection.slowdowns import Slowdown
from onnxbench.commands import run
from onnxbench.engine import request
from onnxbench.errors import Refused
from onnxbench.process import streams
from onnxbench.report.summary import Summary
from onnxbench.store import cache, digests, layout, pseudonyms, work_folder


class _Stopped(Exception):
    """The workflow ended without a summary, and has said why."""

    def __init__(self, status: int) -> None:
        self.status = status


class _Unjudged(Exception):
    """A commit has no ratio. The text says why."""


def _say(text: str) -> None:
    print(streams.plain(text), flush=True)


class _Bisection:
    def __init__(self, arguments: Namespace, history: History, good: str, bad: str) -> None:
        self.arguments, self.history, self.good, self.bad = arguments, history, good, bad
        self.home = arguments.directory.absolute() / layout.BISECT
        self.asked = run.handover(arguments)
        config = request.resolve(self.asked, [])
        self.margin, self.command = config.top.margin, config.top.build
        if self.command and self.command.startswith(pseudonyms.HIDDEN):
            raise config.refusal(("build",), "it was left out of the stored config; write it again")
        self.entry = settings.implementation(config, arguments.adapter, history.repository)
        own = ("margin", "candidates")
        flags = {key: value for key, value in self.asked["flags"].items() if key not in own}
        self.asked["flags"] = flags | {"run": settings.benchmarks(config, bool(arguments.models))}
        config = request.resolve(self.asked, [])
        self.metrics = settings.metrics(config)
        self.asked["flags"] = {**self.asked["flags"], **settings.sharp(config)}

    def _named(self, commit: str) -> str:
        return f"{commit[:SHORT]} ({self.history.title(commit)})"

    def _implementation(self, commit: str) -> Mapping[str, object]:
        try:
            built = builds.requirements(self.history, commit, self.command, self.home)
        except builds.DoesNotBuild as error:
            raise _Unjudged(f"{commit[:SHORT]} does not build: {error}") from None
        entry = self.entry.model_dump(mode="json", exclude_none=True)
        return {**entry, "requirements": [*built, *(self.entry.requirements or ())]}

    def _run(self, rivals: Mapping[str, str], ends: Slowdown | None, is_last: bool) -> Summary:
        """`rivals` has a commit for each name. The first is the baseline."""
        baseline, candidate = rivals
        flags = {
            **self.asked["flags"],
            "implementations": {name: self._implementation(c) for name, c in rivals.items()},
            "only": list(rivals),
            "baseline": baseline,
            "candidates": [candidate],
            "metrics": [ends.place.metric] if ends else self.metrics,
        }
        flags |= {"run": [ends.place.subject.benchmark]} if ends else {}
        targets = [] if is_last else [f"{layout.RESULTS}/summary.csv"]
        snakemake = [*targets, *(self.arguments.snakemake or ("--quiet", "all"))]
        arguments = Namespace(**{**vars(self.arguments), "snakemake": snakemake})
        summary = run.workflow(arguments, {**self.asked, "flags": flags})
        if isinstance(summary, int):
            raise _Stopped(summary)
        for name, commit in rivals.items():
            if reason := slowdowns.failure(summary, name, ends.place if ends else None):
                raise _Unjudged(f"{commit[:SHORT]} is {reason}")
        return summary

    def _compare(
        self, rivals: Mapping[str, str], ends: Slowdown | None = None, is_last: bool = False
    ) -> Slowdown:
        """The slowdown where the two ends differ most. For the ends, the surest one."""
        found = slowdowns.of(self._run(rivals, ends, is_last), list(rivals)[1], self.metrics)
        wanted = [each for each in found.values() if not ends or each.place == ends.place]
        if not wanted:
            remedy = "give more --samples or a longer --time-budget"
            raise _Unjudged(f"no verdict on {wording.listing(self.metrics)}; {remedy}")
        return max(wanted, key=lambda each: each.low)

    def _against_good(self, commit: str, ends: Slowdown | None = None) -> Slowdown:
        short = commit[:SHORT]
        return self._compare({f"good-for-{short}": self.good, f"commit-{short}": commit}, ends)

    def _ends(self) -> Slowdown | None:
        _say(f"Comparing the two ends: {self._named(self.good)} and {self._named(self.bad)}")
        try:
            ends = self._against_good(self.bad)
        except _Unjudged as reason:
            raise Refused(f"the two ends cannot be compared: {reason}.") from None
        said = f"{ends} in {ends.where}"
        if ends.verdict == "worse" and ends.low > 1 + (self.margin or 0) / 100:
            _say(f"  BAD costs {said}.")
            return ends
        beyond = f" beyond {self.margin:g}%" if self.margin else ""
        _say(f"Nothing to bisect: BAD shows no slowdown{beyond}. At worst it costs {said}.")
        return None

    def _is_slow(self, commit: str, suspects: int, ends: Slowdown) -> bool | None:
        _say(f"{wording.count(suspects, 'suspect')} left. Trying {self._named(commit)}")
        try:
            found = self._against_good(commit, ends)
        except _Unjudged as reason:
            _say(f"  Skipped: {reason}.")
            return None
        is_slow = slowdowns.is_slow(found, ends, self.margin)
        word = {True: "Slow", False: "Fast", None: "Skipped, as it could be either"}[is_slow]
        _say(f"  {word}: {found}.")
        return is_slow

    def _confirm(self, culprit: str, ends: Slowdown) -> bool:
        _say(f"Confirming {self._named(culprit)} against its parent, on fresh samples")
        short, parent = culprit[:SHORT], self.history.commit(f"{culprit}^")
        rivals = {f"parent-of-{short}": parent, f"suspect-{short}": culprit}
        try:
            found = self._compare(rivals, ends, is_last=True)
        except _Unjudged as reason:
            _say(f"  Not confirmed: {reason}.")
            return False
        if found.verdict != "worse":
            _say(f"  Not confirmed: it costs {found}. The slowdown may have come in small steps.")
            return False
        _say(f"  Confirmed: it costs {found} in {found.where}.")
        if found.high < ends.low:
            _say(
                f"  That is a part of the {ends.ratio:.2f}x between the ends. Others add the rest."
            )
        return True

    def search(self) -> int:
        if not (ends := self._ends()):
            return COULD_NOT_TELL
        found = search.narrow(
            self.history, self.good, self.bad, lambda c, left: self._is_slow(c, left, ends)
        )
        if len(found.suspects) > 1:
            _say("It could be any of these:")
            for commit in found.suspects:
                _say(f"  {self._named(commit)}")
            _say(f"Could not tell. The slowdown lies in {found.fast}..{found.slow}")
        elif self._confirm(found.slow, ends):
            _say(f"Its comparison is in {self.arguments.directory / layout.RESULTS}/report.html")
            _say(f"The first slow commit is {found.slow} ({self.history.title(found.slow)})")
            return 0
        else:
            _say(f"Could not tell. The slowdown lies in {self.good}..{self.bad}")
        return COULD_NOT_TELL


def _outside(history: History) -> Path:
    """A working folder for a command that is given inside the repository."""
    return cache.folder() / "onnxbench" / f"bisect-{digests.of_value(str(history.top))[:8]}"


def main(arguments: Namespace) -> int:
    history = History(arguments.repository)
    good, bad = history.commit(arguments.good), history.commit(arguments.bad)
    if not history.precedes(good, bad):
        raise Refused(
            f"GOOD ({arguments.good}) must be an ancestor of BAD ({arguments.bad}). "
            "Give the earlier commit first; for two branches, give their `git merge-base`."
        )
    if not arguments.has_directory and Path.cwd().resolve().is_relative_to(history.top):
        arguments.directory = _outside(history)
        _say(f"Working in {arguments.directory}, so that the repository stays as it is.")
    bisection = _Bisection(arguments, history, good, bad)
    work_folder.make(arguments.directory)
    try:
        with filelock.FileLock(bisection.home / "lock", blocking=False, fallback_to_soft=False):
            return bisection.search()
    except filelock.Timeout:
        raise Refused(f"another bisection is using {bisection.home}. Wait for it.") from None
    except _Stopped as stopped:
        return stopped.status
