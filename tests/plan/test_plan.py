import json
import os
import subprocess
import sys
from random import Random

import pytest

from cosmos_shaper.plan.read import Plan
from cosmos_shaper.predict.naming import node_name
from tests.support.projects import LAYER_FLAGS, node, random_nodes, wide, write_ls, write_manifest


def test_same_input_same_bytes(tmp_path):
    nodes, plans = random_nodes(5, size=90), set()
    for seed in range(3):
        folder = tmp_path / f"run{seed}"
        folder.mkdir()
        Random(seed).shuffle(nodes)
        (folder / f"ls{seed}").write_text("\n".join(map(json.dumps, nodes)))
        command = [sys.executable, "-m", "cosmos_shaper", "shape", folder / f"ls{seed}", "--out", "a.plan"]
        subprocess.run(
            command, cwd=folder, env={**os.environ, "PYTHONHASHSEED": str(seed)}, check=True, capture_output=True
        )
        plans.add((folder / "a.plan").read_bytes())
    (plan,) = plans
    assert str(tmp_path).encode() not in plan


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_bisection_finds_every_node_and_nothing_else(shaper, tmp_path, line_end):
    nodes = [*random_nodes(6, size=120), node("gold/m\t\n1"), node("gold/é"), node("gold/é", package="other")]
    shaper("shape", write_ls(tmp_path / "ls", nodes), *LAYER_FLAGS, "--out=a.plan")
    (tmp_path / "a.plan").write_bytes((tmp_path / "a.plan").read_bytes().replace(b"\n", line_end))
    plan = Plan("a.plan")
    for layer, entries in plan.entries.items():
        assert len(entries) > 30
        for entry in entries:
            name = node_name(entry.id)
            assert plan.named(layer, name) == [each for each in entries if node_name(each.id) == name]
        assert [plan.named(layer, name) for name in ("", "a", "m", "zzz")] == [[]] * 4


def test_shape_replaces_a_plan_and_nothing_else(shaper, tmp_path):
    manifest = write_manifest(tmp_path / "manifest.json", wide(2, 2))
    (tmp_path / "dag.py").write_text("print()")
    for target in ("dag.py", "manifest.json", "."):
        run = shaper("shape", manifest, "--out", target)
        assert run.code == 2 and "is not a plan" in run.err
    assert (tmp_path / "dag.py").read_text() == "print()"
    assert shaper("shape", manifest, "--out", "dags/a.plan").code == 0
    old = (tmp_path / "dags/a.plan").read_bytes()
    assert shaper("shape", "dag.py", "--out", "dags/a.plan").code == 3
    assert (tmp_path / "dags/a.plan").read_bytes() == old
    assert shaper("shape", write_manifest(manifest, wide(3, 2)), "--out", "dags/a.plan").code == 0
    assert (tmp_path / "dags/a.plan").read_bytes() != old
    assert os.listdir("dags") == ["a.plan"]
