"""`profile` on a folder of 20 DAG files, against one process in which Airflow loads and serializes them."""

import os
import subprocess
from functools import partial
from pathlib import Path

from benchmarks.harness import ROOT, SHAPER, STACKS, WORK, Table, best, environment, in_a_fork, migrated, python_of
from sample_manifests.generate import DOMAINS, generate

FILES = 20
DAG_FILE = """\
import os
from datetime import datetime
from pathlib import Path

from airflow import DAG
from cosmos import DbtTaskGroup, ProfileConfig, ProjectConfig, RenderConfig

PROJECT = Path(__file__).parents[1] / "project"

with DAG("{name}", start_date=datetime(2025, 1, 1), schedule=None):
    bronze, silver, gold = (
        DbtTaskGroup(
            group_id=layer,
            project_config=ProjectConfig(PROJECT, manifest_path=PROJECT / "manifest.json"),
            profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath=os.environ["PROFILES"]),
            render_config=RenderConfig(select=[f"path:models/{{layer}}/{domain}"]),
        )
        for layer in ("bronze", "silver", "gold")
    )
    bronze >> silver >> gold
"""


def dags_folder() -> Path:
    """Each file runs one domain of a project of 1,030 models, in three groups: about 130 tasks."""
    in_a_fork(partial(generate, WORK / "folder" / "project", scale=0.2))
    folder = WORK / "folder" / "dags"
    folder.mkdir(exist_ok=True)
    for number in range(FILES):
        name = f"team_{number:02}"
        (folder / f"{name}.py").write_text(DAG_FILE.format(name=name, domain=DOMAINS[number % len(DOMAINS)]))
    return folder


def cpu_of(variables: dict[str, str], *command: object) -> dict:
    """With all the processes that it starts."""
    before = os.times()
    done = subprocess.run(list(map(str, command)), env=variables, check=True, capture_output=True, text=True)
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return {"seconds": seconds, "last_line": done.stdout.splitlines()[-1]}


def compare(stack: str, folder: Path, table: Table) -> None:
    python = python_of(stack)
    load = (python, ROOT / "benchmarks" / "load_folder.py", folder)
    loaded, ours = best(
        partial(cpu_of, environment(stack), *load),
        partial(cpu_of, environment(stack), *SHAPER, "profile", folder, "--python", python),
    )
    ratio = table.against(ours["seconds"] / loaded["seconds"], most=1.5)
    only_loaded = loaded["seconds"] - float(loaded["last_line"])
    table.row(stack, f"{only_loaded:.1f}", f"{loaded['seconds']:.1f}", f"{ours['seconds']:.1f}", ratio)


def run() -> None:
    folder = dags_folder()
    headings = ("Airflow", "Loaded", "Loaded and serialized", "profile", "Ratio")
    table = Table(f"profile on {FILES} files, in CPU seconds", *headings)
    for stack in map(migrated, STACKS):
        compare(stack, folder, table)
