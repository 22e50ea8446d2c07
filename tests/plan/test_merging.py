"""A plan is fit to commit."""

import subprocess
from difflib import unified_diff
from random import Random

import pytest

from tests.support.projects import LAYER_FLAGS, LAYERS, check, node, wide, write_manifest

BASE = [*wide(12, 12, 3, tested=True), node("bronze/early", "s0"), node("unlayered/helper")]
FLAGS = [[], ["--test-behavior=after_all"], ["--fix-order"], ["--wiring=lineage"]]


@pytest.fixture
def plan(shaper, tmp_path):
    def shape(name, nodes, flags=()):
        manifest = write_manifest(tmp_path / "manifest.json", nodes)
        assert shaper("shape", manifest, *LAYER_FLAGS, *flags, "--out", name).code == 0
        return (tmp_path / name).read_text().splitlines()

    return shape


def merge():
    return subprocess.run(["git", "merge-file", "ours.plan", "base.plan", "theirs.plan"]).returncode


@pytest.mark.parametrize("flags", FLAGS, ids=" ".join)
def test_a_new_model_adds_four_lines(plan, flags):
    before, after = plan("a.plan", BASE, flags), plan("a.plan", [*BASE, node("silver/new", "b1")], flags)
    assert [line[0] for line in unified_diff(before, after, n=0) if line[:2] not in ("@@", "--", "++")] == ["+"] * 4


@pytest.mark.parametrize("flags", FLAGS, ids=" ".join)
@pytest.mark.parametrize("seed", range(5))
def test_two_branches_that_each_add_a_model_merge_into_a_current_plan(shaper, plan, tmp_path, flags, seed):
    """The names sort side by side, and the two models may share a layer and a parent."""
    random = Random(seed)
    ours, theirs = (
        [
            node(f"{layer}/new_{seed}{side}", *random.choice([[], ["b1"]])),
            check(f"{layer}/t{side}", f"new_{seed}{side}"),
        ]
        for side, layer in zip("ab", random.choices([*LAYERS[:2], "unlayered"], [3, 3, 1], k=2), strict=True)
    )
    for name, added in (("base", []), ("ours", ours), ("theirs", theirs)):
        plan(f"{name}.plan", [*BASE, *added], flags)
    assert merge() == 0
    assert (tmp_path / "ours.plan").read_text().splitlines() == plan("both.plan", [*BASE, *ours, *theirs], flags)
    assert not shaper("check", "manifest.json", "--plan=ours.plan", "--format=json").findings("stale-plan")


@pytest.mark.parametrize("in_the_header", [False, True])
def test_a_conflict_is_named_and_shape_resolves_it(shaper, plan, in_the_header):
    plan("base.plan", BASE)
    for name, version in (("ours", "3.1"), ("theirs", "3.2")):
        plan(f"{name}.plan", [*BASE, node("gold/new", owner=name)], [f"--airflow={version}"] if in_the_header else [])
    assert merge() > 0
    run = shaper("check", "manifest.json", "--plan=ours.plan")
    assert (run.code, "holds a merge conflict" in run.err) == (3, True)
    assert plan("ours.plan", BASE) == plan("base.plan", BASE)
