import re

import pytest

from cosmos_shaper.findings.running import waiting_pairs
from cosmos_shaper.predict.precedence import unordered
from tests.support.projects import LAYER_FLAGS, REAL, needs_shared, random_nodes, real_arguments, wide, write_manifest
from tests.support.shapes import analysis_of


@pytest.fixture
def advice(shaper, tmp_path):
    def message(code, nodes, *flags):
        run = shaper(
            "analyze", write_manifest(tmp_path / "manifest.json", nodes), *LAYER_FLAGS, *flags, "--format=json"
        )
        return "".join(finding["message"] for finding in run.findings(code))

    return message


def test_costly_starts_says_how_much_and_which_size(advice):
    """Each start is 10 s. bronze's 400 models fill 4 slots at 100; 1.3 times the least is 5 + 3 + 1 batches."""
    assert advice("costly-starts", wide(400, 200, 10), "--slots=4", "--dbt-start-seconds=2.5") == (
        "The DAG starts 610 tasks and dbt 610 times in a run, at an estimated 1.7 h of CPU. One start of dbt is 2.5 s "
        "of that (as you measured). `shape --batch-size 100` makes about 9 batches and saves about 1.7 h a run (99%). "
        "That size is for 4 slots."
    )


@pytest.mark.parametrize(
    ("flags", "size"),
    [
        ([], 20),
        (["--slots=1"], 200),
        (["--slots=64"], 5),
        (["--slots=32"], 10),
        (["--slots=32", "--wiring=lineage"], 20),
    ],
)
def test_the_size_fills_the_slots(advice, flags, size):
    assert f"--batch-size {size}`" in advice("costly-starts", wide(400, 240, 10), *flags)


def test_costly_starts_only_where_batches_save_much(advice):
    nodes = wide(700, 200, 10)
    assert not advice("costly-starts", wide(100, 50, 10))
    assert advice("costly-starts", wide(100, 50, 10), "--dbt-start-seconds=60")
    assert not advice("costly-starts", nodes, "--batch-size=20")
    assert not advice("costly-starts", nodes, "--batch-size=20", "--alone=tag:bronze")
    assert "--batch-size 20`" in advice("costly-starts", nodes, "--batch-size=2")
    watcher = advice("costly-starts", nodes, "--execution-mode=watcher", "--slots=4")
    assert "starts 913 tasks and dbt 3 times" in watcher
    assert "in an execution mode other than WATCHER" in watcher


@needs_shared
@pytest.mark.parametrize("name", REAL)
def test_the_promised_saving_is_what_analyze_then_shows(shaper, name):
    (finding,) = shaper("analyze", *real_arguments(name), "--format=json").findings("costly-starts")
    size, hours = re.search(r"--batch-size (\d+)`.* saves about ([\d.]+) h", finding["message"]).groups()
    run = shaper("analyze", *real_arguments(name), f"--batch-size={size}", "--format=json")
    before, after = run.json["run_cost"]["runs"]
    assert before["cpu_hours"] - after["cpu_hours"] == pytest.approx(float(hours), rel=0.1)
    assert not run.findings("costly-starts")


def test_slow_scheduler_names_the_remedies_that_are_left(advice):
    assert not advice("slow-scheduler", wide(1000, 999))
    message = advice("slow-scheduler", wide(1000, 1000))
    assert "2,000 tasks, and 1,000,000 pairs" in message
    assert all(remedy in message for remedy in ("--batch-size", "--wiring lineage", 'weight_rule="absolute"'))
    assert not advice("slow-scheduler", wide(1000, 1000), "--wiring=lineage")
    assert not advice("slow-scheduler", wide(1000, 1000), "--batch-size=50")
    assert advice("slow-scheduler", wide(5000), "--wiring=lineage").endswith("into smaller DAGs.")


@pytest.mark.parametrize("seed", range(8))
def test_waiting_pairs_against_asking_of_each_pair(seed):
    shape = analysis_of(random_nodes(seed), wiring=("barrier", "lineage")[seed % 2]).shaped.shape
    tasks = {key: len(unit.tasks) for key, unit in shape.units.items() if unit.kind != "buffer"}
    pairs = {(first, second) for first in tasks for second in tasks if first != second}
    between = sum(tasks[first] * tasks[second] for first, second in pairs - unordered(shape, pairs))
    assert waiting_pairs(shape) == between + sum(count == 2 for count in tasks.values())


def test_the_gate_has_advice_only_if_the_config_names_it(shaper, tmp_path):
    arguments = [write_manifest(tmp_path / "manifest.json", wide(500)), "--format=json"]
    assert shaper("analyze", *arguments).json["passed"]
    assert shaper("check", *arguments).json["findings"] == []
    (tmp_path / "cosmos-shaper.toml").write_text('[[waivers]]\ncode = "costly-starts"\nreason = "We want them."')
    report = shaper("check", *arguments).json
    assert (report["findings"], len(report["waived"])) == ([], 1)
    (tmp_path / "cosmos-shaper.toml").write_text('[severity]\ncostly-starts = "error"')
    assert shaper("check", *arguments, "--accept").code == 1


def test_a_project_with_advice_is_not_told_that_it_needs_nothing(shaper, tmp_path):
    run = shaper("analyze", write_manifest(tmp_path / "manifest.json", wide(500)))
    assert run.out.startswith("No buffer is needed")
