import json

import pytest

from cosmos_shaper.estimate.run_cost import run_cost
from cosmos_shaper.estimate.run_time import Run, timings_of
from cosmos_shaper.model.settings import RunSettings
from cosmos_shaper.model.specs import Rendering
from tests.support.projects import check, node, random_nodes, wide, write_manifest
from tests.support.shapes import analysis_of

WORKER, DBT, NODE = 3, 3 + 4.5 + 2.5, 0.045  # with a start of dbt of 2.5 s
SHOP = [
    node("bronze/a"),
    node("bronze/b", "a"),
    node("bronze/inline", materialized="ephemeral"),
    check("bronze/unique_a", "a"),
    check("bronze/not_null_a", "a"),
    node("silver/c", "b"),
]


def cost_of(nodes, rendering=Rendering(), seconds=None, slots=1, threads=4, **passes):  # noqa: B008
    analysis = analysis_of(nodes, rendering, **passes)
    project = analysis.project._replace(
        settings=analysis.project.settings._replace(run=RunSettings(slots, 2.5, threads))
    )
    results = {record["unique_id"]: seconds[record["name"]] for record in nodes} if seconds else None
    timings = timings_of(analysis.plain.shape, project, results, "test") if seconds else None
    return run_cost("", analysis.shaped.shape, project, timings)


@pytest.mark.parametrize(
    ("rendering", "passes", "worker_tasks", "dbt_starts", "nodes_run"),
    [
        (Rendering("none"), {}, 3, 3, 3),
        (Rendering("after_each"), {}, 4, 4, 5),
        (Rendering("build"), {}, 3, 3, 5),
        (Rendering("after_all"), {}, 5, 5, 5),
        (Rendering("after_each"), {"batch_size": 10}, 2, 2, 6),
        (Rendering("after_all"), {"batch_size": 10}, 4, 4, 6),
        (Rendering(execution_mode="watcher"), {}, 7, 3, 6),  # the empty gold has a producer too
    ],
)
def test_each_way_to_run(rendering, passes, worker_tasks, dbt_starts, nodes_run):
    """a (two tests) -> b, and an ephemeral, whose task is a no-op; then c"""
    cost = cost_of(SHOP, rendering, **passes)
    seconds = dbt_starts * DBT + (worker_tasks - dbt_starts) * WORKER + nodes_run * NODE
    assert (cost.worker_tasks, cost.dbt_starts) == (worker_tasks, dbt_starts)
    assert (cost.cpu_hours * 3600, cost.wall_seconds) == pytest.approx((seconds, seconds), abs=0.01)


def test_buffers_and_sources_without_freshness_start_nothing_but_a_source_s_test_does():
    sources = [node(f"bronze/raw.{name}", kind="source") for name in "xy"]
    nodes = [*wide(20, 20), *sources, check("bronze/unique_x", "source.shop.raw.x")]
    assert cost_of(nodes, Rendering(source_rendering_behavior="all"))[1:3] == (41, 41)


def test_watcher_s_producer_goes_first_and_its_sensors_share_the_other_slot():
    seconds = dict.fromkeys(["b0", "b1", "b2", "b3", "s0", "g0"], 40)
    cost = cost_of(wide(4, 1, 1), Rendering(execution_mode="watcher"), seconds, slots=2)
    assert cost.wall_seconds == 3 * (DBT + 40)


@pytest.mark.parametrize(("threads", "building"), [(1, 90), (2, 45), (8, 35)])
def test_a_batch_takes_its_threads_share_or_its_longest_chain(threads, building):
    """a (10) -> its test (5) -> b (20), beside c (25) and d (30)"""
    nodes = [node("bronze/a"), check("bronze/t", "a"), node("bronze/b", "a"), node("bronze/c"), node("bronze/d")]
    cost = cost_of(nodes, seconds={"a": 10, "t": 5, "b": 20, "c": 25, "d": 30}, threads=threads, batch_size=10)
    assert cost.wall_seconds == DBT + building
    assert cost.cpu_hours * 3600 == pytest.approx(DBT + 5 * NODE, abs=0.01)


def test_the_critical_path_through_a_batch_counts_its_threads():
    analysis = analysis_of(wide(8), batch_size=10)
    timings = timings_of(analysis.plain.shape, analysis.project, {"model.shop.b0": 10}, "test")
    assert [length for _, length in Run(analysis.shaped.shape, timings).critical_path()] == [20]


@pytest.mark.parametrize("seed", range(12))
def test_slots_share_the_cpu_and_batches_start_dbt_once_each(seed):
    nodes = random_nodes(seed)
    rendering = Rendering(("after_each", "build", "none", "after_all")[seed % 4])
    for passes in ({}, {"batch_size": 8}):
        one, many = (cost_of(nodes, rendering, slots=slots, **passes) for slots in (1, 5))
        assert one[:4] == many[:4]
        assert one.wall_seconds == pytest.approx(one.cpu_hours * 3600, abs=0.02)
        assert one.wall_seconds / 5 <= many.wall_seconds <= one.wall_seconds
    units = analysis_of(nodes, rendering, batch_size=8).shaped.shape.units.values()
    assert one.dbt_starts == sum(len(unit.tasks) for unit in units if unit.kind != "buffer")
    assert one.cpu_hours < cost_of(nodes, rendering).cpu_hours


def test_analyze_shows_before_and_after_and_says_where_the_start_is_from(shaper, tmp_path):
    manifest = write_manifest(tmp_path / "manifest.json", wide(300, 200))
    fitted = shaper("analyze", manifest, "--batch-size=1000", "--format=json").json["run_cost"]
    assert (fitted["dbt_start_seconds"], fitted["dbt_start_from"]) == (3.62, "fitted")
    assert [(run["dbt_starts"], run["wall_seconds"]) for run in fitted["runs"]] == [(500, None), (2, None)]
    assert "Estimate" in (words := shaper("analyze", manifest).words)
    assert "3.6 s, fitted" in words
    (tmp_path / "cosmos-shaper.toml").write_text("dbt_start_seconds = 12.5\nslots = 100")
    assert shaper("analyze", manifest, "--format=json").json["run_cost"]["runs"] == [
        {
            "name": "plain >>",
            "worker_tasks": 500,
            "dbt_starts": 500,
            "cpu_hours": 2.784028,
            "wall_seconds": pytest.approx(100.225, abs=0.01),
        }
    ]
    assert "0.00 s, as you measured" in shaper("analyze", manifest, "--dbt-start-seconds=0").words
    assert shaper("shape", manifest, "--out=a.plan").code == 0
    (tmp_path / "cosmos-shaper.toml").unlink()
    assert shaper("check", manifest, "--plan=a.plan").code == 0


@pytest.mark.parametrize(
    "flag", ["--slots=1.5", "--slots=", "--dbt-threads=0", "--dbt-start-seconds=-1", "--dbt-start-seconds=nan"]
)
def test_a_bad_value_is_refused_by_its_flag(shaper, tmp_path, flag):
    run = shaper("analyze", write_manifest(tmp_path / "manifest.json", wide(1)), flag)
    assert (run.code, flag.partition("=")[0] in run.err) == (2, True)


def test_several_run_results(shaper, tmp_path):
    manifest = write_manifest(tmp_path / "manifest.json", wide(1, 1))
    for folder, name, seconds in [("bronze", "b0", 100), ("silver", "s0", 20)]:
        (tmp_path / "runs" / folder).mkdir(parents=True)
        results = {"results": [{"unique_id": f"model.shop.{name}", "execution_time": seconds}]}
        (tmp_path / "runs" / folder / "run_results.json").write_text(json.dumps(results))
    files = [f"--run-results=runs/{folder}/run_results.json" for folder in ("bronze", "silver")]
    for flags, seconds, untimed in [(files, 120, 0), (["--run-results=runs"], 120, 0), (files[1:], 40, 1)]:
        cost = shaper("analyze", manifest, *flags, "--slots=2", "--dbt-start-seconds=2.5", "--format=json").json[
            "run_cost"
        ]
        assert (cost["runs"][0]["wall_seconds"], cost["untimed_nodes"]) == (2 * DBT + seconds, untimed)
    assert shaper("analyze", manifest, "--run-results=runs", "--output=runs/silver/run_results.json").code == 2
    damaged = shaper("analyze", manifest, *files, "--run-results=manifest.json")
    assert (damaged.code, "manifest.json has no 'results'" in damaged.words) == (3, True)
