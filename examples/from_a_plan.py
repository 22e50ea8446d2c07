"""The same DAG from a plan, which CI wrote with:

cosmos-shaper shape target/manifest.json --out warehouse.plan
"""

import os
from datetime import datetime
from pathlib import Path

from airflow import DAG
from airflow.decorators import task
from cosmos import ProfileConfig, ProjectConfig

from cosmos_shaper import DbtLayers

PROJECT = Path(os.environ["DBT_PROJECT_DIR"])


@task
def ingest():
    print("Load the raw tables here.")


@task
def wait_for_prices():
    print("Only one model needs this.")


with DAG("warehouse", start_date=datetime(2025, 1, 1), schedule="@daily") as dag:
    dbt = DbtLayers(
        plan=PROJECT / "warehouse.plan",
        project_config=ProjectConfig(PROJECT, manifest_path=PROJECT / "target" / "manifest.json"),
        profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath=PROJECT / "profiles.yml"),
        overrides={"gold": {"operator_args": {"retries": 3}}},
        slice_workers=True,
    )
    ingest() >> dbt
    wait_for_prices() >> dbt.tasks_map["model.shop.prices.v2"]
