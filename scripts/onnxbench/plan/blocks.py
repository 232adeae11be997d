"""The jobs that take several samples: all on a cluster, and those that no plan can count."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable

from onnxbench import records
from onnxbench.contracts.block import Block
from onnxbench.contracts.manifest import Draft
from onnxbench.plan import steps
from onnxbench.plan.cases import Case
from onnxbench.plan.jobs import Contest, Plan
from onnxbench.plan.specs import Spec, job
from onnxbench.resolver.resolved import Config
from onnxbench.sampling import open_ended
from onnxbench.store import layout


def _needs(cases: Iterable[Case]) -> list[str]:
    return sorted({step.output for case in cases for step in case.needs})


def _rounds(contest: Contest) -> list[list[str]]:
    rounds: dict[int, list[str]] = {}
    for slot in contest.slots:
        rounds.setdefault(slot.round, []).append(slot.path)
    return list(rounds.values())


def _block(label: str, config: Config, draft: Draft, open_contests: list[Contest]) -> Block:
    """Its name has a digest of the time, so that the receipt of an earlier job cannot serve."""
    return {
        "records": [],
        "draft": draft,
        "open_contests": list(map(_rounds, open_contests)),
        "budget_s": config.top.time_budget,
        "run_off": False,
        "output": layout.block_path(steps.key(label, [label, time.time_ns()])),
    }


def _on_a_node(
    block: Block, cases: list[Case], needs: list[str], config: Config, node: str | None
) -> Spec:
    sizes = [max((step.memory_bytes for step in case.needs), default=0) for case in cases]
    size = sum(sizes) if any(case.spec["turns"] for case in cases) else max(sizes)
    samples = len(block["records"]) + 2 * open_ended.RUN_OFF_ROUNDS * block["run_off"]
    seconds = 300 + samples * (5 + max(sizes) / 1e7) + len(cases) * config.top.timeout_s
    seconds += block["budget_s"] * bool(block["open_contests"])
    return Spec(job(needs, size, seconds, node), block)


def _of_contest(contest: Contest, is_open: bool, config: Config, draft: Draft) -> Spec:
    """More samples go to the node that has the first ones."""
    labels = [each.label for each in contest.comparisons]
    own = [c for c in draft["comparisons"] if any(x.items() <= c.items() for x in labels)]
    label = steps.slug("on", *labels[0].values())
    block = _block(label, config, {**draft, "comparisons": own}, [contest] * is_open)
    block["records"] = [] if is_open else [slot.path for slot in contest.missing]
    earlier = [slot.stored.moment for slot in contest.slots if slot.stored]
    node = max(earlier, key=lambda moment: moment.started_at).node if earlier else None
    return _on_a_node(block, contest.due, _needs(contest.due), config, node)


def of(plan: Plan, config: Config, draft: Draft, on_cluster: bool) -> dict[str, Spec]:
    """Their specs, by key. On one machine there is at most one, which runs after all samples."""
    auto = [contest for contest in plan.contests if contest.is_auto]
    pairs = zip(auto, open_ended.contests(draft), strict=True)
    still_open = [own for own, listed in pairs if not open_ended.standing(draft, listed).is_final]
    fixed = [contest for contest in plan.contests if contest.missing and not contest.is_auto]
    finalists = [
        case
        for each in plan.comparisons
        if each.benchmark.name in draft.get("run_offs", ())
        for case in each.cases
        if not case.unavailable
    ]
    listed = records.listed(open_ended.concluded(draft, config.benchmarks)) if finalists else []
    has_run_off = bool(finalists) and bool(
        still_open
        or not all(os.path.exists(f"{layout.RESULTS}/{path}") for path in listed)
        or fixed
    )
    found = []
    if on_cluster:
        found += [_of_contest(contest, False, config, draft) for contest in fixed]
        found += [_of_contest(contest, True, config, draft) for contest in still_open]
    if on_cluster and has_run_off:
        block = _block("on-finalists", config, draft, [])
        block["run_off"] = True
        needs = [*_needs(finalists), *(str(spec.content["output"]) for spec in found)]
        found.append(_on_a_node(block, finalists, needs, config, None))
    elif not on_cluster and (still_open or has_run_off):
        block = _block("settle", config, draft, still_open)
        block["run_off"] = has_run_off
        cases = [*finalists * has_run_off, *(case for each in still_open for case in each.due)]
        found.append(
            Spec(job([*_needs(cases), *(slot.path for slot in plan.missing)], 0, 0), block)
        )
    return {os.path.basename(str(spec.content["output"]))[:-5]: spec for spec in found}
