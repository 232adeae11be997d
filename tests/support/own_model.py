"""Inference on one user's model, m.onnx in the working folder."""

import onnx

from support.direct import measure


def infer(net, **entry):
    if net:
        onnx.save(net, "m.onnx")
    return measure(models={"m": {"path": "m.onnx", **entry}}, only="onnxruntime", run="inference")


def checked(net, **entry):
    measured = infer(net, **entry)
    assert measured.failures() == []
    assert not any("unchecked" in row["flags"] for row in measured.rows())
    return measured.records[0]["inputs"]
