"""[[dags]], as the command line shows it. What Airflow then loads is tested with the runtime."""

from collections import Counter

import pytest

from cosmos_shaper.plan.formats import open_plan
from cosmos_shaper.predict.precedence import steps_of
from tests.support.linked import BY_FOLDER, HOURLY, NIGHTLY, write_config
from tests.support.projects import LAYER_FLAGS, in_another_order, node, random_nodes, wide, write_manifest


@pytest.fixture
def run(shaper, tmp_path):
    def command(name, nodes, *dags, flags=()):
        write_config(tmp_path, *dags)
        return shaper(name, write_manifest(tmp_path / "manifest.json", nodes), *LAYER_FLAGS, "--format=json", *flags)

    return command


@pytest.mark.parametrize("seed", range(12))
def test_each_node_is_in_one_dag_and_nothing_waits_in_a_circle(run, tmp_path, seed):
    nodes, plan = random_nodes(seed, size=80, backward=0.15), tmp_path / "a.plan"
    flags = ["--out", plan, *[[], ["--wiring=lineage"], ["--batch-size=4", "--fix-order"]][seed % 3]]
    assert run("shape", nodes, *BY_FOLDER, flags=flags).code == 0
    shape, written = open_plan(plan).shape(), plan.read_bytes()
    _, steps = steps_of(shape)
    assert len(steps.order) == len(steps.children)
    layered = [each["unique_id"] for each in nodes if "unlayered" not in each["fqn"]]
    built = Counter(key for unit in shape.units.values() for key in unit.nodes)
    assert built == Counter(key for key in layered if not key.startswith(("test.", "source.")))
    pairs = Counter((unit.dag, unit.external_dag) for unit in shape.units.values() if unit.kind == "sensor")
    assert pairs.keys() <= {("web", "crm"), ("rest", "crm"), ("rest", "web")} and max(pairs.values()) <= 3
    assert run("check", nodes, *BY_FOLDER, flags=["--plan", plan]).findings("stale-plan") == []
    run("shape", in_another_order(nodes, seed), *BY_FOLDER, flags=flags)
    assert plan.read_bytes() == written


def test_a_new_schedule_makes_the_plan_stale(run):
    nodes = [node("bronze/fast/a"), *wide(1, 1, 1)]
    run("shape", nodes, HOURLY, NIGHTLY, flags=["--out=a.plan"])
    (stale,) = run("check", nodes, HOURLY, {**NIGHTLY, "schedule": "@daily"}, flags=["--plan=a.plan"]).findings(
        "stale-plan"
    )
    assert "other DAGs" in stale["message"]


def test_dags_that_wait_for_each_other_are_refused_until_one_does_not(run):
    """a (hourly) -> b (nightly) -> c (hourly)"""
    nodes = [node("bronze/fast/a"), node("silver/b", "a"), node("gold/fast/c", "b")]
    refused = run("shape", nodes, HOURLY, NIGHTLY, flags=["--out=a.plan"])
    assert refused.code == 2
    assert "hourly waits for nightly (c reads b); nightly waits for hourly (b reads a)" in refused.words
    assert 'give hourly no_wait = ["nightly"]' in refused.words
    dags = run("analyze", nodes, {**HOURLY, "no_wait": ["nightly"]}, NIGHTLY).json["dags"]
    assert [dag["waits_for"] for dag in dags] == [[], ["hourly"]]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"schedule": "every hour"}, "is not five cron fields"),
        ({"schedule": "0 0 30 2 *"}, "is not five cron fields that come due"),
        ({"id": "nightly"}, "the id is used twice"),
        ({"id": "an hour"}, "an id may have"),
        ({"no_wait": ["nightlie"]}, "Did you mean 'nightly'"),
        ({"timezone": "Europe/Berlim"}, "Did you mean 'Europe/Berlin'"),
        ({"selct": ["a"]}, "Did you mean 'select'"),
    ],
)
def test_mistakes_in_the_config(run, change, words):
    refused = run("analyze", wide(1, 1, 1), {**HOURLY, **change}, NIGHTLY)
    assert refused.code == 2 and words in refused.words


def shares(run, tmp_path, nodes, *flags):
    """The nodes that each sensor waits for, by the first letters of their tasks."""
    assert run("shape", nodes, HOURLY, NIGHTLY, flags=["--out=a.plan", *flags]).code == 0
    sensors = (unit for unit in open_plan(tmp_path / "a.plan").shape().units.values() if unit.kind == "sensor")
    return sorted("".join(task.partition(".")[2][0] for task in sensor.external_tasks) for sensor in sensors)


def test_sensors_are_shared_by_those_who_would_wait_anyway(run, tmp_path):
    """a -> p -> q -> r, and r also reads b and c, which p reads too; d -> s; e -> t"""
    nodes = [node(f"bronze/fast/{name}") for name in "abcde"]
    nodes += [node("silver/p", *"abc"), node("silver/q", "p", "b"), node("gold/r", "q", "c")]
    nodes += [node("silver/s", "d"), node("silver/t", "e")]
    assert shares(run, tmp_path, nodes, "--wiring=lineage") == ["abc", "d", "e"]


def test_where_sensors_are_too_few_the_fewest_wait_for_more_than_they_need(run, tmp_path):
    """Each of a to d has a reader. Those of a and c have three more behind them."""
    nodes = [node(f"bronze/fast/{name}") for name in "abcd"]
    nodes += [node(f"silver/from_{name}", name) for name in "abcd"]
    nodes += [node(f"gold/{name}{number}", f"from_{name}") for name in "ac" for number in range(3)]
    assert shares(run, tmp_path, nodes, "--wiring=lineage") == ["a", "bd", "c"]
