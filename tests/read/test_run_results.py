import json
from itertools import permutations

import pytest

from cosmos_shaper.errors import InputError
from cosmos_shaper.read.run_results import read_run_results, run_results_files


@pytest.mark.parametrize(
    ("attempts", "seconds"),
    [
        ([("success", 1), ("success", 9), ("success", 4)], {"a": 4}),
        ([("error", 90), ("error", 80), ("success", 7)], {"a": 7}),
        ([("fail", 5), ("error", 60)], {"a": 5}),
        ([("error", 2), ("skipped", 0), ("error", 3)], {"a": 3}),
        ([("skipped", 0)], {}),
    ],
)
def test_a_node_in_several_files_whatever_their_order(tmp_path, attempts, seconds):
    for number, (status, time) in enumerate(attempts):
        results = [{"unique_id": "a", "status": status, "execution_time": time}]
        (tmp_path / f"run_results_{number}.json").write_text(json.dumps({"results": results}))
    files = run_results_files([str(tmp_path), f"{tmp_path}/./run_results_0.json"])
    assert len(files) == len(attempts)
    assert all(read_run_results(order).seconds == seconds for order in permutations(files))


def test_a_folder_without_any(tmp_path):
    with pytest.raises(InputError, match="is a folder with no run_results"):
        run_results_files([str(tmp_path)])
