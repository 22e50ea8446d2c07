"""A join over the life of a DAG file: its buffers' ids, what the graph view is told, and later changes."""

import re
from random import Random

import pytest

from cosmos_shaper import connect
from cosmos_shaper.runtime.compat import TaskGroup
from tests.support.dags import (
    BranchPythonOperator,
    EmptyOperator,
    buffers,
    new_dag,
    parents,
    plain_group,
    round_trip,
    tasks,
)


def test_buffers_of_several_rules_are_told_apart_by_rule():
    with new_dag() as dag:
        with TaskGroup(group_id="b") as second:
            for rule in ("all_success", "all_done", "one_success"):
                tasks(rule, 10, trigger_rule=rule)
            tasks("few", 2, trigger_rule="none_failed")
        connect(plain_group("a", 10), second)
    assert buffers(dag) == ["a_b_buffer", "a_b_buffer_all_done", "a_b_buffer_one_success"]


def test_a_buffer_takes_no_id_that_is_in_use():
    with new_dag() as dag:
        own = EmptyOperator(task_id="a_b_buffer")
        connect(plain_group("a", 10), plain_group("b", 10))
    assert buffers(dag) == ["a_b_buffer", "a_b_buffer_2"]
    assert not own.downstream_task_ids


def test_a_buffer_s_id_keeps_the_last_eighty_characters_of_each_side():
    with new_dag() as dag:
        connect(plain_group("x" * 100 + "a", 10), plain_group("y" * 100 + "b", 10))
    assert buffers(dag) == ["x" * 79 + "a_" + "y" * 79 + "b_buffer"]


def test_a_buffer_between_lists_is_named_by_their_members_in_any_order():
    def name(prefix, order):
        with new_dag() as dag:
            connect(order(tasks(prefix, 10)), order(tasks("b", 10)))
        return buffers(dag)[0]

    assert re.fullmatch("tasks_tasks_buffer_[0-9a-f]{8}", name("a", list))
    assert name("a", list) == name("a", reversed) != name("other", list)


def records(group):
    return group.upstream_group_ids, group.downstream_group_ids, group.upstream_task_ids, group.downstream_task_ids


def test_without_a_buffer_the_groups_record_what_airflow_s_would():
    found = []
    for join in (lambda first, second: first >> second, connect):
        with new_dag():
            first, second = plain_group("a", 2), plain_group("b", 2)
            start, end = tasks("t", 2)
            for pair in ((start, first), (first, second), (second, end)):
                join(*pair)
        found.append([records(first), records(second)])
    assert found[1] == found[0]


def test_the_graph_view_draws_one_edge_from_each_group_to_its_buffer():
    with new_dag():
        connect(first := plain_group("a", 10), second := plain_group("b", 10))
    assert first.downstream_task_ids == second.upstream_task_ids == {"a_b_buffer"}


@pytest.mark.parametrize("rules", [("all_success", "all_failed"), ("all_success", "all_done")])
def test_a_group_records_no_buffer_that_only_some_of_its_roots_wait_for(rules):
    with new_dag():
        with TaskGroup(group_id="b") as second:
            for rule in rules:
                tasks(rule, 10, trigger_rule=rule)
        connect(plain_group("a", 10), second)
    assert not second.upstream_task_ids


def test_a_leaf_that_is_changed_after_the_wiring_gets_its_children_back():
    with new_dag() as dag:
        connect(plain_group("a", 12), second := plain_group("b", 12))
        dag.get_task("a.t0").wait_for_downstream = True
    dag.validate()
    assert dag.get_task("a.t0").downstream_task_ids == {task.task_id for task in second}
    assert dag.get_task("a.t1").downstream_task_ids == {"a_b_buffer"}


@pytest.mark.parametrize("own_is_upstream", [True, False])
def test_a_buffer_that_the_file_wired_its_own_task_to_is_not_shared(own_is_upstream):
    with new_dag() as dag:
        connect(plain_group("a", 10), last := plain_group("c", 10))
        own, buffer = EmptyOperator(task_id="own"), dag.get_task("a_c_buffer")
        (own >> buffer) if own_is_upstream else (buffer >> own)
        connect(plain_group("b", 10), last)
    dag.validate()
    assert buffers(dag) == ["a_c_buffer", "b_c_buffer"]
    assert own.upstream_task_ids | own.downstream_task_ids == {"a_c_buffer"}


def test_a_task_that_waits_for_a_buffer_still_does_when_the_roots_need_another():
    with new_dag() as dag:
        connect(first := plain_group("a", 12), second := plain_group("b", 12))
        dag.get_task("a_b_buffer") >> EmptyOperator(task_id="own")
        for task in second:
            task.trigger_rule = "all_done"
    dag.validate()
    assert parents(dag)["own"] == parents(dag)["b.t0"] == {task.task_id for task in first}
    for task_id, rule in (("own", "all_success"), ("b.t0", "all_done")):
        assert [task.trigger_rule for task in dag.get_task(task_id).upstream_list] == [rule]


def test_the_file_s_own_edges_outlive_a_join_that_is_made_again():
    with new_dag() as dag:
        first, second = plain_group("a", 12), plain_group("b", 12)
        dag.get_task("a.t0") >> EmptyOperator(task_id="own") >> dag.get_task("b.t0")
        connect(first, second)
        dag.get_task("b.t1").trigger_rule = "all_failed"
    dag.validate()
    assert (parents(dag)["own"], dag.get_task("b.t0").upstream_task_ids) == ({"a.t0"}, {"own", "a_b_buffer"})


def test_a_branch_is_the_direct_parent_of_every_task_of_a_loop():
    with new_dag():
        with plain_group("a", 12) as first:
            branch = BranchPythonOperator(task_id="branch", python_callable=print)
        for task in tasks("t", 12):
            connect(first, task)
    assert branch.downstream_task_ids == {f"t{number}" for number in range(12)}


@pytest.mark.parametrize("loop_is_upstream", [True, False])
def test_a_loop_over_tasks_ends_with_the_buffer_of_one_join(loop_is_upstream):
    """The looped tasks lie in two groups, so the buffer cannot keep the name of the first."""
    found = []
    for in_a_loop in (False, True):
        with new_dag() as dag:
            group, members = plain_group("a", 10), [*plain_group("x", 10), *plain_group("y", 1)]
            for stage in members if in_a_loop else [members]:
                connect(stage, group) if loop_is_upstream else connect(group, stage)
        dag.validate()
        found.append({task.task_id: task.upstream_task_ids for task in dag.tasks})
    assert found[1] == found[0]
    assert len(buffers(dag)) == 1


@pytest.mark.parametrize("seed", range(10))
def test_random_loops_and_late_changes_leave_every_buffer_exact(seed):
    """leaves >> middle >> roots, one task at a time."""
    random = Random(seed)
    rules = ["all_success"] * random.choice([4, 40]) + ["all_done", "all_skipped"]
    with new_dag() as dag:
        leaves, middle = tasks("leaf", 12), plain_group("middle", 12)
        leaves.insert(random.randint(8, 12), BranchPythonOperator(task_id="branch", python_callable=print))
        roots = [EmptyOperator(task_id=f"root{number}", trigger_rule=random.choice(rules)) for number in range(16)]
        for leaf in leaves:
            connect(leaf, middle)
        for root in roots:
            connect(middle, root)
        if seed % 2:
            random.choice(roots).trigger_rule = "one_success"
            random.choice(leaves).wait_for_downstream = True
    dag.validate()
    found = parents(round_trip(dag))
    assert all(found[task.task_id] == {leaf.task_id for leaf in leaves} for task in middle)
    assert all(found[root.task_id] == {task.task_id for task in middle} for root in roots)
    assert len(buffers(dag)) == 2
    for buffer in map(dag.get_task, buffers(dag)):
        assert {child.trigger_rule for child in buffer.downstream_list} == {buffer.trigger_rule}
        assert not any(parent.wait_for_downstream or parent.task_id == "branch" for parent in buffer.upstream_list)


@pytest.mark.parametrize(("outer", "count"), [(120, 1), (199, 1), (240, 0)])
def test_a_buffer_s_id_fits_airflow_s_column(outer, count):
    size = min(70, 244 - outer)
    with new_dag() as dag, TaskGroup(group_id="o" * (outer // 2)), TaskGroup(group_id="p" * (outer // 2)):
        connect(plain_group("a" * size, 10), plain_group("b" * size, 10))
    assert len(buffers(dag)) == count
    assert max(map(len, round_trip(dag).task_dict)) <= 250


@pytest.mark.parametrize("seed", range(8))
def test_a_loop_over_groups_ends_as_one_join_does(seed):
    found = []
    for in_a_loop in (False, True):
        random = Random(seed)
        rules = random.choice([["all_success"], ["all_success", "all_done", "all_failed"]])
        with new_dag() as dag:
            middle = plain_group("middle", random.choice([1, 30]))
            before = [plain_group(f"in{number}", 2) for number in range(11)]
            after = [plain_group(f"out{number}", 2, trigger_rule=random.choice(rules)) for number in range(11)]
            for first, last in zip(before, after, strict=True) if in_a_loop else [(before, after)]:
                connect(first, middle, last)
        dag.validate()
        edges = {task.task_id: task.upstream_task_ids for task in dag.tasks}
        found.append((edges, [records(group) for group in (middle, *before, *after)]))
    assert found[1] == found[0]
