"""summary.json: the rows, tables and sentences of a run, for programs. We never read it back."""

from __future__ import annotations

from onnxbench.analysis import questions
from onnxbench.analysis.gate import Outcome
from onnxbench.analysis.rows import Row
from onnxbench.records import Json
from onnxbench.report import columns, prose, provenance
from onnxbench.report.summary import Summary

_FROM_MANIFEST = (
    *("format_version", "digest", "created_at", "command", "onnxbench", "config", "python"),
    *("packages", "implementations", "models", "benchmarks"),
)


def _row(row: Row) -> Json:
    own = {"role": row.role, "lazy": row.lazy, "model_bytes": row.model_bytes}
    return {**columns.common(row), **own, "doubts": list(row.doubts), "more": columns.added(row)}


def _gate(outcome: Outcome[Row]) -> Json:
    return {
        "candidates": outcome.gate.candidates,
        "tests": outcome.gate.tests,
        "judged": sum(bool(test.cost and test.cost.verdict) for test in outcome.tests),
        "regressions": prose.regressions(outcome),
        "unjudged": prose.unjudged(outcome),
        "moved": prose.moved(outcome),
        "status": outcome.status,
        "outcome": prose.gate_outcome(outcome),
    }


def document(summary: Summary) -> Json:
    run = summary.run
    cautions = {questions.GUESSED: summary.guesses, questions.FAILED: summary.failures}
    return {
        **{key: value for key, value in run.manifest.items() if key in _FROM_MANIFEST},
        "hosts": run.hosts,
        "inputs": provenance.inputs(run),
        "rows": list(map(_row, summary.rows)),
        "more_columns": columns.added_names(summary.rows),
        "tables": {name: vars(table) for name, table in summary.tables.items()},
        "figures": {name: benchmark for name, (benchmark, _) in summary.plots.items()},
        "decisions": prose.sentences(summary.decisions),
        "highlights": prose.sentences(summary.highlights),
        "answers": [
            {"question": question, "sentences": prose.sentences(findings)}
            for question, findings in (summary.answers | cautions).items()
            if findings
        ],
        "failures": prose.sentences(summary.failures),
        "noise": prose.sentences(summary.noise),
        "warnings": prose.sentences(summary.warnings),
        "advice": summary.advice,
        "gate": _gate(summary.gate) if summary.gate else None,
    }
