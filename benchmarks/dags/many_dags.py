"""COUNT DAGs from one file, each with the gold layer of PROJECT. With one, it is a file that needs nothing of ours."""

import os
from datetime import datetime
from pathlib import Path

from cosmos import DbtDag, LoadMode, ProfileConfig, ProjectConfig, RenderConfig

PROJECT = Path(os.environ["PROJECT"])
tenants = [f"tenant_{number}" for number in range(int(os.environ["COUNT"]))]
if len(tenants) > 1:
    from cosmos_shaper import needed_dags

    tenants = needed_dags(tenants)

for tenant in tenants:
    globals()[tenant] = DbtDag(
        dag_id=tenant,
        start_date=datetime(2025, 1, 1),
        schedule=None,
        project_config=ProjectConfig(PROJECT),
        profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath=Path(os.environ["PROFILES"])),
        render_config=RenderConfig(load_method=LoadMode.DBT_LS_FILE, dbt_ls_path=PROJECT / "gold.jsonl"),
    )
