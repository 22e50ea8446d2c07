"""Any selector and any plan gives a result or a clear error."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosmos_shaper.analysis import analyze
from cosmos_shaper.cli.options import settings_from
from cosmos_shaper.errors import InputError, ShaperError, UsageError
from cosmos_shaper.findings.stale import stale_plan
from cosmos_shaper.plan.format import last_line, sealed
from cosmos_shaper.plan.read import Plan
from cosmos_shaper.plan.write import draft_plan
from cosmos_shaper.read.inputs import read_project
from cosmos_shaper.selectors.select import Selector
from cosmos_shaper.selectors.syntax import parse_named, parse_selection
from tests.support.projects import ROOT, SAMPLES

PROJECT = read_project([str(SAMPLES / "manifest.json")])
PLAN = ROOT / "tests" / "fixtures" / "format-1.plan"
WORDS = (
    "tag path fqn source config config.meta package file group resource_type orders models shop bronze 1 99999999999"
)
PIECES = st.sampled_from([*WORDS.split(), *"+@,:.*?[]!-/\\ \n\0é", "**", "--", "[z-a]"])
TEXTS = st.lists(PIECES, max_size=8).map("".join)
KEYS = "union intersection exclude method value parents children parents_depth childrens_parents selector tag"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 3) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=1500)
@given(TEXTS)
def test_selectors(text):
    with suppress(UsageError):
        assert Selector(PROJECT.graph).select(parse_selection([text])) <= set(PROJECT.graph.nodes)


@settings(max_examples=600)
@given(VALUES)
def test_named_selectors(definition):
    with suppress(UsageError):
        selection = parse_named("orders", {"orders": {"definition": definition}})
        assert Selector(PROJECT.graph).select(selection) <= set(PROJECT.graph.nodes)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "a.plan"


@settings(max_examples=600)
@given(start=st.integers(0, PLAN.stat().st_size), cut=st.sampled_from([0, 1, 9, 400, 10**6]), put=st.binary(max_size=3))
def test_a_damaged_plan_never_gives_other_nodes(path, start, cut, put):
    data, whole = PLAN.read_bytes(), Plan(PLAN)
    path.write_bytes(data[:start] + put + data[start + cut :])
    with suppress(InputError):
        assert Plan(path).entries == whole.entries
    with suppress(InputError):
        assert set(Plan(path).around("bronze", "orders")) <= set(whole.around("bronze", "orders"))


@settings(max_examples=600)
@given(st.data(), VALUES)
def test_a_plan_that_was_edited_and_sealed_again(path, data, value):
    header, *lines = (line[:-9] for line in PLAN.read_bytes().splitlines()[:-1])
    fields = json.loads(header)
    if data.draw(st.booleans()):
        layer = fields["layers"][1]
        table = data.draw(
            st.sampled_from(
                [fields, layer, layer["rendering"], fields["passes"], fields["deployment"], fields["flags"]]
            )
        )
        table[data.draw(st.sampled_from(sorted(table)))] = value
    else:
        parts = lines[1].split(b"\t")
        parts[data.draw(st.integers(0, 4))] = data.draw(st.sampled_from([json.dumps(value).encode(), b"{", b"\xff"]))
        lines[1] = b"\t".join(parts)
    lines = [sealed(line) for line in (json.dumps(fields, separators=(",", ":")).encode(), *lines)]
    path.write_bytes(b"\n".join([*lines, last_line(lines)]))
    with suppress(ShaperError):
        plan = Plan(path)
        plan.around("bronze", "orders")
        planned = settings_from({"config": None, "inputs": ["manifest.json"]}, plan.header.flags)
        shaped = analyze(PROJECT, planned).shaped
        findings = stale_plan(plan, draft_plan(shaped.layering, shaped.shape, planned), PROJECT.graph, "")
        assert {finding.code for finding in findings} <= {"stale-plan"}
