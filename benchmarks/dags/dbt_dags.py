"""A DbtDag for each layer of PROJECT, all from one manifest, in a dbt project (FILES) with a file for each model."""

import json
import os
from datetime import datetime
from pathlib import Path

from cosmos import LoadMode, ProfileConfig, ProjectConfig, RenderConfig

from cosmos_shaper import DbtDag, needed_dags

PROJECT = Path(os.environ["PROJECT"])

for layer in needed_dags(json.loads((PROJECT / "layers.json").read_text()), key=lambda layer: layer["name"]):
    globals()[layer["name"]] = DbtDag(
        dag_id=layer["name"],
        start_date=datetime(2025, 1, 1),
        schedule=None,
        project_config=ProjectConfig(os.environ["FILES"], manifest_path=PROJECT / "manifest.json"),
        profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath=Path(os.environ["PROFILES"])),
        render_config=RenderConfig(load_method=LoadMode.DBT_MANIFEST, select=layer["select"]),
        slice_workers=True,
    )
