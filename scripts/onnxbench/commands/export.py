"""`onnxbench export`: print a run as the JSON of another benchmark tracker."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections import Counter

from onnxbench import catalogue
from onnxbench.analysis import wording
from onnxbench.errors import Refused
from onnxbench.history import exports, intake
from onnxbench.runs import loader


def main(arguments: Namespace) -> int:
    is_bencher = arguments.format == "bencher"
    with loader.blaming(arguments.source):
        rows = intake.tracked(catalogue.summary(loader.read(arguments.source).run))
    # One file of github-action-benchmark has one direction. Bencher has one for each measure.
    if arguments.higher_is_better or not is_bencher:
        wanted = [row for row in rows if row.higher_is_better == arguments.higher_is_better]
    else:
        wanted = rows
    statuses = Counter(map(intake.status_of, wanted))
    trusted = [row for row in wanted if intake.status_of(row) == "ok"]
    notes = [f"{n:,} with the status {status}" for status, n in statuses.items() if status != "ok"]
    if others := len(rows) - len(wanted):
        other = "lower is better" if arguments.higher_is_better else "higher is better"
        flag = "without" if arguments.higher_is_better else "with"
        notes.append(f"{others:,} in which {other} (export them {flag} --higher-is-better)")
    left_out = f" Rows left out: {wording.listing(notes)}." if notes else ""
    if not trusted:
        raise Refused(f"{arguments.source} has no checked figure to export.{left_out}")
    document = exports.bencher(trusted) if is_bencher else exports.github_action_benchmark(trusted)
    print(json.dumps(document, indent=2))
    print(f"Exported {wording.count(len(trusted), 'row')}.{left_out}", file=sys.stderr)
    return 0
