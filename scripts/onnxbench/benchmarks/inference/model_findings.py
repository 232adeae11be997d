"""Findings in the terms of a model's own field: tokens, audio, and the shapes of its outputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxbench.analysis import questions, wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results, Row
from onnxbench.analysis.wording import number
from onnxbench.contracts.reference import InputsSummary
from onnxbench.runs.series import Series

GENERATED_WORK = "generated_work"
_MOST_LEADING, _MOST_OUTPUTS = 2, 12


def _inputs(series: Series) -> InputsSummary:
    return series.newest.get("inputs") or {}


def has_generated_work(series: Series) -> bool:
    """Whether generated values decide how much work the model does."""
    is_sized = series.role == "runtime" and _inputs(series).get("sized_by_values")
    return bool(is_sized) and not series.has_real_inputs


def _best(among: Sequence[Row], metric: str) -> Row | None:
    rivals = (row for row in among if row.metric == metric and row.is_rival and row.values)
    return min(rivals, key=_cost, default=None)


def _cost(row: Row) -> float:
    return -row.median if row.higher_is_better else row.median


def _who(row: Row) -> str:
    threads = wording.count(row.threads, "thread")
    return f"{row.subject.title} on {row.implementation} with {threads}"


def _prompt(inputs: InputsSummary) -> str:
    if "dataset" in inputs:
        return "the dataset's median prompt"
    said = f"a prompt of {wording.count(inputs['prefill_tokens'], 'token')}"
    context = inputs.get("context_tokens")
    return f"{said} after {context:,} in the cache" if context else said


def _of_decoder(among: Sequence[Row]) -> tuple[str, list[Row]] | None:
    if not (rate := _best(among, "decode_rate")):
        return None
    same = [
        r for r in among if (r.implementation, r.threads) == (rate.implementation, rate.threads)
    ]
    if not (first := _best(same, "time_to_first_token")):
        return None
    inputs = _inputs(rate)
    text = (
        f"For {_prompt(inputs)}, {_who(rate)} gives the first token after {number(first.median)} "
        f"ms, and the next {inputs['decode_tokens']:,} at {number(rate.median)} tokens/s."
    )
    return text, [first, rate]


def _of_audio(among: Sequence[Row]) -> tuple[str, list[Row]] | None:
    if not (factor := _best(among, "real_time_factor")):
        return None
    entry, pace = factor.entries[-1], "slower" if factor.median > 1 else "faster"
    times = wording.factor(max(factor.median, 1 / factor.median))
    text = (
        f"{_who(factor)} has a real-time factor of {number(factor.median)}, which is {times} "
        f"{pace} than real time. The audio is '{entry['audio']}', with {number(entry['audio_s'])} "
        "s in a mean call."
    )
    return text, [factor]


def _of_outputs(row: Row) -> Iterator[Finding]:
    inputs = _inputs(row)
    if not (shapes := inputs.get("output_shapes")) or inputs.get("built_in"):
        return
    listed = (f"{name} {'(no tensor)' if s is None else s}" for name, s in shapes.items())
    text = f"{row.subject.title} gives {wording.listing(listed, _MOST_OUTPUTS)}"
    text += f" for {inputs['dataset']['typical']}." if "dataset" in inputs else "."
    if sized := inputs.get("sized_by_values"):
        text += f" The size of {wording.listing(sized, 4)} depends on the input's values."
    if has_generated_work(row):
        text += (
            " Those were generated, so real requests may take several times more or less time. "
            "Give real ones with --dataset or --inputs."
        )
    yield Finding(questions.OUTPUTS, text, is_detail=True)


def findings(results: Results) -> Iterator[Finding]:
    """Yield the findings, which lead the screen on a user's models unless there is a gate."""
    found = [
        each for among in results.comparisons if (each := _of_decoder(among) or _of_audio(among))
    ]
    for index, (text, rows) in enumerate(found):
        is_own = not (_inputs(rows[0]).get("built_in") or results.run.outline.gate)
        leads = is_own and index < _MOST_LEADING
        question = "How fast is it, in the terms of its field?"
        yield Finding(question, text, rows, leads, is_detail=True)
    for among in results.comparisons:
        if row := next((r for r in among if r.role == "runtime" and r.records), None):
            yield from _of_outputs(row)
