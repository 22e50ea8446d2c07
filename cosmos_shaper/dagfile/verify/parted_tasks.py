"""What a sensor between linked DAGs does not stand in for: XComs, skips, trigger rules and the old DAG itself."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial

from cosmos_shaper.dagfile.loaded import Dag, Parse
from cosmos_shaper.dagfile.probe.words import jinja_in
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.dagfile.verify.arguments import Texts
from cosmos_shaper.dagfile.verify.comparison import NotCompared, owners_in
from cosmos_shaper.dagfile.verify.differences import some_of
from cosmos_shaper.dagfile.verify.mentions import strings_in
from cosmos_shaper.dagfile.verify.succession import Succession
from cosmos_shaper.predict.sensor_rules import may_start_without

_ASKS_OTHERS = re.compile(r"xcom_pull|XCom\b|get_task_instance\b")
_HOLDS_THE_ID = r"(dag|dag_run|task_instance|ti)"  # also in its printed form
_LOADS_A_HOLDER = rf"('LOAD_\w+ {_HOLDS_THE_ID}'|'LOAD_\w+ \w+', 'LOAD_CONST', '{_HOLDS_THE_ID}', 'BINARY_SUBSCR')"
_READS_THE_ID = re.compile(
    r"(\{[\w.]*|LOAD_ATTR (safe_)?|%\()dag_id\b"
    r"|task_instance_key_str|dag_display_name|AIRFLOW_CTX(_DAG_ID|_?\W)|context_to_airflow_vars"
    r"|\b(log|mark_success)_url\b|\$\{?dag_id\b"
    rf"|\b(ti|task_instance)\.key\b|\{{\{{-? *{_HOLDS_THE_ID} *(-?\}}|\||~)"
    rf"|LOAD_GLOBAL (str|repr|vars)', {_LOADS_A_HOLDER}, '(PRE)?CALL|{_LOADS_A_HOLDER}, 'FORMAT_"
)
_READS_THE_ID_IN_JINJA = re.compile(r"dag_id\b(?!='[^']*', key=)")  # not Airflow's own xcom_pull
_NAMES_THE_INSTANCE = re.compile(r"\b(ti|task_instance)'")
_READS_BY_NAME = re.compile(
    r"LOAD_GLOBAL (getattr|vars)\b|attrgetter|__dict__|LOAD_\w+ (model_dump|dict|asdict|_asdict)\b"
)
_ABOUT_A_DAG = re.compile(
    r"dag[_-]ids?\b|dag_?(runs?|bag|model)\b|(trigger|get)_dag|xcom_pull|XCom\b|get_(dr|ti)_count|/api/v\d/dags"
    r"|\bairflow(ctl)?[', ]+(dags|tasks|backfill)\b"  # as a command, and not as a path
    r"|\b(dags|tasks|backfill)[', ]+(trigger|backfill|create|clear|run|(un)?pause|state|list-runs)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\w.-]+")
_SAME_BEHIND_A_SENSOR = ("all_success", "none_failed", "all_done")
_HIDE_A_FAILURE = ("soft_fail", "never_fail")
_FOR_ALERTS = ("on_", "default_args")  # the rest of those is among each task's own arguments


def changed_by_parting(succession: Succession, after: Parse) -> Iterator[NotCompared]:
    texts = Texts(after.parts)
    yield from _across_the_cut(succession)
    yield from _rules_now_elsewhere(succession)
    yield from _copies(succession)
    for dag in succession.successors.values():
        yield from _readers(succession, dag, texts)
        yield from _sensors_passed_by(dag)
        if dag.arguments.get("on_success_callback", "None") not in ("None", "[]"):
            yield NotCompared(dag.dag_id, None, "on_success_callback", "now runs when only this part has succeeded")
        for task_id, task in dag.tasks.items():
            for name in _HIDE_A_FAILURE if task.waits_for else ():
                if task.arguments.get(name) == "True":
                    yield NotCompared(dag.dag_id, task_id, name, "turns a failure upstream into a skip")
    yield from _users_of_the_old_dag(succession, after, texts)


def _users_of_the_old_dag(succession: Succession, after: Parse, texts: Texts) -> Iterator[NotCompared]:
    """The id may be a schema's name too, so it counts only beside a word about DAGs."""
    old_id = succession.old.dag_id
    is_about_a_dag = texts.search(_ABOUT_A_DAG.search)
    for dag in after.dags:
        own_result = f"dag_id='{dag.dag_id}', key="  # as Airflow writes it into a string
        holds_the_id = texts.search(partial(_has_in_a_string, old_id, own_result))
        for task_id, owner in owners_in(dag):
            if task_id and dag.tasks[task_id].waits_for:
                continue
            given = {name: text for name, text in owner.arguments.items() if task_id or name.startswith("on_")}
            about_a_dag = {name for name, text in given.items() if name.endswith("dag_id") or is_about_a_dag(text)}
            about_a_dag.discard("its class's settings")  # every operator's have such a word
            is_dbt_s = dag.dag_id in succession.successors and task_id not in succession.own_tasks
            for name in sorted(given if about_a_dag and not is_dbt_s else about_a_dag):
                if holds_the_id(given[name]):
                    yield NotCompared(dag.dag_id, task_id, name, f"names {old_id}, whose tasks are now in several DAGs")


def _has_in_a_string(word: str, left_out: str, described: str) -> bool:
    strings = strings_in(described).replace(left_out, "") if word in described else ""
    return bool(re.search(rf"(?<![\w.-]){re.escape(word)}(?![\w-])", strings))


def _across_the_cut(succession: Succession) -> Iterator[NotCompared]:
    old, topology = succession.old, succession.topology
    acting = topology.mask(key for key, task in old.tasks.items() if not task.may_precede_buffer)
    lenient = topology.mask(key for key, task in old.tasks.items() if task.trigger_rule != "all_success")
    cut_off = 0
    for key, elsewhere in succession.ancestors_elsewhere.items():
        task, step, is_own = old.tasks[key], topology.place[key], key in succession.own_tasks
        cut_off |= elsewhere & acting
        is_plain = task.may_follow_buffer and task.trigger_rule in (
            ("all_success",) if is_own else _SAME_BEHIND_A_SENSOR
        )
        # A lost direct edge leaves a longer path, on which another rule may hide the parent's state.
        may_be_hidden = is_own and topology.parents[step] & elsewhere and topology.ancestors[step] & lenient
        if may_be_hidden or not is_plain:
            reason = f"no longer gets the state of {some_of(topology, elsewhere)} itself, but at most a sensor's"
            yield NotCompared(succession.homes[key][0], key, "trigger_rule", reason)
    for key in topology.members(cut_off):  # a branch, a short circuit, a setup, or one with `wait_for_downstream`
        yield NotCompared(succession.homes[key][0], key, "its work", "acts on later tasks that are now in another DAG")


def _copies(succession: Succession) -> Iterator[NotCompared]:
    """A task of the file's own that is now in several DAGs sees only a part in each."""
    old, topology = succession.old, succession.topology
    working = (key for key in succession.own_tasks if old.tasks[key].takes_worker)
    repeated = sorted(key for key in working if len(succession.homes[key]) > 1)
    for dag_id, dag in succession.successors.items():
        elsewhere = succession.tasks_elsewhere[dag_id]
        for key in filter(dag.tasks.__contains__, repeated):
            if before := topology.ancestors[topology.place[key]] & elsewhere:
                reason = f"is that of one of several copies, which may not wait for {some_of(topology, before)}"
                yield NotCompared(dag_id, key, "its place in the order", reason)
            if old.tasks[key].is_branch and topology.mask(topology.neighbours(key)[1]) & elsewhere:
                yield NotCompared(dag_id, key, "its work", "may choose a task that is now in another DAG")


def _rules_now_elsewhere(succession: Succession) -> Iterator[NotCompared]:
    """One of dbt's tasks may have kept a skip or a failure of the file's own tasks from those after it."""
    old, topology = succession.old, succession.topology
    working = topology.mask(key for key in succession.own_tasks if not old.tasks[key].is_empty)
    lenient = (key for key in succession.node_tasks if old.tasks[key].trigger_rule != "all_success")
    shielding: dict[str, int] = {}
    for key in (key for key in lenient if topology.ancestors[topology.place[key]] & working):
        rule = old.tasks[key].trigger_rule
        shielding[rule] = shielding.get(rule, 0) | topology.mask([key])
    lost = 0
    for key, elsewhere in succession.ancestors_elsewhere.items():
        for rule, tasks in shielding.items():
            lost |= tasks & elsewhere if rule != old.tasks[key].trigger_rule else 0
    for key in topology.members(lost):
        reason = "no longer stands between your own tasks and those that are now in another DAG"
        yield NotCompared(succession.homes[key][0], key, "trigger_rule", reason)


def _sensors_passed_by(dag: Dag) -> Iterator[NotCompared]:
    topology = Topology(dag)
    working = topology.mask(key for key, task in dag.tasks.items() if not task.is_empty)
    for key, sensor in dag.tasks.items():
        readers = (dag.tasks[reader] for reader in (dag.children_of(key) if sensor.waits_for else ()))
        is_passed_by = any(may_start_without(reader.trigger_rule, sensor.trigger_rule) for reader in readers)
        if is_passed_by and topology.ancestors[topology.place[key]] & working:
            reason = "lets a skip or a failure before it end the wait, after which a reader may start"
            yield NotCompared(dag.dag_id, key, "trigger_rule", reason)


def _readers(succession: Succession, new: Dag, texts: Texts) -> Iterator[NotCompared]:
    lost = succession.old.tasks.keys() - new.tasks.keys()
    own_tasks = succession.topology.mask(succession.own_tasks)
    has_a_template = texts.search(lambda text: "{{" in text or "{%" in text)
    asks_itself, reads_the_id = texts.search(_ASKS_OTHERS.search), _search_for_a_read_of_the_id(texts)
    words_in = cache(lambda text: frozenset(_WORD.findall(strings_in(texts.in_full(text)))))
    macros = " ".join(text for name, text in new.arguments.items() if name.startswith("user_defined_"))
    of_asking_macros = words_in(macros) if asks_itself(macros) else frozenset()

    def asks_others(text: str) -> bool:
        return asks_itself(text) or bool(
            of_asking_macros and has_a_template(text) and of_asking_macros & words_in(text)
        )

    for task_id, owner in owners_in(new):
        elsewhere = succession.ancestors_elsewhere.get(task_id or "", 0)
        may_mean_a_lost_task = False
        if any(map(asks_others, owner.arguments.values())):
            words = frozenset[str]().union(*map(words_in, owner.arguments.values())) - {task_id}
            # Its code may work out the id of any task before it: one of the file's, or any if it names none.
            names_none = task_id in succession.own_tasks and words.isdisjoint(new.tasks)
            may_mean_a_lost_task = bool(words & lost or elsewhere & own_tasks or (elsewhere and names_none))
        for name, text in owner.arguments.items():
            if asks_others(text) and may_mean_a_lost_task:
                reason = "may ask for the XCom or the state of a task that is now in another DAG"
                yield NotCompared(new.dag_id, task_id, name, reason)
            elif new.dag_id != succession.old.dag_id and not name.startswith(_FOR_ALERTS) and reads_the_id(text):
                yield NotCompared(new.dag_id, task_id, name, "reads the DAG's id, which has changed")


def _search_for_a_read_of_the_id(texts: Texts) -> Callable[[str], bool]:
    reads_it = texts.search(_spells_a_read_of_the_id)
    reads_by_name = texts.search(_READS_BY_NAME.search)
    has_its_name = texts.search(lambda text: "'dag_id'" in text)
    return lambda text: reads_it(text) or (reads_by_name(text) and has_its_name(text))


def _spells_a_read_of_the_id(text: str) -> bool:
    if "LOAD_ATTR key'" in text and _NAMES_THE_INSTANCE.search(text):
        return True
    return bool(_READS_THE_ID.search(text) or ("dag_id" in text and _READS_THE_ID_IN_JINJA.search(jinja_in(text))))
