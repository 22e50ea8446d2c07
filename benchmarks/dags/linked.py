"""The linked DAGs of a plan (PLAN), for a project (PROJECT)."""

import os
from datetime import datetime
from pathlib import Path

from airflow import DAG
from cosmos import ProfileConfig, ProjectConfig

from cosmos_shaper import DbtLayers, planned_dags

PLAN = os.environ["PLAN"]
PROJECT = ProjectConfig(os.environ["PROJECT"])
PROFILE = ProfileConfig("shop", "dev", profiles_yml_filepath=Path(os.environ["PROFILES"]))

for planned in planned_dags(PLAN):
    with DAG(planned.dag_id, schedule=planned.schedule, start_date=datetime(2025, 1, 1)) as dag:
        DbtLayers(PLAN, project_config=PROJECT, profile_config=PROFILE, slice_workers=True)
    globals()[planned.dag_id] = dag
del dag
