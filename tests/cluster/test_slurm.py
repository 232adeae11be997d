"""Against the real SLURM that with-slurm starts: `make test-cluster`."""

import itertools
import re
from collections import defaultdict

import pytest

from support.project import ROOT, clocked, faulty, kernels, wait_until
from support.published import leaks

pytestmark = pytest.mark.cluster
PROFILE = ("--profile", str(ROOT / "profiles" / "slurm"))


def nodes_by_size(project):
    nodes = defaultdict(set)
    for record in project.records():
        nodes[record["size"]].add(record["host"]["node"])
    return nodes


def test_comparisons_spread_over_nodes_and_each_keeps_to_its_own(project):
    (project.folder / "broken-1-py3-none-any.whl").touch()
    sizes = [8, 9, 10, 11]
    broken = {"own_env": {"adapter": "numpy", "requirements": "broken-1-py3-none-any.whl"}}
    config = kernels(
        "onnxruntime",
        "numpy",
        "own_env",
        samples=3,
        sizes=sizes,
        implementations=broken,
        hardware="test",
    )
    project.configure(config)
    project.snakemake(*PROFILE, "--configfile", "config.yaml")
    assert all(len(nodes) == 1 for nodes in nodes_by_size(project).values())
    nodes = set.union(*nodes_by_size(project).values())
    assert len(nodes) == 2
    assert leaks(r"node[12]\b", project.results / "raw", project.results / "manifest.json") == {}
    for node in nodes:
        own = [record for record in project.records() if record["host"]["node"] == node]
        assert all(a["ended_at"] < b["started_at"] for a, b in itertools.pairwise(own))
        assert [record["round"] for record in own] == [0, 0, 1, 1, 2, 2] * (len(own) // 6)
    assert len(project.rows(status="ok")) == 8
    assert {r["host"]["hardware"]["usable_cores"] for r in project.records()} == {2}
    assert all("could not be built" in row["reason"] for row in project.rows(status="unavailable"))
    assert not any(re.search("apart|overlap", row["flags"]) for row in project.rows())

    jobs = project.execute("scontrol", "--oneliner", "show", "jobs").splitlines()
    measuring = [job for job in jobs if "measure_comparison" in job and str(project.folder) in job]
    assert len(measuring) == 4
    assert all("OverSubscribe=NO" in job and "MinMemoryNode=0 " in job for job in measuring)
    assert not any("rule_environment" in job for job in jobs)

    project.configure(kernels("onnxruntime", "numpy", samples=3, sizes=sizes, hardware="test"))
    dry = project.snakemake(*PROFILE, "--configfile", "config.yaml", "--dry-run")
    assert not re.search(r"^measure\w* +\d", dry, re.M)
    assert len(project.added_by(lambda: project.run("--samples", "4", "--", *PROFILE))) == 8
    assert all(len(nodes) == 1 for nodes in nodes_by_size(project).values())


def test_a_cancelled_job_keeps_its_finished_samples(project):
    implementations = {"f": faulty("hang", trigger="trigger")}
    project.configure(kernels("f", samples=30, implementations=implementations))
    run = project.start("--", *PROFILE)
    try:
        wait_until(project.raw, 300)
        (project.folder / "trigger").touch()
        wait_until((project.folder / "hanging").exists)
        project.execute("scancel", "--me")
        assert run.wait(300) == 3
    finally:
        run.kill()
    wait_until(lambda: not project.processes())
    (project.folder / "trigger").unlink()
    finished = len(project.raw())
    assert len(project.added_by(lambda: project.run("--", *PROFILE))) == 30 - finished > 0
    assert (project.row()["status"], len(nodes_by_size(project)["64"])) == ("ok", 1)


def test_rivals_take_turns_on_a_node_until_they_are_settled(project):
    rivals = {"base": clocked(1000), "slow": clocked(2000)}
    project.configure(kernels(*rivals, samples="auto", sizes=[8, 9], implementations=rivals))
    project.run("--", *PROFILE)
    rows = project.rows(implementation="slow")
    assert [(row["samples"], row["verdict"]) for row in rows] == [("8", "worse")] * 2
    assert len({record["turns"]["contest"] for record in project.records()}) == 16
    assert all(len(nodes) == 1 for nodes in nodes_by_size(project).values())
