"""Comparing one old DAG with its several successors: the same tasks, and every wait kept or waived."""

from collections.abc import Iterator

from msgspec.structs import replace

from cosmos_shaper.dagfile.loaded import Dag, Loaded, Parse, Task
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.dagfile.verify.arguments import Texts
from cosmos_shaper.dagfile.verify.changed_outcomes import changed_outcomes
from cosmos_shaper.dagfile.verify.comparison import Comparison, NotCompared
from cosmos_shaper.dagfile.verify.differences import Difference, buffers_in, changed_ids
from cosmos_shaper.dagfile.verify.handing_on import STOP_AT_A_FAILURE, decisive_ancestors
from cosmos_shaper.dagfile.verify.parted_tasks import changed_by_parting
from cosmos_shaper.dagfile.verify.succession import Succession, Wait
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.shape import in_dag
from cosmos_shaper.phrases import counted

_EACH_DAG_S_OWN = ("dag_id", "display_name", "schedule", "timetable")  # parts of the names of a DAG's arguments
# By argument. An outlet of the user's that is named after the DAG is a change.
_IN_COSMOS_S_NAMES = {
    "cache_dir": ("{}__", "{}'"),
    "extra_context": ("{}__", "{}'"),
    "outlets": ("Alias, name='{}__",),
}
# As the probe writes a task or a group, and Airflow a task's result in a string.
_IN_A_REFERENCE = (" of {}>", " of {}(", "', dag_id='{}', key='")
_SELECTION = ("select", "exclude", "selector", "indirect_selection")


class SuccessorComparison(Comparison):
    def __init__(
        self, succession: Succession, before: Loaded, after: Loaded, again: Parse | None, lineage: DbtGraph | None
    ) -> None:
        self._succession = succession
        self.waived: list[Wait] = []
        texts = Texts({**before.full.parts, **after.full.parts, **(again.parts if again else {})})
        once_for_each = replace(before, full=self._for_each_successor(before.full, texts), workers=[])
        super().__init__(once_for_each, after, again and self._for_each_successor(again, texts), lineage)
        merged = succession.with_sensors()
        linked = Topology(merged)
        self.differences += [*self._lost_or_repeated(), *self._lost_waits(linked), *self._hidden_states(merged, linked)]
        self._not_compared |= dict.fromkeys(changed_by_parting(succession, after.full))
        if not self.differences:
            self._not_compared |= dict.fromkeys(self._changed_outcomes(merged))
        for task_id in sorted(key for key in succession.after_all_tasks if len(succession.homes[key]) > 1):
            reason = "is shared out among the DAGs"
            self._not_compared[NotCompared(succession.old.dag_id, task_id, "select", reason)] = None

    def notes(self) -> Iterator[str]:
        succession = self._succession
        yield (
            f"{succession.old.dag_id} became {', '.join(succession.successors)}, whose schedules are their own. "
            f"Between them a task waits only for what it reads ({counted(len(succession.reads_across), 'edge')}), "
            "and no longer for all of an earlier layer."
        )
        unscheduled = [key for key, dag in succession.successors.items() if not dag.is_scheduled]
        if unscheduled and succession.old.is_scheduled:
            yield f"Unlike {succession.old.dag_id}, these have no schedule: {', '.join(unscheduled)}."
        if repeated := sorted(key for key in succession.own_tasks if len(succession.homes[key]) > 1):
            yield f"These tasks of the file's own run in several DAGs, each for its own: {', '.join(repeated)}."

    def _for_each_successor(self, parse: Parse, texts: Texts) -> Parse:
        """The old DAG under each new id. Where an argument differs only as it must, it gets the new value."""
        old_id, successors = self._succession.old.dag_id, self._succession.successors.values()
        dags = [dag for dag in parse.dags if dag.dag_id != old_id]
        for old in (dag for dag in parse.dags if dag.dag_id == old_id):
            for new in successors:
                shared = old.tasks.keys() & new.tasks.keys()
                tasks = {key: self._renamed(key, old, new, texts) for key in shared}
                arguments = {name: text for name, text in old.arguments.items() if not _is_each_dag_s_own(name)}
                arguments |= {name: text for name, text in new.arguments.items() if _is_each_dag_s_own(name)}
                dags.append(replace(old, dag_id=new.dag_id, tasks={**old.tasks, **tasks}, arguments=arguments))
        return replace(parse, dags=dags)

    def _renamed(self, key: str, old: Dag, new: Dag, texts: Texts) -> Task:
        """Cosmos names its cache folder and its dataset aliases after the DAG."""
        arguments = dict(old.tasks[key].arguments)
        is_shared_out = key in self._succession.after_all_tasks and len(self._succession.homes[key]) > 1
        is_cosmos_s = "extra_context" in arguments
        for name, now in new.tasks[key].arguments.items():
            was = arguments.get(name, now)
            forms = (*_IN_A_REFERENCE, *(_IN_COSMOS_S_NAMES.get(name, ()) if is_cosmos_s else ()))
            is_renamed = was != now and texts.are_equal_but_for(
                was, now, {form.format(old.dag_id): form.format(new.dag_id) for form in forms}
            )
            if is_renamed or (is_shared_out and name in _SELECTION):
                arguments[name] = now
        return replace(old.tasks[key], arguments=arguments)

    def _changed_ids(self, old: Dag, new: Dag) -> Iterator[Difference]:
        if new.dag_id not in self._succession.successors:
            return changed_ids(old, new)
        kept = replace(old, tasks={key: task for key, task in old.tasks.items() if key in new.tasks})
        return changed_ids(
            kept, replace(new, tasks={key: task for key, task in new.tasks.items() if not task.waits_for})
        )

    def _changed_order(self, old: Dag, new: Dag, lineage: DbtGraph | None) -> Iterator[Difference]:
        is_successor = new.dag_id in self._succession.successors
        return super()._changed_order(old, self._succession.seen_from(new) if is_successor else new, lineage)

    def _name_unknown_needs(self, old: Dag, new: Dag, lineage: DbtGraph | None) -> None:
        is_successor = new.dag_id in self._succession.successors
        super()._name_unknown_needs(old, new, self._succession.graph if is_successor else lineage)

    def _changed_outcomes(self, merged: Dag) -> Iterator[NotCompared]:
        """Only named, as it takes the DAGs' runs for parts of one."""
        succession = self._succession
        places = {in_dag(home, key): (home, key) for key, homes in succession.homes.items() for home in homes}
        names = {merged_id: key for merged_id, (_, key) in places.items()}
        of_dbt = succession.old.tasks.keys() - succession.own_tasks
        known = {place[:2] for place in self._not_compared if place.argument == "trigger_rule"}
        for merged_id, change in changed_outcomes(succession.old, merged, of_dbt, succession.reads, names):
            if places[merged_id] not in known:
                yield NotCompared(*places[merged_id], "its work", change)

    def _lost_or_repeated(self) -> Iterator[Difference]:
        succession = self._succession
        old_buffers = buffers_in(succession.old)
        for key, homes in sorted(succession.homes.items()):
            if not homes and key not in old_buffers:
                yield Difference("task-id", succession.old.dag_id, key, f"{key} is in none of the new DAGs.")
            elif len(homes) > 1 and key in succession.node_tasks:
                yield Difference("task-id", succession.old.dag_id, key, f"{key} is in {' and '.join(homes)}.")

    def _lost_waits(self, linked: Topology) -> Iterator[Difference]:
        succession = self._succession
        lost: dict[tuple[str, str], list[Wait]] = {}
        for options in (*([wait] for wait in succession.reads_across), *succession.own_waits_across()):
            if not any(linked.waits(wait.edge[1], wait.edge[0]) for wait in options):
                if waived := next(filter(succession.is_waived, options), None):
                    self.waived.append(waived)
                else:
                    lost.setdefault(options[0][:2], []).append(options[0])
        for (dag_id, task_id), (first, *rest) in lost.items():
            more = f" and {len(rest):,} more" if rest else ""
            message = f"{task_id} no longer waits for {first.upstream_task_id} of {first.upstream_dag_id}{more}."
            yield Difference("order", dag_id, task_id, message)
        for dag_id, dag in succession.successors.items():
            for key, task in dag.tasks.items():
                other_dag, others = task.waits_for or ("", [])
                known = succession.successors[other_dag].tasks if other_dag in succession.successors else {}
                if absent := [other for other in others if other not in known]:
                    message = f"{key} waits for {absent[0]} of {other_dag}, which no new file has."
                    yield Difference("order", dag_id, key, message)

    def _hidden_states(self, merged: Dag, linked: Topology) -> Iterator[Difference]:
        """A wait of or for the file's own task is kept only by a path that still hands a failure or a skip on."""
        succession, old = self._succession, self._succession.topology
        was, now = decisive_ancestors(succession.old, old), decisive_ancestors(merged, linked)
        copies = {key: linked.mask(in_dag(home, key) for home in homes) for key, homes in succession.homes.items()}
        own = old.mask(succession.own_tasks)
        for key in sorted(succession.own_tasks | succession.node_tasks):
            deciding = was[old.place[key]] & (-1 if key in succession.own_tasks else own)
            for dag_id in succession.homes[key] if succession.old.tasks[key].trigger_rule in STOP_AT_A_FAILURE else ():
                step = linked.place[in_dag(dag_id, key)]
                waited_for = (other for other in old.members(deciding) if linked.ancestors[step] & copies[other])
                if hidden := next((other for other in waited_for if not now[step] & copies[other]), None):
                    message = f"{key} waits for {hidden}, but the rules between them no longer hand its state on."
                    yield Difference("order", dag_id, key, message)


def _is_each_dag_s_own(argument: str) -> bool:
    return any(part in argument for part in _EACH_DAG_S_OWN)
