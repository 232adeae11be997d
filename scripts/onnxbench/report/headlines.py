"""The title of a plot: who leads in what it shows, in words no stronger than the verdicts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from onnxbench.analysis import answers, flags, titles, wording
from onnxbench.analysis.answers import Standing
from onnxbench.analysis.findings import Caveats
from onnxbench.analysis.rows import Row
from onnxbench.runs import optimizer
from onnxbench.runs.outline import Subject


def contests(rows: Iterable[Row]) -> list[list[Row]]:
    """Group the rivals that may be ranked together: by metric, role and optimizer setting."""
    found: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        if row.is_rival and row.status != "unavailable":
            found.setdefault((row.metric, row.role), []).append(row)
    groups = (optimizer.groups((row.optimizer, row) for row in own) for own in found.values())
    return [own for group in groups for own in group.values() if any(row.values for row in own)]


def by_subject(rows: Iterable[Row]) -> dict[Subject, list[Row]]:
    found: dict[Subject, list[Row]] = {}
    for row in rows:
        found.setdefault(row.subject, []).append(row)
    return found


def _wins(standing: Standing) -> bool:
    return 0 < len(standing.having("better")) == len(standing.others)


def _no_winner(standings: Sequence[Standing]) -> str:
    verdicts = {verdict for each in standings for _, verdict in each.others} - {"better"}
    names = wording.listing(sorted(name for each in standings for name in each.level()), most=4)
    if not verdicts:
        leaders = {each.best.implementation for each in standings}
        return f"only {names} has a result" if len(leaders) == 1 else "no case has two results"
    if "few" in verdicts:
        return "too few samples to name a winner"
    if verdicts == {"equivalent"} and len({each.level() for each in standings}) == 1:
        return f"{names} are about the same"
    return "no clear winner"


def _of_one(standing: Standing) -> str:
    if not _wins(standing):
        return _no_winner([standing])
    best, second = standing.best, standing.others[0][0]
    leader, follower = (answers.name_among(row, standing.rivals) for row in (best, second))
    gap = wording.predicate([standing.behind(second)], best.unit)
    return f"{leader} {answers.claim(best)}; {follower} {gap}"


def _of_several(standings: Sequence[Standing]) -> str:
    won = [each.best for each in standings if _wins(each)]
    if not won:
        return _no_winner(standings)
    unchecked = {row.implementation for row in won if not row.is_checked}
    wins = Counter(
        row.implementation + " (unchecked)" * (row.implementation in unchecked) for row in won
    )
    (leader, most), *others = wins.most_common()
    share = f"{most} of {len(standings)}" if most < len(standings) else f"all {most}"
    parts = [f"{leader} {answers.claim(won[0])} in {'both' if share == 'all 2' else share} cases"]
    parts += [f"{name} in {count}" for name, count in others]
    said = wording.listing(parts)
    if len({row.threads for each in standings for row in each.rivals}) > 1:
        said += ", with each library at its best thread count"
    if rest := len(standings) - len(won):
        said += f"; {rest} {'has' if rest == 1 else 'have'} no clear winner"
    return said


def of_contest(rows: Sequence[Row], others: Sequence[Sequence[Row]]) -> str:
    """Return the title of one contest. It names the role if the other contests have another."""
    first = rows[0]
    has_roles = any(other[0].role != first.role for other in others)
    measure = wording.capital(titles.measure(first)) + f" ({first.role}s)" * has_roles
    if not first.plan.ranked:
        return measure
    cases = by_subject(row for row in rows if row.values).values()
    standings = [Standing.of(own) for own in cases]
    if len(standings) == 1:
        equal = answers.at_equal_threads(standings[0].rivals)
        opening, standings = answers.on_threads(equal, standings[0].rivals), [Standing.of(equal)]
        said = opening + _of_one(standings[0])
    else:
        said = _of_several(standings)
    return with_caveats(f"{measure}: {said}", (r for s in standings for r in s.basis()))


def with_caveats(title: str, rows: Iterable[Row]) -> str:
    caveats = Caveats.of(rows)
    doubts = ", ".join(map(flags.label, [*caveats.disturbed, *caveats.flagged]))
    return f"{title} (warning: {doubts})" if doubts else title


def of(rows: Iterable[Row], metrics: Sequence[str]) -> list[str]:
    """Return a title for each contest in these metrics. A lone library gets one only if all are."""
    found = contests(row for row in rows if row.metric in metrics)
    found = [own for own in found if len({row.implementation for row in own}) > 1] or found
    return [of_contest(each, found) for each in found] or ["There is no result to compare"]
