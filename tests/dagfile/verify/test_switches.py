import ast

import pytest

from cosmos_shaper.dagfile.verify.switches import switches_in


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
