"""`onnxbench doctor`: try every implementation for real, and look for what spoils timings."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Iterator

from onnxbench.benchmarks.kernels import steps as operator_steps
from onnxbench.benchmarks.kernels.case import exp_or_log
from onnxbench.contracts.case import Case, Worker
from onnxbench.contracts.record import Entry
from onnxbench.libraries.implementations import Implementation, Implementations
from onnxbench.measure import host, variables
from onnxbench.report import terminal
from onnxbench.resolver import resolved
from onnxbench.store.memo import Memo
from onnxbench.workloads import models, steps
from onnxbench.workloads.built_in import gemm_chain

_LIMIT_S = 60
_ENOUGH_DISK_GIB = 5


def _tiny_models() -> tuple[Case, Case]:
    """Return a case that loads and saves, and a case that runs."""
    gemm_chain.build("gemm.onnx", {"layers": 2, "dim": 32, "layout": "2-file", "seed": 0})
    saving = Case(
        role="loader",
        model_path="gemm.onnx",
        model=models.describe("gemm.onnx"),
        parameters={"layout": "2-file", "repeats": 0},
        metrics={"load": "ms", "save": "ms"},
    )
    exp = {"operator": exp_or_log("Exp").node.to_text(), "seed": 0}
    operator_steps.build("exp.onnx", exp)
    running = Case(
        model_path="exp.onnx",
        reference=operator_steps.make({**exp, "elements": 1024, "folder": "."}),
        operator="Exp",
        parameters={"repeats": 0},
        metrics={"first_run": "ms"},
    )
    return saving, running


def _try(found: Implementation, saving: Case, running: Case) -> tuple[str, dict[str, Entry]]:
    """Return an implementation's version, and the outcome of each thing that it can do."""
    metrics: dict[str, Entry] = {}
    version = ""
    worker: Worker = {**found.worker(), "timeout_s": _LIMIT_S}
    for role, name, case in (("loader", "load_save", saving), ("runtime", "session_init", running)):
        if role in found.declared["roles"]:
            result = steps.run(f"onnxbench.benchmarks.{name}.measure", worker, **case)
            version, metrics = result.get("version", version), {**metrics, **result["metrics"]}
    return version, metrics


def _how_to_get(name: str, implementations: Implementations) -> str:
    entry, built = implementations.entries[name], implementations.environment(name)
    asked = "" if entry.enabled else f" --implementations {name}"
    if not built or built.obstacle:
        return ""
    needs = f", with Python {built.python_version}" if built.python_version else ""
    source = f"envs/{entry.env}.txt" if entry.env else "its `requirements`"
    return f". `onnxbench run{asked}` installs it from {source}{needs}"


def machine_warnings(folder: str) -> Iterator[str]:
    load, cores = os.getloadavg()[0], host.usable_cores()
    if load > 0.25 * cores:
        yield f"The load is {load:.1f} on {cores} usable cores. Stop other work before measuring."
    if (governor := host.governor()) not in (None, "performance"):
        yield f"The governor is '{governor}', so the clock varies. Set it to 'performance'."
    if quota := host.cpu_quota():
        yield f"A CPU quota of {quota:g} cores throttles bursts. Use a CPU set instead."
    if (free := shutil.disk_usage(folder).free / 2**30) < _ENOUGH_DISK_GIB:
        yield f"Only {free:.1f} GiB of disk are free here. Large models need more."
    if (kind := host.file_system(folder)) in ("tmpfs", "nfs", "nfs4", "cifs", "9p", "fuse"):
        yield f"This folder is on {kind}, so loads and saves will not show a local disk."
    if tuned := variables.tuning():
        listed = " ".join(f"{name}={value}" for name, value in tuned.items())
        yield f"{listed} can change the libraries' speed. Unset what you did not choose."


def main(arguments: Namespace) -> int:
    settings = resolved.load(arguments.configfile)
    with contextlib.chdir(arguments.directory):
        warnings, host_facts = list(machine_warnings(".")), host.describe(".")
        facts: dict[str, object] = {**host_facts["hardware"], **host_facts}
        facts["free_disk_gib"] = round(shutil.disk_usage(".").free / 2**30)
        facts["load"] = round(os.getloadavg()[0], 2)
        implementations = Implementations(settings, Memo())
        found = [implementations[name] for name in implementations.entries]
    rows, notes = [], []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        cases = _tiny_models()
        for each in found:
            if each.unavailable:
                rows.append([each.name, "unavailable", "-", "-", "-"])
                notes.append(
                    f"{each.name}: {each.unavailable}{_how_to_get(each.name, implementations)}."
                )
                continue
            version, metrics = _try(each, *cases)
            outcomes = [
                metrics.get(name, {"status": "-"}) for name in ("load", "save", "first_run")
            ]
            rows.append([each.name, version, *(outcome["status"] for outcome in outcomes)])
            notes += dict.fromkeys(f"{each.name}: {o['reason']}" for o in outcomes if "reason" in o)
    out = terminal.console()
    terminal.table(out, "Implementations", ("name", "version", "loads", "saves", "runs"), rows)
    terminal.lines(out, "What is missing", notes, most=len(notes))
    del facts["hardware"], facts["variables"]  # the variables are among the warnings
    facts["instruction_sets"] = " ".join(host_facts["hardware"]["instruction_sets"])
    listed = [f"{key.replace('_', ' ')}: {value}" for key, value in facts.items()]
    terminal.lines(
        out, "This machine", [line.replace(": None", ": none") for line in listed], most=len(listed)
    )
    terminal.lines(out, "Warnings", warnings or ["None."])
    return 0
