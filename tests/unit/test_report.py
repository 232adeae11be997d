"""What the answers, the scoreboard, the terminal, the page and the frames say of made-up runs."""

import io
import re
import subprocess
import sys
import warnings

import openpyxl
import pandas as pd
import pytest
from matplotlib import font_manager

import onnxbench
from onnxbench.analysis.findings import Finding
from onnxbench.report import (
    cells,
    frames,
    markdown,
    page,
    prose,
    scoreboard,
    style,
    terminal,
    workbook,
)
from onnxbench.report.summary import FilledTable
from support.fabricate import Run, around, sweep
from support.project import ROOT

OLD = ROOT / "tests" / "data" / "format-1.zip"


def shown(summary, capsys):
    terminal.show(summary)
    return capsys.readouterr().out


def whole(run):
    """With the provenance that the page and the workbook list, and with no plots to draw."""
    run.manifest["onnxbench"] = {"version": "1", "commit": None}
    summary = run.typed()
    summary.plots = {}
    return summary


@pytest.mark.parametrize(
    ("times", "said"),
    [
        (
            {"32767": (1, 2), "64": (8, 1), "1024": (4, 1), "65536": (1, 2)},
            "Inference latency for net: up to 1,024 values, new is the fastest and base is 4.0x "
            "to 8.0x slower (at the extremes, 4.0x to 8.0x slower); from 32,767 values, base is "
            "the fastest and new is 2.0x slower (at the extremes, 2.0x slower).",
        ),
        (
            {"b=2,s=8": (2, 1), "b=2,s=16": (1, 1.01), "b=2,s=32": (1, 3)},
            "Inference latency for net (b=2): up to s=8, new is the fastest and base is 2.0x "
            "slower (2.0x to 2.0x); at s=16, there is no clear winner between base and new; from "
            "s=32, base is the fastest and new is 3.0x slower (3.0x to 3.0x).",
        ),
    ],
)
def test_a_sweep_takes_one_sentence(times, said):
    assert sweep(times).answer("steady") == said


def test_sizes_that_are_no_sweep_keep_their_own_sentences():
    said = sweep({"m=1,k=8": (2, 1), "m=4,k=64": (1, 2), "odd": (1, 2)}).answer("steady")
    assert re.findall(r"net \((.*?)\): (\w+)", said) == [
        ("m=1,k=8", "new"),
        ("m=4,k=64", "base"),
        ("odd", "base"),
    ]


@pytest.mark.parametrize("times", [{"": (24, 1)}, {"1": (24, 1), "2": (24, 1)}])
def test_a_large_gap_in_few_samples_is_told_without_a_verdict(times):
    summary = sweep(times, rounds=2).typed()
    (said,) = prose.sentences(summary.highlights)
    assert re.search(r"new leads.* base looks 24x slower \(too few samples\)", said)
    assert "--samples auto" in summary.cautions[-1].text
    assert not re.search("no clear winner|fastest", said)
    assert scoreboard.of(summary).lines[0].scores[0].tone == ""


def test_only_a_sentence_on_disturbed_samples_says_so():
    run = Run()
    run.add("base", latency=around(10), peak_rss=around(9), start_ms=100)
    records = run.add("new", latency=around(6), peak_rss=around(5), start_ms=500)
    records[2]["other_cpu_s"] = 0.9
    assert "busy machine" not in run.answer("steady")
    for record in records:
        record["other_cpu_s"] = 0.9
    assert run.answer("steady").endswith(". Warning: busy machine.")
    assert "busy machine" in run.answer("slower start")
    assert "busy machine" not in run.answer("memory")


def test_a_gate_on_disturbed_samples_says_so():
    run = Run()
    for record in run.add("base", latency=around(10), peak_rss=around(9)):
        record["other_cpu_s"] = 0.9
    run.add("new", latency=around(20), peak_rss=around(18))
    run.manifest["gate"] = {"candidates": ["new"], "tests": 2}
    outcome = run.typed().gate
    lines = [prose.gate_outcome(outcome), *prose.regressions(outcome)]
    assert ["busy machine" in line for line in lines] == [True, True, False]


def test_only_flags_that_could_change_a_conclusion_are_shown(capsys):
    run = Run()
    run.add("base", latency=[*around(10, 7), 50])
    for name, latency in (("far", 100), ("near", 11)):
        for record in run.add(name, latency=around(latency)):
            record["metrics"]["latency"]["timings_ns"] = list(range(100, 200))
    found = {row["implementation"]: (row["flags"], row["doubts"]) for row in run.summary()["rows"]}
    assert found == {
        "base": (["outliers"], []),
        "far": (["drift"], []),
        "near": (["drift"], ["drift"]),
    }
    said = shown(run.typed(), capsys)
    assert ("Unsteady timing (near in" in said, "outliers" in said) == (True, False)


def test_a_ratio_names_its_baseline_and_threads():
    run = Run()
    run.add("base", latency=around(10), decode_rate=around(100))
    run.add("new", threads=4, latency=around(20), decode_rate=around(300))
    (row,) = (r for r in run.typed().rows if (r.threads, r.metric) == (4, "decode_rate"))
    assert cells.compared(row) == "3.0x faster (3.0x to 3.0x) against 1 thread"
    assert [
        (line.baseline.figure, score.name, score.figure, score.change, score.tone)
        for line in scoreboard.of(run.typed()).lines
        for score in line.scores
    ] == [
        ("9.98 ms", "new on 4 threads", "20.0 ms", "2.0x slower (2.0x to 2.0x)", "worse"),
        (
            "99.8 tokens/s",
            "new on 4 threads",
            "299 tokens/s",
            "3.0x faster (3.0x to 3.0x)",
            "better",
        ),
    ]


def test_the_table_has_the_row_that_the_answer_names(capsys):
    run = Run()
    run.add("base", latency=around(10))
    run.add("base", threads=2, latency=around(5))
    run.add("new", latency=around(20))
    said = shown(run.typed(), capsys)
    assert "On 2 threads, base is at 4.99 ms" in said
    rows = r"9.98 ms +baseline\n +new on 1 thread +20.0 ms +2.0x.*\n +base on 2 threads +4.99"
    assert re.search(rows, said)


def test_a_long_sweep_still_fits_a_screen_and_counts_what_it_leaves_out(capsys):
    summary = sweep({str(2**n): (n, 4.5) for n in range(1, 30)}).typed()
    said = shown(summary, capsys)
    assert len(said.splitlines()) <= 36
    assert "faster in 25 and slower in 4 of this benchmark's 29 cases" in said


def test_guesses_are_named_with_their_flags(capsys):
    run = Run()
    for record in run.add("base", latency=around(1)):
        record.update(size="", inputs={"guessed": {"n": 8}, "guessed_values": {"steps": "4"}})
    for said in (shown(run.typed(), capsys), run.answer("guessed")):
        assert all(part in said for part in ("n=8", "--dim", "steps=4", "--value steps=VALUE"))
    assert "guessed input values" in run.answer("steady")


@pytest.mark.parametrize(("latency", "outcome"), [(15, "FAILED"), (10, "passed")])
def test_a_gate_gives_its_outcome_and_both_values_of_each_case(latency, outcome, capsys):
    run = Run()
    run.add("base", latency=around(10), peak_rss=around(50))
    run.add("new", latency=around(latency), peak_rss=around(25))
    run.manifest["gate"] = {"candidates": ["new"], "tests": 2, "margin": 5}
    text = markdown.render(run.typed())
    assert text.startswith(f"## onnxbench\n\n**The gate {outcome}: new is")
    rows = [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| net")]
    assert [(row[2], row[3], row[5]) for row in rows] == [
        ("9.98 ms", "15.0 ms" if latency == 15 else "9.98 ms", outcome),
        ("49.9 MiB", "24.9 MiB", "passed"),
    ]
    assert re.search(r"49.9 MiB +24.9 MiB +2.0x lower \(.*\) +passed", shown(run.typed(), capsys))


def test_a_passed_gate_says_only_what_bears_on_it(capsys):
    run = sweep({f"m={n}": (1, 1) for n in range(30)}, benchmark="kernels")
    for comparison in run.manifest["comparisons"]:
        comparison["parameters"] = {"dtype": "float32"}
    run.manifest["gate"] = {"candidates": ["new"], "tests": 30, "margin": 5}
    said = shown(run.typed(), capsys)
    assert "The gate passed" in said
    assert not re.search("undecided|verdict|Warning|In short", said)


def test_a_large_gate_fits_in_a_comment_and_keeps_its_failures():
    times = {f"{'&' * 200}{n}": (1, 2 if n == 99 else 1) for n in range(100)}
    run = sweep(times, rounds=13)
    run.manifest["gate"] = {"candidates": ["new"], "tests": 100, "margin": 5}
    text = markdown.render(run.typed())
    assert len(text.encode()) < 65_536
    assert text.count("| FAILED |") == 1
    assert re.search(r"has \d+ more comparisons, none with a worse outcome", text)


def test_a_narrow_terminal_loses_no_text(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "40")
    said = re.sub(r"\x1b\[[\d;]*m", "", shown(sweep({"": (1, 2)}).typed(), capsys))
    assert max(map(len, said.splitlines())) <= 40
    assert said.count("2.0x") == 6


def test_newlines_and_escape_codes_are_written_out(tmp_path, capsys):
    summary = whole(sweep({"a\n# b\x1b[2J=1": (1, 2)}, workload="m\r\x07"))
    page.write(summary, tmp_path)
    html = (tmp_path / "report.html").read_bytes().decode()
    for text in (shown(summary, capsys), markdown.render(summary), html):
        assert not re.search("[\x1b\r\x07]|\n# b", text)
        assert "x1b" in text


def test_an_ascii_terminal(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    terminal.show(sweep({"1": (1, 2), "2": (2, 1)}).typed())
    terminal.table(terminal.console(), "Title", ["head"], [["cell"]])
    assert re.search(b"baseline.*cell", stream.buffer.getvalue(), re.S)


def test_the_page_leads_with_the_decision_and_folds_long_tables(tmp_path, capsys):
    summary = whole(sweep({"": (1, 2)}))
    summary.decisions = [Finding("Which?", "Ship base.", is_decision=True)]
    summary.tables = {
        name: FilledTable(["n"], [{"n": n} for n in range(rows)])
        for name, rows in (("short", 3), ("long", 99))
    }
    page.write(summary, tmp_path)
    html = (tmp_path / "report.html").read_text()
    assert html.index("<li>") == html.index("<li>Ship base.")
    assert re.findall(r"<summary>(\w+)\.csv \((\d+) rows", html) == [("short", "3"), ("long", "99")]
    assert "results/long.csv" in shown(summary, capsys)


def test_figures_draw_cjk_names_with_an_installed_font(tmp_path):
    if "CJK" not in str(font_manager.findSystemFonts()):
        pytest.skip("no CJK font is installed")
    figure, _ = style.framed("模型", [1], ["net"])
    style.save(figure, tmp_path / "figure.png")  # it chooses the fonts, and hides this warning
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        figure.savefig(io.BytesIO())


@pytest.mark.parametrize("name", ["1024", "NA", "=1+1", "#N/A", "'quoted", "-3", "True"])
def test_text_stays_text(name, tmp_path):
    summary = whole(sweep({"007": (1, 2)}, workload=name))
    summary.tables = {"own": FilledTable(["text", "n"], [{"text": name}, {"n": 3}])}
    loaded = frames.of(summary)
    for frame in (loaded.summary, loaded.samples):
        assert (set(frame["workload"]), set(frame["size"])) == ({name}, {"007"})
    assert list(loaded.tables["own"]["text"]) == [name, ""]
    workbook.write(summary, tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    found = [
        book["inference"].cell(book["inference"].max_row, 2),
        book["samples"]["B2"],
        book["own"]["A2"],
    ]
    assert {(cell.value, cell.data_type) for cell in found} == {(name, "s")}
    assert list(book["own"].values)[2] == (None, 3)


def test_an_archive_of_format_1_loads_as_its_csv_reads():
    loaded = onnxbench.load(str(OLD))
    texts = list(loaded.summary.select_dtypes(exclude="number"))
    expected = pd.read_csv(OLD.with_suffix(".csv"), dtype=dict.fromkeys(texts, str))
    expected = expected.fillna(dict.fromkeys(texts, ""))
    pd.testing.assert_frame_equal(loaded.summary[expected.columns], expected, check_dtype=False)
    assert loaded.samples["value"].dtype == loaded.summary["ci_low"].dtype == float


def test_importing_the_package_is_light():
    code = "import sys, onnxbench; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
