"""The command line."""

from __future__ import annotations

import importlib
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from contextlib import nullcontext
from pathlib import Path

from onnxbench.commands import run_flags
from onnxbench.commands.usage import COMMANDS
from onnxbench.engine.standby import Standby
from onnxbench.errors import Refused
from onnxbench.measure.variables import NO_TELEMETRY
from onnxbench.process import garbage, streams
from onnxbench.version import VERSION


def _parsers(chosen: str, given: list[str]) -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    parser = ArgumentParser("onnxbench", description="Benchmarks of ONNX loaders and runtimes.")
    parser.add_argument("--version", action="version", version=f"onnxbench {VERSION}")
    group = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands = {}
    for name, usage in COMMANDS.items():
        examples = [
            f"  # {purpose}\n  onnxbench {name} {line}".rstrip()
            for purpose, line in usage.examples.items()
        ]
        commands[name] = group.add_parser(
            name,
            help=usage.summary,
            description=usage.summary,
            epilog="\n".join(["examples:", *examples]),
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        usage.add_arguments(commands[name])
        if name == chosen and usage.measures:
            own = "REPOSITORY GOOD BAD " if name == "bisect" else ""
            commands[name].usage = f"%(prog)s {own}[MODEL ...] [options]"
            run_flags.add_to(commands[name], given)
    return parser, commands


def _withdraw_outcome(refused: list[str]) -> None:
    """A mistyped flag must not leave the last gate's pass standing."""
    from onnxbench.commands import run

    is_gate = any(word.startswith(("--margin", "--fail-on-worse")) for word in refused)
    run.withdraw_gate_outcome(run_flags.places(refused).directory or Path(), is_gate)


def _dispatch(given: list[str], standby: Standby | None) -> int:
    command = given[0] if given else ""
    measures = command in COMMANDS and COMMANDS[command].measures
    split = given.index("--") if "--" in given and measures else len(given)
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
    arguments.standby = standby
    arguments.has_directory = bool(getattr(arguments, "directory", None))
    arguments.directory = arguments.directory if arguments.has_directory else Path()
    status = int(importlib.import_module(f"onnxbench.commands.{command}").main(arguments))
    sys.stdout.flush()
    return status


def main(given: list[str] | None = None) -> int:
    garbage.relax()
    os.environ.update(NO_TELEMETRY)
    streams.make_usable()
    given = sys.argv[1:] if given is None else given
    try:
        with Standby() if given[:1] in (["run"], ["explain"]) else nullcontext() as standby:
            return _dispatch(given, standby)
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
