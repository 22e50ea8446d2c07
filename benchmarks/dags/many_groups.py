"""gitlab (PROJECT) as 72 groups on one manifest, from Cosmos or from us (PACKAGE): a group a source, then one more."""

import json
import os
from datetime import datetime
from importlib import import_module
from pathlib import Path

from airflow import DAG
from cosmos import LoadMode, ProfileConfig, ProjectConfig, RenderConfig

DbtTaskGroup = import_module(os.environ["PACKAGE"]).DbtTaskGroup
PROJECT = Path(os.environ["PROJECT"])
PROFILE = ProfileConfig("shop", "dev", profiles_yml_filepath=Path(os.environ["PROFILES"]))


def folder_group(name, path):
    selection = RenderConfig(load_method=LoadMode.DBT_MANIFEST, select=[f"path:{path}"])
    project = ProjectConfig(PROJECT, manifest_path=PROJECT / "manifest.json")
    return DbtTaskGroup(name, project_config=project, profile_config=PROFILE, render_config=selection)


paths = (Path(json.loads(line)["original_file_path"]) for line in (PROJECT / "sources.jsonl").read_text().splitlines())
folders = {Path(*path.parts[:3]) for path in paths if path.is_relative_to("models/sources") and len(path.parts) > 3}

with DAG("many_groups", start_date=datetime(2025, 1, 1), schedule=None) as dag:
    sources = [folder_group(f"from_{folder.name}", folder) for folder in sorted(folders)]
    sources >> folder_group("prep", "models/common_prep")
