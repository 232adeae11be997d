"""A job that takes several samples. Its records are no outputs, so cancelling it loses none."""

from __future__ import annotations

import os
import sys
import time

from onnxbench import catalogue, records
from onnxbench.analysis import wording
from onnxbench.analysis.sequential import LOOKS
from onnxbench.contracts.block import Block
from onnxbench.measure import launcher
from onnxbench.sampling import open_ended, order
from onnxbench.store import layout


def _settle(block: Block) -> None:
    """Round after round over all open contests, so that the budget is shared among them."""
    draft, deadline = block["draft"], time.monotonic() + block["budget_s"]
    listed = {
        f"{layout.RESULTS}/{case['records'][0]}": contest
        for contest in open_ended.contests(draft)
        for case in open_ended.cases_of(contest)
    }
    still_open = [(listed[rounds[0][0]], rounds) for rounds in block["open_contests"]]
    for round_ in range(LOOKS[-1]):
        for _, rounds in still_open:
            if round_ and time.monotonic() > deadline:  # one round gives every row a figure
                print("The time budget is spent; the same command goes on.", file=sys.stderr)
                return
            for path in rounds[round_]:
                launcher.take_sample(path)
        if still_open and round_ + 1 in LOOKS:
            still_open = [p for p in still_open if not open_ended.standing(draft, p[0]).is_final]
            left = wording.duration(max(deadline - time.monotonic(), 0))
            count = wording.count(len(still_open), "comparison")
            print(f"After {round_ + 1} rounds: {count} open, {left} left.", file=sys.stderr)


def _run_off(block: Block) -> None:
    draft = open_ended.concluded(block["draft"], catalogue.of_run(block["draft"], own_code=True))
    for name in draft.get("run_offs", ()):
        own = [each for each in draft["comparisons"] if each["benchmark"] == name]
        finalists = [case["run_off"] for case in open_ended.cases_of(own) if "run_off" in case]
        for round_, names in enumerate(zip(*finalists, strict=True)):
            places = order.places(range(len(names)), draft["config"]["seed"], round_)
            paths = [f"{layout.RESULTS}/{n}" for _, n in sorted(zip(places, names, strict=True))]
            spec = records.read_json(layout.spec_path(os.path.basename(os.path.dirname(paths[0]))))
            for path in paths:
                launcher.take_sample(path, paths if spec["turns"] else [path])


def run(block: Block) -> None:
    for path in block["records"]:
        launcher.take_sample(path)
    _settle(block)
    if block["run_off"]:
        _run_off(block)
