"""Make each sentence own up to the doubts about the rows that it rests on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from onnxbench.analysis import flags, gate, wording
from onnxbench.analysis.series import Comparisons, Series
from onnxbench.contracts.manifest import Draft
from onnxbench.contracts.summary import GateOutcome, Inputs, Row

_SAID_ELSEWHERE = ("unchecked", "fallback", "lazy", "guessed_dims")
"""Beside the implementation's name, or under a question of their own."""


class Sentence(str):
    """One that knows its rows. Any other is taken to rest on those that it names."""

    rests_on: tuple[Series, ...]

    def __new__(cls, text: str, rests_on: Iterable[Series]) -> Sentence:
        made = super().__new__(cls, text)
        made.rests_on = tuple(rests_on)
        return made


def _names(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _named_in(text: str, comparisons: Comparisons, headline: Sequence[str]) -> list[Series]:
    """A figure that names no case, metric or implementation is about them all."""
    for part in (0, 1, 3):
        named = [a for a in comparisons if a[0].label[part] and _names(text, a[0].label[part])]
        comparisons = named or comparisons
    named = [a for a in comparisons if _names(text, wording.case(*a[0].label[1:]))]
    found = [series for among in named or comparisons for series in among if series.is_rival]
    found = [
        s for s in found if (s.metric in headline if headline else _names(text, s.metric))
    ] or found
    own = [series for series in found if _names(text, series.implementation)]
    return own or (found if re.search(r"(?<!\w)\d", text) else [])


def _noted(text: str, notes: list[str]) -> str:
    if not notes:
        return str(text)
    if "onnxbench " in text and not text.endswith("."):  # it ends in a command, to be copied
        return f"({'; '.join(notes)}) {text}"
    return "; ".join([text.removesuffix("."), *notes]) + "." * text.endswith(".")


def _doubts(basis: Iterable[Series], rows: Mapping[int, Row]) -> list[str]:
    return [flag for series in basis if id(series) in rows for flag in rows[id(series)]["doubts"]]


def _disturbed(doubts: list[str]) -> list[str]:
    found = [flag for flag in flags.DISTURBED if flag in doubts]
    return [f"the samples were disturbed ({', '.join(found)})"] * bool(found)


def added(
    text: str, comparisons: Comparisons, headline: Sequence[str], rows: Mapping[int, Row]
) -> str:
    """`comparisons` and `headline` are those of its benchmark; `rows` is by a series' id."""
    basis = text.rests_on if isinstance(text, Sentence) else _named_in(text, comparisons, headline)
    doubts = _doubts(basis, rows)
    others = [f for f in doubts if f not in (*flags.DISTURBED, *_SAID_ELSEWHERE) and f not in text]
    return _noted(text, _disturbed(doubts) + [f"flagged {wording.listing(others)}"] * bool(others))


def of_gate(
    manifest: Draft, comparisons: Comparisons, rows: Mapping[int, Row]
) -> GateOutcome | None:
    """The gate's outcome, in which each line on disturbed samples says so."""
    if not (plan := manifest["gate"]) or not (judged := gate.judge(manifest, comparisons)):
        return None
    doubts = {
        f"{gate.place(test.series)}: {test.said}": _doubts((test.series, test.baseline), rows)
        for among in comparisons
        if (facts := manifest["benchmarks"][among[0].benchmark]).get("ranked", True)
        for test in gate.tests(among, facts["baselines"], plan)
        if test.cost
    }

    def noted(lines: list[str]) -> list[str]:
        return [_noted(line, _disturbed(doubts.get(line, []))) for line in lines]

    everywhere = [flag for found in doubts.values() for flag in found]
    return {
        **judged,
        "outcome": _noted(judged["outcome"], _disturbed(everywhere)),
        "regressions": noted(judged["regressions"]),
        "moved": noted(judged["moved"]),
    }


def _guessed(inputs: Inputs) -> Iterator[str]:
    if sizes := [f"{name}={size}" for name, size in inputs.get("guessed", {}).items()]:
        yield f"guessed {wording.listing(sizes)}; set sizes with --dim NAME=SIZE."
    for name, value in inputs.get("guessed_values", {}).items():
        yield f"guessed {name}={value}, which steers the work; set it with --value {name}=VALUE."


def guesses(inputs: Iterable[Inputs]) -> list[str]:
    """The sizes and values that users' models were fed for want of their own."""
    models: dict[str, list[str]] = {}
    for each in (each for each in inputs if not each.get("built_in")):
        for said in _guessed(each):
            models.setdefault(said, []).append(each["workload"])
    return [f"{wording.listing(names)}: {said}" for said, names in models.items()]
