"""A damaged plan, of any format, gives what the whole one gives or a clear error."""

import json
from contextlib import suppress
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosmos_shaper.analysis.planner import analyze
from cosmos_shaper.cli.settings_flags import settings_from
from cosmos_shaper.errors import InputError, ShaperError
from cosmos_shaper.findings.stale import stale_plan
from cosmos_shaper.plan.buckets import body_of
from cosmos_shaper.plan.file import sealed
from cosmos_shaper.plan.formats import open_plan
from cosmos_shaper.read.inputs import read_inputs
from tests.support.fuzzing import VALUES
from tests.support.projects import ROOT, SAMPLES

GRAPH = read_inputs([str(SAMPLES / "manifest.json")])
PLANS = {version: ROOT / "tests" / "fixtures" / f"format-{version}.plan" for version in (1, 2)}
each_format = pytest.mark.parametrize("version", PLANS)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "a.plan"


@each_format
@settings(max_examples=400)
@given(place=st.floats(0, 1), cut=st.sampled_from([0, 1, 9, 400, 10**6]), put=st.binary(max_size=3))
def test_damaged_bytes_never_give_other_nodes(path, version, place, cut, put):
    data, whole = PLANS[version].read_bytes(), open_plan(PLANS[version])
    start = int(place * len(data))
    path.write_bytes(data[:start] + put + data[start + cut :])
    with suppress(InputError):
        assert open_plan(path).entries == whole.entries
    with suppress(InputError):
        assert set(open_plan(path).around("bronze", "orders")) <= set(whole.around("bronze", "orders"))


@pytest.mark.parametrize("count", [1, 2, 700])
def test_lost_lines_are_caught(path, count):
    lines = PLANS[2].read_bytes().splitlines(keepends=True)
    expected = open_plan(PLANS[2]).around("bronze", "orders")
    assert len(expected) == 2
    for start in (number for number, line in enumerate(lines) if b"\t" in line or number % 25 == 0):
        path.write_bytes(b"".join(lines[:start] + lines[start + count :]))
        with pytest.raises(InputError):
            open_plan(path).shape()
        with suppress(InputError):
            assert open_plan(path).around("bronze", "orders") == expected


def unsealed(version):
    header, *lines, _ = PLANS[version].read_bytes().splitlines()
    if version == 1:
        return json.loads(header[:-9]), [line[:-9] for line in lines]
    return json.loads(header[:-9]), [line for line in lines if b"\t" in line]


def sealed_again(version, fields, lines):
    header = sealed(json.dumps(fields, separators=(",", ":"), ensure_ascii=False).encode())
    if version == 2:
        return b"\n".join([header, *body_of(lines), b"end"])
    content = b"\n".join([header, *map(sealed, lines)])
    return content + b"\nend\t" + sha256(content).hexdigest().encode()


def is_current(path):
    plan = open_plan(path)
    plan.around("bronze", "orders")
    settings = settings_from(None, {}, ["manifest.json"], remembered=plan.header.flags)
    shaped = analyze(GRAPH, settings._replace(planned_layers=plan.header.layers)).shaped
    return not list(stale_plan(plan, shaped.shape, shaped.project, ""))


@each_format
def test_sealing_alone_leaves_a_plan_current(path, version):
    path.write_bytes(sealed_again(version, *unsealed(version)))
    assert is_current(path)


@each_format
@settings(max_examples=300)
@given(st.data(), VALUES)
def test_an_edited_plan_counts_as_current_only_if_it_states_the_same_dag(path, version, data, value):
    fields, lines = unsealed(version)
    if data.draw(st.booleans()):
        layer = fields["layers"][1]
        tables = [fields, layer, layer["rendering"], fields["passes"], fields["deployment"], fields["flags"]]
        table = data.draw(st.sampled_from(tables))
        table[data.draw(st.sampled_from(sorted(table)))] = value
    else:
        number = data.draw(st.integers(0, len(lines) - 1))
        parts = lines[number].split(b"\t")
        edit = data.draw(st.sampled_from([json.dumps(value).encode(), b"{", b"\xff"]))
        parts[data.draw(st.integers(0, len(parts) - 1))] = edit
        lines[number] = b"\t".join(parts)
    path.write_bytes(sealed_again(version, fields, lines))
    with suppress(ShaperError):
        if is_current(path):
            edited, whole = open_plan(path), open_plan(PLANS[version])
            assert (edited.entries, edited.shape()) == (whole.entries, whole.shape())
