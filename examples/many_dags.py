"""One Airflow DAG for each tenant, where making a DAG costs a database query.

The scheduler makes them all. A worker makes only the one that it runs, so it sends two queries, not one a tenant.
"""

import os
import sqlite3
from datetime import datetime
from pathlib import Path

from cosmos import ProfileConfig, ProjectConfig, RenderConfig

from cosmos_shaper import DbtDag, needed_dags

PROJECT = Path(os.environ["DBT_PROJECT_DIR"])
database = sqlite3.connect(os.environ["TENANTS_DATABASE"])
tenants = [name for (name,) in database.execute("select name from tenants")]

for tenant in needed_dags(tenants, key=lambda name: f"dbt_{name}"):
    tags = [tag for (tag,) in database.execute("select tag from subscriptions where tenant = ?", [tenant])]
    globals()[f"dbt_{tenant}"] = DbtDag(
        dag_id=f"dbt_{tenant}",
        start_date=datetime(2025, 1, 1),
        schedule="@daily",
        project_config=ProjectConfig(PROJECT, manifest_path=PROJECT / "target" / "manifest.json"),
        profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath=PROJECT / "profiles.yml"),
        render_config=RenderConfig(select=[f"tag:{tag}" for tag in tags]),
        operator_args={"vars": {"tenant": tenant}},
        slice_workers=True,
    )
database.close()
