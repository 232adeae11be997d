"""Which changes a history reports, and when it announces them."""

import random

import pytest

from onnxbench.history import intake, words
from onnxbench.history.overview import Overview
from support.nights import entry, night, overview

DAYS = range(16)


def found(runs):
    """Each change as its implementation, its first run, its ratio and whether it is relative."""
    return [
        (
            c.track.key.implementation,
            c.first.run,
            pytest.approx(c.step.ratio, rel=0.04),
            bool(c.trace.baseline),
        )
        for c in overview(runs).changes
    ]


def announced_on(entries):
    """Add the runs one by one, and return the days on which something was announced."""
    told, days = [], []
    for day in range(len(entries)):
        news = Overview(entries[: day + 1]).news(told)
        told += news
        days += [day] * len(news)
    return days


def test_a_ratio_survives_noisy_nights_and_a_new_cpu_each_night():
    speed = random.Random(1)
    runs = [
        night(d, 10 if d < 9 else 12, machine=speed.uniform(1, 2), processor=f"cpu{d}")
        for d in DAYS
    ]
    assert found(runs) == [("mine", 9, 1.2, True)]


def test_a_machine_that_slows_down_is_no_regression():
    assert found(night(d, machine=1 if d < 8 else 1.5) for d in DAYS) == []
    assert found(night(d, machine=1.02**d) for d in range(24)) == []


def test_a_ratio_that_depends_on_the_cpu_is_no_step():
    kinds = "aabaabbbbaabaaabbbbbaaaabbbb"
    runs = [night(d, 10 if k == "a" else 14, processor=k) for d, k in enumerate(kinds)]
    assert found(runs) == []


def test_without_a_baseline_each_kind_of_machine_is_followed_apart():
    def run(day, slowdown):
        kind = day // 4 % 2
        return night(day, None, 5 * slowdown, machine=1 + kind, processor=f"cpu{kind}")

    assert found(run(d, 1) for d in range(32)) == []
    runs = [run(d, 1 if d < 16 else 1.5) for d in range(32)]
    assert found(runs) == [("base", 16, 1.5, False)]
    assert announced_on(list(map(entry, runs))) == [18]


def test_a_faster_baseline_is_no_regression_of_the_others():
    runs = [night(d) if d < 8 else night(d, base=2.5, base_version="2.0") for d in DAYS]
    assert found(runs) == [("base", 8, 0.5, False)]
    assert overview(runs).changes[0].causes == ["version: 1.0 -> 2.0"]
    assert found(night(d, base=5 if d < 8 else 2.5) for d in DAYS) == [("base", 8, 0.5, False)]


@pytest.mark.parametrize("build", [lambda day: str(day >= 8), str])
def test_a_slowdown_is_seen_when_the_baseline_is_rebuilt_too(build):
    runs = [night(d, machine=1 if d < 8 else 1.5, implementation_digest=build(d)) for d in DAYS]
    assert sorted(found(runs)) == [("base", 8, 1.5, False), ("mine", 8, 1.5, False)]


def test_a_new_export_continues_the_series_and_is_the_cause():
    runs = [night(d, 8) if d < 8 else night(d, 20, 10, model_sha256="new") for d in DAYS]
    assert found(runs) == [("mine", 8, 2.5, False), ("base", 8, 2, False)]
    assert overview(runs).changes[0].causes == ["model: m -> new"]
    early = overview(runs[:9])
    assert not early.changes
    assert (early.jumps[0].ratio, early.jumps[0].causes) == (
        pytest.approx(2.5, 0.04),
        ["model: m -> new"],
    )


def test_a_lower_rate_is_the_regression():
    def history(rate):
        return overview(night(d, 100 if d < 8 else rate, metric="item_rate") for d in DAYS)

    (change,) = history(50).regressions
    assert change.step.ratio == pytest.approx(0.5, rel=0.03)
    assert "x slower" in words.of_change(change).headline
    assert (len(history(200).improvements), history(200).news([])) == (1, {})


@pytest.mark.parametrize("fault", [{"checked": False}, {"status": "wrong_output", "reason": "x"}])
def test_a_failed_or_unchecked_row_is_no_figure_and_is_announced_once(fault):
    runs = [night(d, 10 if d < 8 else 1) for d in DAYS]
    for made in runs[8:]:
        made.records["mine/1/0"]["metrics"]["latency"].update(fault)
    assert found(runs) == []
    assert [len(broken.points) for broken in overview(runs).breaks] == [8]
    assert announced_on(list(map(entry, runs))) == [10]


def test_a_slowdown_is_seen_while_the_baseline_is_unchecked():
    runs = [night(d) if d < 8 else night(d, 15, 1) for d in DAYS]
    for made in runs[8:]:
        made.records["base/1/0"]["metrics"]["latency"]["checked"] = False
    assert found(runs) == [("mine", 8, 1.5, False)]


def test_a_row_that_vanishes_is_listed_but_not_one_whose_job_takes_turns():
    gone = overview(night(d, 10 if d < 5 else None) for d in range(6))
    assert [track.key.implementation for track in gone.vanished] == ["mine"]
    assert overview(night(d, None if d % 2 else 10) for d in range(6)).vanished == []


def test_reused_samples_count_once_and_confirm_nothing():
    runs = [night(d, 10 if d < 8 else 20) for d in DAYS]
    for made in runs[9:]:
        made.records.update({p: r for p, r in runs[8].records.items() if p.startswith("mine")})
    history = overview(runs)
    assert [len(track.points) for track in history.tracks] == [16, 9]
    assert (history.changes, history.vanished) == ([], [])


def test_each_slowdown_is_announced_once_whatever_is_added_later():
    entries = [entry(night(d, 10 if d < 8 else 13 if d < 12 else 17)) for d in range(20)]
    assert announced_on(entries) == [10, 14]
    assert len(announced_on([*entries[4:], *entries[:4]])) == 2


@pytest.mark.parametrize(("memory_from", "is_new"), [(8, False), (9, True)])
def test_another_metric_of_the_same_slowdown_is_no_news(memory_from, is_new):
    told = overview(night(d, 10 if d < 8 else 20) for d in range(11)).news([])
    memory = overview(night(d, 10 if d < memory_from else 20, metric="peak_rss") for d in DAYS)
    assert (len(told), len(memory.news(told))) == (1, is_new)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_step_whose_place_moves_is_announced_once(seed):
    noise = random.Random(seed)
    runs = [night(d, noise.gauss(10 if d < 20 else 10.7, 0.25)) for d in range(45)]
    assert len(announced_on(list(map(entry, runs)))) == 1


def test_small_slowdowns_add_up_to_a_drift():
    entries = [entry(night(d, 10 * 1.01 ** (d // 3))) for d in range(45)]
    (change,) = Overview(entries).regressions
    assert (change.kind, change.step.ratio) == ("drift", pytest.approx(1.15, rel=0.03))
    days = announced_on(entries)  # the first few may have passed for a step
    assert len(days) in (1, 2) and max(days) < 35


def test_a_regression_that_was_undone_fails_nothing():
    history = overview(night(d, 20 if 5 <= d < 10 else 10) for d in DAYS)
    assert (len(history.undone), history.regressions, history.news([])) == (1, [], {})


def test_known_commits_give_a_bisect_command():
    runs = [entry(night(d, 10 if d < 8 else 15), f"abcdef{d:02}") for d in DAYS]
    (change,) = Overview(runs).changes
    assert change.causes == ["commit: abcdef07 -> abcdef08"]
    assert change.bisect_command == (
        "onnxbench bisect . abcdef07 abcdef08 --benchmarks inference --adapter mine "
        "--threads 1 --metrics latency"
    )


def test_a_pinned_library_is_not_blamed_on_the_commit_of_another():
    runs = [night(d, base=5 if d < 8 else 9, mine_implementation_digest=str(d)) for d in DAYS]
    (change,) = Overview(entry(made, f"abcdef{d}") for d, made in enumerate(runs)).regressions
    assert (change.track.key.implementation, change.causes, change.bisect_command) == (
        "base",
        [],
        None,
    )


def test_a_percentile_of_too_few_calls_is_a_gap_and_no_failure():
    runs = [night(d, metric="latency_p95") for d in range(9)]
    for made in runs[4:]:
        made.records["mine/1/0"]["metrics"]["latency_p95"]["single_calls"] = 5
    history = overview(runs)
    assert ([len(track.measured) for track in history.tracks], history.breaks) == ([9, 4], [])


@pytest.mark.parametrize(
    ("text", "commit"),
    [
        ("v1.2-3-g1a2b3c4", "1a2b3c4"),
        ("nightly 1234567", "1234567"),
        ("20261229", None),
        ("2026-12-29 02:00:00", None),
        ("feedback", None),
    ],
)
def test_a_commit_is_read_from_a_label(text, commit):
    assert intake.commit_in([text]) == commit
