import pytest

from tests.support.projects import node, write_manifest


def tagged(place, tag):
    return {**node(place), "tags": [tag]}


@pytest.mark.parametrize(
    ("nodes", "layers", "how"),
    [
        ([node("gold/a"), node("bronze/b"), node("silver/c")], ["bronze", "silver", "gold"], "folders"),
        (
            [node("marts/a"), node("staging/crm/b"), node("intermediate/c")],
            ["staging", "intermediate", "marts"],
            "folders",
        ),
        ([node("3_Gold/a"), node("1_Bronze/b")], ["1_Bronze", "3_Gold"], "folders"),
        ([node("my crm/gold/a"), node("my crm/bronze/b"), node("web/bronze/c")], ["bronze", "gold"], "folders"),
        ([tagged("a", "gold"), tagged("b", "bronze")], ["bronze", "gold"], "tags"),
        ([node("alpha/a", "b"), node("zeta/b"), node("mid/c", "a")], ["zeta", "alpha", "mid"], "top-level folders"),
        ([node("a"), node("b")], ["dbt"], "none detected"),
    ],
)
def test_detected_layers_hold_every_model(shaper, tmp_path, nodes, layers, how):
    report = shaper("analyze", write_manifest(tmp_path / "manifest.json", nodes), "--format=json").json
    assert [group["name"] for group in report["groups"]] == layers
    assert how in report["layers_from"]
    assert sum(group["nodes"] for group in report["groups"]) == len(nodes)
    assert not report["findings"]
