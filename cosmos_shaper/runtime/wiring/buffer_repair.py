"""Keeping buffers exact where their joins cannot be made again: in a copy of the DAG, or after a cluster policy."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Mapping
from operator import attrgetter
from typing import TYPE_CHECKING

from cosmos_shaper.predict.buffers import RULES_ACROSS_SCOPES
from cosmos_shaper.runtime.templates import strings_in_params
from cosmos_shaper.runtime.user_code import GIVEN_TO_A_PLUGIN, WordSearch, rendering_parts, work_of
from cosmos_shaper.runtime.wiring.buffer_safety import GIVEN_RULE, buffer_rule, may_precede_buffer
from cosmos_shaper.runtime.wiring.buffer_task import add_edges, cut_edges, keep_neutral, was_given_work
from cosmos_shaper.runtime.wiring.buffer_warnings import is_named_by_the_file, warn_of_a_lost_rule, warn_of_a_stranger
from cosmos_shaper.runtime.wiring.group_members import members_of_groups, search_with_members
from cosmos_shaper.runtime.wiring.groups import is_teardown
from cosmos_shaper.runtime.wiring.installed_work import HOOKS, words_in_installed_work

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import BufferSides, Dag, Task

_PARENTS = (  # a task may find them through the others' children
    rf"\b(up|down)stream_(task_ids|list)\b|\bget_(direct|flat)_relative\w+|{GIVEN_TO_A_PLUGIN}"
    r"|\.(stream)?_task_ids\b"  # as in f"{side}_task_ids"
)
_CHILDREN = (
    rf"{_PARENTS}|\b(skip_all_except|do_branch)\b"
    r"|(Branch|ShortCircuit|LatestOnly)\w*Operator\b"  # its code may make one, and call `execute`
)
_CALLBACKS = tuple(f"on_{event}_callback" for event in ("execute", "success", "failure", "retry", "skipped"))
_NOT_ITS_WORK = (*_CALLBACKS, "_BaseOperator__")  # a callback in `default_args` would leave no buffer at all


def repair_buffers(dag: Dag, buffers: Mapping[str, BufferSides]) -> None:
    """A buffer takes the rule that all its tasks now have. A task that it no longer suits gets direct edges."""
    teardowns = list(filter(is_teardown, dag.task_dict.values()))
    members = members_of_groups(dag)
    for_parents, for_children = (search_with_members(pattern, dag, members) for pattern in (_PARENTS, _CHILDREN))
    for buffer_id, sides in buffers.items():
        if buffer_id in dag.task_dict:
            _repair(dag.task_dict[buffer_id], sides, teardowns, for_parents, for_children)


def _repair(
    buffer: Task, sides: BufferSides, teardowns: list[Task], for_parents: WordSearch, for_children: WordSearch
) -> None:
    leaves, roots = sides
    tasks = buffer.dag.task_dict
    warn_of_a_lost_rule(buffer, (tasks[task_id] for task_id in buffer.downstream_task_ids & roots & tasks.keys()))
    _judge_strangers(buffer, sides)
    children = [tasks[task_id] for task_id in buffer.downstream_task_ids if task_id in tasks]
    parents = [tasks[task_id] for task_id in buffer.upstream_task_ids if task_id in tasks]
    rules = {buffer_rule(child) for child in children}
    if len(rules) == 1 and rules not in ({None}, {buffer_rule(buffer)}):
        buffer.trigger_rule = vars(buffer)[GIVEN_RULE] = children[0].trigger_rule
    keep_neutral(buffer, parents, children)
    rule = buffer_rule(buffer)
    is_across = rule in RULES_ACROSS_SCOPES and all(parent.trigger_rule != "always" for parent in parents)
    outside = set() if is_across else _outside_its_scopes(buffer, teardowns)
    readers = _readers_among([child for child in children if child.task_id in roots], for_parents, buffer)
    readers |= _readers_among([parent for parent in parents if parent.task_id in leaves], for_children, buffer)
    unsuited_roots = [
        child
        for child in children
        if child.task_id in roots
        and (not rule or buffer_rule(child) != rule or child.task_id in outside or child.task_id in readers)
    ]
    unsuited_leaves = [
        parent
        for parent in parents
        if parent.task_id in leaves and (not may_precede_buffer(parent) or parent.task_id in readers)
    ]
    add_edges(parents, unsuited_roots)
    add_edges(unsuited_leaves, children)
    for root in unsuited_roots:
        _cut(buffer, root)
    for leaf in unsuited_leaves:
        _cut(leaf, buffer)
    if not (buffer.upstream_task_ids and buffer.downstream_task_ids):
        _remove(buffer)


def _judge_strangers(buffer: Task, sides: BufferSides) -> None:
    """The file has joined these to the buffer. It may have meant that, or have met it in a list of tasks."""
    tasks, (leaves, roots) = buffer.dag.task_dict, sides
    for task in [tasks[task_id] for task_id in sorted((buffer.upstream_task_ids - leaves) & tasks.keys())]:
        if roots and buffer.downstream_task_ids & roots <= task.downstream_task_ids:  # as from `dag.tasks`
            _cut(task, buffer)
        elif not is_named_by_the_file(buffer):
            warn_of_a_stranger(f"The buffer {buffer.task_id} waits for {task.task_id}")
    for task in [tasks[task_id] for task_id in sorted((buffer.downstream_task_ids - roots) & tasks.keys())]:
        if buffer.upstream_task_ids & leaves <= task.upstream_task_ids:
            _cut(buffer, task)
        elif task.trigger_rule != buffer.trigger_rule:
            warn_of_a_stranger(f"{task.task_id} waits for the buffer {buffer.task_id}, which has another trigger rule")
        elif not is_named_by_the_file(buffer):
            warn_of_a_stranger(f"{task.task_id} waits for the buffer {buffer.task_id}")


def _cut(parent: Task, child: Task) -> None:
    parent.downstream_task_ids.discard(child.task_id)
    child.upstream_task_ids.discard(parent.task_id)


def _outside_its_scopes(buffer: Task, teardowns: list[Task]) -> set[str]:
    """The buffer's children that do not lead to every teardown that it leads to."""
    outside: set[str] = set()
    for teardown in teardowns:
        scope = teardown.get_flat_relative_ids(upstream=True)
        if buffer.task_id in scope:
            outside |= buffer.downstream_task_ids - scope
    return outside


def _readers_among(tasks: list[Task], search: WordSearch, buffer: Task) -> set[str]:
    readers = {task.task_id for task in tasks if _asks(task, search)}
    if readers:
        logging.getLogger("cosmos_shaper").info(
            "Direct edges stay in place of %s for the tasks whose code may read their neighbours: %s, such as %s.",
            *(buffer.task_id, len(readers), min(readers)),
        )
    return readers


def _asks(task: Task, search: WordSearch) -> bool:
    """Whether the task's work names its neighbours, as to pull each parent's XCom."""
    if task.__class__.__module__.partition(".")[0] in ("cosmos", "cosmos_shaper"):  # there are thousands
        parts = [getattr(task, name, None) for name in (*HOOKS, *task.template_fields)]
        if any("{%" in str(part) for part in parts if type(part) in (str, dict, list)):  # it may include a file
            parts += rendering_parts(task).values()
        has_work = any(getattr(task, name, None) for name in HOOKS)
    else:
        has_work = True
        fields = vars(task).items()
        parts = [value for name, value in fields if name != "task_group" and not name.startswith(_NOT_ITS_WORK)]
        parts += rendering_parts(task).values()
        if task.template_ext and task.operator_name.startswith("@"):  # `@task.bash` renders what its function returns
            given = [getattr(task, name, None) for name in ("python_callable", "op_args", "op_kwargs")]
            if search.with_files(tuple(task.template_ext)).finds_in([*given, *strings_in_params(task)]):
                return True
    if has_work and (words := words_in_installed_work(task)):
        parts.append(attrgetter(*words))
    return any(map(search.finds_in, [*filter(_is_given, parts), *work_of(task)]))


def _is_given(part: object) -> bool:
    return part is not None and not (type(part) in (str, dict, list) and not part)


def _remove(buffer: Task) -> None:
    """Left at an end of the DAG, it would count towards the run's state, or pass for a parent that succeeded."""
    if was_given_work(buffer):
        warnings.warn(f"The buffer {buffer.task_id} is gone, with its callbacks and outlets.", stacklevel=2)
    cut_edges(buffer)
    del buffer.dag.task_dict[buffer.task_id]
    for group in buffer.dag.task_group.get_task_group_dict().values():  # in a copy, `task_group` is none of these
        group.children.pop(buffer.task_id, None)
        for name in ("used_group_ids", "upstream_task_ids", "downstream_task_ids"):
            getattr(group, name, set()).discard(buffer.task_id)  # Airflow 2 copies some groups only in part
