"""What `shape` refuses, real Cosmos or Airflow would not load; and what the gate says it cannot judge."""

import cosmos
import pytest
from cosmos import LoadMode, RenderConfig

from cosmos_shaper import DbtLayers
from tests.support.dags import COSMOS, DEPLOYMENT, chained, common, flags_for, new_dag
from tests.support.options import new_cosmos
from tests.support.projects import LAYER_FLAGS, node, random_nodes, wide, write_project


def plain_group(folder, **selection):
    config = RenderConfig(load_method=LoadMode.DBT_MANIFEST, **selection)
    with new_dag():
        return cosmos.DbtTaskGroup("a", render_config=config, **common(folder, manifest=True))


@pytest.mark.parametrize(
    ("select", "exclude"),
    [
        (["tag:bronze", "path:models/gold"], ["tag:bronze"]),
        (["tag:bronze,tag:x"], ["tag:y,tag:x"]),
        (["path:models/gold/"], ["models/gold"]),
        (["config.schema:a:b"], []),
    ],
)
def test_a_selection_that_cosmos_rejects(shaper, tmp_path, select, exclude):
    folder = write_project(tmp_path, wide(1, 1, 1))
    with pytest.raises(ValueError, match=r"same|unpack"):
        plain_group(folder, select=select, exclude=exclude)
    flags = [f"--layer=a={' '.join(select)}", *(f"--exclude={term}" for term in exclude)]
    run = shaper("shape", folder / "manifest.json", *flags, "--out=a.plan")
    assert (run.code, "Cosmos rejects" in run.err, (tmp_path / "a.plan").exists()) == (2, True, False)


def test_the_same_tag_behind_a_graph_operator_loads(plan_of, tmp_path):
    folder = write_project(tmp_path, [*wide(1), node("silver/s", "b0")])
    with new_dag() as dag:
        DbtLayers(plan_of(folder / "manifest.json", "--layer=a=tag:bronze+", "--exclude=tag:bronze"), **common(folder))
    assert dag.task_ids == ["a.s_run"]


@new_cosmos
@pytest.mark.parametrize("mode", ["watcher", "kubernetes"])
def test_options_that_cosmos_rejects_together(shaper, tmp_path, mode):
    folder = write_project(tmp_path, wide(1, 1, 1))
    options = {"seed_rendering_behavior": "when_seed_changes", "execution_mode": mode}
    with new_dag(), pytest.raises(ValueError, match="WHEN_SEED_CHANGES"):
        chained(folder, **options)
    assert shaper("shape", folder / "manifest.json", *flags_for(options), "--out=a.plan").code == 2


@pytest.mark.parametrize(
    ("extra", "code"),
    [
        (node("gold/g0", package="other"), 2),
        (node("gold/my model"), 2),
        (node("gold/x", meta={"cosmos": {"operator_kwargs": {"trigger_rule": "all_sucess"}}}), 3),
        pytest.param(
            node("gold/x", meta={"cosmos": {"operator_kwargs": "pool"}}),
            3,
            marks=pytest.mark.skipif(COSMOS < (1, 9), reason="it only logs the mistake"),
        ),
    ],
)
def test_a_node_that_would_not_load(shaper, tmp_path, extra, code):
    folder = write_project(tmp_path, [*wide(1, 1, 1), extra])
    with new_dag(), pytest.raises(Exception, match=r"already been added|alphanumeric|all_sucess|must be a dict"):
        chained(folder)
    run = shaper("shape", folder / "manifest.json", *LAYER_FLAGS, *DEPLOYMENT, "--out=a.plan")
    assert (run.code, "would not load" in run.words, (tmp_path / "a.plan").exists()) == (code, True, False)


SELECTORS = {
    False: ["path:models/silver", "models/silver/web/", "tag:gold", "tag:silver,path:models/silver/web"],
    True: ["m1*", "path:models/silver,path:models/gold", "path:models/bron+", "shop.silver", "path:models/bronze"],
}


@pytest.mark.parametrize(("select", "is_noted"), [(text, key) for key, texts in SELECTORS.items() for text in texts])
def test_the_gate_says_when_cosmos_may_select_other_nodes(plan_of, tmp_path, select, is_noted):
    folder = write_project(tmp_path, [*random_nodes(4), node("bronze/theirs", package="billing")])
    with new_dag():
        planned = DbtLayers(plan_of(folder / "manifest.json", f"--layer=a={select}"), **common(folder))
    assert [select in note and "drop-in" in note for note in plan_of.report["notes"]] == [True] * is_noted
    assert is_noted or set(plain_group(folder, select=[select]).tasks_map) == set(planned.tasks_map)
