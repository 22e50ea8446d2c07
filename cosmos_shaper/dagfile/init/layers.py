"""Which of a DAG's groups one plan can hold, and their order."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cosmos_shaper.dagfile.loaded import Dag, GroupCall
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.layers.assign import layers_in_order
from cosmos_shaper.model.naming import unused_id
from cosmos_shaper.model.specs import UNPREDICTABLE, Deployment, LayerSpec, Rendering
from cosmos_shaper.predict.support import rendering_problems


def plannable(calls: Sequence[GroupCall], deployment: Deployment) -> tuple[list[GroupCall], dict[str, list[str]]]:
    """The groups for the plan; and by reason, the names of those that stay as they are."""
    problems = [next(_problems(call, calls, deployment), None) for call in calls]
    origins = Counter(_origin(call) for call, problem in zip(calls, problems, strict=True) if not problem)
    planned: list[GroupCall] = []
    left: dict[str, list[str]] = {}
    for call, problem in zip(calls, problems, strict=True):
        if not problem and _origin(call) != origins.most_common(1)[0][0]:
            problem = "A plan is made from one dbt project, loaded in one way, and this is another."
        if problem:
            left.setdefault(problem, []).append(call.group_id or call.dag_id)
        else:
            planned.append(call)
    return planned, left


def _origin(call: GroupCall) -> tuple[object, ...]:
    return call.project, call.load_mode == "DBT_LS_FILE" or call.manifest, call.group_id is None


def _problems(call: GroupCall, calls: Sequence[GroupCall], deployment: Deployment) -> Iterator[str]:
    used = {*call.render_settings, call.options.get("execution_mode")}
    yield from (problem for name, problem in UNPREDICTABLE.items() if name in used)
    yield from rendering_problems(_rendering(call), deployment)
    if call.group_id and sum(other.name == call.name for other in calls if other.group_id) > 1:
        yield f"Each layer needs a name of its own, and several groups are named {call.name}."
    if call.group_id and not re.fullmatch(r"[\w-]+", call.name):
        yield "A layer's name has only letters, digits, '_' and '-'."
    if not call.group_id and _rendering(call).watches:
        yield "Under WATCHER a DbtDag has other tasks than a group, and a plan has a group's."
    if not call.frames:
        yield "An installed package makes it."


def _rendering(call: GroupCall) -> Rendering:
    options: Mapping[str, Any] = call.options
    return Rendering(**{name: options[name] for name in Rendering._fields if name in options})


def specs_of(calls: Sequence[GroupCall], dag: Dag) -> tuple[list[GroupCall], list[LayerSpec], list[str]]:
    """The groups in the order in which they run, their layers, and notes on that order."""
    after, notes = _order(calls, dag)
    by_name = {call.name: call for call in calls}
    calls, specs = [by_name[name] for name in layers_in_order(after)], []
    for call in calls:
        name = call.name if call.group_id else unused_id("dbt", set(_subgroups(dag)))
        select, exclude = ((), ()) if call.selector else (tuple(call.select), tuple(call.exclude))
        specs.append(LayerSpec(name, select, exclude, call.selector, after[call.name], _rendering(call)))
    return calls, specs, notes


def _subgroups(dag: Dag) -> Iterator[str]:
    return (task_id.partition(".")[0] for task_id in dag.tasks)


def _order(calls: Sequence[GroupCall], dag: Dag) -> tuple[dict[str, tuple[str, ...]], list[str]]:
    """A layer comes after each that `>>` joins it to.

    Where a task of the user's stands between two, the plan orders them too, so that `check` knows their order. That
    adds edges beside a longer path, which change nothing only while every trigger rule is all_success.
    """
    has_our_buffers = any(call.is_ours for call in calls)
    ids = [key for key, task in dag.tasks.items() if not (has_our_buffers and task.is_empty and "buffer" in key)]
    topology = Topology(dag, list(dict.fromkeys([*ids, *(task for call in calls for task in call.tasks)])))
    masks = {call.name: topology.mask(call.tasks) for call in calls if call.tasks}
    leaves, joined_to, waited_for = {}, {}, {}
    for call in calls:
        inside, with_child, joined = masks.get(call.name, 0), 0, -1 if call.tasks else 0
        for parents in (topology.parents[topology.place[task]] for task in call.tasks):
            with_child |= parents
            if not parents & inside:
                joined &= parents
        leaves[call.name], joined_to[call.name] = inside & ~with_child, joined
        waited_for[call.name] = topology.waited_for_by_all(call.tasks)
    earlier = {
        name: [other for other, mask in masks.items() if mask & waited == mask] for name, waited in waited_for.items()
    }
    only_paths_matter = all(
        task.trigger_rule == "all_success" and task.may_precede_buffer for task in dag.tasks.values()
    )
    after, notes = {}, []
    for call in calls:
        name = call.name
        direct = [
            other for other in masks if leaves[other] & joined_to[name] == leaves[other] and other in earlier[name]
        ]
        implied = {first for other in earlier[name] for first in earlier[other]}
        indirect = [other for other in earlier[name] if other not in implied and other not in direct]
        beside_empty = [
            other.name for other in calls if other.group_id in call.upstream_groups and not (other.tasks and call.tasks)
        ]
        after[name] = (*direct, *beside_empty, *(indirect if only_paths_matter else ()))
        for other in () if only_paths_matter else indirect:
            notes.append(
                f"Only the file's own tasks put {other} before {name}. Not every trigger rule is all_success, so the "
                f"plan leaves the two unordered, and `check` reports each model of {name} that reads {other}. "
                f'If {name} should run only when {other} succeeded, add "{other}" to its `after`.'
            )
    return after, notes
