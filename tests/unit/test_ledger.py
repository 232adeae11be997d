"""Which records count, and which round is next. The workers of `empty` cost next to nothing."""

import json
import shutil
from pathlib import Path

import pytest

from onnxbench import records
from onnxbench.plan import specs
from onnxbench.store import layout
from support.direct import SMALL, measure, missing, plan
from support.project import kernels

pytestmark = pytest.mark.usefixtures("here")


def planned(**config):
    return plan({**SMALL, "run": "empty", **config})[1]


def due(**config):
    """The attempt, the round and the try of each sample that is sure to be taken."""
    return [(s["attempt"], s["round"], s["retry"]) for s in missing(planned(**config))]


def taken(**config):
    """The paths of the records that count once the run has ended."""
    counted = measure(run="empty", **config).source.run.records
    return [Path(layout.RESULTS, path) for path in counted]


def test_more_samples_add_rounds_and_fewer_use_the_first():
    paths = taken(samples=3)
    assert due(samples=5) == [(0, 3, 0), (0, 4, 0)]
    assert (due(samples=2), taken(samples=2)) == ([], paths[:2])
    assert due(samples=2, again=True) == [(1, 0, 0), (1, 1, 0)]
    paths[1].unlink()
    assert due(samples=3) == [(0, 1, 0)]


def test_an_interrupted_auto_run_goes_on_at_its_first_missing_round():
    assert due(samples="auto") == [(0, 0, 0)]
    paths = taken(samples="auto")
    assert (len(paths), due(samples="auto")) == (8, [])
    kept = [path.read_bytes() for path in paths[:3]]
    for path in paths[3:]:
        path.unlink()
    (stage,) = planned(samples="auto").ledger.main_stages()
    assert (stage.standing().next_round, due(samples="auto")) == (3, [(0, 3, 0)])
    assert taken(samples="auto") == paths
    assert [path.read_bytes() for path in paths[:3]] == kept


def test_a_record_under_another_sample_s_name_does_not_count_twice():
    first, second = taken(samples=2)
    shutil.copy(first, second)
    assert "another sample" in planned(samples=2).ledger.shelf.damaged[str(second)]
    assert due(samples=2) == [(0, 1, 0)]
    assert [records.read_json(path)["round"] for path in taken(samples=2)] == [0, 1]
    assert [path.read_bytes() for path in Path(layout.DAMAGED).rglob("*.json.*")] == [
        first.read_bytes()
    ]


def test_a_record_that_no_longer_counts_gets_a_new_try_beside_it():
    first, second = taken(samples=2)
    cut_short = {"cut_short": {"by": "machine", "limit": None}}
    records.write_json(first, records.sealed(records.read_json(first) | cut_short))
    assert due(samples=2) == [(0, 0, 1)]
    ledger = planned(samples=2).ledger
    reopened = specs.reopened_ledger(json.loads(json.dumps(specs.of_ledger(ledger))))
    for each in (ledger, reopened):
        assert [Path(layout.RESULTS, p) for p in records.listed(each.concluded())] == [second]
    again, same = taken(samples=2)
    assert (again != first, first.exists(), same) == (True, True, second)


@pytest.mark.parametrize(("interleave", "jobs"), [("turns", [2, 2]), ("rounds", [1, 1, 1, 1])])
def test_a_round_of_turns_is_one_job(interleave, jobs):
    made = plan(kernels("numpy", "onnxruntime", samples=2, interleave=interleave))[1]
    assert list(map(len, made.launches)) == jobs
    assert [slot["round"] for slot in missing(made)] == [0, 0, 1, 1]
