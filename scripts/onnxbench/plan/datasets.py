"""Check and digest a user's dataset while the run is planned."""

from __future__ import annotations

import json
import os
import sys
import tempfile

from onnxbench import records
from onnxbench.contracts.reference import DatasetSource, FeedSettings
from onnxbench.errors import Refused
from onnxbench.measure.process import BOOT
from onnxbench.process import child
from onnxbench.store.memo import Memo
from onnxbench.workloads.planned import Model

_LOADER_LIMIT_S = 3600


def _of_loader(model: Model, feed: FeedSettings, path: str) -> DatasetSource:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-B", BOOT, "workloads.dataset", f"{folder}/answer.json"]
        question = json.dumps([model.graph, feed, path])
        done = child.run(command, limit_s=_LOADER_LIMIT_S, stdin=question)
        if not os.path.exists(command[-1]):
            said = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.status}"
            raise Refused(f"{path} ended its process before it had given all requests ({said}).")
        answer = records.read_json(command[-1])
    if "refused" in answer:
        raise Refused(answer["refused"])
    found: DatasetSource = answer["source"]
    return found


class Datasets:
    def __init__(self, memo: Memo) -> None:
        self.memo, self.is_used = memo, False
        self._loaded: dict[str, DatasetSource] = {}

    def source(self, model: Model, feed: FeedSettings, path: str, code: str) -> DatasetSource:
        """Describe a dataset.

        Files are read again only when they change, but a loader may read anything, so it is always
        run.
        """
        from onnxbench.inputs.datasets import is_program
        from onnxbench.workloads import dataset

        self.is_used, feed = True, feed | {"prefill_tokens": 1, "decode_tokens": 0}
        question = ["dataset", model.provenance["sha256"], feed, path, code]
        if not is_program(path):
            question.append(self.memo.trees([path]))
            return self.memo.get(question, lambda: dataset.source(model.graph, feed, path))
        if (key := json.dumps(question)) not in self._loaded:
            self._loaded[key] = _of_loader(model, feed, path)
        return self._loaded[key]
