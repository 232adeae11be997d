"""Resolve each implementation: its adapter, its options, its interpreter and its identity."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from onnxbench import digests, files
from onnxbench.config import spelling
from onnxbench.config.resolved import Config
from onnxbench.config.schema import ENVIRONMENT_KEYS
from onnxbench.contracts.case import Options, Worker
from onnxbench.measure import probe
from onnxbench.measure.probe import Declared
from onnxbench.measure.process import BOOT
from onnxbench.measure.variables import for_worker
from onnxbench.plan import code, environments, options
from onnxbench.plan.environments import Environment
from onnxbench.plan.memo import Memo
from onnxbench.records import CONTROL, FLOOR, Json

_PROBE_LIMIT_S = 120


@dataclass(frozen=True)
class Implementation:
    name: str
    adapter: str | None
    declared: Declared
    """What the adapter says of itself."""
    options: Options = field(default_factory=dict)
    python: str | None = None
    """None for the workflow's own interpreter."""
    digest: str = ""
    """Of the adapter's code, the options, the library's files and dependencies, and Python."""
    python_version: str = ""
    packages: dict[str, str] = field(default_factory=dict)
    unavailable: str | None = None

    def worker(self) -> Worker:
        return {"adapter": self.adapter, "options": self.options, "python": self.python}


def _built_in_adapters() -> list[str]:
    paths = (files.PACKAGE / "adapters").glob("*.py")
    return sorted(path.stem for path in paths if "\nclass Adapter" in path.read_text())


def _ask(python: str | None, request: Json) -> Json:
    """Run the probe in an interpreter. An answer with `failed` says why there is none."""
    with tempfile.NamedTemporaryFile() as answer:
        command = [
            python or sys.executable,
            BOOT,
            "measure.probe",
            json.dumps(request),
            answer.name,
        ]
        try:
            done = subprocess.run(
                command,
                env=for_worker(python, 1),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PROBE_LIMIT_S,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return {"failed": getattr(error, "strerror", None) or "it did not answer"}
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        found: Json = json.loads(answer.read() or "{}")
        return found or {"failed": said or f"exit status {done.returncode}"}


def _interpreter(named: str) -> str:
    if os.path.isdir(named):
        return f"{named}/bin/python"
    return os.path.abspath(shutil.which(named) or named)


class Implementations:
    """Looks at an implementation only when a case needs it."""

    def __init__(self, config: Config, memo: Memo) -> None:
        self.config, self.memo = config, memo
        self.resolved: dict[str, Implementation] = {}
        self.answers: dict[tuple[str | None, str], Json] = {}
        self.entries = {name: self._entry(name) for name in config.top.implementations}

    def _entry(self, name: str) -> Json:
        entry = self.config.top.implementations[name].model_dump(mode="json", exclude_none=True)
        with self.config.at("implementations", name):
            if spelling.folded(name) in (FLOOR, CONTROL):
                raise ValueError(f"these rows come by themselves; `{name}: false` turns them off")
            if "adapter" not in entry:
                spelling.choose("implementation, with no `adapter`:", name, _built_in_adapters())
            if len(entry.keys() & set(ENVIRONMENT_KEYS)) > 1:
                raise ValueError("give only one of `python`, `requirements` and `env`")
        with self.config.at("implementations", name, "adapter"):
            adapter = entry.setdefault("adapter", spelling.folded(name))
            if not adapter.endswith(".py"):
                spelling.choose("adapter", adapter, _built_in_adapters())
                options.typed(self.config, name, probe.declarations(adapter)["options"])
            elif not os.path.isfile(adapter):
                raise ValueError(f"{adapter} does not exist")
        if not entry.keys() & set(ENVIRONMENT_KEYS):
            usual = self.config.built_in.implementations.get(adapter)
            keys = {"env", "python_version"}
            entry = (usual.model_dump(include=keys, exclude_none=True) if usual else {}) | entry
        if name in self.config.built_in.implementations:
            said = self.config.said("implementations", name)
            entry |= {"enabled": said.get("enabled", True)} if said is not None else {}
        return entry

    def enabled(self) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.get("enabled", True)]

    def known_declarations(self, name: str) -> Declared | None:
        """Those of a built-in adapter, which need no environment."""
        adapter = self.entries[name]["adapter"]
        return None if adapter.endswith(".py") else probe.declarations(adapter)

    def environment(self, name: str) -> Environment | None:
        """What must be built for it. A library in envs/ that is installed here needs nothing."""
        entry, declared = self.entries[name], self.known_declarations(name)
        requirements = entry.get("requirements")
        if "env" in entry:
            with self.config.at("implementations", name, "env"):
                requirements = [environments.file_in_envs(entry["env"])]
            if declared and all(importlib.util.find_spec(m) for m in declared["modules"][:1]):
                return None
        version = entry.get("python_version")
        return environments.describe(requirements, version, self.memo) if requirements else None

    def _probe(self, python: str | None, adapter: str) -> Json:
        """One process describes all built-in adapters; a user's gets one to itself."""
        key = (python, adapter if adapter.endswith(".py") else "")
        if key not in self.answers:
            self.answers[key] = _ask(python, {"adapters": [key[1]] if key[1] else self._adapters()})
        return self.answers[key]

    def _adapters(self) -> list[str]:
        named = {entry["adapter"] for entry in self.entries.values()}
        return sorted(name for name in named if not name.endswith(".py"))

    def _missing(self, name: str, reason: str) -> Implementation:
        adapter, declared = self.entries[name]["adapter"], self.known_declarations(name)
        if declared is None:  # the file cannot be run, so its text must tell where its rows go
            text = Path(adapter).read_text(errors="replace")
            roles = ["loader"] * ("def load(" in text) + ["runtime"] * ("def open(" in text)
            declared = {"roles": roles or ["runtime"], "threaded": []}
        return Implementation(name, adapter, declared, unavailable=reason)

    def _resolve(self, name: str) -> Implementation:
        entry, built = self.entries[name], self.environment(name)
        python = _interpreter(entry["python"]) if "python" in entry else None
        if built:
            if problem := built.problem():
                return self._missing(name, built.obstacle or problem)
            python = built.python
        answer = self._probe(python, entry["adapter"])
        where = python or "the workflow's interpreter"
        if "failed" in answer:
            reason = f"{where} cannot be used: {answer['failed']}; check `python:` (3.9 or later)"
            return self._missing(name, reason)
        declared = answer["adapters"][entry["adapter"]]
        with self.config.at("implementations", name, "adapter"):
            if "broken" in declared:
                raise ValueError(f"{entry['adapter']} cannot be used: {declared['broken']}")
            if declared.get("roles") == []:
                raise ValueError("its Adapter needs `open`, or `load`, `weights` and `save`")
        remedy = "install it there, or give `requirements:` or `python:`"
        if "missing" in declared:
            return self._missing(name, f"{declared['missing']} in {where}; {remedy}")
        for module in [*declared["modules"][:1], "numpy"]:
            if not declared["locations"][module]:
                return self._missing(name, f"{module} is not installed in {where}; {remedy}")
        chosen = options.typed(self.config, name, declared["options"])
        found = self._identify(name, entry["adapter"], python, answer, chosen)
        if chosen and declared["checks_options"]:
            request = {"adapter": found.adapter, "options": chosen}
            question = ["options", found.digest]
            checked = self.memo.get(question, lambda: _ask(python, request))
            if "failed" in checked:
                self.memo.forget(question)
                return self._missing(name, f"its options could not be checked: {checked['failed']}")
            if checked["problem"]:
                raise self.config.refusal(("implementations", name, "options"), checked["problem"])
        return found

    def _identify(
        self, name: str, adapter: str, python: str | None, answer: Json, chosen: Options
    ) -> Implementation:
        """A rebuilt library keeps its version string, so its files count too."""
        declared, packages = answer["adapters"][adapter], answer["packages"]
        roots = [root for module in declared["modules"] for root in declared["locations"][module]]
        identity = [
            sorted(code.of_file(Path(path), self.memo)[0] for path in declared["sources"]),
            chosen,
            {package: packages[package] for package in declared["packages"]},
            self.memo.trees([*roots, *(f"{root}.libs" for root in roots)]),
            answer["python"],
        ]
        digest = digests.of_value(identity)
        return Implementation(
            name, adapter, declared, chosen, python, digest, answer["python"], packages
        )

    def __getitem__(self, name: str) -> Implementation:
        if name not in self.resolved:
            self.resolved[name] = self._floor() if name == FLOOR else self._resolve(name)
        return self.resolved[name]

    def _floor(self) -> Implementation:
        answer = self._probe(None, "")
        python, packages = answer["python"], answer["packages"]
        declared = Declared(roles=[FLOOR], threaded=[])
        digest = digests.of_value([python, packages.get("numpy")])
        return Implementation(FLOOR, None, declared, {}, None, digest, python, packages)
