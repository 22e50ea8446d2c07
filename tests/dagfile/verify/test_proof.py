"""`verify` on real Airflow DAGs that the probe's functions describe in this process, which takes no time."""

import json
import operator
import sys
import weakref
from copy import copy
from datetime import datetime, timedelta
from importlib import import_module
from typing import NamedTuple

import msgspec
import pytest
from airflow.models.taskinstance import TaskInstance as Row
from airflow.sensors.external_task import ExternalTaskMarker
from cosmos.operators.local import DbtRunLocalOperator
from jinja2 import Environment, FileSystemLoader, Template

from cosmos_shaper import DbtLayers
from cosmos_shaper.dagfile.loaded import Dag, Loaded, Parse, Worker, Write
from cosmos_shaper.dagfile.probe.contents import contents_of
from cosmos_shaper.dagfile.probe.dags import describe_tasks
from cosmos_shaper.dagfile.probe.values import dag_arguments
from cosmos_shaper.dagfile.probe.walk import Walk
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.dagfile.verify.changed_outcomes import changed_outcomes
from cosmos_shaper.dagfile.verify.checkouts import checkouts_of, refuse_borrowed
from cosmos_shaper.dagfile.verify.comparison import UNSTABLE, NotCompared, most_telling_first
from cosmos_shaper.dagfile.verify.handing_on import changed_deciders, may_hide_a_failure
from cosmos_shaper.dagfile.verify.proof import verify
from cosmos_shaper.errors import InputError
from cosmos_shaper.report.formats.verify_text import proof_json
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, TaskGroup, current_dag
from tests.support.dags import (
    DEPLOYMENT,
    PROFILE,
    BranchPythonOperator,
    EmptyOperator,
    PythonOperator,
    chained,
    common,
    new_dag,
)
from tests.support.projects import layer_files, wide, write_project


def dag(edges, dag_id="d", **special):
    """`dag("a>b>c a>c", c={"retries": 1})`. A task whose id starts with `buffer` or `empty` does nothing."""
    with new_dag(dag_id) as made:
        for chain in edges.split():
            previous = None
            for task_id in chain.split(">"):
                task = made.task_dict.get(task_id) or new_task(task_id, **special.get(task_id, {}))
                if previous:
                    previous >> task
                previous = task
    walk = Walk(dags=[made])
    return msgspec.convert(
        {"dag_id": dag_id, "tasks": describe_tasks(made.tasks, walk), **dag_arguments(made, walk)}, Dag
    )


def new_task(task_id, make=None, **arguments):
    if make is None and task_id.lower().startswith(("buffer", "empty")):
        return EmptyOperator(task_id=task_id, **{"priority_weight": 0, **arguments})
    return (make or PythonOperator)(task_id=task_id, python_callable=print, **arguments)


def loaded(*dags, workers=(), has_shaper=True, **parse):
    return Loaded("3.3.0", None, 0, 0, 0, has_shaper, 30, 50, Parse(dags=list(dags), **parse), list(workers))


class Answers(NamedTuple):
    """Takes the place of the child process: the file before, the file after, and the first once more."""

    before: Loaded
    after: Loaded
    before_again: Loaded

    def load_dags(self, name, *_):
        return self.before if name.endswith("before.py") else self.after

    def load(self, name, *_):
        return self.before_again

    def show_progress(self, message):
        pass


def proof(before, after, again=None, reordered=False):
    before, after = (loaded(given) if isinstance(given, Dag) else given for given in (before, after))
    return verify(Answers(before, after, again or before), "before.py", "after.py", reordered=reordered)


def messages(before, after, **more):
    return [difference.message for difference in proof(before, after, **more).differences]


EDGES_MATTER = {
    "a trigger rule": {"c": {"trigger_rule": "one_success"}},
    "a branch": {"a": {"make": BranchPythonOperator}},
    "wait_for_downstream": {"a": {"wait_for_downstream": True}},
}
if IS_AIRFLOW_2:
    EDGES_MATTER["inlets from the parents"] = {"c": {"inlets": ["auto"]}}


@pytest.mark.parametrize("reason", EDGES_MATTER)
def test_direct_edges_are_compared_where_they_matter(reason):
    chain, with_shortcut = (dag(edges, **EDGES_MATTER[reason]) for edges in ("a>b>c", "a>b>c a>c"))
    assert messages(chain, with_shortcut) == ["c now waits directly for a."]
    assert messages(with_shortcut, chain) == ["c no longer waits directly for a."]
    assert messages(with_shortcut, with_shortcut) == []


@pytest.mark.parametrize(
    "reader",
    [
        lambda dag: dag.task_ids[0],
        lambda **c: len(c["dag"].tasks),
        lambda task: [parent.upstream_list for parent in task.upstream_list],
        lambda task: list(task.task_group),
        lambda ti: ti.get_ti_count("d"),
        lambda dag: getattr(dag, "tasks", []),
        lambda session, TaskInstance: session.query(TaskInstance).count(),
        "SELECT count(*)\nFROM task_instance",
        "{% set whole = task.dag %}{{ whole.task_ids }}",
        "{{ dag['task_ids'] }}",
        "{{ dag.tasks }}",
        "{dag.task_ids} have run",
        lambda dag: operator.attrgetter("task_ids")(dag),
        operator.attrgetter("task_ids"),
        "{{ dag.task_group_dict['g'].iter_tasks() }}",
    ],
)
def test_code_that_reads_a_changed_list_of_tasks_is_named(reader):
    before, after = (dag(edges, c={"op_args": [reader]}) for edges in ("a b c", "b a c"))
    assert [place.task_id for place in proof(before, after).not_compared] == ["c"]
    assert proof(before, before).not_compared == proof(dag("a b c"), dag("b a c")).not_compared == []


@pytest.mark.parametrize(
    ("read", "is_named"),
    [
        (lambda other, group: lambda: other.upstream_task_ids, True),
        (lambda other, group: lambda: list(group), True),
        (lambda other, group: lambda: other.task_id, False),
        (lambda other, group: lambda task: (task.upstream_task_ids, task.task_group.group_id), False),
    ],
)
def test_code_that_holds_a_group_or_reads_another_task_s_edges(read, is_named):
    def reader(task_id, **_):
        return PythonOperator(task_id=task_id, python_callable=read(current_dag().get_task("b"), TaskGroup("g")))

    found = proof(*(dag(edges, c={"make": reader}) for edges in ("a>b>c", "a>buffer>b>c")))
    assert (found.differences, bool(found.not_compared)) == ([], is_named)


@pytest.mark.parametrize("reordered", [False, True])
def test_a_task_that_has_left_or_joined_a_group_is_named(reordered):
    outer, nested = dag("a b"), dag("a b")
    for one in (outer, nested):  # made by hand, and so the user's
        one.tasks["a"].operator = "cosmos.operators.local.DbtRunOperationLocalOperator"
    outer.tasks["a"].groups, nested.tasks["a"].groups = ["g"], ["g", "part"]
    assert proof(outer, nested, reordered=reordered).not_compared == []
    assert [place[1:3] for place in proof(nested, outer, reordered=reordered).not_compared] == [("a", "the group part")]
    nested.tasks["b"].groups = ["g"]
    assert [place[1:3] for place in proof(outer, nested, reordered=reordered).not_compared] == [("b", "the group g")]


@pytest.mark.skipif(not hasattr(DbtRunLocalOperator, "_resolve_callback"), reason="this Cosmos takes no import path")
@pytest.mark.parametrize(
    "make", [DbtRunLocalOperator, lambda **given: DbtRunLocalOperator.partial(**given).expand(select=["a"])]
)
def test_a_dbt_callback_that_is_given_as_an_import_path(tmp_path, monkeypatch, make):
    def uploading(bucket, callback="own_uploads.upload"):
        (tmp_path / bucket).mkdir(exist_ok=True)
        (tmp_path / bucket / "own_uploads.py").write_text(f"def upload(folder, **_): print({bucket!r})")
        monkeypatch.syspath_prepend(tmp_path / bucket)
        arguments = {"project_dir": ".", "profile_config": PROFILE, "callback": callback}
        described = dag("a", a={"make": lambda task_id, **_: make(task_id=task_id, **arguments)})
        sys.modules.pop("own_uploads", None)
        return described

    same = proof(uploading("raw"), uploading("raw"))
    assert same.differences == same.not_compared == []
    assert len(messages(uploading("raw"), uploading("marts"))) == 1
    absent = uploading("raw", callback=["no_such_module.upload"])
    assert [place.task_id for place in proof(absent, absent).not_compared] == ["a"]


@pytest.mark.parametrize(("owner", "named"), [("airflow", []), ("ops", ["b"])])
def test_a_buffer_that_adds_an_owner_is_named_where_that_may_be_read(owner, named):
    special = {"b": {"op_args": ["{{ dag.owner }}"]}, "buffer": {"owner": owner}}
    found = proof(dag("a>b", **special), dag("a>buffer>b", **special))
    assert [place.task_id for place in found.not_compared] == named


def test_a_marker_is_no_buffer():
    def marker(task_id, **_):
        return ExternalTaskMarker(task_id=task_id, external_dag_id="other", external_task_id="first")

    assert "is a marker" in messages(dag("a>buffer>b", buffer={"make": marker}), dag("a>b"))[0]


def test_a_buffer_that_a_task_names_must_stay():
    special = {"c": {"op_args": ["buffer"]}}
    before, after = dag("a>buffer>b c", **special), dag("a>b c", **special)
    assert messages(before, after) == ["The buffer buffer is gone, and a task still names it."]


@pytest.mark.skipif(not IS_AIRFLOW_2, reason="Airflow 3 has no SLAs")
@pytest.mark.parametrize(("hours", "expected"), [(1, []), (2, ["The buffer buffer has an SLA of its own."])])
def test_a_buffer_may_have_only_a_child_s_sla(hours, expected):
    special = {"buffer": {"sla": timedelta(hours=1)}, "b": {"sla": timedelta(hours=hours)}}
    assert messages(dag("a>buffer>b", **special), dag("a>b", **special)) == expected


def test_an_edge_beside_a_longer_path_does_not_matter_otherwise():
    chain, with_shortcut = (dag(edges, z={"trigger_rule": "all_done"}) for edges in ("a>b>c>z", "a>b>c>z a>c"))
    assert messages(chain, with_shortcut) == messages(with_shortcut, chain) == []


@pytest.mark.parametrize("between", [{"trigger_rule": "all_done"}, {"end_date": datetime(2025, 6, 1)}])
def test_a_longer_path_that_hides_a_failure_does_not_stand_for_an_edge(between):
    chain, with_shortcut = (dag(edges, b=between) for edges in ("a>b>c", "a>b>c a>c"))
    assert messages(with_shortcut, chain) == ["c no longer waits directly for a."]


@pytest.mark.parametrize("special", [{}, EDGES_MATTER["a trigger rule"]], ids=["paths matter", "edges matter"])
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("a>b>c", "a>b c", ["c no longer waits for b."]),
        ("a>b c", "a>b>c", ["c now waits for b."]),
        ("a>c b", "a b>c", ["c no longer waits for a.", "c now waits for b."]),
        ("a>z b>z c>z", "a b c z", ["z no longer waits for a and 2 more."]),
    ],
)
def test_a_change_of_order(before, after, expected, special):
    assert messages(dag(before, **special), dag(after, **special)) == expected


@pytest.mark.parametrize(
    ("after", "special", "expected"),
    [
        ("a>buffer>b", {}, []),
        ("a>Buffer>b", {}, []),
        ("a>empty>b", {}, ["empty is new. A buffer's id must hold the word 'buffer'."]),
        ("a>buffer>b", {"buffer": {"make": PythonOperator}}, ["buffer is new."]),
        ("a", {}, ["b is missing."]),
        (
            "a>buffer>b",
            {"buffer": {"on_success_callback": print}},
            ["The buffer buffer has callbacks, inlets or outlets, so it does something of its own."],
        ),
        (
            "a>buffer>b",
            {"buffer": {"start_date": datetime(2030, 1, 1)}},
            ["The buffer buffer has a start_date or end_date that leaves it out of some runs."],
        ),
        ("buffer>a>b", {}, ["The buffer buffer does not stand between tasks."]),
        ("a>b>buffer", {}, ["The buffer buffer does not stand between tasks."]),
        (
            "a>buffer>b",
            {"buffer": {"trigger_rule": "all_done"}},
            ["The buffer buffer has the trigger rule all_done, but b has all_success."],
        ),
    ],
)
def test_what_counts_as_a_buffer(after, special, expected):
    assert messages(dag("a>b"), dag(after, **special)) == expected


@pytest.mark.parametrize(
    ("buffer_rule", "rule", "is_exact"),
    [("all_done", "all_done", True), ("all_success", "always", True), ("all_skipped", "all_skipped", False)],
)
def test_a_buffer_must_keep_its_child_s_rule(buffer_rule, rule, is_exact):
    special = {"b": {"trigger_rule": rule}, "buffer": {"trigger_rule": buffer_rule}}
    direct, buffered = dag("a>b", **special), dag("a>buffer>b", **special)
    for pair in ((direct, buffered), (buffered, direct)):
        assert [difference.kind for difference in proof(*pair).differences] == ([] if is_exact else ["buffer"])


def test_a_buffer_may_not_follow_a_branch():
    before, after = (dag(edges, a={"make": BranchPythonOperator}) for edges in ("a>b", "a>buffer>b"))
    assert messages(before, after) == ["The buffer buffer follows a, which acts on its direct children."]


def test_a_task_of_both_files_is_no_buffer_whatever_its_name():
    result = proof(dag("a>buffer"), dag("a>buffer"))
    assert (result.differences, result.buffers) == ([], [])


def test_a_change_of_class_hides_no_later_task():
    result = proof(dag("a b"), dag("a b", a={"make": BranchPythonOperator}, b={"trigger_rule": "all_done"}))
    assert [(found.kind, found.task_id) for found in result.differences] == [("class", "a"), ("trigger-rule", "b")]


def test_the_dag_s_own_arguments_are_compared():
    before, after = dag("a"), dag("a")
    after.arguments = dag_arguments(new_dag(max_active_runs=1), Walk())["arguments"]
    assert messages(before, after) == ["The DAG's max_active_runs was 16, and is 1."]


def test_an_argument_that_only_one_file_sets():
    def with_attribute(**arguments):
        task = PythonOperator(**arguments)
        task.table = "orders"
        return task

    plain, marked = dag("a"), dag("a", a={"make": with_attribute})
    assert messages(plain, marked) == ["a: table was unset, and is 'orders'."]
    assert messages(marked, plain) == ["a: table was 'orders', and is unset."]


def test_a_long_value_is_shown_around_its_change():
    before, after = (dag("a", a={"pool": "x" * 100 + letter + "y" * 100}) for letter in "AB")
    was, now = ("..." + "x" * 40 + letter + "y" * 59 + "..." for letter in "AB")
    assert messages(before, after) == [f"a: pool was {was}, and is {now}."]


def test_a_short_value_is_shown_whole():
    was, now = ("x" * 97 + letter for letter in "AB")
    assert messages(dag("a", a={"pool": was}), dag("a", a={"pool": now})) == [f"a: pool was '{was}', and is '{now}'."]


@pytest.mark.parametrize(
    ("folders", "paths", "is_same"),
    [
        (("/w/old/dags", "/w/new/dags"), ("/w/old/dbt", "/w/new/dbt"), True),
        (("/w/old/dags", "/w/new/dags"), ("/w/old/dbt", "/w/new/other"), False),
        (("/w/old/dags", "/w/new/dags"), ("/w/older", "/w/newer"), False),
        (("/w/repo", "/w/repo/copy"), ("/w/repo/dbt", "/w/repo/copy/dbt"), True),
        (("/w/repo/copy", "/w/repo"), ("/w/repo/copy/dbt", "/w/repo/dbt"), True),
        (("/w/dags", "/w/dags"), ("/w/old/dbt", "/w/new/dbt"), False),
        (("/dags", "/new/dags"), ("/dbt", "/newdbt"), False),
    ],
)
def test_two_checkouts_stand_for_each_other_in_paths(folders, paths, is_same):
    checkouts = checkouts_of(f"{folders[0]}/before.py", f"{folders[1]}/after.py")
    walk = Walk({folder: "<checkout>" for pair in checkouts for folder in pair})
    assert (walk.describe([paths[0]]) == walk.describe([paths[1]])) == is_same


def test_a_module_that_both_files_take_from_one_checkout(tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "same.py").write_text("")
        (tmp_path / name / "changed.py").write_text(name)
    checkouts = checkouts_of(f"{tmp_path}/old/dags/a.py", f"{tmp_path}/new/dags/a.py")
    refuse_borrowed([f"{tmp_path}/new/same.py", __file__], checkouts)
    with pytest.raises(InputError, match=r"new/changed\.py, though"):
        refuse_borrowed([f"{tmp_path}/new/changed.py"], checkouts)


@pytest.mark.parametrize("reason", EDGES_MATTER)
def test_reordered_relaxes_nothing_among_the_user_s_tasks(reason):
    shapes = [dag(edges, **EDGES_MATTER[reason]) for edges in ("a>b>c", "a>b>c a>c", "a>b c", "a>c>b")]
    for before in shapes:
        for after in shapes:
            assert set(messages(before, after, reordered=True)) >= set(messages(before, after))
        assert messages(before, before, reordered=True) == []


def test_a_path_through_a_branch_s_child_does_not_stand_in_for_an_edge():
    branch = {"branch": {"make": BranchPythonOperator}}
    found = messages(dag("a>b>c a>c branch>b", **branch), dag("a>b>c branch>b", **branch))
    assert found == ["c no longer waits directly for a."]


MIN_ONE = {"publish": {"trigger_rule": "none_failed_min_one_success"}}
ALERT = {"alert": {"trigger_rule": "one_failed"}, "m3": {"trigger_rule": "all_done"}}
LENIENT = {"m2": {"trigger_rule": "none_failed"}}
PICK = {"pick": {"make": BranchPythonOperator}}


@pytest.mark.parametrize(
    ("before", "after", "special", "changes"),
    [
        (
            "m1>m2>publish gate>m2",
            "m1>publish m2>publish gate>m2",
            MIN_ONE,
            ["publish now runs, and did not before, if gate is skipped"],
        ),
        ("gate>m1>m2>publish", "gate>m1>publish gate>m2>publish", MIN_ONE, []),
        ("pick>m1>m2 pick>m2", "pick>m1 pick>m2", PICK, ["m2 now runs, and did not before, if pick chooses m2"]),
        ("m1>m2>alert m1>m3>alert", "m2>alert m1>m3>alert", ALERT, ["alert no longer runs if m1 fails"]),
        ("m1>m2>alert m1>m3>alert", "m1>m2>alert m3>alert", ALERT, []),
        ("gate>m1>m2>m3", "gate>m1>m3 m1>m2", LENIENT, ["m3 no longer runs if gate is skipped"]),
        (
            "m1>m2>m3 m1>m4>m3",
            "m1>m4>m3 m2",
            {**LENIENT, "m4": ALERT["m3"]},
            ["m3 now runs, and did not before, if m1 fails"],
        ),
        ("m1>m2>m3", "m1>m3 m2", LENIENT, []),
    ],
)
def test_a_new_order_of_models_that_changes_which_tasks_run(before, after, special, changes):
    old, new = dag(before, **special), dag(after, **special)
    needs = [] if special is ALERT else [("m1", "m3")]
    found = changed_outcomes(old, new, {"m1", "m2", "m3", "m4"}, needs)
    assert [" ".join(change) for change in found] == changes


@pytest.mark.parametrize(
    ("edges", "hides"), [("model>enrich>publish sensor>enrich", True), ("model>a>c model>b>c", False)]
)
def test_a_skip_hides_a_model_s_failure_only_from_beside_it(edges, hides):
    made = dag(edges)
    assert may_hide_a_failure(made, Topology(made), {"model"}) == hides


def test_a_checkout_whose_path_ends_with_all_of_the_other_s():
    assert checkouts_of("/backup/app/dags/a.py", "/app/dags/a.py") == [("/backup/app", "/app")]
    assert checkouts_of("/old/opt/app/dags/team/a.py", "/opt/app/dags/team/a.py") == [("/old/opt/app", "/opt/app")]


def test_a_path_through_a_branch_s_child_may_hand_a_failure_on():
    special = {"pick": {"make": BranchPythonOperator}, "lenient": {"trigger_rule": "all_done"}}
    old, new = (dag(f"pick>model feed>model{edge} feed>lenient>last", **special) for edge in (">last", ""))
    ids = sorted(old.tasks)
    lost, _ = changed_deciders(old, Topology(old, ids), Topology(new, ids), may_skip=False)
    assert set(Topology(old, ids).members(lost[ids.index("last")])) == {"feed", "model", "pick"}


def test_a_buffer_changes_a_sensor_that_branches():
    special = {"a": {"op_args": [lambda sensor, ti: sensor.skip_all_except(ti, "b")]}}
    assert len(messages(dag("a>b", **special), dag("a>buffer>b", **special))) == 1


def test_a_buffer_changes_a_task_that_reads_its_parents():
    special = {"b": {"op_args": ["{{ task.upstream_task_ids }}"]}}
    before = dag("a>b>c", **special)
    assert messages(before, dag("a>buffer>b>c", **special)) == [
        "b reads which tasks stand beside it, and those have changed."
    ]
    assert messages(dag("z>a>b>c", **special), dag("z>buffer>a>b>c", **special)) == []


def test_a_buffer_changes_a_task_that_runs_a_branch_inside_it():
    special = {"a": {"op_args": [lambda context, make=BranchPythonOperator: make(task_id="inner").execute(context)]}}
    found = messages(dag("a>b", **special), dag("a>buffer>b", **special))
    assert found == ["a reads which tasks stand beside it, and those have changed."]
    own_branch = {"b": {"make": type("Pick", (BranchPythonOperator,), {})}}
    unchanged = proof(dag("a>b", **own_branch), dag("a>buffer>b", **own_branch))
    assert (unchanged.differences, unchanged.not_compared) == ([], [])


@pytest.mark.parametrize(
    ("work", "named"),
    [
        (lambda make, path, **context: make(path.read_text()).render(**context), ["b"]),
        (lambda path, **context: Template(path.read_text()).stream(context), ["b"]),
        (lambda path, **context: path.read_text().format(**context), ["b"]),
        (lambda **context: Environment(loader=FileSystemLoader(".")).from_string("").render(context), ["b"]),
        (lambda path, dag: path.read_text().format(dag=dag), ["b"]),
        (lambda path, values: path.read_text().format(**values), ["b"]),
        (lambda path, self: path.read_text().format_map(self.values), ["b"]),
        (lambda path, given: path.read_text().format(d=given["dag"], day=1), ["b"]),
        (lambda given: "{d.task_ids}".format(d=given), ["b"]),  # noqa: UP032
        (lambda path, given: path.read_text().format(d=given.get("dag")), ["b"]),
        (lambda path, given: (d := given["dag"], path.read_text().format(d=d)), ["b"]),
        (lambda path, given: (d := given["dag"].dag_id, path.read_text().format(d=d, n=given.get("dag").dag_id)), []),
        (lambda get, run: get(f"{run}/taskInstances"), ["b"]),
        (lambda get, run: get("/".join([run, "taskInstances"])), ["b"]),
        (lambda get, name: get(f"/dags/{name}/tasks"), ["b"]),
        (lambda dag: dag.get_num_task_instances("d"), ["b"]),
        ("airflow tasks states-for-dag-run d r", ["b"]),
        (["airflow", "tasks", "list"], ["b"]),
        ("select 1 from dag_run r,\ntask_instance t", ["b"]),
        ('select 1 from airflow.public."task_instance"', ["b"]),
        ("select 1 from my_task_instance", []),
        ("cp /opt/dags/tasks/a.py .", []),
        (lambda path, context: path.read_text().format(day=context["ds"], **context["params"]), []),
        (lambda path, context: path.read_text().format(name=context["dag"].dag_id, kind="task"), []),
        (lambda path, send, **context: send(path.read_text().format(day=1), **context), []),
        (lambda path, ds: path.read_text().format(day=ds), []),
        (lambda session: session.query(Row).count(), ["b"]),
        (lambda dag: dag.get_tree_view(), ["b"]),
        (lambda task, side: getattr(task, f"{side}_task_ids"), ["b"]),
        (lambda model, path: model.generate(path.read_text()), []),
    ],
)
def test_code_that_may_read_the_tasks_in_a_roundabout_way_is_named_where_edges_have_changed(work, named):
    special = {"b": {"op_args": [work]}}
    before = dag("a>b", **special)
    assert [place.task_id for place in proof(before, dag("a>buffer>b", **special)).not_compared] == named
    assert proof(before, before).not_compared == []


def test_a_group_s_notifier_is_no_doubt_for_a_task_that_reads_its_group():
    notifiers = import_module("airflow.notifications.basenotifier" if IS_AIRFLOW_2 else "airflow.sdk")
    alert = type("Alert", (notifiers.BaseNotifier,), {"template_ext": (".j2",), "notify": print})()
    with new_dag() as made, TaskGroup("load", default_args={"on_failure_callback": alert}):
        new_task("a", op_args=["{{ task.task_group.group_id }}"])
    assert describe_tasks(made.tasks, Walk(dags=[made]))["load.a"]["doubts"] == {}


def test_only_the_part_of_an_argument_that_changes_at_every_parse_is_excused():
    before, again, same, other = (dag("a", a={"op_args": pair}) for pair in ([1, "x"], [2, "x"], [3, "x"], [3, "y"]))
    assert len(messages(before, other, again=loaded(again))) == 1
    result = proof(before, same, again=loaded(again))
    assert (result.differences, result.not_compared) == ([], [("d", "a", "op_args", "changes at every parse")])
    document = json.loads(proof_json(result))
    assert (document["complete"], "1 value could not be compared" in document["verdict"]) == (False, True)


def test_an_argument_that_changes_at_every_parse_excuses_only_itself():
    before, again = dag("a b", a={"retries": 1}), dag("a b", a={"retries": 2})
    after = dag("a b", a={"retries": 3, "pool": "other"}, b={"retries": 3})
    result = proof(before, after, again=loaded(again))
    assert [(found.task_id, found.argument) for found in result.differences] == [("a", "pool"), ("b", "retries")]
    assert result.notes == ["Not compared, because they change at every parse of before.py: retries."]


def test_a_dag_whose_id_changes_at_every_parse_excuses_nothing():
    result = proof(dag("a"), dag("a", a={"retries": 3}), again=loaded(dag("a", "another")))
    assert [found.argument for found in result.differences] == ["retries"]


def test_the_order_of_calls_counts_within_one_library():
    calls = [("the call of warnings.simplefilter", ""), ("the call of warnings.resetwarnings", ""), ("os.umask", "")]
    before, *others = (
        loaded(dag("a"), library_calls=[calls[int(n)] for n in order]) for order in ("012", "201", "102")
    )
    assert [len(proof(before, after).not_compared) for after in others] == [0, 2]


def test_a_name_that_now_stands_for_two_things_is_named():
    before, after = dag("a"), dag("a")
    after.tasks["a"].shared = {"ROWS": [["add"], ["count"]]}
    assert ["ROWS" in place.reason for place in proof(before, after).not_compared] == [True]


def test_missing_and_new_dags():
    result = proof(loaded(dag("a", "kept"), dag("a", "old")), loaded(dag("a", "kept"), dag("a>buffer>b", "new")))
    assert [found.message for found in result.differences] == ["The DAG old is missing.", "The DAG new is new."]
    assert (result.dags, result.buffers) == (["kept", "new", "old"], [])


def test_a_cycle_is_a_difference_after_and_bad_input_before():
    result = proof(dag("a>b"), dag("a>b>a"))
    assert [(found.kind, "has a cycle" in found.message) for found in result.differences] == [("order", True)]
    assert (result.before.edges, result.after.edges) == (1, 2)
    with pytest.raises(InputError, match="has a cycle"):
        proof(dag("a>b>a"), dag("a>b"))


@pytest.mark.parametrize(
    ("parse", "expected"),
    [
        (lambda: Parse(dags=[dag("z", "another"), dag("a")]), []),
        (lambda: Parse(dags=[dag("a", "another"), dag("")]), ["On the worker of a, the task is missing."]),
        (lambda: Parse(error="raised KeyError."), ["On the worker of a, the file raised KeyError."]),
        (lambda: Parse(dags=[dag("a", a={"retries": 4})]), ["On the worker of a: a: retries was 0, and is 4."]),
    ],
)
def test_each_worker_must_get_the_full_dag_s_task(parse, expected):
    after = loaded(dag("a>b"), workers=[Worker("d", "a", parse()), Worker("d", "b", Parse())])
    assert messages(dag("a>b"), after) == [*expected, "On the worker of b, the task is missing."]


@pytest.mark.parametrize(
    ("buffer", "parse", "note"),
    [
        ({}, {}, None),
        ({}, {"uses_shaper": True}, None),
        ({}, {"has_shaper": False}, None),
        ({}, {"seconds": {"other": 31}}, "outlasts dagbag_import_timeout"),
        ({}, {"uses_the_database": True}, "Airflow 3 forbids it"),
        ({}, {"policy": "task_policy"}, "task_policy was not applied"),
        ({"priority_weight": 1}, {}, "adds its priority_weight"),
        ({}, {"uses_shaper": True, "has_shaper": False}, "has no cosmos-shaper"),
        ({}, {"modules": ["/w/helpers.py", "/w/new.py"]}, "import the same /w/helpers.py."),
    ],
)
def test_notes(buffer, parse, note):
    before = loaded(dag("a>b"), modules=["/w/helpers.py"])
    result = proof(before, loaded(dag("a>buffer>b", buffer=buffer), **parse))
    assert (result.differences, result.buffers) == ([], ["buffer"])
    assert [note in found for found in result.notes] == ([True] if note else [])


def test_the_cost_of_each_file():
    result = proof(loaded(dag("a>b"), dag("a", "e"), seconds={"other": 2}), loaded(dag("a>buffer>b"), dag("a", "e")))
    assert (result.before.tasks, result.before.edges, result.after.tasks, result.after.edges) == (3, 1, 4, 2)
    assert (result.before.load_seconds, result.before.is_estimate) == (2, False)


def test_a_file_that_airflow_would_no_longer_look_at():
    (message,) = messages(dag("a"), loaded(dag("a"), is_discovered=False))
    assert "lacks the word 'airflow'" in message
    assert messages(loaded(dag("a"), is_discovered=False), loaded(dag("a"), is_discovered=False)) == []


def test_a_task_that_no_worker_showed_is_named():
    after = loaded(dag("a b"), workers=[Worker("d", "a", Parse(dags=[dag("a")]), is_whole=True)])
    assert proof(dag("a b"), after).not_compared == [("d", "b", "its worker's view", "was not loaded")]


@pytest.mark.parametrize(
    ("rule", "more", "kinds"), [("none_failed", "", ["buffer"]), ("none_failed", "c>z", []), ("all_success", "", [])]
)
def test_a_buffer_may_not_carry_a_setup_s_failure_out_of_its_scope(rule, more, kinds):
    special = {name: {"trigger_rule": rule} for name in ("b", "c", "buffer")}
    before, after = dag(f"a>b>z a>c {more}", **special), dag(f"a>buffer>b>z buffer>c {more}", **special)
    assert messages(before, after) == []
    after.tasks["z"].is_teardown = True
    assert [difference.kind for difference in proof(before, after).differences] == kinds


@pytest.mark.parametrize("flags", [[], ["--batch-size=2"]], ids=str)
def test_a_plan_s_group_has_the_values_of_cosmos_s(shaper, tmp_path, flags):
    folder = write_project(tmp_path, wide(2, 2, 2))
    shaper("shape", *layer_files(folder), *DEPLOYMENT, *flags, "--out", tmp_path / "a.plan")
    with new_dag():
        plain = chained(folder)[1]
    with new_dag():
        planned = DbtLayers(tmp_path / "a.plan", slice_workers=True, **common(folder))["silver"]
    assert contents_of(planned) == contents_of(plain)
    assert Walk().describe(weakref.proxy(planned)).text == Walk().describe(weakref.proxy(plain)).text


def test_a_worker_whose_last_call_of_a_library_differs():
    calls = [("the call of socket.setdefaulttimeout", seconds) for seconds in ("5", "None", "5")]
    worker = Worker("d", "a", Parse(dags=[dag("a")], library_calls=calls[:2]), is_whole=True)
    found = proof(loaded(dag("a"), library_calls=calls), loaded(dag("a"), library_calls=calls, workers=[worker]))
    assert [place.argument for place in found.not_compared] == [calls[0][0]]


def test_code_that_reads_the_tasks_of_another_changed_dag_is_named():
    def catalog(dag_id):
        return dag("list", "catalog", list={"op_args": [lambda ti, name: ti.get_task_states(name)], "doc": dag_id})

    for dag_id, named in (("warehouse", ["list"]), ("other", [])):
        before, after = (loaded(dag(edges, "warehouse"), catalog(dag_id)) for edges in ("a>b", "a>buffer>b"))
        assert [place.task_id for place in proof(before, after).not_compared] == named


def test_a_buffer_that_takes_its_priority_with_it_gets_a_note():
    result = proof(dag("a>buffer>b", buffer={"priority_weight": 100}), dag("a>b"))
    assert ["lose its priority_weight" in note for note in result.notes] == [True]


def test_a_rare_remark_comes_before_the_rest_of_a_common_one():
    common = [NotCompared("d", f"t{number}", "start_date", UNSTABLE) for number in range(100)]
    rare = NotCompared("d", "summary", "its code", "reads the DAG's tasks")
    assert most_telling_first([*common, rare]) == [rare, *common]


@pytest.mark.parametrize(
    ("on_its_worker", "reason"),
    [
        ({"written": {"a": Write("file", "1"), "log": Write("addition", "one line")}}, None),
        ({"written": {"a": Write("file", "2")}}, "is written in another way on its worker"),
        ({"written": {"c": Write("row", "1")}}, "is written in another way on its worker"),
        ({"read_files": ["b"]}, "is read on its worker, which no longer writes it"),
    ],
)
def test_a_worker_may_write_less_but_nothing_else(on_its_worker, reason):
    written = {"a": Write("file", "1"), "b": Write("file", "1"), "log": Write("addition", "two lines")}
    worker = Worker("d", "a", Parse(dags=[dag("a")], **on_its_worker), is_whole=True)
    result = proof(loaded(dag("a"), written=written), loaded(dag("a"), workers=[worker], written=written))
    assert [place.reason for place in result.not_compared] == ([reason] if reason else [])


def test_a_message_leaves_out_the_code_that_is_the_same():
    before, after = (dag("a", a={"op_args": [lambda table=table: table]}) for table in "xy")
    (message,) = messages(before, after)
    assert message.endswith("[function <lambda>(its defaults=('y'))].")


@pytest.mark.parametrize("text", ['{{ dag_run.get_task_instance("buffer_dq") }}', "airflow tasks clear -t buffer_dq d"])
def test_a_buffer_that_is_gone_is_found_in_any_text(text):
    special = {"b": {"op_args": [text]}}
    found = messages(dag("a>buffer_dq>b", **special), dag("a>b", **special))
    assert found == ["The buffer buffer_dq is gone, and a task still names it."]


def test_a_variable_does_not_name_a_buffer():
    special = {"b": {"op_args": [lambda settings: settings.buffer_rows]}}
    assert messages(dag("a>buffer_rows>b", **special), dag("a>b", **special)) == []


def test_a_copy_of_a_task_is_compared_by_what_it_holds():
    def made(retries):
        with new_dag() as holder:
            task = EmptyOperator(task_id="a")
        copied = copy(task)
        copied.retries = retries
        return Walk({}, [holder], None).describe([task, copied]).text

    assert made(1) == made(1) != made(2)
