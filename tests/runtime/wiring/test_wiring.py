"""Every way of chaining, against the same lines with plain groups."""

import warnings
from datetime import datetime
from random import Random

import cosmos
import pytest

from cosmos_shaper import DbtTaskGroup, connect
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, DAGNode, DependencyMixin, TaskGroup
from tests.support.dags import (
    AIRFLOW,
    BranchPythonOperator,
    Label,
    PythonOperator,
    ShortCircuitOperator,
    assert_same_dag,
    buffers,
    chain,
    cross_downstream,
    edge_count,
    layer_arguments,
    new_dag,
    parents,
    plain_group,
    round_trip,
    tasks,
)
from tests.support.projects import wide, write_project


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("wiring"), wide(10, 9, 0, tested=True))


@pytest.fixture
def compare(folder):
    def run(wire):
        dags = []
        for make in (cosmos.DbtTaskGroup, DbtTaskGroup):
            with new_dag() as dag:
                wire(lambda name, layer="bronze", make=make: make(group_id=name, **layer_arguments(folder, layer)))
            dags.append(dag)
        assert_same_dag(*dags)
        return dags[1]

    return run


FORMS = {
    ">>": lambda a, b: a >> b,
    "<<": lambda a, b: b << a,
    "list on the left": lambda a, b: [a] >> b,
    "list on the right": lambda a, b: a >> [b],
    "chain": lambda a, b: chain(a, b),
    "chain of lists": lambda a, b: chain([a], [b]),
    "cross_downstream": lambda a, b: cross_downstream([a], [b]),
    "set_downstream": lambda a, b: a.set_downstream(b),
    "set_upstream": lambda a, b: b.set_upstream(a),
    "label": lambda a, b: a >> Label("x") >> b,
    "label backwards": lambda a, b: b << Label("x") << a,
    "twice": lambda a, b: (a >> b, a >> b),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("plain", ["neither", "left", "right"])
def test_each_form_gets_one_buffer(compare, form, plain):
    def wire(group):
        first = plain_group("a", 10) if plain == "left" else group("a")
        FORMS[form](first, plain_group("b", 10) if plain == "right" else group("b"))

    assert buffers(compare(wire)) == ["a_b_buffer"]


@pytest.mark.parametrize("in_a_loop", [False, True])
def test_groups_that_fan_in_share_a_buffer(compare, in_a_loop):
    def wire(group):
        sources, last = [group(f"from{n}") for n in range(4)], group("last", "silver")
        for each in sources if in_a_loop else [sources]:
            each >> last

    dag = compare(wire)
    assert buffers(dag) == ["groups_last_buffer"]
    assert len(dag.get_task("groups_last_buffer").upstream_task_ids) == 40


def test_a_chain_that_comes_back_through_an_enclosing_group(compare):
    def wire(group):
        with TaskGroup(group_id="outer") as outer:
            group("a") >> group("b")
        group("first") >> outer >> group("last")

    assert buffers(compare(wire)) == ["first_outer_buffer", "outer.a_b_buffer", "outer_last_buffer"]


def test_an_empty_group_warns_and_is_what_this_airflow_makes_of_it(compare):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        dag = compare(lambda group: group("a") >> group("nothing", "gold") >> group("b"))
    assert any("'nothing' is empty" in str(each.message) for each in caught)
    assert bool(parents(dag)["b.b1_run"]) is not IS_AIRFLOW_2
    assert edge_count(dag) <= 30


def connected(left, right, **dag_arguments):
    """The DAG that `connect` makes of two lists of tasks, once it is shown to keep the order."""
    with new_dag(**dag_arguments) as dag:
        ups, downs = left(), right()
        connect(ups, downs)
    dag.validate()
    assert all(parents(dag)[task.task_id] == {each.task_id for each in ups} for task in downs)
    round_trip(dag)
    return dag


def test_connect_takes_groups_tasks_and_lists():
    with new_dag() as plain:
        plain_group("in", 12) >> [plain_group("sales", 9), plain_group("finance", 9)] >> plain_group("marts", 9)
        plain.task_group.children["marts"] >> tasks("end", 1)[0]
    with new_dag() as ours:
        domains = [plain_group("sales", 9), plain_group("finance", 9)]
        connect(plain_group("in", 12), domains, [], plain_group("marts", 9), tasks("end", 1)[0])
    assert buffers(ours) == ["groups_marts_buffer", "in_groups_buffer"]
    assert_same_dag(plain, ours)


def test_connect_names_what_it_cannot_take():
    with new_dag("other"):
        (foreign,) = tasks("t", 1)
    with new_dag():
        (own,) = tasks("t", 1)
    with pytest.raises(TypeError, match="not str"):
        connect(own, "t0")
    with pytest.raises(ValueError, match="one DAG"):
        connect(own, foreign)


def test_a_small_join_stays_direct():
    assert not buffers(connected(lambda: tasks("a", 2), lambda: tasks("b", 50)))


def test_one_buffer_for_each_rule_that_a_buffer_can_keep():
    rules = ("all_success", "all_done", "one_success", "all_failed", "one_failed")
    dag = connected(lambda: tasks("a", 10), lambda: [t for rule in rules for t in tasks(rule, 10, trigger_rule=rule)])
    for rule in rules:
        above = [dag.get_task(key) for key in dag.get_task(f"{rule}0").upstream_task_ids]
        assert [task.trigger_rule for task in above] == (["all_success"] * 10 if "failed" in rule else [rule])


@pytest.mark.parametrize(
    "special",
    [
        lambda: BranchPythonOperator(task_id="special", python_callable=print),
        lambda: ShortCircuitOperator(task_id="special", python_callable=print),
        lambda: PythonOperator(task_id="special", python_callable=print, wait_for_downstream=True),
        lambda: PythonOperator.partial(task_id="special", python_callable=print).expand(op_args=[[1], [2]]),
        pytest.param(
            lambda: PythonOperator(task_id="special", python_callable=print).as_setup(),
            marks=pytest.mark.skipif(AIRFLOW < (2, 7), reason="setup tasks came with Airflow 2.7"),
        ),
    ],
)
def test_a_leaf_that_acts_on_its_children_keeps_them(special):
    dag = connected(lambda: [*tasks("a", 10), special()], lambda: tasks("b", 10))
    assert len(buffers(dag)) == 1
    assert len(dag.get_task("special").downstream_task_ids) == 10


def test_a_rule_that_is_set_after_the_wiring_is_followed():
    with new_dag() as dag:
        connect(plain_group("a", 12), plain_group("b", 12))
        dag.get_task("b.t0").trigger_rule = "all_failed"
    dag.validate()
    assert len(dag.get_task("b.t0").upstream_task_ids) == 12
    assert dag.get_task("b.t1").upstream_task_ids == {"a_b_buffer"}


@pytest.mark.parametrize("seed", range(12))
def test_random_joins_keep_the_order(seed):
    def build(join):
        random = Random(seed)
        with new_dag() as dag:
            stages = []
            for number in range(3):
                with TaskGroup(group_id=f"outer{number}"):
                    stages += [plain_group(f"g{n}", random.choice([1, 9, 12])) for n in range(2)]
                stages += tasks(f"task{number}_", 1)
            for _ in range(6):
                cut = random.choice([2, 3, 5, 6])
                join(
                    random.sample(stages[:cut], random.randint(1, 2)), random.sample(stages[cut:], random.randint(1, 2))
                )
        return dag

    assert_same_dag(build(cross_downstream), build(connect))


def test_a_late_rule_is_followed_when_a_watcher_waits_for_every_task():
    with new_dag() as dag:
        connect(plain_group("a", 12), second := plain_group("b", 12))
        for task in second:
            task.trigger_rule = "all_done"
        list(dag.tasks) >> tasks("watcher", 1, trigger_rule="one_failed")[0]
    dag.validate()
    (above,) = dag.get_task("b.t0").upstream_list
    assert (above.trigger_rule, len(parents(dag)["b.t0"]), len(parents(dag)["watcher0"])) == ("all_done", 12, 24)


def test_a_buffer_that_the_file_kept_in_a_list_while_it_was_replaced():
    with new_dag() as dag:
        connect(plain_group("a", 12), last := plain_group("c", 12))
        so_far = list(dag.tasks)
        connect(plain_group("b", 12), last)
        so_far >> tasks("watcher", 1)[0]
    dag.validate()
    assert len(parents(round_trip(dag))["watcher0"]) == len(dag.get_task("watcher0").upstream_list) == 24


@pytest.mark.skipif(AIRFLOW < (2, 7), reason="setup tasks came with Airflow 2.7")
def test_a_fan_in_between_a_setup_and_a_teardown(compare):
    def wire(group):
        setup, teardown = tasks("edge", 2)
        with teardown.as_teardown(setups=setup):
            last = group("last")
            group("a") >> last
            group("b") >> last

    assert buffers(compare(wire)) == ["groups_last_buffer"]


def test_a_shared_buffer_lasts_as_long_as_its_last_task():
    with new_dag() as dag:
        first = plain_group("a", 12)
        for task in [*tasks("old", 10, end_date=datetime(2025, 6, 1)), *tasks("live", 1)]:
            connect(first, task)
    assert dag.get_task(*buffers(dag)).end_date is None


def test_a_task_before_an_empty_group_warns(compare):
    with pytest.warns(UserWarning, match="'nothing' is empty"):
        compare(lambda group: tasks("start", 1)[0] >> group("nothing", "gold"))


def test_a_label_stands_on_the_edge_that_leaves_the_buffer(compare):
    dag = compare(lambda group: group("a") >> Label("x") >> group("b"))
    assert dag.edge_info == {"a_b_buffer": {"b.upstream_join_id": {"label": "x"}}}


def test_a_label_on_a_direct_join_stands_between_its_sides(compare):
    dag = compare(lambda group: group("a") >> Label("x") >> tasks("t", 1)[0])
    assert dag.edge_info == {"a.downstream_join_id": {"t0": {"label": "x"}}}


@pytest.mark.skipif(AIRFLOW < (2, 7), reason="setup tasks came with Airflow 2.7")
@pytest.mark.parametrize("form", FORMS)
def test_a_group_that_ends_in_teardowns_alone(compare, form):
    def wire(group):
        create, load = tasks("t", 2)
        with TaskGroup(group_id="cleanup") as cleanup:
            tasks("drop", 1)[0].as_teardown(setups=create)
        create >> load >> cleanup
        FORMS[form](cleanup, group("a"))

    compare(wire)


@pytest.mark.skipif(AIRFLOW < (2, 7), reason="setup tasks came with Airflow 2.7")
def test_what_follows_a_group_of_teardowns_that_shares_a_buffered_join(compare):
    def wire(group):
        first = group("a")
        with TaskGroup(group_id="cleanup") as cleanup:
            tasks("drop", 1)[0].as_teardown()
        first >> group("b", "silver")
        first >> cleanup >> tasks("notify", 1)[0]

    assert len(buffers(compare(wire))) == 1


class OneWayInAndOut:
    roots = property(lambda group: list(group.get_roots())[:1])
    leaves = property(lambda group: list(group.get_leaves())[:1])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize("is_dbt", [False, True])
def test_a_class_with_its_own_roots_and_leaves(compare, form, is_first, is_dbt):
    def wire(group):
        narrow = group("narrow") if is_dbt else plain_group("narrow", 10)
        narrow.__class__ = type("Narrow", (OneWayInAndOut, type(narrow)), {})
        for other in (group("a"), *tasks("t", 1)):
            FORMS[form](*((narrow, other) if is_first else (other, narrow)))

    compare(wire)


def noting(name):
    def join(group, other, *rest):
        for task in group:
            task.retries += 1
        return getattr(DAGNode, name)(group, other, *rest)

    return join


@pytest.mark.parametrize("form", [form for form in FORMS if "label" not in form])
@pytest.mark.parametrize("name", ["set_downstream", "set_upstream", "__rshift__", "__lshift__", "__rrshift__"])
@pytest.mark.parametrize("place", ["a later base class", "TaskGroup"])
def test_a_join_method_of_the_user_s_that_ours_would_hide(folder, monkeypatch, form, name, place):
    company = type("Company", (cosmos.DbtTaskGroup,), {})
    monkeypatch.setattr(TaskGroup if place == "TaskGroup" else company, name, noting(name), raising=False)
    dags = []
    for make in (company, type("Fast", (DbtTaskGroup, company), {})):
        with new_dag() as dag:
            layer = make(group_id="a", **layer_arguments(folder, "bronze"))
            FORMS[form](plain_group("before", 10), layer)
            FORMS[form](layer, plain_group("after", 10))
        dags.append(dag)
    assert_same_dag(*dags)


def test_an_object_that_stands_for_tasks(compare):
    class Pair(DependencyMixin):
        def __init__(self, name):
            self.first, self.last = tasks(name, 2)

        roots = property(lambda pair: [pair.first])
        leaves = property(lambda pair: [pair.last])
        set_upstream = set_downstream = None

    compare(lambda group: (group("a") >> Pair("after"), group("b") << Pair("before")))


@pytest.mark.parametrize("members", [iter, lambda outer: outer.children.values(), lambda o: o.dag.task_dict.values()])
@pytest.mark.parametrize("has_a_buffer_before", [False, True])
def test_joins_in_a_loop_over_the_container_that_gets_the_buffer(compare, members, has_a_buffer_before):
    def wire(group):
        with TaskGroup(group_id="outer") as outer:
            early, late, last = tasks("early", 10), tasks("late", 30), group("last")
        if has_a_buffer_before:
            early >> last
        for member in members(outer):
            if any(member is task for task in late):
                member >> last

    assert len(buffers(compare(wire))) == 1
