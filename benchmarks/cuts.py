"""How good the batches of the real projects are: how few, and how seldom a new model changes them."""

import json
from collections import Counter
from math import ceil
from random import Random

from benchmarks.harness import Table, layers_of, projects
from cosmos_shaper.analysis.planner import analyze
from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.shape import Unit
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.read.inputs import read_inputs
from cosmos_shaper.read.nodes import to_node

SIZES = (25, 50, 100, 200)
NEW_MODELS = 100


def batches(graph: DbtGraph, nodes: list[Node], settings: Settings) -> list[Unit]:
    grown = DbtGraph(nodes, source=graph.source, is_manifest=True, project=graph.project)
    return [unit for unit in analyze(grown, settings).shaped.shape.units.values() if unit.kind == "batch"]


def sibling_of(model: Node, record: dict, random: Random) -> Node:
    """In the model's folder, with its config and its parents, and a name that starts as its own does."""
    name = f"{record['name'].rpartition('_')[0] or 'new'}_{random.getrandbits(24):06x}"
    path = f"{model.path.rpartition('/')[0]}/{name}.sql"
    new = {**record, "name": name, "original_file_path": path, "fqn": [*record["fqn"][:-1], name], "version": None}
    return to_node(f"model.{model.package}.{name}", new)


def run() -> None:
    headings = ("Batches", "Least possible", "Worst layer ÷ (2 × least + 1)", "New models that change nothing else, %")
    table = Table("The cuts of --batch-size", "Project", "Size", *headings)
    for name, folder in projects("gitlab", "solana", "tuva").items():
        graph = read_inputs([str(folder / "manifest.json")])
        records = json.loads((folder / "manifest.json").read_bytes())["nodes"]
        layers = tuple(LayerSpec(layer["name"], tuple(layer["select"])) for layer in layers_of(folder))
        for size in SIZES:
            settings, nodes, random = (
                Settings(layers, passes={"batch_size": size}),
                list(graph.nodes.values()),
                Random(0),
            )
            before = batches(graph, nodes, settings)
            task_of = {key: unit.tasks[0] for unit in before for key in unit.nodes}
            unchanged = 0
            for key in random.sample(sorted(key for key in task_of if key.startswith("model.")), NEW_MODELS):
                after = batches(graph, [*nodes, sibling_of(graph.nodes[key], records[key], random)], settings)
                unchanged += task_of.items() <= {key: unit.tasks[0] for unit in after for key in unit.nodes}.items()
            made = Counter(unit.layer for unit in before)
            held = Counter(unit.layer for unit in before for _ in unit.nodes)
            least = {layer: ceil(count / size) for layer, count in held.items()}
            worst = table.against(max(made[layer] / (2 * least[layer] + 1) for layer in made), most=1)
            stays = table.against(100 * unchanged / NEW_MODELS, least=90 if size >= 100 else None)
            table.row(name, size, len(before), sum(least.values()), worst, stays)
