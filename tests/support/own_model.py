"""Inference on one user's model, m.onnx in the working folder."""

from pathlib import Path

import onnx

from support.direct import measure

SKEWED_ADAPTER = """
from onnxbench.adapters import onnxruntime

class Adapter(onnxruntime.Adapter):
    def open(self, path, request):
        session = super().open(path, request)
        run = session.run
        session.run = lambda feeds: [y + {skew} for y in run(feeds)]
        return session
"""


def infer(net, **entry):
    if net:
        onnx.save(net, "m.onnx")
    return measure(models={"m": {"path": "m.onnx", **entry}}, only="onnxruntime", run="inference")


def checked(net, **entry):
    measured = infer(net, **entry)
    assert measured.failures() == []
    assert not any("unchecked" in row["flags"] for row in measured.rows())
    return measured.records[0]["inputs"]


def beside_skewed(skew, **entry):
    """The latency rows of onnxruntime, and of a copy whose outputs are off by `skew`.

    Two real runtimes give no dependable error: on some processors they agree to the last bit.
    """
    Path("skewed.py").write_text(SKEWED_ADAPTER.format(skew=skew))
    measured = measure(
        models={"m": {"path": "m.onnx", **entry}},
        implementations={"skewed": {"adapter": "skewed.py"}},
        only="onnxruntime,skewed",
        run="inference",
    )
    return measured.rows(metric="latency")
