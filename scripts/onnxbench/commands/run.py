"""`onnxbench run`: start the one Snakefile with the one profile, then judge what it wrote."""

from __future__ import annotations

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from pathlib import Path

from onnxbench import files, layout, records
from onnxbench.config import layers as config
from onnxbench.config import spelling
from onnxbench.engine import VARIABLE
from onnxbench.errors import Refused
from onnxbench.measure import host
from onnxbench.measure.variables import NO_TELEMETRY
from onnxbench.records import FLOOR, Json
from onnxbench.worker import BENCHMARKS, scenario
from onnxbench.workloads.own import hub, intake

# Flag -> the config key that it sets.
_KEYS = {"benchmarks": "run", "implementations": "only"} | {
    key: key
    for key in (
        *("preset", "threads", "samples", "seed", "cache", "baseline", "candidates", "inputs"),
        *("materialize", "reference", "timeout_s", "together", "fail_on_worse", "retry_failed"),
    )
}
_FAILED, _INTERRUPTED = 3, 130


def _model_paths(arguments: list[str]) -> list[str]:
    paths = []
    for argument in arguments:
        folder = Path(argument).expanduser()
        if not folder.is_dir():
            paths.append(argument if "://" in argument else spelling.path(argument, os.getcwd()))
            continue
        ours = [
            marker.parent.parent
            for marker in folder.rglob(os.path.relpath(layout.LOCK, layout.RESULTS))
        ]
        found = [
            spelling.path(path, os.getcwd())
            for path in sorted(folder.rglob("*.[oO][nN][nN][xX]"))
            if not any(part.startswith(".") for part in path.relative_to(folder).parts)
            and not path.is_dir()
            and not any(map(path.is_relative_to, ours))
        ]
        if not found:
            raise Refused(f"{argument} holds no .onnx file. Give a model, or a folder of models.")
        paths += found
    return list(dict.fromkeys(paths))


def _named(paths: list[str]) -> dict[str, str]:
    """A model is called after its file, and after as many folders as make it unique."""
    parts = {path: [*Path(path).parent.parts, Path(path).stem] for path in paths}
    depth = dict.fromkeys(paths, 1)
    for _ in range(max(map(len, parts.values()), default=0)):
        names = {path: "/".join(parts[path][-depth[path] :]) for path in paths}
        counts = Counter(map(spelling.folded, names.values()))
        clashing = [path for path in paths if counts[spelling.folded(names[path])] > 1]
        if not clashing:
            return {name: path for path, name in names.items()}
        depth.update({path: depth[path] + 1 for path in clashing})
    return {f"{Path(path).stem} ({index})": path for index, path in enumerate(paths, 1)}


def _pairs(flag: str, written: list[str]) -> Json:
    pairs: Json = {}
    for item in written:
        name, _, value = item.rpartition("=")
        if not name.strip() or not value.strip():
            raise Refused(f"{flag} {item}: expected NAME=VALUE, such as {flag} length=32,128")
        pairs[name] = f"{pairs[name]},{value}" if name in pairs else value
    return pairs


def _flags(arguments: Namespace) -> Json:
    flags = {key: getattr(arguments, flag) for flag, key in _KEYS.items()}
    flags["models"] = _named(_model_paths(arguments.models)) or None
    if flags["models"]:  # whatever models a config file lists
        takers = (name for name in BENCHMARKS if "models" in scenario(name).SETTINGS)
        flags["benchmarks"] = {name: {"models": list(flags["models"])} for name in takers}
    flags["dims"] = _pairs("--dim", arguments.dim) or None
    flags["ranges"] = _pairs("--range", arguments.range) or None
    return {key: value for key, value in flags.items() if value is not None}


def _refuse_early(arguments: Namespace, flags: Json) -> None:
    """The workflow checks this too, but only after it has printed its banner and made folders."""
    settings = config.load(arguments.configfile, config.layer(flags, config.FLAGS, Path.cwd()))
    for entry in settings["models"].values():
        path = entry.get("path")
        if path in flags.get("models", {}).values() and not path.startswith(hub.PREFIX):
            intake.inspect(path, entry.get("materialize", settings["materialize"]))


def _snakemake(arguments: Namespace, request: Json) -> int:
    command = [sys.executable, "-P", "-m", "snakemake", *arguments.snakemake]
    command += ["--snakefile", str(files.WORKFLOW / "Snakefile")]
    command += ["--workflow-profile", str(files.WORKFLOW / "profiles" / "default")]
    command += ["--directory", str(arguments.directory)]
    if arguments.cores or not {"--cores", "-c", "--profile"}.intersection(arguments.snakemake):
        command += ["--cores", arguments.cores or str(host.usable_cores())]
    path = Path(request["answer_file"]).with_name("request.json")
    path.write_text(json.dumps(request))
    with subprocess.Popen(
        command, env={**os.environ, **NO_TELEMETRY, VARIABLE: str(path)}
    ) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                process.wait(1)  # from a terminal, it got the signal too
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGINT)
            return _INTERRUPTED


def _status(summary: Json) -> int:
    measured = [row for row in summary["rows"] if row["status"] == "ok"]
    rivals = {row["implementation"] for row in summary["rows"]} - {FLOOR}
    if not any(row["implementation"] in rivals or not rivals for row in measured):
        print("onnxbench: no row could be measured", file=sys.stderr)
        return 1
    gate = summary["gate"]
    return 0 if not gate else 1 if gate["regressions"] else 0 if gate["judged"] else 2


def main(arguments: Namespace) -> int:
    try:
        flags = _flags(arguments)
    except ValueError as error:
        raise Refused(f"a model's path: {error}") from None
    if not arguments.snakemake:  # which could hold more config
        _refuse_early(arguments, flags)
    arguments.directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "answer.json"
        request = {
            "flags": flags,
            "folder": os.getcwd(),
            "configfiles": [str(path.absolute()) for path in arguments.configfile],
            "command": shlex.join(["onnxbench", *arguments.given]),
            "answer_file": str(answer),
        }
        status = _snakemake(arguments, request)
        digest = records.read_json(answer)["digest"] if answer.exists() else None
    if status == 2:
        return status
    if status:
        print(
            "onnxbench: stopped. Finished samples are kept; the same command goes on.",
            file=sys.stderr,
        )
        return _INTERRUPTED if status == _INTERRUPTED else _FAILED
    path = arguments.directory / layout.SUMMARY
    summary = records.read_json(path) if digest and path.exists() else {}
    if not digest or summary.get("digest") != digest:
        if not arguments.snakemake:
            print("onnxbench: Snakemake ended without writing this run's summary", file=sys.stderr)
            return _FAILED
        return 0  # a dry run, or Snakemake was asked for something else
    from onnxbench.report import terminal

    terminal.show(summary, str(path.parent))
    return _status(summary)
