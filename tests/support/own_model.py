"""Inference on one user's model, m.onnx in the working folder."""

from pathlib import Path

import onnx
import onnxruntime

from onnxbench.inputs.filling import Filler
from onnxbench.inputs.maker import Maker
from onnxbench.workloads.reference import attempts
from support.direct import measure

CHANGED_ADAPTER = """
from onnxbench.adapters import onnxruntime

class Adapter(onnxruntime.Adapter):
    def open(self, path, request):
        session = super().open(path, request)
        run = session.run
        session.run = lambda feeds: {change}
        return session
"""


def fed_to(net, **settings):
    """The first inputs that are made for a model or its text. onnxruntime must accept them."""
    onnx.save(onnx.parser.parse_model(net) if isinstance(net, str) else net, "m.onnx")
    feed = {"seed": 0, "dims": {}, "ranges": {}, "file": None, "prefill_tokens": 4}
    maker = Maker("m.onnx", {**feed, "decode_tokens": 3, **settings})
    filled = Filler(maker, next(attempts(maker)))
    session = onnxruntime.InferenceSession("m.onnx")
    outputs = session.run(None, filled.feeds)
    for step in filled.steps:
        cache = {link.input.name: outputs[link.output] for link in maker.decoder.links}
        outputs = session.run(None, step | cache)
    return filled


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
    return beside_changed(f"[y + {skew} for y in run(feeds)]", **entry)


def beside_changed(change, **entry):
    """The same for a copy whose outputs are the expression `change`."""
    Path("skewed.py").write_text(CHANGED_ADAPTER.format(change=change))
    measured = measure(
        models={"m": {"path": "m.onnx", **entry}},
        implementations={"skewed": {"adapter": "skewed.py"}},
        only="onnxruntime,skewed",
        run="inference",
    )
    return measured.rows(metric="latency")
