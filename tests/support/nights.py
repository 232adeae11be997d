"""Made-up nightly runs of `mine` beside the baseline `base`."""

import random

from onnxbench.history import intake
from onnxbench.history.overview import Overview
from support.fabricate import Run, around

START = 1_790_000_000


def night(day, mine=10.0, base=5.0, machine=1.0, processor="Test", metric="latency", **fields):
    """A field such as `mine_version` goes into the records of `mine`, and any other into all."""
    made, noise = Run(), random.Random(day)
    for name, value in {"base": base, "mine": mine}.items():
        for record in (
            []
            if value is None
            else made.add(name, **{metric: around(value * machine * noise.gauss(1, 0.01), 6)})
        ):
            record["host"]["hardware"]["processor"] = processor
            record["started_at"] += START + day * 86_400
            record["ended_at"] += START + day * 86_400
            record.update(run_id=f"day{day}", version="1.0")
            record.update({k.removeprefix(f"{name}_"): v for k, v in fields.items()})
    return made


def entry(made, label=None):
    return intake.entry_of(made.typed(), label)


def overview(runs):
    return Overview(entry(made, f"n{day}") for day, made in enumerate(runs))
