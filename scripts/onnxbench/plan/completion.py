"""Complete a drafted manifest, and tell whether a stored one still holds. It imports little."""

from __future__ import annotations

import datetime
import hashlib
import importlib.metadata
import json
import subprocess

from onnxbench import files, records
from onnxbench.contracts.manifest import Draft, Manifest
from onnxbench.measure import host
from onnxbench.store import digests, layout, privacy
from onnxbench.version import VERSION


def _records_digest(manifest: Draft) -> str:
    digest = hashlib.sha256()
    for path in records.listed(manifest):
        digest.update(digests.of_file(f"{layout.RESULTS}/{path}").encode())
    return digest.hexdigest()


def is_current(drafted: Draft) -> bool:
    """Whether the manifest on disk describes this plan, and these very records."""
    try:
        with open(layout.MANIFEST, "rb") as file:
            stored = records.parse(file.read(), layout.MANIFEST, ("digest", "records_digest"))
        same_plan = stored["digest"] == drafted["digest"]
        return bool(same_plan and stored["records_digest"] == _records_digest(drafted))
    except (OSError, records.Damaged):
        return False


def _commit() -> str | None:
    if (files.WORKFLOW / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            done = subprocess.run(command, cwd=files.WORKFLOW, capture_output=True, text=True)
        except OSError:
            return None
        return done.stdout.strip() or None
    try:
        origin = importlib.metadata.distribution("onnxbench").read_text("direct_url.json")
    except importlib.metadata.PackageNotFoundError:
        return None
    commit: str | None = json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
    return commit


def complete(drafted: Draft, command: str) -> Manifest:
    """Add what is known only once the samples are taken."""
    counts = (facts["settings"].get("samples") for facts in drafted["benchmarks"].values())
    if drafted.get("run_offs") or not all(isinstance(count, int) for count in counts):
        from onnxbench import catalogue
        from onnxbench.sampling import open_ended

        drafted = open_ended.concluded(drafted, catalogue.of_run(drafted, own_code=True))
    try:
        with open(layout.JOB_SPANS) as file:
            spans = [line.split() for line in file]
    except OSError:
        spans = []
    return {
        **drafted,
        "records_digest": _records_digest(drafted),
        "created_at": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "command": privacy.Screen().command(command),
        "onnxbench": {"version": VERSION, "commit": _commit()},
        "host": privacy.Screen().document(host.describe(layout.RESULTS)),
        "job_spans": [(s[0], float(s[1]), float(s[2])) for s in spans if len(s) == 3],
    }
