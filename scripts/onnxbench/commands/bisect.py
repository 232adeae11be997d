"""`onnxbench bisect`: find the commit that made a library slower, by runs of the workflow.

Each comparison is a run whose two rivals have names of their own. So its records belong to it
alone, the same command finds them again, and the last comparison gets fresh samples.
"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import filelock

from onnxbench.analysis import wording
from onnxbench.analysis.gate import COULD_NOT_TELL
from onnxbench.bisection import builds, search, settings, slowdowns
from onnxbench.bisection.history import SHORT, History
from onnxbench.bisection.slowdowns import Place, Slowdown
from onnxbench.commands import run
from onnxbench.engine import request
from onnxbench.errors import Refused
from onnxbench.process import streams
from onnxbench.runs.run import Run
from onnxbench.store import cache, digests, layout, pseudonyms, work_folder

_LEAST_MARGIN = 2
"""In percent. No verdict is given on a smaller change."""


class _Stopped(Exception):
    """The workflow ended without a summary, and has said why."""

    def __init__(self, status: int) -> None:
        self.status = status


class _Unjudged(Exception):
    """A commit has no ratio. The text says why."""

    def __init__(self, reason: str, commit: str | None = None) -> None:
        super().__init__(reason)
        self.commit = commit
        """The one that does not build or run, if that is the reason."""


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
        self.margins: dict[str, float] = {}
        """By a baseline's commit, the percentage over it from which another is slow."""
        self.broken_forks: set[str] = set()
        benchmarks = settings.benchmarks(config, bool(arguments.models))
        self.asked["flags"] = {**self.asked["flags"], "run": benchmarks}
        config = request.resolve(self.asked, [])
        self.metrics = settings.metrics(config)
        self.asked["flags"] = {**self.asked["flags"], **settings.sharp(config)}

    def _named(self, commit: str) -> str:
        return f"{commit[:SHORT]} ({self.history.title(commit)})"

    def _implementation(self, commit: str) -> Mapping[str, object]:
        try:
            built = builds.requirements(self.history, commit, self.command, self.home)
        except builds.DoesNotBuild as error:
            raise _Unjudged(f"{commit[:SHORT]} does not build: {error}", commit) from None
        entry = self.entry.model_dump(mode="json", exclude_none=True)
        return {**entry, "requirements": [*built, *(self.entry.requirements or ())]}

    def _run(
        self, rivals: Mapping[str, str], margin: float | None, place: Place | None, is_last: bool
    ) -> Run:
        """Measure until the margin is decided. `rivals` has each name's commit, baseline first."""
        baseline, candidate = rivals
        flags = {
            **self.asked["flags"],
            "implementations": {name: self._implementation(c) for name, c in rivals.items()},
            "only": list(rivals),
            "baseline": baseline,
            "candidates": [candidate],
            "metrics": [place.metric] if place else self.metrics,
        }
        flags |= {"run": [place.subject.benchmark]} if place else {}
        targets = [] if is_last else [f"{layout.RESULTS}/summary.csv"]
        quiet = () if self.arguments.verbose else ("--quiet", "all")
        snakemake = [*targets, *(self.arguments.snakemake or quiet)]
        arguments = Namespace(**{**vars(self.arguments), "snakemake": snakemake})
        summary = run.workflow(
            arguments, {**self.asked, "flags": flags, "bisection_margin": margin}
        )
        if isinstance(summary, int):
            raise _Stopped(summary)
        for name, commit in rivals.items():
            if reason := slowdowns.failure(summary.run, name, place):
                raise _Unjudged(f"{commit[:SHORT]} is {reason}", commit)
        return summary.run

    def _compare(
        self,
        rivals: Mapping[str, str],
        margin: float | None,
        place: Place | None = None,
        is_last: bool = False,
    ) -> list[Slowdown]:
        """Return the slowdown at that place, or else at every place that can be judged."""
        measured = self._run(rivals, margin, place, is_last)
        found = slowdowns.of(measured, list(rivals)[1], self.metrics, margin)
        wanted = {at: each for at, each in found.items() if place in (None, at)}
        reasons = {at: each for at, each in wanted.items() if isinstance(each, str)}
        if len(reasons) == len(wanted):
            raise _Unjudged(next(iter(reasons.values()), "it was not measured"))
        if reasons:
            at, reason = next(iter(reasons.items()))
            _say(f"  Not judged in {wording.count(len(reasons), 'row')}, such as {at}: {reason}.")
        return [each for each in wanted.values() if isinstance(each, Slowdown)]

    def _against(
        self, baseline: str, commit: str, margin: float | None, place: Place | None = None
    ) -> list[Slowdown]:
        short = commit[:SHORT]
        rivals = {f"good-for-{short}": baseline, f"commit-{short}": commit}
        return self._compare(rivals, margin, place)

    def _ends(self) -> Slowdown | None:
        """Return the surest slowdown among the places where a commit could be called fast."""
        _say(f"Comparing the two ends: {self._named(self.good)} and {self._named(self.bad)}")
        try:
            found = self._against(self.good, self.bad, self.margin)
        except _Unjudged as reason:
            raise Refused(f"the two ends cannot be compared: {reason}.") from None
        ends = max(
            found,
            key=lambda each: (
                bool(each.is_slow),
                each.is_slow is None,
                not each.blind_spot,
                each.low,
            ),
        )
        said = f"{ends} in {ends.place}"
        beyond = f" beyond {self.margin:g}%" if self.margin else ""
        if ends.is_slow and ends.blind_spot:
            raise Refused(
                f"BAD costs {said}, but no commit could count as fast: {ends.blind_spot}."
            )
        if ends.is_slow:
            _say(f"  BAD costs {said}.")
            return ends
        if ends.is_slow is None:
            _say(f"  BAD costs {said}. A slowdown{beyond} is neither shown nor ruled out.")
            _say("  Give more --samples, or a longer --time-budget.")
            _say(f"Could not tell. The slowdown lies in {self.good}..{self.bad}")
        else:
            _say(f"Nothing to bisect: BAD shows no slowdown{beyond}. At worst it costs {said}.")
        return None

    def _judge(self, commit: str, baseline: str, ends: Slowdown) -> Slowdown:
        if baseline not in self.margins:
            # The same added cost is a smaller share of a fork point that is slower than GOOD.
            margin = self.margins[self.good]
            (first,) = self._against(baseline, commit, margin, ends.place)
            scaled = margin * ends.baseline_cost / first.baseline_cost
            self.margins[baseline] = min(margin, max(scaled, _LEAST_MARGIN))
        return self._against(baseline, commit, self.margins[baseline], ends.place)[0]

    def _is_slow(self, commit: str, baseline: str, suspects: int, ends: Slowdown) -> bool | None:
        if baseline in self.broken_forks:
            return None
        fork = "" if baseline == self.good else f" against its branch's start, {baseline[:SHORT]}"
        _say(f"{wording.count(suspects, 'suspect')} left. Trying {self._named(commit)}{fork}")
        try:
            found = self._judge(commit, baseline, ends)
        except _Unjudged as reason:
            _say(f"  Skipped: {reason}.")
            if reason.commit == baseline != self.good:
                self.broken_forks.add(baseline)
            return None
        is_slow = found.is_slow
        if is_slow is None and not self.margin:  # the margin is our own, and need not be sharp
            is_slow = found.leaning(self.margins[baseline])
        word = {True: "Slow", False: "Fast", None: "Skipped, as it could be either"}[is_slow]
        _say(f"  {word}: {found}.")
        return is_slow

    def _confirm(self, culprit: str, parent: str, ends: Slowdown) -> bool:
        _say(f"Confirming {self._named(culprit)} against its parent, on fresh samples")
        short = culprit[:SHORT]
        rivals = {f"parent-of-{short}": parent, f"suspect-{short}": culprit}
        try:
            (found,) = self._compare(rivals, None, ends.place, is_last=True)
        except _Unjudged as reason:
            _say(f"  Not confirmed: {reason}.")
            return False
        if not found.is_slow:
            _say(f"  Not confirmed: it costs {found}. The slowdown may have come in small steps.")
            return False
        _say(f"  Confirmed: it costs {found} in {found.place}.")
        has_good = self.history.precedes(
            self.good, culprit
        )  # or else its ratio is on another scale
        if has_good and found.high < ends.low:
            _say(
                f"  That is a part of the {ends.ratio:.2f}x between the ends. Others add the rest."
            )
        return True

    def search(self) -> int:
        if not (ends := self._ends()):
            return COULD_NOT_TELL
        # Without a margin a commit needs a third of the slowdown, so that drift is not blamed.
        self.margins[self.good] = self.margin or 100 * (ends.ratio ** (1 / 3) - 1)
        found = search.narrow(self.history, self.good, self.bad, partial(self._is_slow, ends=ends))
        if len(found.suspects) > 1:
            _say("It could be any of these:")
            for commit in found.suspects:
                _say(f"  {self._named(commit)}")
            _say(f"Could not tell. The slowdown lies in {found.fast}..{found.slow}")
        elif self._confirm(found.slow, found.fast, ends):
            _say(f"Its comparison is in {self.arguments.directory / layout.RESULTS}/report.html")
            _say(f"The first slow commit is {found.slow} ({self.history.title(found.slow)})")
            return 0
        else:
            _say(f"Could not tell. The slowdown lies in {self.good}..{self.bad}")
        return COULD_NOT_TELL


def _outside(history: History) -> Path:
    """Return a working folder for a command that is given inside the repository."""
    return cache.folder() / "onnxbench" / f"bisect-{digests.of_value(str(history.top))[:8]}"


def main(arguments: Namespace) -> int:
    history = History(arguments.repository)
    good, bad = history.commit(arguments.good), history.commit(arguments.bad)
    if not history.precedes(good, bad):
        if good != bad and not history.precedes(bad, good):
            history.refuse_if_shallow("lacks the commits from GOOD to BAD")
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
