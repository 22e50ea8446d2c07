import json
import shutil

import pytest

from tests.dagfile.init.forms import HEAD, HELPER
from tests.support.dags import EmptyOperator
from tests.support.projects import LAYERS, SAMPLES


@pytest.fixture(scope="session")
def head():
    return HEAD.replace("OPERATORS", EmptyOperator.__module__.rpartition(".")[0])


@pytest.fixture(scope="session")
def dags_folder():
    """Makes a folder with the sample project, its ls file for each layer, and a helper module."""

    def make(parent):
        project = shutil.copytree(SAMPLES / "shop", parent / "dags" / "shop", ignore=shutil.ignore_patterns("target"))
        (project / "target").mkdir()
        shutil.copy(SAMPLES / "manifest.json", project / "target")
        lines = [line for line in (SAMPLES / "ls.jsonl").read_text().splitlines(keepends=True) if line[:1] == "{"]
        for name in LAYERS:
            own = (line for line in lines if json.loads(line)["original_file_path"].startswith(f"models/{name}/"))
            (project / f"ls_{name}.json").write_text("".join(own))
        (parent / "dags" / "team.py").write_text(HELPER)
        return parent / "dags"

    return make
