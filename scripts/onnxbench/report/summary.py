"""Everything that the terminal, the tables and the page show of a run.

Each part is worked out when it is first asked for, so a job that draws one plot pays for no other.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

from onnxbench.analysis import answers, cautions, flags, gate, questions, rows, versions
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results, Row, RowHooks
from onnxbench.contracts.record import TableRow
from onnxbench.report import versions as version_plots
from onnxbench.report.outputs import BenchmarkOutput, Plot, Table
from onnxbench.runs.outline import BenchmarkPlan, Outline
from onnxbench.runs.run import Run

_LEADING, _STEPS = 4, 3
"""How many findings lead the report, and how many of those may be on a series of versions."""


class Reporter(RowHooks, Protocol):
    """What a report asks of a benchmark. `Definition` describes each part."""

    advice: ClassVar[Mapping[str, str]]

    def findings(self, results: Results) -> Iterable[Finding]: ...

    def outputs(self, plan: BenchmarkPlan) -> Iterable[BenchmarkOutput]: ...


def outputs(
    outline: Outline, benchmarks: Mapping[str, Reporter]
) -> list[tuple[str, BenchmarkOutput]]:
    """Return every output of a run, each with the name of its benchmark."""
    return [
        (name, output)
        for name, plan in outline.benchmarks.items()
        for output in (*benchmarks[name].outputs(plan), *version_plots.plots(outline, plan))
    ]


@dataclass(frozen=True)
class FilledTable:
    columns: Sequence[str]
    rows: Sequence[TableRow]


class Summary:
    def __init__(self, run: Run, benchmarks: Mapping[str, Reporter]) -> None:
        self.run, self.benchmarks = run, benchmarks
        self._results: dict[str, Results] = {}

    def results(self, benchmark: str) -> Results:
        if benchmark not in self._results:
            self._results[benchmark] = rows.results(self.run, benchmark, self.benchmarks[benchmark])
        return self._results[benchmark]

    @cached_property
    def rows(self) -> list[Row]:
        return [row for name in self.run.outline.benchmarks for row in self.results(name).rows]

    @cached_property
    def outputs(self) -> list[tuple[str, BenchmarkOutput]]:
        return outputs(self.run.outline, self.benchmarks)

    @cached_property
    def plots(self) -> dict[str, tuple[str, Plot]]:
        """Each plot with its benchmark, by the plot's name."""
        return {each.name: (name, each) for name, each in self.outputs if isinstance(each, Plot)}

    @cached_property
    def tables(self) -> dict[str, FilledTable]:
        return {
            each.name: FilledTable(each.columns, list(each.rows(self.results(name))))
            for name, each in self.outputs
            if isinstance(each, Table)
        }

    @cached_property
    def gate(self) -> gate.Outcome[Row] | None:
        if not self.run.outline.gate:
            return None
        results = map(self.results, self.run.outline.benchmarks)
        comparisons = [among for each in results for among in each.comparisons]
        return gate.judge(self.run.outline.gate, comparisons)

    @cached_property
    def _findings(self) -> dict[str, list[Finding]]:
        names = self.run.outline.benchmarks
        return {name: list(self.benchmarks[name].findings(self.results(name))) for name in names}

    def _answers_of(self, benchmark: str) -> list[Finding]:
        return [finding for finding in self._findings[benchmark] if not finding.is_decision]

    def _main_answers_of(self, benchmark: str) -> list[Finding]:
        return [finding for finding in self._answers_of(benchmark) if not finding.is_detail]

    @cached_property
    def _steps(self) -> list[Finding]:
        return list(versions.findings(self.run.outline.releases, self.rows))

    @cached_property
    def decisions(self) -> list[Finding]:
        return [each for found in self._findings.values() for each in found if each.is_decision]

    @cached_property
    def highlights(self) -> list[Finding]:
        """The few answers that follow the decisions, or stand in for them."""
        plans = self.run.outline.benchmarks.values()
        ranked = answers.highlights([self._main_answers_of(p.name) for p in plans if p.ranked])
        leading = [*self._steps[:_STEPS], *ranked][: max(_LEADING - len(self.decisions), 0)]
        return leading + [f for p in plans if not p.ranked for f in self._main_answers_of(p.name)]

    @property
    def lead(self) -> list[Finding]:
        """The findings to read first. A gate's outcome takes the place of the highlights."""
        return self.decisions if self.gate else self.decisions + self.highlights

    @cached_property
    def answers(self) -> dict[str, list[Finding]]:
        """The findings under each question, the usual questions first."""
        found: dict[str, list[Finding]] = {question: [] for question in questions.USUAL}
        for some in (self._steps, *map(self._answers_of, self._findings)):
            for finding in some:
                found.setdefault(finding.question, []).append(finding)
        return {question: own for question, own in found.items() if own}

    @cached_property
    def failures(self) -> list[Finding]:
        return list(cautions.failures(self.rows))

    @cached_property
    def guesses(self) -> list[Finding]:
        return list(cautions.guesses(self.run))

    def reused(self, since: float | None = None) -> list[Finding]:
        """Say which samples are older than `since`, or else than the run that listed them."""
        return cautions.reused(self.run, since or self.run.manifest["started_at"])

    @cached_property
    def noise(self) -> list[Finding]:
        return list(cautions.noise(self.rows))

    @cached_property
    def warnings(self) -> list[Finding]:
        return cautions.warnings(self.run, self.rows)

    @cached_property
    def advice(self) -> dict[str, str]:
        """What to do about each flag that occurs."""
        known = dict(flags.ADVICE)
        for benchmark in self.benchmarks.values():
            known.update(benchmark.advice)
        raised = {flag for row in self.rows for flag in row.flags}
        return {flag: text for flag, text in known.items() if flag in raised}

    @cached_property
    def deciding(self) -> list[Row]:
        """The rows that the conclusions rest on: those of the gate, if there is one."""
        if self.gate:
            return [row for test in self.gate.tests for row in (test.series, test.baseline)]
        leading = {(row.plan.name, row.metric, row.role) for each in self.lead for row in each.rows}
        return [
            row
            for row in self.rows
            if row.is_rival and row.values
            if row.is_headline or (row.plan.name, row.metric, row.role) in leading
        ]

    @cached_property
    def doubts(self) -> dict[str, str]:
        """The advice on flags that could change a conclusion. Guesses are listed apart."""
        raised = {flag for row in self.deciding for flag in row.doubts} - set(flags.GUESSES)
        return {flag: text for flag, text in self.advice.items() if flag in raised}

    @cached_property
    def unsettled(self) -> list[Finding]:
        """What to do about the comparisons that have no verdict. A gate says that itself."""
        plans = [r.plan for r in self.deciding if r.result and answers.is_open(r.result)]
        plans += [row.plan for each in self.lead if each.is_open for row in each.rows]
        if self.gate or not plans:
            return []
        said = 'Where a comparison says "perhaps", "looks" or "no clear", it is not settled yet.'
        return [Finding(questions.WARNINGS, f"{said} {cautions.more_samples(plans)}")]

    @cached_property
    def cautions(self) -> list[Finding]:
        """Every warning that could change a conclusion, each with what to do about it."""
        doubted = cautions.doubts(self.deciding, self.advice)
        return [*self.warnings, *self.guesses, *doubted, *self.unsettled]
