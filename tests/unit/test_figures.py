"""Each figure plots the numbers of its rows."""

import math

import pytest

from onnxbench.analysis.wording import gap, number
from support import archives, figures
from support.fabricate import Run, around, sweep


def measured(summary, benchmark, metric, **subject):
    return [
        row
        for row in summary.results(benchmark).rows
        if (row.metric, row.status) == (metric, "ok")
        and subject.items() <= vars(row.subject).items()
    ]


def medians(rows):
    return pytest.approx(sorted(row.median for row in rows))


def test_a_bar_is_the_median_with_its_interval_beside_its_own_name():
    run = Run()
    for name, latency, memory in (("base", 10, 70), ("new", 20, 50)):
        run.add(name, latency=around(latency, spread=0.02), peak_rss=around(memory))
    summary = run.typed()
    panels = figures.drawn(summary, "inference").axes
    for axes, metric in zip(panels, ("latency", "peak_rss"), strict=True):
        rows = measured(summary, "inference", metric)
        assert figures.bars(axes) == [row.median for row in rows]
        assert figures.error_bars(axes) == [pytest.approx(row.interval) for row in rows]
        assert [bar.get_center()[1] for bar in axes.patches] == pytest.approx(axes.get_yticks())
    names = [label.get_text() for label in panels[0].get_yticklabels()]
    assert ["base" in names[0], "new" in names[1]] == [True, True]


def test_a_failed_row_has_no_bar():
    run = Run()
    run.add("base", latency=[10] * 6)
    run.add("wrong", latency=[1] * 6)[3]["metrics"]["latency"].update(
        status="wrong_output", reason="it differs"
    )
    assert list(map(figures.bars, figures.drawn(run.typed(), "inference").axes)) == [[10]]


def test_cold_start_has_a_panel_for_each_layout_and_metric():
    summary = archives.summary(archives.FIRST)
    drawn = [sorted(figures.bars(axes)) for axes in figures.drawn(summary, "cold_start").axes]
    for layout in ("single-file", "2-file"):
        for metric in summary.benchmarks["cold_start"].drawn:
            rows = measured(summary, "cold_start", metric, variant=layout)
            assert medians(row for row in rows if row.optimizer == "off") in drawn
            assert medians(row for row in rows if row.optimizer != "off") in drawn
    assert len(drawn) >= 4


def test_session_init_splits_the_first_result_at_the_end_of_init():
    summary = archives.summary(archives.FIRST)
    axes, ends = figures.drawn(summary, "session_init").axes[0], set()
    for metric in ("init", "first_result"):
        rows = measured(summary, "session_init", metric, workload="qwen3_float16")
        ends |= {row.median for row in rows if row.optimizer != "off"}
    assert sorted(bar.get_x() + bar.get_width() for bar in axes.patches) == pytest.approx(
        sorted(ends)
    )


def test_load_save_has_a_point_for_each_rival_and_thread_count():
    summary = archives.summary(archives.FIRST)
    plan, panels = summary.results("load_save").plan, figures.drawn(summary, "load_save").axes
    places = [(metric, each.variant) for metric in plan.headline for each in plan.subjects]
    for axes, (metric, layout) in zip(panels, places, strict=True):
        rows = measured(summary, "load_save", metric, variant=layout)
        points = [(round(x) + 1, y) for curve in figures.curves(axes) for x, y in curve]
        assert sorted(points) == sorted((row.threads, row.median) for row in rows)


def test_an_operator_s_curves_are_its_latency_and_its_speedup_against_its_size():
    run = sweep({"4096": (8, 16), "64": (4, 1)}, benchmark="kernels", workload="Exp")
    times, speedups = map(figures.curves, figures.drawn(run.typed(), "kernels").axes)
    expected = [[(64, 4), (4096, 8)], [(64, 1), (4096, 16)], [(64, 4), (4096, 0.5)]]
    assert times + speedups == [[pytest.approx(p, rel=0.01) for p in own] for own in expected]


def test_the_grids_of_operators_hold_each_case_and_their_geometric_mean():
    summary = archives.summary(archives.SECOND)
    rows = measured(summary, "kernels", "latency")
    (cases,), (overview,) = (
        figures.drawn(summary, n).axes for n in ("kernels", "kernels-overview")
    )
    for row, text in zip(rows, figures.texts(cases), strict=True):
        assert number(row.median) in text
        assert row.is_baseline or gap(row.ratio, "us") in text
    mean = math.prod(1 / row.ratio for row in rows if not row.is_baseline) ** 0.5
    assert [gap(1 / mean, "us") == text for text in figures.texts(overview)] == [True, True]


def test_a_sweep_of_the_batch_has_a_curve_for_each_variant_and_runtime():
    summary = archives.summary(archives.SECOND)
    panels = figures.drawn(summary, "inference-batch").axes
    for axes, workload in zip(panels, ("net", "net_rounded"), strict=True):
        rows = measured(summary, "inference", "item_rate", workload=workload)
        assert figures.curves(axes) == [
            [(row.more["batch"], row.median) for row in rows if row.implementation == name]
            for name in ("onnxruntime", "tract")
        ]


def test_variants_stand_at_their_latency_and_error():
    summary = archives.summary(archives.SECOND)
    panels = figures.drawn(summary, "inference-choices").axes
    for axes, size in zip(panels, ("batch=1", "batch=8"), strict=True):
        rows = [row for row in summary.tables["choices"].rows if row["size"] == size]
        assert [line.get_xydata().tolist() for line in axes.lines] == [
            [[row["latency_ms"], max(row["relative_l2"], 1e-5)]] for row in rows
        ]


def test_a_ratio_says_which_of_the_baseline_s_bars_it_is_against():
    run = Run()
    for name, threads, latency in (("base", 1, 10), ("base", 4, 4), ("new", 1, 20)):
        run.add(name, threads, latency=[latency] * 6)
    (axes,) = figures.drawn(run.typed(), "inference").axes
    remarks = figures.texts(axes)[1::2]
    assert remarks == ["baseline", "", "2.0x slower (2.0x to 2.0x) against 1 thread"]
