"""With tuning off, or on a version that is not tested, nothing is replaced and the DAG is the same."""

import copy
import gc
import inspect
import sys
import textwrap

import airflow
import cosmos
import pytest
from cosmos import ExecutionConfig, ProjectConfig, converter
from cosmos.dbt.graph import DbtGraph

from cosmos_shaper import DbtLayers, DbtTaskGroup, connect
from cosmos_shaper.errors import UsageError
from cosmos_shaper.runtime.compat import DAGNode
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.patches.patch import Patch, log_plain_path
from cosmos_shaper.runtime.wiring import chaining
from tests.runtime.patches.test_tuning import snapshot
from tests.support.dags import (
    AIRFLOW,
    COSMOS,
    PROFILE,
    Label,
    assert_same_dag,
    buffers,
    chain,
    chained,
    common,
    flags_for,
    layer_arguments,
    new_dag,
    parents,
    plain_group,
    sort_excludes,
    tasks,
)
from tests.support.projects import LAYERS, layer_files, node, wide, write_project

TUNING = "AIRFLOW__COSMOS_SHAPER__TUNING"
PATCHES = [value for value in vars(registry).values() if isinstance(value, Patch)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("plain"), [*wide(10, 9, 2, tested=True), node("bronze/early", "s1")])


@pytest.fixture
def tuning_off(monkeypatch):
    monkeypatch.setenv(TUNING, "False")


def group(folder, name, make=DbtTaskGroup):
    return make(group_id=name, **layer_arguments(folder, "bronze"))


def from_manifest(folder):
    return [folder / "manifest.json", *(f"--layer={name}=path:models/{name}" for name in LAYERS)]


@pytest.mark.parametrize(
    ("package", "tested", "untested"),
    [
        (
            airflow,
            ["2.6.0", "2.11.9", "3.0.0rc1", "3.3.7+astro.1"],
            ["2.5.3", "2.12.0", "3.4.0", "3.10.0", "4.0.0", "dev"],
        ),
        (cosmos, ["1.8.0", "1.15.9a1"], ["1.7.1", "1.16.0a1", "1.80.0", "2.8.0"]),
    ],
)
def test_the_tested_range(monkeypatch, package, tested, untested):
    for version in tested + untested:
        monkeypatch.setattr(package, "__version__", version)
        assert {patch.is_on() for patch in PATCHES} == {version in tested}, version


@pytest.mark.parametrize("reason", ["tuning is off", "Airflow 3.4.0", "Cosmos 1.16.0"])
def test_no_name_is_replaced_no_slice_is_made_and_that_is_logged_once(
    reason, folder, plan_of, worker, monkeypatch, caplog
):
    plan = plan_of(*layer_files(folder))
    with new_dag() as plain:
        chained(folder)
    worker("silver.s1.run")
    if reason == "tuning is off":
        monkeypatch.setenv(TUNING, "False")
    else:
        monkeypatch.setattr(sys.modules[reason.split()[0].lower()], "__version__", reason.split()[1])
    log_plain_path.cache_clear()
    caplog.set_level("WARNING", "cosmos_shaper")
    build, changed = converter.build_airflow_graph, []

    def build_and_look(**arguments):
        now = snapshot()
        changed.append([name for name in before if now[name] != before[name]] + [gc.isenabled()])
        return build(**arguments)

    monkeypatch.setattr(converter, "build_airflow_graph", build_and_look)
    before = snapshot()
    with new_dag() as planned:
        layers = DbtLayers(plan, slice_workers=True, **common(folder))
    with new_dag() as dropped_in:
        groups = chained(folder, DbtTaskGroup, extra={"slice_workers": True})
    assert changed == [[True]] * 6
    assert {type(layer.dbt_graph) for layer in (*layers, *groups)} == {DbtGraph}
    for dag in (planned, dropped_in):
        assert "validate" not in vars(dag)
        assert buffers(dag) == ["bronze_silver_buffer"]
        assert parents(dag) == parents(plain)
    (message,) = [record.getMessage() for record in caplog.records if record.name == "cosmos_shaper"]
    assert reason in message


OPTIONS = [{}, {"test_behavior": "after_all"}, {"test_behavior": "build"}]
if COSMOS >= (1, 14):
    OPTIONS.append({"execution_mode": "watcher"})


@pytest.mark.parametrize("manifest", [False, True])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_plan_gives_plain_cosmos_s_tasks(tuning_off, folder, plan_of, manifest, options):
    plan = plan_of(*(from_manifest(folder) if manifest else layer_files(folder)), *flags_for(options))
    with new_dag() as plain:
        groups = chained(folder, manifest=manifest, **options)
    with new_dag() as shaped:
        layers = DbtLayers(plan, **common(folder, manifest=manifest))
    sort_excludes(plain, shaped)
    if "execution_mode" in options:
        assert layers["gold"].dbt_graph.nodes.keys() == groups[-1].dbt_graph.nodes.keys()
        assert parents(shaped) == parents(plain)
    else:
        assert_same_dag(plain, shaped)


@pytest.mark.parametrize("manifest", [False, True])
@pytest.mark.parametrize("flags", ["--fix-order --max-group-size=4", "--wiring=lineage", "--test-behavior=after_all"])
def test_a_plan_gives_the_tuned_path_s_dag_without_a_render_path(folder, plan_of, monkeypatch, manifest, flags):
    plan = plan_of(*(from_manifest(folder) if manifest else layer_files(folder)), *flags.split())
    dags = []
    for tuning in ("True", "False"):
        monkeypatch.setenv(TUNING, tuning)
        with new_dag() as dag:
            layers = DbtLayers(
                plan,
                project_config=ProjectConfig(manifest_path=folder / "manifest.json", project_name="named"),
                execution_config=ExecutionConfig(dbt_project_path=folder),
                profile_config=PROFILE,
            )
            plain_group("before", 12) >> layers >> Label("done") >> tasks("after", 1)[0]
        dags.append(dag)
    assert_same_dag(*dags)
    assert len({tuple(sorted(dag.task_group.get_task_group_dict(), key=str)) for dag in dags}) == 1


def test_a_cosmos_that_loads_other_nodes_than_the_plan_s_is_refused(tuning_off, folder, plan_of, monkeypatch):
    plan = plan_of(*from_manifest(folder))
    monkeypatch.setattr(DbtGraph, "load_from_dbt_manifest", lambda _: None)
    with new_dag(), pytest.raises(UsageError, match="did not load the plan's nodes"):
        DbtLayers(plan, **common(folder, manifest=True))


def test_a_cosmos_that_lacks_a_name_takes_the_plain_path(folder, plan_of, monkeypatch):
    monkeypatch.setattr(registry.DBT_GRAPH, "name", "RenamedGraph")
    with new_dag() as plain:
        chained(folder, manifest=True)
    with new_dag() as shaped:
        DbtLayers(plan_of(*from_manifest(folder)), **common(folder, manifest=True))
    assert_same_dag(plain, shaped)


FORMS = {
    ">>": (lambda a, b: a >> b, {"neither", "left", "right"}),
    "<<": (lambda a, b: b << a, {"neither", "left", "right"}),
    "list": (lambda a, b: [a] >> b, {"neither", "left"}),
    "chain": (lambda a, b: chain(a, b), {"neither", "right"}),
    "label": (lambda a, b: a >> Label("x") >> b, None),
    "label backwards": (lambda a, b: b << Label("x") << a, None),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_keeps_the_order_and_gets_a_buffer_if_a_public_method_sees_it(tuning_off, folder, form):
    wire, buffered = FORMS[form]
    for plain_side in ("neither", "left", "right"):
        dags = []
        for make in (cosmos.DbtTaskGroup, DbtTaskGroup):
            with new_dag() as dag:
                first = plain_group("a", 10) if plain_side == "left" else group(folder, "a", make)
                wire(first, plain_group("b", 10) if plain_side == "right" else group(folder, "b", make))
            dags.append(dag)
        assert parents(dags[1]) == parents(dags[0])
        if buffered is not None:
            assert bool(buffers(dags[1])) == (plain_side in buffered), plain_side


def test_a_rule_that_is_set_after_the_wiring_is_followed(tuning_off, tmp_path):
    from airflow.models.dagbag import DagBag

    (tmp_path / "late.py").write_text(
        "from cosmos_shaper import connect\n"
        "from tests.support.dags import new_dag, plain_group\n"
        "with new_dag() as dag:  # an airflow DAG\n"
        "    connect(plain_group('a', 12), plain_group('b', 12))\n"
        "dag.get_task('b.t0').trigger_rule = 'all_failed'\n"
    )
    dag = DagBag(str(tmp_path / "late.py")).dags["d"]
    assert len(dag.get_task("b.t0").upstream_task_ids) == 12
    assert dag.get_task("b.t1").upstream_task_ids == {"a_b_buffer"}
    assert parents(copy.deepcopy(dag)) == parents(dag)


@pytest.mark.skipif(AIRFLOW < (2, 7), reason="setup tasks came with Airflow 2.7")
def test_a_join_between_a_setup_and_a_teardown_is_direct(tuning_off):
    with new_dag() as dag:
        setup, teardown = tasks("edge", 2)
        with teardown.as_teardown(setups=setup):
            connect(plain_group("a", 12), plain_group("b", 12))
    assert len(dag.get_task("b.t0").upstream_task_ids) == 12


@pytest.mark.parametrize("is_noticed", [True, False])
def test_an_airflow_that_reads_the_roots_first_loses_no_edge(folder, monkeypatch, is_noticed):
    lines = textwrap.dedent(inspect.getsource(DAGNode._set_relatives)).splitlines()
    call = next(number for number, line in enumerate(lines) if ".update_relative(" in line)
    lines[call], lines[call + 1] = lines[call + 1], lines[call]
    names = dict(vars(sys.modules[DAGNode.__module__]))
    exec("from __future__ import annotations\n" + "\n".join(lines), names)
    monkeypatch.setattr(DAGNode, "_set_relatives", names["_set_relatives"])
    assert not chaining.can_catch_every_join()
    if not is_noticed:
        monkeypatch.setattr(chaining, "can_catch_every_join", lambda: True)
    dags = []
    for make in (cosmos.DbtTaskGroup, DbtTaskGroup):
        with new_dag() as dag:
            middle = group(folder, "middle", make)
            tasks("start", 1)[0] >> middle
            middle.leaves >> tasks("end", 1)[0]
            plain_group("before", 10) >> middle
            tasks("other_start", 1)[0] >> middle
            plain_group("after", 10) << middle
        dags.append(dag)
    assert parents(dags[1]) == parents(dags[0])
    assert parents(copy.deepcopy(dags[1])) == parents(dags[0])
