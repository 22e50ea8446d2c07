import ast

import pytest

from cosmos_shaper.dagfile.verify.switches import read_in_another_way, switches_in


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("if os.getenv('STAGE') == 'prod': x = 1", ["STAGE"]),
        ("E = os.environ['STAGE']\nx = {'prod': 1}[E]", ["STAGE"]),
        ("E = Variable.get('region')\nLIVE = bool(E)\nx = 1 if LIVE else 0", ["region"]),
        ("def stage(): return os.getenv('STAGE')\nx = POOLS.get(stage(), 1)", ["STAGE"]),
        ("x = Path(os.environ['STAGE']) / '1'", []),
        ("if os.getenv('READ_BY_A_TASK'): x = 1", []),
    ],
)
def test_a_variable_that_chooses_is_named_if_the_code_has_changed(source, found):
    before, commented, after = ([ast.parse(text)] for text in (source, f"# new\n{source}", source.replace("1", "2")))
    assert switches_in(before, after, ["STAGE", "region"]) == found
    assert switches_in(before, commented, ["STAGE", "region"]) == []


@pytest.mark.parametrize(
    ("after", "is_named"),
    [
        ("import os\ntables = Variable.get('tables', default=[])", False),
        ("views = Variable.get('tables', default=[])", True),
        ("tables = Variable.get('tables', default=[], deserialize_json=True)", True),
    ],
)
def test_an_unset_variable_that_is_read_in_another_way(after, is_named):
    trees = [ast.parse("tables = Variable.get('tables', default=[])")], [ast.parse(after)]
    assert read_in_another_way(*trees, ["the Variable tables"]) == ["the Variable tables"] * is_named
