"""The jobs that take several rounds: all on a cluster, and those that no plan can count."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from onnxbench.analysis import wording
from onnxbench.plan.cases import PlannedCase
from onnxbench.plan.jobs import Plan
from onnxbench.plan.specs import Job, Spec, job
from onnxbench.sampling.ledger import RUN_OFF
from onnxbench.sampling.policies import UntilSettled
from onnxbench.sampling.stage import Stage
from onnxbench.store import keys, layout, pseudonyms


def _needs(cases: Iterable[PlannedCase]) -> list[str]:
    return sorted({step.output for case in cases for step in case.needs})


def _block(
    label: str, plan: Plan, contests: list[int], has_run_off: bool, own: Job
) -> dict[str, Spec]:
    """Its name is new in each run, so that the receipt of an earlier job cannot serve."""
    key = keys.key(label, [label, contests, plan.ledger.terms.run_id])
    content = {"contests": contests, "run_off": has_run_off, "output": layout.block_path(key)}
    return {key: Spec(own, content)}


def _on_a_node(
    cases: Sequence[PlannedCase], needs: list[str], samples: int, more_s: float, node: str | None
) -> Job:
    sizes = [max((step.memory_bytes for step in case.needs), default=0) for case in cases]
    size = sum(sizes) if any(case.spec["turns"] for case in cases) else max(sizes)
    timeouts_s = sum(case.spec["timeout_s"] for case in cases)
    return job(needs, size, 300 + samples * (5 + max(sizes) / 1e7) + timeouts_s + more_s, node)


def _of_contest(plan: Plan, index: int) -> dict[str, Spec]:
    """More samples go to the node that has the first ones."""
    stage = plan.ledger.stage(index)
    cases = plan.cases_of(stage)
    earlier = [stored.moment for own in stage.found.values() for stored in own.values()]
    samples = sum(len(launch) for each in stage.certain_rounds() for launch in each)
    budget_s = stage.policy.budget_s if isinstance(stage.policy, UntilSettled) else 0
    node = pseudonyms.name_of_node(max(earlier).node) if earlier else None
    own = _on_a_node(cases, _needs(cases), samples, budget_s, node)
    label = keys.slug("on", *plan.comparisons[stage.entrants[0].comparison].label.values())
    return _block(label, plan, [index], False, own)


def _describe(stages: Sequence[Stage], has_run_off: bool) -> str:
    """Say what the job `settle` will measure, for a dry run."""
    parts = []
    if stages and isinstance(policy := stages[0].policy, UntilSettled):
        fewest, most = (
            sum(max(rounds - s.whole_rounds - 1, 0) * len(s.entrants) for s in stages)
            for rounds in (policy.fewest, policy.most)
        )
        parts.append(
            f"measure {wording.count(len(stages), 'comparison')} until settled, which takes "
            f"{fewest:,} to {most:,} more samples, for at most {wording.duration(policy.budget_s)}"
        )
    if has_run_off:
        parts.append(f"measure the finalists again, {RUN_OFF.rounds} samples each")
    return f"settle: {'; then '.join(parts)}."


def of(plan: Plan, on_cluster: bool) -> dict[str, Spec]:
    """Return their specs by key. One machine has at most one, which runs after all samples."""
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
    auto = [index for index in still_open if isinstance(ledger.stage(index).policy, UntilSettled)]
    if not (auto or finalists):
        return {}
    stages = list(map(ledger.stage, auto))
    cases = [*finalists, *(case for stage in stages for case in plan.cases_of(stage))]
    needs = [*_needs(cases), *(launch[-1]["path"] for launch in plan.launches)]
    own = Job(tuple(needs), message=_describe(stages, bool(finalists)))
    return _block("settle", plan, auto, bool(finalists), own)
