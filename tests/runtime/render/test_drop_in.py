import copy
import json
import shutil

import cosmos
import pytest
from cosmos import ExecutionConfig, LoadMode, ProjectConfig, RenderConfig
from cosmos.constants import DbtResourceType
from cosmos.dbt import graph as cosmos_graph

from cosmos_shaper import DbtDag, DbtLayers, DbtTaskGroup
from tests.support.dags import (
    COSMOS,
    PROFILE,
    EmptyOperator,
    assert_same_dag,
    buffers,
    chained,
    common,
    layer_arguments,
    new_dag,
    sort_excludes,
)
from tests.support.options import OPTIONS, has_watcher, new_cosmos
from tests.support.projects import (
    DBT,
    LAYERS,
    SAMPLES,
    layer_files,
    needs_dbt,
    node,
    random_nodes,
    wide,
    write_ls,
    write_manifest,
    write_project,
)

BOTH = (cosmos.DbtTaskGroup, DbtTaskGroup)


def both(build):
    dags = []
    for make in BOTH:
        with new_dag() as dag:
            build(make)
        dags.append(dag)
    return dags


def selecting(folder, make=DbtTaskGroup, name="g", **selection):
    config = RenderConfig(load_method=LoadMode.DBT_MANIFEST, **selection)
    return make(group_id=name, render_config=config, **common(folder, manifest=True))


def described(nodes):
    return {key: {**each.context_dict, "downstream": getattr(each, "downstream", None)} for key, each in nodes.items()}


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_same_dag_from_a_shared_manifest(tmp_path, options):
    folder = write_project(tmp_path, random_nodes(4))
    plain, ours = both(lambda make: chained(folder, make, manifest=True, **options))
    sort_excludes(plain, ours)
    assert_same_dag(plain, ours)


def test_the_same_dag_from_ls_files_with_buffers(tmp_path):
    folder = write_project(tmp_path, wide(12, 10, 11, tested=True))
    plain, ours = both(lambda make: chained(folder, make))
    assert buffers(ours) == ["bronze_silver_buffer", "silver_gold_buffer"]
    assert_same_dag(plain, ours)


@pytest.mark.parametrize("mode", [LoadMode.AUTOMATIC, LoadMode.CUSTOM, pytest.param(LoadMode.DBT_LS, marks=needs_dbt)])
def test_other_load_modes(tmp_path, monkeypatch, mode):
    folder = shutil.copytree(SAMPLES / "shop", tmp_path / "shop")
    monkeypatch.setattr(cosmos.settings, "enable_cache_dbt_ls", False)  # it lives in Airflow's database
    monkeypatch.setenv("SHOP_DATABASE", str(tmp_path / "shop.duckdb"))
    how = {"invocation_mode": cosmos.constants.InvocationMode.SUBPROCESS} if COSMOS >= (1, 9) else {}
    config = RenderConfig(
        load_method=mode, select=["path:models/silver"], dbt_executable_path=DBT, dbt_deps=False, **how
    )
    project = ProjectConfig(folder, manifest_path=SAMPLES / "manifest.json" if mode == LoadMode.AUTOMATIC else None)
    plain, ours = both(lambda make: make(project_config=project, profile_config=PROFILE, render_config=config))
    assert len(ours.tasks) >= 4
    assert_same_dag(plain, ours)


def as_empty(dag, task_group, node, **_):
    return EmptyOperator(dag=dag, task_group=task_group, task_id=f"my_{node.name}")


@pytest.mark.parametrize(
    "setting",
    [
        {"node_converters": {DbtResourceType.SEED: as_empty}},
        pytest.param({"normalize_task_id": lambda node: node.name.upper()}, marks=new_cosmos),
        pytest.param({"group_nodes_by_folder": True}, marks=new_cosmos),
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_settings_that_a_plan_refuses(tmp_path, setting):
    folder = write_project(tmp_path, [*wide(10, 10, 1), node("bronze/countries", kind="seed")])

    def build(make):
        first, second = (make(f"{name}_layer", **layer_arguments(folder, name, **setting)) for name in LAYERS[:2])
        first >> second

    if "group_nodes_by_folder" in setting:  # Airflow 2 takes a folder's name only once
        layers = {"bronze": wide(10), "silver": [node(f"silver/s{n}") for n in range(10)]}
        for name, nodes in layers.items():
            write_ls(folder / f"{name}.jsonl", [{**each, "original_file_path": f"{name}/x.sql"} for each in nodes])
    plain, ours = both(build)
    assert buffers(ours) == ["bronze_layer_silver_layer_buffer"]
    assert_same_dag(plain, ours)


SELECTIONS = [
    {},
    {"select": ["path:models/silver/web"]},
    {"select": ["path:models/silver/web/", "path:models/bronze"], "exclude": ["path:models/bronze/crm"]},
    {"select": ["path:models/silver,path:models/gold"]},
    {"select": ["path:."]},
    {"select": ["tag:silver"]},
    {"select": ["tag:silver,path:models/silver/crm", "tag:gold,config.materialized:table"]},
    {"select": ["tag:bronze"], "exclude": ["config.materialized:ephemeral"]},
    {"exclude": ["tag:bronze"]},
    {"exclude": ["path:models/gold"]},
    {"select": ["+path:models/gold"], "exclude": ["tag:bronze"]},
    {"select": ["tag:bronze+", "m20"]},
    {"select": ["crm"]},
]


@pytest.mark.parametrize("seed", [5, 6, 7])
def test_selectors_keep_cosmos_s_meaning_and_nothing_leaks(tmp_path, seed):
    """Plain groups share nothing, so any trace of an earlier group in ours shows as a difference."""
    folder = write_project(tmp_path, random_nodes(seed, size=30))
    options = {"source_rendering_behavior": cosmos.constants.SourceRenderingBehavior.ALL}
    graphs = []
    for make in BOTH:
        with new_dag():
            groups = [selecting(folder, make, f"g{at}", **each, **options) for at, each in enumerate(SELECTIONS)]
        graphs.append([(described(g.dbt_graph.filtered_nodes), described(g.dbt_graph.nodes)) for g in groups])
    assert graphs[1] == graphs[0]


def test_changing_one_group_s_node_reaches_no_other(tmp_path):
    folder = write_project(tmp_path, wide(2, 2))
    with new_dag():
        first = selecting(folder, name="first", select=["tag:bronze"])
        for each in first.dbt_graph.nodes.values():
            each.config["materialized"] = "changed"
            each.tags.append("changed")
        second = selecting(folder, name="second", select=["tag:bronze", "tag:silver"])
    assert "changed" not in repr(second.dbt_graph.nodes)


def test_a_test_shares_its_model_s_tags_as_in_cosmos(tmp_path):
    folder = write_project(tmp_path, wide(2, 2, 2, tested=True))
    found = []
    for make in (cosmos.DbtTaskGroup, DbtTaskGroup):
        with new_dag():
            nodes = chained(folder, make, manifest=True)[1].dbt_graph.filtered_nodes
        for each in nodes.values():
            each.tags.append("seen")
        found.append({key: each.tags for key, each in nodes.items()})
    assert found[1] == found[0]


@new_cosmos
def test_a_named_selector(tmp_path, monkeypatch):
    monkeypatch.setattr(cosmos.settings, "enable_cache_dbt_yaml_selectors", False)
    folder = write_project(tmp_path, [])
    nightly = {"name": "nightly", "definition": {"method": "tag", "value": "silver"}}
    write_manifest(folder / "manifest.json", wide(2, 3), selectors={"nightly": nightly})
    plain, ours = both(lambda make: selecting(folder, make, selector="nightly"))
    assert len(ours.tasks) == 3
    assert_same_dag(plain, ours)


def test_a_manifest_is_read_once_and_a_change_is_seen(tmp_path, monkeypatch):
    folder = write_project(tmp_path, wide(3, 3, 3))
    built = []
    construct = cosmos_graph.DbtNode.__init__
    monkeypatch.setattr(cosmos_graph.DbtNode, "__init__", lambda *a, **k: built.append(construct(*a, **k)))
    with new_dag():
        groups = chained(folder, DbtTaskGroup, manifest=True)
    other = new_dag("other", DbtDag, **layer_arguments(folder, "gold", manifest=True))
    assert (len(built), len(groups), len(other.tasks)) == (9, 3, 3)
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace("g2", "g7"))
    assert "g7_run" in new_dag("later", DbtDag, **layer_arguments(folder, "gold", manifest=True)).task_dict


def test_a_bad_manifest_fails_as_in_cosmos(tmp_path):
    folder = write_project(tmp_path, [])
    (folder / "manifest.json").write_text("{")
    errors = []
    for make in BOTH:
        with new_dag(), pytest.raises((cosmos_graph.CosmosLoadDbtException, json.JSONDecodeError)) as caught:
            selecting(folder, make)
        errors.append(str(caught.value))
    assert errors[0] == errors[1]


@pytest.mark.parametrize("mode", ["local", pytest.param("watcher", marks=has_watcher)])
def test_dbt_dag(tmp_path, mode):
    folder = write_project(tmp_path, random_nodes(8))
    arguments = layer_arguments(folder, "silver", manifest=True, execution_mode=mode)
    plain, ours = (new_dag("d", make, **arguments) for make in (cosmos.DbtDag, DbtDag))
    assert isinstance(ours, cosmos.DbtDag)
    assert ours.doc_md == plain.doc_md
    assert described(copy.deepcopy(ours.dbt_graph).nodes) == described(plain.dbt_graph.nodes)
    assert_same_dag(plain, ours)


def test_a_subclass(tmp_path):
    folder = write_project(tmp_path, wide(10, 10, 1))

    def build(make):
        class Audited(make):
            def __init__(self, group_id, **arguments):
                super().__init__(group_id, **{**arguments, "execution_config": ExecutionConfig()})
                EmptyOperator(task_id="audit", task_group=self) >> next(iter(self.tasks_map.values()))

        assert all(isinstance(group, cosmos.DbtTaskGroup) for group in chained(folder, Audited))

    plain, ours = both(build)
    assert buffers(ours) == ["bronze_silver_buffer"]
    assert_same_dag(plain, ours)


@pytest.mark.parametrize("way", ["drop-in", "plan"])
def test_a_graph_class_that_was_put_into_cosmos_is_used(tmp_path, monkeypatch, plan_of, way):
    class Owning(cosmos_graph.DbtGraph):
        def load(self, **given):
            super().load(**given)
            for each in self.filtered_nodes.values():
                each.config["meta"] = {"owner": "finance"}

    folder = write_project(tmp_path, wide(2, 2, 2))
    plan = plan_of(*layer_files(folder))
    monkeypatch.setattr("cosmos.converter.DbtGraph", Owning)
    with new_dag() as dag:
        DbtLayers(plan, **common(folder)) if way == "plan" else chained(folder, DbtTaskGroup, manifest=True)
    assert [task.owner for task in dag.tasks] == ["finance"] * 6


def test_our_private_names_cannot_meet_those_of_a_subclass(tmp_path):
    folder = write_project(tmp_path, wide(2))
    names = []
    for make in (cosmos.DbtTaskGroup, DbtTaskGroup):
        with new_dag():
            group = make("bronze", **layer_arguments(folder, "bronze"))
            EmptyOperator(task_id="start") >> group
        names.append({name for name in dir(group) if not name.endswith("__")})
    added = names[1] - names[0]
    assert added
    assert [name for name in added if not name.startswith(("_shaper_", "_Chainable__"))] == []
