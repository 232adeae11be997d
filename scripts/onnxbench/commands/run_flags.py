"""The flags of the commands that measure. Each of them sets a key of the config."""

from __future__ import annotations

import os
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any, NamedTuple

from onnxbench.errors import Refused


class Flag(NamedTuple):
    """A flag without a `metavar` is a switch. The config key is the flag's name, unless given."""

    name: str
    metavar: str
    help: str
    key: str = ""
    repeats: bool = False


_OF_BENCHMARKS = "Settings of single benchmarks"
GROUPS = {
    "What to measure": (
        Flag("--preset", "NAME", "how much to measure: smoke, default or full"),
        Flag("--benchmarks", "A,B", "run only these benchmarks: {benchmarks}", "run"),
        Flag("--implementations", "A,B", "measure only these libraries", "only"),
        Flag("--baseline", "NAME", "the library that the others are compared with"),
        Flag("--threads", "1,2", "measure with each of these thread counts"),
        Flag("--cache", "STATE", "the model file's state in the page cache: warm, evicted or both"),
        Flag("--materialize", "", "fill a model's missing weights with random values"),
    ),
    "What the model is fed": (
        Flag("--inputs", "PATH", "one real request: an .npz, or a folder of .npy or .pb files"),
        Flag(
            "--dataset", "PATH", "many real requests: a folder, Parquet, JSON Lines or a .py file"
        ),
        Flag("--dim", "NAME=SIZE", "set a free dimension, or sweep it with 32,128", "dims", True),
        Flag("--range", "INPUT=LOW,HIGH", "the bounds of an input's values", "ranges", True),
        Flag("--value", "INPUT=VALUE", "an input's value, or several with commas", "values", True),
        Flag("--seed", "N", "the seed of models, inputs, arrivals and the order of samples"),
    ),
    "How sure the answer is": (
        Flag("--samples", "N", "processes for each case (a verdict needs 6), or auto"),
        Flag("--time-budget", "SECONDS", "how long `--samples auto` may go on measuring"),
        Flag("--interleave", "HOW", "rounds, or turns for sharper verdicts on steady-state calls"),
        Flag("--timeout", "SECONDS", "the time limit of one sample", "timeout_s"),
        Flag("--reference", "NAME", "the library that outputs are checked against"),
    ),
    "Choosing among variants of a model": (
        Flag("--variants", "", "judge later models as variants of the first, with their error"),
        Flag("--max-error", "RELATIVE_L2", "the largest error that a variant may have"),
        Flag("--min-agreement", "SHARE", "the least top-1 agreement allowed, such as 0.95"),
    ),
    "Gating a change": (
        Flag("--margin", "PERCENT", "pass only if a slowdown larger than this is ruled out"),
        Flag("--fail-on-worse", "", "exit with 1 if a candidate is worse than the baseline"),
        Flag("--candidates", "A,B", "the libraries that are held against the baseline"),
        Flag("--metrics", "A,B", "the metrics that the gate tests"),
    ),
    "Measuring again": (
        Flag("--again", "", "measure everything again, and keep the earlier records"),
        Flag("--together", "", "measure again the comparisons whose sides were not interleaved"),
        Flag("--retry-failed", "", "try crashed, timed-out and unavailable samples again"),
    ),
}
_TAKEN = {flag.name for flags in GROUPS.values() for flag in flags}
_TAKEN |= {"--cores", "--directory", "--configfile", "--adapter", "--verbose", "--help"}


def path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def _cores(text: str) -> str:
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise ArgumentTypeError(f"expected a count of 1 or more, or 'all', not '{text}'")
    return text


_ONCE = {
    "--inputs": "it takes one request. For many requests, use --dataset",
    "--dataset": "it takes one path. Put all requests in one folder or file",
}


class _Once(Action):
    """Refuse a second value, which would silently replace the first."""

    def __call__(
        self, parser: ArgumentParser, found: Namespace, value: Any, flag: str | None = None
    ) -> None:
        if getattr(found, self.dest) is not None:
            name = self.option_strings[0]
            raise Refused(f"{name} is given more than once, but {_ONCE[name]}.")
        setattr(found, self.dest, value)


def places(given: list[str]) -> Namespace:
    """Pick out --directory and --configfile, before the other flags are known."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", type=path, nargs="?")
    parser.add_argument("--configfile", type=path, nargs="?", action="append", default=[])
    return parser.parse_known_args(given)[0]


def _of_benchmarks(given: list[str]) -> tuple[list[str], list[Flag]]:
    """Return the benchmarks' names and flags. A config file may name a user's own benchmark."""
    from onnxbench.resolver import resolved

    found = places(given)
    paths = [file.absolute() for file in found.configfile if file]
    kinds = resolved.known_benchmarks(paths, found.directory)
    flags = {}
    for benchmark, kind in kinds.items():
        for key, text in kind.definition.command_line.items():
            if (name := f"--{key.replace('_', '-')}") in _TAKEN:
                raise Refused(f"the benchmark {benchmark} asks for {name}, which is taken.")
            flags[name] = Flag(name, key.rpartition("_")[2].upper(), text, key)
    return list(kinds), list(flags.values())


def add_to(parser: ArgumentParser, given: list[str]) -> None:
    text = "an .onnx file, a folder of them, or hf://owner/repo/path"
    parser.add_argument("models", nargs="*", metavar="MODEL", help=text)
    text = "the cores for building models and drawing plots; a sample always runs alone"
    parser.add_argument("--cores", type=_cores, metavar="N", help=text)
    text = "show Snakemake's own messages, which otherwise go to a log"
    parser.add_argument("--verbose", action="store_true", help=text)
    names, own = _of_benchmarks(given)
    keys = []
    for title, flags in {**GROUPS, _OF_BENCHMARKS: own}.items():
        group = parser.add_argument_group(title)
        for flag in flags:
            how: dict[str, Any] = {"action": "store_const", "const": True}
            if flag.metavar:
                action = "append" if flag.repeats else _Once if flag.name in _ONCE else "store"
                how = {"action": action, "metavar": flag.metavar}
            text = flag.help.replace("{benchmarks}", ", ".join(names)).replace("%", "%%")
            keys.append(group.add_argument(flag.name, dest=flag.key or None, help=text, **how).dest)
    parser.set_defaults(config_keys=keys)
