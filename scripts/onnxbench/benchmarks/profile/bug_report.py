"""The folder that a maintainer wants: one region as a model, and the command that measures it."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxbench import records
from onnxbench.analysis import wording
from onnxbench.analysis.rows import Results
from onnxbench.benchmarks.profile import reading, regions, sentences
from onnxbench.benchmarks.profile.regions import LineUp, Region, Rival
from onnxbench.runs import archive
from onnxbench.store import layout, receipts

if TYPE_CHECKING:
    from onnxbench.benchmarks.profile.survey import Survey
    from onnxbench.contracts.manifest import Draft, Settings

_HOW = (
    "model.onnx is that region with its real weights, and inputs.npz has what it was given.\n"
    "To measure it, run this here. While this folder lies in results/, add --directory with a "
    "folder outside it."
)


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

    def command(self, folder: str = "") -> str:
        """`folder` leads to the report's files, from where the command is to be run."""
        names = list(dict.fromkeys(rival.implementation for rival in self.rivals))
        threads = sorted({rival.threads for rival in self.rivals})
        words = ["onnxbench", "run", f"{folder}model.onnx", "--inputs", f"{folder}inputs.npz"]
        words += ["--benchmarks", "inference", "--implementations", ",".join(names)]
        words += ["--baseline", names[0], "--threads", ",".join(map(str, threads))]
        if self.entries:
            words += ["--configfile", f"{folder}config.yaml"]
        return shlex.join(words)

    def _about(self) -> str:
        times = (
            f"{wording.number(regions.level(self.region.ms[rival]).value)} ms in "
            f"{sentences.who(self.comparison, rival)}"
            for rival in self.rivals
        )
        which = "with the largest gap" if len(self.rivals) > 1 else "that takes longest"
        if len(self.rivals) > 1 and self.comparison.confirmed_instead(self.rivals[1]):
            which = "that adds most to the largest confirmed loss"
        return (
            f"{self.comparison.subject.title}: the region "
            f"{which} is '{self.region.name}' ({wording.listing(self.region.operators, 5)}), "
            f"at {wording.listing(times)}."
        )

    def sentence(self) -> str:
        """That run gets a folder of its own, or its working files would lie in the results."""
        command = self.command(f"{layout.RESULTS}/{self.folder}/")
        return f"{self._about()} To measure it alone, run `{command} --directory region`."

    def _survey(self) -> Survey | None:
        """None if the whole model is not at hand, as in an archive or a copy of the results."""
        step = layout.reference_path(os.path.basename(self.comparison.survey))
        found: Survey | None = records.read_json(step) if os.path.exists(step) else None
        return found if found and os.path.exists(found["staged"]) else None

    def _cut(self, target: Path) -> str | None:
        """Write the model and its inputs, or say why not."""
        from onnxbench.benchmarks.profile import cutting, survey

        if not (found := self._survey()):
            return "The whole model is not here, as in an archive."
        try:
            cutting.save(found, [node["node"] for node in self.region.nodes], target)
        except survey.NotComputed as error:
            return f"Its inputs could not be computed: {error}"
        return None

    def _is_saved(self, target: Path) -> bool:
        about = target / "README.txt"
        return about.is_file() and about.read_bytes().startswith(self._about().encode())

    def _write(self, results: Path) -> None:
        target = results / self.folder
        target.mkdir(parents=True, exist_ok=True)
        paths = [
            target / name for name in ("config.yaml", "README.txt", "model.onnx", "inputs.npz")
        ]
        if not self._survey() and self._is_saved(target):  # it could not be made again
            paths = [path for path in paths[:1] if not path.exists()]
        else:
            receipts.remove(results, *paths)
            if problem := self._cut(target):
                text = f"It was not saved as a model. {problem}"
            else:
                text = f"{_HOW}\n\n{self.command()}"
            paths[1].write_text(f"{self._about()}\n{text}\n", encoding="utf-8")
        if paths and self.entries and (target / "model.onnx").exists():
            config = archive.config_text({"implementations": _two_folders_down(self.entries)})
            paths[0].write_text(config, encoding="utf-8")
        receipts.note(results, *filter(Path.exists, paths))

    def save(self, results: Path) -> None:
        with contextlib.chdir(results.parent):
            self._write(Path(results.name))


def _two_folders_down(value: Any) -> Any:
    """The paths in the manifest's config start from the results folder."""
    if isinstance(value, dict):
        return {key: _two_folders_down(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_two_folders_down, value))
    return f"../../{value}" if isinstance(value, str) and value.startswith("../") else value


def planned(comparisons: Sequence[LineUp], manifest: Draft) -> Iterator[Report]:
    """A dataset gets none, because a report's inputs would publish one of its requests."""
    taken = set()
    for index, comparison in enumerate(comparisons, 1):
        if comparison.typical_request or not (chosen := comparison.to_report()):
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
