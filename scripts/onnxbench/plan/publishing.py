"""What a manifest says of implementations: no secret, and a warning where rivals are unlike."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from onnxbench.contracts.manifest import Draft
from onnxbench.definition import AnyDefinition
from onnxbench.libraries import options
from onnxbench.libraries.implementations import Implementation, Implementations
from onnxbench.plan.cases import Comparison, secret_settings
from onnxbench.records import CONTROL, FLOOR
from onnxbench.store import privacy


def _differences(one: Implementation, other: Implementation) -> Iterator[str]:
    under_test = {*one.declared.get("modules", ()), *other.declared.get("modules", ())}
    for package in sorted({*one.uses} & {*other.uses} - under_test):
        if one.packages[package] != other.packages[package]:
            yield package


def unlike_packages(
    comparisons: Sequence[Comparison], implementations: Implementations
) -> list[str]:
    """Return a sentence for each dependency that rivals use in two versions."""
    fields = {
        tuple(case.implementation for case in each.cases if not case.unavailable)
        for each in comparisons
    }
    users: dict[str, dict[str, set[str]]] = {}
    for names in fields:
        rivals = [implementations[name] for name in set(names) - {FLOOR, CONTROL}]
        for pair in itertools.combinations(rivals, 2):
            for package, rival in itertools.product(_differences(*pair), pair):
                versions = users.setdefault(package, {})
                versions.setdefault(rival.packages[package], set()).add(rival.name)
    return [
        f"Rivals differ in {package}: "
        + "; ".join(f"{v} for {', '.join(sorted(names))}" for v, names in sorted(versions.items()))
        + ". That alone can move import times and memory. Pin one version in `requirements`."
        for package, versions in sorted(users.items())
    ]


def unconfirmed(implementations: Implementations) -> list[str]:
    """Return a sentence for each implementation that may lag behind its branch or release."""
    usable = (name for name, found in implementations.resolved.items() if not found.unavailable)
    defined = implementations.entries
    built = {name: implementations.environment(name) for name in usable if name in defined}
    return [
        f"{name} is measured as it was last installed, since {doubt}."
        for name, environment in built.items()
        if environment and (doubt := environment.doubt())
    ]


def screened(
    draft: Draft, implementations: Implementations, benchmarks: Iterable[AnyDefinition]
) -> Draft:
    """Screen the draft, given the real paths of options' files, so the stored config finds them."""
    secrets = [secret for benchmark in benchmarks for secret in secret_settings(benchmark)]
    entries = dict(draft["config"]["implementations"])
    for name, entry in implementations.entries.items():
        found = implementations.resolved.get(name)
        declared = found.declared if found else implementations.known_declarations(name)
        written = found.options if found and not found.unavailable else dict(entry.options or {})
        secrets += options.secrets(written, entry.adapter, declared)
        entries[name] = {**entries[name], "options": written} if written else entries[name]
    whole = {**draft, "config": {**draft["config"], "implementations": entries}}
    screen = privacy.Screen(secrets, [*draft["implementations"], *draft["models"]])
    return cast(Draft, screen.manifest(whole))
