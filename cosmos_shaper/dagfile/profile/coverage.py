"""Across a folder's DAG files: the models that no DAG runs, and those that run more than once."""

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from cosmos_shaper.dagfile.as_shape import graph_of
from cosmos_shaper.dagfile.loaded import Dag, Parse, RenderedGroup
from cosmos_shaper.dagfile.profile.costs import shown_path
from cosmos_shaper.errors import ShaperError
from cosmos_shaper.findings.verdicts import Key, judge
from cosmos_shaper.model.finding import Finding
from cosmos_shaper.model.graph import BUILDABLE
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.phrases import counted
from cosmos_shaper.read.inputs import read_inputs


class Place(NamedTuple):
    file: str
    dag_id: str
    group: str | None  # None for a DbtDag


class NotRun(NamedTuple):
    node: str
    path: str


class RunTwice(NamedTuple):
    node: str
    places: list[Place]
    same_target: bool  # two of them have the same profile, vars and environment


class Coverage(NamedTuple):
    """Of models, seeds and snapshots. An ephemeral model needs no run, so it is left out."""

    nodes: int
    not_run: list[NotRun]
    run_twice: list[RunTwice]
    waived: int
    is_complete: bool  # every file loaded, and each project's nodes are known
    notes: list[str]


class Tally:
    def __init__(self) -> None:
        self._paths: dict[str, str] = {}  # of every node that is known, by id
        self._needing_no_run: set[str] = set()
        self._runs: dict[str, dict[tuple[str, str], tuple[Place, str]]] = {}  # by node, then by DAG and group
        self._seen_whole: dict[str, bool] = {}  # by the project's folder
        self._files: dict[str, list[str]] = {}  # by DAG id
        self._lone_operators = 0

    def add(self, file: str, parse: Parse) -> None:
        self._needing_no_run.update(parse.ephemeral)
        nodes = graph_of(parse, file).nodes.values()
        self._paths.update((node.id, node.path) for node in nodes if node.kind in BUILDABLE)
        for dag in parse.dags:
            self._files.setdefault(dag.dag_id, []).append(file)
            self._lone_operators += _lone_operators(dag)
            for group in dag.groups:
                project = os.path.abspath(group.project)
                self._seen_whole[project] = self._seen_whole.get(project, False) or group.sees_whole_project
                place = Place(file, dag.dag_id, None if group.name == dag.dag_id else group.name)
                for node in _nodes_run(group, dag):
                    self._runs.setdefault(node, {}).setdefault((dag.dag_id, group.name), (place, group.target))

    def coverage(self, failed_files: int, settings: Settings, baseline: Collection[Key]) -> Coverage:
        notes, is_complete = [], not failed_files
        for project in sorted(project for project, is_seen in self._seen_whole.items() if not is_seen):
            manifest = shown_path(os.path.join(project, "target", "manifest.json"))
            if self._add_manifest(manifest):
                notes.append(f"Cosmos lists only the selected nodes here, so the others are those of {manifest}.")
            else:
                is_complete = False
                notes.append(
                    f"Cosmos lists only the selected nodes of {shown_path(project)}, so any that no DAG selects are "
                    f"unknown. Run `dbt parse` to write {manifest}."
                )
        nodes = sorted(key for key, path in self._paths.items() if path and key not in self._needing_no_run)
        not_run = [NotRun(node, self._paths[node]) for node in nodes if node not in self._runs]
        twice = [self._run_twice(node) for node in nodes if len(self._runs.get(node, ())) > 1]
        if not_run and failed_files:
            notes.append(f"The {counted(failed_files, 'file')} that did not load may run some of these.")
        if self._lone_operators:
            is_complete = False
            notes.append(f"What {counted(self._lone_operators, 'dbt operator')} outside any group run is not counted.")
        findings = [
            *(Finding("node-in-no-layer", "warning", "", "", (entry.node,)) for entry in not_run),
            *(Finding("node-in-two-layers", "error", "", "", (entry.node,)) for entry in twice),
        ]
        waived = {finding.nodes[0] for finding, _ in judge(findings, settings, baseline).waived}
        return Coverage(
            len(nodes),
            [entry for entry in not_run if entry.node not in waived],
            [entry for entry in twice if entry.node not in waived],
            len(waived),
            is_complete,
            notes,
        )

    def shared_ids(self) -> dict[str, list[str]]:
        return {dag_id: files for dag_id, files in self._files.items() if len(files) > 1}

    def _add_manifest(self, manifest: str) -> bool:
        try:
            graph = read_inputs([manifest])
        except ShaperError:
            return False
        for node in graph.nodes.values():
            if node.kind in BUILDABLE and node.config.get("materialized") != "ephemeral":
                self._paths.setdefault(node.id, node.path)
        return True

    def _run_twice(self, node: str) -> RunTwice:
        places, targets = zip(*self._runs[node].values(), strict=True)
        return RunTwice(node, list(places), len(set(targets)) < len(targets))


def _nodes_run(group: RenderedGroup, dag: Dag) -> Iterator[str]:
    for node, tasks in group.tasks.items():
        if tasks and tasks[0] in dag.tasks and not dag.tasks[tasks[0]].is_empty:
            yield node
    for batch in group.batches:
        if group.tasks[batch.nodes[0]][0] in dag.tasks:
            yield from batch.nodes


def _lone_operators(dag: Dag) -> int:
    """Those that build whatever their own selection picks."""
    rendered = {task for group in dag.groups for tasks in group.tasks.values() for task in tasks}
    classes = (task.operator for task_id, task in dag.tasks.items() if task_id not in rendered)
    builders = ("DbtRun", "DbtBuild", "DbtSeed", "DbtSnapshot")
    names = (name.rpartition(".")[2] for name in classes if name.startswith("cosmos."))
    return sum(name.startswith(builders) and not name.startswith("DbtRunOperation") for name in names)
