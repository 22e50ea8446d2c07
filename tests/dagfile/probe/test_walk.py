"""Each form is run as a DAG file with `WORD` as "old", again with other layout, and then as "new"."""

import contextlib
import functools
import itertools
import logging
import random
import sys
import textwrap
import time
from importlib import invalidate_caches
from types import MethodType, ModuleType

import pytest

from cosmos_shaper.dagfile.probe.dags import describe_tasks
from cosmos_shaper.dagfile.probe.side_effects import SideEffects
from cosmos_shaper.dagfile.probe.values import dag_arguments
from cosmos_shaper.dagfile.probe.walk import Walk
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2
from tests.support.dags import AIRFLOW

HEAD = """\
import abc, array, collections, contextlib, dataclasses, datetime, decimal, enum, functools, importlib, io, itertools
import json, logging, operator, os, pathlib, re, sys, threading, types, typing, weakref
import attrs, helpers, pendulum
from cosmos_shaper.runtime.compat import BaseOperator, IS_AIRFLOW_2, TaskGroup
from tests.support.dags import PythonOperator, new_dag
decorators = importlib.import_module("airflow.decorators" if IS_AIRFLOW_2 else "airflow.sdk")
dag = new_dag().__enter__()
dag.fileloc = __file__
write = lambda name, text: pathlib.Path(__file__).with_name(name).write_text(text)
notifiers = importlib.import_module("airflow.notifications.basenotifier" if IS_AIRFLOW_2 else "airflow.sdk")
class Mail(notifiers.BaseNotifier):
    template_fields, template_ext = ["body"], [".html"]
    def __init__(self, body): super().__init__(); self.body = body
    def notify(self, context): pass
class Query(BaseOperator):
    template_fields, template_ext = ["sql"], [".sql"]
    def __init__(self, sql, other=None, **more): super().__init__(**more); self.sql = sql
"""
TAIL = """
if not dag.tasks:
    PythonOperator(task_id="t", python_callable=globals().get("run", lambda: X))
"""
HELPERS = "CONST = 'WORD'\nSAME = 1\ndef get(): return CONST\n"
VALUES = """
'WORD'.encode()
re.compile('WORD')
re.compile('WORD').match
{'WORD': 1}.get
{'WORD': 1}.keys()
dict.fromkeys(sorted('ab', reverse=NEW))
(tuple if NEW else list)('ab')
1.0 if NEW else 1
{('WORD', 1), 2}
collections.deque([1], maxlen=1 + NEW)
collections.defaultdict(lambda: 'WORD')
collections.OrderedDict(a='WORD')
collections.namedtuple('Row', 'a', defaults=['WORD'])
types.MappingProxyType({'a': 'WORD'})
types.SimpleNamespace(a='WORD')
decimal.Decimal(NEW)
array.array('i', [NEW])
io.StringIO('WORD')
itertools.count(int(NEW))
operator.itemgetter('WORD')
functools.partial(print, 'WORD')
ValueError('WORD')
pathlib.Path('WORD')
pendulum.datetime(2025, 1, 1, tz='Europe/Paris' if NEW else 'Europe/Rome')
datetime.timedelta(NEW)
datetime.datetime(2025, 1, 1, fold=int(NEW))
logging.getLogger('WORD')
enum.Enum('Mode', {'A': 'WORD'}).A
type('Name', (str,), {})('WORD')
dataclasses.make_dataclass('Row', [('a', str, 'WORD')])
attrs.make_class('Row', ['a'], slots=True)('WORD')
functools.reduce(lambda inner, _: [inner, inner], range(5000), 'WORD')
eval("lambda: 'WORD'")
lambda: [[helpers.CONST for _ in 'a'] for _ in 'b']
lambda name: getattr(helpers, name)
helpers.get
json.dumps if NEW else json.loads
functools.lru_cache(lambda: 'WORD')
contextlib.contextmanager(lambda: 'WORD')
lambda WORD: None
"""
CHANGED = [
    "from airflow.models import Connection\nX = Connection(conn_id='warehouse', conn_type='postgres', schema='WORD')",
    "helpers.codec = json if NEW else re\ndef run(): return helpers.codec.dumps",
    "dag.tasks_map = 'WORD'",
    "X = logging.Logger('own', 10 + NEW)",
    "import cosmos\nclass Team(cosmos.DbtTaskGroup):\n def __init__(self): TaskGroup.__init__(self, 'g')\n"
    "X = Team()\nX._channel = 'WORD'",
    "setattr(PythonOperator(task_id='t', python_callable=print), '_dry' if NEW else 'dry', True)",
    "import contextvars\nX = contextvars.ContextVar('run', default=lambda: 'WORD')",
    "@functools.lru_cache\ndef query(): 'WORD'\ndef run(): return query.__doc__",
    "def add(f): X.append(types.SimpleNamespace(f=f))\nX = []\n@add\ndef a(): 'WORD'\ndef run(): X[0].f.__doc__",
    "class Step:\n def __init__(self, f): self.f = f\n def __call__(self): typing.get_type_hints(self.f)\n"
    "@Step\ndef load(limit: int if NEW else str): pass\ndef run(): load()",
    "def f(): 'WORD'\ndoc = operator.attrgetter('__doc__')\ndef run(): return doc(f)",
    "X = weakref.finalize(dag, len, 'WORD')",
    "X = set([8, 0] if NEW else [0, 8])",
    "X = type('Row', (), {})()\nX.cls_ref = 'WORD'",
    "day = pendulum.datetime(2025, 1, 1, tz='Europe/London' if NEW else 'UTC')\nX = day.add(months=11) - day",
    "import jsonschema\nX = jsonschema.Draft7Validator({'const': 'WORD'})",
    *(f"X = {value}" for value in VALUES.strip().splitlines()),
    "def run():\n from helpers import CONST\n return CONST",
    "def run():\n import later\n return (lambda: later.CONST)()",
    "def run():\n import later as other\n return other.get()",
    "def run():\n try: f()\n except (KeyError if NEW else OSError): pass",
    "def f(): return g()\ndef g(): return f() + 'WORD'\nX = f",
    "def f(): 'WORD'\ndef run(): return f.__doc__",
    "def f(a: 'WORD'): pass\ndef run(): return f.__annotations__",
    "def run(): pass\nrun.table = 'WORD'",
    "X = functools.singledispatch(lambda a: 1)\nX.register(int, lambda a: 'WORD')",
    "class A:\n __slots__ = ['__a']\n def __init__(self): self.__a = 'WORD'\nX = A()",
    "class A:\n def __getstate__(self): return {}\nX = A()\nX.a = 'WORD'",
    "class A(dict): pass\nX = A(a='WORD')",
    "class A:\n @functools.cached_property\n def a(self): return 'WORD'\nclass X(A): pass",
    "class A(abc.ABCMeta):\n def __call__(cls): return 'WORD'\nclass X(metaclass=A):\n def f(self): super().f()",
    "class X(typing.NamedTuple):\n a: typing.Optional[str] = 'WORD'",
    "class X:\n @classmethod\n def a(cls): return 'WORD'",
    "class A: a = 'WORD'\nX = weakref.ref(A)",
    "log = logging.getLogger(__name__)\nfrom os import environ\ndef run(): log.info(environ['WORD'], file=sys.stdout)",
    "class A(BaseOperator):\n def execute(self, context): return 'WORD'\nA(task_id='t')",
    "class A(BaseOperator):\n def __init__(self, a='WORD', **more): super().__init__(**more)\nA(task_id='t')",
    "class A(PythonOperator): a = 'WORD'\nA.partial(task_id='t', python_callable=print).expand(op_args=[[1]])",
    "t = PythonOperator(task_id='t', python_callable=print)\nt.validate, t._validate = 'WORD', 1",
    "t = PythonOperator(task_id='t', python_callable=print)\nt.exclude = sorted('ab', reverse=NEW)",
    "PythonOperator(task_id='t', python_callable=print, on_failure_callback=lambda _: 'WORD', params={'a': 1})",
    "PythonOperator(task_id='t', python_callable=print, params={'a': 'WORD'})",
    "class G(TaskGroup): pass\ngroup = G(group_id='g')\ngroup.table = 'WORD'\nX = group",
    "class G(TaskGroup):\n def table(self): return 'WORD'\nX = G(group_id='g')",
    "dag.user_defined_macros = {'a': lambda: 'WORD'}\nX = 1",
    "@decorators.task\ndef t(a): return 'WORD'\nt.expand(a=[1])",
    "@decorators.task\ndef t(a): pass\nt(t.override(task_id='u')(1)['WORD'])",
    "@decorators.task_group\ndef g(a): PythonOperator(task_id='t', python_callable=print)\ng.expand(a=['WORD'])",
    "write('a.sql', 'WORD')\nQuery(task_id='t', sql='a.sql')",
    "write('a.sql', 'WORD')\nQuery(task_id='t', sql={'query': ('a.sql',)})",
    "write('a.sql', 'WORD')\nQuery.partial(task_id='t', sql='a.sql').expand(other=[1])",
    "write('a.sql', 'WORD')\nQuery.partial(task_id='t').expand(sql=['a.sql'])",
    "write('a.txt', 'WORD')\nQuery(task_id='t', sql=[{'query': '{% include \"a.txt\" %}'}])",
    "write('a.sql', '{% import \"b.j2\" as b %}')\nwrite('b.j2', '{% include \"a.sql\" %}WORD')\n"
    "Query(task_id='t', sql='a.sql')",
    "from dateutil import tz\nX = tz.tzstr('GMT+3', posix_offset=NEW)",
    "from dateutil import tz\nX = tz.tzrange('A', 3600 * (1 + NEW))",
    "import tenacity\n@tenacity.retry(stop=tenacity.stop_after_attempt(1 + NEW))\ndef X(): pass",
    "def run():\n import later\n return later.SAME, locals()['later'].CONST",
    "class A: 'WORD'\ndef run(): return getattr(A, '__doc__')",
    "A = []\nB = A if NEW else []\ndef run(): return A.append(1), B",
    "A = []\nB = A if NEW else []\ndef extended(rows):\n rows += [1]\ndef run(): return extended(A), B",
    "with TaskGroup(group_id='WORD', prefix_group_id=False):\n"
    " PythonOperator(task_id='t', python_callable=lambda task: task.task_group.group_id)",
    "with TaskGroup(group_id='g', tooltip='WORD'): Query(task_id='t', sql='{{ task.task_group.tooltip }}')",
    "FULL, PART = object(), object()\nX = [FULL if NEW else PART]",
    "class Mode: pass\nclass Modes: FULL, PART = Mode(), Mode()\nX = Modes.FULL if NEW else Modes.PART",
    "write('setting.py', 'import string; string.WORD = 1; del string.WORD')\ndef run():\n import setting",
    "write('setting.py', 'print(\"WORD\")')\ndef run():\n from setting import __name__",
    "os.environ.pop('ROLE_IN_A_TEST', 0)\n"
    "write('setting.py', 'import os; os.environ[\"ROLE_IN_A_TEST\"] = \"WORD\"; A = 1')\n"
    "def run():\n from setting import A\n return A",
    "write('a.html', 'WORD')\nQuery(task_id='t', sql='', on_failure_callback=Mail('a.html'))",
    "write('a.html', 'WORD')\ndag.on_failure_callback = Mail('{% include \"a.html\" %}')\nX = 1",
    "write('a.html', 'WORD')\ndef run(**context): Mail('a.html')(context)",
    "write('a.sql', 'WORD')\n@decorators.task(templates_dict={'a': 'a.sql'}, templates_exts=['.sql'])\n"
    "def t(a): pass\nt.expand(a=[1])",
    "@functools.lru_cache(None)\ndef X(): return {}\nX()['a'] = 'WORD'",
    "class A: pass\n@functools.lru_cache(2)\ndef X(key): return A()\nX(1).a = 'WORD'",
    "@functools.lru_cache(2)\ndef X(): return {}, []\nX()[1].append('WORD')",
    "@functools.lru_cache(None)\ndef X(): return json.JSONEncoder()\nX().indent = 'WORD'",
    "REGIONS = 'WORD'\ndef run(frame): return frame.query('region in @REGIONS')",
    "LEAST, RULES = 'WORD', ['name > @LEAST']\ndef run(frame): return [frame.query(rule) for rule in RULES]",
    "LEAST = 'WORD'\n"
    "PythonOperator(task_id='t', python_callable=lambda frame, q: frame.eval(q), op_kwargs={'q': 'a > @LEAST'})",
    "LEAST = 'WORD'\ndef run(pd): return pd.eval('LEAST + 1')",
    "class Rows(list):\n def __arrow_c_stream__(self): pass\nrates = Rows(['WORD'])\n"
    "def run(duckdb, text): return duckdb.sql(text)",
    "LEAST, FORMULA = 'WORD', 'LEAST + 1'\ndef run(pd): return pd.eval(FORMULA)",
    "class Column(list):\n def __array__(self): pass\nrates = {'a': Column(['WORD'])}\n"
    "def sql(text): pass\nfetch = sql\ndef run(text): return fetch(text)",
    "def f(): pass\nf.__qualname__ = 'WORD'\ndef run(): return f.__qualname__",
    "X = set(sorted([0.0, 8.0], reverse=NEW))",
    "X = set(sorted(itertools.product(range(2), range(2)), reverse=NEW))",
    "X, dag.doc_md = 1, 'Sales' + ' ' * NEW",
    "A = type('A', (), dict.fromkeys(sorted('ab', reverse=NEW)))\nX, dag.user_defined_macros = 1, {'of': vars, 'A': A}",
    "@contextlib.contextmanager\ndef timed(name): yield\n@timed('WORD')\ndef X(): pass",
    "class A: __module__ = 'WORD'\ndef run(): return A.__module__",
    "import wrapt\n@wrapt.decorator\ndef timed(f, _, a, k): return 'WORD'\n@timed\ndef X(): pass",
    "import wrapt\n@wrapt.decorator\ndef timed(f, _, a, k): pass\n"
    "class A:\n @timed\n def f(self): return self.a\nrow = A()\nrow.a = 'WORD'\nX = row.f",
    "X = types.SimpleNamespace(**dict.fromkeys(sorted('ab', reverse=NEW)))",
    "A = type('A', (), dict.fromkeys(sorted('ab', reverse=NEW)))\ndef run(): return list(vars(A))",
    "write('a.txt', 'WORD')\ndag.jinja_environment_kwargs = {'block_start_string': '<%', 'block_end_string': '%>'}\n"
    "Query(task_id='t', sql='<% include \"a.txt\" %>')",
    "write('a.sql', 'WORD')\nclass A(Query):\n"
    " def execute(self, context): self.sql = 'a.sql'; self.render_template_fields(context)\nA(task_id='t', sql='')",
    "class Inner: mode = 'WORD'\nclass X: inner: 'Inner'",
    "class X: inner: typing.Optional['helpers.get']",
    "class Inner: mode = 'WORD'\nclass X: inner: typing.Optional[\"tuple[Literal['a'], Inner]\"]",
    "Kind = typing.Literal['WORD']\ndef run():\n class Row: kinds: list['Kind'] = []\n return Row",
    "Kind = typing.Literal['WORD']\ndef run():\n def load(kind: 'Kind', n=1): pass\n return load",
    "def run():\n import later\n class Row: name: 'later.CONST'\n return Row",
    "Kind = typing.Literal['WORD']\nexec('from __future__ import annotations\\n'\n"
    "'def run():\\n def load(*kinds: int) -> list[Kind]: pass\\n return load')",
    "def f(): 'WORD'\ndef run(): return '{0.__doc__}'.format(f)",
    "TEXT = '{0.__doc__}'\ndef f(): 'WORD'\ndef run(): return TEXT.format(f)",
    "import logging\nX = logging.Logger('etl')\nX.disabled = NEW",
    "from cosmos.operators.local import DbtRunLocalOperator as Run\nfrom tests.support.dags import PROFILE\n"
    "Run(task_id='t', project_dir='.', profile_config=PROFILE, callback=(tuple if NEW else list)([print]))",
    "def steps(name): yield name\nX = contextlib.contextmanager(steps)('a')\nX.gen = steps('WORD')",
    *(
        f"class Row: mode = 'WORD'\ndef run(): return {hint}"
        for hint in ("typing.Optional['Row']", "dict[str, 'Row']", "typing.Union['Row', 'int']")
    ),
    "LEAST, FILTER = 'WORD', 'name > @LEAST'\ndef run(frame): return frame.query(FILTER)",
    "KINDS = ('WORD',)\ndef run():\n class Row: kind: 'typing.Optional[typing.Literal[KINDS]]'\n return Row",
    "class Warning: text = 'WORD'\ndef run():\n class Row: warnings: 'list[\"Warning\"]'\n return Row",
    "Money = float if NEW else int\ndef f(a: 'Money'): pass\ndef run(): return typing.get_type_hints(f)",
    "class A:\n @staticmethod\n def f(a: 'WORD'): pass\ndef run(): return A.f.__annotations__",
    "def f(): 'WORD'\nsteps = [f]\ndel f\ndef run(): return [step.__doc__ for step in steps]",
    "import msgspec\nclass X(msgspec.Struct):\n a: str = 'WORD'\n b: list = []",
    "write('a.sql', 'WORD')\ndef run(dag): return dag.get_template_env().from_string('{% include \"a.sql\" %}')",
    "X, dag.jinja_environment_kwargs = 1, {'extensions': ['jinja2.ext.do', 'later.get']}",
    *(f"name = 'WORD'\n@functools.lru_cache({size})\ndef X(): return name\nX()\nname = None" for size in (None, 1)),
    "write('setting.py', 'import later')\ndef run():\n import setting",
    "write('setting.py', 'import helpers; helpers.SAME.append(helpers.CONST); A = 1')\nhelpers.SAME = []\n"
    "PythonOperator(task_id='first', python_callable=lambda: helpers.SAME)\n"
    "def run():\n from setting import A\n return helpers.SAME, A\nPythonOperator(task_id='t', python_callable=run)",
    "write('setting.py', 'ROWS = []\\ndef add(): ROWS.append(1)')\nfrom setting import ROWS, add\n"
    "if NEW: ROWS = []\ndef run(): return add(), ROWS",
    "write('setting.py', 'C = None\\ndef start():\\n global C; C = 1\\ndef get(): return C')\n"
    "from setting import C, get, start\nif NEW:\n def get(): return C\ndef run(): return start(), get()",
    "write('setting.py', 'class E(Exception): pass\\ndef fail(): raise E')\nfrom setting import E, fail\n"
    "if NEW:\n class E(Exception): pass\ndef run(): return fail, E",
    "PythonOperator(task_id='t', python_callable=lambda **k: k, op_kwargs=dict.fromkeys(sorted('ab', reverse=NEW)))",
    "sys.modules['setting'] = types.ModuleType('setting')\nsys.modules['setting'].A = 'WORD'\n"
    "def run():\n import setting\n return setting.A",
    "write('setting.py', 'import collections\\nN = collections.Counter()\\ndef add(): N.update([1])')\n"
    "from setting import N, add\nif NEW: N = collections.Counter()\ndef run(): return add(), N",
    "write('setting.py', 'def make():\\n class E(Exception): pass\\n return E\\nE = make()\\ndef fail(): raise E')\n"
    "import setting\nother = setting.make()\nE = other if NEW else setting.E\ndef run(): return setting.fail, other, E",
    "class X:\n __module__ = 'WORD'\n def serialize(self): pass",
    "import msgspec\nclass X(msgspec.Struct, omit_defaults=NEW): a: int",
    "import msgspec\nclass X(msgspec.Struct): a: int = msgspec.field(name='WORD')",
    "class X(abc.ABC): pass\nX.register(KeyError if NEW else OSError)",
    "write('a.sql', 'WORD')\nclass A: template_fields, text = {'text'}, 'a.sql'\nQuery(task_id='t', sql=A())",
    "with TaskGroup(group_id='g', default_args={'other': 'WORD'}): Query.partial(task_id='t').expand(sql=[''])",
    "from cosmos.operators.local import DbtRunLocalOperator as Run\nfrom tests.support.dags import PROFILE\n"
    "tags = sorted(['a', 'b'], reverse=NEW)\n"
    "Run(task_id='t', project_dir='.', profile_config=PROFILE, exclude='{{ %s if x else %s }}' % (*tags,))",
    "from cosmos.operators.local import DbtRunLocalOperator as Run\nfrom tests.support.dags import PROFILE\n"
    "Run(task_id='t', project_dir='.', profile_config=PROFILE, exclude='a \"b c\"' if NEW else '\"b a c\"')",
]
if AIRFLOW >= (2, 9):
    CHANGED += [
        f"write('a.sh', 'WORD')\n@decorators.task.bash\ndef t(a): return 'a.sh'\n{call}"
        for call in ("t(1)", "t.expand(a=[1])")
    ]
    CHANGED.append(
        "write('a.sh', 'WORD')\n@decorators.task\ndef u(): return 'a.sh'\n"
        "@decorators.task.bash\ndef t(a): return a\nt(u())"
    )
CHANGED.append(
    "import wsgiref.util\nif NEW: del wsgiref.util, sys.modules['wsgiref.util']\n"
    "def run(): return wsgiref.util.guess_scheme"
)
if IS_AIRFLOW_2:
    CHANGED.append("dag.tags = sorted('ab', reverse=NEW)\nQuery(task_id='t', sql='{{ dag.tags[0] }}')")
else:
    CHANGED += [
        "import pydantic\nclass X(pydantic.BaseModel):\n a: int\n"
        " @pydantic.field_validator('a')\n def check(cls, a): return 'WORD'",
        "import pydantic\nclass X(pydantic.BaseModel): 'WORD'",
        "import pydantic\ndef make():\n Kind = typing.Literal['WORD']\n @dataclasses.dataclass\n"
        " class Row: a: 'Kind'\n class Batch(pydantic.BaseModel): rows: list[Row]\n return Batch\nX = make()",
        "import pydantic\nclass A(pydantic.BaseModel): mode: str = 'WORD'\nX = pydantic.TypeAdapter(list[A])",
        "import pydantic\ndef f(a: int if NEW else str): pass\nX = pydantic.TypeAdapter(f)",
        "import pydantic\nMoney = float if NEW else int\ndef f(a) -> 'Money': pass\nX = pydantic.PlainSerializer(f)",
        "import pydantic\ndef make(kind):\n @pydantic.validate_call\n def load(a: 'kind'): pass\n return load\n"
        "X = make(float if NEW else int)",
        "import pydantic\nMoney = float if NEW else int\nclass X(pydantic.BaseModel):\n a: int\n"
        " @pydantic.field_serializer('a')\n @staticmethod\n def write(a) -> 'Money': return a",
        "import pydantic\nclass A(pydantic.BaseModel): mode: str = 'WORD'\nX = pydantic.RootModel[list[A]]\n"
        "setattr(pydantic.root_model, X.__qualname__, X)  # as Pydantic does before 2.14",
        "import enum, pydantic\nclass A(enum.Enum):\n 'WORD'\n b = 1\nclass X(pydantic.BaseModel): a: list[A] = []",
        "import pydantic\nclass X(pydantic.BaseModel): a: 'A'\nclass A(pydantic.BaseModel): mode: str = 'WORD'",
        "import pydantic\nclass X(pydantic.BaseModel):\n a: int\n"
        " @pydantic.field_serializer('a')\n def write(self, a) -> (float if NEW else int): return a",
        "import pydantic\ndef write(a) -> (float if NEW else int): return a\nX = pydantic.PlainSerializer(write)",
        "import pydantic\nN = typing.Union['A', int]\nclass X(pydantic.BaseModel): a: 'list[N]'\n"
        "class A(pydantic.BaseModel): mode: str = 'WORD'",
        "import pydantic\nX = pydantic.TypeAdapter(list['A'])\nclass A(pydantic.BaseModel): mode: str = 'WORD'",
        "import pydantic\nX = []\nfor kind in (float if NEW else int, str):\n"
        " @pydantic.validate_call\n def load(a: 'kind'): pass\n X.append(load)",
        "import pydantic\nX = []\nfor kind in (float if NEW else int, str):\n"
        " class Row(pydantic.BaseModel): a: 'kind'\n X.append(Row)",
        "import pydantic\nX = []\nfor kind in (float if NEW else int, str):\n @dataclasses.dataclass\n"
        " class Row: a: 'kind'\n class Batch(pydantic.BaseModel): rows: list[Row]\n X.append(Batch)",
        "import pydantic\nclass A(pydantic.BaseModel): mode: str = 'WORD'\n"
        "@pydantic.validate_call(validate_return=True)\ndef X(a: int) -> A: pass",
        "import pydantic.v1\nclass X(pydantic.v1.BaseModel): 'WORD'",
        "import structlog\nX = structlog.get_logger(team='WORD')",
        "from airflow.triggers.base import StartTriggerArgs\nX = StartTriggerArgs('later.get', 'resume')",
        "import pydantic\ndef f(a: int if NEW else str): pass\ndef run(): return pydantic.TypeAdapter(f)",
    ]
if AIRFLOW >= (3, 2):
    CHANGED.append("async def late(): return 'WORD'\nX = decorators.AsyncCallback(late)")
if AIRFLOW >= (3, 3):
    CHANGED.append("X = decorators.RetryRule(exception=[KeyError, 'later.get'])")
    CHANGED.append("class Rule(decorators.RetryRule): pass\nX = Rule(exception='later.get')")
CHANGES = "\ndef run(): X[0].clear()"
CHANGED += [
    "X = dict.fromkeys('ab', []) if NEW else {key: [] for key in 'ab'}" + CHANGES,
    "class Fill(BaseOperator):\n def execute(self, context): self.rows[0].append(1)\n"
    "Fill(task_id='t').rows = [[]] * 2 if NEW else [[], []]",
    "X = types.MappingProxyType(collections.defaultdict(lambda: 'WORD'))",
    "def loader(stats): return lambda: stats\nA = types.SimpleNamespace()\n"
    "X = loader(A), loader(A if NEW else types.SimpleNamespace())",
    "X = logging.getLogger('own')\nX.tenant = 'WORD'",
    "import inspect\nfrom inspect import signature as show\ndef f(a: 'WORD'): pass\ndef run(): return f'{show(f)}'",
    "import copy\nA = {'a': {}}\nX = A, (copy.copy if NEW else copy.deepcopy)(A)" + CHANGES,
    "A = []\nB = A if NEW else []\ndef warn(): B.append(1)\ndef run(): return warn(), A",
    "class Api:\n def get(self): pass\napi = Api()\nX = api, (api if NEW else Api()).get",
    "def count():\n n = 0\n return lambda: n, lambda: -n\nX = count() if NEW else (count()[0], count()[1])",
    "write('setting.py', 'DRY = False\\ndef drop(): return DRY')\nimport setting\nfront = types.ModuleType('setting')\n"
    "vars(front).update(vars(setting))\nif NEW: setting = front\ndef run():\n setting.DRY = True\n setting.drop()",
    "def run():\n def query(): 'WORD'\n return query.__doc__",
    "class A: 'WORD'\ndef run(adapt): return adapt(A).json_schema()",
    "import inspect\ndef f(a: int if NEW else str): pass\ndef run(): return str(inspect.signature(f))",
    "def f(a: int if NEW else str): pass\ndef run(parameter): return f, getattr(parameter, 'annotation')",
    "import lazy_object_proxy\nX = lazy_object_proxy.Proxy(lambda: os.getenv('WORD', ''))",
    "class Masked(dict):\n def items(self): return []\nX = Masked(password='WORD')",
    "dag.fileloc = '/dags/WORD/dag.py'\nX = 'ls {{ dag.folder }}'",
]
if AIRFLOW >= (2, 9):  # with pendulum 3
    CHANGED.append("X = pendulum.duration(days=1) if NEW else pendulum.duration(hours=24)")
if sys.version_info >= (3, 12):
    CHANGED.append("type X = typing.Literal['WORD']")
UNREAD = [
    "from airflow.utils.trigger_rule import TriggerRule\n"
    "X, dag.default_args['trigger_rule'] = 1, TriggerRule.ALL_DONE if NEW else 'all_done'",
    "from airflow.utils.weight_rule import WeightRule\n"
    "PythonOperator(task_id='t', python_callable=print, weight_rule=WeightRule.ABSOLUTE if NEW else 'absolute')",
    "X = [[]] * 2 if NEW else [[], []]",
    "A = dataclasses.make_dataclass('A', 'a', frozen=True)\nX = [A(1)] * 2 if NEW else [A(1), A(1)]",
    "exec(('from helpers import SAME' if NEW else 'SAME = 1') + '\\ndef run(): return SAME.bit_length()')",
    "exec('def run(rows): return [r for r in rows %s if r and r > 1]' % ('\\n' * NEW))",
    "LIMIT = 1\nif NEW:\n def t(n=LIMIT): pass\nelse:\n def t(n=1): pass\ndecorators.task(t)()",
    "A = 1, frozenset('a'), datetime.timezone.utc\nX = A, A if NEW else tuple(list(A))",
    "import cosmos, cosmos_shaper\nclass Team((cosmos_shaper if NEW else cosmos).DbtTaskGroup): pass\nX = Team",
    "class Unused: WORD = 1\nX = types.SimpleNamespace()\ndef run(): return X.__dict__",
    "from airflow.settings import Session, engine\nfrom dateutil.tz import gettz\nX = Session, engine, gettz",
    "from airflow.models import Connection, Variable\ndef run(): return Connection, Variable.get('a')",
    "with TaskGroup(group_id='g', tooltip='WORD'): Query.partial(task_id='t').expand(sql=[''])",
    "from airflow.utils.trigger_rule import TriggerRule\n"
    "Query.partial(task_id='t', trigger_rule=TriggerRule.ALL_DONE if NEW else 'all_done').expand(sql=[''])",
    "X, Y = 1, 'WORD'",
    "class X: __module__ = 'WORD'",
    "name, X = 'WORD', 'team@name.org'",
    "name = 'WORD'\ndef run(cursor): return cursor.execute('select name from name')",
    "name = 'WORD'\nclass X: a: 'Annotated[Literal[\"name\"], Field(title=\"name\")]'",
    "X = set([2, 1] if NEW else [1, 2])",
    "class A(BaseOperator):\n template_ext = None\n if NEW: template_fields: tuple = ()\n else: template_fields = ()\n"
    "A(task_id='t')",
    "WORD = object()\nX = [WORD]",
    "write('b.sql', 'WORD')\nwrite('a.sql', '{% if %}')\nQuery(task_id='t', sql=['a.sql', 'absent.sql'])",
    "def run(): return helpers.SAME",
    "def run():\n import later\n return later.SAME",
    "def run():\n from later import SAME as same\n return same",
    "def run(a: 'WORD' = 1):\n 'WORD'\n return 1",
    "class X: 'WORD'",
    "name = 'WORD'\ndef run(row): return list(row['name']), dict(row[1, 'name'])",
    "name = 'WORD'\ndef run():\n def f(a: str = 'name', *, b: typing.Literal['name'], c='eval', d='name'): pass",
    "name = 'WORD'\ndef run():\n class Row: a: 'Annotated[Literal[\"name\"], Field(title=\"name\")]'",
    "name = 'WORD'\ndef run():\n class Row: name: 'str' = 'name'\n def f(name: 'str'): pass\n return Row, f",
    "PythonOperator(task_id='t', python_callable=lambda a, b: 1, op_kwargs=dict.fromkeys(sorted('ab', reverse=NEW)))",
    "write('setting.py', 'N = 1\\nROWS = []\\ndef f(): return N, ROWS')\nfrom setting import N, ROWS, f\n"
    "if NEW:\n def f(): return N, ROWS\ndef run(): return f(), N, ROWS",
    "dag.tags = sorted('ab', reverse=NEW)\nX = 1",
    "class A(BaseOperator):\n def __init__(self, a: 'WORD', **more) -> 'WORD': super().__init__(**more)\n"
    " def execute(self, context: 'WORD'): pass\nA(task_id='t', a=1)",
    "X = type('A', (), dict.fromkeys(sorted('ab', reverse=NEW)))",
    "Query(task_id='t', sql='{{params.n}}, macros.util.sql')",
    "Query(task_id='t', sql='{{ macros.datetime.now() }} {{ macros.ds_add(ds, 1) }} macros.a.b')",
    "def run():\n import not_installed_here",
    "pathlib.Path(__file__).with_name('setting').mkdir(exist_ok=True)\n"
    "pathlib.Path(__file__).with_name('setting').joinpath('__init__.py').touch()\n"
    "def run():\n from setting import absent\n return absent",
    "name = 'WORD'\ndef run(row): return row.name",
    "dag.default_args = dict.fromkeys(sorted('ab', reverse=NEW))\nX = 1",
    "@functools.lru_cache(None)\ndef X(name): return name.upper()\nX('WORD')",
    "write('b.html', 'WORD')\nQuery(task_id='t', sql='', on_failure_callback=Mail('{{ ds }} failed'))",
]
UNKNOWN = [
    "def run(name):\n from pydoc import locate\n return locate(name)",
    "X = threading.Lock()",
    "X = [{'a': (letter for letter in 'ab')}]",
    "def run(name): return globals()[name]",
    "def run(name): return eval(name)",
    "def run(name): return sys.modules[name]",
    "def run(name):\n import sys\n return sys.modules[name]",
    "def run(name): return importlib.import_module(name)",
    "from importlib import import_module as load\ndef run(name): return load(name)",
    "def run():\n import broken",
    "import inspect\ndef run(): return inspect.getsource(run)",
    "def run(step): return step.__code__.co_firstlineno",
    "X = new_dag('not_loaded')",
    "from airflow.configuration import import_string as load\ndef run(): return load('later.get')",
    "def run():\n import site\n site.addsitedir('vendor')\n import not_installed_here",
    "def find(): sys.path.append('vendor')\ndef run():\n find()\n import not_installed_here",
    "def run(task, **context): return task.render_template('a.sql', context)",
    "def run(name, **context): Mail(f'{name}.html')(context)",
    "X = '{{ macros.finance.quarter(ds) }}'",
    "X = '{{ \"{}/{}\".format(ds, macros.finance.quarter(ds)) }}'",
    "def run(dag): return dag.dbt_graph.nodes",
    "import logging.config\ndef run(): logging.config.dictConfig({'version': 1})",
    "pathlib.Path(__file__).with_name('plugins').mkdir()\n"
    "pathlib.Path(__file__).parent.joinpath('plugins/hook.py').touch()\ndef run():\n import hook",
]


@pytest.fixture
def described(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "broken.py").write_text("1 / 0")

    def describe(form, word, above=""):
        for name in ("helpers", "later"):
            (tmp_path / f"{name}.py").write_text(above + HELPERS.replace("WORD", word))
        invalidate_caches()
        module = sys.modules["a_dag_file"] = ModuleType("a_dag_file")
        module.__file__ = str(tmp_path / "dag.py")
        source = above + HEAD + form.replace("WORD", word).replace("NEW", str(word == "new")) + TAIL
        try:
            exec(compile(source, module.__file__, "exec"), vars(module))
            walk = Walk(dags=[module.dag])
            return {"": dag_arguments(module.dag, walk), **describe_tasks(module.dag.tasks, walk)}
        finally:
            module.dag.__exit__(None, None, None)
            for name in ("a_dag_file", "helpers", "later", "setting", "setting.part"):
                sys.modules.pop(name, None)

    return describe


def doubts(found):
    return [reason for owner in found.values() for reason in owner["doubts"].values()]


@pytest.mark.parametrize("form", CHANGED)
def test_a_change_that_a_task_can_reach(described, form):
    old = described(form, "old")
    assert doubts(old) == []
    assert described(form, "old", above="# a comment\n\n") == old
    assert described(form, "new") != old


@pytest.mark.parametrize("form", UNREAD)
def test_a_change_that_no_task_reads(described, form):
    old = described(form, "old")
    assert (described(form, "new"), doubts(old)) == (old, [])


@pytest.mark.parametrize(
    ("module", "acts"),
    [
        ("import os\\nB = os.getenv('WORD')", True),
        ("B = 'WORD'\\ndef set_up(): print(B)\\nset_up()", True),
        ("from later import CONST as C\\nprint(C)", True),
        ("import helpers\\nhelpers.get()", True),
        ("import helpers\\nprint(helpers.SAME)\\nasync def f(a: 'WORD'): 'WORD'", False),
        ("if __name__ == '__main__': print('WORD')", False),
        ("class B(dict): name = 'WORD'", True),
        ("class B(dict):\\n 'WORD'\\n def f(self, a: list['WORD']): pass\\nC: list['WORD'] = []", False),
        ("B = 'WORD'\\ndef unused(): print(B)\\nclass C: name = 'WORD'\\nprint()", False),
    ],
)
def test_the_top_level_code_of_a_module_that_a_task_imports(described, module, acts):
    form = f'write("setting.py", "A = 1\\n{module}")\ndef run():\n from setting import A\n return A'
    old, new = (described(form, word)["t"] for word in ("old", "new"))
    assert (old["arguments"] == new["arguments"], old["imported_code"] != new["imported_code"]) == (True, acts)


@pytest.mark.parametrize(
    ("setting", "later"),
    [
        ("'import later' * NEW", "'print()'"),
        ("'import later\\nA = 1' if NEW else 'A = 1\\nimport later'", "'import setting'"),
    ],
)
def test_what_a_task_imports_counts_though_another_task_has_imported_it_first(described, setting, later):
    form = f"write('setting.py', ({setting}) + '\\nB = 1')\nwrite('later.py', {later} + '\\nC = 1')\n"
    form += "def first():\n from later import C\n return C\ndef run():\n from setting import B\n return B\n"
    form += "for work in first, run: PythonOperator(task_id=work.__name__, python_callable=work)"
    old, new = (described(form, word)["run"] for word in ("old", "new"))
    assert (old["arguments"] == new["arguments"], old["imported_code"] != new["imported_code"]) == (True, True)


NAMED_BY_A_PATH = [
    "from cosmos.operators.local import DbtRunLocalOperator as Run\nfrom tests.support.dags import PROFILE\n"
    "Run(task_id='t', project_dir='.', profile_config=PROFILE, callback='setting.Hook')",
    *(
        "from cosmos.operators.local import DbtRunLocalOperator as Run\nfrom tests.support.dags import PROFILE\n"
        f"dag.default_args.update({defaults})\nRun.partial(task_id='t', project_dir='.', profile_config=PROFILE).{call}"
        for defaults, call in (
            ("", "expand(callback=['setting.Hook'])"),
            ("", "expand_kwargs([{'callback': 'setting.Hook'}])"),
            ("callback='setting.Hook'", "expand(select=['a'])"),
        )
    ),
    "X, dag.jinja_environment_kwargs = 1, {'extensions': ['setting.Hook']}",
    "X, dag.jinja_environment_kwargs = 1, {'extensions': {'setting.Hook'}}",
]
if AIRFLOW >= (3, 3):
    NAMED_BY_A_PATH.append("X = decorators.AsyncCallback('setting.late')")


@pytest.mark.parametrize("form", NAMED_BY_A_PATH)
def test_the_top_level_code_of_a_module_that_an_import_path_names(described, form):
    module = "import jinja2.ext\nclass Hook(jinja2.ext.Extension): pass\n"
    module += "async def late(): pass\nprint('WORD')"
    old, new = (described(f"write('setting.py', {module!r})\n{form}", word) for word in ("old", "new"))
    assert any(old[owner]["imported_code"] != new[owner]["imported_code"] for owner in old)


def test_a_submodule_that_only_another_task_imports_is_not_there(described, tmp_path):
    (tmp_path / "setting").mkdir()
    (tmp_path / "setting/part.py").write_text("A = 1")
    form = "import setting\nif not NEW: import setting.part\ndef first():\n import setting.part\n"
    form += "def run(): return setting.part.A\n"
    form += "for work in first, run: PythonOperator(task_id=work.__name__, python_callable=work)"
    assert described(form, "old")["run"]["arguments"] != described(form, "new")["run"]["arguments"]


def test_a_mock_that_grows_as_it_is_asked_comes_to_an_end(described):
    assert (
        "python_callable" in described("from unittest.mock import MagicMock\nX = MagicMock()", "old")["t"]["arguments"]
    )


@pytest.mark.parametrize("form", UNKNOWN)
def test_what_cannot_be_compared_is_named(described, form):
    assert list(described(form, "old")["t"]["doubts"]) == ["python_callable"]


@pytest.mark.parametrize(
    "form",
    [
        "Query(task_id='t', sql='{% include params.file %}')",
        "dag.template_searchpath = [__file__ + '.deployed']\nQuery(task_id='t', sql='a.sql')",
    ],
)
def test_a_template_that_cannot_be_found_here_is_named(described, form):
    assert list(described(form, "old")["t"]["doubts"]) == ["its template files"]


def test_what_a_file_changes_in_its_process(monkeypatch, tmp_path):
    monkeypatch.setattr(logging.getLogger("alerts"), "handlers", [handler := logging.StreamHandler()])
    monkeypatch.setattr(logging.getLogger("muted"), "handlers", [logging.StreamHandler()])
    side_effects, module = SideEffects(), ModuleType("patching")
    module.__file__ = str(tmp_path / "patching.py")
    exec("def send(): pass\nclass Own:\n def send(self): pass", vars(module))
    monkeypatch.setattr(textwrap.TextWrapper, "table", {"a": textwrap.indent}, raising=False)
    monkeypatch.setattr(logging.getLogger("textwrap"), "handlers", [logging.StreamHandler()])
    monkeypatch.setitem(sys.modules, "patching", module)
    assert side_effects.found() == {}
    monkeypatch.setattr(textwrap, "fill", module.send)
    monkeypatch.setattr(textwrap, "Own", module.Own, raising=False)
    monkeypatch.setattr(textwrap.TextWrapper, "width", property(module.send), raising=False)
    monkeypatch.setitem(textwrap.TextWrapper.table, "b", module.send)
    monkeypatch.setattr(logging.getLogger("textwrap"), "filters", [module.send])
    monkeypatch.setattr(logging.getLogger("etl"), "handlers", [logging.StreamHandler()])
    monkeypatch.setattr(logging.getLogger("audit"), "level", logging.ERROR)
    monkeypatch.setattr(textwrap, "wrap", contextlib.contextmanager(module.send))
    monkeypatch.setattr(textwrap, "dedent", functools.lru_cache(module.send))
    monkeypatch.setattr(textwrap, "shorten", module.Own().send)
    monkeypatch.setattr(textwrap, "indent", functools.partial(textwrap.indent, predicate=module.send))
    monkeypatch.setattr(textwrap, "sender", module.Own(), raising=False)
    monkeypatch.setattr(textwrap, "bound", {"own": MethodType(print, module.Own)}, raising=False)
    monkeypatch.setattr(textwrap, "kinds", {"own": module.Own}, raising=False)
    monkeypatch.setattr(logging.getLogger("airflow.task.own"), "level", logging.CRITICAL)
    handler.addFilter(module.send)
    logging.getLogger("muted").handlers.clear()
    monkeypatch.setattr(logging.root.manager, "_disable", logging.INFO)
    monkeypatch.setattr(sys, "path", [str(tmp_path), str(tmp_path / "deployed"), *sys.path])
    monkeypatch.setenv("WAREHOUSE", "large")
    monkeypatch.setattr(time, "tzname", ("JST", "JST"))
    monkeypatch.chdir(tmp_path)
    assert side_effects.found().keys() == {
        *(f"change to textwrap.{name}" for name in ("fill", "Own", "TextWrapper.width", "TextWrapper.table")),
        *(f"change to textwrap.{name}" for name in ("wrap", "dedent", "shorten", "kinds", "indent", "sender", "bound")),
        *(f"change to the logger {name}" for name in ("textwrap", "etl", "audit", "airflow.task.own", "alerts")),
        *("disabled log level", "folders on the import path that are not here"),
        *("environment variable WAREHOUSE", "working folder", "time zone", "handlers taken from the logger muted"),
    }


@pytest.mark.parametrize("seed", range(30))
def test_a_text_shows_every_reachable_change_and_nothing_that_was_described_before(seed):
    chance = random.Random(seed)
    children = [chance.sample(range(12), chance.randint(0, 3)) for _ in range(12)]

    def graph(changed=None):
        nodes = [[number == changed] for number in range(12)]
        for node, numbers in zip(nodes, children, strict=True):
            node += [nodes[number] for number in numbers]
        return nodes

    reached = [0]
    for number in reached:
        reached += [child for child in children[number] if child not in reached]
    alone = Walk().describe(graph()[0])
    walk, nodes = Walk(), graph()
    for node in chance.sample(nodes, 12):
        walk.describe(node)
    assert walk.describe(nodes[0]) == alone
    assert {number for number in range(12) if Walk().describe(graph(number)[0]) != alone} == set(reached)


def test_a_set_s_objects_give_one_text_wherever_they_lie():
    class Table:
        pass

    def linked(order):
        tables = {name: Table() for name in order}
        for name, table in sorted(tables.items()):
            table.name, table.others = name, set(tables.values()) - {table}
        return tables["a"]

    assert len({Walk().describe(linked(order)).text for order in itertools.permutations("abcd")}) == 1


def test_a_cycle_that_is_entered_too_often_is_named(monkeypatch):
    monkeypatch.setattr("cosmos_shaper.dagfile.probe.walk._MOST_REPEATS", 1000)
    doubted = []
    for size in (10, 100):
        parent = []
        parent += [[parent] for _ in range(size)]
        doubted.append(Walk().describe(list(parent)).doubts)
    assert doubted == [set(), {"holds objects that refer to each other in too many ways to compare"}]
