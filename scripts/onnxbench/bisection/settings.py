"""The config of a bisection's comparisons: the user's, with two commits as the only rivals."""

from __future__ import annotations

from pathlib import Path

from onnxbench.config import schema, spelling
from onnxbench.config.fields import AUTO
from onnxbench.errors import Refused
from onnxbench.libraries import entries, options, probing
from onnxbench.resolver.resolved import Config


def implementation(config: Config, adapter: str | None, repository: Path) -> schema.Implementation:
    """Return the entry that all commits share. Each commit adds itself to its `requirements`."""
    if not adapter:
        raise Refused(
            "bisect needs --adapter: a built-in adapter, your file, or an implementation."
        )
    if adapter.endswith(".py"):
        if not Path(adapter).expanduser().is_file():
            raise Refused(f"--adapter: {adapter} does not exist.")
        return schema.Implementation.model_validate({"adapter": adapter}, context=str(Path.cwd()))
    try:
        name = spelling.choose("implementation", adapter, config.top.implementations)
    except ValueError as error:
        raise Refused(f"--adapter: {error}") from None
    entry = entries.completed(config, name)
    answer = probing.ask(None, {"adapters": [entry.adapter or ""]})
    declared = answer.get("adapters", {}).get(entry.adapter or "", {}).get("declared")
    others = [r for r in entry.requirements or () if Path(r).resolve() != repository.resolve()]
    kept = {
        "adapter": entry.adapter,
        "options": options.typed(config, name, declared) if declared else entry.options,
        "requirements": others or None,
        "python_version": entry.python_version or entry.python,
    }
    return schema.Implementation.model_validate(kept, context=str(Path.cwd()))


def benchmarks(config: Config, has_models: bool) -> list[str]:
    """Return the benchmarks that the user chose or configured, or one that suits the arguments."""
    named = {name for layer in config.layers for name in layer.values["asked"]}
    chosen = list(config.said("run") or (name for name in config.benchmarks if name in named))
    return chosen or ["inference" if has_models or config.said("models") else "kernels"]


def metrics(config: Config) -> list[str]:
    """Return the configured `metrics`, or the headline ones and the mean, which shows stalls."""
    each = config.benchmarks.values()
    known = dict.fromkeys(metric for one in each for metric in one.metrics)
    with config.at("metrics"):
        chosen = [spelling.choose("metric", name, known) for name in config.top.metrics or ()]
    usual = [metric for one in each for metric in one.headline or list(one.metrics)[:1]]
    if "latency_mean" in known:
        usual.append("latency_mean")
    return chosen or list(dict.fromkeys(usual))


def sharp(config: Config) -> dict[str, object]:
    """Return the settings that give two rivals a verdict soonest, unless the user set others."""
    wished = {"samples": AUTO, "interleave": "turns"}
    sections = [(), *(("benchmarks", name) for name in config.benchmarks)]
    unsaid = {k: v for k, v in wished.items() if not any(config.said(*s, k) for s in sections)}
    return {**unsaid, "floor": False, "control": False, "together": True}
