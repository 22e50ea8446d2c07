"""Trigger rules that change late: in a copy of the DAG, after `validate`, or in a cluster policy."""

import copy
import operator
import pydoc
import runpy
import sys
from datetime import datetime, timedelta, timezone
from importlib import import_module
from itertools import permutations
from pathlib import Path
from random import Random
from types import ModuleType

import jinja2
import pytest
from cosmos.operators.local import DbtRunLocalOperator
from jinja2.ext import Extension

from cosmos_shaper import connect
from cosmos_shaper.dagfile.probe.dags import describe_tasks
from cosmos_shaper.dagfile.probe.walk import Walk
from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2, TaskGroup
from cosmos_shaper.runtime.user_code import WordSearch
from tests.support.dags import (
    AIRFLOW,
    PROFILE,
    BranchPythonOperator,
    EmptyOperator,
    PythonOperator,
    buffers,
    load_file,
    new_dag,
    parents,
    plain_group,
    round_trip,
    tasks,
)

TWO_GROUPS = """
from cosmos_shaper import connect
from tests.support.dags import new_dag, plain_group  # for airflow

with new_dag() as dag:
    connect(plain_group("a", 12), plain_group("b", 12))
"""
FIRST = {f"a.t{number}" for number in range(12)}


def assert_exact(dag, upstream=FIRST):
    found = parents(dag if IS_AIRFLOW_2 else round_trip(dag))  # Airflow 2 cannot serialize a copy that has groups
    assert all(found[f"b.t{number}"] == upstream for number in range(12))
    for buffer in map(dag.get_task, buffers(dag)):
        assert {child.trigger_rule for child in buffer.downstream_list} == {buffer.trigger_rule}
        assert buffer.trigger_rule != "all_failed"
        assert not any(parent.wait_for_downstream for parent in buffer.upstream_list)


def joined():
    with new_dag() as dag:
        connect(plain_group("a", 12), plain_group("b", 12))
    return dag


@pytest.mark.parametrize("seed", range(20))
def test_changes_copies_and_validations_in_any_order(seed):
    random, dag = Random(seed), joined()
    for _ in range(6):
        step = random.choice(["copy", "validate", "rule", "rule", "leaf"])
        if step == "copy":
            dag = copy.deepcopy(dag)
        elif step == "validate":
            dag.validate()
        elif step == "leaf":
            dag.get_task(f"a.t{random.randrange(12)}").wait_for_downstream = True
        else:
            prefix, rule = random.choice(["", "b.", "b.t1", "a_b"]), random.choice(["all_done", "all_failed"])
            for task in dag.tasks:
                if task.task_id.startswith(prefix):
                    task.trigger_rule = rule
    dag.validate()
    assert_exact(dag)


@pytest.mark.parametrize("tuning", ["True", "False"])
@pytest.mark.parametrize("line", ["dag.validate()", "import copy; dag.auto_register = False; dag = copy.deepcopy(dag)"])
def test_a_file_that_goes_on_to_set_a_rule(tmp_path, monkeypatch, tuning, line):
    monkeypatch.setenv("AIRFLOW__COSMOS_SHAPER__TUNING", tuning)
    source = TWO_GROUPS.replace("new_dag()", "new_dag(auto_register=False)")
    change = "for number in range(12): dag.get_task(f'b.t{number}').trigger_rule = 'all_done'"
    dag = load_file(tmp_path, f"{source}{line}\n{change}\n")
    assert_exact(dag)
    assert buffers(dag) == ["a_b_buffer"]


def dag_policy(dag):
    dag.get_task("b.t0").trigger_rule = "all_failed"


def task_policy(task):
    if task.task_id.startswith("b."):
        task.trigger_rule = "all_done"


@pytest.mark.parametrize("policy", [dag_policy, task_policy])
def test_a_cluster_policy_that_sets_rules(tmp_path, cluster_policy, policy):
    cluster_policy(policy)
    dag = load_file(tmp_path, TWO_GROUPS)
    assert dag.get_task("b.t0").trigger_rule != "all_success"
    assert_exact(dag)
    assert buffers(dag) == ["a_b_buffer"]


def test_a_join_that_a_cluster_policy_makes(tmp_path, cluster_policy):
    def dag_policy(dag):
        connect(dag.task_group.children["a"], dag.task_group.children["b"])

    cluster_policy(dag_policy, task_policy)
    dag = load_file(tmp_path, TWO_GROUPS.replace("    connect(", "    ("))
    assert_exact(dag)
    assert dag.get_task("a_b_buffer").trigger_rule == "all_done"


def test_a_buffer_behind_which_the_file_has_swapped_a_task_is_not_shared():
    with new_dag() as dag:
        first = plain_group("a", 12)
        connect(first, plain_group("b", 12))
        gated, buffer = dag.get_task("b.t0"), dag.get_task("a_b_buffer")
        buffer.downstream_task_ids.remove(gated.task_id)
        gated.upstream_task_ids.remove(buffer.task_id)
        buffer >> EmptyOperator(task_id="gate") >> gated
        connect(first, plain_group("c", 12))
    dag.validate()
    assert (parents(dag)["gate"], parents(dag)["b.t0"], parents(dag)["c.t0"]) == (FIRST, {"gate"}, FIRST)


def test_a_buffer_keeps_a_parent_that_the_file_gave_it():
    dag = joined()
    EmptyOperator(task_id="own", dag=dag) >> dag.get_task("a_b_buffer")
    dag.get_task("b.t0").trigger_rule = "all_failed"
    dag.validate()
    assert_exact(dag, FIRST | {"own"})


def test_a_task_with_another_rule_that_copies_a_root_s_parents_gets_a_warning():
    dag = joined()
    dag.get_task("b.t0").upstream_list >> EmptyOperator(task_id="cleanup", trigger_rule="all_done", dag=dag)
    with pytest.warns(UserWarning, match="cleanup waits for the buffer a_b_buffer"):
        dag.validate()


def test_a_parent_given_to_a_buffer_that_was_replaced_meanwhile():
    dag = joined()
    with dag:
        replaced = dag.get_task("a_b_buffer")
        connect(more := plain_group("more", 12), dag.task_group.children["b"])
        EmptyOperator(task_id="own") >> replaced
    dag.validate()
    assert_exact(dag, FIRST | {"own", *(task.task_id for task in more)})


def test_a_loop_over_the_dag_s_tasks_leaves_a_buffer_neutral():
    with new_dag() as dag:
        connect(tasks("a", 10), tasks("b", 10, start_date=datetime(2026, 1, 1)))
        for task in dag.tasks:
            task.depends_on_past, task.priority_weight, task.sla = True, 5, timedelta(hours=1)
        dag.get_task("b3").start_date = dag.start_date
    dag.validate()
    (buffer,) = map(dag.get_task, buffers(dag))
    assert (buffer.depends_on_past, buffer.priority_weight, buffer.start_date) == (False, 0, dag.start_date)
    assert buffer.sla is None


@pytest.mark.parametrize("in_a_loop", [True, False])
def test_a_buffer_keeps_only_a_callback_that_is_meant_for_it(in_a_loop):
    dag = joined()
    buffer = dag.get_task("a_b_buffer")
    for task in dag.tasks if in_a_loop else [buffer]:
        task.on_success_callback = [print]
    dag.validate()
    assert buffer.on_success_callback == ([] if in_a_loop else [print])


@pytest.mark.parametrize(
    ("chosen", "is_kept"),
    [("'b' in task.task_id", False), ("task.task_id.startswith('a')", False), ("task.task_id == 'a_b_buffer'", True)],
)
def test_a_loop_that_gives_each_task_a_callback_of_its_own(tmp_path, chosen, is_kept):
    source = f"{TWO_GROUPS}dag.get_task('b.t0').on_success_callback = [lambda context: 0]\n"
    source += f"for task in dag.tasks:\n if {chosen}: task.on_success_callback = [lambda context: 1]"
    assert bool(load_file(tmp_path, source).get_task("a_b_buffer").on_success_callback) == is_kept


def test_a_callback_that_may_or_may_not_be_meant_for_a_buffer(tmp_path):
    dag = joined()
    dag.fileloc = str(tmp_path / "dag.py")
    dag.get_task("a_b_buffer").on_success_callback = [print]
    with pytest.warns(UserWarning, match="a_b_buffer was given on_success_callback"):
        dag.validate()


def test_a_dag_class_that_sets_rules_as_it_is_validated():
    class Lenient(DAG):
        def validate(self):
            self.get_task("b.t0").trigger_rule = "all_failed"

    with new_dag(make=Lenient) as dag:
        connect(plain_group("a", 12), plain_group("b", 12))
    dag.validate()
    assert_exact(dag)


class Calling(EmptyOperator):
    def __init__(self, work, **arguments):
        super().__init__(**arguments)
        self.work = work


class Gate(BranchPythonOperator):
    pass


@pytest.mark.parametrize(
    "work",
    [
        lambda context: BranchPythonOperator(task_id="inner", python_callable=list).execute(context),
        lambda context, make=BranchPythonOperator: make(task_id="inner", python_callable=list).execute(context),
        lambda context: Gate(task_id="inner", python_callable=list).execute(context),
    ],
)
def test_a_task_that_runs_a_branch_inside_it_keeps_its_children(work):
    with new_dag():
        leaf = Calling(work=work, task_id="leaf")
        connect([leaf, *tasks("a", 10)], roots := tasks("b", 10))
    leaf.dag.validate()
    assert leaf.downstream_task_ids == {root.task_id for root in roots}


GREETING = jinja2.Template("{{ task.upstream_task_ids }}")


def imports_from_elsewhere(task):
    sys.path.append("elsewhere")
    import gate

    return gate.count(task)


@pytest.mark.parametrize(
    "work",
    [
        imports_from_elsewhere,
        lambda key: f"{{{{ ti.xcom_pull(key='{key}', task_ids=task.upstream_task_ids) }}}}",
        lambda template=GREETING, **context: template.stream(context),
        lambda **context: jinja2.Template(Path("mail.j2").read_text()).stream(context),
        lambda **context: Path("mail.txt").read_text().format(**context),
        lambda task, read=lambda: Path("mail.txt").read_text(): read().format(task=task),
        lambda **context: Path("mail.txt").read_bytes().decode().format(task=context.get("task")),
        lambda step, task: getattr(sys.modules[__name__], step)(task),
        lambda path, task: runpy.run_path(path)["main"](task),
        lambda name, task, load=import_module: load(name).main(task),
        lambda dag, task: [other for other in dag.tasks if task.task_id in other.downstream_task_ids],
        lambda name, task: pydoc.locate(name)(task),
        lambda side, task: getattr(task, f"{side}_task_ids"),
    ],
)
def test_work_that_may_read_its_parents_in_a_roundabout_way(work, caplog):
    with new_dag() as dag:
        connect(tasks("a", 10), [root := Calling(work=work, task_id="root"), *tasks("b", 10)])
    with caplog.at_level("INFO", "cosmos_shaper"):
        dag.validate()
    assert len(root.upstream_task_ids) == 10
    assert "may read their neighbours: 1, such as root." in caplog.text


def test_a_subclass_that_type_has_made():
    with new_dag() as dag:
        connect(tasks("a", 10), [root := type("Made", (Collecting,), {})(task_id="root"), *tasks("b", 10)])
    dag.validate()
    assert len(root.upstream_task_ids) == 10


def test_an_attribute_that_a_task_s_params_name():
    with new_dag() as dag:
        root = Calling(
            work=lambda task, params: getattr(task, params["of"]), task_id="root", params={"of": "upstream_list"}
        )
        connect(tasks("a", 10), [root, *tasks("b", 10)])
    dag.validate()
    assert len(root.upstream_task_ids) == 10


def test_an_operator_s_own_hook_is_work_whatever_its_name():
    with new_dag() as dag:
        connect(tasks("a", 10), [root := Calling(work=print, task_id="root"), *tasks("b", 10)])
    root.on_complete = lambda task: task.upstream_task_ids
    dag.validate()
    assert len(root.upstream_task_ids) == 10


def test_a_query_that_is_filled_with_values_has_a_buffer():
    def work(params, **context):
        return Path("query.sql").read_text().format(day=context["ds"], **params)

    assert not issubclass(Collecting, Calling)  # which Calling now remembers
    with new_dag() as dag:
        connect(tasks("a", 10), [root := Calling(work=work, task_id="root"), *tasks("b", 10)])
    dag.validate()
    assert len(root.upstream_task_ids) == 1


def test_a_shared_helper_is_searched_once_and_counts_for_each_task():
    tables = {f"table{number}": [f"column{number}"] for number in range(60)}

    def read():
        return Path("mail.txt").read_text(), tables

    plain, fills = (lambda: read()), (lambda **context: read()[0].format(**context))
    unrelated = lambda text, **context: text.format(tables, **context)  # noqa: E731
    for order in permutations([plain, fills, unrelated]):
        search = WordSearch("upstream_task_ids", new_dag())
        assert [work for work in order if search.finds_in(work)] == [fills]


class CountsParents(Extension):
    def __init__(self, environment):
        super().__init__(environment)
        environment.globals["count"] = lambda task: len(task.upstream_list)


@pytest.mark.parametrize("extension", [CountsParents, f"{__name__}.CountsParents"])
def test_a_jinja_extension_may_read_a_task_s_parents(extension):
    with new_dag(jinja_environment_kwargs={"extensions": [extension]}) as dag:
        root = Calling(work="{{ count(task) }}", task_id="root")
        connect(tasks("a", 10), [root, *tasks("b", 10)])
    dag.validate()
    assert (len(root.upstream_task_ids), len(buffers(dag))) == (10, 1)


@pytest.mark.skipif(AIRFLOW < (2, 9), reason="@task.bash came with Airflow 2.9")
@pytest.mark.parametrize(
    ("work", "params", "parents"),
    [
        (lambda: "count.sh", {}, 10),
        (lambda params: params["script"], {"script": "count.sh"}, 10),
        (lambda folder=".": Path(folder, "command.txt").read_text(), {}, 10),
        (lambda task: task.params["script"], {"script": "count.sh"}, 10),
        (lambda: "greet.sh", {"script": "greet.sh"}, 1),
        (lambda params: f"sh {params['script']} ", {"script": "/opt/load.sh"}, 1),
        (lambda: "xdg .open report", {}, 1),
    ],
)
def test_what_a_bash_task_returns_is_searched(tmp_path, work, params, parents):
    (tmp_path / "count.sh").write_text("echo {{ task.upstream_task_ids | length }}")
    (tmp_path / "greet.sh").write_text("echo hello")
    bash = import_module("airflow.decorators" if IS_AIRFLOW_2 else "airflow.sdk").task.bash
    with new_dag(template_searchpath=[str(tmp_path)]) as dag:
        root = bash(task_id="root", params=params)(work)().operator
        connect(tasks("a", 10), [root, *tasks("b", 10)])
    dag.validate()
    assert len(root.upstream_task_ids) == parents
    described = describe_tasks([root], Walk(dags=[dag]))["root"]  # as `verify` sees it
    assert (described["reads_neighbours"] or described["reads_tasks"]) == (parents > 1)
    assert described["doubts"] == {}


def test_an_operator_s_function_of_any_name_is_searched():
    with new_dag() as dag:
        leaf = Calling(work=lambda task, ti: task.skip_all_except(ti, []), task_id="leaf")
        root = Calling(work=lambda task: task.upstream_list, task_id="root")
        connect([leaf, *tasks("a", 10)], [root, *tasks("b", 10)])
    dag.validate()
    assert (len(leaf.downstream_task_ids), len(root.upstream_task_ids), len(buffers(dag))) == (11, 11, 1)


@pytest.mark.parametrize("place", ["task", "class", "list"])
def test_work_that_is_put_in_another_place(monkeypatch, place):
    def gate(*given):
        return given[-1]["task"].upstream_task_ids

    with new_dag() as dag:
        asking = DbtRunLocalOperator(task_id="asking", project_dir=".", profile_config=PROFILE)
        if place == "list":
            asking = Calling(task_id="checks", work=[gate])
        else:
            monkeypatch.setattr(asking if place == "task" else DbtRunLocalOperator, "pre_execute", gate)
        connect(tasks("a", 10), [asking, *tasks("b", 10)])
    dag.validate()
    assert (len(asking.upstream_task_ids), len(buffers(dag))) == (10, 1)


class Checks(TaskGroup):
    def __init__(self, helper=None):
        super().__init__(group_id="checks")
        self.helper, self.edges = helper, self.upstream_task_ids

    def check(self, task):
        return self.helper(task)


class OwnChecks(Checks):
    def check(self, task):
        return self.parents_of(task)

    def parents_of(self, task):
        return task.upstream_task_ids


@pytest.mark.parametrize(
    ("make", "work", "parents"),
    [
        (OwnChecks, None, 10),
        (OwnChecks, lambda task: task.task_group.check(task), 10),
        (lambda: Checks(lambda task: task.upstream_list), None, 10),
        (lambda: Checks(print), None, 1),
        (OwnChecks, lambda task, name: getattr(task.task_group, name)(task), 10),
        (OwnChecks, lambda text: text.check(), 1),
        (OwnChecks, lambda task: (task.task_group.group_id, task.task_group.check(task)), 10),
        (OwnChecks, lambda task, dag: dag.task_group_dict["checks"].check(task), 10),
    ],
)
def test_a_group_s_own_methods_and_attributes_are_searched(make, work, parents):
    with new_dag() as dag:
        with make() as group:
            asking = PythonOperator(task_id="asking", python_callable=work or group.check)
        connect(tasks("a", 10), [group, *tasks("b", 10)])
    dag.validate()
    assert len(asking.upstream_task_ids) == parents


def test_an_outer_group_s_method_counts_only_for_the_task_that_reaches_a_group():
    with new_dag() as dag:
        with OwnChecks() as outer, TaskGroup(group_id="inner"):
            outer.gate = BranchPythonOperator(task_id="gate", python_callable=print)
            others = tasks("b", 10)
            template = {"after": "{{ task.task_group.parent_group.check(task) }}"}
            asking = DbtRunLocalOperator(task_id="asking", project_dir=".", profile_config=PROFILE, vars=template)
        connect(tasks("a", 10), [asking, *others])
        connect(others, last := tasks("c", 10))
    dag.validate()
    assert [len(task.upstream_task_ids) for task in (asking, others[0], last[0])] == [10, 1, 1]


def test_a_helper_that_another_task_holds_is_searched():
    with new_dag() as dag:
        holder = EmptyOperator(task_id="holder")
        holder.helper = lambda task: task.upstream_task_ids
        asking = PythonOperator(task_id="asking", python_callable=lambda task: holder.helper(task))
        connect(tasks("a", 10), [asking, *tasks("b", 10)])
    dag.validate()
    assert len(asking.upstream_task_ids) == 10


@pytest.mark.skipif(not IS_AIRFLOW_2, reason="Airflow 3 takes no inlets from parents")
def test_a_task_that_takes_its_parents_outlets():
    with new_dag() as dag:
        connect(tasks("a", 10), tasks("b", 10, inlets=["auto"]))
    assert buffers(dag) == []


@pytest.mark.skipif(AIRFLOW < (2, 7), reason="teardowns came with Airflow 2.7")
@pytest.mark.parametrize("followers", [1, 12])
def test_what_follows_a_group_whose_last_tasks_become_teardowns(followers):
    found = []
    for join in (connect, lambda first, second: [task >> second for task in first]):
        with new_dag() as dag:
            with TaskGroup(group_id="work") as work:
                loads, drops = tasks("load", 10), tasks("drop", 10, trigger_rule="all_done")
                join(loads, drops)
                loads[0] >> EmptyOperator(task_id="check")
                for drop in drops:
                    drop.as_teardown()
            join([work], plain_group("publish", followers))
        dag.validate()
        assert not [buffer for buffer in buffers(dag) if buffer.startswith("work.")]
        found.append(parents(dag if IS_AIRFLOW_2 else round_trip(dag)))
    assert found[0] == found[1]


class Collecting(EmptyOperator):
    def execute(self, context):
        return context["ti"].xcom_pull(task_ids=self.upstream_task_ids)


def test_a_task_that_names_its_neighbours_keeps_them():
    with new_dag() as dag:
        leaf = PythonOperator(task_id="leaf", python_callable=lambda task: task.downstream_list)
        asking = [
            Collecting(task_id="by_class"),
            PythonOperator(task_id="by_code", python_callable=lambda task: task.get_direct_relative_ids(True)),
            PythonOperator(task_id="by_template", python_callable=print, op_args=["{{ task.upstream_task_ids }}"]),
        ]
        other = PythonOperator(task_id="other", python_callable=lambda task: task.task_id)
        first, second = [leaf, *tasks("a", 10)], [*asking, other, *tasks("b", 10)]
        connect(first, second)
    dag.validate()
    assert [task.upstream_task_ids for task in asking] == [{task.task_id for task in first}] * 3
    assert leaf.downstream_task_ids == {task.task_id for task in second}
    assert other.upstream_task_ids == {"leaf", *buffers(dag)} != {"leaf"}


@pytest.mark.skipif(AIRFLOW < (2, 7), reason="setup tasks came with Airflow 2.7")
@pytest.mark.parametrize("rule", ["one_success", "all_done", "none_failed", "none_skipped", "all_success"])
def test_a_setup_s_scope_may_end_behind_only_some_of_the_roots(rule):
    with new_dag() as dag:
        first, second = tasks("a", 10), tasks("b", 10, trigger_rule=rule)
        connect(first, second)
        setup = EmptyOperator(task_id="setup")
        setup >> first[0]
        second[0] >> EmptyOperator(task_id="teardown").as_teardown(setups=setup)
    dag.validate()
    behind = {task.task_id for task in second} if rule == "all_success" else {"b0"}
    assert (dag.get_task(*buffers(dag)).downstream_task_ids, len(parents(dag)["b1"])) == (behind, 10)


@pytest.mark.parametrize(
    "arguments",
    [
        {"vars": {"after": "{{ task.upstream_task_ids }}"}},
        {"vars": {"after": "{{ macros.team.parents(task) }}"}},
        {"vars": {"after": "{% include params.file %}"}},
        {"vars": {"after": "{{ parents(task) }}"}},
        {"pre_execute": lambda c: importing(c["task"])},
        *(
            [{"interceptors": [lambda _, task: importing(task)]}]
            if hasattr(DbtRunLocalOperator, "invoke_interceptors")
            else []
        ),
    ],
)
def test_a_dbt_task_that_names_its_neighbours_keeps_them(tmp_path, monkeypatch, arguments):
    (tmp_path / "reads_parents.py").write_text("def parents_of(task): return task.upstream_task_ids")
    monkeypatch.syspath_prepend(tmp_path)
    with new_dag(user_defined_macros={"parents": importing}) as dag:
        asking = DbtRunLocalOperator(task_id="asking", project_dir=".", profile_config=PROFILE, **arguments)
        others = [DbtRunLocalOperator(task_id=f"b{n}", project_dir=".", profile_config=PROFILE) for n in range(10)]
        connect(first := tasks("a", 10), [asking, *others])
    dag.validate()
    assert (asking.upstream_task_ids, len(buffers(dag))) == ({task.task_id for task in first}, 1)


COMPANY_PACKAGE = """
import sys, wrapt
from functools import cached_property, lru_cache, partial, singledispatch, singledispatchmethod, wraps
from operator import attrgetter
from cosmos_shaper.runtime.compat import BaseOperator
from tests.support.dags import PROFILE, PythonOperator
from types import SimpleNamespace
from cosmos.operators.local import DbtRunLocalOperator

def gather(task, limit=None): return [parent.task_id for parent in task.upstream_list]
def plainly(function): return lambda *given: function(*given)
def reporting(function): return wraps(function)(lambda task: (task.upstream_task_ids, function()))
def calling(function): return PythonOperator(task_id="root", python_callable=function)
def having(member): return type("Load", (BaseOperator,), {"parents": member, "__module__": __name__})(task_id="root")
def importing(task): from .graph import parents; return parents(task)
cached, limited, itself = lru_cache(gather), partial(gather, limit=1), sys.modules[__name__]
timed = eval("lambda function: lambda task: function(task)", {"__name__": "other"})(gather)
by_type = singledispatch(lambda task: None)
by_type.register(BaseOperator, gather)

SIDES = {"up": "upstream_list"}

class Timed:
    def __init__(self, function): self.function = function
    def __call__(self, task): return self.function(task)

class Reporter:
    def __call__(self, task): return self.send(task)
    def send(self, task): return task.upstream_task_ids
    run = classmethod(lambda kind, task: kind.send(kind, task))

ROOT = lambda: WORK
"""
INSTALLED_READERS = [
    *(
        f"having({wrap}(gather))"
        for wrap in ("", "property", "cached_property", "staticmethod", "lru_cache", "plainly")
    ),
    "having(lambda self: getattr(self, 'upstream_task_ids', []))",
    "having(lambda self: self.render_template('{{ task.upstream_task_ids }}', {}))",
    *(f"calling({work})" for work in ("gather", "partial(gather, limit=1)", "Reporter()", "Reporter().send")),
    "calling(reporting(print))",
    "having(lambda self: gather(self))",
    *(
        f"having(lambda self: {helper}(self))"
        for helper in ("cached", "limited", "importing", "itself.gather", "timed", "by_type")
    ),
    "having(lambda self, side='upstream_list': getattr(self, side))",
    "calling(partial(lambda task, side: getattr(task, side), side='upstream_list'))",
    *(f"having({name})" for name in ("'upstream_list'", "['upstream_list']", "attrgetter('task.upstream_list')")),
    *(f"{use}({wrap}(gather))" for use in ("having", "calling") for wrap in ("Timed", "wrapt.decorator(lambda *_: 1)")),
    "having(singledispatchmethod(gather))",
    "having(SimpleNamespace(read=gather))",
    "type('Made', (BaseOperator,), {'execute': lambda self, context: gather(self)})(task_id='root')",
    "DbtRunLocalOperator(task_id='root', project_dir='.', profile_config=PROFILE, pre_execute=gather)",
    "having(lambda self: Reporter().send(self))",
    "having(lambda self: getattr(self, SIDES['up']))",
    "calling(Reporter().__call__)",
    "having(lambda self: [getattr(self, side) for side in ('upstream_list', 'inlets')])",
    "calling(Reporter.run)",
    "having(lambda self, read=gather: read(self))",
    "having('{{ task.upstream_task_ids }}')",
    "PythonOperator(task_id='root', python_callable=print, pre_execute=gather)",
]


@pytest.mark.parametrize("package", ["company_operators", "airflow.providers.company"])
@pytest.mark.parametrize("work", [*INSTALLED_READERS, "having(lambda self: self.task_id)", "calling(plainly(print))"])
def test_an_installed_operator_or_callable_that_names_its_parents_keeps_them(tmp_path, monkeypatch, package, work):
    company = ModuleType(package)
    folder = tmp_path / "site-packages/company"
    folder.mkdir(parents=True)
    (folder / "graph.py").write_text("def parents(task): return task.upstream_list")
    company.__file__, company.__path__, company.__package__ = str(folder / "__init__.py"), [str(folder)], package
    monkeypatch.setitem(sys.modules, package, company)
    exec(compile(COMPANY_PACKAGE.replace("WORK", work), company.__file__, "exec"), vars(company))
    with new_dag() as dag:
        connect(tasks("a", 10), [root := company.ROOT(), *tasks("b", 10)])
    dag.validate()
    assert len(root.upstream_task_ids) == (10 if work in INSTALLED_READERS else 1)
    described = describe_tasks([root], Walk(dags=[dag]))["root"]  # as `verify` sees it
    assert described["reads_neighbours"] == (work in INSTALLED_READERS)


def test_airflow_s_own_short_circuit_may_stand_behind_a_buffer():
    with new_dag() as dag:
        root = import_module(PythonOperator.__module__).ShortCircuitOperator(task_id="root", python_callable=bool)
        connect(tasks("a", 10), [root, *tasks("b", 10)])
    dag.validate()
    assert len(root.upstream_task_ids) == 1


def importing(task):
    from reads_parents import parents_of

    return parents_of(task)


@pytest.mark.parametrize(
    ("arguments", "macros"),
    [
        ({"python_callable": importing}, None),
        ({"python_callable": print, "pre_execute": importing}, None),
        ({"python_callable": print, "op_args": ["{% include 'parents.j2' %}"]}, None),
        ({"python_callable": print, "op_args": ["{{ parents(task) }}"]}, {"parents": lambda task: task.upstream_list}),
    ],
    ids=["import", "hook", "file", "macro"],
)
def test_a_task_that_names_its_neighbours_elsewhere_keeps_them(tmp_path, monkeypatch, arguments, macros):
    (tmp_path / "reads_parents.py").write_text("def parents_of(task): return task.upstream_task_ids")
    (tmp_path / "parents.j2").write_text("{{ task.upstream_task_ids }}")
    monkeypatch.syspath_prepend(tmp_path)
    with new_dag(template_searchpath=str(tmp_path), user_defined_macros=macros) as dag:
        asking = PythonOperator(task_id="asking", **arguments)
        connect(first := tasks("a", 10), [asking, *tasks("b", 10)])
    dag.validate()
    assert asking.upstream_task_ids == {task.task_id for task in first}


@pytest.mark.parametrize("seed", range(40))
def test_an_edge_that_the_file_cuts_stays_cut_until_it_is_made_again(seed):
    random, ours, plain = Random(seed), new_dag(), new_dag()
    for dag in (ours, plain):
        with dag:
            plain_group("a", 12), tasks("own", 9)
    for _ in range(14):
        own, member, cuts = f"own{random.randrange(9)}", f"a.t{random.randrange(12)}", random.random() < 0.2
        order = 1 if seed % 2 else -1
        for dag, join in ((ours, connect), (plain, operator.rshift)):
            join(*[dag.get_task(own), dag.task_group.children["a"]][::order])
        first, second = [own, member][::order]
        if cuts and first in ours.get_task(second).upstream_task_ids and not buffers(ours):
            for dag in (ours, plain):
                dag.get_task(first).downstream_task_ids.remove(second)
                dag.get_task(second).upstream_task_ids.remove(first)
    ours.validate()
    assert parents(ours) == parents(plain)


def test_a_buffer_is_in_no_run_that_lacks_the_tasks_behind_it():
    dag, first, last = joined(), datetime(2030, 1, 1, tzinfo=timezone.utc), datetime(2031, 1, 1, tzinfo=timezone.utc)
    for task in dag.task_group.children["b"]:
        task.start_date, task.end_date = first, last
    dag.validate()
    assert (dag.get_task("a_b_buffer").start_date, dag.get_task("a_b_buffer").end_date) == (first, last)


def test_a_task_behind_all_the_tasks_does_not_count_a_buffer_s_success():
    with new_dag(default_args={"trigger_rule": "all_done"}) as dag:
        connect(plain_group("a", 12), plain_group("b", 12))
        publish = dag.tasks >> EmptyOperator(task_id="publish", trigger_rule="one_success")
    dag.validate()
    assert publish.upstream_task_ids == set(dag.task_ids) - {"publish", "a_b_buffer"}
    assert_exact(dag)


def test_a_rule_that_reaches_only_the_buffer_gets_a_warning():
    dag = joined()
    for task in dag.get_task("a.t0").downstream_list:
        task.trigger_rule = "all_done"
    with pytest.warns(UserWarning, match="a_b_buffer was given another trigger rule"):
        dag.validate()


@pytest.mark.parametrize("join", [operator.rshift, operator.lshift])
def test_a_task_that_the_file_joins_to_a_buffer_that_it_does_not_name_gets_a_warning(tmp_path, join):
    dag = joined()
    dag.fileloc = str(tmp_path / "dag.py")
    join(dag.tasks[-1], EmptyOperator(task_id="own", dag=dag))
    with pytest.warns(UserWarning, match="may have taken the buffer from a list of tasks"):
        dag.validate()


@pytest.mark.filterwarnings("error:.*buffer")
def test_tasks_before_and_behind_all_the_others_lose_their_edges_to_a_buffer_that_is_made_again():
    dag = joined()
    tasks = dag.tasks
    tasks >> EmptyOperator(task_id="any", trigger_rule="one_success", dag=dag)
    for task in dag.task_group.children["b"]:
        task.trigger_rule = "all_done"
    dag.validate()
    assert dag.get_task("any").upstream_task_ids == {task.task_id for task in tasks} - {"a_b_buffer"}
    assert len(buffers(dag)) == 1


def test_a_date_without_a_time_zone_on_one_task_behind_a_buffer():
    dag = joined()
    dag.get_task("b.t0").start_date = datetime(2020, 1, 1)
    dag.validate()
    assert dag.get_task("a_b_buffer").start_date.year == 2020


def test_a_rule_that_only_the_buffer_of_a_copy_is_given_gets_a_warning():
    dag = copy.deepcopy(joined())
    dag.get_task("a_b_buffer").trigger_rule = "none_failed"
    with pytest.warns(UserWarning, match="a_b_buffer was given another trigger rule"):
        dag.validate()


def test_a_rule_on_a_buffer_that_a_later_join_makes_again_gets_a_warning():
    dag = joined()
    dag.get_task("a_b_buffer").trigger_rule = dag.get_task("b.t0").trigger_rule = "all_done"
    with dag, pytest.warns(UserWarning, match="a_b_buffer was given another trigger rule"):
        connect(plain_group("c", 12), dag.task_group.children["b"])


def test_a_rule_on_a_buffer_that_was_replaced_meanwhile_gets_a_warning():
    with joined() as dag:
        (buffer,) = dag.get_task("a.t0").downstream_list
        connect(dag.task_group.children["a"], plain_group("c", 12))
    buffer.trigger_rule = "all_done"
    with pytest.warns(UserWarning, match="a_b_buffer was given another trigger rule"):
        dag.validate()


MAKE_IT_AGAIN = [
    "dag.get_task('b.t0').trigger_rule = 'all_done'",
    "connect(plain_group('c', 12), dag.task_group.children['b'])",
]


@pytest.mark.parametrize("then", MAKE_IT_AGAIN)
def test_a_buffer_that_the_file_names_keeps_its_callback(tmp_path, then):
    (tmp_path / "dag.py").write_text("'a_b_buffer'")
    with joined() as dag:
        dag.fileloc = str(tmp_path / "dag.py")
        dag.get_task("a_b_buffer").on_success_callback = [print]
        exec(then)
    dag.validate()
    assert dag.get_task("a_b_buffer").on_success_callback == [print]


@pytest.mark.parametrize("name", ["depends_on_past", "wait_for_downstream"])
@pytest.mark.parametrize("then", [*MAKE_IT_AGAIN, "dag.get_task('a.t0').depends_on_past = True"])
def test_a_wait_for_the_last_run_that_reaches_only_the_buffer_gets_a_warning(name, then):
    with joined() as dag:
        setattr(dag.get_task("a_b_buffer"), name, True)
        exec(then)
    with pytest.warns(UserWarning, match=f"a_b_buffer was given {name}, which it does not keep"):
        dag.validate()


@pytest.mark.filterwarnings("error:.*buffer")
@pytest.mark.parametrize("string", ["'a_b_buffer'", "f'{first}_{second}_buffer'"])
def test_a_file_that_names_the_buffer_may_join_a_task_to_it(tmp_path, string):
    dag = joined()
    dag.fileloc = str(tmp_path / "dag.py")
    (tmp_path / "dag.py").write_text(string)
    dag.get_task("a_b_buffer") >> EmptyOperator(task_id="publish", dag=dag)
    dag.validate()
    assert dag.get_task("publish").upstream_task_ids == {"a_b_buffer"}


@pytest.mark.parametrize(
    "word", ["buffer_days", "lookback_buffer", "b_c_buffer", "{buffer_days}", "{n}_buffer", "_buffer"]
)
def test_another_use_of_the_word_buffer_does_not_end_the_warnings(tmp_path, word):
    dag = joined()
    dag.fileloc = str(tmp_path / "dag.py")
    (tmp_path / "dag.py").write_text(f"VARS = {{'{word}': 3}}  # the buffer's size")
    dag.tasks[-1] >> EmptyOperator(task_id="publish", dag=dag)
    with pytest.warns(UserWarning, match="publish waits for the buffer"):
        dag.validate()


@pytest.mark.filterwarnings("error:.*buffer")
def test_a_task_before_all_the_tasks_and_one_behind_them_leave_the_buffer_as_it_was():
    dag = joined()
    tasks = dag.tasks
    EmptyOperator(task_id="start", dag=dag) >> tasks >> EmptyOperator(task_id="end", dag=dag)
    dag.validate()
    assert dag.get_task("a_b_buffer").upstream_task_ids == FIRST
    assert "end" not in dag.get_task("a_b_buffer").downstream_task_ids
