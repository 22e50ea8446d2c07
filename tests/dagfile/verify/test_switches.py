import ast

import pytest

from cosmos_shaper.dagfile.loaded import Parse
from cosmos_shaper.dagfile.verify.sources import is_same_code
from cosmos_shaper.dagfile.verify.surroundings import notes_on_source
from cosmos_shaper.dagfile.verify.switches import read_by_one_file, read_in_another_way, switches_in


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
def test_a_variable_that_chooses_is_named(source, found):
    before, commented, after = ([ast.parse(text)] for text in (source, f"# new\n{source}", source.replace("1", "2")))
    assert switches_in(before, after, ["STAGE", "region"]) == found
    assert is_same_code(before, commented)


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


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x[1:]", "x[:1]"),
        ("if a:\n b\n c\nelse:\n d", "if a:\n b\nelse:\n c\n d"),
        ("global a", "global b"),
        ("1", "True"),
    ],
)
def test_code_with_the_same_nodes_in_other_places_is_not_the_same(before, after):
    assert not is_same_code([ast.parse(before)], [ast.parse(after)])


@pytest.mark.parametrize(
    ("before", "after", "note"),
    [
        ("Path(__file__).parent", "Path.cwd()", "working folder"),
        ("sorted(path for path in folder.glob('*'))", "list(folder.glob('*'))", "without sorting"),
    ],
)
def test_what_the_new_file_takes_from_this_machine_gets_a_note(before, after, note):
    old, new = [ast.parse(before)], [ast.parse(after)]
    assert [note in found for found in notes_on_source(old, new)] == [True]
    assert [*notes_on_source(new, new), *notes_on_source(new, old)] == []


def test_a_variable_that_is_set_here_and_that_one_file_reads():
    before = Parse(variables=["BUCKET", "STAGE", "UNSET"], unset_variables=["the environment variable UNSET"])
    assert read_by_one_file(before, Parse(variables=["STAGE"])) == ["BUCKET"]
