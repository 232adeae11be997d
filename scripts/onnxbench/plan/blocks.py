"""The jobs that take several rounds: all on a cluster, and those that no plan can count."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from onnxbench.analysis import wording
from onnxbench.plan.cases import PlannedCase
from onnxbench.plan.jobs import Plan
from onnxbench.plan.specs import Job, Spec, job
from onnxbench.sampling.ledger import RUN_OFF
from onnxbench.sampling.stage import Stage
from onnxbench.store import keys, layout, pseudonyms


def _needs(cases: Iterable[PlannedCase]) -> list[str]:
    return sorted({step.output for case in cases for step in case.needs})


def _block(
    label: str, plan: Plan, contests: list[int], has_run_off: bool, own: Job, shows: bool = False
) -> dict[str, Spec]:
    """Return a block's spec. Its name is new in each run, so no earlier receipt can count."""
    key = keys.key(label, [label, contests, shows, plan.ledger.terms.run_id])
    content = {
        "contests": contests,
        "run_off": has_run_off,
        "shows": shows,
        "output": layout.block_path(key),
    }
    return {key: Spec(own, content)}


def _on_a_node(
    cases: Sequence[PlannedCase], needs: list[str], samples: int, more_s: float, node: str | None
) -> Job:
    sizes = [max((step.memory_bytes for step in case.needs), default=0) for case in cases]
    size = sum(sizes) if any(case.spec["turns"] for case in cases) else max(sizes)
    timeouts_s = sum(case.spec["timeout_s"] for case in cases)
    return job(needs, size, 300 + samples * (5 + max(sizes) / 1e7) + timeouts_s + more_s, node)


def _of_contest(plan: Plan, index: int) -> dict[str, Spec]:
    """Return a contest's block. More samples go to the node that took the first ones."""
    stage = plan.ledger.stage(index)
    cases = plan.cases_of(stage)
    earlier = [stored.moment for own in stage.found.values() for stored in own.values()]
    samples = sum(len(launch) for each in stage.certain_rounds() for launch in each)
    budget_s = stage.policy.budget_s if len(stage.policy.looks) > 1 else 0
    node = pseudonyms.name_of_node(max(earlier).node) if earlier else None
    own = _on_a_node(cases, _needs(cases), samples, budget_s, node)
    label = keys.slug("on", *plan.comparisons[stage.entrants[0].comparison].label.values())
    return _block(label, plan, [index], False, own)


def _describe(stages: Sequence[Stage], has_run_off: bool) -> str:
    """Say what the job `settle` will measure, for a dry run."""
    parts = []
    if stages:
        fewest = most = 0
        for stage in stages:
            standing, looks = stage.standing(), stage.policy.looks
            planned = max(standing.next_round + 1, stage.policy.sure_rounds)
            fewest += max(looks[0] - planned, 0) * len(standing.still_open)
            most += (looks[-1] - planned) * len(standing.still_open)
        parts.append(
            f"measure {wording.count(len(stages), 'comparison')} until settled, which takes "
            f"{fewest:,} to {most:,} more samples, for at most "
            f"{wording.duration(stages[0].policy.budget_s)}"
        )
    if has_run_off:
        parts.append(f"measure the finalists again, {RUN_OFF.rounds} samples each")
    return f"settle: {'; then '.join(parts) or 'show the first results'}."


def _settle(
    plan: Plan, contests: list[int], after: Iterable[str], is_last: bool
) -> dict[str, Spec]:
    """Return the block `settle`.

    `after` has further outputs that it waits for. If it is not the last, it shows results.
    """
    ledger = plan.ledger
    own_cases = {case.key for index in contests for case in plan.cases_of(ledger.stage(index))}
    own_jobs = (each for each in plan.jobs if any(slots[0]["case"] in own_cases for slots in each))
    samples = [launches[-1][-1]["path"] for launches in own_jobs]
    contests = [index for index in contests if len(ledger.stage(index).policy.looks) > 1]
    finalists = [case for case in plan.possible_finalists if is_last or case.key in own_cases]
    if is_last and not (contests or finalists):
        return {}
    stages = list(map(ledger.stage, contests))
    cases = [*finalists, *(case for stage in stages for case in plan.cases_of(stage))]
    own = Job((*_needs(cases), *samples, *after), message=_describe(stages, bool(finalists)))
    return _block("settle", plan, contests, bool(finalists), own, shows=not is_last)


def of(plan: Plan, on_cluster: bool) -> dict[str, Spec]:
    """Return the blocks' specs by key. On one machine, each runs after its contests' samples."""
    ledger = plan.ledger
    still_open = [
        i for i, stage in enumerate(ledger.main_stages()) if not stage.standing().is_final
    ]
    finalists = plan.possible_finalists
    if on_cluster:
        specs: dict[str, Spec] = {}
        for index in still_open:
            specs |= _of_contest(plan, index)
        if finalists:
            needs = [*_needs(finalists), *map(layout.block_path, specs)]
            own = _on_a_node(finalists, needs, 2 * RUN_OFF.rounds, 0, None)
            specs |= _block("on-finalists", plan, [], True, own)
        return specs

    def goes_first(index: int) -> bool:
        return plan.goes_first(plan.comparisons[ledger.stage(index).entrants[0].comparison])

    early = list(filter(goes_first, still_open))
    if not early or early == still_open or ledger.draft["gate"]:
        return _settle(plan, still_open, (), is_last=True)
    first = _settle(plan, early, (), is_last=False)
    rest = [index for index in still_open if index not in early]
    return first | _settle(plan, rest, map(layout.block_path, first), is_last=True)
