"""Configs with [[dags]]."""

import json

# For `random_nodes`, whose folders read from each other in every direction.
BY_FOLDER = [
    {"id": "crm", "schedule": "@hourly", "select": ["path:models/*/crm"], "no_wait": ["web", "rest"]},
    {"id": "web", "schedule": "0 */6 * * *", "select": ["path:models/*/web"], "no_wait": ["rest"]},
    {"id": "rest", "schedule": "0 3 * * *"},
]
HOURLY = {"id": "hourly", "schedule": "0 * * * *", "select": ["path:models/*/fast"]}
NIGHTLY = {"id": "nightly", "schedule": "0 3 * * *"}


def write_config(folder, *dags):
    lines = [line for dag in dags for line in ("[[dags]]", *(f"{key} = {json.dumps(dag[key])}" for key in dag))]
    (folder / "cosmos-shaper.toml").write_text("\n".join(lines))
