"""`samples: auto`: its error rates on recorded traces, and how far it measures."""

from pathlib import Path

import numpy as np
import pytest

from onnxbench.analysis import compare_rounds, compare_until_settled
from support.direct import measure
from support.project import clocked, kernels

DATA = Path(__file__).parents[1] / "data"


def replay(name, slowdown):
    trace, random = np.loadtxt(DATA / name), np.random.default_rng(0)
    starts = range(0, len(trace) - 120, 2)
    windows = (random.permuted(trace[s : s + 120].reshape(-1, 2), axis=1) for s in starts)
    return [compare_until_settled(each[:, 0], each[:, 1] * slowdown) for each in windows]


@pytest.mark.parametrize("name", ["identical_processes_us.txt", "identical_processes_epyc_us.txt"])
def test_repeated_looks_keep_the_error_rate(name):
    assert np.mean([r.verdict in ("better", "worse") for r, _ in replay(name, 1)]) <= 0.02
    doubled = replay(name, 2)
    assert {result.verdict for result, _ in doubled} == {"worse"}
    assert np.mean([rounds == 8 for _, rounds in doubled]) >= 0.95


def test_it_reads_no_further_than_a_look_and_gives_that_look_s_interval():
    slower = [2.0 + n / 100 for n in range(8)]
    result, rounds = compare_until_settled([1] * 30, slower + [0.1] * 22)
    assert (result, rounds) == (compare_rounds([1] * 8, slower, 0.01), 8)
    assert compare_until_settled([1] * 31, [0.5, 2] * 15 + [1])[1] == 20
    assert compare_until_settled([1] * 7, [2] * 7) == ((pytest.approx(2), None, None, None), 7)


@pytest.mark.usefixtures("here")
def test_it_stops_when_settled_and_goes_on_after_a_spent_budget():
    rivals = {"base": clocked(1000), "slow": clocked(2000)}
    config = kernels(*rivals, samples="auto", implementations=rivals)
    cut_short = measure(**config, time_budget=0.001)
    assert (cut_short.row(implementation="slow")["samples"], len(cut_short.records)) == (1, 2)
    finished = measure(**config)
    row = finished.row(implementation="slow")
    assert (row["samples"], row["verdict"], row["flags"].count("apart")) == (8, "worse", 0)
    assert all(record in finished.records for record in cut_short.records)
    assert measure(**config).records == finished.records
