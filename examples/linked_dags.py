"""One project as the DAGs that [[dags]] names in cosmos-shaper.toml. CI wrote their plan with:

cosmos-shaper shape target/manifest.json --out linked.plan
"""

import os
from datetime import datetime
from pathlib import Path

from airflow import DAG
from cosmos import ProfileConfig, ProjectConfig

from cosmos_shaper import DbtLayers, planned_dags

PROJECT = Path(os.environ["DBT_PROJECT_DIR"])
PLAN = PROJECT / "linked.plan"

for planned in planned_dags(PLAN, dag_id_prefix=os.environ.get("DAG_PREFIX", "")):
    with DAG(planned.dag_id, schedule=planned.schedule, start_date=datetime(2025, 1, 1), catchup=False):
        DbtLayers(
            PLAN,
            project_config=ProjectConfig(PROJECT, manifest_path=PROJECT / "target" / "manifest.json"),
            profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath=PROJECT / "profiles.yml"),
            wait_args={"timeout": 3 * 3600},
            slice_workers=True,
        )
