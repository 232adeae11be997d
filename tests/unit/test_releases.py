"""The archive of each earlier release opens whole."""

import csv
import statistics

import pandas as pd
import pytest

import onnxbench
from onnxbench import cli
from support import archives

EXPECTED = archives.DATA / "release-3a6e05a"
TABLES = ["summary", "choices", "operators", "profile", "profile_operators"]
JUDGED_ANEW = ["dominated"]
"""A later release may judge these better than the one that stored the run."""


def read(path, columns=None):
    with path.open(newline="", encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    kept = [index for index, name in enumerate(header[:columns]) if name not in JUDGED_ANEW]
    return [[line[index] for index in kept] for line in (header, *rows)], len(header)


def test_report_writes_the_tables_that_the_release_wrote(here):
    assert cli.main(["report", str(archives.SECOND)]) == 0
    results = here / "results"
    assert {path.stem for path in results.glob("*.csv")} >= {*TABLES}
    for name in TABLES:
        expected, columns = read(EXPECTED / f"{name}.csv")
        assert read(results / f"{name}.csv", columns)[0] == expected, name
    assert {path.stem for path in results.glob("figures/*.png")} >= {
        *("inference", "inference-batch", "inference-choices", "throughput", "throughput-budget"),
        *("profile", "kernels", "kernels-overview"),
    }
    for name in ("report.html", "summary.md", "summary.xlsx"):
        assert (results / name).stat().st_size
    assert onnxbench.load(results).samples.equals(onnxbench.load(archives.SECOND).samples)


def test_load_gives_the_tables_that_the_release_wrote():
    loaded = onnxbench.load(archives.SECOND)
    for name in TABLES:
        frame = loaded.summary if name == "summary" else loaded.tables[name]
        texts = list(frame.select_dtypes(exclude=["number", "bool"]))
        expected = pd.read_csv(EXPECTED / f"{name}.csv", dtype=dict.fromkeys(texts, str))
        expected = expected.drop(columns=JUDGED_ANEW, errors="ignore").dropna(axis=1, how="all")
        expected = expected.fillna(dict.fromkeys(texts, ""))
        pd.testing.assert_frame_equal(frame[expected.columns], expected, check_dtype=False)
    assert len(loaded.samples) == loaded.summary["samples"].sum()


def test_the_fresh_samples_of_a_run_off_reach_the_recommendation():
    summary = archives.summary(archives.SECOND)
    rates = [row for row in summary.results("throughput").rows if row.metric == "request_rate"]
    finalists = {row.subject.workload: row for row in rates if row.run_off}
    assert {(row.implementation, row.subject.size) for row in finalists.values()} == {
        ("onnxruntime", "batch=8")
    }
    said = " ".join(finding.text for finding in summary.decisions)
    for row in (finalists["net"], finalists["net_rounded"]):
        assert (len(row.values), len(row.run_off.values)) == (1, 8)
        assert f"{statistics.median(row.run_off.values.values()):,.0f} requests/s" in said
        assert f"{row.median:,.0f} requests/s" not in said


def test_turns_and_the_error_rate_of_interim_tests_are_kept():
    rows = archives.summary(archives.SECOND).results("inference").rows
    assert {row.alpha for row in rows} == {0.01}
    latencies = [row for row in rows if row.metric == "latency"]
    assert all(entry["turns"] for row in latencies for entry in row.entries)


@pytest.mark.parametrize(
    ("archive", "benchmark", "field", "expected"),
    [
        (archives.FIRST, "kernels", "elements", [65536]),
        (archives.FIRST, "kernels", "parameters", [{"dtype": "float32"}]),
        (archives.FIRST, "inference", "dimensions", [{}, {}]),
        (archives.FIRST, "cold_start", "cache", ["warm"] * 2),
        (
            archives.FIRST,
            "load_save",
            "parameters",
            [{"layout": each} for each in ("single-file", "2-file", "multi-file")],
        ),
        (archives.SECOND, "kernels", "dimensions", [{"M": 1, "K": 16}, {"M": 32, "K": 16}]),
        (archives.SECOND, "kernels", "elements", [None] * 2),
        (archives.SECOND, "inference", "dimensions", [{"batch": 1}, {"batch": 8}] * 2),
        (archives.SECOND, "throughput", "batch_dimension", ["batch"] * 4),
    ],
)
def test_labels_become_typed_fields(archive, benchmark, field, expected):
    subjects = archives.summary(archive).run.outline.benchmarks[benchmark].subjects
    assert [getattr(subject, field) for subject in subjects] == expected
