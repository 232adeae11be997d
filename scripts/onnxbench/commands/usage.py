"""What each command is for, two examples of it, and its arguments."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from onnxbench.commands.run_flags import path


class Usage(NamedTuple):
    """`examples` maps a purpose to a command line. A command that `measures` takes `run_flags`."""

    summary: str
    examples: dict[str, str]
    add_arguments: Callable[[ArgumentParser], None]
    measures: bool = False


def _directory(parser: ArgumentParser) -> None:
    text = "the folder that holds results/ (default: the current folder)"
    parser.add_argument("--directory", type=path, metavar="DIR", help=text)


def _configured(parser: ArgumentParser) -> None:
    _directory(parser)
    text = "a YAML file of settings; a later file overrides an earlier one"
    parser.add_argument(
        "--configfile", type=path, action="append", default=[], metavar="FILE", help=text
    )


def _bisect(parser: ArgumentParser) -> None:
    _configured(parser)
    add = parser.add_argument
    add("repository", type=path, metavar="REPOSITORY", help="a git repository; it is not changed")
    add("good", metavar="GOOD", help="a commit that is fast")
    add("bad", metavar="BAD", help="a later commit that is slow")
    add("--adapter", metavar="NAME_OR_FILE", help="the adapter that runs the repository's builds")


def _compare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("base", type=path, metavar="BASE", help="the earlier run: a results folder or an archive")
    add("new", type=path, nargs="+", metavar="NEW", help="the later runs; the last one is judged")
    text = "the slowdown to allow, in place of the usual drift between runs"
    parser.add_argument_group("Judging").add_argument("--margin", metavar="PERCENT", help=text)
    add = parser.add_argument_group("Output").add_argument
    add("--all", action="store_true", help="list every row, not only the rows that changed")
    text = "where to draw the plots of three or more runs (default: history)"
    add("--output", type=path, default=Path("history"), metavar="DIR", help=text)


def _history(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("store", type=path, metavar="STORE", help="the history's folder; --add makes it")
    text = "add this results folder or archive; the flag may be repeated"
    add("--add", type=path, action="append", default=[], metavar="RESULTS", help=text)
    text = "the name of the added run, best the commit that was measured (default: its time)"
    add("--label", metavar="TEXT", help=text)
    text = "exit with 1 for a newly confirmed slowdown or failure, and only once for each"
    add("--fail-on-step", action="store_true", help=text)


def _export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=path, metavar="RESULTS", help="a results folder or an archive")
    formats = ("bencher", "github-action-benchmark")
    add("--format", required=True, choices=formats, help="the tracker that will read the JSON")
    text = "export only the metrics in which higher is better, as for customBiggerIsBetter"
    add("--higher-is-better", action="store_true", help=text)


def _archive(parser: ArgumentParser) -> None:
    _directory(parser)
    parser.add_argument("file", type=path, metavar="FILE.zip", help="the archive to write")


def _report(parser: ArgumentParser) -> None:
    _directory(parser)
    parser.add_argument("source", type=path, metavar="ARCHIVE", help="an archive or results folder")


def _prune(parser: ArgumentParser) -> None:
    _directory(parser)
    add = parser.add_argument_group("What to do").add_argument
    add("--remove", action="store_true", help="delete the records that are listed")
    add("--unused", action="store_true", help="also list the cases that the last run left out")


COMMANDS = {
    "run": Usage(
        "Measure, and write tables, plots and a report. Arguments after -- go to Snakemake.",
        {
            "Find the fastest runtime for a model": "model.onnx --dim sequence_length=128",
            "Choose between a model and its quantized file": "model.onnx int8.onnx --variants",
        },
        _configured,
        measures=True,
    ),
    "explain": Usage(
        "Profile a model on each runtime, and name the operators behind the difference.",
        {
            "See where each runtime spends its time": "model.onnx",
            "Compare two runtimes only": "model.onnx --implementations onnxruntime,tract",
        },
        _configured,
        measures=True,
    ),
    "bisect": Usage(
        "Find the commit of a git repository that made a library slower.",
        {
            "Find what slowed a model down": "~/src/mylib v1.4.0 main model.onnx --adapter mine.py",
            "Find what slowed an operator": "~/src/mylib v1.4.0 main --adapter mine.py --ops Exp",
        },
        _bisect,
        measures=True,
    ),
    "doctor": Usage(
        "Try every library on a tiny model, and check this machine for what spoils timings.",
        {
            "Check the built-in libraries": "",
            "Check your own builds too": "--configfile builds.yaml",
        },
        _configured,
    ),
    "compare": Usage(
        "Judge whether a later run is slower than an earlier one.",
        {
            "Compare with last week's run": "last-week.zip results",
            "Allow a slowdown of up to 10%": "last-week.zip results --margin 10",
        },
        _compare,
    ),
    "history": Usage(
        "Keep many runs in a folder, and find the run at which something became slower.",
        {
            "Add tonight's run, and fail on a new slowdown": "nightly --add results --fail-on-step",
            "Add an archive under its commit": "nightly --add old.zip --label 1a2b3c4",
        },
        _history,
    ),
    "export": Usage(
        "Print a run as the JSON that Bencher or github-action-benchmark reads.",
        {
            "Export for Bencher": "results --format bencher",
            "Export rates for the GitHub action": (
                "run.zip --format github-action-benchmark --higher-is-better"
            ),
        },
        _export,
    ),
    "archive": Usage(
        "Save the last run, with its records and provenance, as one file.",
        {
            "Save the run in this folder": "run.zip",
            "Save the run of another folder": "run.zip --directory ~/bench",
        },
        _archive,
    ),
    "report": Usage(
        "Rebuild all tables, plots and the report from a stored run, without measuring.",
        {
            "Open an archive in a new folder": "run.zip --directory again",
            "Rebuild the reports in this folder": "results",
        },
        _report,
    ),
    "prune": Usage(
        "List the records that newer samples have replaced, and delete them on request.",
        {"See what could be deleted": "", "Delete it": "--remove"},
        _prune,
    ),
}
