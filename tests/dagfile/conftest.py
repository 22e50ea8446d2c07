from textwrap import dedent

import pytest

from tests.support.dags import EmptyOperator
from tests.support.projects import SAMPLES, node, wide, write_project

HEAD = """\
import os
from datetime import datetime
from pathlib import Path

from airflow import DAG
from cosmos import DbtTaskGroup, ProfileConfig, ProjectConfig, RenderConfig
from {operators}.python import BranchPythonOperator, PythonOperator

PROJECT = Path(__file__).parent / "shop"
START = datetime(2025, 1, 1)


def layer(name, group_id=None, **more):
    return DbtTaskGroup(
        group_id=group_id or name,
        project_config=ProjectConfig(PROJECT, manifest_path=PROJECT / "manifest.json"),
        profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath={profiles!r}),
        render_config=RenderConfig(select=[f"path:models/{{name}}"]),
        **more,
    )


"""


@pytest.fixture
def dag_file(tmp_path):
    """Writes a DAG file that has `layer(name)`, beside a project of 40, 30 and 3 models with one backward edge."""

    def write(body, name="dag.py", *, edit=str):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_project(path.parent, [*wide(39, 30, 3, tested=True), node("bronze/early", "s0")])
        operators = EmptyOperator.__module__.rpartition(".")[0]
        head = HEAD.format(operators=operators, profiles=str(SAMPLES / "shop" / "profiles.yml"))
        path.write_text(edit(head + dedent(body).lstrip("\n")))
        return path

    return write
