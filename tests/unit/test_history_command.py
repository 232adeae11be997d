"""`onnxbench history`: its store, its exit status and its files."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from onnxbench import cli
from onnxbench.history import store
from onnxbench.history.store import Store
from onnxbench.report import history, style
from support import archives, figures
from support.nights import entry, night

EXAMPLE = archives.DATA / "history-1"
pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def command(capsys):
    def run(*arguments, status=0):
        assert cli.main(["history", *map(str, arguments)]) == status
        return "".join(capsys.readouterr())

    return run


def add(folder, days, label="n{}"):
    for day in days:
        Store(Path(folder), True).add(entry(night(day, 10 if day < 5 else 15), label.format(day)))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def changes(folder):
    with open(Path(folder, "changes.csv"), encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_archives_of_earlier_releases_are_added_once_and_in_order(command):
    said = command("store", "--add", archives.SECOND, "--add", archives.FIRST)
    assert "177 series over 2 runs" in said
    assert "From 2026-12-25 09:09:07 to 2026-12-29" in Path("store/index.html").read_text()
    before = contents("store")
    shutil.unpack_archive(archives.FIRST, "results")
    assert "already in the history" in command("store", "--add", "results", "--label", "again")
    assert contents("store") == before
    for private in (b"/opt/", b"~/", b'"vm"', os.getcwd().encode()):
        assert not any(private in content for content in before.values())


def test_a_slowdown_fails_once_even_in_a_copy_of_the_store(command):
    add("store", range(7))
    assert "Not confirmed yet" in command("store", "--fail-on-step")
    add("store", [7])
    assert "Found 1 regression" in command("store")
    assert "first run at the new level is n5" in command("store", "--fail-on-step", status=1)
    shutil.copytree("store", "restored", copy_function=shutil.copyfile)
    add("restored", [8])
    assert "PASSED" in command("restored", "--fail-on-step")
    (row,) = changes("restored")
    assert (row["implementation"], row["label"], row["verdict"]) == ("mine", "n5", "worse")
    assert float(row["ratio_low"]) < 1.5 < float(row["ratio_high"])


def test_a_store_of_format_1_opens_and_remembers_its_announcement(command):
    shutil.copytree(EXAMPLE, "store")
    command("store", "--fail-on-step")
    (row,) = changes("store")
    assert (row["label"], row["cause"]) == ("abcdef5", "commit: abcdef4 -> abcdef5")
    assert float(row["ratio"]) == pytest.approx(1.5, rel=0.03)
    shutil.rmtree("store/announced")
    for path in Path("store/runs").iterdir():  # as git checks it out on Windows
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    command("store", "--fail-on-step", status=1)


@pytest.mark.parametrize(
    ("pattern", "old", "new", "message"),
    [
        ("*.json", '"format_version": 1', '"format_version": 2', "Upgrade onnxbench"),
        ("runs/*", '"format_version": 1', '"format_version": 2', "Upgrade onnxbench"),
        ("runs/*", "]\n}", "", "is damaged"),
        ("runs/*", '"mine": {', '"other": {', "is not fully described"),
        ("runs/*", '"ok",', '"ok",NaN,', "is damaged"),
        ("announced/*", '"step"', "3", "is damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_and_left_alone(pattern, old, new, message, command):
    path = min(Path(shutil.copytree(EXAMPLE, "store")).glob(pattern))
    path.write_text(path.read_text().replace(old, new))
    before = contents("store")
    said = command("store", "--fail-on-step", status=2)
    assert message in said and path.name in said
    assert contents("store") == before


def test_no_other_folder_is_taken_for_a_history(command):
    assert "holds no history" in command("mistyped", "--fail-on-step", status=2)
    assert "does not exist" in command("mistyped", "--add", "nothing", status=2)
    assert "Give both" in command("mistyped", "--label", "x", status=2)
    assert not Path("mistyped").exists()
    Path("index.html").write_text("my site")
    assert "could be overwritten" in command(".", "--add", archives.FIRST, status=2)
    assert contents(".") == {Path("index.html"): b"my site"}


def test_an_interrupted_add_loses_nothing(command, monkeypatch):
    add("store", range(3))
    before = contents("store")
    Path("store/runs/.half.json.1.part").write_text("{")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(os, "replace", lambda *_: 1 / 0)
        add("store", [3])
    assert before.items() <= contents("store").items()
    assert "over 3 runs" in command("store")


def test_two_jobs_merge_in_git_even_if_both_added_one_run(command):
    def git(*words):
        identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
        subprocess.run(["git", *identity, *words], check=True, capture_output=True)

    for job, days in {"first": range(8), "second": range(7, 16)}.items():
        add(job, days, job + "{}")
        command(job, "--fail-on-step", status=job == "first")
        git("init", job)
        git("-C", job, "add", "--all")
        git("-C", job, "commit", "-m", job)
    git(
        "-C",
        "first",
        "pull",
        "--no-rebase",
        "--no-edit",
        "--allow-unrelated-histories",
        "../second",
    )
    assert "over 16 runs" in command("first", "--fail-on-step")


def test_a_label_stays_text(command):
    add("store", range(8), "=1+1 <script>[b]{}\x1b[2J")
    assert "<script>[b]5\\x1b[2J" in command("store")
    assert changes("store")[0]["label"].startswith("'=1+1")
    page = Path("store", store.PAGE).read_text()
    assert page.count("<script>") == 1 and "\x1b" not in page


def test_the_page_leads_with_the_largest_regression_and_marks_it(command):
    for day in range(8):
        values = (10, 5) if day < 4 else (13, 10)
        made = night(day, *values, implementation_digest=str(day))
        Store(Path("store"), True).add(entry(made))
    command("store")
    listed, plots = Path("store/index.html").read_text().split("<h2>All series")
    assert listed.index("base on net") < listed.index("mine on net")
    assert (plots.count("<article"), plots.count('<line class="step"')) == (2, 2)


def test_no_other_command_imports_the_change_point_library():
    code = "import sys, onnxbench.cli, onnxbench.analysis; print('ruptures' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"False\n"


def test_the_trend_of_compare_keeps_every_run(here, monkeypatch):
    runs = [
        night(0, None, 8),
        night(1, None, 3, processor="Other"),
        night(2, None, 20, model_sha256="new"),
    ]
    saved = []
    monkeypatch.setattr(style, "save", lambda figure, path: saved.append((figure, path.touch())))
    history.draw([made.loaded() for made in runs], ["a", "b", "c"], here)
    ((axes,),) = (figure.axes for figure, _ in saved)
    drawn = [[(x, round(y)) for x, y in curve] for curve in figures.curves(axes)]
    assert drawn == [[(0, 8), (2, 20)], [(1, 3)]]
