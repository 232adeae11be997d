"""Who takes part in a benchmark, in which role, and who is the baseline."""

from __future__ import annotations

from onnxbench.config import spelling
from onnxbench.config.layers import Config
from onnxbench.plan.implementations import Implementations
from onnxbench.records import CONTROL, FLOOR, Json
from onnxbench.worker import scenario

_USUAL_BASELINES = {"loader": "onnx", "runtime": "onnxruntime"}


def named(config: Config, *keys: str) -> list[str]:
    """The implementations at this place in the config, spelt as they were defined."""
    value = config.values
    for key in keys[:-1]:
        value = value[key]
    written = value.get(keys[-1], [])
    known = [*config["implementations"], FLOOR, CONTROL]
    with config.at(*keys):
        names = [written] if isinstance(written, str) else written
        return list(dict.fromkeys(spelling.choose("implementation", n, known) for n in names))


def role(benchmark: str, declared: Json) -> str | None:
    allowed = declared.get("benchmarks")
    roles = [role for role in scenario(benchmark).ROLES if role in declared["roles"]]
    return roles[0] if roles and (allowed is None or benchmark in allowed) else None


def wanted(config: Config, implementations: Implementations, benchmark: str) -> list[str]:
    """Those that may take part, as far as can be told before any environment is built."""
    listed = named(config, "benchmarks", benchmark, "implementations")
    asked = [*named(config, "baseline"), *named(config, "candidates")]
    asked += named(config, "benchmarks", benchmark, "baseline")
    names = named(config, "only") or listed or [*implementations.enabled(), *asked]
    return [
        name
        for name in dict.fromkeys(names)
        if name not in (FLOOR, CONTROL)
        and ((known := implementations.known_declarations(name)) is None or role(benchmark, known))
    ]


def roles(config: Config, implementations: Implementations, benchmark: str) -> dict[str, str]:
    found = {
        name: taken
        for name in wanted(config, implementations, benchmark)
        if (taken := role(benchmark, implementations[name].declared))
    }
    keys = ("benchmarks", benchmark, "implementations")
    for name in [] if config["only"] else named(config, *keys):
        if name not in (*found, FLOOR, CONTROL):
            raise config.refusal(keys, f"'{name}' cannot take part in {benchmark}")
    return found


def baselines(
    config: Config, implementations: Implementations, benchmark: str, taken: dict[str, str]
) -> dict[str, str]:
    """A baseline for each role. One that is set for this benchmark also stands under `all`."""
    keys = ("benchmarks", benchmark, "baseline")
    own = named(config, *keys)
    if own and own[0] not in taken and not config["only"]:
        raise config.refusal(keys, f"'{own[0]}' is not one of its implementations")
    chosen = {"all": own[0]} if own and own[0] in taken else {}
    for kind in set(taken.values()):
        rivals = [name for name in taken if taken[name] == kind]
        working = [name for name in rivals if not implementations[name].unavailable]
        working.sort(key=named(config, "candidates").__contains__)
        usual = [name for name in working if name == _USUAL_BASELINES[kind]]
        preferred = [*own, *named(config, "baseline"), *usual, *working, *rivals]
        chosen[kind] = next(name for name in preferred if name in rivals)
    return dict(sorted(chosen.items()))
