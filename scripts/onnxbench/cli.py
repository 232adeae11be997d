"""The command line."""

from __future__ import annotations

import importlib
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from onnxbench.errors import Refused
from onnxbench.measure.variables import NO_TELEMETRY
from onnxbench.process import garbage, streams
from onnxbench.version import VERSION


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def _cores(text: str) -> str:
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise ArgumentTypeError(f"expected a count of 1 or more, or 'all', not '{text}'")
    return text


# Flag -> its config key, the name of its value, and its help.
_VALUED = {
    "--preset": ("preset", "NAME", "smoke, default or full"),
    "--benchmarks": ("run", "A,B", "run only these"),
    "--implementations": ("only", "A,B", "measure only these"),
    "--baseline": ("baseline", "NAME", "what the others are compared with"),
    "--threads": ("threads", "1,2", "thread counts to sweep"),
    "--samples": ("samples", "N", "processes for each case, or auto; verdicts take 6"),
    "--time-budget": ("time_budget", "SECONDS", "when `--samples auto` stops measuring"),
    "--interleave": ("interleave", "HOW", "rounds, or turns for sharper steady-state verdicts"),
    "--seed": ("seed", "N", "of models, inputs, arrivals and order"),
    "--cache": ("cache", "STATE", "warm, evicted, or both"),
    "--timeout": ("timeout_s", "SECONDS", "the limit for one sample"),
    "--inputs": ("inputs", "PATH", "real inputs: an .npz, or a folder of .npy or .pb files"),
    "--reference": ("reference", "NAME", "the implementation that outputs are checked against"),
    "--candidates": ("candidates", "A,B", "what a gate holds against the baseline"),
    "--margin": ("margin", "PERCENT", "gate: pass only if a larger slowdown is ruled out"),
    "--metrics": ("metrics", "A,B", "the metrics that a gate tests"),
    "--max-error": ("max_error", "RELATIVE_L2", "the largest error that a variant may have"),
    "--min-agreement": ("min_agreement", "SHARE", "the least top-1 agreement, such as 0.95"),
}
_REPEATED = {
    "--dim": ("dims", "NAME=SIZE", "set, or sweep with 32,128"),
    "--range": ("ranges", "INPUT=LOW,HIGH", "the bounds of an input's values"),
    "--value": ("values", "INPUT=VALUE", "an input's value, or its values with commas"),
}
_SWITCHES = {
    "--variants": "the models are variants of the first: judge their speed, size and error",
    "--materialize": "fill missing weights with random values",
    "--again": "measure everything again, as a new attempt",
    "--together": "measure again the comparisons whose rivals were not interleaved",
    "--retry-failed": "try crashed, timed-out and unavailable samples again",
    "--fail-on-worse": "exit with 1 if a candidate is worse than the baseline",
}
_NO_KEYS = ("--cores", "--directory", "--configfile", "--adapter", "--help")
_RUNNING = ("run", "explain", "bisect")


def _places(given: list[str]) -> Namespace:
    """Pick out --directory and --configfile, before the other flags are known."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", type=_path, nargs="?")
    parser.add_argument("--configfile", type=_path, nargs="?", action="append", default=[])
    return parser.parse_known_args(given)[0]


def _run_flags(parser: ArgumentParser, given: list[str]) -> None:
    """A user's benchmark, which a config file names, may add flags too."""
    from onnxbench.resolver import resolved

    places, add = _places(given), parser.add_argument
    paths = [path.absolute() for path in places.configfile if path]
    kinds = resolved.known_benchmarks(paths, places.directory)
    add(
        "models",
        nargs="*",
        metavar="MODEL",
        help="an .onnx file, a folder, or hf://owner/repo/path",
    )
    add("--cores", type=_cores, metavar="N", help="for builds and figures; a sample runs alone")
    valued = dict(_VALUED)
    for benchmark, kind in kinds.items():
        for key, text in kind.definition.command_line.items():
            if (flag := f"--{key.replace('_', '-')}") in (*_VALUED, *_REPEATED, *_NO_KEYS):
                raise Refused(f"the benchmark {benchmark} asks for {flag}, which is taken.")
            valued[flag] = key, key.rpartition("_")[2].upper(), text.replace("%", "%%")
    valued["--benchmarks"] = ("run", "A,B", f"of {', '.join(kinds)}")
    added = [add(f, dest=key, metavar=name, help=text) for f, (key, name, text) in valued.items()]
    for flag, (key, name, text) in _REPEATED.items():
        added.append(add(flag, dest=key, action="append", metavar=name, help=text))
    for flag, text in _SWITCHES.items():
        added.append(add(flag, action="store_const", const=True, help=text))
    parser.set_defaults(config_keys=[action.dest for action in added])


def _parsers(chosen: str, given: list[str]) -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    parser = ArgumentParser("onnxbench", description="Benchmarks of ONNX loaders and runtimes.")
    parser.add_argument("--version", action="version", version=f"onnxbench {VERSION}")
    group: Any = parser.add_subparsers(dest="command", required=True)
    commands = {
        name: group.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, text in {
            "run": "Measure, and write tables and figures. Arguments after -- go to Snakemake.",
            "explain": "Profile a model on each runtime, and name the operators behind the gap.",
            "bisect": "Find the commit of a git repository that made it slower.",
            "doctor": "Try every implementation, and check this machine.",
            "compare": "Judge one run against another.",
            "archive": "Save the last run as one file.",
            "report": "Rebuild all tables and figures from an archive, without measuring.",
            "prune": "List, and on request remove, superseded records.",
        }.items()
    }
    for name in commands.keys() - {"compare"}:
        text = "the folder that holds results/ (default: this one)"
        commands[name].add_argument("--directory", type=_path, metavar="DIR", help=text)
    for name in (*_RUNNING, "doctor"):
        commands[name].add_argument(
            "--configfile", type=_path, action="append", default=[], metavar="FILE", help="YAML"
        )
    add = commands["bisect"].add_argument
    add("repository", type=_path, metavar="REPOSITORY", help="a git repository; it is not changed")
    add("good", metavar="GOOD", help="a commit that is fast")
    add("bad", metavar="BAD", help="a later commit that is slow")
    add("--adapter", metavar="NAME_OR_FILE", help="how to run what the repository builds")
    if chosen in _RUNNING:
        _run_flags(commands[chosen], given)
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


def _withdraw_outcome(refused: list[str]) -> None:
    """A mistyped flag must not leave the last gate's pass standing."""
    from onnxbench.commands import run

    is_gate = any(word.startswith(("--margin", "--fail-on-worse")) for word in refused)
    run.withdraw_gate_outcome(_places(refused).directory or Path(), is_gate)


def _dispatch(given: list[str]) -> int:
    command = given[0] if given else ""
    split = given.index("--") if "--" in given and command in _RUNNING else len(given)
    try:
        parser, commands = _parsers(command, given[1:split])
        if command not in commands:
            parser.parse_args(given)  # prints the help, the version or an error, and exits
        arguments = commands[command].parse_intermixed_args(given[1:split])
    except (SystemExit, Refused) as ended:
        if getattr(ended, "code", 2) and command == "run":
            _withdraw_outcome(given[1:split])
        raise
    arguments.given, arguments.snakemake = given, given[split + 1 :]
    arguments.has_directory = bool(getattr(arguments, "directory", None))
    arguments.directory = arguments.directory if arguments.has_directory else Path()
    status = int(importlib.import_module(f"onnxbench.commands.{command}").main(arguments))
    sys.stdout.flush()
    return status


def main(given: list[str] | None = None) -> int:
    garbage.relax()
    os.environ.update(NO_TELEMETRY)
    streams.make_usable()
    try:
        return _dispatch(sys.argv[1:] if given is None else given)
    except Refused as refusal:
        print(f"onnxbench: {streams.plain(str(refusal))}", file=sys.stderr)
    except BrokenPipeError:
        streams.drop_output()
        return 141
    except OSError as error:
        print(f"onnxbench: {error.filename or ''}: {error.strerror}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2
