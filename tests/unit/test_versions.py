"""`versions:` makes an ordered series, and each member is judged against the one before it."""

import pytest

from onnxbench.errors import Refused
from support import figures
from support.direct import resolve
from support.fabricate import Run, around

pytestmark = pytest.mark.usefixtures("here")


def test_each_version_becomes_an_implementation(here):
    series = {"adapter": "onnxruntime", "versions": ["1.9", "1.10", "./x-1.11-py3-none-any.whl"]}
    config = resolve({"implementations": {"ort": series}, "only": "ORT,tract", "baseline": "ort"})
    names = ("ort-1.9", "ort-1.10", "ort-1.11")
    assert (config.top.series["ort"], config.top.only) == (names, (*names, "tract"))
    assert config.top.baseline == "ort-1.9"
    assert [config.top.implementations[name].requirements for name in names[1:]] == [
        ("onnxruntime==1.10",),
        (str(here / "x-1.11-py3-none-any.whl"),),
    ]
    assert resolve(config.as_file()).as_file() == config.as_file()
    with pytest.raises(Refused, match=r"implementations\.ort: give only one"):
        resolve({"implementations": {"ort": {**series, "python": "python3"}}})


@pytest.mark.parametrize(
    ("version", "name", "requirement"),
    [
        ("1.2rc1", "ort-1.2rc1", "onnxruntime==1.2rc1"),
        ("other==2.0", "ort-2.0", "other==2.0"),
        ("https://h.invalid/x-1.2%2Bcpu-py3-none-any.whl", "ort-1.2+cpu", None),
    ],
)
def test_a_version_is_a_number_or_a_requirement(version, name, requirement):
    config = resolve({"implementations": {"ort": {"adapter": "onnxruntime", "versions": version}}})
    assert config.top.implementations[name].requirements == (requirement or version,)


def test_the_step_is_named_and_drawn():
    run = Run()
    run.manifest["config"]["series"] = {"lib": ["base", "b", "broken", "d"]}
    for name, latency, memory in (("base", 10, 50), ("b", 10, 80), ("broken", 1, 1), ("d", 15, 80)):
        records = run.add(name, latency=around(latency), peak_rss=around(memory))
        for entry in records[0]["metrics"].values() if name == "broken" else ():
            entry.update(status="crashed", reason="it broke")
    more = run.row("d")["more"]
    assert (more["previous"], more["previous_ratio"]) == ("b", pytest.approx(1.5))
    said = run.answer("release")
    assert "1.60x higher (1.60x to 1.60x) from base to b" in said
    assert "1.50x slower (1.50x to 1.50x) from b to d" in said
    assert said.count(" got ") == 2
    assert "inference-versions" in run.summary()["figures"]
    figure = figures.drawn(run.typed(), "inference-versions")
    latencies, memories = (figures.curves(axes)[0] for axes in figure.axes)
    assert [x for x, _ in latencies] == [0, 1, 3]
    assert [y for _, y in latencies + memories] == pytest.approx([10, 10, 15, 50, 80, 80], rel=0.01)
    assert {text.get_text() for axes in figure.axes for text in axes.texts} == {
        "1.50x slower",
        "1.60x higher",
    }
