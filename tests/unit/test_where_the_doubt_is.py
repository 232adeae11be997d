"""Further rounds go only to the cases that are still in doubt."""

from collections import Counter
from pathlib import Path

from support import awkward_models as make
from support.direct import measure, plan, resolve
from support.project import kernels

SCRIPTED = '''
import os
from types import SimpleNamespace

from onnxbench.worker.loop import Loop


class Adapter:
    """Its nth process takes the nth of `costs` for a call, and the last from then on."""

    modules = ("numpy",)
    options = {"costs": list}

    def __init__(self, options):
        import numpy

        self.exp, self.now_ns, costs = numpy.exp, 0, options["costs"]
        os.makedirs(folder := "-".join(costs), exist_ok=True)
        count = len(os.listdir(folder))
        os.mkdir(f"{folder}/{count}")
        self.cost_ns = 1000 * int(costs[min(count, len(costs) - 1)])
        Loop.__init__.__defaults__ = (lambda: self.now_ns,)

    def open(self, path, request):
        def run(feeds):
            self.now_ns += self.cost_ns
            return [self.exp(feeds["X"])]

        return SimpleNamespace(run=run)
'''


def scripted(costs, **more):
    Path("scripted.py").write_text(SCRIPTED)
    builds = {n: {"adapter": "scripted.py", "options": {"costs": c}} for n, c in costs.items()}
    return kernels(*costs, implementations=builds, baseline="base", **more)


def test_auto_stops_measuring_a_rival_once_it_has_its_verdict(here):
    config = scripted({"base": [1000], "far": [3000], "near": [1100, 990, 1100]}, samples="auto")
    measured = measure(**config)
    counts = Counter(record["implementation"] for record in measured.records)
    assert counts == {"base": 12, "near": 12, "far": 8}
    assert [measured.row(implementation=n)["verdict"] for n in ("far", "near")] == ["worse"] * 2
    assert plan(config)[1].launches == []


def test_a_large_difference_without_a_verdict_gets_extra_rounds(here):
    config = scripted({"base": [1000], "far": [3000], "unsure": [1500, 990, 1500]}, samples=6)
    config["benchmarks"]["kernels"]["extra_samples"] = 14
    measured = measure(**config)
    counts = Counter(record["implementation"] for record in measured.records)
    assert counts == {"base": 11, "unsure": 11, "far": 6}
    assert [measured.row(implementation=n)["verdict"] for n in ("far", "unsure")] == ["worse"] * 2


def test_only_the_default_count_gets_extra_rounds(here):
    def extra(**config):
        return plan({"run": "kernels", **config})[0].config.benchmarks["kernels"].settings

    assert (extra().extra_samples, extra(samples=6).extra_samples) == (14, 0)


def test_for_a_user_s_model_extra_rounds_go_to_inference_and_to_what_was_asked_for(here):
    def extra(**config):
        benchmarks = resolve({"models": {"m": "m.onnx"}, **config}).benchmarks
        return {name for name, each in benchmarks.items() if each.settings.extra_samples}

    make.write(here / "m.onnx", make.mlp())
    assert (extra(), extra(run="load_save")) == ({"inference"}, {"load_save"})
