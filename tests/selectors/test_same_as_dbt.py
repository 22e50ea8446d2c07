"""Generated selectors on generated projects: we pick what real dbt picks, refuse, or say what we assumed.

SELECTOR_SEEDS=100 runs more projects, and `pytest -s` prints the counts.
"""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from cosmos_shaper.errors import UsageError
from cosmos_shaper.layers.assign import assign_layers
from cosmos_shaper.model.graph import BUILDABLE, CAN_BE_TASKS
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.read.inputs import read_inputs
from cosmos_shaper.read.nodes import OUTPUT_KEYS
from cosmos_shaper.selectors.select import Selector
from cosmos_shaper.selectors.syntax import parse_named, parse_selection
from tests.selectors.generated import Project
from tests.support.projects import DBT, needs_dbt

pytestmark = needs_dbt

SEEDS = range(int(os.environ.get("SELECTOR_SEEDS", "3")))
ADVISED = OUTPUT_KEYS.split()
PLAIN = [
    "alias",
    "name",
    "package_name",
    "depends_on",
    "tags",
    "config",
    "resource_type",
    "source_name",
    "original_file_path",
    "unique_id",
]
FEWEST = ["unique_id", "resource_type", "depends_on", "original_file_path"]
ALL = sorted({*ADVISED, *PLAIN, "version", "latest_version", "access", "test_metadata"})


@pytest.fixture(scope="module")
def ask():
    command = [DBT.with_name("python"), "-I", Path(__file__).with_name("ask_dbt.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as dbt:

        def ask(**request):
            print(json.dumps(request), file=dbt.stdin, flush=True)
            reply = json.loads(next(line for line in dbt.stdout if line.startswith("reply ")).removeprefix("reply "))
            assert isinstance(reply, list), reply
            return reply

        yield ask


def read_all_forms(folder, records):
    """The manifest, and ls files: beside dbt_project.yml or far from it, with fewer keys, or with fewer nodes."""
    far = folder.parent / "far" / "away"
    far.mkdir(parents=True)
    forms = {
        "ls": (folder, ADVISED, records),
        "ls, all keys": (folder, ALL, records),
        "ls, elsewhere": (far, ADVISED, records),
        "ls, plain": (folder, PLAIN, records),
        "ls, fewest keys": (folder, FEWEST, records),
        "ls, models only": (folder, ADVISED, [record for record in records if record["resource_type"] == "model"]),
    }
    graphs = {"manifest": read_inputs([str(folder / "target" / "manifest.json")])}
    for name, (place, keys, listed) in forms.items():
        lines = (json.dumps({key: record[key] for key in keys if key in record}) for record in listed)
        (place / name).write_text("\n".join(lines))
        graphs[name] = read_inputs([str(place / name)])
    return graphs


def pick(graph, flags):
    """The nodes, and what they rest on."""
    options, selector = dict(zip(flags[::2], flags[1::2], strict=True)), Selector(graph)
    if "--select" in options:
        return selector.select(parse_selection([options["--select"]], [options.get("--exclude", "")])), selector
    if "--selector" in options:
        return selector.select(parse_named(options["--selector"], graph.selectors)), selector
    spec = LayerSpec("all", exclude=tuple(options.values()))
    layer = assign_layers(graph, Settings(layers=(spec,)))[0]["all"]
    return set(layer.nodes), layer


def outcome(graph, flags, expected):
    try:
        picked, source = pick(graph, flags)
    except UsageError:
        return "refuse"
    if "--select" not in flags and "--selector" not in flags:
        kinds = BUILDABLE | {"source"}  # a layer has the tests that Cosmos puts back
    else:
        kinds = CAN_BE_TASKS | {"exposure", "function", "unit_test"} if graph.is_manifest else CAN_BE_TASKS
    if all((key in picked) == (key in expected) for key, node in graph.nodes.items() if node.kind in kinds):
        return "agree"
    return "differ, with a note" if source.assumptions else "differ"


def detected(graph):
    try:
        return assign_layers(graph, Settings())[0]
    except UsageError:
        return {}


def test_generated_selectors(ask, tmp_path):
    counts, wrong = Counter(), []
    for seed in SEEDS:
        project, folder = Project(seed), tmp_path / str(seed) / "shop"
        project.write(folder)
        graphs = read_all_forms(folder, [json.loads(line) for line in ask(folder=str(folder), keys=" ".join(ALL))])
        texts = [project.flags() for _ in range(150)]
        named = [[], *(["--selector", selector["name"]] for selector in project.selectors)]
        for flags, expected in zip(texts + named, ask(cases=texts + named), strict=True):
            for form, graph in graphs.items() if flags in texts else [("YAML", graphs["manifest"])]:
                result = outcome(graph, flags, set(expected))
                counts[form, result] += 1
                if result == "differ" or (graph.is_manifest and result != "agree"):
                    wrong.append((seed, form, flags, result))
        check_detected_layers(graphs, ask, counts)
    print(*(f"\n{form}: {result}: {count}" for (form, result), count in sorted(counts.items())))
    assert wrong == []
    assert counts["ls", "agree"] > 0.7 * counts["manifest", "agree"]
    assert counts["detected", "completed"]


def check_detected_layers(graphs, ask, counts):
    """Each is what dbt selects, and together they hold all that they read."""
    nodes, layers = graphs["manifest"].nodes, detected(graphs["manifest"])
    assert layers
    if len(layers) == 1:
        return
    held = set()
    for form in ("manifest", "ls", "ls, plain", "ls, elsewhere"):
        found = detected(graphs[form])
        if any(layer.assumptions for layer in found.values()) or len(found) < 2:
            continue
        cases = [["--select", " ".join(layer.spec.select)] for layer in found.values()]
        for (name, layer), listed in zip(found.items(), ask(cases=cases), strict=True):
            built = {key for key in listed if nodes[key].kind in BUILDABLE}
            assert built == {key for key in layer.nodes if nodes[key].kind in BUILDABLE}
            assert layer.nodes.keys() == layers[name].nodes.keys()
            held |= built
        counts["detected", "agree"] += 1
    (read,) = ask(cases=[["--select", " ".join(f"+file:{Path(nodes[key].path).name}" for key in held)]])
    assert {key for key in read if nodes[key].kind in BUILDABLE} == held
    counts["detected", "completed"] += any(len(layer.spec.select) > 1 for layer in layers.values())
