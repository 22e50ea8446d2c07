"""What a sensor between linked DAGs does not stand in for: XComs, skips, trigger rules and the old DAG's id."""

import re
from collections.abc import Iterator
from functools import cache

from cosmos_shaper.dagfile.loaded import Dag, Parse
from cosmos_shaper.dagfile.verify.arguments import Texts
from cosmos_shaper.dagfile.verify.comparison import NotCompared, owners_in
from cosmos_shaper.dagfile.verify.differences import some_of
from cosmos_shaper.dagfile.verify.mentions import strings_in
from cosmos_shaper.dagfile.verify.succession import Succession

_PULLS = re.compile(r"xcom_pull|XCom\b")
_READS_THE_ID = re.compile(r"(\{\{[^}]*|LOAD_ATTR )(dag_id|task_instance_key_str)\b")
_WORD = re.compile(r"[\w.-]+")
_SAME_BEHIND_A_SENSOR = ("all_success", "none_failed", "all_done")
_HIDE_A_FAILURE = ("soft_fail", "never_fail")


def changed_by_parting(succession: Succession, after: Parse) -> Iterator[NotCompared]:
    yield from _across_the_cut(succession)
    texts = Texts(after.parts)
    for dag in succession.successors.values():
        yield from _readers(succession.old, dag, texts)
        for task_id, task in dag.tasks.items():
            for name in _HIDE_A_FAILURE if task.waits_for else ():
                if task.arguments.get(name) == "True":
                    yield NotCompared(dag.dag_id, task_id, name, "turns a failure upstream into a skip")
    old_id = succession.old.dag_id
    for dag in after.dags:
        for task_id, task in dag.tasks.items():
            for name, text in task.arguments.items() if not task.waits_for else ():
                if name.endswith("_dag_id") and text == repr(old_id):
                    yield NotCompared(dag.dag_id, task_id, name, f"names {old_id}, whose tasks are now in several DAGs")


def _across_the_cut(succession: Succession) -> Iterator[NotCompared]:
    old, topology = succession.old, succession.topology
    held = {dag_id: topology.mask(dag.tasks.keys() & old.tasks.keys()) for dag_id, dag in succession.successors.items()}
    moved = topology.mask(key for key, homes in succession.homes.items() if homes)
    acting = topology.mask(key for key, task in old.tasks.items() if not task.may_precede_buffer)
    cut_off = 0
    for key, task in old.tasks.items():
        elsewhere = topology.ancestors[topology.place[key]] & moved if succession.homes[key] else 0
        for dag_id in succession.homes[key]:
            elsewhere &= ~held[dag_id]
        cut_off |= elsewhere & acting
        rules = _SAME_BEHIND_A_SENSOR if key not in succession.own_tasks else ("all_success",)
        if elsewhere and not (task.trigger_rule in rules and task.may_follow_buffer):
            reason = f"no longer gets the state of {some_of(topology, elsewhere)} itself, but at most a sensor's"
            yield NotCompared(succession.homes[key][0], key, "trigger_rule", reason)
    for key in topology.members(cut_off):  # a branch, a short circuit, a setup, or one with `wait_for_downstream`
        yield NotCompared(succession.homes[key][0], key, "its work", "acts on later tasks that are now in another DAG")


def _readers(old: Dag, new: Dag, texts: Texts) -> Iterator[NotCompared]:
    lost = old.tasks.keys() - new.tasks.keys()
    pulls, reads_the_id = texts.search(_PULLS.search), texts.search(_READS_THE_ID.search)

    @cache
    def may_pull_from_elsewhere(text: str) -> bool:
        """Also if it names none of its own DAG's tasks, as it may work the id out."""
        words = set(_WORD.findall(strings_in(texts.in_full(text))))
        return bool(words & lost or words.isdisjoint(new.tasks))

    for task_id, owner in owners_in(new):
        for name, text in owner.arguments.items():
            if pulls(text) and may_pull_from_elsewhere(text):
                yield NotCompared(new.dag_id, task_id, name, "may pull the XCom of a task that is now in another DAG")
            elif new.dag_id != old.dag_id and not name.startswith("on_") and reads_the_id(text):  # not an alert's text
                yield NotCompared(new.dag_id, task_id, name, "reads the DAG's id, which has changed")
