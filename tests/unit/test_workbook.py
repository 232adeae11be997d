"""Each benchmark's sheet opens with the tables for people, and ends with the long table."""

import openpyxl
import pytest

from onnxbench.report import crosstabs, workbook
from support import archives, workbooks
from support.fabricate import Run, around, sweep


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    path = tmp_path_factory.mktemp("workbook") / "summary.xlsx"
    workbook.write(archives.summary(archives.FIRST), path)
    return openpyxl.load_workbook(path)["load_save"]


def test_save_times_have_layouts_across_and_threads_down(sheet):
    assert sheet["A1"].value.startswith("Time to load all weights")
    ((header, *lines),) = (t for name, t in workbooks.tables(sheet).items() if "to save" in name)
    assert header[:5] == ("Library", "Threads", "single-file", "2-file", "multi-file")
    found = {
        (line[0].split()[0], line[1], header[column]): line[column]
        for line in lines
        for column in (2, 3, 4)
        if line[column]
    }
    assert found == pytest.approx(
        {
            (row.implementation, row.threads, row.subject.variant): row.median
            for row in archives.summary(archives.FIRST).results("load_save").rows
            if row.metric == "save" and row.implementation in ("onnx", "onnx_ir", "floor")
        }
    )


def test_the_long_table_keeps_every_row_and_has_the_filter(sheet):
    rows = workbooks.long_table(sheet)
    assert len(rows) == len(archives.summary(archives.FIRST).results("load_save").rows)
    assert {"mean", "min", "max", "stdev", "layout"} < rows[0].keys()
    assert "onnx_light" in {row["implementation"] for row in rows}
    filtered = sheet[sheet.auto_filter.ref]
    assert (filtered[0][0].value, len(filtered)) == ("benchmark", len(rows) + 1)


def test_many_cases_run_down():
    summary = sweep({str(2**n): (n, 2 * n) for n in range(1, 9)}, benchmark="kernels").typed()
    (table,) = crosstabs.of(summary.results("kernels"))
    assert table.header[:3] == ["Case", "base, 1 thread", "new, 1 thread"]
    size, base, new, compared = table.lines[2]
    assert (size, base, new) == ("8", pytest.approx(3, rel=0.01), pytest.approx(6, rel=0.01))
    assert compared == ("2.0x slower (2.0x to 2.0x)", "worse")


def test_a_wrong_output_shows_in_place_of_a_time():
    run = Run()
    run.add("base", latency=around(10))
    run.add("new", latency=around(1))[0]["metrics"]["latency"].update(
        status="wrong_output", reason="it differs"
    )
    (table,) = crosstabs.of(run.typed().results("inference"))
    assert table.lines[1] == ["new", 1, "wrong output"]
