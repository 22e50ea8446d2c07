"""A layered Cosmos DAG in which one import was changed."""

import os
from datetime import datetime
from pathlib import Path

from airflow import DAG
from cosmos import ProfileConfig, ProjectConfig, RenderConfig

from cosmos_shaper import DbtTaskGroup  # was: from cosmos

PROJECT = Path(os.environ["DBT_PROJECT_DIR"])


def layer(name):
    return DbtTaskGroup(
        group_id=name,
        project_config=ProjectConfig(PROJECT, manifest_path=PROJECT / "target" / "manifest.json"),
        profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath=PROJECT / "profiles.yml"),
        render_config=RenderConfig(select=[f"path:models/{name}"]),
    )


with DAG("warehouse", start_date=datetime(2025, 1, 1), schedule="@daily") as dag:
    layer("bronze") >> layer("silver") >> layer("gold")
