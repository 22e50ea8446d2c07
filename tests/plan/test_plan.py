import json
import os
import subprocess
import sys
from random import Random

import pytest

from cosmos_shaper.analysis.planner import analyze
from cosmos_shaper.cli.settings_flags import settings_from
from cosmos_shaper.errors import InputError
from cosmos_shaper.model.naming import node_name
from cosmos_shaper.plan.file import sealed
from cosmos_shaper.plan.formats import open_plan
from cosmos_shaper.read.inputs import read_inputs
from tests.support.projects import LAYER_FLAGS, in_another_order, node, random_nodes, wide, write_ls, write_manifest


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


@pytest.mark.parametrize(
    "flags", [[], ["--wiring=lineage", "--max-group-size=5", "--should-detach-multiple-parents-tests"]]
)
def test_the_order_in_which_dbt_wrote_things_changes_no_byte(shaper, tmp_path, flags):
    nodes = [
        {**each, "tags": [*each["tags"], "b", "a"], "config": {**each["config"], "tags": ["b", "a"]}}
        for each in random_nodes(5, size=90)
    ]
    plans = set()
    for seed in range(4):
        manifest = write_manifest(tmp_path / "manifest.json", in_another_order(nodes, seed))
        assert shaper("shape", manifest, *LAYER_FLAGS, *flags, "--out=a.plan").code == 0
        plans.add((tmp_path / "a.plan").read_bytes())
    assert len(plans) == 1


@pytest.mark.parametrize(
    "flags", [["--test-behavior=after_all"], ["--fix-order", "--max-group-size=9"], ["--wiring=lineage"]]
)
def test_a_plan_gives_back_the_shape_that_it_was_written_from(shaper, tmp_path, flags):
    manifest = write_manifest(tmp_path / "manifest.json", [*random_nodes(7, backward=0.2), *wide(12, 12, 12)])
    shaper("shape", manifest, *LAYER_FLAGS, *flags, "--out=a.plan")
    plan = open_plan("a.plan")
    settings = settings_from(None, plan.header.flags, [manifest])
    assert plan.shape() == analyze(read_inputs([str(manifest)]), settings).shaped.shape


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_worker_finds_each_node_with_its_tests_and_nothing_else(shaper, tmp_path, line_end):
    nodes = [*random_nodes(6, size=120), node("gold/m\t\n1"), node("gold/é"), node("gold/é", package="other")]
    (tmp_path / "cosmos-shaper.toml").write_text('severity = {task-id-invalid = "info", task-id-collision = "info"}')
    shaper("shape", write_ls(tmp_path / "ls", nodes), *LAYER_FLAGS, "--out=a.plan")
    (tmp_path / "a.plan").write_bytes((tmp_path / "a.plan").read_bytes().replace(b"\n", line_end))
    plan = open_plan("a.plan")
    tested = {each["unique_id"]: each["depends_on"]["nodes"] for each in nodes if each["resource_type"] == "test"}
    for layer, entries in plan.entries.items():
        assert len(entries) > 30
        for name in {node_name(entry.id) for entry in entries if entry.id not in tested}:
            own = {entry.id for entry in entries if node_name(entry.id) == name}
            expected = [entry for entry in entries if own & {entry.id, *tested.get(entry.id, ())}]
            assert plan.around(layer, name) == expected
        assert [plan.around(layer, name) for name in ("", "a", "m", "zzz")] == [[]] * 4


def test_a_plan_that_needs_more_than_this_reader_has_says_so(shaper, tmp_path):
    shaper("shape", write_manifest(tmp_path / "manifest.json", wide(2, 2)), "--out=a.plan")
    header, rest = (tmp_path / "a.plan").read_bytes().split(b"\n", 1)
    header = sealed(header[:-9].replace(b'"requires":[]', b'"requires":["time travel"]'))
    (tmp_path / "a.plan").write_bytes(header + b"\n" + rest)
    run = shaper("check", "manifest.json", "--plan=a.plan")
    assert (run.code, "needs support for time travel" in run.err) == (3, True)


def test_a_plan_that_is_replaced_while_it_is_read(shaper, tmp_path):
    shaper("shape", write_manifest(tmp_path / "manifest.json", wide(2, 2)), "--out=a.plan")
    plan = open_plan("a.plan")
    shaper("shape", write_manifest(tmp_path / "manifest.json", wide(3, 2)), "--out=a.plan")
    with pytest.raises(InputError, match="was replaced"):
        plan.around("bronze", "b0")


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
