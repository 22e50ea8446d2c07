import logging
import runpy
import subprocess
import sys
from itertools import groupby
from types import SimpleNamespace

import pytest

from cosmos_shaper import needed_dags
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2
from tests.support.dags import EmptyOperator, new_dag

IDS = ["sales", "finance", "web"]


@pytest.mark.parametrize(
    ("items", "key"),
    [
        (IDS, None),
        ([{"dag_id": each} for each in IDS], None),
        ([SimpleNamespace(dag_id=each) for each in IDS], None),
        ([0, 1, 2], IDS.__getitem__),
    ],
)
def test_a_worker_gets_only_its_own(worker, items, key):
    assert list(needed_dags(iter(items), key)) == items
    worker("any_task", "finance")
    assert list(needed_dags(iter(items), key)) == [items[1]]


@pytest.mark.parametrize(("dag_id", "task_id"), [("unknown", "any_task"), ("finance", "gold.detached_3_test")])
def test_in_doubt_everything_is_yielded(worker, dag_id, task_id):
    worker(task_id, dag_id)
    assert list(needed_dags(IDS)) == IDS


@pytest.mark.parametrize(
    ("make", "dag_id", "expected"),
    [
        *((list, "web", [1, 2]), (iter, "sales", [0, 1]), (iter, "web", [0, 1, 2])),
        *((make, dag_id, [0, 1, 2]) for make in (list, iter) for dag_id in (None, "mended")),
    ],
)
def test_an_item_that_the_key_cannot_read_is_left_to_the_loop(worker, make, dag_id, expected):
    items = [{"id": "sales"}, {"enabled": False}, {"id": "web"}]
    worker(dag_id and "any_task", dag_id)
    assert list(needed_dags(make(items), key=lambda item: item["id"])) == [items[index] for index in expected]


COUNTING = """
def ids(): return needed_dags(IDS)
def numbered(items): return enumerate(items)
def one_by_one():
    for name in needed_dags(IDS): yield name
for pair in {pairs}:
    found.append(pair)
"""


@pytest.mark.parametrize(
    ("pairs", "count"),
    [
        ("enumerate(needed_dags(IDS))", 3),
        ("zip(range(3), needed_dags(IDS, key=str))", 3),
        ("enumerate(list(needed_dags(IDS)))", 3),
        ("enumerate(ids())", 3),
        ("numbered(needed_dags(IDS))", 3),
        ("enumerate([name for name in needed_dags(IDS)])", 3),
        ("enumerate(one_by_one())", 3),
        ("needed_dags(enumerate(IDS), key=lambda pair: pair[1])", 1),
    ],
)
def test_a_worker_s_item_keeps_its_place(worker, pairs, count):
    worker("any_task", "web")
    found = []
    exec(COUNTING.format(pairs=pairs), {"needed_dags": needed_dags, "IDS": IDS, "found": found, "__name__": "__main__"})
    assert (found[-1], len(found)) == ((2, "web"), count)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("names = list(needed_dags(IDS))\nfor name in names: found.append(len(names))", [3, 3, 3]),
        ("first, *rest = needed_dags(IDS)\nfound.append(first)", ["sales"]),
        ("names = needed_dags(IDS)\nfound.append(next(names))", ["sales"]),
        ("def names(): return sorted(needed_dags(IDS))\nfound.append(names()[0])", ["finance"]),
        ("from cosmos_shaper import needed_dags as own\nfound.append(tuple(own(IDS)).index('web'))", [2]),
        ("import collections\nfor count in collections.Counter(needed_dags(IDS)).values(): found.append(1)", [1] * 3),
        ("class A: ids = list(needed_dags(IDS))\nfound.append(len(A.ids))", [3]),
        ("class A:\n @property\n def ids(self): return list(needed_dags(IDS))\nfound.append(len(A().ids))", [3]),
        ("class A:\n def __iter__(self): return needed_dags(IDS)\nfound.append(len(list(A())))", [3]),
        ("def ids(): return list(needed_dags(IDS))\nfor load in [ids]: found.append(len(load()))", [3]),
        ("class A:\n def ids(self): return needed_dags(IDS)\nfor name in A().ids(): found.append(name)", IDS),
        ("exec('def count(): return len(list(needed_dags(IDS)))')\nfound.append(count())", [3]),
        ("ids = list(needed_dags(IDS))\nfound.append('{ids[0]}'.format(**locals()))", ["sales"]),
        ("pick = needed_dags\nfound.append(len(list(pick(IDS))))", [3]),
        (
            "ids = list(needed_dags(IDS))\nfor own in ids: found += [one for one in ids if one < own][:1]",
            ["finance", "sales"],
        ),
        ("names = needed_dags(IDS)\nfor name in names: found.append(name)", ["web"]),
        ("names = IDS\nif names:\n names = needed_dags(names)\nfor name in names: found.append(name)", ["web"]),
        ("for name in sorted(needed_dags(IDS)): found.append(name)", ["web"]),
        ("def names(): return needed_dags(IDS) if IDS else []\nfor name in names(): found.append(name)", ["web"]),
        ("found += [name for name in needed_dags(IDS)]", ["web"]),
    ],
)
def test_a_dag_file_gets_only_its_own_item_if_it_only_loops_over_them(worker, tmp_path, source, expected):
    worker("any_task", "web")
    (tmp_path / "dags.py").write_text(source)
    given = {"needed_dags": needed_dags, "IDS": IDS, "found": []}
    assert runpy.run_path(str(tmp_path / "dags.py"), given)["found"] == expected


def grouped():
    return groupby(["a1", "a2", "b1"], key=lambda row: row[0])


def refilled():
    rows = []
    for name, group in grouped():
        rows[:] = group
        yield name, rows


@pytest.mark.parametrize("items", [grouped, refilled])
@pytest.mark.parametrize(("dag_id", "expected"), [(None, "ab"), ("a", "a"), ("b", "b"), ("unknown", "ab")])
def test_an_item_that_lasts_only_until_the_next(worker, items, dag_id, expected):
    worker(dag_id and "any_task", dag_id)
    rows = {"a": ["a1", "a2"], "b": ["b1"]}
    found = [(name, list(group)) for name, group in needed_dags(items(), key=lambda item: item[0])]
    assert found == [(name, rows[name]) for name in expected]


def test_a_context_without_a_task_is_no_worker(monkeypatch):
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "finance")
    assert list(needed_dags(IDS)) == IDS


def test_a_running_task_that_loads_dags_gets_them_all(worker, monkeypatch):
    worker("reserialize", "finance")
    monkeypatch.setenv("AIRFLOW_CTX_TASK_ID", "reserialize")
    assert list(needed_dags(IDS)) == IDS


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("/usr/bin/airflow tasks run web load manual_1 --local --subdir dags.py", ["web"]),
        ("/lib/airflow/__main__.py tasks run web load manual_1", ["web"]),
        ("airflow tasks run --pool web sales load manual_1", IDS),
        ("airflow tasks run web load", ["web"]),
        ("airflow tasks run web --local load manual_1", IDS),
        ("airflow tasks run web", IDS),
        ("airflow tasks clear web load manual_1", IDS),
        ("airflow tasks list web", IDS),
        ("airflow scheduler", IDS),
        ("other tasks run web load", IDS),
    ],
)
def test_the_command_line_where_the_context_is_empty(monkeypatch, command, expected):
    monkeypatch.setattr(sys, "argv", command.split())
    assert list(needed_dags(IDS)) == expected


def test_the_command_line_names_the_task_too(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["airflow", "tasks", "run", "finance", "gold.detached_3_test", "manual_1"])
    assert list(needed_dags(IDS)) == IDS


def test_a_function_that_only_has_the_name_of_airflow_s_command():
    def task_run(args):
        return list(needed_dags(IDS))

    assert task_run(SimpleNamespace(dag_id="web", task_id="load")) == IDS


def test_an_item_without_an_id_is_an_error_on_the_scheduler_too():
    with pytest.raises(TypeError, match="Pass key="):
        needed_dags([("sales", 1)])


def test_it_imports_neither_airflow_nor_cosmos():
    code = "import sys; from cosmos_shaper import needed_dags; print({'airflow', 'cosmos'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_callback_after_a_template_s_error_gets_every_item(worker):
    """Airflow has not set the task's variables by then."""
    worker("load", "finance")
    found = []
    with new_dag():
        task = EmptyOperator(task_id="load", on_failure_callback=lambda _: found.extend(needed_dags(IDS)))
    if IS_AIRFLOW_2:
        from airflow.models import taskinstance

        if run := getattr(taskinstance, "_run_finished_callback", None):
            run(callbacks=task.on_failure_callback, context={})
        else:
            taskinstance.TaskInstance._run_finished_callback(None, task.on_failure_callback, {}, "on_failure")
    else:
        from airflow.sdk.execution_time.task_runner import _run_task_state_change_callbacks

        _run_task_state_change_callbacks(task, "on_failure_callback", {}, logging.getLogger())
    assert found == IDS
