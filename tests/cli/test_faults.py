"""Whatever goes wrong, the old file or the new one is there, whole, and the error is clear."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from cosmos_shaper.plan.formats import open_plan
from tests.support.projects import ROOT, SAMPLES, node, wide, write_ls, write_manifest

SHAPER = [sys.executable, "-m", "cosmos_shaper"]
SOURCE = "from cosmos import DbtDag\n" + "# padding\n" * 2000
# The real command line, killed at the chosen step of writing its file. It finds no Airflow, which saves the wait.
KILLED = """
import os, sys
from cosmos_shaper.cli.app import main
from cosmos_shaper.dagfile import child

def no_airflow(*_, **__):
    raise child.NoAirflow

step, child.Child.load = sys.argv.pop(1), no_airflow
sys.addaudithook(lambda event, about: event == step and ".cosmos-shaper-" in str(about[0]) and os.kill(os.getpid(), 9))
main()
"""


@pytest.fixture(params=["shape", "rewrite"])
def writing(request, shaper, tmp_path):
    """A command's arguments, and the file that it is about to replace."""
    if request.param == "rewrite":
        (tmp_path / "dag.py").write_text(SOURCE)
        return ["rewrite", "dag.py", "--write"], tmp_path / "dag.py"
    shaper("shape", write_manifest(tmp_path / "manifest.json", wide(3, 3)), "--out=a.plan")
    write_manifest(tmp_path / "manifest.json", wide(50, 50))
    return ["shape", "manifest.json", "--out=a.plan"], tmp_path / "a.plan"


@pytest.mark.parametrize(
    ("step", "is_new"), [("open", False), ("os.chmod", False), ("os.rename", False), ("os.remove", True)]
)
def test_killed_part_way(writing, step, is_new):
    arguments, path = writing
    old = path.read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED, step, *arguments], capture_output=True).returncode == -9
    after_the_kill = path.read_bytes()
    subprocess.run([sys.executable, "-c", KILLED, "never", *arguments], check=True, capture_output=True)
    assert path.read_bytes() != old
    assert after_the_kill == (path.read_bytes() if is_new else old)


def test_a_target_that_cannot_take_the_new_file(writing):
    arguments, path = writing
    old, listed = path.read_bytes(), sorted(os.listdir())
    done = subprocess.run(
        [sys.executable, "-B", "-c", KILLED, "never", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "cannot be written" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert (path.read_bytes(), sorted(os.listdir())) == (old, listed)


def test_several_at_once(writing):
    arguments, path = writing
    command = [sys.executable, "-c", KILLED, "never", *arguments]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for _ in range(4)]
    seen = {path.read_bytes()}
    while any(process.poll() is None for process in processes):
        seen.add(path.read_bytes())
    assert {process.returncode for process in processes} in ({0}, {0, 3})  # a rewrite may find that another came first
    assert len(seen | {path.read_bytes()}) == 2
    assert not list(Path().glob(".cosmos-shaper-*"))


def capped(*arguments, megabytes=1500):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return subprocess.run([*SHAPER, *map(str, arguments)], preexec_fn=limit, capture_output=True, text=True)


EXTREMES = {
    "deep": lambda: [node("gold/m0"), *(node(f"bronze/m{n}", f"m{n - 1}") for n in range(1, 20_000))],
    "wide": lambda: [*wide(10_000), node("silver/all", *(f"b{n}" for n in range(10_000)))],
}


@pytest.mark.parametrize("name", EXTREMES)
@pytest.mark.parametrize("command", [["analyze", "--slots=8"], ["shape", "--out=a.plan"]], ids=lambda each: each[0])
def test_extreme_graphs(shaper, tmp_path, name, command):
    path = write_manifest(tmp_path / "manifest.json", EXTREMES[name]())
    done = capped(*command, path, "--wiring=lineage", "--max-group-size=500")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_500_layers(shaper, tmp_path, format):
    nodes = [node(f"l{n}/m{n}", f"m{n - 1}" if n % 50 else f"m{n + 1}x") for n in range(500)]
    path = write_manifest(tmp_path / "manifest.json", [*nodes, *(node(f"l{n}/m{n}x") for n in range(500))])
    done = capped("analyze", path, *(f"--layer=l{n}=tag:l{n}" for n in range(500)), "--fix-order", f"--format={format}")
    assert (done.returncode, done.stderr) == (0, "")


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(2**31)


def deep_config(depth):
    def write(path):
        write_ls(path, [node("bronze/a", meta="NESTED")])
        path.write_text(path.read_text().replace('"NESTED"', "[" * depth + "]" * depth))

    return write


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (huge_file, "limit of 1,024 MiB"),
        (lambda path: path.write_text(json.dumps({"nodes": dict.fromkeys(range(500_001))})), "limit of 500,000"),
        (deep_config(300), "limit of 250 levels"),
        (deep_config(100_000), "depth"),
    ],
)
def test_input_past_a_limit(shaper, tmp_path, write, message):
    write(tmp_path / "input.json")
    done = capped("shape", "input.json", "--out=a.plan", megabytes=600)
    assert (done.returncode, message in done.stderr) == (3, True), done.stderr


def test_too_many_layers(shaper):
    run = shaper("analyze", SAMPLES / "manifest.json", *(f"--layer=l{n}=tag:x" for n in range(2001)))
    assert (run.code, "the limit is 2,000" in run.err) == (2, True)


def test_python_s_numbers_reach_the_plan_as_dbt_wrote_them(shaper, tmp_path):
    nodes = [node("bronze/a", meta={"most": float("inf"), "least": float("-inf")}), node("silver/b", meta=float("nan"))]
    for path in (write_manifest(tmp_path / "manifest.json", nodes), write_ls(tmp_path / "ls.jsonl", nodes)):
        assert shaper("shape", path, "--out=a.plan").code == 0
        assert b'{"least":-Infinity,"most":Infinity}' in open_plan("a.plan").entries["bronze"][0].record_json


def test_text_before_a_manifest_is_named(shaper, tmp_path):
    (tmp_path / "manifest.json").write_bytes(b"Downloading...\n" + (SAMPLES / "manifest.json").read_bytes())
    assert "other text before the manifest" in shaper("analyze", "manifest.json").err


def test_the_first_config_and_baseline_formats_still_open(shaper):
    run = shaper("check", SAMPLES / "manifest.json", "--config", ROOT / "tests/fixtures/format-1.toml", "--format=json")
    assert run.code == 0
    assert {each["reason"] for each in run.json["waived"]} == {"Another DAG runs it.", "accepted in the baseline"}
