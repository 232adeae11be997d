"""Who takes part in a benchmark, in which role, and who is the baseline."""

from __future__ import annotations

from onnxbench.config import spelling
from onnxbench.definition import AnyDefinition
from onnxbench.libraries.implementations import Implementations
from onnxbench.measure.probe import Declared
from onnxbench.records import CONTROL, FLOOR
from onnxbench.resolver.resolved import Config


def named(config: Config, written: str | tuple[str, ...] | None, *keys: str) -> list[str]:
    """The implementations written at this place in the config, spelt as they were defined."""
    known = [*config.top.implementations, FLOOR, CONTROL]
    with config.at(*keys):
        names = [written] if isinstance(written, str) else written or ()
        return list(dict.fromkeys(spelling.choose("implementation", n, known) for n in names))


def at_top(config: Config, key: str) -> list[str]:
    return named(config, getattr(config.top, key), key)


def _of_benchmark(config: Config, benchmark: AnyDefinition, key: str) -> list[str]:
    return named(config, getattr(benchmark.settings, key), "benchmarks", benchmark.name, key)


def named_baselines(config: Config, benchmark: AnyDefinition) -> list[str]:
    return [*_of_benchmark(config, benchmark, "baseline"), *at_top(config, "baseline")]


def listed(config: Config, benchmark: AnyDefinition) -> list[str]:
    """Return the implementations chosen for this benchmark. If none are, every enabled one runs."""
    own = _of_benchmark(config, benchmark, "implementations")
    return at_top(config, "only") or own


def role(benchmark: AnyDefinition, declared: Declared) -> str | None:
    allowed = declared.get("benchmarks")
    roles = [role for role in benchmark.roles if role in declared["roles"]]
    return roles[0] if roles and (allowed is None or benchmark.name in allowed) else None


def wanted(config: Config, implementations: Implementations, benchmark: AnyDefinition) -> list[str]:
    """Return the implementations that may take part, as known before any environment is built."""
    asked = [*at_top(config, "baseline"), *at_top(config, "candidates")]
    asked += _of_benchmark(config, benchmark, "baseline")
    return [
        name
        for name in dict.fromkeys(listed(config, benchmark) or [*implementations.enabled(), *asked])
        if name not in (FLOOR, CONTROL)
        and ((known := implementations.known_declarations(name)) is None or role(benchmark, known))
    ]


def roles(
    config: Config, implementations: Implementations, benchmark: AnyDefinition
) -> dict[str, str]:
    found = {
        name: taken
        for name in wanted(config, implementations, benchmark)
        if (taken := role(benchmark, implementations[name].declared))
    }
    for name in [] if config.top.only else listed(config, benchmark):
        if name not in (*found, FLOOR, CONTROL):
            keys = ("benchmarks", benchmark.name, "implementations")
            raise config.refusal(keys, f"'{name}' cannot take part in {benchmark.name}")
    return found


def _check_baseline_takes_part(
    config: Config,
    implementations: Implementations,
    benchmark: AnyDefinition,
    taken: dict[str, str],
) -> None:
    """Refuse a baseline that is left out, as its rivals would silently get another one."""
    own = _of_benchmark(config, benchmark, "baseline")
    for name in own or at_top(config, "baseline"):
        if name in taken or not taken:
            continue
        if own:
            keys: tuple[str, ...] = ("benchmarks", benchmark.name, "baseline")
            if not config.top.only:
                raise config.refusal(keys, f"'{name}' is not one of its implementations")
        else:
            keys, known = ("baseline",), implementations.known_declarations(name)
            is_left_out = name not in wanted(config, implementations, benchmark)
            fits = known is None or role(benchmark, known) in taken.values()
            if not (is_left_out and fits and (config.top.only or config.is_gate)):
                continue
        raise config.refusal(
            keys,
            f"the baseline '{name}' is left out of {benchmark.name}. Add it to --implementations, "
            "or choose another with --baseline.",
        )


def baselines(
    config: Config,
    implementations: Implementations,
    benchmark: AnyDefinition,
    taken: dict[str, str],
) -> dict[str, str]:
    """Return a baseline for each role. One set for this benchmark also stands under `all`."""
    _check_baseline_takes_part(config, implementations, benchmark, taken)
    own = _of_benchmark(config, benchmark, "baseline")
    chosen = {"all": own[0]} if own and own[0] in taken else {}
    for kind in set(taken.values()):
        rivals = [name for name in taken if taken[name] == kind]
        working = [name for name in rivals if not implementations[name].unavailable]
        working.sort(key=at_top(config, "candidates").__contains__)
        usual = [name for name in working if name == config.top.usual_baselines[kind]]
        preferred = [*own, *at_top(config, "baseline"), *usual, *working, *rivals]
        chosen[kind] = next(name for name in preferred if name in rivals)
    return dict(sorted(chosen.items()))
