"""The command line."""

from __future__ import annotations

import importlib
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from onnxbench.errors import Refused
from onnxbench.measure.variables import NO_TELEMETRY
from onnxbench.version import VERSION


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def _cores(text: str) -> str:
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise ArgumentTypeError(f"expected a count of 1 or more, or 'all', not '{text}'")
    return text


def _run_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        metavar="MODEL",
        help="an .onnx file, a folder, or hf://owner/repo/path",
    )
    add("--preset", metavar="NAME", help="smoke, default or full")
    add("--cores", type=_cores, metavar="N", help="for builds and figures; a sample runs alone")
    add(
        "--benchmarks",
        metavar="A,B",
        help="of cold_start, load_save, session_init, kernels, inference",
    )
    add("--implementations", metavar="A,B", help="measure only these")
    add("--baseline", metavar="NAME", help="what the others are compared with")
    add("--threads", metavar="1,2", help="thread counts to sweep")
    add("--samples", metavar="N", help="processes for each case; verdicts take 6")
    add("--seed", metavar="N", help="of models, inputs and order")
    add("--cache", metavar="STATE", help="warm, evicted, or both")
    add("--timeout", dest="timeout_s", metavar="SECONDS", help="the limit for one sample")
    add("--dim", action="append", default=[], metavar="NAME=SIZE", help="set, or sweep with 32,128")
    add("--range", action="append", default=[], metavar="INPUT=LOW,HIGH", help="an input's values")
    add("--inputs", metavar="FILE.npz", help="real inputs, by name")
    add("--reference", metavar="NAME", help="the implementation that outputs are checked against")
    add("--candidates", metavar="A,B", help="what --fail-on-worse gates")
    for flag, text in {
        "--materialize": "fill missing weights with random values",
        "--together": "measure again the comparisons whose rivals were not interleaved",
        "--retry-failed": "try crashed, timed-out and unavailable samples again",
        "--fail-on-worse": "exit with 1 if a candidate is worse than the baseline",
    }.items():
        add(flag, action="store_const", const=True, help=text)


def _parsers() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    parser = ArgumentParser("onnxbench", description="Benchmarks of ONNX loaders and runtimes.")
    parser.add_argument("--version", action="version", version=f"onnxbench {VERSION}")
    group: Any = parser.add_subparsers(dest="command", required=True)
    commands = {
        name: group.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, text in {
            "run": "Measure, and write tables and figures. Arguments after -- go to Snakemake.",
            "doctor": "Try every implementation, and check this machine.",
            "compare": "Judge one run against another.",
            "archive": "Save the last run as one file.",
            "report": "Rebuild all tables and figures from an archive, without measuring.",
            "prune": "List, and on request remove, superseded records.",
        }.items()
    }
    for name in commands.keys() - {"compare"}:
        text = "the folder that holds results/ (default: this one)"
        commands[name].add_argument(
            "--directory", type=_path, default=Path(), metavar="DIR", help=text
        )
    for name in ("run", "doctor"):
        commands[name].add_argument(
            "--configfile", type=_path, action="append", default=[], metavar="FILE", help="YAML"
        )
    _run_flags(commands["run"])
    add = commands["compare"].add_argument
    add("base", type=_path, metavar="BASE", help="a results folder or an archive")
    add("new", type=_path, nargs="+", metavar="NEW", help="with several, the last is judged")
    add("--margin", metavar="PERCENT", help="the change to allow, in place of the drift")
    add("--all", action="store_true", help="list every row, not only those that changed")
    add("--output", type=_path, default=Path("history"), metavar="DIR", help="for history figures")
    commands["archive"].add_argument("file", type=_path, metavar="FILE.zip")
    commands["report"].add_argument("source", type=_path, metavar="ARCHIVE")
    add = commands["prune"].add_argument
    add("--remove", action="store_true", help="delete what is listed")
    add("--unused", action="store_true", help="also list cases that the last run left out")
    return parser, commands


def main(given: list[str] | None = None) -> int:
    os.environ.update(NO_TELEMETRY)
    given = sys.argv[1:] if given is None else given
    split = given.index("--") if "--" in given and given[0] == "run" else len(given)
    parser, commands = _parsers()
    if not given or given[0] not in commands:
        parser.parse_args(given)  # prints the help, the version or an error, and exits
    arguments = commands[given[0]].parse_intermixed_args(given[1:split])
    arguments.given, arguments.snakemake = given, given[split + 1 :]
    try:
        return int(importlib.import_module(f"onnxbench.commands.{given[0]}").main(arguments))
    except Refused as refusal:
        print(f"onnxbench: {refusal}", file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"onnxbench: {error.filename or ''}: {error.strerror}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2
