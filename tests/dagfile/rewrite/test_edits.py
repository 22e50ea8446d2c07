"""The edits that need no Airflow: imports and loops, before and after."""

import ast
from textwrap import dedent
from typing import NamedTuple

import pytest

from cosmos_shaper.dagfile.rewrite.driver import parse_source
from cosmos_shaper.dagfile.rewrite.id_source import for_older_pythons, source_of
from cosmos_shaper.dagfile.rewrite.imports import swap_imports
from cosmos_shaper.dagfile.rewrite.inlining import substituted
from cosmos_shaper.dagfile.rewrite.loops import skip_other_dags
from cosmos_shaper.errors import InputError


class Candidate(NamedTuple):
    old: str
    new: str
    data: bytes
    left_alone: list


def edited(data):
    module = parse_source(data, "dag.py")
    changed, left_alone, _ = skip_other_dags(swap_imports(module).module, module, standalone_for=None)
    return Candidate(module.code, changed.code, changed.bytes, left_alone)


def rewritten(source):
    result = edited(source if isinstance(source, bytes) else dedent(source).lstrip("\n").encode())
    assert edited(result.data).data == result.data
    return result


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from cosmos import DbtDag as D  # mine\n", "from cosmos_shaper import DbtDag as D  # mine\n"),
        ("from cosmos import A, DbtDag, B", "from cosmos import A, B\nfrom cosmos_shaper import DbtDag"),
        ("from cosmos import A, DbtDag\n", "from cosmos import A\nfrom cosmos_shaper import DbtDag\n"),
        (
            "from cosmos import (\n    DbtDag,\n    A,  # a\n    DbtTaskGroup,\n    B,\n)\n",
            "from cosmos import (\n    A,  # a\n    B,\n)\nfrom cosmos_shaper import DbtDag, DbtTaskGroup\n",
        ),
        (
            "from cosmos import (\n    A,  # a\n    DbtDag,  # d\n)\n",
            "from cosmos import (\n    A,  # a\n)\nfrom cosmos_shaper import DbtDag  # d\n",
        ),
        (
            "def f():\n\tfrom cosmos import A, DbtDag; g()\n",
            "def f():\n\tfrom cosmos import A; from cosmos_shaper import DbtDag; g()\n",
        ),
        (
            "import cosmos as c\nc.DbtDag(c.A)\n",
            "import cosmos as c\nimport cosmos_shaper\ncosmos_shaper.DbtDag(c.A)\n",
        ),
        ("from cosmos import *\nDbtDag()\n", "from cosmos import *\nfrom cosmos_shaper import DbtDag\nDbtDag()\n"),
        ("from .cosmos import DbtDag\n", None),
        ("from cosmos import ProjectConfig\n", None),
        ("import other as cosmos\ncosmos.DbtDag()\n", None),
        ("'from cosmos import DbtDag'\n", None),
    ],
)
def test_imports(before, after):
    assert rewritten(before).new == (after or before)


def test_a_file_stays_one_that_airflow_looks_at():
    new = rewritten("from cosmos.airflow.dag import DbtDag\n").new
    assert new.startswith("from cosmos_shaper import DbtDag\n")
    assert "airflow" in new.lower()


@pytest.mark.parametrize(("head", "encoding"), [("\ufeff", "utf-8"), ("# coding: latin-1\r\n", "latin-1")])
def test_the_encoding_and_line_endings_stay(head, encoding):
    source = f"{head}from cosmos import A, DbtDag\r\nx = 'é'\r\n"
    expected = source.replace(", DbtDag", "\r\nfrom cosmos_shaper import DbtDag")
    assert rewritten(source.encode(encoding)).data == expected.encode(encoding)


@pytest.mark.parametrize(
    "source", [b"def broken(:", b"x = '\xff'", b"x = 1\0", b"x = " + b"(" * 5000, b"x = " + b"1+" * 50000 + b"1"]
)
def test_source_that_cannot_be_read(source):
    with pytest.raises(InputError, match=r"dag\.py"):
        parse_source(source, "dag.py")


@pytest.mark.parametrize(("link", "end"), [("a >> ", "a"), ("a.", "a"), ("not ", "a"), ("'text' ", "''")])
def test_a_long_chain_is_rewritten_or_refused_by_name(link, end):
    def source(links):
        return f"from cosmos import DbtDag\nfor t in T:\n    DbtDag(t, x={link * links}{end})\n"

    assert "needed_dags" in rewritten(source(185)).new
    for links in (200, 2000):
        with pytest.raises(InputError, match="limit of 200 levels"):
            parse_source(source(links).encode(), "dag.py")


FACTORY = "def make(name, size=1):\n    dag_id = name.lower()\n    return DAG(dag_id=dag_id)\n"


@pytest.mark.parametrize(
    ("loop", "call"),
    [
        ("for t in T:\n    with DAG(f'd_{t}') as dag:\n        Task(dag)\n", "T, key=lambda t: f'd_{t}'"),
        ("for t in 'a', 'b':\n    globals()[t] = DbtDag(dag_id=t)\n", "('a', 'b'), key=lambda t: t"),
        (
            "for n, c in C.items():\n    i = c['id']\n    DAG(i + n)\n",
            "C.items(), key=lambda item: item[1]['id'] + item[0]",
        ),
        ("for t in T:\n    @dag(dag_id=t.id)\n    def f():\n        pass\n    f()\n", "T, key=lambda t: t.id"),
        ("for t in T:\n    i: str = t\n    DAG(i)\n    def f(t):\n        pass\n", "T, key=lambda t: t"),
        ("for n, c in C:\n    c = c or {}\n    DAG(n)\n", "C, key=lambda item: item[0]"),
        ("def make(name, size=1):\n    DAG(name)\nfor c in C:\n    make(**c)\n", "C, key=lambda c: c['name']"),
        ("for t in T:\n    a, b = t.split('.')\n    DAG(b)\n", "T, key=lambda t: t.split('.')[1]"),
        ("for t in(T):\n    DAG(t)\n", "(T), key=lambda t: t"),
        ("for c in C:\n    DAG(c.id)\n    for t in c.t:\n        continue\n", "C, key=lambda c: c.id"),
        ("for f in F:\n    DAG(Path(f).stem)  # not by get_parsing_context\n", "F, key=lambda f: Path(f).stem"),
        ("def make(t, head='a'):\n    DAG(head + t)\nfor t in T:\n    make(t)\n", "T, key=lambda t: 'a' + t"),
        ("for c in C:\n    c['tags'] = []\n    DAG(**c)\n", "C, key=lambda c: c['dag_id']"),
        ("for t in T:\n    i = t.title()\n    DAG(i)\n    def f():\n        i = 1\n", "T, key=lambda t: t.title()"),
        ("for t in T:\n    DAG(t)\n    [Task(t) for t in U]\n", "T, key=lambda t: t"),
        ("for t in T:\n    i = t + 'x'\n    i = i.lower()\n    DAG(i)\n", "T, key=lambda t: (t + 'x').lower()"),
        (
            "for t in T:\n    if not t:\n        continue\n    DAG('a' + t)\n",
            "T, key=lambda t: 'a' + t",
        ),
        ("for t in T:\n    if t in OFF:\n        continue\n    DAG(f'a{t}')\n", "T, key=lambda t: f'a{t}'"),
        (
            "for c in C:\n    on = c.get('on')\n    if on:\n        i = c['id']\n        DAG(i)\n",
            "C, key=lambda c: c['id']",
        ),
        (
            "for c in C:\n    f(c)\ndef f(one):\n    if one.off:\n        return\n    return DAG(one.id)\n",
            "C, key=lambda c: c.id",
        ),
        ("for t in T:\n    i = t\n    i += 'x'\n    DAG(i)\n", "T, key=lambda t: t + 'x'"),
        ("for t in T:\n    i, n = t\n    DAG(i)\n", "T, key=lambda t: t[0]"),
        ("for t in T:\n    DAG(name(t))\ndef name(a):\n    return f'd_{a}'\n", "T, key=lambda t: f'd_{t}'"),
        (
            "for t in T:\n    DAG(slug(t))\ndef slug(a):\n    'Short.'\n    a = a.strip()\n    return a.lower()\n",
            "T, key=lambda t: t.strip().lower()",
        ),
        ("for c in C:\n    own = deepcopy(c)\n    DAG(own['id'])\n", "C, key=lambda c: deepcopy(c)['id']"),
        (
            "for r in R:\n    c = Team(**r)\n    DAG(c.name)\n@dataclass\nclass Team:\n    name: str\n",
            "R, key=lambda r: Team(**r).name",
        ),
        ("for t in T:\n    DAG(t.dag_id())\n", "T, key=lambda t: t.dag_id()"),
        ("for f in F:\n    if not load(f):\n        continue\n    DAG(f.stem)\n", "F, key=lambda f: f.stem"),
        ("for c in C:\n    if is_off(c):\n        continue\n    DAG(c['id'])\n", "C, key=lambda c: c['id']"),
        ("for c in C:\n    c = {**D, **c}\n    DAG(c['id'])\n", "C, key=lambda c: {**D, **c}['id']"),
        ("for c in C:\n    n, i = c.n, c.i\n    DAG(i)\n", "C, key=lambda c: c.i"),
        ("for c in C:\n    c.update(retries=2)\n    DAG(c['id'])\n", "C, key=lambda c: c['id']"),
        ("for f in F:\n    if f.is_dir():\n        DAG(f.name)\n", "F, key=lambda f: f.name"),
        (
            "for t in T:\n    i = re.sub(r'\\W', '_', t)\n    DAG(f'a_{i}')\n",
            r"T, key=lambda t: 'a_{}'.format(re.sub('\\W', '_', t))",
        ),
        (
            "for t in T:\n    t = t.strip()\n    a, b = t.split()\n    DAG(a + b)\n",
            "T, key=lambda t: t.strip().split()[0] + t.strip().split()[1]",
        ),
        (
            "for t in T:\n    i = t\n    if DEV:\n        i += '_dev'\n    DAG(i)\n",
            "T, key=lambda t: t + '_dev' if DEV else t",
        ),
        (
            "for t in T:\n    if t.x:\n        i = 'a'\n    else:\n        i = t.y\n    DAG(i)\n",
            "T, key=lambda t: 'a' if t.x else t.y",
        ),
        ("for t in T:\n    DAG(name(t))\ndef name(a, b='x'):\n    return b + a\n", "T, key=lambda t: 'x' + t"),
        (
            "for t in T:\n    f(t + 'x')\ndef f(n):\n    n = n.lower()\n    DAG(n)\n",
            "T, key=lambda t: (t + 'x').lower()",
        ),
        (
            "for t in T:\n    try:\n        i = t.id\n        DAG(i)\n    except E:\n        pass\n",
            "T, key=lambda t: t.id",
        ),
        (
            "for t in T:\n    if t.off:\n        pass\n    else:\n        i = t.id\n        DAG(i)\n",
            "T, key=lambda t: t.id",
        ),
        pytest.param(
            "for t in T:\n    if t:\n        p = 0\n" + "    elif t > 1:\n        p = 1\n" * 90 + "    DAG(t)\n",
            "T, key=lambda t: t",
            id="a long chain",
        ),
        (FACTORY + "for t in T:\n    globals()[t] = make(t, 3)\n", "T, key=lambda t: t.lower()"),
        (
            "def name(t):\n    if not t:\n        raise E\n    return t + 'a'\nfor u in T:\n    DAG(name(u))\n",
            "T, key=lambda u: u + 'a'",
        ),
        ("for t in T:\n    r, cron = C[t]\n    DAG(r + t)\n", "T, key=lambda t: C[t][0] + t"),
        ("for t in T:\n    DAG('_'.join(sorted(t)))\n", "T, key=lambda t: '_'.join(sorted(t))"),
        (
            "for t in T:\n    i = t.id\n    if t.x:\n        i += 'x'\n        tags.append('x')\n    DAG(i)\n",
            "T, key=lambda t: t.id + 'x' if t.x else t.id",
        ),
        (
            "def name(t):\n    t += 'a'\n    if P:\n        return t\n    t += 'b'\n    return E + t\n"
            "for u in T:\n    DAG(name(u))\n",
            "T, key=lambda u: u + 'a' if P else E + (u + 'a' + 'b')",
        ),
        (
            "class C(BaseModel):\n    id: str\nfor t in T:\n    DAG(C.model_validate(t).id)\n",
            "T, key=lambda t: C.model_validate(t).id",
        ),
        (
            "def make(t, end=None):\n    DAG(t + end if end is not None else t)\nfor t in T:\n    make(t, 'x')\n",
            "T, key=lambda t: t + 'x'",
        ),
    ],
)
def test_a_loop_that_makes_one_dag_an_id(loop, call):
    result = rewritten(loop)
    assert f" in needed_dags({call}):" in result.new
    assert result.new.startswith("from cosmos_shaper import needed_dags\n")


@pytest.mark.parametrize(
    ("loop", "reason"),
    [
        ("for t in T:\n    DAG(t)\n    DAG(t + '_x')\n", "more than one DAG"),
        ("for t in T:\n    for u in t:\n        DAG(u)\n", "inner loop"),
        ("for c in C:\n    tidy(c)\n    DAG(c['id'])\ndef tidy(one):\n    one['id'] += 'x'\n", "changes the item"),
        ("for t in T:\n    i = i + t\n    DAG(i)\n", "item alone"),
        ("for t in T:\n    i += t\n    DAG(i)\n", "item alone"),
        ("for n in itertools.count():\n    DAG(f'a{n}')\n    if n:\n        break\n", "a `break`"),
        ("for n, t in zip(count(), cycle(T)):\n    DAG(f'a{n}')\n    if n:\n        break\n", "a `break`"),
        ("for c in C:\n    own = deepcopy(c)\n    own['id'] += 'x'\n    DAG(own['id'])\n", "changes the item"),
        ("for c in C:\n    k = {'dag_id': c.id}\n    k.update(c.more)\n    DAG(**k)\n", "changes the item"),
        ("for t in T:\n    DAG(name(t))\ndef name(t, *more):\n    return t + more[0]\n", "may not be repeatable"),
        ("for t in T:\n    def f(t):\n        DAG(t)\n    f(t + 'x')\n", "item alone"),
        ("for t in T:\n    DAG(Variable.get('env') + t)\n", "may not be repeatable"),
        ("for t in T:\n    make(t, **M)\ndef make(t, head='a'):\n    DAG(head + t)\n", "cannot be read"),
        ("for t in T:\n    DAG(**t, **MORE)\n", "no dag_id"),
        ("for c in C:\n    c['id'] = c['id'].lower()\n    DAG(c['id'])\n", "changes the item"),
        ("for c in C:\n    c.setdefault('dag_id', c['name'])\n    DAG(**c)\n", "changes the item"),
        ("for c in C:\n    c.update(MORE)\n    DAG(c.get('id'))\n", "changes the item"),
        ("for c in C:\n    c.update(id='a')\n    DAG(c['id'])\n", "changes the item"),
        ("for c in C:\n    setattr(c, name, 'a')\n    DAG(c.id)\n", "changes the item"),
        ("for c in C:\n    while c.up:\n        c = c.up\n    DAG(c.id)\n", "item alone"),
        ("for t in T:\n    if t.x:\n        i = 1\n    DAG(f'{t}{i}')\n", "item alone"),
        ("for t in T:\n" + "    t = t + t\n" * 40 + "    DAG(t)\n", "too many steps"),
        ("for t in T:\n    p = [t.a]\n    p.append(t.b)\n    DAG('_'.join(p))\n", "changes the item"),
        ("for t in T:\n    DAG(t + 'x' if t in S else t)\n    S.add(t)\n", "changes the item"),
        ("for c in C:\n    c.id += '_x'\n    DAG(c.id)\n", "changes the item"),
        ("for t in T:\n    DAG(t)\nnow = get_parsing_context()\nfor u in U:\n    now and DAG(u)\n", "context itself"),
        ("for t in T:\n    p = [t.a]\n    if t.x:\n        i = 1\n        p.append(t.b)\n    DAG(str(p))\n", "changes"),
        ("for t in T:\n    DAG(name(t))\ndef name(t):\n    t.sort()\n    return t[0]\n", "may not be repeatable"),
        (
            "for t in T:\n    make(t)\ndef make(t, env='a'):\n    DAG(name(t))\ndef name(t):\n    return env + t\n",
            "cannot be read",
        ),
        ("for t in T:\n    DAG(look_up(t))\n", "may not be repeatable"),
    ],
)
def test_a_loop_whose_id_cannot_be_read_is_left_alone(loop, reason):
    result = rewritten(loop)
    assert result.new == loop
    assert [(each.line, reason in each.reason) for each in result.left_alone] == [(1, True)]


@pytest.mark.parametrize(
    ("loop", "reason"),
    [
        ("for t in T:\n    DAG(t)\nfrom company import DAG\n", "DAG is your own"),
        ("for t in T:\n    DAG(t)\nclass DAG(Base):\n    pass\n", "DAG is your own"),
        ("for t in T:\n    made = DAG(t)\n    if TEST:\n        made.dag_id += '_test'\n", "sets a dag_id later"),
    ],
)
def test_only_a_guard_must_be_sure_of_the_id(loop, reason):
    module = parse_source(loop.encode(), "dag.py")
    (refusal,) = skip_other_dags(module, module, standalone_for="2.6.3").left_alone
    assert reason in refusal.reason
    assert " in needed_dags(" in rewritten(loop).new


def test_a_loop_of_tasks_is_none_of_our_business():
    result = rewritten("for t in T:\n    Task(t)\n")
    assert (result.new, result.left_alone) == (result.old, [])


def test_the_standalone_skip():
    module = parse_source(b"import os\nfor t in T:\n  DAG(t)\n", "dag.py")
    code = skip_other_dags(module, module, standalone_for="2.6.3").module.code
    assert code.count("import os") == 1
    assert "from airflow.utils.dag_parsing_context import get_parsing_context\n" in code
    assert code.endswith("for t in T:\n  if RUNNING_DAG not in (None, t):\n    continue\n  DAG(t)\n")


@pytest.mark.parametrize("dag_id", ["'a_' + t", "f'a_{t:s}'", "f'a_{t.lower()}'"])
@pytest.mark.parametrize(("running", "expected"), [(None, ["a_x", "a_y"]), ("a_y", ["a_y"])])
def test_a_guard_leaves_an_odd_item_to_the_loop(dag_id, running, expected):
    source = f"for t in ['x', None, 'y']:\n  if not t:\n    continue\n  DAG({dag_id})\n"
    module, made = parse_source(source.encode(), "dag.py"), []
    code = skip_other_dags(module, module, standalone_for="2.6.3").module.code
    exec(code[code.index("for t in") :], {"DAG": made.append, "RUNNING_DAG": running})
    assert made == expected


def test_a_key_is_written_so_that_python_3_11_reads_it():
    assert for_older_pythons("f'a_{c['n']}' + f'{d}'") == """f"a_{c['n']}" + f'{d}'"""


@pytest.mark.parametrize("outer", ["f'a_{i}'", "f'{{{i!r:>{width}}}}'", """f'"{i}'""", """f"'{i}\\n\""""])
@pytest.mark.parametrize(
    "inner",
    ["c['n']", r"c['n'].encode().strip(b'\n')", r"c['n'].strip('\n')", """c['n'] + "'#" """, """f"{c['n']}_x" """],
)
def test_an_id_of_any_strings_is_written_as_it_is_meant(outer, inner):
    names = {"c": {"n": "north\n"}, "width": 12}
    expression = substituted(ast.parse(outer, mode="eval").body, {"i": ast.parse(inner, mode="eval").body})
    source = for_older_pythons(source_of(expression))
    assert "\n" not in source
    assert eval(source, names) == eval(outer, {**names, "i": eval(inner, names)})
