"""DAG files that reach their tasks in unusual ways: a worker against the full parse."""

import sys
from collections import UserDict, deque
from copy import deepcopy
from functools import partial
from textwrap import indent

import pytest
from cosmos import ExecutionConfig, ExecutionMode, ProjectConfig

from cosmos_shaper import DbtLayers, DbtTaskGroup
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, TaskGroup
from tests.support.dags import (
    AIRFLOW,
    EmptyOperator,
    arguments_of,
    chained,
    common,
    flags_for,
    layer_arguments,
    load_file,
    new_dag,
    parents,
    round_trip,
)
from tests.support.options import DETACH
from tests.support.projects import LAYER_FLAGS, check, layer_files, node, random_nodes, wide, write_project

HEAD = """
import copy, functools, importlib, itertools
from pathlib import Path
from unittest import mock
from cosmos import converter
from cosmos.airflow import graph
from cosmos.constants import DbtResourceType
from cosmos.operators.local import DbtRunLocalOperator
from cosmos_shaper import DbtTaskGroup, connect
from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2, EdgeModifier as Label, TaskGroup
from tests.support.dags import EmptyOperator, chained, layer_arguments, new_dag, tasks
if IS_AIRFLOW_2:
    from airflow.notifications.basenotifier import BaseNotifier
else:
    from airflow.sdk import BaseNotifier

decorators = importlib.import_module("airflow.decorators" if IS_AIRFLOW_2 else "airflow.sdk")
turns = itertools.count()

def layers(make=DbtTaskGroup, **operator_args):
    extra = {"slice_workers": True, "operator_args": operator_args}
    return chained(Path(__file__).with_name("shop"), make, extra=extra)

def group(name, **operator_args):
    extra = {"slice_workers": True, "operator_args": operator_args}
    return chained(Path(__file__).with_name("shop"), DbtTaskGroup, layers=[name], extra=extra)[0]

def in_turn(function):
    @functools.wraps(function)
    def counting(*positional, **named):
        return function(*positional, **named, retries=next(turns))
    return counting

class Numbering(DAG):
    def add_task(self, task):
        task.retries = len(self.task_dict)
        super().add_task(task)

class NumberingGroup(DbtTaskGroup):
    def add(self, task):
        task.turn = next(turns)
        return super().add(task)
"""
ANSWER = "\ndag.get_task('silver.s1_run').answer = "
WHOLE = [
    "layers(on_failure_callback=functools.partial(print, dag))",
    "layers(on_failure_callback=lambda c: copy.deepcopy(c['task']))",
    "seen = {dag}\nlayers()" + ANSWER + "dag in seen",
    "layers(on_failure_callback=lambda c: list(c['task'].task_group))",
    "kept = dag.task_dict\nlayers()" + ANSWER + "len(kept)",
    *(
        "group('silver')\nwith TaskGroup(group_id='outer') as outer:\n"
        f" ids = outer.children.keys()\n {more}{ANSWER}list(ids)"
        for more in ("group('gold')", "connect(tasks('a', 10), tasks('b', 10))")
    ),
    "models = layers()[0].tasks_map.values()" + ANSWER + "[task in models for task in dag.tasks], hash(models) != 0",
    "ids = dag.task_group.children.keys()\nlayers()" + ANSWER + "list(ids)",
    "ids = start.downstream_task_ids\nstart >> layers()[0]" + ANSWER + "sorted(ids)",
    "start >> layers()[0]\nstart.downstream_task_ids = set()" + ANSWER + "sorted(start.downstream_task_ids)",
    "with TaskGroup(group_id='ingest') as ingest: EmptyOperator(task_id='t')\n"
    "ids = ingest.downstream_group_ids\ningest >> layers()[0]" + ANSWER + "sorted(ids)",
    "labels = dag.edge_info\nlayers()[0].set_upstream(start, Label('first'))" + ANSWER + "len(labels)",
    "layers(outlets=iter([]))",
    "ids = dag.task_group.used_group_ids\nlayers()" + ANSWER + "len(ids)",
    "gold = layers()[2]\nwith TaskGroup(group_id='last') as last: EmptyOperator(task_id='t')\n"
    "ids = last.upstream_group_ids\ngold >> last" + ANSWER + "sorted(ids)",
    "layers(NumberingGroup)",
    "impact = functools.cached_property(lambda _: 1)\n"
    "with mock.patch.object(DbtRunLocalOperator, 'impact', impact, create=True): layers()",
    "class Weighing(DAG):\n"
    " default_args = property(lambda dag: {'priority_weight': 2}, lambda *_: None)\n"
    "with new_dag(make=Weighing) as dag: layers()",
    "class Impact:\n def __get__(*_): return 1\n"
    "with mock.patch.object(DbtRunLocalOperator, 'impact', Impact(), create=True): layers()",
    "with mock.patch.object(DbtRunLocalOperator, 'impact', property(lambda task: 1), create=True): layers()",
    "layers(on_failure_callback=lambda c: (c['dag'] if c['whole'] else c['task']).owner)",
    "class Pooled(DbtTaskGroup):\n def __exit__(self, *error):\n  super().__exit__(*error)\n"
    "  for task in self: task.retries += 1\nlayers(Pooled)",
    "with new_dag(make=Numbering) as dag: layers()",
    "with mock.patch.object(DbtRunLocalOperator, '__init__', in_turn(DbtRunLocalOperator.__init__)): layers()",
    "create = graph.create_airflow_task\n"
    "def counting(task, *more, **named):\n"
    " task.arguments['retries'] = next(turns)\n"
    " return create(task, *more, **named)\n"
    "with mock.patch.object(graph, 'create_airflow_task', counting): layers()",
    "layers(on_failure_callback=lambda context: context['task'].downstream_list)",
    "layers(on_failure_callback=lambda context: getattr(context['task'], 'upstream_task_ids', None))",
    "def count(dag): return len(dag.tasks)\nlayers(on_failure_callback=lambda context, f=count: f(context['dag']))",
    "groups = layers(on_failure_callback=lambda context: [task.task_id for task in groups[0]])",
    "class Alert:\n def __call__(self, context): context['dag_run'].get_task_instances()\n"
    "layers(on_failure_callback=Alert())",
    "dag.user_defined_macros = {'size': lambda dag: len(dag.tasks)}\nlayers(vars={'size': '{{ size(dag) }}'})",
    "import own_alerts.deep\nlayers(on_failure_callback=lambda context: own_alerts.deep.size(context['dag']))",
    "def make():\n from own_alerts import deep\n layers(on_failure_callback=lambda c: deep.size(c['dag']))\nmake()",
    "def alert(c):\n from own_alerts.outer import send\n send(c)\nlayers(on_failure_callback=alert)",
    "from own_alerts import deep\ndag.user_defined_macros = {'h': deep}\nlayers(vars={'n': '{{ h.size(dag) }}'})",
    "layers(vars={'size': \"{% include 'size.j2' %}\"})",
    "layers(vars={'size': '{% include params.file %}'})",
    "marts = layers(on_failure_callback=lambda context: sorted(marts))[2].tasks_map",
    "class Counting(DAG):\n def size(self): return len(self.tasks)\n"
    "with new_dag(make=Counting) as dag: layers(on_failure_callback=lambda context: context['dag'].size())",
    "layers(on_failure_callback=lambda context: print(context['task'].owner, context['dag'].owner))",
    "layers(vars={'owners': '{{ dag.owner }}'})",
    "layers(vars={'ids': \"{{ dag['task_ids'] }}\"})",
    "layers(vars={'size': '{{ macros.team.size(dag) }}'})",
    "layers(on_failure_callback=lambda c: c['dag'].get_template_env().get_template('size.j2').render(c))",
    "text = 'blocked: {task.downstream_task_ids}'\nlayers(on_failure_callback=lambda c: text.format(**c))",
    "layers(on_failure_callback=lambda context: getattr(context['dag'], 'tasks'))",
    "import operator\nget = operator.attrgetter('task_ids')\nlayers(on_failure_callback=lambda c: get(c['dag']))",
    "layers(on_failure_callback=lambda context: context['dag'].partial_subset(context['task'].task_id))",
    "import types\nh = types.SimpleNamespace(size=lambda dag: dag.tasks)\nlayers(on_failure_callback=lambda c: h.size)",
    "import typing\nclass Alert(typing.NamedTuple):\n def send(self, context): context['dag'].tasks\n"
    "layers(on_failure_callback=Alert().send)",
    "class Alert:\n @functools.cached_property\n def size(self): return self.dag.tasks\n"
    "layers(on_failure_callback=lambda context: Alert())",
    "class Checked(DAG):\n def validate(self): self.get_task('silver.s1_run').retries = len(self.tasks)\n"
    "with new_dag(make=Checked) as dag: layers()",
    "class Checked(DAG):\n def resolve_template_files(self): self.tasks[-1].retries = 7\n"
    "with new_dag(make=Checked) as dag: layers()",
    "import types\nheld = types.SimpleNamespace(tasks=group('bronze').tasks_map)\n"
    "group('silver', callback_args={'held': held})\ngroup('gold')",
    "class Alert(BaseNotifier):\n template_fields, template_ext, text = ['text'], ['.j2'], 'size.j2'\n"
    " def notify(self, context): pass\nlayers(on_failure_callback=Alert())",
    "layers(callback='own_alerts.deep.size')",
    "import own_alerts.deep\nlayers(callback=[print, 'own_alerts.deep.size'])",
    "dag.jinja_environment_kwargs = {'variable_start_string': '[[', 'variable_end_string': ']]'}\n"
    "layers(vars={'size': '[[ dag.tasks ]]'})",
    "@decorators.task\ndef each(row): pass\neach.expand(row=layers()[1].tasks_map['model.shop.s1'].output)",
    "dag.on_failure_callback = lambda c: c['dag'].tasks\n"
    "layers(on_failure_callback=lambda c: c['dag'].on_failure_callback(c))",
    "dag.default_args['pager'] = lambda c: c['dag'].tasks\n"
    "layers(on_failure_callback=lambda c: c['dag'].default_args['pager'](c))",
    "from own_alerts.counting import Counting\nlayers()[1].tasks_map['model.shop.s1'].__class__ = Counting",
    "layers(on_failure_callback=lambda c: importlib.import_module('own_alerts.deep').size(c['dag']))",
    "layers(on_failure_callback=lambda context: context['dag']['gold.g1_run'])",
    "def find(dag, name): return dag[name]\nlayers(on_failure_callback=lambda c: find(c['dag'], 'start'))",
    "layers(vars={'pool': \"{{ dag['gold.g1_run'].pool }}\"})",
    "layers(vars={'size': \"{{ {'a': {'b': 1}} and dag.tasks }}\"})",
    "layers(vars={'size': \"{{ '}}' ~ dag.tasks ~ '{{' }}\"})",
    "match layers()[1].tasks_map:\n case {'model.shop.s1': task}: task.retries = 8",
    "bronze = layers()[0]\nbronze.dbt_graph.filtered_nodes.pop('model.shop.b1')" + ANSWER + "len(bronze.tasks_map)",
    "layers(on_failure_callback=lambda c: [getattr(c['dag'], name) for name in ('dag_id', 'tasks')])",
    "def field(name, c): return getattr(c['task'], name)\n"
    "layers(on_failure_callback=functools.partial(field, 'downstream_task_ids'))",
    "from own_alerts import deep\nlayers(on_failure_callback=lambda c: getattr(deep, c['kind'])(c['dag']))",
    "layers(on_failure_callback=lambda c: globals()[c['kind']](c))",
    "layers(on_failure_callback=lambda c: print(vars(c['task'])))",
    "def alert(c):\n either = c['task']\n either = c['dag']\n either.owner\nlayers(on_failure_callback=alert)",
    "from airflow.api.common.mark_tasks import set_dag_run_state_to_failed as stop\n"
    "layers(on_failure_callback=lambda c: stop(dag=c['dag']))",
    "class Gate(EmptyOperator):\n def update_relative(self, other, *_, **__): other.pool = 'gated'\n"
    "layers()[1].tasks_map['model.shop.s1'] >> Gate(task_id='gate')",
    "build = converter.build_airflow_graph\ndef refreshing(**given):\n made = build(**given)\n"
    " for task in made.values(): task.full_refresh = True\n return made\n"
    "with mock.patch.object(converter, 'build_airflow_graph', refreshing): layers()",
    "from own_alerts.counting import Counting\n"
    "with mock.patch('cosmos.operators.local.DbtBuildLocalOperator', Counting): layers()",
    "with mock.patch.object(graph, 'create_airflow_task', wraps=graph.create_airflow_task): layers()",
    "load = converter.DbtGraph.load\ndef checked(self, **given): load(self, **given); assert self.filtered_nodes\n"
    "with mock.patch.object(converter.DbtGraph, 'load', checked): layers()",
    "plain = converter.DbtToAirflowConverter.__init__\n@functools.wraps(plain)\n"
    "def convert(self, **given):\n plain(self, **given)\n for task in self.tasks_map.values(): task.retries = 5\n"
    "with mock.patch.object(converter.DbtToAirflowConverter, '__init__', convert): layers()",
    "routes = {lambda c: c['dag'].tasks: 'prod'}\nlayers(on_failure_callback=lambda c: [send(c) for send in routes])",
    "def alert(c): alert.send(c)\nalert.send = lambda c: c['dag'].tasks\nlayers(on_failure_callback=alert)",
    "class Audit(EmptyOperator):\n def failed(self, c): self.count(c)\n def count(self, c): c['dag'].tasks\n"
    "layers(on_failure_callback=Audit(task_id='audit').failed)",
    "layers(on_failure_callback=functools.partial(lambda c, exists: exists('start'), exists=dag.has_task))",
    "FIELDS = ('dag_id', 'owner')\nlayers(on_failure_callback=lambda c: [getattr(c['dag'], name) for name in FIELDS])",
    "from own_alerts import lazy\nlayers(on_failure_callback=lambda c: lazy.size(c['dag']))",
    "def pick(owner, *names): return [getattr(owner, name) for name in names]\n"
    "layers(on_failure_callback=lambda c: pick(c['dag'], 'dag_id', 'owner'))",
    "layers(on_failure_callback=lambda c: start.render_template_fields(c))",
    "start.on_failure_callback = [lambda c: c['dag'].tasks]\n"
    "layers(on_failure_callback=lambda c: start.on_failure_callback[0](c))",
    "layers(vars={'by': \"{{ dag | attr('owner') }}\"})",
    "Variable = type('V1EnvVar', (), {'openapi_types': {}, '__module__': 'jinja2', 'value': None})\n"
    "variable = Variable()\nvariable.value = '{{ dag.owner }}'\nlayers(callback_args={'env_vars': [variable]})",
    "silver = group('silver')\ndef convert(dag, task_group, node, **_):\n"
    " return EmptyOperator(task_id=node.name, retries=len(silver.tasks_map), dag=dag, task_group=task_group)\n"
    "given = layer_arguments(Path(__file__).with_name('shop'), 'gold')\n"
    "given['render_config'].node_converters = {DbtResourceType.MODEL: convert}\nDbtTaskGroup(group_id='gold', **given)",
    "def dig(c, path): return functools.reduce(getattr, path.split('.')[1:], c['dag'])\n"
    "layers(on_failure_callback=lambda c: dig(c, 'dag.owner'))",
    "LABELS = {'owner': 'Owned by'}\nlayers(on_failure_callback=lambda c: [getattr(c['dag'], key) for key in LABELS])",
    "layers(on_failure_callback=lambda c: getattr(c.get('dag'), 'owner', str(c)))",
    "import jinja2\nfill = jinja2.Template('{{ dag.owner }}').render\nlayers(on_failure_callback=lambda c: fill(c))",
    "NAMES = ['owner']\nlayers(on_failure_callback=lambda c: list(map(getattr, [c['dag']], NAMES, 'a')))",
    "NAME = 'owner'\ndef use(get, c, _): get(c['dag'], NAME)\n"
    "layers(on_failure_callback=lambda c: use(getattr, c, 'a'))",
    *(["layers(inlets=['auto'])", "layers(inlets=[start])"] if IS_AIRFLOW_2 else []),
]
if AIRFLOW >= (2, 11):  # some older ones refuse to move a task
    WHOLE.append("with TaskGroup('outer', prefix_group_id=False): group('silver').add(EmptyOperator(task_id='export'))")
SLICED = [
    *(
        f"import collections\ncounts = collections.{kind}(a=1)\nbronze = layers(vars=counts)[0]\ncounts['b'] = 2\n"
        "bronze.tasks_map['model.shop.b1']" + ANSWER + "list(counts.items())"
        for kind in ("Counter", "OrderedDict")
    ),
    "import dataclasses\n@dataclasses.dataclass\nclass Team: owner: str\nteam = Team('finance')\n"
    "layers(vars={'by': '{{ var.json.dbt.owner }}'}, on_failure_callback=lambda c: team.owner)",
    "def render_template(): layers()\nrender_template()",
    "class Alert:\n def __call__(self, context): print(self.owner)\nlayers(on_failure_callback=Alert())",
    "import os\nlayers(on_failure_callback=lambda c: (c['logical_date'].format('YYYY'), os.getenv('HOOK')))",
    "layers(on_failure_callback=lambda c: c['task'].task_group.group_id)",
    "import os\ndef alert(c):\n text = '{} in {}'\n print(text.format(c['ti'], os.getenv('STAGE')))\n"
    "layers(on_failure_callback=alert)",
    "layers(on_failure_callback=lambda c: {'owner': c['task'].owner, 'try': getattr(c.get('ti'), 'try_number', 0)})",
    "import os\nlayers(on_failure_callback=lambda c: print(os.getenv('HOOK'), '{} failed'.format(c['ti'])))",
    "layers(vars={'n': '{{ params.tasks }}'}, on_failure_callback=lambda c: getattr(c['ti'], 'log_url', None))",
    "layers(on_failure_callback=lambda c: print(c['ti'].xcom_pull(task_ids='start'), c['task'].vars))",
    "def alert(context):\n failed = context['task']\n print(failed.owner)\nlayers(on_failure_callback=alert)",
    "layers(vars={'text': '{{ ds }}: one of the tasks read {{ params.upstream_schema }} {{ params.owner }}'})",
    "text = '{name}: its tasks failed, see {url}'\nlayers(on_failure_callback=lambda c: text.format(**c))",
    "layers(on_failure_callback=lambda c: (c['ti'].state == 'upstream_failed', c['owners'][c['dag'].dag_id]))",
    "bronze = layers()[0]\nbronze.prefix_group_id = False" + ANSWER + "bronze.tasks_map['model.shop.b1'].task_id",
    "bronze = layers()[0]\nbronze.dbt_graph.nodes['model.shop.b1'].config['meta'] = {'owner': 'ops'}"
    + ANSWER
    + "bronze.tasks_map['model.shop.b1'].owner",
    "dag.user_defined_macros = {'size': lambda dag: len(dag.tasks)}\nlayers(vars={'day': '{{ ds }}'})",
    "dag.on_failure_callback = lambda c: c['dag'].tasks\nlayers(on_failure_callback=lambda c: print(c))",
    "layers(on_failure_callback=lambda c: 'One of the tasks failed: {}'.format(c), doc_md='These tasks ran {{ ds }}')",
    "import own_alerts.deep\nlayers(callback=['own_alerts.deep.greet', 'cosmos.io.log_to_xcom'])",
    "class Alert(BaseNotifier):\n template_fields, template_ext, text = ['text'], ['.j2'], '{{ ds }}'\n"
    " def notify(self, context): pass\nlayers(on_failure_callback=Alert())",
    "layers(on_failure_callback=lambda c: print(c['task'].owner, c.get('task').owner, c['ti'].task.owner))",
    "layers(vars={'owner': '{{ task.owner }} {{ macros.team.schema(dag.dag_id) }}'})",
    "def get_task_url(context): return context['ti'].log_url\nlayers(on_failure_callback=lambda c: get_task_url(c))",
    "import logging\nlog = logging.getLogger('alerts')\nlayers(on_failure_callback=lambda context: log.error(context))",
    "import own_alerts.deep\nlayers(on_failure_callback=lambda context: own_alerts.deep.greet())",
    "def alert(context):\n import json, no_such_module, yaml\nlayers(on_failure_callback=alert)",
    "class Counting(DAG):\n def size(self): return len(self.tasks)\n"
    "with new_dag(make=Counting) as dag: layers(on_failure_callback=lambda context: print(context))",
    "connect(tasks('a', 10), tasks('b', 10), start)\nstart >> layers()[0]",
    "start >> layers(on_failure_callback=lambda context: print(context['ti'].task_id, context['exception']))[0]",
    "layers(vars={'day': \"{{ ti.xcom_pull(task_ids='start') }}\"})",
    "@decorators.task\ndef report(): pass\nlayers()[2] >> [report(), report()]" + ANSWER + "report().operator.task_id",
    "@decorators.task\ndef s0_run(): pass\nwith layers()[1]: own = s0_run()" + ANSWER + "own.operator.task_id",
    "@decorators.task_group\ndef ingest(): EmptyOperator(task_id='t')\ningest() >> layers()[0] << ingest()",
    "class Company(DAG):\n def owners(self): pass\nwith new_dag(make=Company) as dag: layers()",
    "with TaskGroup(group_id='ingest') as ingest: EmptyOperator(task_id='t') >> start\ningest >> layers()[0]",
    "silver = layers()[1]\nwith TaskGroup(group_id='extract') as extract: tasks('a', 2)\n"
    "for task in extract.children.values(): task >> silver",
    "layers(vars={'day': '{{ macros.datetime.now() }} {{ 1 if dag_run else 2 }}'})",
    "layers(vars={'day': 1})[0].tasks_map['model.shop.b1'].vars['day'] = 2",
]


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    (tmp_path / "own_alerts").mkdir()
    (tmp_path / "own_alerts/deep.py").write_text("def size(dag): return len(dag.tasks)\ndef greet(): print('hello')")
    (tmp_path / "own_alerts/outer.py").write_text("from .deep import size\ndef send(context): size(context['dag'])")
    (tmp_path / "own_alerts/counting.py").write_text(
        "from cosmos.operators.local import DbtRunLocalOperator\n"
        "class Counting(DbtRunLocalOperator):\n def pre_execute(self, context): self.dag.tasks"
    )
    (tmp_path / "own_alerts/lazy.py").write_text(
        "def __getattr__(name):\n from . import deep\n return vars(deep)[name]"
    )
    (tmp_path / "size.j2").write_text("{{ dag.tasks | length }}")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in [name for name in sys.modules if name.startswith("own_alerts")]:
        del sys.modules[name]


@pytest.mark.usefixtures("own_files")
@pytest.mark.parametrize("form", WHOLE + SLICED)
def test_a_worker_gets_the_full_dag_s_task(worker, tmp_path, form):
    write_project(tmp_path, wide(3, 3, 3))
    body = indent(f"start = EmptyOperator(task_id='start')\n{form}\n", "  ")
    source = f"{HEAD}\nwith new_dag(auto_register=False) as dag:  # of airflow\n{body}"
    full = load_file(tmp_path, source)
    worker("silver.s1_run")
    dag = load_file(tmp_path, source)
    assert arguments_of(dag.get_task("silver.s1_run")) == arguments_of(full.get_task("silver.s1_run"))
    assert (dag.task_ids == full.task_ids) == (form in WHOLE)


@pytest.mark.parametrize("way", ["plan", "manifest plan", "drop-in", "manifest drop-in"])
def test_each_node_is_looked_up_as_in_the_full_dag(plan_of, worker, tmp_path, way):
    options = {"source_rendering_behavior": "with_tests_or_freshness", **DETACH}
    nodes = random_nodes(11, size=18)
    folder, manifest = write_project(tmp_path, nodes), "manifest" in way
    plan = plan_of(
        *([folder / "manifest.json", *LAYER_FLAGS] if manifest else layer_files(folder)), *flags_for(options)
    )

    def looked_up():
        with new_dag() as dag:
            if way.endswith("plan"):
                groups = list(DbtLayers(plan, slice_workers=True, **common(folder, manifest=manifest)))
            else:
                groups = chained(folder, DbtTaskGroup, extra={"slice_workers": True}, manifest=manifest, **options)
            found = [group.tasks_map.get(given["unique_id"]) for given in nodes for group in groups]
        dag.validate()
        return [made and made.node_id for made in found]

    expected = looked_up()
    worker(next(task_id for task_id in expected if task_id and task_id.endswith("_run")))
    assert looked_up() == expected


@pytest.mark.parametrize("kept", [lambda dbt: dbt, lambda dbt: dbt.tasks_map], ids=["layers", "tasks_map"])
def test_a_callback_that_holds_a_plan_s_tasks(plan_of, worker, tmp_path, kept):
    folder = write_project(tmp_path, wide(3, 3, 3))
    plan = plan_of(*layer_files(folder))
    worker("silver.s1_run")
    with new_dag() as dag:
        callback = {"on_failure_callback": lambda _: list(held)}
        held = kept(DbtLayers(plan, slice_workers=True, operator_args=callback, **common(folder)))
    dag.validate()
    assert len(dag.tasks) == 9


def test_a_group_selects_by_the_project_path_that_it_was_given(worker, tmp_path):
    folder = write_project(tmp_path, wide(3, 3, 3))
    worker("silver.s1_run")
    with new_dag() as dag:
        given = layer_arguments(folder, "bronze", manifest=True)
        given["project_config"] = ProjectConfig(manifest_path=folder / "manifest.json", project_name="shop")
        given["execution_config"] = shared = ExecutionConfig(dbt_project_path=folder)
        bronze = DbtTaskGroup(group_id="bronze", slice_workers=True, **given)
        shared.project_path = tmp_path / "other"
        chained(folder, DbtTaskGroup, layers=["silver"], extra={"slice_workers": True})
        assert bronze.tasks_map["model.shop.b1"].task_id == "bronze.b1_run"
    dag.validate()


def test_a_node_that_the_plan_moves_is_no_child_of_its_layer(plan_of, worker, tmp_path):
    folder = write_project(tmp_path, wide(3, 6, 3))
    plan = plan_of(*layer_files(folder), "--max-group-size", "3")
    for task_id in (None, "silver.s1_run"):
        worker(task_id)
        with new_dag() as dag, pytest.raises(KeyError):
            DbtLayers(plan, slice_workers=True, **common(folder))["silver"].get_child_by_label("s1_run")
        dag.validate()


def test_the_file_s_task_in_the_group_of_a_node_that_the_plan_moves(plan_of, worker, tmp_path):
    folder = write_project(tmp_path, wide(3, 6, 3, tested=True))
    plan = plan_of(*layer_files(folder), "--max-group-size", "3")
    for task_id in ("silver.s0_run", None):
        worker(task_id)
        with new_dag() as dag:
            tested = DbtLayers(plan, slice_workers=True, **common(folder)).tasks_map["model.shop.s3"]
            own = EmptyOperator(task_id="notify", task_group=tested)
            assert (own.task_id, tested.get_child_by_label("test").task_id) == ("silver.s3.notify", "silver.s3.test")
            EmptyOperator(task_id="audit", task_group=TaskGroup("checks", parent_group=tested))
        dag.validate()
    read_back = round_trip(dag)
    assert set(read_back.task_ids) == set(dag.task_ids)
    for group in read_back.task_group.get_task_group_dict().values():
        assert {child.node_id for child in group.topological_sort()} == set(group.children)


@pytest.mark.skipif(IS_AIRFLOW_2, reason="there a moved group gives its inner groups no prefix")
def test_groups_of_one_name_in_the_groups_of_moved_nodes(plan_of, tmp_path):
    folder = write_project(tmp_path, wide(3, 6, 3, tested=True))
    plan = plan_of(*layer_files(folder), "--max-group-size", "3")
    with new_dag() as dag:
        nodes = DbtLayers(plan, **common(folder)).tasks_map
        for name in ("s1", "s3"):
            EmptyOperator(task_id="audit", task_group=TaskGroup("checks", parent_group=nodes[f"model.shop.{name}"]))
    for each in (dag, deepcopy(dag), round_trip(dag)):
        audits = {task_id.replace("__", ".") for task_id in each.task_ids if task_id.endswith("audit")}
        assert audits == {"silver.s1.checks.audit", "silver.s3.checks.audit"}


@pytest.mark.parametrize("flags", [[], ["--fix-order"], ["--wiring=lineage"], ["--batch-size=2"]], ids=str)
def test_the_file_s_tasks_in_the_outer_layers_are_joined_with_the_plan(plan_of, worker, tmp_path, flags):
    folder = write_project(tmp_path, [*wide(3, 3, 3), node("bronze/back", "g2")])
    plan = plan_of(*layer_files(folder), *flags)
    for task_id in (None, "silver.s1_run"):
        worker(task_id)
        with new_dag() as dag:
            dbt = DbtLayers(plan, slice_workers=True, **common(folder))
            EmptyOperator(task_id="fresh", task_group=dbt["bronze"])
            EmptyOperator(task_id="export", task_group=dbt["gold"])
            EmptyOperator(task_id="start") >> dbt >> EmptyOperator(task_id="end")
            assert dag.tasks  # so a slice is completed
        dag.validate()
        assert "start" in parents(dag)["bronze.fresh"]
        assert "gold.export" in parents(dag)["end"]


@pytest.mark.parametrize("way", ["tasks_map", "get_task"])
def test_the_group_of_a_task_that_the_plan_moves(plan_of, worker, tmp_path, way):
    folder = write_project(tmp_path, wide(3, 6, 3))
    plan, found = plan_of(*layer_files(folder), "--max-group-size", "3"), []
    for task_id in (None, "silver.s1_run"):
        worker(task_id)
        with new_dag() as dag:
            dbt = DbtLayers(plan, slice_workers=True, **common(folder))
            task = dbt.tasks_map["model.shop.s2"] if way == "tasks_map" else dag.get_task("silver.s2_run")
            found.append(task.task_group.group_id)
        dag.validate()
    assert found[0] == found[1] != "silver"


@pytest.mark.parametrize(
    ("line", "is_sliced"), [("task_group = label = 1", True), ("getattr(task, 'task_group')", False)]
)
def test_only_an_attribute_may_ask_for_the_group_of_a_moved_task(plan_of, worker, tmp_path, line, is_sliced):
    folder = write_project(tmp_path, wide(3, 6, 3))
    plan = plan_of(*layer_files(folder), "--max-group-size", "3")
    worker("silver.s1_run")
    with new_dag() as dag:
        dbt = DbtLayers(plan, slice_workers=True, **common(folder))
        exec(f"task = dbt.tasks_map['model.shop.s2']\n{line}", {"dbt": dbt})
    dag.validate()
    assert ("gold.g0_run" not in dict.keys(dag.task_dict)) == is_sliced


def test_the_worker_of_the_file_s_task_deep_in_a_moved_node_finds_it(plan_of, worker, tmp_path):
    folder = write_project(tmp_path, wide(3, 6, 3, tested=True))
    plan, ids = plan_of(*layer_files(folder), "--max-group-size", "3"), [None]
    for _ in range(2):
        worker(ids[-1])
        with new_dag() as dag:
            tested = DbtLayers(plan, slice_workers=True, **common(folder)).tasks_map["model.shop.s3"]
            with tested, TaskGroup("checks"):
                ids.append(EmptyOperator(task_id="row_test").task_id)
        dag.validate()
    assert ids[1] == ids[2]


@pytest.mark.parametrize("flags", [[], ["--batch-size=2"]], ids=str)
def test_a_change_to_a_plan_s_nodes_reaches_the_tasks_that_hold_them(plan_of, worker, tmp_path, flags):
    folder = write_project(tmp_path, wide(3, 3, 3))
    plan, task_id, found = plan_of(*layer_files(folder), *flags), None, []
    for _ in range(2):
        worker(task_id)
        with new_dag() as dag:
            silver = DbtLayers(plan, slice_workers=True, **common(folder))["silver"]
            for given in silver.dbt_graph.filtered_nodes.values():
                given.tags.append("audited")
        dag.validate()
        task_id = task_id or next(iter(silver)).task_id
        found.append(arguments_of(dag.get_task(task_id)))
    assert found[0] == found[1]


@pytest.mark.skipif(not hasattr(ExecutionMode, "WATCHER"), reason="this Cosmos has no WATCHER")
@pytest.mark.parametrize("read", [lambda gold: gold.leaves, lambda gold: [gold.tasks_map["model.shop.g2"]]])
def test_a_late_change_to_a_producer_does_not_reach_its_consumers(worker, tmp_path, read):
    folder, found = write_project(tmp_path, wide(1, 1, 3)), []
    for task_id in (None, "gold.g1_run"):
        worker(task_id)
        with new_dag() as dag:
            gold = chained(folder, DbtTaskGroup, extra={"slice_workers": True}, execution_mode="watcher")[2]
            dag.get_task("gold.dbt_producer_watcher").depends_on_past = True
            found.append([(task.task_id, task.wait_for_downstream) for task in read(gold)])
        dag.validate()
    assert found[0] == found[1]


def test_a_node_that_is_looked_for_in_each_group_counts_once(worker, tmp_path):
    folder = write_project(tmp_path, wide(40, 3, 3))
    worker("silver.s1_run")
    with new_dag() as dag:
        groups = chained(folder, DbtTaskGroup, extra={"slice_workers": True})
        found = [group.tasks_map.get(f"model.shop.b{number}") for number in range(40) for group in groups]
    dag.validate()
    assert len(dag.tasks) == len(list(filter(None, found))) + 1 == 41


def test_the_log_says_why_the_worker_of_an_earlier_task_builds_all(worker, tmp_path, caplog):
    folder = write_project(tmp_path, wide(3, 3, 3))
    worker("extract")
    with caplog.at_level("INFO", "cosmos_shaper"), new_dag():
        EmptyOperator(task_id="extract") >> chained(folder, DbtTaskGroup, extra={"slice_workers": True})[0]
    assert "because the task is in no sliced group" in caplog.text


@pytest.mark.parametrize("hold", [lambda marts: partial(print, marts), lambda marts: UserDict(a=marts).get])
def test_cosmos_copies_a_callback_s_tasks_for_a_model_with_an_owner(worker, tmp_path, hold):
    owned = node("silver/owned", meta={"owner": "finance"})
    folder = write_project(tmp_path, [*wide(3, 3, 3), owned])
    worker("silver.owned_run")
    with new_dag() as dag:
        (gold,) = chained(folder, DbtTaskGroup, layers=["gold"], extra={"slice_workers": True})
        arguments = {"on_failure_callback": hold(gold.tasks_map)}
        chained(folder, DbtTaskGroup, layers=["silver"], extra={"slice_workers": True, "operator_args": arguments})
    given = dag.get_task("silver.owned_run").on_failure_callback
    (copied,) = [given] if callable(given) else given
    assert len(copied.args[0] if isinstance(copied, partial) else copied("a")) == 3


def test_a_detached_test_with_a_number_is_found_and_keeps_it(worker, tmp_path, monkeypatch):
    long_test = check(f"silver/{'x' * 250}", "s0", "s1")
    folder, found = write_project(tmp_path, [*wide(3, 3, 3), long_test]), []
    for task_id in (None, "silver.s1_run"):
        worker(task_id)
        monkeypatch.setattr("cosmos.airflow.graph._counter", 0)
        with new_dag():
            silver = chained(folder, DbtTaskGroup, extra={"slice_workers": True}, **DETACH)[1]
            found.append(silver.tasks_map[long_test["unique_id"]].task_id)
    assert found == ["silver.detached_0_test"] * 2


def test_a_late_task_is_made_from_a_deque_as_it_was(worker, tmp_path):
    folder = write_project(tmp_path, [*wide(3, 3, 3), node("silver/owned", meta={"owner": "finance"})])
    found = []
    for task_id in (None, "silver.s1_run"):
        worker(task_id)
        queue = deque([1])
        with new_dag():
            extra = {"slice_workers": True, "operator_args": {"callback_args": {"queue": queue}}}
            (silver,) = chained(folder, DbtTaskGroup, layers=["silver"], extra=extra)
            queue.append(2)
            found.append(silver.tasks_map["model.shop.owned"].callback_args)
    assert found[1] == found[0]


@pytest.mark.parametrize("make", [lambda name: EmptyOperator(task_id=name), TaskGroup], ids=["task", "group"])
@pytest.mark.parametrize("ask", [lambda dbt: dbt.tasks_map["model.shop.s3"], lambda dbt: list(dbt.tasks_map)])
@pytest.mark.parametrize("flags", [[], ["--max-group-size=3"]], ids=str)
def test_a_later_task_or_group_with_the_name_of_a_tested_model(plan_of, worker, tmp_path, make, ask, flags):
    folder = write_project(tmp_path, wide(3, 6, 3, tested=True))
    plan, found = plan_of(*layer_files(folder), *flags), []
    for task_id in (None, "silver.s1.run"):
        worker(task_id)
        with new_dag() as dag:
            dbt = DbtLayers(plan, slice_workers=True, **common(folder))
            dbt >> make("s3")
            ask(dbt)
            found.append((dag.task_ids, set(dag.task_group.used_group_ids)))
        dag.validate()
    assert found[0] == found[1]


def test_a_replay_takes_no_id_that_the_full_dag_leaves_free(worker, tmp_path):
    folder, found = write_project(tmp_path, wide(3, 3, 3)), []
    for task_id in (None, "silver.s1_run"):
        worker(task_id)
        with new_dag() as dag:
            chained(folder, DbtTaskGroup, extra={"slice_workers": True})
        TaskGroup("load", dag=dag)
        found.append(set(dag.task_group.used_group_ids))
        dag.validate()
    assert found[0] == found[1]


def test_a_subset_of_a_slice(worker, tmp_path):
    folder = write_project(tmp_path, wide(3, 3, 3))
    worker("silver.s1_run")
    for _ in range(20):  # a freed stand-in's address is not always used again
        with new_dag() as dag:
            chained(folder, DbtTaskGroup, extra={"slice_workers": True})
            subset = dag.partial_subset(["silver.s2_run"], include_upstream=True)
        dag.validate()
        assert set(subset.task_ids) == {"bronze.b0_run", "bronze.b1_run", "bronze.b2_run", "silver.s2_run"}


def test_a_subset_of_a_plan(plan_of, tmp_path):
    folder = write_project(tmp_path, wide(3, 3, 3))
    with new_dag() as dag:
        DbtLayers(plan_of(*layer_files(folder)), **common(folder))
    assert set(dag.partial_subset(["silver.s2_run"], include_upstream=False).task_ids) == {"silver.s2_run"}
