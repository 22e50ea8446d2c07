"""An estimate of the time that Airflow takes to load a DAG file. `make bench ARGS=fit` fits the weights."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from cosmos_shaper.model.project import Project
from cosmos_shaper.model.specs import Deployment
from cosmos_shaper.predict.measure import Measures

WEIGHTS = Path(__file__).with_name("load_time.json")


def estimate_seconds(project: Project, measures: Measures, *, from_plan: bool) -> float:
    weights = _weights()[fitted_stack(project.settings.deployment)]["shaped" if from_plan else "plain"]
    return sum(weights[name] * amount for name, amount in work(project, measures, from_plan=from_plan).items())


def fitted_stack(deployment: Deployment) -> str:
    """Airflow 2.7 stopped rescanning a group for each edge."""
    return "3.3" if deployment.airflow >= (3,) else "2.11" if deployment.airflow >= (2, 7) else "2.6.3"


def work(project: Project, measures: Measures, *, from_plan: bool) -> dict[str, float]:
    """How often each thing that takes time is done."""
    groups = measures.groups
    tasks = sum(group.tasks for group in groups.values())
    amounts: dict[str, float] = {
        "file": 1,
        "tasks": tasks,
        "edges": measures.size.edges if from_plan else sum(group.edges for group in groups.values()),
        "nodes": sum(len(layer.nodes) for layer in project.layers.values()),
    }
    if from_plan:
        return amounts
    joins = [(groups[barrier.upstream], groups[barrier.downstream]) for barrier in measures.barriers]
    joined_edges = sum(up.leaves * down.roots for up, down in joins)
    return amounts | {
        "selections": len(groups) * len(project.graph.nodes) if project.graph.is_manifest else 0,
        "inner_hashes": amounts["edges"] * tasks,
        "joined_edges": joined_edges,
        "joined_hashes": joined_edges * tasks,
        "root_scans": sum(up.leaves * down.tasks for up, down in joins),
        # Airflow 2.6 looks for each root's parents among the group's children, and then in each subgroup.
        "parent_scans": sum(up.leaves**2 * down.roots * down.nodes for up, down in joins),
        "nested_parent_scans": sum(up.leaves**2 * down.roots * (down.tasks - down.nodes) for up, down in joins),
        "subgroup_scans": sum(up.leaves * down.tasks * (down.tasks - down.nodes) for up, down in joins),
    }


@cache
def _weights() -> Mapping[str, Mapping[str, Mapping[str, float]]]:
    weights: dict[str, dict[str, dict[str, float]]] = json.loads(WEIGHTS.read_bytes())
    return weights
