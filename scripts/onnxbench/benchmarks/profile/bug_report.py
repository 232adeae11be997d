"""The folder that a maintainer wants: one region as a model, and the command that measures it."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from onnxbench import records
from onnxbench.analysis import wording
from onnxbench.analysis.rows import Results
from onnxbench.benchmarks.profile import reading, regions, sentences
from onnxbench.benchmarks.profile.regions import LineUp, Region, Rival
from onnxbench.runs import archive
from onnxbench.store import layout

if TYPE_CHECKING:
    from onnxbench.contracts.manifest import Draft, Settings


@dataclass(frozen=True)
class Report:
    comparison: LineUp
    region: Region
    rivals: Sequence[Rival]
    """The baseline first."""
    folder: str
    """Within the results folder."""
    entries: Mapping[str, Settings]
    """The config of those rivals that are not built in as they are."""

    def command(self) -> str:
        """To be run in the report's folder."""
        names = list(dict.fromkeys(rival.implementation for rival in self.rivals))
        threads = sorted({rival.threads for rival in self.rivals})
        words = ["onnxbench", "run", "model.onnx", "--inputs", "inputs.npz"]
        words += ["--benchmarks", "inference", "--implementations", ",".join(names)]
        words += ["--baseline", names[0], "--threads", ",".join(map(str, threads))]
        return shlex.join(words + ["--configfile", "config.yaml"] * bool(self.entries))

    def _about(self) -> str:
        times = (
            f"{wording.number(regions.level(self.region.ms[rival]).value)} ms in "
            f"{sentences.who(self.comparison, rival)}"
            for rival in self.rivals
        )
        which = "with the largest gap" if len(self.rivals) > 1 else "that takes longest"
        return (
            f"{self.comparison.subject}: the region "
            f"{which} is '{self.region.name}' ({wording.listing(self.region.operators, 5)}), "
            f"at {wording.listing(times)}."
        )

    def sentence(self) -> str:
        place = f"{layout.RESULTS}/{self.folder}"
        return f"{self._about()} To measure it alone, run `cd {place} && {self.command()}`."

    def _cut(self, results: Path, target: Path) -> str | None:
        """Write the model and its inputs, or say why not."""
        from onnxbench.benchmarks.profile import cutting, survey

        step = layout.reference_path(os.path.basename(self.comparison.survey))
        with contextlib.chdir(results.parent):
            if not os.path.exists(step) or not os.path.exists(records.read_json(step)["staged"]):
                return "The whole model is not here, as in an archive."
            try:
                cutting.save(
                    records.read_json(step), [n["node"] for n in self.region.nodes], target
                )
            except survey.NotComputed as error:
                return f"Its inputs could not be computed: {error}"
        return None

    def save(self, results: Path) -> None:
        target = results.absolute() / self.folder
        target.mkdir(parents=True, exist_ok=True)
        for name in ("model.onnx", "inputs.npz", "config.yaml"):
            (target / name).unlink(missing_ok=True)
        if problem := self._cut(results.absolute(), target):
            text = f"It was not saved as a model. {problem}"
        else:
            text = (
                "model.onnx is that region with its real weights, and inputs.npz has what it was "
                f"given.\nTo measure it, run this here:\n\n{self.command()}"
            )
            if self.entries:
                config = archive.config_text({"implementations": self.entries})
                (target / "config.yaml").write_text(config, encoding="utf-8")
        (target / "README.txt").write_text(f"{self._about()}\n{text}\n", encoding="utf-8")


def planned(comparisons: Sequence[LineUp], manifest: Draft) -> Iterator[Report]:
    taken = set()
    for index, comparison in enumerate(comparisons, 1):
        if not (chosen := comparison.to_report()):
            continue
        region, rivals = chosen
        words = re.findall(
            r"\w+", f"{comparison.subject.workload} {comparison.subject.size}", re.ASCII
        )
        name = "-".join(words)[:80]
        name = f"{name}.{index}".lstrip(".") if not name or name.lower() in taken else name
        taken.add(name.lower())
        entries = {
            rival.implementation: entry
            for rival in rivals
            if (entry := manifest["config"]["implementations"][rival.implementation])
            and (
                entry.get("adapter") != rival.implementation
                or any(map(entry.get, ("options", "python", "requirements")))
            )
        }
        yield Report(comparison, region, rivals, f"regions/{name}", entries)


def save_all(results: Results, folder: Path) -> None:
    for report in planned(reading.comparisons(results), results.run.manifest):
        report.save(folder)
