"""What the rule `render` made ahead is published once, whole, and only for its own run."""

from pathlib import Path

import pytest

from onnxbench.engine import rendered, reporting
from onnxbench.report.outputs import Plot
from onnxbench.store import layout, receipts
from support.fabricate import sweep


@pytest.fixture
def summary(here):
    Path(layout.RESULTS).mkdir()
    Path(layout.MANIFEST).write_text("one run")
    run = sweep({"": (1, 2)})
    run.manifest["onnxbench"] = {"version": "1", "commit": None}
    return run.typed()


def test_a_part_is_published_once_and_never_for_another_run(summary):
    reporting.render(summary, 2)
    assert [rendered.publish("page", ""), rendered.publish("page", "")] == [True, False]
    page = Path(layout.RESULTS, "report.html")
    assert "base is the fastest" in page.read_text()
    assert receipts.hold(Path(layout.RESULTS), [page])
    Path(layout.MANIFEST).write_text("another run")
    assert not rendered.publish("workbook", "")


def test_a_faulty_plot_leaves_each_part_to_its_own_rule(summary):
    summary.plots = {"inference": ("inference", Plot("inference", lambda results: 1 / 0))}
    reporting.render(summary, 2)
    assert (rendered.DONE.exists(), rendered.publish("workbook", "")) == (True, False)
    with pytest.raises(ZeroDivisionError):
        reporting.write("figure", summary, Path(layout.RESULTS), "inference")
