import json
import subprocess
import sys

import pytest

from cosmos_shaper.errors import InputError
from cosmos_shaper.read.inputs import read_graph, read_inputs
from tests.support.projects import LAYER_FLAGS, SAMPLES, SHARED, check, needs_shared, node, write_ls, write_manifest

NODES = [node("bronze/orders"), node("silver/café", "orders"), check("bronze/unique_orders", "orders")]
LINES = [json.dumps(each, ensure_ascii=False) for each in NODES]
CLEAN = "\n".join(LINES) + "\n"


def event(message, level="info"):
    return json.dumps({"data": {"msg": message}, "info": {"name": "PrintEvent", "level": level, "msg": message}})


def read(content):
    return read_graph(content if isinstance(content, bytes) else content.encode(), "in.jsonl")


SAVED_FORMS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "no final newline": CLEAN.strip(),
    "blank lines and indents": "\n\n".join(f"  {line} " for line in LINES),
    "logs": f"\x1b[0m09:14:02  Running with dbt=1.11\n{{\"a macro\": 1}}\n{{'py': 1}}\n42\nnull\n[]\n{CLEAN}Done",
    "a clock before each node": "".join(f"\x1b[0m09:14:02  {line}\n" for line in LINES),
    "json logs": "\n".join(map(event, ["Running with dbt=1.11", *LINES])),
    "listed twice": CLEAN * 2,
    "joined files with a bom each": "".join(f"\ufeff{line}\n" for line in LINES),
    "one array": json.dumps(NODES, indent=2),
    "a disabled node": CLEAN + json.dumps(node("gold/old", enabled=False)),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_read_as_the_clean_file(form):
    assert read(SAVED_FORMS[form]).nodes == read(CLEAN).nodes
    assert len(read(CLEAN).nodes) == 3


def without(key):
    return json.dumps({name: value for name, value in NODES[1].items() if name != key})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN[:-20], "in.jsonl, line 3: a node is cut short"),
        (CLEAN + '{"uniq', "line 4: a node is cut short"),
        (f"{LINES[0][:60]}\n{LINES[1]}", "line 1: a node is cut short"),
        (CLEAN.encode("cp1252"), "line 2: a node is not UTF-8"),
        (CLEAN.encode("utf-16")[:-1], "not valid utf-16"),
        (without("depends_on"), "model.shop.café lacks the key 'depends_on'.*--output-keys"),
        (without("unique_id"), "has no 'unique_id'"),
        (without("original_file_path"), "lacks the key 'original_file_path'"),
        (json.dumps({**NODES[0], "tags": "daily"}), "'tags' or 'fqn' that is not a list"),
        (CLEAN + json.dumps(node("gold/orders")), "line 4: model.shop.orders is listed twice"),
        ("shop.bronze.orders\n", "`--output json` was left out"),
        ("09:14:02  Encountered an error:\nRuntime Error\n  No profile", "(?s)error from dbt.*No profile"),
        (CLEAN + event("Could not find profile", "error"), "(?s)error from dbt.*Could not find profile"),
        ("hello there", "holds no dbt nodes"),
        ('{"metadata": {"dbt_schema_version": "x/dbt/run-results/v6.json"}, "results": []}', "run-results artifact"),
        ('{"metadata": {"dbt_schema_version": "x/dbt/catalog/v1.json"}, "nodes": {}}', "catalog artifact"),
        ('{\n"metadata": {},\n"nodes": {"model.a', "line 3: the manifest is cut short"),
        ('{"nodes": {"model.shop.a": 3}}', "node model.shop.a is not a JSON object"),
        ("\n".join(map(json.dumps, [node("a", "b"), node("b", "a")])), "cycle: model.shop.a -> model.shop.b -> "),
        (json.dumps(node("a", "a")), "cycle"),
    ],
)
def test_unusable_input_names_the_place_and_the_fix(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_no_nodes_a_missing_file_and_a_folder_exit_3(shaper, tmp_path):
    write_manifest(tmp_path / "manifest.json", [node("a", enabled=False)])
    (tmp_path / "blank").touch()
    for name, message in {
        "manifest.json": "no nodes",
        "blank": "no nodes",
        "gone": "not exist",
        ".": "cannot be read",
    }.items():
        run = shaper("analyze", name)
        assert (run.code, run.out) == (3, "")
        assert name in run.err and message in run.err


def test_standard_input(tmp_path):
    command = [sys.executable, "-m", "cosmos_shaper", "analyze", "-", "--format", "json"]
    report = json.loads(subprocess.check_output(command, input=CLEAN.encode(), cwd=tmp_path))
    assert report["before"] == {"tasks": 3, "edges": 2}


def test_a_layer_file_in_which_dbt_selected_nothing_is_an_empty_layer(shaper, tmp_path):
    (tmp_path / "silver.jsonl").write_text("09:14:02  No nodes selected!\n")
    run = shaper("analyze", write_ls(tmp_path / "bronze.jsonl", NODES), "silver.jsonl", "--format=json")
    assert [each["groups"] for each in run.findings("empty-layer")] == [["silver"]]


def test_the_sample_manifest_and_ls_file_agree(shaper):
    reports = [shaper("analyze", SAMPLES / name, "--format=json").json for name in ("manifest.json", "ls.jsonl")]
    apart = {"comparison": None, "next": None}  # Cosmos loads them at other speeds, and the command names the file
    assert reports[0] | apart == reports[1] | apart
    assert [group["nodes"] for group in reports[0]["groups"]] == [3, 6, 3]


@needs_shared
@pytest.mark.parametrize(
    ("name", "models"), {"1.3": 5, "1.5": 34, "1.6-versioned": 7, "1.7": 35, "1.12": 13, "2.0-beta": 38}.items()
)
def test_manifests_of_each_dbt_version(shaper, name, models):
    path = SHARED / "manifests" / f"dbt-{name}.json"
    assert sum(each.kind == "model" for each in read_inputs([str(path)]).nodes.values()) == models
    assert shaper("shape", path, "--out", "a.plan").code == 0


@needs_shared
@pytest.mark.parametrize("name", ["clean", "log-noise", "log-format-json", "powershell"])
def test_shared_inputs_that_read_as_clean(shaper, name):
    run = shaper("shape", SHARED / "inputs" / f"{name}.jsonl", *LAYER_FLAGS, "--out=a.plan", "--format=json")
    assert run.json["before"] == run.json["after"] == {"tasks": 5, "edges": 4}
    (finding,) = run.json["findings"]
    assert "--output-keys" in finding["message"] and "--select fqn:" in finding["message"]


@needs_shared
@pytest.mark.parametrize(
    ("name", "message"),
    {
        "names-only.txt": "dbt ls --output json",
        "dbt-failed.txt": "profile named 'shop'",
        "no-depends-on.jsonl": "'depends_on'",
    }.items(),
)
def test_shared_inputs_that_are_refused(shaper, name, message):
    run = shaper("analyze", SHARED / "inputs" / name)
    assert run.code == 3 and message in run.err


@needs_shared
def test_shared_awkward_nodes(shaper):
    run = shaper("analyze", SHARED / "inputs" / "awkward-nodes.jsonl", *LAYER_FLAGS, "--format=json")
    names = {each["code"]: [key.split(".")[2][:15] for key in each["nodes"]] for each in run.json["findings"]}
    assert names == {
        "backward-edge": ["targets", "revenue", "helper"],
        "node-in-no-layer": ["helper"],
        "early-test": ["accepted_values", "stores", "revenue"],
    }
