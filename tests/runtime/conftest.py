import pytest

from cosmos_shaper.runtime.compat import IS_AIRFLOW_2
from tests.support.dags import DEPLOYMENT


@pytest.fixture(scope="session", autouse=True)
def database():
    """Airflow 2 looks up each dataset alias while it serializes."""
    if IS_AIRFLOW_2:
        from airflow.utils import db

        db.initdb(load_connections=False)


@pytest.fixture
def plan_of(shaper, tmp_path):
    def shape(*arguments, name="warehouse.plan"):
        run = shaper("shape", *arguments, *DEPLOYMENT, "--out", tmp_path / name, "--format", "json")
        assert run.code == 0, run.err
        shape.report = run.json
        return tmp_path / name

    return shape
