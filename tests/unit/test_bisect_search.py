"""Whom `bisect` blames, in seeded replays, and what it does with incomplete clones."""

import functools
import os
import shlex
import subprocess
import sys

import numpy as np
import pytest

from onnxbench.bisection import builds
from onnxbench.bisection.history import History, git
from onnxbench.engine import request
from onnxbench.errors import Refused
from onnxbench.runs import outline
from support import direct
from support.project import clocked, kernels
from support.replayed_bisection import bisect, commit, merge


def noisy(seed=0, spread=0.002):
    return functools.partial(np.random.default_rng(seed).lognormal, 0, spread)


def blamed(repository, good, *flags, noise=None):
    status, said = bisect(repository, good, "HEAD", noise or noisy(), *flags)
    assert status == 0, said
    return said.splitlines()[-1].removeprefix("The first slow commit is ").split()[0]


@pytest.fixture
def repository(here):
    return here / "r"


def test_a_slowdown_is_measured_until_the_margin_is_decided(repository):
    commits = [commit(repository, cost_a=cost) for cost in (100, 100, 130, 130)]
    for seed in range(6):
        noise = noisy(seed, 0.06)
        assert blamed(repository, commits[0], "--margin", "20", noise=noise) == commits[2]


def test_a_comparison_s_plan_waits_for_its_margin_but_is_no_gate(here):
    flags = kernels("old", "new", samples="auto", baseline="old", candidates="new", margin=5)
    flags |= {"implementations": {"old": clocked(1), "new": clocked(2)}, "metrics": "latency"}
    asked = {"flags": flags, "folder": here, "files": [], "directory": None, "configfiles": []}
    _, made = direct.plan(request.resolve(asked | {"bisection_margin": 20}, []))
    planned = outline.of(made.ledger.draft)
    assert planned.gate is None
    assert planned.margin_to_decide == outline.Gate(["new"], 1, 20, ["latency"])


def test_a_margin_that_is_not_decided_is_not_denied(repository):
    good, bad = commit(repository, cost_a=100), commit(repository, cost_a=120)
    status, said = bisect(repository, good, bad, noisy(0, 0.06), "--margin", "20")
    assert status == 4 and said.endswith(f"Could not tell. The slowdown lies in {good}..{bad}\n")
    status, said = bisect(repository, good, bad, noisy(), "--margin", "25")
    assert status == 4 and "Nothing to bisect: BAD shows no slowdown beyond 25%" in said


def test_without_a_margin_a_commit_near_a_third_of_the_slowdown_is_not_skipped(repository):
    good, near, bad = (commit(repository, cost_a=cost) for cost in (100, 126, 200))
    assert blamed(repository, good, noise=noisy(0, 0.03)) in (near, bad)


def test_small_drift_takes_the_blame_only_under_a_small_margin(repository):
    commits = [commit(repository, cost_a=cost) for cost in (100, 100, 108, 108, 200)]
    assert blamed(repository, commits[0]) == commits[4]
    assert blamed(repository, commits[0], "--margin", "3") == commits[2]


@pytest.mark.parametrize("fault", ["unchecked", "wrong", "flaky"])
def test_a_faulty_commit_is_never_called_fast(repository, fault):
    good, faulty = commit(repository, cost_a=100), commit(repository, cost_a=50, fault=fault)
    bad = commit(repository, cost_a=200, fault="none")
    status, said = bisect(repository, good, bad, noisy())
    assert status == 4 and "Fast" not in said and f"  {faulty[:10]} (" in said


@pytest.mark.parametrize(("fault", "cure"), [("guess", "--value steps="), ("unchecked", "checked")])
def test_it_stops_at_once_if_no_commit_could_be_called_fast(repository, fault, cure):
    good, *_ = (commit(repository, cost_a=cost, fault=fault) for cost in (100, 100, 200))
    status, said = bisect(repository, good, "HEAD", noisy())
    assert status == 2 and cure in said and "Trying" not in said


@pytest.mark.parametrize("flags", [(), ("--margin", "20")])
@pytest.mark.parametrize("culprit", ["early", "late", "main", "merge", "after"])
def test_a_branch_that_forked_before_good_does_not_derail_it(repository, culprit, flags):
    """The branch lacks the commit that made GOOD three times as fast."""
    made = {}

    def add(name, make=commit, *branches):
        made[name] = make(repository, *branches, **{f"cost_{name}": 30 * (name == culprit)})

    commit(repository, cost_a=300)
    git(repository, "switch", "--create", "side")
    for name in ("start", "early", "middle", "late", "tip"):
        add(name)
    git(repository, "switch", "main")
    good = commit(repository, cost_a=100)
    add("main"), add("merge", merge, "side"), add("after")
    assert blamed(repository, good, *flags) == made[culprit]


def test_a_branch_that_merged_main_and_an_octopus_are_searched_too(repository):
    root = commit(repository, cost_a=300)
    git(repository, "switch", "--create", "side")
    culprit = commit(repository, cost_b=100)
    git(repository, "switch", "--create", "other", root)
    commit(repository, cost_c=0)
    git(repository, "switch", "main")
    good, _ = commit(repository, cost_a=100), commit(repository)
    git(repository, "switch", "side")
    merge(repository, "main"), commit(repository)
    assert blamed(repository, good) == culprit  # GOOD is not on the line of first parents
    git(repository, "switch", "main")
    commit(repository), merge(repository, "other", "side")
    assert blamed(repository, good) == culprit


def test_broken_commits_around_a_merge_give_the_culprit_or_a_range(repository):
    good = commit(repository, cost_a=100)
    git(repository, "switch", "--create", "side")
    culprit, _, _ = (commit(repository, cost_b=100) for _ in range(3))
    commit(repository, fault="wrong")
    git(repository, "switch", "main")
    merge(repository, "side"), commit(repository, fault="none")
    assert blamed(repository, good) == culprit

    git(repository, "switch", "--create", "old", "side")
    commit(repository, cost_c=200)
    git(repository, "switch", "main")
    before, merged = git(repository, "rev-parse", "HEAD"), merge(repository, "old")
    status, said = bisect(repository, before, merged, noisy())
    assert status == 4 and said.endswith(f"lies in {before}..{merged}\n")


def test_a_merge_of_an_unrelated_history_is_itself_the_culprit(repository):
    good = commit(repository, cost_a=100)
    git(repository, "switch", "--orphan", "vendor")
    commit(repository, cost_b=100)
    git(repository, "switch", "main")
    merged = merge(repository, "vendor")
    assert blamed(repository, good) == merged


def clone(repository, *options):
    git(repository, "config", "uploadpack.allowFilter", "true")
    command = ["git", "clone", "--quiet", *options, repository.as_uri(), "clone"]
    subprocess.run(command, cwd=repository.parent, check=True)
    return repository.parent / "clone"


def follow(said):
    subprocess.run(shlex.split(said.split("`")[1]), check=True, capture_output=True)


@pytest.mark.parametrize("lacks", ["good", "between", "fork"])
def test_a_shallow_clone_is_told_what_to_fetch(repository, lacks):
    commit(repository, cost_a=100)
    git(repository, "switch", "--create", "side")
    culprit, *_ = (commit(repository, cost_b=100) for _ in range(4))
    git(repository, "switch", "main")
    good = commit(repository)
    git(repository, "tag", "v1")
    merge(repository, "side")
    shallow = clone(repository, "--depth=2" if lacks == "fork" else "--depth=1")
    if lacks == "between":
        git(shallow, "fetch", "--depth=1", "origin", "tag", "v1")
    status, said = bisect(shallow, good, "HEAD", noisy())
    assert status == 2 and "is a shallow clone" in said
    follow(said)
    assert blamed(shallow, "v1") == culprit


def test_a_shallow_clone_that_is_deep_enough_builds_from_a_detached_head(repository, here):
    commits = [commit(repository, cost_a=n) for n in range(4)]
    git(repository, "tag", "--annotate", "--message=v1", "v1", commits[1])
    shallow = clone(repository, "--depth=3")
    git(shallow, "switch", "--detach")
    git(shallow, "branch", "--delete", "--force", "main")
    command = "git describe | grep ^v1-1- && git log && grep 2 cost-a"
    assert builds.requirements(History(shallow), commits[2], command, here / "home")


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone_is_told_what_to_fetch(repository, here, left_out):
    old, _ = commit(repository, cost_a=1), commit(repository, cost_a=2)
    history = History(clone(repository, f"--filter={left_out}"))
    git(history.top, "config", "gc.autoDetach", "false")
    with pytest.raises(Refused, match="is a partial clone") as refusal:
        builds.requirements(history, old, None, here / "home")
    follow(str(refusal.value))
    assert builds.requirements(history, old, "grep 1 cost-a", here / "home")


def test_a_linked_worktree_builds_with_its_submodules(repository, here, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    commit(here / "part", cost_a=7), commit(repository)
    git(repository, "submodule", "add", "../part")
    head = commit(repository)
    git(repository, "worktree", "add", "--detach", str(here / "linked"))
    assert builds.requirements(History(here / "linked"), head, "grep 7 part/cost-a", here / "home")


@pytest.mark.parametrize("prompt", ["read answer </dev/tty", "read answer"])
def test_a_build_that_prompts_ends_at_once(repository, here, prompt):
    """The bisection has a terminal, on which nobody answers."""
    script = """import fcntl, pathlib, sys, termios
from onnxbench.bisection import builds, history
fcntl.ioctl(0, termios.TIOCSCTTY)
open("/dev/tty").close()
builds.requirements(history.History(pathlib.Path("r")), *sys.argv[1:], pathlib.Path.cwd())"""
    ours, theirs = os.openpty()
    command = [sys.executable, "-c", script, commit(repository, cost_a=1), prompt]
    with open(ours), open(theirs) as terminal:
        done = subprocess.run(
            command, stdin=terminal, capture_output=True, start_new_session=True, timeout=60
        )
    assert b"DoesNotBuild: `build` ended with status" in done.stderr
