import gc
import json
import os
import shutil
import sys
import tempfile
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from cosmos_shaper.cli.app import main

pytest.register_assert_rewrite("tests.support")

# Airflow reads these when it is imported, which no test does before this file has run.
HOME = tempfile.mkdtemp(prefix="cosmos-shaper-tests-")
os.environ.update(
    AIRFLOW_HOME=HOME,
    AIRFLOW__CORE__LOAD_EXAMPLES="False",
    AIRFLOW__COSMOS__CACHE_DIR=os.path.join(HOME, "cosmos"),
    AIRFLOW__COSMOS__ENABLE_TELEMETRY="False",
    AIRFLOW__LOGGING__LOGGING_LEVEL="ERROR",
    DBT_SEND_ANONYMOUS_USAGE_STATS="false",
    COLUMNS="80",
)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out)

    @property
    def words(self):
        """All that was printed, however it was wrapped."""
        return " ".join((self.out + self.err).split())

    def findings(self, code):
        return [finding for finding in self.json["findings"] if finding["code"] == code]


@pytest.fixture
def shaper(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["cosmos-shaper", *map(str, arguments)])
        try:
            with pytest.raises(SystemExit) as stop:
                main()
        finally:
            gc.enable()
        return Run(stop.value.code, *capsys.readouterr())

    return run
