"""Prepare an operator case and run it on the real libraries, in this process."""

from onnxbench.adapters import Request, Unsupported
from onnxbench.adapters import numpy as numpy_adapter
from onnxbench.benchmarks.kernels import selection, steps, trial
from onnxbench.benchmarks.kernels.case import OperatorCase
from onnxbench.benchmarks.kernels.settings import Entry
from onnxbench.worker import values
from onnxbench.worker.agreement import Agreement


class Prepared:
    def __init__(self, case, folder, elements=0):
        case = OperatorCase.from_text(case.to_text())
        self.node, self.path = case.node, f"{folder}/model.onnx"
        recipe = {"operator": self.node.to_text(), "seed": 1}
        if case.seen:
            recipe["seen"] = vars(case.seen)
        steps.build(self.path, recipe)
        self.reference = steps.make({**recipe, "elements": elements, "folder": str(folder)})
        self.feeds = values.load(f"{folder}/inputs")["feeds"]
        assert not self.reference["missing"]
        self.expected = values.load(f"{folder}/outputs")

    def check(self, outputs):
        agreement = Agreement(self.reference["tolerance"])
        for got, wanted, declared in zip(outputs, self.expected, self.node.outputs, strict=True):
            assert got.dtype == declared.dtype
            agreement.compare("Y", got, wanted)
        assert agreement.unchecked == []

    def by_onnxruntime(self):
        return trial.adapter().open(self.path, trial.PLAIN).run(self.feeds)

    def by_numpy(self):
        request = Request(signature=self.reference["signature"], operator=self.node.op)
        return numpy_adapter.Adapter({}).open(self.path, request).run(self.feeds)

    def check_numpy(self):
        try:
            self.check(self.by_numpy())
        except Unsupported:
            return False
        return True


def written(**entry):
    return selection.of_entry(Entry.model_validate(entry), None)
