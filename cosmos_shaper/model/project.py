"""All that a pass or a check may ask about, beside the shape."""

from collections.abc import Mapping
from typing import NamedTuple

from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.model.lineage import Lineage
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.specs import DagSpec, LayerSpec


class Layer(NamedTuple):
    spec: LayerSpec  # with its `after` filled in
    nodes: Mapping[str, Node]  # in order of id, tests included
    assumptions: frozenset[str] = frozenset()  # what its selection rests on; each follows "The input"


class LinkedDag(NamedTuple):
    spec: DagSpec
    nodes: frozenset[str]  # those that it runs; a test goes where its nodes are
    selected: frozenset[str]  # with those that an earlier DAG has taken, and with tests


class Project(NamedTuple):
    graph: DbtGraph
    layers: Mapping[str, Layer]  # each after those that it waits for
    layers_from: str  # how they were chosen, in words
    lineage: Lineage
    settings: Settings
    dags: Mapping[str, LinkedDag] = {}  # as the config lists them
    in_no_dag: frozenset[str] = frozenset()  # nodes that would have a task, but that no linked DAG takes

    def may_wait(self, reader: str, upstream: str) -> bool:
        """Whether a task of the first DAG waits for what it needs of the second."""
        return reader == upstream or upstream not in self.dags[reader].spec.no_wait
