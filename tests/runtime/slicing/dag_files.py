"""DAG files, generated from a seed, that look at their groups and change them and their configs."""

from random import Random

from tests.support.projects import LAYERS

HEAD = """
import copy
from datetime import datetime
from pathlib import Path

import cosmos
from cosmos.profiles import PostgresUserPasswordProfileMapping

import cosmos_shaper
from cosmos_shaper.runtime.compat import TaskGroup
from tests.support.dags import EmptyOperator, Label, chain, layer_arguments, new_dag, plain_group  # for airflow

folder, way = Path({folder!r}), {way!r}
answers = []
mapping = PostgresUserPasswordProfileMapping("warehouse", profile_args={{"schema": "public"}})
profile = cosmos.ProfileConfig("shop", "dev", profile_mapping=mapping)
project = cosmos.ProjectConfig(folder, dbt_vars={{"day": 0}})
operator_args = {{"dbt_cmd_flags": ["--quiet"]}}
default_args = {{"retries": 1}}


def shared(**more):
    arguments = {{**operator_args, **more}} if more else operator_args
    return dict(project_config=project, profile_config=profile, operator_args=arguments, default_args=default_args)


def layer(name, **more):
    arguments = {{**layer_arguments(folder, name), **shared(**more), "group_id": name}}
    if way == "cosmos":
        return cosmos.DbtTaskGroup(**arguments)
    return cosmos_shaper.DbtTaskGroup(slice_workers=True, **arguments)


def layers(**more):
    if way != "cosmos":
        return cosmos_shaper.DbtLayers(folder / "warehouse.plan", slice_workers=True, **shared(**more))
    groups = [layer(name, **more) for name in ("bronze", "silver", "gold")]
    chain(*groups)
    return groups


def connect(first, second):
    first >> second if way == "cosmos" else cosmos_shaper.connect(first, second)


def ids(nodes):
    return [node.node_id for node in nodes]


def task_of(group, name):
    node = group.tasks_map[f"model.shop.{{name}}"]
    return node.get_child_by_label("run") if isinstance(node, TaskGroup) else node


with new_dag(default_args={{"owner": "data"}}, params={{"region": "eu"}}) as dag:
    dag.answers = answers
    start, end = EmptyOperator(task_id="start"), EmptyOperator(task_id="end")
    ingest, outer = plain_group("ingest", 9), TaskGroup(group_id="outer")
"""

# {g} is a group, {t} one of its tasks, and {n} a number that no other line has.
CHANGES_TO_CONFIGS = [
    "operator_args['retries'] = {n}",
    "operator_args['dbt_cmd_flags'].append('--flag{n}')",
    "default_args['pool'] = 'pool{n}'",
    "dag.default_args['queue'] = 'queue{n}'",
    "dag.default_args = {{'priority_weight': {n}}}",
    "dag.params['region'] = 'region{n}'",
    "dag.end_date = dag.start_date.replace(year=2030 + {n})",
    "project.dbt_vars['day'] = {n}",
    "project.dbt_vars = {{'day': {n}}}",
    "mapping.profile_args['schema'] = 'schema{n}'",
    "profile.target_name = 'target{n}'",
    "outer.default_args['pool_slots'] = {n}",
]
CHANGES_TO_GROUPS = [
    "{g}.default_args['retries'] = {n}",
    "{t}.retries = {n}",
    "{t}.trigger_rule = 'all_done'",
    "{t}.wait_for_downstream = True",
    "EmptyOperator(task_id='sensor{n}') >> {t}",
    "{t} >> EmptyOperator(task_id='audit{n}')",
    "EmptyOperator(task_id='extra{n}', task_group={g})",
    "EmptyOperator(task_id='extra{n}', task_group=outer)",
    "EmptyOperator(task_id='extra{n}', task_group=ingest) >> dag.get_task('ingest.t0')",
    "dag.get_task({t}.task_id).pool_slots = {n}",
    "start >> {g}",
    "{g} >> end",
    "ingest >> {g}",
    "{g} << [ingest, start]",
    "connect(ingest, {g})",
    "dag.get_task('ingest.t1') >> Label('loaded') >> {g}",
    "{g} >> Label('built') >> end",
    "start >> ingest",
]
JOINS_TO_THE_OUTER_GROUP = ["start >> outer", "ingest >> outer", "outer >> end", "end.set_upstream(outer)"]
QUESTIONS = [
    *("len({g}.children)", "bool({g}.children)", "list({g}.children)", "ids({g})", "ids({g}.iter_tasks())"),
    *("ids({g}.roots)", "ids({g}.leaves)", "{g}.has_task({t})", "{t}.task_id in {g}.children", "list({g}.tasks_map)"),
    *("len({g}.tasks_map)", "sorted(ids({g}.topological_sort()))", "sorted({g}.upstream_group_ids)"),
    *("sorted({g}.downstream_task_ids)", "list(dict({g}.children))", "list(copy.copy({g}.children))"),
    *("ids(outer)", "len(outer.children)", "ids(outer.leaves)", "ids(ingest)", "ids(ingest.roots)"),
    *("ids(dag.tasks)", "dag.task_ids", "len(dag.task_dict)", "ids(dag.roots)", "ids(dag.leaves)"),
    *("dag.has_task('gold.g1_run')", "dag.has_task('bronze_silver_buffer')", "dag.has_task_group('silver.s0')"),
    *("sorted(ids(dag.topological_sort()))", "getattr(dag, 'task_count', None)", "sorted(dag.edge_info)"),
    *("copy.deepcopy(dag).task_ids", "copy.copy(dag).task_ids", "list(dag.task_group.children)", "dag.validate()"),
    *("sorted(set({t}.upstream_task_ids))", "sorted(ids({t}.downstream_list))", "bool({t}.downstream_task_ids)"),
    *("sorted(ids({t}.get_flat_relatives(upstream=True)))", "sorted({{'start'}} & {t}.upstream_task_ids)"),
    *("sorted(start.downstream_task_ids)", "len(end.upstream_list)", "len(dag.task_group.used_group_ids)"),
    *("({t}.retries, {t}.pool, {t}.queue, dict({t}.vars))", "mapping.profile_args['schema']"),
]


def dag_file(seed, folder, way):
    """The source, and whether it asks any question. `way` is "cosmos" or "shaper"; the lines are the same."""
    random = Random(seed)
    asks, has_plan = seed % 3 > 0, seed % 4 == 0
    lines, made, nested = [], [], set()

    def add_some_lines():
        for _ in range(random.randint(1, 4)):
            forms = [CHANGES_TO_CONFIGS]
            if made:
                forms += [CHANGES_TO_GROUPS] * 3
            if nested:
                forms.append(JOINS_TO_THE_OUTER_GROUP)
            if made and asks and random.random() < 0.6:
                forms.append([f"answers.append({question})" for question in QUESTIONS])
            add(random.choice(random.choice(forms)))

    def add(form):
        group = random.choice(made or [""])
        task = f"task_of({group}, '{group[:1]}{random.randrange(3)}')"
        lines.append(form.format(g=group, t=task, n=len(lines) + 2))

    for names in [LAYERS] if has_plan else [[name] for name in LAYERS]:
        add_some_lines()
        schema = f"schema='raw{len(lines)}'" if random.random() < 0.3 else ""
        line = f"bronze, silver, gold = layers({schema})" if has_plan else f"{names[0]} = layer('{names[0]}', {schema})"
        is_nested = random.random() < 0.4
        lines.append(f"with outer: {line}" if is_nested else line)
        nested.update(names if is_nested else ())
        if made:
            lines.append(random.choice(["{} >> {}", "chain({}, {})", "connect({}, {})"]).format(made[-1], names[0]))
        made += names
    add_some_lines()
    add_some_lines()
    if asks:
        for question in (QUESTIONS[seed % len(QUESTIONS)], "ids(dag.tasks)"):
            add(f"answers.append({question})")
    source = HEAD.format(folder=str(folder), way=way) + "".join(f"    {line}\n" for line in lines)
    return source, asks
