"""Complete a drafted manifest, and tell whether a stored one still holds."""

from __future__ import annotations

import datetime
import hashlib
import importlib.metadata
import json

from onnxbench import files, records
from onnxbench.contracts.manifest import Draft, Manifest
from onnxbench.measure import host
from onnxbench.process import child
from onnxbench.sampling.ledger import Ledger
from onnxbench.store import command_line, digests, layout, privacy
from onnxbench.version import VERSION


def _records_digest(manifest: Draft) -> str:
    digest = hashlib.sha256()
    for path in records.listed(manifest):
        digest.update(path.encode() + digests.of_file(f"{layout.RESULTS}/{path}").encode())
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
            done = child.run(command, limit_s=60, folder=files.WORKFLOW)
        except OSError:
            return None
        return done.stdout.strip() or None
    try:
        origin = importlib.metadata.distribution("onnxbench").read_text("direct_url.json")
    except importlib.metadata.PackageNotFoundError:
        return None
    commit: str | None = json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
    return commit


def complete(ledger: Ledger, command: str) -> Manifest:
    """Add what is known only once the samples are taken."""
    drafted, screen = ledger.concluded(), privacy.Screen()
    try:
        with open(layout.JOB_SPANS) as file:
            spans = [line.split() for line in file]
    except OSError:
        spans = []
    return {
        **drafted,
        "records_digest": _records_digest(drafted),
        "started_at": ledger.terms.started_at,
        "created_at": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "command": command_line.screened(command, drafted["config"], screen),
        "onnxbench": {"version": VERSION, "commit": _commit()},
        "host": screen.host(host.describe(layout.WORK)),
        "jobs": ledger.finished_jobs(),
        "job_spans": [(s[0], float(s[1]), float(s[2])) for s in spans if len(s) == 3],
    }
