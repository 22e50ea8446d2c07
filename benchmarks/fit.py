"""Fits the weights of the parse-time estimate on random graphs, and gives its error on graphs that it has not seen.

`make bench ARGS=fit` rewrites cosmos_shaper/estimate/load_time.json. `ARGS=estimate` only measures the error.
"""

import json
import math
import subprocess
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.harness import DAGS, SHAPER, STACKS, WORK, layer_files, layers_of, load, manifest_arguments
from cosmos_shaper.analysis.planner import analyze
from cosmos_shaper.estimate.load_time import WEIGHTS, work
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.read.inputs import read_inputs
from sample_manifests.generate import generate

GRAPHS = 30
LONGEST_RUN = 40
ONLY_ON_2_6 = {"parent_scans", "nested_parent_scans", "subgroup_scans"}


class Case(NamedTuple):
    folder: Path
    from_manifest: bool

    def work(self, *, shaped: bool) -> dict[str, float]:
        layers = tuple(LayerSpec(each["name"], tuple(each["select"])) for each in layers_of(self.folder))
        inputs = [str(self.folder / "manifest.json")] if self.from_manifest else layer_files(self.folder)
        plain = analyze(read_inputs(inputs), Settings(layers if self.from_manifest else ())).plain
        return work(plain.project, plain.with_buffers if shaped else plain.measures, from_plan=shaped)

    def seconds(self, stack: str, *, shaped: bool, cap: int = LONGEST_RUN) -> float | None:
        """None if it had not finished by the cap."""
        plan = WORK / "fit.plan"
        if shaped:
            inputs = manifest_arguments(self.folder) if self.from_manifest else layer_files(self.folder)
            subprocess.run([*SHAPER, "shape", *inputs, "--out", plan], check=True, capture_output=True)
        how = {"WIRING": "plan" if shaped else "plain", "PLAN": plan, "FROM_MANIFEST": self.from_manifest or ""}
        cost = load(stack, DAGS / "layers.py", cap=cap, PROJECT=self.folder, **how)
        return cost["seconds"] if cost["finished"] else None


def random_case(seed: int, stack: str, *, shaped: bool) -> Case:
    """Up to the size that plain `>>` can load on that stack in reasonable time."""
    random = Random(seed)
    while True:
        sizes = [round(10 * 350 ** random.random() ** 0.7) for _ in range(random.randint(2, 4))]
        models = {f"layer{number}": size for number, size in enumerate(sizes)}
        inner = random.choice([0, 0.25, 0.9, 4])
        folder = generate(WORK / "fit", models=models, tests=random.random() < 0.5, inner=inner)
        case = Case(folder, from_manifest=random.random() < 0.3)
        amounts = case.work(shaped=False)
        # A rough cost, only to pass over slow graphs: a scan of a subgroup takes several plain ones.
        scans = amounts["parent_scans"] + 3 * amounts["nested_parent_scans"]
        if shaped or (amounts["joined_hashes"] < 5e8 and (stack != "2.6.3" or scans < 2e8)):
            return case


def fitted(samples: list[tuple[dict[str, float], float]]) -> dict[str, float]:
    """Weights of at least 0 with the least squared relative error, by coordinate descent."""
    rows = [{name: amount / seconds for name, amount in amounts.items()} for amounts, seconds in samples]
    weights = dict.fromkeys(rows[0], 0.0)
    for _ in range(3000):
        for name in weights:
            slope = sum(row[name] * (1 - math.fsum(weights[key] * row[key] for key in row)) for row in rows)
            weights[name] = max(0, weights[name] + slope / (sum(row[name] ** 2 for row in rows) or 1))
    return {name: float(f"{weight:.3g}") for name, weight in weights.items()}


def run() -> None:
    weights: dict[str, dict] = {stack: {} for stack in STACKS}
    for stack in STACKS:
        for shaped in (False, True):
            samples = []
            for seed in range(GRAPHS // 2 if shaped else GRAPHS):
                case = random_case(seed, stack, shaped=shaped)
                if seconds := case.seconds(stack, shaped=shaped):
                    amounts = case.work(shaped=shaped)
                    if stack != "2.6.3":  # only it makes these scans; elsewhere they would fit noise
                        amounts |= dict.fromkeys(amounts.keys() & ONLY_ON_2_6, 0)
                    samples.append((amounts, seconds))
            weights[stack]["shaped" if shaped else "plain"] = fitted(samples)
            print(f"Fitted Airflow {stack}, {'shaped' if shaped else 'plain'}, on {len(samples)} graphs.", flush=True)
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
