"""report.html in a real browser, on a laptop and a phone, in light and dark."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from onnxbench.report import page, style
from support import archives
from support.fabricate import Run, around, sweep

CONTRAST = """() => {
  const level = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((each) => (each / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = level(getComputedStyle(document.body).backgroundColor);
  const inks = [...document.querySelectorAll("*")].map((e) => level(getComputedStyle(e).color));
  return [behind, Math.min(...inks.map((ink) => Math.max(ink / behind, behind / ink)))];
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """The page of a stored run. One real plot stands for all, since drawing takes long."""
    folder, summary = tmp_path_factory.mktemp("page"), archives.summary(archives.SECOND)
    _, plot = summary.plots["kernels-overview"]
    style.save(plot.draw(summary.results("kernels")), folder / "figures" / "one.png")
    for name in summary.plots:
        shutil.copy(folder / "figures" / "one.png", folder / "figures" / f"{name}.png")
    page.write(summary, folder)
    return (folder / "report.html").as_uri()


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1366, 375])
def test_it_works_offline_and_fits_the_screen(browser, address, width, scheme):
    tab = browser.new_page(viewport={"width": width, "height": 760}, color_scheme=scheme)
    requested, errors = [], []
    tab.on("request", lambda request: requested.append(request.url))
    tab.on("pageerror", lambda error: errors.append(error))
    tab.goto(address)
    assert re.search(r"(?s)onnxruntime 1\.32.*tract 0\.23.*AMD EPYC", tab.inner_text("header"))
    assert tab.locator(".lead li").first.bounding_box()["y"] < 500
    assert tab.locator("table:not(.short):visible").count() == 0
    tab.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
    tab.locator("img").first.click()
    assert tab.locator("img").first.bounding_box()["width"] > 1000
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.evaluate("[...document.images].every((each) => each.naturalWidth && each.alt)")
    background, contrast = tab.evaluate(CONTRAST)
    assert (background < 0.5, contrast > 4.5) == (scheme == "dark", True)
    assert ([url for url in requested if not url.startswith("data:")], errors) == ([address], [])


def test_a_table_sorts_and_filters(browser, address):
    tab = browser.new_page()
    tab.goto(address)
    fold = tab.locator("#inference details:has(table)")
    fold.locator("summary").click()
    rows = [
        row for row in archives.summary(archives.SECOND).results("inference").rows if row.values
    ]

    def medians():
        cells = fold.locator("tbody tr:visible td:nth-child(5)")
        return cells.evaluate_all("(cells) => cells.map((each) => Number(each.dataset.value))")

    fold.get_by_role("searchbox").fill("TRACT peak")
    wanted = [r.median for r in rows if (r.implementation, r.metric) == ("tract", "peak_rss")]
    assert fold.locator("output").inner_text() == f"{len(wanted)} of {len(rows)} rows"
    fold.get_by_role("button", name="Median").click()
    assert medians() == sorted(wanted)
    fold.get_by_role("searchbox").fill("")
    fold.get_by_role("button", name="Median").press("Enter")
    assert medians() == sorted((row.median for row in rows), reverse=True)


def opened(browser, run, folder):
    """The page of a made-up run, without its PNG files."""
    run.manifest["onnxbench"] = {"version": "1", "commit": None}
    summary = run.typed()
    summary.plots = {}
    page.write(summary, folder)
    tab = browser.new_page()
    tab.goto((folder / "report.html").as_uri())
    return tab


def test_a_bar_is_as_long_as_its_value_and_a_name_stays_text(browser, tmp_path):
    run = Run(workload="<img src=x>")
    run.add("base", latency=[10] * 8)
    run.add("<b>new", latency=[25] * 8)
    run.add("wrong", latency=around(1))[0]["metrics"]["latency"].update(
        status="wrong_output", reason="it differs"
    )
    tab = opened(browser, run, tmp_path)
    assert tab.inner_text("h1") == "base and <b>new on <img src=x>"
    assert "base is the fastest; <b>new is 2.5x slower" in tab.inner_text("figcaption")
    assert tab.locator(".axis span").all_inner_texts() == ["0 ms", "15 ms", "30 ms"]
    whole = tab.locator(".axis").bounding_box()["width"]
    lengths = [30 * bar.bounding_box()["width"] / whole for bar in tab.locator(".bar").all()]
    assert lengths == pytest.approx([10, 25], rel=0.01)
    assert "gave wrong outputs" in tab.locator(".label").last.inner_text()


def test_a_gate_shows_its_outcome_and_both_times(browser, tmp_path):
    run = sweep({"n=1": (10, 10), "n=2": (10, 15)})
    run.manifest["gate"] = {"candidates": ["new"], "tests": 2}
    tab = opened(browser, run, tmp_path)
    assert "FAILED" in tab.inner_text(".lead strong")
    rows = tab.locator("#gate-table tbody tr:visible").all_inner_texts()
    assert [re.findall(r"[\d.]+ ms|FAILED|passed", row) for row in rows] == [
        ["9.98 ms", "15.0 ms", "FAILED"],
        ["9.98 ms", "9.98 ms", "passed"],
    ]
