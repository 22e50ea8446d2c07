"""Each released format keeps counting as current, and as stale."""

import json

import pytest

from cosmos_shaper.plan.formats import open_plan
from tests.support.projects import ROOT, SAMPLES, in_another_order, node

FIXTURES = ROOT / "tests" / "fixtures"
pytestmark = pytest.mark.parametrize("name", ["format-1.plan", "format-2.plan"])


@pytest.fixture
def stale(shaper, tmp_path, name):
    def check(edit):
        manifest = json.loads((SAMPLES / "manifest.json").read_text())
        manifest["nodes"] = {each["unique_id"]: each for each in edit(list(manifest["nodes"].values()))}
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        run = shaper("check", "manifest.json", "--plan", FIXTURES / name, "--format=json")
        return [finding["message"].partition(" since")[0] for finding in run.findings("stale-plan")]

    return check


def test_it_is_current_in_whatever_order_dbt_wrote_the_layers_nodes(stale, name):
    planned = {entry.id for entries in open_plan(FIXTURES / name).entries.values() for entry in entries}

    def reordered(nodes):
        inside = in_another_order([each for each in nodes if each["unique_id"] in planned], seed=1)
        return inside + [each for each in nodes if each["unique_id"] not in planned]

    assert stale(list) == stale(reordered) == []


def test_it_is_stale_after_a_change(stale):
    assert stale(lambda nodes: [*nodes, node("gold/new")]) == ["1 node added"]
    assert stale(lambda nodes: [*nodes, node("misc/new")]) == ["Nodes in no layer, or selectors, changed"]
    retagged = stale(lambda nodes: [{**each, "tags": ["x"]} if each["name"] == "stock" else each for each in nodes])
    assert retagged == ["1 node changed"]


def test_both_state_the_same_dag(name):
    shape = open_plan(FIXTURES / name).shape()
    assert shape == open_plan(FIXTURES / "format-2.plan").shape()
    assert list(shape.groups) == ["bronze", "silver", "gold", "late"]
