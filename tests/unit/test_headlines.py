"""A plot's title states its finding, and never claims more than the verdicts do."""

import pytest

from onnxbench.report import headlines
from support import figures
from support.fabricate import Run, around, sweep

NOISY = [5, 14, 6, 13, 7, 12, 8, 11]


def title(run):
    return figures.drawn(run.typed(), "inference").get_label()


@pytest.mark.parametrize(
    ("others", "said"),
    [
        ([around(5)], "a is the fastest; base is 2.0x slower (2.0x to 2.0x)"),
        ([around(10.1)], "a and base are about the same"),
        ([NOISY], "no clear winner"),
        ([around(10.1), around(30)], "a and base are about the same"),
        ([NOISY, around(30)], "no clear winner"),
        ([], "only base has a result"),
    ],
)
def test_one_case(others, said):
    run = Run()
    run.add("base", latency=around(10))
    for name, latency in zip("ab", others, strict=False):
        run.add(name, latency=latency)
    assert title(run) == f"Inference latency: {said}"


@pytest.mark.parametrize(
    ("times", "rounds", "said"),
    [
        ([(1, 2), (1, 3)], 8, "base is the fastest in both cases"),
        (
            [(1, 2), (1, 3), (2, 1), (1, 1)],
            8,
            "base is the fastest in 2 of 4 cases and new in 1; 1 has no clear winner",
        ),
        ([(1, 24), (1, 24)], 3, "too few samples to name a winner"),
    ],
)
def test_several_cases(times, rounds, said):
    rows = sweep({f"n={n}": pair for n, pair in enumerate(times, 1)}, rounds).typed().rows
    assert headlines.of(rows, ["latency"]) == [f"Inference latency: {said}"]


def test_a_wrong_output_never_leads_and_doubts_are_named():
    run = Run()
    for record in run.add("base", latency=around(10)):
        record["other_cpu_s"] = 0.9
    run.add("quick", latency=around(5))[0]["metrics"]["latency"]["checked"] = False
    run.add("wrong", latency=around(1))[0]["metrics"]["latency"].update(
        status="wrong_output", reason="it differs"
    )
    assert title(run).startswith("Inference latency: quick (unchecked) is the fastest; base is")
    assert title(run).endswith("(warning: busy machine)")


def test_a_rate_is_won_by_the_highest():
    run = Run()
    run.add("base", decode_rate=around(10))
    run.add("new", decode_rate=around(30))
    assert title(run).startswith("Token generation speed: new is the fastest; base is 3.0x slower")
