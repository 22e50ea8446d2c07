"""Which edits make `verify` load a file again with other hash seeds."""

import ast

import pytest

from cosmos_shaper.dagfile.verify.set_order import has_new_use_of_a_set


@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [
        ("x = ['a']", "x = list({'a'})", True),
        ("for t in T: pass", "for t in set(T): pass", True),
        ("S = {1}\nf(sorted(S))", "S = {1}\nf(list(S))", True),
        ("f([t for t in A])", "f([t for t in A.keys() - B])", True),
        ("f(A)", "f(dict(A.items() & B.items()))", True),
        ("f(T)", "f(sorted(set(T)), 1 in {1, 2})", False),
        ("S = {1}\nf(*S)", "import os\nS = {1}\nf(*S)", False),
        ("def s(): return {1}\nf(sorted(s()))", "def s(): return {1}\nf(s())", True),
        ("f(sorted(task.upstream_task_ids))", "f(task.upstream_task_ids)", True),
        ("class C: S = {1}\nf([1])", "class C: S = {1}\nf(C.S)", True),
        ("D = {'a': {1}}\nf([1])", "D = {'a': {1}}\nf(D['a'])", True),
        ("D = defaultdict(set)\nf([1])", "D = defaultdict(set)\nf(*D[k])", True),
        ("c = C(s={1})\nf([1])", "c = C(s={1})\nf(c.s)", True),
        ("f(T)", "f(A.union(B))", True),
        ("class C: s: list[str]\nf(c.s)", "class C: s: set[str]\nf(c.s)", True),
        ("S = {1}\nfor t in S: a\nfor t in T: b", "S = {1}\nfor t in S: a\nfor t in S: b", True),
        ("A, B = {1}, {2}\nS = A | B\nf(1 in S, [1])", "A, B = {1}, {2}\nS = A | B\nf(1 in S, list(S))", True),
        ("f(['a'])", "f([task.task_id for task in last.upstream_list])", True),
        ("f(min(T, key=RANK.get))", "f(min(set(T), key=RANK.get))", True),
        ("S = {1}\nf(sorted(S))", "S = {1}\nf(sorted(S, key=len))", True),
        ("class C: s: Optional[set[str]]\nf([1])", "class C: s: Optional[set[str]]\nf(c.s)", True),
        ("s = field(converter=tuple)", "s = field(converter=frozenset)", True),
        ("f(['a'])", "f(dag.tags)", True),
        ("load('[a]')", "load('!!set {a}')", True),
        ("Variable.set('a', 1)", "Variable.set('a', 2)", False),
        ("f(set(T))", "f(T)", False),
    ],
)
def test_a_new_use_of_a_set(before, after, is_new):
    assert has_new_use_of_a_set([ast.parse(before)], [ast.parse(after)]) == is_new
