"""The statistics, replayed on a recorded trace and on traces of other shapes."""

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from onnxbench.analysis import compare_apart, compare_rounds, median_interval
from onnxbench.analysis.gate import fewest_rounds
from onnxbench.analysis.intervals import rounds_to_settle

DATA = Path(__file__).parents[1] / "data"
TRACE = np.loadtxt(DATA / "identical_processes_us.txt")
_random = np.random.default_rng(7)
OTHERS = {
    "another machine": np.loadtxt(DATA / "identical_processes_epyc_us.txt"),
    "heavy tails": np.exp(0.1 * _random.standard_t(2, 1500)),
    "two modes": _random.choice([1.0, 1.4], 1500) * _random.lognormal(0, 0.02, 1500),
    "wandering": np.exp(np.cumsum(_random.normal(0, 0.04, 1500))),
}
positive = st.floats(1e-3, 1e6)
pairs = st.lists(st.tuples(positive, positive), min_size=6, max_size=30)


def replay(trace, rounds, slowdown=1.0, seeds=4):
    """The verdict of every window, with the order shuffled within pairs."""
    verdicts = []
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        for start in range(len(trace) - 2 * rounds + 1):
            window = random.permuted(trace[start : start + 2 * rounds].reshape(-1, 2), axis=1)
            verdicts.append(compare_rounds(window[:, 0], window[:, 1] * slowdown).verdict)
    return np.array(verdicts)


def false_share(verdicts):
    return np.isin(verdicts, ["better", "worse"]).mean()


@pytest.mark.parametrize("rounds", [6, 10, 20])
def test_identical_processes_rarely_get_a_verdict(rounds):
    assert false_share(replay(TRACE, rounds)) <= 0.025


def test_twenty_rounds_find_a_slowdown_of_a_fifth():
    assert (replay(TRACE, 20, slowdown=1.2) == "worse").mean() >= 0.85


@pytest.mark.parametrize("rounds", [6, 10, 20])
@pytest.mark.parametrize("shape", OTHERS)
def test_it_holds_on_other_traces(shape, rounds):
    assert false_share(replay(OTHERS[shape], rounds)) <= 0.025


@pytest.mark.parametrize("rounds", [6, 10, 20])
def test_stretches_are_judged_against_drift(rounds):
    stretches = [TRACE[start : start + rounds] for start in range(0, len(TRACE) - rounds, 17)]
    both = [(a, b) for i, a in enumerate(stretches) for b in stretches[i + 2 :]]
    assert false_share([compare_apart(a, b).verdict for a, b in both]) <= 0.05
    assert np.mean([compare_apart(a, 2 * b).verdict == "worse" for a, b in both]) > 0.6


@pytest.mark.parametrize("rounds", [6, 9, 20, 45])
def test_the_interval_is_where_wilcoxon_stops_rejecting(rounds):
    logs = np.random.default_rng(rounds).normal(0.1, 0.2, rounds)
    result = compare_rounds(np.ones(rounds), np.exp(logs))
    for bound, outwards in ((result.low, -1e-9), (result.high, 1e-9)):
        inside, outside = (
            stats.wilcoxon(logs - math.log(bound) + d, method="exact").pvalue
            for d in (outwards, -outwards)
        )
        assert outside <= 0.05 < inside


@pytest.mark.parametrize("rounds", [6, 10, 31])
def test_the_interval_of_a_median_is_the_sign_test_s(rounds):
    values = np.random.default_rng(rounds).lognormal(size=rounds)
    assert median_interval(values) == tuple(stats.quantile_test(values).confidence_interval())


@given(pairs)
def test_swapping_the_sides_mirrors_the_result(values):
    first, second = zip(*values, strict=True)
    one, other = compare_rounds(first, second), compare_rounds(second, first).inverted()
    assert one[:3] == pytest.approx(other[:3])
    assert one.low <= one.ratio <= one.high


@pytest.mark.parametrize(
    ("factor", "verdict"),
    [(1.0, "equivalent"), (1.04, "equivalent"), (1.06, "worse"), (0.9, "better")],
)
@pytest.mark.parametrize("rounds", [6, 300, 2500])
def test_verdicts(factor, verdict, rounds):
    assert compare_rounds([10] * rounds, [10 * factor] * rounds).verdict == verdict


def test_five_rounds_give_a_ratio_and_no_more():
    assert compare_rounds([1] * 5, [2] * 5) == (pytest.approx(2), None, None, None)
    assert median_interval([1] * 5) == (None, None)


@pytest.mark.parametrize("sides", [([], []), ([1], [1, 2]), ([0], [1]), ([1], [math.nan])])
def test_unusable_values_are_an_error(sides):
    with pytest.raises(ValueError, match="round"):
        compare_rounds(*sides)


def test_the_samples_that_would_settle_it_mostly_do():
    random, settled = np.random.default_rng(0), []
    while len(settled) < 40:
        result = compare_rounds(np.ones(10), random.lognormal(0.1, 0.2, 10))
        if (needed := rounds_to_settle(result, 10)) and needed < 400:
            more = result.ratio * random.lognormal(0, 0.2, needed)
            settled.append(compare_rounds(np.ones(needed), more).verdict != "inconclusive")
    assert np.mean(settled) >= 0.4


@pytest.mark.parametrize("tests", [1, 2, 7, 100])
def test_the_fewest_rounds_of_a_gate_are_exact(tests):
    def verdict(rounds):
        return compare_rounds([1] * rounds, [2] * rounds, 0.05 / tests).verdict

    assert (verdict(fewest_rounds(tests) - 1), verdict(fewest_rounds(tests))) == (None, "worse")
