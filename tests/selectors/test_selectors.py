"""Real `dbt ls` is the oracle for what a selector means."""

import json
import shutil
import subprocess

import pytest

from cosmos_shaper.errors import UsageError
from cosmos_shaper.layers.assign import assign_layers
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.read.inputs import read_inputs
from cosmos_shaper.selectors.select import Selector
from cosmos_shaper.selectors.syntax import parse_named, parse_selection
from tests.support.projects import DBT, REAL, SAMPLES, SHARED, needs_dbt, needs_shared, real_layers

SELECT = [
    *("path:models/bronze", "models/silver/", "./models/gold", "path:models/*/finance", "path:models/**/*orders.sql"),
    *("path:models/bron", "models/gold/revenue.sql", "revenue.sql", "file:prices_v*", "path:seeds", "path:models"),
    "path:models/silver/schema.yml",
    *("tag:core", "tag:s*", "tag:gold tag:bronze", "tag:core,tag:silver", "models/bronze,models/gold", "tag:Core"),
    *("orders", "bronze", "shop", "shop.silver", "silver.finance", "fqn:shop.silver.*", "*orders", "cust*", "fqn:*"),
    *("prices", "prices.v1", "prices_v2", "shop.silver.prices", "finance", "shop.*.order_totals", "audit", "board"),
    *(
        "package:audit",
        "package:sh*",
        "source:warehouse",
        "source:warehouse.tables+",
        "source:shop.*.columns",
        "source:*",
    ),
    *("config.materialized:view", "config.meta.owner:crm", "config.tags:core", "config.enabled:True,tag:gold"),
    *(
        "config.severity:error",
        "resource_type:seed",
        "resource_type:test",
        "+resource_type:snapshot",
        "+exposure:board",
    ),
    *(
        "+revenue",
        "orders+",
        "1+revenue",
        "orders+1",
        "+order_totals+",
        "@big_orders",
        "@tag:gold",
        "+top_orders,tag:silver",
    ),
]
NEEDS_MANIFEST = ["package:this"]
EXCLUDE = [
    ("tag:gold", "orders+"),
    ("tag:silver", "prices"),
    ("bronze silver", "resource_type:test"),
    ("fqn:*", "tag:core"),
]
NAMED = ["orders_chain", "tested_silver", "chain_without_gold"]
CASES = [
    *(["--select", each] for each in SELECT + NEEDS_MANIFEST),
    *(["--select", select, "--exclude", exclude] for select, exclude in EXCLUDE),
    *(["--selector", name] for name in NAMED),
]

# One dbt process for all the cases, because starting it is most of the cost.
ASK_DBT = """
import json, sys
from dbt.cli.main import dbtRunner
runner = dbtRunner(manifest=dbtRunner().invoke(["--quiet", "parse"]).result)
listed = [runner.invoke(["--quiet", "ls", "--output", "json", *case]).result for case in json.load(sys.stdin)]
print(json.dumps([[json.loads(line)["unique_id"] for line in lines] for lines in listed]))
"""


@pytest.fixture(scope="module")
def dbt(tmp_path_factory):
    folder = shutil.copytree(SAMPLES / "shop", tmp_path_factory.mktemp("dbt") / "shop")
    output = subprocess.check_output(
        [DBT.with_name("python"), "-c", ASK_DBT], input=json.dumps(CASES), cwd=folder, text=True
    )
    answers = dict(zip(map(tuple, CASES), map(set, json.loads(output.splitlines()[-1])), strict=True))
    return answers, read_inputs([str(folder / "target" / "manifest.json")])


def ours(graph, flags):
    options, selector = dict(zip(flags[::2], flags[1::2], strict=True)), Selector(graph)
    if "--selector" in options:
        return selector.select(parse_named(options["--selector"], graph.selectors))
    return selector.select(parse_selection([options["--select"]], [options.get("--exclude", "")]))


@needs_dbt
@pytest.mark.parametrize("flags", CASES, ids=" ".join)
def test_same_as_dbt(dbt, flags):
    answers, graph = dbt
    assert ours(graph, flags) == answers[tuple(flags)]


@needs_dbt
@pytest.mark.parametrize("dropped", [None, "fqn"])
def test_same_as_dbt_from_an_ls_file(dbt, tmp_path, dropped):
    answers, _ = dbt
    records = map(json.loads, (SAMPLES / "ls.jsonl").read_text().splitlines())
    (tmp_path / "ls").write_text(
        "\n".join(json.dumps({k: v for k, v in each.items() if k != dropped}) for each in records)
    )
    graph = read_inputs([str(tmp_path / "ls")])
    assert {each: ours(graph, ["--select", each]) for each in SELECT} == {
        each: answers["--select", each] for each in SELECT
    }
    assert sum(map(bool, answers.values())) > len(answers) * 0.8


@needs_shared
@pytest.mark.parametrize("name", REAL)
def test_layers_of_real_projects_are_what_dbt_picked(name):
    folder = SHARED / "projects" / name
    specs = tuple(LayerSpec(layer["name"], tuple(layer["select"])) for layer in real_layers(name))
    layers, _ = assign_layers(read_inputs([str(folder / "manifest.json")]), Settings(layers=specs))
    for layer in layers.values():
        listed = read_inputs([str(folder / f"{layer.spec.name}.jsonl")]).nodes
        models = [{key for key in nodes if key.startswith("model.")} for nodes in (layer.nodes, listed)]
        assert models[0] == models[1]
        assert layer.nodes.keys() >= listed.keys()


@needs_shared
@pytest.mark.parametrize("name", REAL)
def test_one_ls_file_of_a_real_project_gives_the_same_layers(name, tmp_path):
    files = {layer["name"]: SHARED / "projects" / name / f"{layer['name']}.jsonl" for layer in real_layers(name)}
    (tmp_path / "ls").write_bytes(b"".join(file.read_bytes() for file in files.values()))
    specs = tuple(LayerSpec(layer["name"], tuple(layer["select"])) for layer in real_layers(name))
    layers, _ = assign_layers(read_inputs([str(tmp_path / "ls")]), Settings(layers=specs))
    for layer, file in files.items():
        listed = read_inputs([str(file)]).nodes
        assert {key for key in layers[layer].nodes.keys() ^ listed.keys() if key.startswith("model.")} == set()


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ("state:modified+", "'state' is not supported"),
        ("tag:a,result:error", "'result' is not supported"),
        ("tags:a", "Did you mean 'tag'"),
        ("config:x", "'config' is not supported"),
        ("resource_type:modle", "Did you mean 'model'"),
        ("tag:a, tag:b", "no value"),
        ("@orders+", "dbt forbids"),
        ("source:a.b.c.d", "too many dots"),
        ("tag:a --exclude b", "is a flag"),
        ("models\\gold", "backslash"),
        ("path:.", "dbt rejects"),
        ("/srv/shop/models", "dbt rejects"),
        ("models/**.sql", "dbt rejects"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(selector, message):
    with pytest.raises(UsageError, match=message):
        parse_selection([selector])


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ({"method": "selector", "value": "a"}, "refers to itself"),
        ({"method": "selector", "value": "b"}, "no selector 'b'"),
        ({"method": "state", "value": "new"}, "'state' is not supported"),
        ({"method": "tag", "value": "x", "indirect_selection": "bold"}, "Use one of eager"),
        ({"method": "tag", "value": 2024}, "must be text"),
        ({"exclude": ["tag:x"]}, "Put it last"),
    ],
)
def test_named_selectors_that_are_refused(definition, message):
    with pytest.raises(UsageError, match=message):
        parse_named("a", {"a": {"definition": definition}})
