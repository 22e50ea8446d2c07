"""Any selector gives a result or a clear error."""

from contextlib import suppress

from hypothesis import given, settings

from cosmos_shaper.errors import UsageError
from cosmos_shaper.read.inputs import read_inputs
from cosmos_shaper.selectors.select import Selector
from cosmos_shaper.selectors.syntax import parse_named, parse_selection
from tests.support.fuzzing import TEXTS, VALUES
from tests.support.projects import SAMPLES

GRAPH = read_inputs([str(SAMPLES / "manifest.json")])


@settings(max_examples=1500)
@given(TEXTS)
def test_selectors(text):
    with suppress(UsageError):
        assert Selector(GRAPH).select(parse_selection([text])) <= set(GRAPH.nodes)


@settings(max_examples=600)
@given(VALUES)
def test_named_selectors(definition):
    with suppress(UsageError):
        selection = parse_named("orders", {"orders": {"definition": definition}})
        assert Selector(GRAPH).select(selection) <= set(GRAPH.nodes)
