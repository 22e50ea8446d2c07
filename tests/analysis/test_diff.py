from random import Random

import pytest
from markdown_it import MarkdownIt

from cosmos_shaper.analysis.diff import order
from cosmos_shaper.plan.formats import open_plan
from cosmos_shaper.predict.precedence import unordered
from tests.support.projects import LAYERS, ROOT, check, node, random_nodes, wide, write_manifest

FIXTURES = ROOT / "tests" / "fixtures"
SHOP = [node("bronze/crm/a"), node("bronze/web/b"), node("silver/c", "a"), node("silver/d"), node("gold/e", "c")]
DAGS = '[[dags]]\nid = "hourly"\nschedule = "@hourly"\nselect = ["{}"]\n{}\n[[dags]]\nid = "nightly"\nschedule = "{}"\n'


@pytest.fixture
def plan(shaper, tmp_path):
    def write(nodes, *flags, config=""):
        (tmp_path / "shape.toml").write_text(config)
        name = f"{len(list(tmp_path.glob('*.plan')))}.plan"
        layers = [f"--layer={layer}=path:models/{layer}" for layer in LAYERS]
        manifest = write_manifest(tmp_path / "manifest.json", nodes)
        run = shaper("shape", manifest, "--out", name, "--config=shape.toml", *layers, *flags)
        assert run.code == 0, run.err
        return name

    return write


@pytest.fixture
def diff(shaper):
    return lambda old, new, *flags: shaper("diff", old, new, "--format=json", *flags).json


def ids(tasks):
    return [task["task_id"] for task in tasks]


def renamed(found):
    return [(pair["old"]["task_id"], pair["new"]["task_id"]) for pair in found["tasks"]["renamed"]]


def names(waits):
    return [(wait["upstream"].split(".")[2], wait["downstream"].split(".")[2]) for wait in waits]


def test_the_same_plan(shaper, plan):
    assert shaper("diff", plan(SHOP), plan(SHOP[::-1])) == (0, "The plans make the same DAG.\n", "")


def test_both_released_formats_of_one_dag_are_the_same(diff):
    assert diff(FIXTURES / "format-1.plan", FIXTURES / "format-2.plan")["same"]
    assert diff(FIXTURES / "format-2.plan", FIXTURES / "format-1.plan")["same"]


def test_a_format_1_plan_against_another_dag(shaper, diff):
    shaper("shape", ROOT / "sample_manifests" / "manifest.json", "--batch-size=50", "--out=new.plan")
    found = diff(FIXTURES / "format-1.plan", "new.plan")
    assert len(found["tasks"]["removed"]) + len(renamed(found)) == found["before"]["tasks"] == 15
    assert found["nodes"]["changed"] == []


def test_a_model_comes_and_another_goes(plan, diff):
    found = diff(plan(SHOP), plan([*SHOP[:3], SHOP[4], node("gold/f", "c"), node("gold/g")]))
    assert (ids(found["tasks"]["added"]), ids(found["tasks"]["removed"])) == (
        ["gold.f_run", "gold.g_run"],
        ["silver.d_run"],
    )
    assert found["verdict"].startswith("Tasks: 2 added, 1 removed. The history of 1 task ends. The order stays.")
    assert found["after"]["cpu_hours"] == pytest.approx(found["before"]["cpu_hours"] * 6 / 5, rel=1e-3)


def test_a_first_test_renames_its_model_s_task(plan, diff):
    found = diff(plan(SHOP), plan([*SHOP, check("silver/unique_c", "c")]))
    assert (renamed(found), ids(found["tasks"]["added"])) == ([("silver.c_run", "silver.c.run")], ["silver.c.test"])


def test_a_model_moves_ahead_of_its_parent(shaper, plan, diff):
    old, new = plan([*SHOP, node("gold/f", "c")]), plan([*SHOP, node("bronze/f", "c")])
    found = diff(old, new)
    assert renamed(found) == [("gold.f_run", "bronze.f_run")]
    assert names(found["order"]["lost"]) == [("c", "f")]
    words = shaper("diff", old, new).words
    assert "The order no longer keeps 1 dbt ref." in words
    assert "f reads c, but no longer waits for it." in words and "From gold to bronze: f." in words


def test_a_new_ref_changes_only_the_order(plan, diff):
    found = diff(plan(SHOP), plan([*SHOP[:3], node("silver/d", "c"), SHOP[4]]))
    assert found["verdict"] == "The task ids stay. The order changes."
    assert (names(found["order"]["gained"]), found["order"]["pairs_gained"]) == ([("c", "d")], 1)


def test_a_node_s_config_is_not_the_same_dag(plan, diff):
    pooled = node("gold/e", "c", meta={"cosmos": {"operator_kwargs": {"pool": "big"}}})
    found = diff(plan(SHOP), plan([*SHOP[:4], pooled]))
    assert (found["same"], found["nodes"]["changed"]) == (False, [{"node": "model.shop.e", "changes": ["config.meta"]}])


def test_a_setting_is_not_the_same_dag(plan, diff):
    found = diff(plan(SHOP), plan(SHOP, "--execution-mode=kubernetes"))
    assert found["settings"] == [{"name": "execution_mode", "old": "local", "new": "kubernetes"}]
    assert not found["same"]


def test_a_buffer_has_no_history_to_lose(plan, diff):
    nodes = wide(20, 20, 1)
    found = diff(plan(nodes), plan(nodes, "--wiring=lineage"))
    assert ids(found["tasks"]["removed"]) == ["bronze_silver_buffer"]
    assert found["verdict"] == "Tasks: 1 removed. The order changes."
    assert found["order"]["barriers_removed"] == [["bronze", "silver"], ["silver", "gold"]]


def test_batches(plan, diff):
    def project(crm, folder="crm"):
        models = [node(f"bronze/{folder if number in crm else 'web'}/m{number}") for number in range(8)]
        return plan([*models, node("silver/s"), node("gold/g")], "--batch-size=5")

    old = project(range(4))
    found = diff(old, project(range(5)))
    (moved,) = found["nodes"]["moved"]
    assert (moved["node"], moved["old"][0]["batch"], moved["new"][0]["batch"]) == (
        "model.shop.m4",
        "bronze.web",
        "bronze.crm",
    )
    assert ids(change["task"] for change in found["tasks"]["changed"]) == ["bronze.crm", "bronze.web"]
    found = diff(old, project(range(4), "sales"))
    assert (renamed(found), found["nodes"]["moved"]) == ([("bronze.crm", "bronze.sales")], [])


def test_linked_dags(shaper, plan, diff):
    old = plan(SHOP, config=DAGS.format("e", "", "@daily"))
    new = plan(SHOP, config=DAGS.format("e d", 'no_wait = ["nightly"]', "0 3 * * *"))
    found = diff(old, new)
    ((before, after),) = (pair.values() for pair in found["tasks"]["renamed"])
    assert (before["dag"], after["dag"], after["task_id"]) == ("nightly", "hourly", "silver.d_run")
    assert [task["kind"] for task in found["tasks"]["removed"]] == ["sensor"]
    assert [dag["waits_for"] for cost in ("before", "after") for dag in found[cost]["dags"]] == [
        ["nightly"],
        [],
        [],
        [],
    ]
    assert names(found["order"]["lost"]) == [("c", "e")]
    assert "schedule of the DAG nightly was @daily, and is 0 3 * * *." in shaper("diff", old, new).words
    assert "The history of up to 5 tasks ends." in diff(plan(SHOP), old)["verdict"]


@pytest.mark.parametrize("seed", range(8))
def test_against_a_plain_walk_of_both_plans(plan, diff, seed, monkeypatch):
    monkeypatch.setattr(order, "_NODES_AT_A_TIME", 7)
    random, nodes = Random(seed), random_nodes(seed, size=24)
    options = [[], ["--fix-order"], ["--wiring=lineage"], ["--batch-size=3"], ["--test-behavior=build"]]
    read = {parent for each in nodes for parent in each["depends_on"]["nodes"]}
    kept = [each for each in nodes if each["unique_id"] in read or random.random() < 0.7]
    paths = [plan(listed, *flags) for listed, flags in zip((nodes, kept), random.sample(options, 2), strict=True)]
    found, shapes = diff(*paths), [open_plan(path).shape() for path in paths]

    tasks = [{task for unit in shape.units.values() for task in unit.tasks} for shape in shapes]
    gone = [*ids(found["tasks"]["removed"]), *(old for old, _ in renamed(found))]
    come = [*ids(found["tasks"]["added"]), *(new for _, new in renamed(found))]
    assert (sorted(gone), sorted(come)) == (sorted(tasks[0] - tasks[1]), sorted(tasks[1] - tasks[0]))

    units = [{key: unit.id for (_, key), unit in shape.unit_of.items()} for shape in shapes]
    both = units[0].keys() & units[1].keys()
    pairs = [(first, then) for first in both for then in both if all(of[first] != of[then] for of in units)]
    waits = []
    for shape, of in zip(shapes, units, strict=True):
        loose = unordered(shape, [(of[first], of[then]) for first, then in pairs])
        waits.append({(first, then) for first, then in pairs if (of[first], of[then]) not in loose})
    assert (found["order"]["pairs_gained"], found["order"]["pairs_lost"]) == (
        len(waits[1] - waits[0]),
        len(waits[0] - waits[1]),
    )
    assert {(wait["upstream"], wait["downstream"]) for wait in found["order"]["lost"]} <= waits[0] - waits[1]


def test_markdown_fits_a_comment_and_names_stay_text(shaper, plan):
    def project(layer, others):
        long = [node(f"{layer}/{number}_{'x_' * 90}") for number in range(60)]
        return plan([*SHOP, *long, *(node(f"gold/{others}{number}{'_' * 180}") for number in range(60))])

    old, new = project("bronze", "old"), project("silver", "new")
    text = shaper("diff", old, new, "--format=markdown").out
    assert 15_000 < len(text) < 65_536
    inline = [child.type for token in MarkdownIt("commonmark").parse(text)[6:] for child in token.children or ()]
    assert inline.count("strong_open") == 1 and "em_open" not in inline  # the one is "Cause:"


@pytest.mark.parametrize(("content", "message"), [(None, "does not exist"), (b"{}", "is not a"), (..., "damaged")])
def test_a_bad_plan(shaper, plan, tmp_path, content, message):
    good = plan(SHOP)
    if content:
        edited = (tmp_path / good).read_bytes().replace(b"c_run", b"x_run")
        (tmp_path / "bad").write_bytes(edited if content is ... else content)
    for paths in ((good, "bad"), ("bad", good)):
        run = shaper("diff", *paths)
        assert (run.code, message in run.err) == (3, True), run.err


def test_the_output_cannot_be_a_plan(shaper, plan):
    name = plan(SHOP)
    assert shaper("diff", name, name, "--output", name).code == 2
