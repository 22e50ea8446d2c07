"""Generate a large medallion project: a manifest, and one `dbt ls` file a layer.

python sample_manifests/generate.py OUT            # 3,500 / 1,600 / 50 models, 5,150 tasks
python sample_manifests/generate.py OUT --tests    # half the models, each with a test: as many tasks
"""

import argparse
import json
import math
import shutil
from pathlib import Path
from random import Random

MODELS = {"bronze": 3500, "silver": 1600, "gold": 50}
DOMAINS = ("billing", "crm", "finance", "logistics", "marketing", "product", "support", "web")


def record(kind: str, name: str, folder: list[str], parents: list[str]) -> dict:
    is_model = kind == "model"
    return {
        "unique_id": f"{kind}.medallion.{name}" + ("" if is_model else ".5f3c9a01be"),
        "name": name,
        "resource_type": kind,
        "original_file_path": "/".join(["models", *folder, f"{name}.sql" if is_model else "schema.yml"]),
        "fqn": ["medallion", *folder, name],
        "tags": folder[:1] if is_model else [],
        "config": {"enabled": True, "materialized": "table" if is_model else "test"},
        "depends_on": {"macros": [], "nodes": parents},
    }


def generate(out: Path, *, scale: float = 1, tests: bool = False, models: dict = MODELS, inner: float = 0.25) -> Path:
    """A model past the first layer reads up to three models of the layer before.

    The share `inner` also read one of their own layer. Above 1, each reads that many, rounded up.
    """
    random = Random(5150)
    (out / "models").mkdir(parents=True, exist_ok=True)
    nodes, below = {}, []
    for layer, count in models.items():
        listed, built = [], []
        for number in range(max(1, round(count * scale / (2 if tests else 1)))):
            parents = random.sample(below, min(len(below), random.randint(1, 3)))
            if below and built and random.random() < inner:
                parents += random.sample(built, min(len(built), math.ceil(inner)))
            folder = [layer, random.choice(DOMAINS)]
            listed.append(record("model", f"{layer}_{number:05}", folder, parents))
            built.append(listed[-1]["unique_id"])
            if tests:
                listed.append(record("test", f"unique_{layer}_{number:05}", folder, built[-1:]))
        (out / f"{layer}.jsonl").write_text("".join(f"{json.dumps(node)}\n" for node in listed))
        nodes |= {node["unique_id"]: {**node, "package_name": "medallion"} for node in listed}
        below = built
    metadata = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "project_name": "medallion"}
    (out / "manifest.json").write_text(json.dumps({"metadata": metadata, "nodes": nodes, "sources": {}}))
    (out / "layers.json").write_text(json.dumps([{"name": name, "select": [f"path:models/{name}"]} for name in models]))
    (out / "dbt_project.yml").write_text("name: medallion\nversion: 1.0.0\nprofile: shop\n")
    shutil.copy(Path(__file__).parent / "shop" / "profiles.yml", out)
    return out


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="multiply the number of models")
    parser.add_argument("--tests", action="store_true")
    generate(**vars(parser.parse_args()))
