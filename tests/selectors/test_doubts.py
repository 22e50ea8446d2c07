"""Where the input cannot tell what dbt selects, the refusal or a note says why."""

import json
import shlex
from hashlib import md5

import pytest

from cosmos_shaper.read.nodes import LS_COMMAND, OUTPUT_KEYS
from tests.support.projects import ROOT, node, write_ls, write_manifest

NODES = [
    *(node(f"staging/{name}") for name in ("orders", "people", "stock")),
    node("marts/revenue", "orders"),
    node("marts/partial", "unlisted"),
    node("base/invoices", package="billing"),
]


@pytest.mark.parametrize(
    ("selector", "dropped", "message"),
    [
        ("path:models/marts/marts.yml", None, "the key 'patch_path'"),
        ("path:models/marts/rev*", None, "the key 'patch_path'"),
        ("config.materialized:table", "config", "the key 'config'"),
        ("tag:marts", "tags", "the key 'tags'"),
        ("access:public", None, "the key 'access'"),
        ("path:models/base", None, "only packages have that path"),
        ("package:this", None, "the root project's name"),
        ("+resource_type:analysis", None, "may be an analysis"),
        ("+partial", None, "through model.shop.unlisted"),
        ("orders+", None, "through model.shop.unlisted"),
    ],
)
def test_refusals(shaper, tmp_path, selector, dropped, message):
    path = write_ls(tmp_path / "ls", [{key: record[key] for key in record if key != dropped} for record in NODES])
    run = shaper("analyze", path, f"--layer=a={selector}")
    assert run.code == 2 and message in run.words


@pytest.mark.parametrize(
    ("selector", "nodes"),
    [
        ("+revenue", 2),
        ("1+partial", 1),
        ("orders+1", 2),
        ("path:models/base,tag:marts orders", 1),
        ("models/marts/*", 2),
    ],
)
def test_a_doubt_that_cannot_change_the_answer_is_no_reason_to_refuse(shaper, tmp_path, selector, nodes):
    run = shaper("analyze", write_ls(tmp_path / "ls", NODES), f"--layer=a={selector}", "--format=json")
    assert run.json["groups"][0]["nodes"] == nodes


def test_the_project_beside_an_ls_file_settles_what_would_be_a_note(shaper, tmp_path):
    arguments = (
        "analyze",
        write_ls(tmp_path / "ls", [*NODES[:4], NODES[5]]),
        "--layer=a=@models/marts",
        "--format=json",
    )
    notes = " ".join(shaper(*arguments).json["notes"])
    assert "paths were looked up in shop" in notes and "lists no analyses" in notes
    (tmp_path / "dbt_project.yml").write_text("name: shop\n")
    assert "looked up" not in " ".join(shaper(*arguments).json["notes"])
    (tmp_path / "analyses").mkdir()
    (tmp_path / "analyses" / "study.sql").touch()
    assert "may lead through an analysis" in shaper(*arguments).words


def test_an_old_manifest_names_its_project_by_a_hash(shaper, tmp_path):
    path = write_manifest(tmp_path / "manifest.json", NODES)
    path.write_text(
        json.dumps({**json.loads(path.read_text()), "metadata": {"project_id": md5(b"billing").hexdigest()}})
    )
    run = shaper("analyze", path, "--layer=a=path:models/base path:models/marts", "--format=json")
    assert run.json["groups"][0]["nodes"] == 1


def test_the_advised_keys_are_one_argument():
    assert shlex.split(LS_COMMAND)[-2:] == ["--output-keys", OUTPUT_KEYS]
    assert LS_COMMAND in (ROOT / "docs" / "command-line.md").read_text()
