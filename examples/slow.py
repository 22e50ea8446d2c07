"""Plain Cosmos layers chained with >>, from which docs/tutorial.md starts. Its place is the dbt project's dags/."""

from datetime import datetime
from pathlib import Path

from airflow import DAG
from cosmos import DbtTaskGroup, ProfileConfig, ProjectConfig, RenderConfig

PROJECT = Path(__file__).parent.parent
project_config = ProjectConfig(PROJECT, manifest_path=PROJECT / "manifest.json")
profile_config = ProfileConfig("shop", "dev", profiles_yml_filepath=PROJECT / "profiles.yml")


def layer(name):
    return DbtTaskGroup(
        group_id=name,
        project_config=project_config,
        profile_config=profile_config,
        render_config=RenderConfig(select=[f"path:models/{name}"]),
    )


with DAG("warehouse", start_date=datetime(2025, 1, 1), schedule="@daily") as dag:
    layer("bronze") >> layer("silver") >> layer("gold")
