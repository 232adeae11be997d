"""Resolve each implementation: its adapter, its options, its interpreter and its identity."""

from __future__ import annotations

import importlib.util
import os
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from onnxbench.contracts.case import Options, Worker
from onnxbench.contracts.files import Reach
from onnxbench.errors import Refused
from onnxbench.libraries import entries, environments, options, probing, reaches, requirements
from onnxbench.libraries.environments import Environment
from onnxbench.measure import probe, variables
from onnxbench.measure.probe import Declared, Question, Reply
from onnxbench.records import FLOOR
from onnxbench.resolver.resolved import Config
from onnxbench.runs import optimizer
from onnxbench.store import code, digests, pseudonyms
from onnxbench.store.memo import Memo


@dataclass(frozen=True)
class Implementation:
    name: str
    adapter: str | None
    declared: Declared
    """What the adapter says of itself."""
    options: Options = field(default_factory=dict)
    python: str | None = None
    """The interpreter, or None for the workflow's own."""
    digest: str = ""
    """A digest of the adapter's code, the options, the library, its dependencies and Python."""
    python_version: str = ""
    packages: dict[str, str] = field(default_factory=dict)
    unavailable: str | None = None
    uses: tuple[str, ...] = ()
    """The packages that its library is made of, or depends on."""
    reach: Reach = field(default_factory=lambda: reaches.of_interpreter([]))
    named_variables: tuple[str, ...] = ()
    """The variables of the terminal or the CI job that its adapter names, and therefore gets."""
    optimizer: str | None = None
    """When it optimizes a graph: `always`, `never`, `on_request`, or None if it does not tell."""

    def worker(self) -> Worker:
        worker: Worker = {"adapter": self.adapter, "options": self.options, "python": self.python}
        return {**worker, "secrets": self.secrets(), "named_variables": list(self.named_variables)}

    def reach_with(self, *files: str) -> Reach:
        """Return the worker's reach, extended by the folders of a model and a benchmark."""
        homes = [os.path.dirname(os.path.abspath(path)) for path in files]
        return {**self.reach, "homes": [*self.reach["homes"], *homes]}

    def secrets(self) -> list[str]:
        return options.secrets(self.options, self.adapter, self.declared)


def _interpreter(named: str) -> str:
    if os.path.isdir(named):
        return f"{named}/bin/python"
    return os.path.abspath(shutil.which(named) or named)


class Implementations:
    """The run's implementations, each of which is examined only when a case needs it."""

    def __init__(self, config: Config, memo: Memo) -> None:
        self.config, self.memo = config, memo
        self.resolved: dict[str, Implementation] = {}
        self.entries = {n: entries.completed(config, n) for n in config.top.implementations}
        self._answers: dict[tuple[str | None, str], Reply] = {}
        self._environments: dict[str, Environment | None] = {}

    def adapter(self, name: str) -> str:
        return self.entries[name].adapter or ""

    def enabled(self) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.enabled]

    def known_declarations(self, name: str) -> Declared | None:
        """Return a built-in adapter's declarations, which can be read without an environment."""
        adapter = self.adapter(name)
        return None if adapter.endswith(".py") else probe.declarations(adapter)

    def environment(self, name: str) -> Environment | None:
        """Return the environment to build, or None, as for a library that is installed here."""
        if name not in self._environments:
            entry, declared = self.entries[name], self.known_declarations(name)
            wanted = list(entry.requirements or ())
            if entry.env:
                with self.config.at("implementations", name, "env"):
                    wanted = [environments.file_in_envs(entry.env)]
                if declared and all(map(importlib.util.find_spec, declared["modules"][:1])):
                    wanted = []
            self._environments[name], version = None, entry.python_version
            if wanted:
                with self.config.at("implementations", name, "requirements"):
                    self._environments[name] = environments.describe(wanted, version, self.memo)
        return self._environments[name]

    def _probe(self, python: str | None, adapter: str) -> Reply:
        """Probe an adapter. All built-in ones share a process, and a user's gets its own."""
        own = adapter if adapter.endswith(".py") else ""
        if (python, own) not in self._answers:
            built_in = sorted({a for a in map(self.adapter, self.entries) if not a.endswith(".py")})
            question = Question(adapters=[own] if own else built_in)
            self._answers[python, own] = probing.ask(python, question)
        answer = self._answers[python, own]
        if "failed" in answer and not python and not own:
            raise Refused(f"this Python could not be examined: {answer['failed']}. Run again.")
        return answer

    def _missing(self, name: str, reason: str) -> Implementation:
        adapter, declared = self.adapter(name), self.known_declarations(name)
        if declared is None:  # the file cannot be run, so its text must tell where its rows go
            text = Path(adapter).read_text(errors="replace")
            roles = ["loader"] * ("def load(" in text) + ["runtime"] * ("def open(" in text)
            declared = {"roles": roles or ["runtime"], "threaded": []}
        return Implementation(name, adapter, declared, unavailable=reason)

    def _resolve(self, name: str) -> Implementation:
        entry, adapter, built = self.entries[name], self.adapter(name), self.environment(name)
        python = _interpreter(entry.python) if entry.python else None
        if built:
            if reason := built.reason() or (self.config.is_gate and built.doubt()):
                return self._missing(name, reason)
            python = built.python
        answer = self._probe(python, adapter)
        where = python or "the workflow's interpreter"
        if "failed" in answer:
            advice = "check `python:` (3.9 or later)" if entry.python else "run again"
            return self._missing(name, f"{where} cannot be used: {answer['failed']}; {advice}")
        described = answer["adapters"][adapter]
        remedy = "install it there, or give `requirements:` or `python:`"
        if "missing" in described:
            return self._missing(name, f"{described['missing']} in {where}; {remedy}")
        with self.config.at("implementations", name, "adapter"):
            if "broken" in described:
                raise ValueError(f"{adapter} cannot be used: {described['broken']}")
            if not described["declared"]["roles"]:
                raise ValueError("its Adapter needs `open`, or `load`, `weights` and `save`")
        for module in [*described["declared"]["modules"][:1], "numpy"]:
            if not described["locations"][module]:
                why = "" if python else requirements.why_left_out(module)
                return self._missing(name, f"{module} is not installed in {where}{why}; {remedy}")
        found = self._with_checked_options(self._identify(name, python, answer))
        return replace(found, optimizer=self._optimizer(found))

    def _optimizer(self, found: Implementation) -> str | None:
        adapter = found.adapter or ""
        if found.unavailable or not found.declared["tells_optimizer"]:
            return None
        if not adapter.endswith(".py"):
            return probe.optimizer(adapter, found.options)
        question = Question(adapters=[adapter], optimizer_with=found.options)
        key = ["optimizer", found.digest]
        answer = self.memo.get(key, lambda: probing.ask(found.python, question))
        if "failed" in answer:
            self.memo.forget(key)
            raise self.config.refusal(
                ("implementations", found.name, "adapter"),
                f"its static method `optimizes(options, requested)` failed: {answer['failed']}",
            )
        return answer["optimizer"]

    def _with_checked_options(self, found: Implementation) -> Implementation:
        if not (found.options and found.declared["checks_options"]):
            return found
        question = Question(adapters=[found.adapter or ""], options=found.options)
        key = ["options", found.digest]
        checked = self.memo.get(key, lambda: probing.ask(found.python, question))
        if "failed" in checked:
            self.memo.forget(key)
            reason = f"its options could not be checked: {checked['failed']}"
            return self._missing(found.name, reason)
        if problem := checked["problem"]:
            raise self.config.refusal(("implementations", found.name, "options"), problem)
        return found

    def _identify(self, name: str, python: str | None, answer: Reply) -> Implementation:
        """Identify an implementation by its files too, as a rebuilt library keeps its version."""
        adapter, memo = self.adapter(name), self.memo
        described = answer["adapters"][adapter]
        declared, used = described["declared"], described["packages"]
        chosen = options.typed(self.config, name, declared)
        roots = [root for module in declared["modules"] for root in described["locations"][module]]
        module = adapter if adapter.endswith(".py") else f"onnxbench.adapters.{adapter}"
        sources = sorted(map(str, code.used_by(memo, module)))
        watched = [
            memo.watch("code", sources),
            memo.watch("tree", [*roots, *(f"{root}.libs" for root in roots)]),
            memo.watch("tree", options.files(chosen, declared)),
        ]
        identity = [
            [each["digest"] for each in watched],
            options.without_places(chosen, declared),
            {package: [each["version"], each["digest"]] for package, each in used.items()},
            answer["python"],
            # The digest is published, so it must not serve to try a guess at a secret.
            [*map(pseudonyms.digest, options.secrets(chosen, adapter, declared))],
            answer["preloaded"],
        ]
        covered = [path for each in watched for path in each["paths"]]
        covered += [root for each in used.values() for root in each["roots"]]
        watched.append(memo.watch("tree", [each["listing"] for each in used.values()]))
        own = [adapter] if adapter.endswith(".py") else []
        own += [*options.files(chosen, declared), *(r for r in roots if "-packages/" not in r)]
        reach: Reach = {**reaches.of_interpreter(answer["search"]), "watched": watched}
        reach["covered"] = covered
        reach["homes"] += map(os.path.dirname, [*own, *roots])
        if own or python:
            reach["near"] = reaches.near(own, chosen, covered)
        texts = (Path(path).read_bytes() for path in sources if adapter.endswith(".py"))
        return Implementation(
            *(name, adapter, declared, chosen, python, digests.of_value(identity)),
            python_version=answer["python"],
            packages=answer["packages"],
            uses=tuple(used),
            reach=reach,
            named_variables=variables.named_in(texts),
        )

    def __getitem__(self, name: str) -> Implementation:
        if name not in self.resolved:
            self.resolved[name] = self._floor() if name == FLOOR else self._resolve(name)
        return self.resolved[name]

    def unoptimized(self, name: str) -> Implementation:
        """Return the implementation with its optimizer switched off, under a name of its own."""
        second = optimizer.unoptimized(name)
        if second in self.entries:
            message = "this name is reserved for built-in rows; choose another name"
            raise self.config.refusal(("implementations", second), message)
        return self.resolved.setdefault(second, replace(self[name], name=second, optimizer="never"))

    def _floor(self) -> Implementation:
        answer = self._probe(None, "")
        python, packages = answer["python"], answer["packages"]
        declared = Declared(roles=[FLOOR], threaded=[])
        digest = digests.of_value([python, packages.get("numpy")])
        reach = reaches.of_interpreter(answer["search"])
        return Implementation(
            FLOOR, None, declared, {}, None, digest, python, packages, reach=reach
        )
