"""A save meets no memory that a virtual machine has lent to its host."""

import pytest

from onnxbench.measure import free_pages, host
from support.direct import measure


@pytest.fixture
def reporting(here, monkeypatch):
    monkeypatch.setattr(free_pages, "REPORTING_ORDER", str(here / "order"))
    return (here / "order").write_text


@pytest.mark.parametrize("order", [None, "-1\n", "4294967295\n", "11\n"])
def test_a_machine_that_lends_nothing_pays_nothing(reporting, order):
    if order:
        reporting(order)
    assert free_pages.take_back(2**24) == 0


def test_it_leaves_most_of_the_free_memory_alone(reporting, monkeypatch):
    reporting("9\n")
    monkeypatch.setattr(host, "available_mib", lambda: 64)
    assert free_pages.take_back(2**40) == pytest.approx(2**24, rel=0.01)


def test_every_save_gets_it_and_no_peak_counts_it(reporting):
    def saves():
        layouts = {"load_save": {"layouts": "2-file", "threads": 1}}
        found = measure(run="load_save", only="onnx", floor=True, again=True, benchmarks=layouts)
        return sorted(found.records, key=lambda record: record["implementation"])

    plain = saves()
    reporting("9\n")
    for before, after in zip(plain, saves(), strict=True):
        assert before["taken_back_bytes"] == 0
        assert after["taken_back_bytes"] >= 2 * after["model_bytes"]
        peaks_mib = [each["metrics"]["save_peak_rss"]["value"] for each in (before, after)]
        assert abs(peaks_mib[1] - peaks_mib[0]) < after["model_bytes"] / 2**20 + 2
    assert [record["implementation"] for record in plain] == ["floor", "onnx"]
