"""Plan the optimizer's settings, in the benchmarks that time the opening of a model."""

from __future__ import annotations

import os
from collections.abc import Mapping

from onnxbench.config.settings import Opening
from onnxbench.definition import AnyDefinition, Point
from onnxbench.libraries.implementations import Implementation, Implementations
from onnxbench.runs import optimizer


def setting(
    benchmark: AnyDefinition, point: Point, rival: Implementation, role: str
) -> tuple[bool, str]:
    """Return what a case asks of its adapter, and the state that its optimizer is then in.

    A case that cannot follow the setting is planned alike under both, so it keeps its samples.
    """
    if not isinstance(benchmark.settings, Opening):
        return point.optimize, ""
    if role != "runtime":
        return True, ""
    requested = True in benchmark.settings.optimize
    if rival.optimizer is None:
        adapter = os.path.relpath(rival.adapter or ".")
        return requested, optimizer.unknown(adapter, rival.options, requested)
    if rival.optimizer == "always" or (rival.optimizer == "on_request" and requested):
        return True, optimizer.ON
    return False, optimizer.OFF


def second_entrants(
    benchmark: AnyDefinition,
    implementations: Implementations,
    roles: Mapping[str, str],
    baselines: Mapping[str, str],
) -> list[Implementation]:
    """Return the runtimes that take part once more, with their optimizers off.

    With both settings, that is each one that has a switch. With `optimize: true` it is the
    baseline, and only if a rival that never optimizes needs it.
    """
    settings = benchmark.settings
    if not isinstance(settings, Opening) or True not in settings.optimize:
        return []
    runtimes = [implementations[name] for name in roles if roles[name] == "runtime"]
    runtimes = [each for each in runtimes if not each.unavailable]
    chosen = [each.name for each in runtimes if each.optimizer == "on_request"]
    if False not in settings.optimize:
        is_needed = any(each.optimizer == "never" for each in runtimes)
        chosen = [name for name in chosen if is_needed and name in baselines.values()]
    return list(map(implementations.unoptimized, chosen))
