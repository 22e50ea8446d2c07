"""Joins that the probe records instead of running them."""

from tests.support.dags import EmptyOperator

# Without our test helpers, which read edges, so that the probe would make every one.
HEAD = f"""
import time
from {EmptyOperator.__module__} import EmptyOperator
from cosmos_shaper.runtime.compat import DAG, TaskGroup
from pendulum import datetime

def new_dag(name, **more): return DAG(name, start_date=datetime(2025, 1, 1), schedule=None, **more)
def tasks(prefix, count, **more): return [EmptyOperator(task_id=prefix + str(n), **more) for n in range(count)]

class Slow(TaskGroup):
    def get_roots(self): return time.sleep(0.3) or super().get_roots()
"""


def verify_old_and_new(shaper, folder, source):
    for name, is_new in (("old", "False"), ("new", "True")):
        (folder / f"{name}.py").write_text(HEAD + source.replace("IS_NEW", is_new))
    return shaper("verify", "old.py", "new.py", "--format=json").json


SLOW_JOINS = """
import functools, importlib, json, os

if IS_NEW:
    json.dump = functools.partial(json.dump, indent=2)
for name in os.getenv("MORE_DAGS", "").split():
    new_dag(name, max_active_runs=1 + IS_NEW)
with new_dag("grown"):
    first, group = tasks("a", 3), Slow(group_id="load")
    for source in ("crm", "erp"):
        with group:
            tasks(source, 1)
        for task in [] if IS_NEW and source == "erp" else first:
            task >> group
with new_dag("chained"):
    first = tasks("a", 3)
    with Slow(group_id="load") as group:
        head, tail = tasks("b", 2)
    for task in first:
        if task is first[2]:
            head >> tail
        task >> (head if IS_NEW and task is first[2] else group)
    tail.trigger_rule = "all_done"
with new_dag("wide") as wide:
    first = tasks("a", 500)
    with Slow(group_id="second") as second:
        tasks("b", 500)
    for task in first:
        task >> second
first[-1].retries = 500 if IS_NEW else importlib.import_module("fan_out").count(first[-1])
"""


def test_a_slow_join_has_the_edges_that_airflow_would_make(shaper, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (tmp_path / "fan_out.py").write_text("def count(task): return len(task.downstream_task_ids)")
    found = verify_old_and_new(shaper, tmp_path, SLOW_JOINS)
    assert [(place["dag_id"], place["task_id"]) for place in found["differences"]] == [("grown", "load.erp0")]
    assert "the setting json.dump" in {place["argument"] for place in found["not_compared"]}
    assert found["notes"][0].startswith("The files choose by MORE_DAGS,")


OWN_ENDS = """
class Choosy(Slow):
    roots = property(lambda self: super().roots[IS_NEW and self.group_id == "last" :])

class Gate(EmptyOperator):
    def update_relative(self, other, *_, **__):
        time.sleep(0.3)
        other.retries = IS_NEW and other.task_id == "a1"

with new_dag("roots"):
    first = tasks("a", 1)
    for name in ("next", "last"):
        with Choosy(group_id=name) as group:
            tasks("b", 2)
        first[0] >> group
with new_dag("hook"):
    gate = Gate(task_id="gate")
    for task in tasks("a", 2):
        task >> gate
with new_dag("same"):
    outside = tasks("x", 500)
    with TaskGroup(group_id="outer") as outer:
        inside = tasks("a", 2)
        with Slow(group_id="second") as second:
            tasks("b", 500, trigger_rule="all_done")
    for task in [*outside, *inside]:
        task >> second
    EmptyOperator(task_id="start") >> (inside if IS_NEW else outer)
"""


def test_a_slow_join_runs_the_file_s_own_hooks_and_leaves_an_outer_group_its_roots(shaper, tmp_path):
    found = verify_old_and_new(shaper, tmp_path, OWN_ENDS)["differences"]
    places = {(place["dag_id"], place["task_id"]) for place in found}
    assert places == {("hook", "gate"), ("hook", "a1"), ("roots", "last.b0")}


READS_ITS_GROUP = """
class Counts(EmptyOperator):
    def execute(self, context): return len(self.task_group.upstream_task_ids)

for name in ("same", "changed"):
    with new_dag(name):
        first = tasks("a", 3)
        with Slow(group_id="second") as second:
            members = [Counts(task_id="counts"), *tasks("b", 10)]
        for task in first[:: -1 if IS_NEW else 1]:
            task >> (members if IS_NEW and name == "changed" else second)
"""


def test_a_group_s_own_edges_count_for_a_task_that_reads_them(shaper, tmp_path):
    found = verify_old_and_new(shaper, tmp_path, READS_ITS_GROUP)
    assert found["differences"] == []
    assert [(place["dag_id"], place["task_id"]) for place in found["not_compared"]] == [("changed", "second.counts")]
