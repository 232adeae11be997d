"""The plan: which samples are missing, in which order they run, and what they need first."""

from __future__ import annotations

import math
import os
import shutil
import time
from collections.abc import Iterable
from dataclasses import dataclass

from onnxbench import digests, layout, records
from onnxbench.errors import Refused
from onnxbench.plan import attempts, gate, steps
from onnxbench.plan.attempts import Slot
from onnxbench.plan.cases import Comparison, Expander
from onnxbench.plan.memo import Memo
from onnxbench.plan.steps import Step
from onnxbench.records import Json
from onnxbench.worker import scenario

MAX_JOBS = 200_000
_RECORD_BYTES = 2**15
_REPORT_BYTES = 2**24


@dataclass(frozen=True)
class Plan:
    comparisons: list[Comparison]
    slots: list[list[Slot]]
    """For each comparison, all of its samples."""
    missing: list[Slot]
    """In the order of running."""
    steps: list[Step]
    """Those that must run first."""
    done: list[Step]
    """Those whose results are needed and there."""
    gate: Json | None


def _in_order(comparisons: list[Comparison], slots: list[list[Slot]], seed: int) -> list[Slot]:
    """Round after round; in a round each comparison's rivals stand together, shuffled."""
    ranked = []
    for index, comparison in enumerate(comparisons):
        for slot in slots[index]:
            if not slot.stored:
                who = [comparison.label, slot.case.implementation, slot.case.threads]
                ranked.append(
                    ((slot.round, index, digests.of_value([seed, slot.round, who])), slot)
                )
    return [slot for _, slot in sorted(ranked, key=lambda pair: pair[0])]


def _sort_steps(wanted: Iterable[Step], memo: Memo) -> tuple[list[Step], list[Step]]:
    """Those that must run, each after what it needs, and those that are done."""
    undone: dict[str, Step] = {}
    done: dict[str, Step] = {}

    def visit(step: Step) -> None:
        if step.key in undone or step.key in done:
            return
        if step.is_done(memo):
            done[step.key] = step
            return
        for needed in step.needs:
            visit(needed)
        undone[step.key] = step

    for step in wanted:
        visit(step)
    return list(undone.values()), list(done.values())


def _check_disk(plan: Plan) -> None:
    saved = [
        comparison.model.nbytes
        for comparison, slots in zip(plan.comparisons, plan.slots, strict=True)
        if getattr(scenario(comparison.benchmark), "SAVES", False)
        and not all(slot.stored for slot in slots)
    ]
    needed = sum(step.disk_bytes for step in plan.steps) + max(saved, default=0)
    needed += len(plan.missing) * _RECORD_BYTES + _REPORT_BYTES
    free = shutil.disk_usage(layout.RESULTS).free
    if plan.missing and needed > free:
        raise Refused(
            f"this run needs about {needed / 2**20:,.0f} MiB of disk space in "
            f"{os.path.abspath(layout.RESULTS)}, but {free / 2**20:,.0f} MiB are free. "
            "Free some, or use --directory on another disk."
        )


def _check_jobs(count: int) -> None:
    if count > MAX_JOBS:
        raise Refused(
            f"this config makes {count:,} jobs or more; the limit is {MAX_JOBS:,}. "
            "Use fewer samples, sizes, thread counts or models."
        )


def make(expander: Expander, memo: Memo) -> Plan:
    config, comparisons, count = expander.config, [], 0
    for benchmark in config["run"]:
        for comparison in expander.expand(benchmark):
            comparisons.append(comparison)
            count += len(comparison.cases) * config.of(benchmark)["samples"]
            _check_jobs(count)
    if not comparisons:
        keys = ("only",) if config["only"] else ("run",)
        raise config.refusal(
            keys, f"no chosen implementation takes part in {', '.join(config['run'])}"
        )
    expander.feeds.check_all_used()
    gated = None
    if config["fail_on_worse"]:
        gated = dict(zip(("candidates", "tests"), gate.prepare(expander, comparisons), strict=True))
    together = config["together"] or config["fail_on_worse"]
    slots = [
        attempts.choose(
            c.cases, config.of(c.benchmark)["samples"], together, config["retry_failed"]
        )
        for c in comparisons
    ]
    missing = _in_order(comparisons, slots, config["seed"])
    undone, done = _sort_steps((step for slot in missing for step in slot.case.needs), memo)
    plan = Plan(comparisons, slots, missing, undone, done, gated)
    _check_disk(plan)
    return plan


def _resources(model_bytes: int, seconds: float) -> Json:
    """What a cluster is asked for. Loaders and runtimes hold up to five copies of a model."""
    return {"mem_mb": 1500 + math.ceil(6 * model_bytes / 1e6), "runtime": math.ceil(seconds / 60)}


def write_specs(plan: Plan, timeout_s: float) -> dict[str, Json]:
    """Tell each job what to do, and clear the way for the steps that must run."""
    # Snakemake asks the rule of every file that is needed, even if the file is there.
    specs = {step.key: {"needs": [], **_resources(0, 60)} for step in plan.done}
    run_id = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(3).hex()}"
    for step in plan.steps:
        if os.path.exists(step.output):
            os.remove(step.output)
        size = step.spec["model_bytes"]
        asked = _resources(size, 600 + timeout_s + size / 5e6)
        needs = [needed.output for needed in step.needs]
        specs[step.key] = {**step.spec, **asked, "output": step.output, "needs": needs}
    for case in {slot.case.key: slot.case for slot in plan.missing}.values():
        needs = [step.output for step in case.needs]
        specs[case.key] = {**case.spec, "run_id": run_id, "needs": needs}
    for key, spec in specs.items():
        records.write_json(layout.spec_path(key), spec)
    return specs


def write_blocks(plan: Plan, timeout_s: float) -> dict[str, Json]:
    """For a cluster: one job for the missing samples of each comparison, on their node if any."""
    rank = {slot.path: index for index, slot in enumerate(plan.missing)}
    blocks = {}
    for comparison, slots in zip(plan.comparisons, plan.slots, strict=True):
        paths = sorted((slot.path for slot in slots if not slot.stored), key=rank.__getitem__)
        if not paths:
            continue
        size = comparison.model.nbytes + (
            comparison.feed.step.disk_bytes if comparison.feed.step else 0
        )
        seconds = 300 + len(paths) * (5 + size / 1e7) + len(comparison.cases) * timeout_s
        earlier = [slot.stored.moment for slot in slots if slot.stored]
        key = steps.key(steps.slug(*comparison.label.values()), [paths, time.time_ns()])
        blocks[key] = {
            **_resources(size, seconds),
            "records": paths,
            "output": f"{layout.BLOCKS}/{key}.json",
            "needs": sorted(
                {s.output for slot in slots if not slot.stored for s in slot.case.needs}
            ),
            "node": max(earlier, key=lambda m: m.started_at).node if earlier else None,
        }
        records.write_json(layout.spec_path(key), blocks[key])
    return blocks
