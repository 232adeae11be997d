"""`onnxbench run`: start the one Snakefile with the one profile, then judge what it wrote."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import signal
import sys
import tempfile
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from onnxbench import files, records
from onnxbench.config import spelling
from onnxbench.engine import VARIABLE, chatter, lock, reporting, request, upgrade
from onnxbench.engine.standby import Standby
from onnxbench.errors import Refused
from onnxbench.measure import host
from onnxbench.process import streams
from onnxbench.records import FLOOR
from onnxbench.report.summary import Summary
from onnxbench.store import cache, layout, work_folder
from onnxbench.workloads.own import hub, intake

_FAILED, _INTERRUPTED = 3, 130
_MARKS = (layout.REFUSAL, layout.INTERRUPTION)
Early = Callable[[], None]
"""What to do once the manifest is written, while the reports are still being made."""


def _model_paths(arguments: list[str]) -> list[str]:
    paths = []
    for argument in arguments:
        folder = Path(argument).expanduser()
        if not folder.is_dir():
            paths.append(argument if "://" in argument else spelling.path(argument, os.getcwd()))
            continue
        markers = (os.path.basename(layout.RECEIPTS), os.path.relpath(upgrade.LOCK, layout.RESULTS))
        ours = [f.parents[name.count("/")] for name in markers for f in folder.rglob(name)]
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


def _pairs(flag: str, written: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in written:
        name, _, value = item.rpartition("=")
        if not name.strip() or not value.strip():
            raise Refused(f"{flag} {item}: expected NAME=VALUE, such as {flag} length=32")
        pairs[name] = f"{pairs[name]},{value}" if name in pairs else value
    return pairs


def handover(arguments: Namespace) -> request.Handover:
    """Return the flags as config keys. The file for the answer is set later."""
    try:
        models = _named(_model_paths(arguments.models))
    except ValueError as error:
        raise Refused(f"a model's path: {error}") from None
    flags = {key: getattr(arguments, key) for key in arguments.config_keys}
    flags["models"] = models or None
    for key in ("dims", "ranges", "values"):
        flags[key] = _pairs(f"--{key[:-1]}", flags[key] or []) or None
    return {
        "flags": {key: value for key, value in flags.items() if value is not None},
        "files": list(models),
        "folder": os.getcwd(),
        "directory": str(arguments.directory.absolute()) if arguments.has_directory else None,
        "configfiles": [str(path.absolute()) for path in arguments.configfile],
        "command": shlex.join(["onnxbench", *arguments.given]),
        "answer_file": "",
    }


def _refuse_early(asked: request.Handover) -> None:
    """The workflow checks this too, but only after it has printed its banner and made folders."""
    top = request.resolve(asked, []).top
    for entry in top.models.values():
        is_argument = entry.path in asked["flags"].get("models", {}).values()
        if entry.path and is_argument and not entry.path.startswith(hub.PREFIX):
            intake.inspect(entry.path, bool(entry.materialize or top.materialize))


def _writable_caches(folder: str) -> dict[str, str]:
    """Snakemake, uv and matplotlib all write under the home folder, unless told otherwise."""
    if cache.is_writable(cache.folder()):
        return {}
    kept = {"HF_HOME": os.environ.get("HF_HOME") or str(cache.folder() / "huggingface")}
    return {**kept, "XDG_CACHE_HOME": folder, "MPLCONFIGDIR": folder}


def _is_quiet(arguments: Namespace) -> bool:
    """Arguments after `--` are addressed to Snakemake, so its answer to them is shown."""
    return not (arguments.verbose or "--" in arguments.given[:-1])


def _snakemake(arguments: Namespace, asked: request.Handover, early: Early | None) -> int:
    marks = [str(arguments.directory.absolute() / name) for name in _MARKS]
    command = [*arguments.snakemake, "--snakefile", str(files.WORKFLOW / "Snakefile")]
    command += ["--workflow-profile", str(files.WORKFLOW / "profiles" / "default")]
    command += ["--directory", str(arguments.directory)]
    if arguments.cores or not {"--cores", "-c", "--profile"}.intersection(arguments.snakemake):
        command += ["--cores", arguments.cores or str(host.usable_cores())]
    path = Path(asked["answer_file"]).with_name("request.json")
    variables = {**_writable_caches(str(path.parent)), VARIABLE: str(path)}
    with arguments.standby or Standby() as standby:
        path.write_text(json.dumps({**asked, "bell": standby.bell} if early else asked))
        try:
            return standby.run(command, variables, marks if _is_quiet(arguments) else [], early)
        except KeyboardInterrupt:
            return _INTERRUPTED


def _status(summary: Summary) -> int:
    if summary.gate:
        return summary.gate.status
    measured = [row for row in summary.rows if row.status == "ok"]
    rivals = {row.implementation for row in summary.rows} - {FLOOR}
    if not any(row.implementation in rivals or not rivals for row in measured):
        print("onnxbench: no row could be measured", file=sys.stderr)
        return 1
    return 0


def _report_what_is_finished(directory: Path, digest: str) -> None:
    from onnxbench.engine import partial_run
    from onnxbench.report import terminal

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C ends this too
    with contextlib.suppress(FileNotFoundError), contextlib.chdir(directory):
        if summary := partial_run.report(digest):
            terminal.show(summary, str(directory / layout.RESULTS))


def workflow(
    arguments: Namespace, asked: request.Handover, early: Early | None = None
) -> Summary | int:
    """Run the workflow. Returns its summary, or else the exit status."""
    work_folder.require_writable(arguments.directory)
    refusal = arguments.directory / layout.REFUSAL
    for name in _MARKS:
        (arguments.directory / name).unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "answer.json"
        status = _snakemake(arguments, {**asked, "answer_file": str(answer)}, early)
        digest = records.read_json(answer)["digest"] if answer.exists() else None
    if status == 2 or (status and refusal.exists()):  # a job has said what is wrong with the input
        return 2
    if status:
        if status == _INTERRUPTED and digest and not arguments.snakemake:
            _report_what_is_finished(arguments.directory, digest)
        said = "onnxbench: stopped. Finished samples are kept; run the same command to continue."
        is_interrupted = status in (_INTERRUPTED, -signal.SIGINT)
        if not is_interrupted and (logs := arguments.directory / chatter.LOGS).exists():
            said += f" Snakemake's log is in {streams.plain(str(logs))}."
        print(said, file=sys.stderr)
        return _INTERRUPTED if is_interrupted else _FAILED
    if digest and (arguments.directory / layout.SUMMARY).exists():
        summary = reporting.of_folder(arguments.directory / layout.RESULTS)
        if summary.run.manifest["digest"] == digest:
            return summary
    if arguments.snakemake:
        return 0  # a dry run, or Snakemake was asked for something else
    print("onnxbench: Snakemake ended without writing this run's summary", file=sys.stderr)
    return _FAILED


def withdraw_gate_outcome(directory: Path, is_gate: bool) -> None:
    with contextlib.suppress(OSError), contextlib.chdir(directory):
        lock.withdraw_gate_outcome(is_gate)


def main(arguments: Namespace) -> int:
    started_at = time.time()
    if not arguments.snakemake:  # which could ask for a dry run
        withdraw_gate_outcome(arguments.directory, arguments.margin or arguments.fail_on_worse)
    asked = handover(arguments)
    if not arguments.snakemake:  # which could hold more config
        _refuse_early(asked)
    from onnxbench.report import terminal

    results, shown = arguments.directory / layout.RESULTS, []

    def show_early() -> None:
        with contextlib.suppress(Refused, OSError):  # a report's job will meet it too, and say why
            terminal.show_results(reporting.of_folder(results), started_at)
            shown.append(True)

    summary = workflow(arguments, asked, None if arguments.snakemake else show_early)
    if isinstance(summary, int):
        return summary
    if not shown:
        terminal.show_results(summary, started_at)
    terminal.show_paths(summary, str(results))
    return _status(summary)
