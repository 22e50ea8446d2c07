"""dbt output for tests: drawn by hand, generated from a seed, or real."""

import json
from pathlib import Path
from random import Random

import pytest

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_manifests"
SHARED = ROOT.parent / "shared"
DBT = ROOT / ".venvs" / "dbt" / "bin" / "dbt"
LAYERS = ("bronze", "silver", "gold")
LAYER_FLAGS = [f"--layer={name}=path:models/{name}" for name in LAYERS]
REAL = ("gitlab", "solana", "tuva")

needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the real graphs are not beside this repository")
needs_dbt = pytest.mark.skipif(not DBT.exists(), reason="`make test` installs dbt")


def node(place, *parents, kind="model", package="shop", **config):
    """`node("silver/sales", "orders")`. A parent is a model's name or any unique id."""
    *folders, name = place.split("/")
    file = f"{name.replace('.', '_')}.sql" if kind in ("model", "seed", "snapshot") else "schema.yml"
    return {
        "unique_id": f"{kind}.{package}.{name}" + (".0123456789" if kind == "test" else ""),
        "name": name,
        "resource_type": kind,
        "package_name": package,
        "original_file_path": "/".join(["models", *folders, file]),
        "fqn": [package, *folders, *name.split(".")],
        "tags": folders[:1] if kind != "test" else [],
        "config": {"enabled": True, "materialized": "table" if kind == "model" else kind, **config},
        "depends_on": {"macros": [], "nodes": [each if ".shop." in each else f"model.shop.{each}" for each in parents]},
    }


def check(place, *parents, **config):
    test = node(place, *parents, kind="test", **config)
    listed = test["depends_on"]["nodes"]
    sources = sorted(each for each in listed if each.startswith("source."))
    refs = [each for each in listed if each not in sources]
    test["depends_on"]["nodes"] = sources + refs  # as dbt has them
    return {**test, "refs": [{"name": each.split(".")[2]} for each in refs]}


def wide(*sizes, tested=False):
    """Layers of unrelated models, so that every boundary is as wide as can be."""
    models = [node(f"{layer}/{layer[0]}{n}") for layer, size in zip(LAYERS, sizes, strict=False) for n in range(size)]
    tests = [check(f"{each['fqn'][1]}/unique_{each['name']}", each["name"]) for each in models[::2]]
    return models + (tests if tested else [])


def random_nodes(seed, size=45, backward=0.08):
    """Every kind of node that Cosmos treats in its own way, in three layers and outside them."""
    random = Random(seed)
    nodes = []
    for number in range(size):
        layer = LAYERS[number * 3 // size]
        if random.random() < backward:
            layer = random.choice([*LAYERS, "unlayered"])
        kind = random.choices(["model", "source", "seed", "snapshot"], [12, 2, 1, 1])[0]
        name = {"source": f"raw.t{number}", "model": f"m{number}" + random.choice(["", "", "", ".v2"])}
        parents = random.sample(nodes, min(len(nodes), random.choice([0, 0, 1, 1, 2, 3])))
        parents = [each["unique_id"] for each in parents] if kind in ("model", "snapshot") else []
        config = random.choice(
            [{}] * 5 + [{"meta": {"owner": "finance"}}, {"meta": {"cosmos": {"operator_kwargs": {"pool": "big"}}}}]
        )
        if kind == "model" and random.random() < 0.12:
            config = {"materialized": "ephemeral"}
        folder = random.choice(["", "/crm", "/web", "/web/clicks"])
        nodes.append(node(f"{layer}{folder}/{name.get(kind, f'{kind}{number}')}", *parents, kind=kind, **config))
        if kind == "source":
            nodes[-1]["freshness"] = {"warn_after": {"count": random.choice([None, 1]), "period": None}}
    tests = []
    for number in range(size // 2):
        parents = random.sample(nodes, random.choice([1, 1, 1, 2]))
        tests.append(check(f"{parents[0]['fqn'][1]}/check{number}", *(each["unique_id"] for each in parents)))
    return nodes + tests


def write_ls(path, nodes):
    path.write_text("".join(json.dumps(each) + "\n" for each in sorted(nodes, key=lambda each: each["unique_id"])))
    return path


def write_manifest(path, nodes, **more):
    ordered = sorted(nodes, key=lambda each: each["unique_id"])
    sections = {
        section: {each["unique_id"]: each for each in ordered if (each["resource_type"] == "source") == is_source}
        for section, is_source in (("nodes", False), ("sources", True))
    }
    metadata = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "project_name": "shop"}
    path.write_text(json.dumps({"metadata": metadata, **sections, **more}))
    return path


def write_project(parent, nodes, layers=LAYERS):
    """A project folder with a manifest and, for each layer, what `dbt ls` would print."""
    folder = parent / "shop"
    (folder / "models").mkdir(parents=True, exist_ok=True)
    (folder / "dbt_project.yml").write_text("name: shop\n")
    write_manifest(folder / "manifest.json", nodes)
    for layer in layers:
        own = {each["unique_id"] for each in nodes if each["original_file_path"].startswith(f"models/{layer}/")}
        tests = {
            each["unique_id"]
            for each in nodes
            if each["resource_type"] == "test" and own & set(each["depends_on"]["nodes"])
        }
        write_ls(folder / f"{layer}.jsonl", [each for each in nodes if each["unique_id"] in own | tests])
    return folder


def layer_files(folder, layers=LAYERS):
    return [folder / f"{layer}.jsonl" for layer in layers]


def real_layers(name):
    return json.loads((SHARED / "projects" / name / "layers.json").read_text())


def real_arguments(name):
    flags = [f"--layer={layer['name']}={' '.join(layer['select'])}" for layer in real_layers(name)]
    return [SHARED / "projects" / name / "manifest.json", *flags]


def in_another_order(nodes, seed):
    """The same project, with each list and table that dbt may write in any order shuffled."""
    random = Random(seed)

    def shuffled(value, key=""):
        if isinstance(value, dict):
            return {name: shuffled(value[name], name) for name in random.sample(list(value), len(value))}
        return random.sample(value, len(value)) if key in ("nodes", "tags") else value

    return [shuffled(each) for each in random.sample(nodes, len(nodes))]
