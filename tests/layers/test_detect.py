import pytest

from cosmos_shaper.layers.assign import assign_layers
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.read.inputs import read_inputs
from tests.support.projects import ROOT, SAMPLES, node, write_ls, write_manifest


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


def selections(path, **settings):
    layers, _ = assign_layers(read_inputs([str(path)]), Settings(**settings))
    return {name: " ".join(layer.spec.select) for name, layer in layers.items()}


def seed(file):
    return {**node(file.rpartition("/")[2], kind="seed"), "original_file_path": f"{file}.csv"}


USUAL = [node(f"{layer}/{layer}{number}") for layer in ("staging", "marts") for number in range(3)]
READS_OUTSIDE = [
    *USUAL,
    seed("seeds/geo/countries"),
    seed("seeds/unread"),
    node("base/invoices", package="billing"),
    node("base/unread", package="billing"),
    node("dimensional/dim_country", "seed.shop.countries"),
    node("shared/rates"),
    node("shared/my dates/calendar"),
    node("staging/orders", "rates"),
    {**node("marts/revenue"), "depends_on": {"nodes": ["model.billing.invoices", "model.shop.dim_country"]}},
    node("marts/sales", "rates", "calendar"),
]


@pytest.mark.parametrize("write", [write_manifest, write_ls])
def test_what_a_layer_reads_joins_the_first_layer_that_reads_it(shaper, tmp_path, write):
    path = write(tmp_path / "input", READS_OUTSIDE)
    assert selections(path) == {
        "staging": "path:models/staging path:models/shared/rates.sql",
        "marts": "path:models/marts fqn:billing.base.invoices path:models/dimensional "
        "path:models/shared/my?dates path:seeds/geo",
    }
    run = shaper("check", path, "--format=json")
    assert run.code == 0
    assert [finding["nodes"] for finding in run.json["findings"]] == [["model.billing.unread"], ["seed.shop.unread"]]


def test_nothing_is_added_for_an_excluded_node(tmp_path):
    path = write_manifest(tmp_path / "manifest.json", READS_OUTSIDE)
    assert selections(path, exclude=("dim_country", "sales", "package:billing"))["marts"] == "path:models/marts"


@pytest.mark.parametrize("write", [write_manifest, write_ls])
def test_a_folder_of_a_package_is_no_layer(tmp_path, write):
    path = write(tmp_path / "input", [*USUAL, node("base/invoices", package="billing")])
    assert list(selections(path)) == ["staging", "marts"]


def test_an_ls_file_whose_root_project_is_unclear(shaper, tmp_path):
    packaged = [node(f"{layer}/p{layer}{n}", package="billing") for layer in ("base", "core") for n in range(4)]
    path = write_ls(tmp_path / "ls.jsonl", [*USUAL, *packaged])
    run = shaper("analyze", path)
    assert run.code == 2 and "which package is the root project" in run.words
    (tmp_path / "dbt_project.yml").write_text("version: 1\nname: 'shop'  # ours\n")
    assert list(selections(path)) == ["staging", "marts"]


def test_a_plan_that_left_seeds_out_stays_current_and_warns(shaper):
    run = shaper("check", SAMPLES / "manifest.json", "--plan", ROOT / "tests/fixtures/format-1.plan", "--format=json")
    (seed,) = [finding for finding in run.json["findings"] if "seed.shop.countries" in finding["nodes"]]
    assert (seed["code"], seed["severity"]) == ("node-in-no-layer", "warning")
    assert not run.findings("stale-plan")


@pytest.mark.parametrize(
    ("settings", "held"),
    [
        ({}, ["a"]),
        ({"layers": (LayerSpec("all"),)}, ["a"]),
        ({"layers": (LayerSpec("all", exclude=("c",)),)}, ["a", "b"]),
        ({"exclude": ("c",)}, ["a", "b"]),
    ],
)
def test_the_default_selector_holds_where_dbt_gets_no_selection(tmp_path, settings, held):
    selectors = {"daily": {"default": True, "definition": {"method": "fqn", "value": "a"}}}
    path = write_manifest(tmp_path / "manifest.json", map(node, "abc"), selectors=selectors)
    (layer,) = assign_layers(read_inputs([str(path)]), Settings(**settings))[0].values()
    assert [each.raw["name"] for each in layer.nodes.values()] == held
