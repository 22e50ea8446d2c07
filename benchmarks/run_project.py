"""A dbt project that runs on PostgreSQL. Its SQL takes no time, so a run of it costs only the overhead."""

from pathlib import Path
from random import Random

import yaml

LAYER_SHARES = {"bronze": 70, "silver": 32, "gold": 1}
MODELS_IN_A_FOLDER = 50


def write_project(folder: Path, models: int, port: int) -> None:
    """Views in three layers. Each reads two of the layer before, and every other one has a test."""
    warehouse = {"type": "postgres", "host": "127.0.0.1", "port": port, "user": "airflow", "password": ""}
    warehouse |= {"dbname": "postgres", "schema": "shop", "threads": 4}
    files = {
        "dbt_project.yml": yaml.dump({"name": "shop", "version": "1.0.0", "profile": "shop"}),
        "profiles.yml": yaml.dump({"shop": {"target": "dev", "outputs": {"dev": warehouse}}}),
    }
    random, layer_before = Random(0), []
    for layer, share in LAYER_SHARES.items():
        names = [f"{layer}_{number}" for number in range(models * share // sum(LAYER_SHARES.values()))]
        for number, name in enumerate(names):
            stem = f"models/{layer}/area_{number // MODELS_IN_A_FOLDER:02}/{name}"
            files[f"{stem}.sql"] = _select_from(random.sample(layer_before, 2) if layer_before else [])
            if number % 2 == 0:
                tested = {"name": name, "columns": [{"name": "id", "data_tests": ["not_null"]}]}
                files[f"{stem}.yml"] = yaml.dump({"version": 2, "models": [tested]})
        layer_before = names
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def _select_from(parents: list[str]) -> str:
    return " union ".join(f"select id from {{{{ ref('{parent}') }}}}" for parent in parents) or "select 1 as id"
