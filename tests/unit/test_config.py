"""Config as people write it gives the same plan as a clean file, or a message with the cause."""

import json

import jsonschema
import pytest
import yaml

from onnxbench import catalogue
from onnxbench.config import schema
from onnxbench.config.settings import Loop
from onnxbench.errors import Refused
from onnxbench.resolver import json_schema
from onnxbench.resolver import resolved as config
from onnxbench.resolver.layers import Layer
from support import awkward_models as make
from support.direct import missing, plan, resolve
from support.project import ROOT

pytestmark = pytest.mark.usefixtures("here")
CLEAN = """\
preset: smoke
samples: 8
floor: false
run: [kernels, cold_start]
benchmarks:
  kernels:
    ops: [Exp]
    threads: [1, 2, 4]
    implementations: [onnx_light, numpy]
  cold_start:
    layouts: [2-file]
"""


def planned(here, content):
    (here / "c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    made = plan(config.load([here / "c.yaml"]))[1]
    keys = [case.key for comparison in made.comparisons for case in comparison.cases]
    return keys, missing(made)


def test_variants_give_the_same_plan(here):
    expected = planned(here, CLEAN)
    for variant in [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.upper(),
        CLEAN + "implementations:\nmodels:\nhardware: null\n",
        CLEAN.replace("onnx_light", '" onnx-light "').replace("cold_start", "cold-start"),
        CLEAN.replace("[Exp]", "exp").replace("8", '"8"').replace("[1, 2, 4]", "1,2,4"),
        CLEAN.replace("false", "no").replace("samples:", "samples :").replace(": ", ":\u00a0"),
    ]:
        assert planned(here, variant) == expected, variant


@pytest.mark.parametrize(
    ("text", "said"),
    ids=lambda value: str(value)[:40],
    argvalues=[
        ("sample: 3", "unknown key 'sample'; did you mean 'samples'"),
        ("samples: many", "samples: expected a whole number"),
        ("samples: 2.5", "samples: expected a whole number"),
        ("samples: true", "samples: expected a whole number"),
        ("preset:", "preset: it has no value"),
        ("samples: 0", "samples: 0 is out of range"),
        ("samples: [1]", "samples: expected one value"),
        ("samples: 1\nsamples: 2", "line 2: duplicate key 'samples'"),
        ("samples: 1\nSamples: 2", "duplicate key"),
        ("preset: smok", "did you mean 'smoke'"),
        ("run: [kernel]", "did you mean 'kernels'"),
        ("run: []", "run: the list is empty"),
        ("threads: 0", "threads: 0 is out of range"),
        ("timeout_s: .inf", "timeout_s: expected a number"),
        ("benchmarks: {kernels: {sizes: '1,024'}}", "benchmarks.kernels.sizes: .*leading zero"),
        ("benchmarks: {kernels: {threads: 1,2}}", r"write a list as \[1, 2\]"),
        ("benchmarks: {kernels: {layouts: 2-file}}", "benchmarks.kernels: unknown key 'layouts'"),
        ("benchmarks: {kernels: {implementations: [trakt]}}", "did you mean 'tract'"),
        ("benchmarks: {kernels: {implementations: [onnx]}}", "'onnx' cannot take part in kernels"),
        (
            "benchmarks: {kernels: {implementations: [tract], baseline: numpy}}",
            "baseline: 'numpy' is not one",
        ),
        ("benchmarks: {inference: {models: [gem_chain]}}", "did you mean 'gemm_chain'"),
        ("implementations: {x: {adapter: onnxruntim}}", "did you mean 'onnxruntime'"),
        ("implementations: {x: {adapter: missing.py}}", "missing.py does not exist"),
        ("implementations: {x: {adapter: tract, python: p, requirements: r}}", "only one of"),
        ("implementations: {floor: {adapter: tract}}", "is reserved for built-in rows"),
        ("models: {x: {layers: 2}}", "either `path` or `builder`"),
        ("dims: {batch: 2}", "dims: unknown free dimension 'batch'"),
        ("dims: {total_sequence_length: 2}", "follows the KV cache"),
        ("a:\n\tb: 1", "line 2: not valid YAML.*tabs"),
        ("samples:3", "a space after each colon"),
        ("a: &a [*a]", "nested over 32 levels"),
        ("[" * 200 + "]" * 200, "nested over 32 levels"),
        (f"a: &a {'x' * 400_000}\nb: [{'*a,' * 20_000}]", "4 MiB of text"),
        (CLEAN.encode("utf-16-be"), "Save it as UTF-8"),
        ("é".encode("latin-1"), "Save it as UTF-8"),
    ],
)
def test_a_message_names_the_file_and_the_cause(here, text, said):
    with pytest.raises(Refused, match=rf"c\.yaml.*{said}"):
        planned(here, text)


def test_too_many_jobs_are_refused():
    with pytest.raises(Refused, match="the limit is 200,000"):
        plan({"samples": 100_000})


def test_paths_start_at_the_config_file_or_at_home(here, monkeypatch):
    monkeypatch.setenv("HOME", str(here / "home"))
    path = make.write(here / "sub" / "c.yaml", b"models: {a: ../a.onnx, b: {path: ~/b.onnx}}")
    models = config.load([path]).top.models
    assert (models["a"].path, models["b"].path) == (
        str(here / "a.onnx"),
        str(here / "home" / "b.onnx"),
    )


def test_a_later_layer_s_top_level_beats_an_earlier_layer_s_benchmark(here):
    layers = [{"threads": 3, "benchmarks": {"kernels": {"threads": 5}}}, {"threads": 7}]
    first, second = (Layer("layer", raw, here) for raw in layers)
    assert [
        config.load([], first).benchmarks[name].settings.threads
        for name in ("kernels", "inference")
    ] == [(5,), (3,)]
    assert config.load([], first, second).benchmarks["kernels"].settings.threads == (7,)


def test_own_models_replace_the_built_in_ones_and_are_optimized():
    resolved = resolve({"models": {"mine": "m.onnx"}})
    assert list(resolved.benchmarks) == ["cold_start", "load_save", "session_init", "inference"]
    settings = resolved.benchmarks["cold_start"].settings
    assert (settings.models, settings.optimize) == (("mine",), (True,))
    assert resolved.benchmarks["inference"].settings.interleave == "turns"


def test_the_resolved_config_is_frozen():
    resolved = resolve({"dims": {"n": [1, 2]}})
    with pytest.raises(ValueError, match="frozen"):
        resolved.benchmarks["kernels"].settings.samples = 1
    for mapping in (resolved.benchmarks, resolved.top.models, resolved.top.dims):
        with pytest.raises(TypeError):
            mapping["n"] = None
    assert resolved.top.dims["n"] == (1, 2)


@pytest.mark.parametrize("preset", schema.PRESETS)
def test_a_resolved_config_is_a_config_with_the_same_plan(here, preset):
    expander, made = plan({"preset": preset})
    assert planned(here, yaml.safe_dump(expander.config.as_file()))[1] == missing(made)


def test_rounds_are_interleaved_and_shuffled_by_the_seed():
    def order(seed):
        raw = {
            "run": "kernels",
            "seed": seed,
            "control": False,
            "threads": 1,
            "benchmarks": {"kernels": {"ops": "Exp", "sizes": [8, 9]}},
        }
        made = plan(raw)[1]
        who = {c.key: (c.spec["identity"]["size"], c.implementation) for c in made.due}
        return [(slot["round"], *who[slot["case"]]) for slot in missing(made)]

    first = order(1)
    assert [place[:2] for place in first] == [
        (r, size) for r in range(6) for size in "89" for _ in range(4)
    ]
    assert len({tuple(name for _, _, name in first[i : i + 4]) for i in range(0, 48, 4)}) > 4
    assert order(1) == first != order(2)
    for start in range(0, 48, 16):  # so each comes before each other equally often
        names = [name for _, _, name in first[start : start + 12]]
        assert names[:4] == names[8:][::-1]


def test_every_key_is_documented():
    page = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    sections = (
        schema.Top,
        *(kind.definition.settings_type for kind in catalogue.built_in().values()),
        schema.Model,
        schema.Implementation,
        Loop,
        schema.Tolerance,
    )
    assert [
        key for section in sections for key in section.model_fields if f"`{key}`" not in page
    ] == []


def test_the_json_schema_is_current_and_fits_the_config_files():
    assert (ROOT / "config" / "schema.json").read_text() == json_schema.text(), "make schema"
    validator = jsonschema.Draft202012Validator(json.loads(json_schema.text()))
    for path in (ROOT / "config").rglob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text()) or {})
    validator.validate(resolve({"run": list(catalogue.built_in())}).as_file())
    for wrong in ({"sample": 1}, {"preset": "x"}, {"benchmarks": {"kernels": {"layouts": []}}}):
        assert not validator.is_valid(wrong)
