import pytest

from tests.support.projects import SAMPLES, layer_files, wide, write_manifest, write_project

CONFIG = """
test-behavior = "NONE"

[[layers]]
name = "first"
select = "tag:bronze"
test_behavior = "after_each"

[[layers]]
name = "rest"
select = ["tag:silver", "tag:gold"]
exclude = "g1"
"""


@pytest.fixture
def manifest(tmp_path):
    return write_manifest(tmp_path / "manifest.json", wide(2, 2, 2, tested=True))


def tasks(run):
    return {group["name"]: group["tasks"] for group in run.json["groups"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_own_file(shaper, tmp_path, manifest, encoding):
    (tmp_path / "cosmos-shaper.toml").write_text(CONFIG, encoding, newline="\r\n")
    run = shaper("analyze", manifest, "--format=json")
    assert tasks(run) == {"first": 3, "rest": 3}
    assert run.json["layers_from"] == "from cosmos-shaper.toml"


def test_pyproject_and_flags_over_it(shaper, tmp_path, manifest):
    (tmp_path / "pyproject.toml").write_text("[tool.cosmos-shaper]" + CONFIG.replace("[[", "[[tool.cosmos-shaper."))
    assert tasks(shaper("analyze", manifest, "--format=json")) == {"first": 3, "rest": 3}
    assert tasks(shaper("analyze", manifest, "--format=json", "--test-behavior=after-all")) == {"first": 3, "rest": 4}
    assert tasks(shaper("analyze", manifest, "--format=json", "--layer=all=fqn:*", "--exclude=b0")) == {"all": 5}


def test_a_named_selector(shaper):
    run = shaper("analyze", SAMPLES / "manifest.json", "--layer=orders=selector:orders_chain", "--format=json")
    assert run.json["groups"][0]["nodes"] == 3


def test_every_error_comes_at_once(shaper, tmp_path, manifest):
    (tmp_path / "cosmos-shaper.toml").write_text(
        """
        test_behaviour = "build"
        airflow = 2.10
        cosmos = "1.8.2"
        source_pruning = true
        group_nodes_by_folder = true
        layers = [
          {name = "a b", select = "state:modified", execution_mode = "airflow_async"},
          {name = "gold", select = 3, after = ["silvr"]},
          {name = "silver", select = "tag:silver", after = "loop"},
          {name = "loop", select = "tag:x"},
          {select = "tag:y"},
        ]
        """
    )
    run = shaper("analyze", manifest, "--seed-rendering-behavior=never")
    assert run.code == 2
    for part in (
        "Did you mean 'test_behavior'",
        "version in quotes",
        "source_pruning can be predicted from Cosmos 1.11",
        "group_nodes_by_folder gives",
        "a group id may have",
        "'state' is not supported",
        "airflow_async adds tasks",
        "layer 'gold': select: Expected",
        "Did you mean 'silver'",
        "wait for each other",
        "layer 5 has no 'name'",
        "--seed-rendering-behavior: 'never' is not one of",
    ):
        assert part in run.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--layer=bronze"], "NAME=SELECTOR"),
        (["--layer=a=b0", "--layer=a=b1"], "defined twice"),
        (["--layer=a=selector:nightly"], "holds selectors"),
        (["--config=gone.toml"], "does not exist"),
        (["--config=manifest.json"], "not valid TOML"),
        (["--airflow=1.10"], "oldest"),
        (["--execution-mode=watcher", "--test-behavior=build"], "Cosmos rejects"),
        (["--format=yaml"], "is not one of"),
        (["--output=manifest.json"], "would overwrite"),
        (["manifest.json"], "must be the only input"),
        (["--no-such-flag"], "--no-such-flag"),
    ],
)
def test_bad_usage_exits_2(shaper, manifest, flags, message):
    run = shaper("analyze", manifest, *flags)
    assert run.code == 2 and message in run.err


def test_layer_files_take_no_selectors(shaper, tmp_path):
    files = layer_files(write_project(tmp_path, wide(1, 1, 1)))
    assert "each file is a layer" in shaper("analyze", *files, "--layer=a=b0").err
