import pytest

from cosmos_shaper.estimate.run_time import Run, timings_of
from tests.support.projects import node
from tests.support.shapes import analysis_of


@pytest.mark.parametrize(
    ("wiring", "path", "on_one_slot", "on_two"), [("barrier", 18, 20, 18), ("lineage", 10, 20, 10)]
)
def test_the_critical_path_and_the_simulated_run(wiring, path, on_one_slot, on_two):
    """slow (9) -> a (1), and quick (1) -> b (9)"""
    nodes = [node("bronze/slow"), node("bronze/quick"), node("silver/a", "slow"), node("silver/b", "quick")]
    analysis = analysis_of(nodes, wiring=wiring)
    results = {f"model.shop.{name}": seconds for name, seconds in {"slow": 9, "a": 1, "quick": 1, "b": 9}.items()}
    run = Run(analysis.shaped.shape, timings_of(analysis.plain.shape, analysis.project, results, "test"))
    assert sum(length for _, length in run.critical_path()) == path
    assert [run.simulate(slots) for slots in (1, 2, 50)] == [on_one_slot, on_two, path]
