"""Pins the private names that the tuned path swaps, by counting the work that it saves."""

import cProfile
import gc
import pstats
import sys
from functools import partial

import pytest
from cosmos.converter import DbtToAirflowConverter

from cosmos_shaper import DbtLayers
from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2, BaseOperator, TaskGroup, XComArg
from tests.support.dags import PythonOperator, chained, common, new_dag, parents
from tests.support.options import keeps_xcom_arguments
from tests.support.projects import layer_files, node, wide, write_project

REPEATED = ("_signature_from_callable", "has_non_empty_dependencies_file")
SHORT_CUT = ("deepcopy", "iter_xcom_references", *([] if IS_AIRFLOW_2 else ["__setattr__"]))


def calls(build):
    with new_dag(), cProfile.Profile() as profile:
        build()
    counts = dict.fromkeys((*REPEATED, *SHORT_CUT, "dag hash"), 0)
    for (file, _, name), (_, count, *_) in pstats.Stats(profile).stats.items():
        key = "dag hash" if name == "__hash__" and file.endswith("dag.py") else name
        if key in counts:
            counts[key] += count
    return counts


def test_no_look_up_is_repeated_per_operator_or_per_edge(plan_of, tmp_path):
    chain = [node(f"bronze/c{n}", f"c{n - 1}") for n in range(200)]
    folder = write_project(tmp_path, [*wide(1, 1, 1), *chain])
    plan = plan_of(*layer_files(folder))
    arguments = {"operator_args": {"install_deps": True}}
    plain = calls(lambda: chained(folder, extra=arguments))
    ours = calls(lambda: DbtLayers(plan, **arguments, **common(folder)))
    assert plain["dag hash"] > 200
    assert plain["has_non_empty_dependencies_file"] > 200
    assert min(plain[name] for name in SHORT_CUT) > 400
    assert max(ours.pop(name) / plain[name] for name in SHORT_CUT) < 0.8
    assert ours["dag hash"] == 0
    assert max(ours.values()) < 50


def snapshot():
    owners = [module for name, module in sys.modules.items() if name.startswith(("cosmos.", "airflow."))]
    owners += [*DAG.__mro__, *BaseOperator.__mro__, *TaskGroup.__mro__, XComArg, DbtToAirflowConverter]
    return {(id(owner), name): id(value) for owner in owners for name, value in vars(owner).items()}


@pytest.mark.parametrize("fails", [False, True])
def test_nothing_stays_patched(plan_of, tmp_path, fails):
    broken = node("silver/broken", meta={"cosmos": {"operator_kwargs": {"pool_slots": 0 if fails else 1}}})
    folder = write_project(tmp_path, [*wide(9, 9, 9), broken])
    plan = plan_of(*layer_files(folder))
    with new_dag() as dag:
        chained(folder, layers=["bronze"])
    with new_dag() as dag:
        before = snapshot()
        if fails:
            with pytest.raises(ValueError, match="pool slots"):
                DbtLayers(plan, **common(folder))
        else:
            DbtLayers(plan, **common(folder))
        after = snapshot()
    dag.validate()
    assert {key: after[key] for key in before} == before
    assert gc.isenabled()
    assert ("validate" in vars(dag)) is not fails  # it stays only to keep buffers exact


@keeps_xcom_arguments
def test_the_short_cuts_leave_params_and_xcom_arguments_to_airflow(plan_of, tmp_path):
    folder = write_project(tmp_path, wide(2, 1, 1))
    dags = []
    for build in (
        lambda **more: chained(folder, extra=more),
        partial(DbtLayers, plan_of(*layer_files(folder)), **common(folder)),
    ):
        with new_dag(params={"day": 1}) as dag:
            build(operator_args={"vars": {"day": PythonOperator(task_id="pick", python_callable=print).output}})
        dags.append(dag)
    assert "pick" in dags[1].get_task("gold.g0_run").upstream_task_ids
    assert parents(dags[1]) == parents(dags[0])
    assert dags[1].get_task("gold.g0_run").params["day"] == 1


def test_operators_share_no_mutable_state_that_plain_cosmos_does_not(plan_of, tmp_path):
    folder = write_project(tmp_path, wide(3, 1, 1))

    def shared(dag):
        first, second = vars(dag.get_task("bronze.b1_run")), vars(dag.get_task("bronze.b2_run"))
        return {
            key for key, value in first.items() if value is second[key] and getattr(value, "__hash__", None) is None
        }

    with new_dag(params={"day": 1}) as plain:
        chained(folder)
    with new_dag(params={"day": 1}) as shaped:
        DbtLayers(plan_of(*layer_files(folder)), **common(folder))
    assert shared(shaped) == shared(plain)
    assert not {"params", "extra_context", "outlets", "downstream_task_ids"} & shared(shaped)
