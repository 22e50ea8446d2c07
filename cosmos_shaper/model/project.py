"""All that a pass or a check may ask about, beside the shape."""

from collections.abc import Mapping
from typing import NamedTuple

from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.model.lineage import Lineage
from cosmos_shaper.model.settings import LayerSpec, Settings


class Layer(NamedTuple):
    spec: LayerSpec  # with its `after` filled in
    nodes: Mapping[str, Node]  # in order of id, tests included
    assumptions: frozenset[str] = frozenset()  # what its selection rests on; each follows "The input"


class Project(NamedTuple):
    graph: DbtGraph
    layers: Mapping[str, Layer]  # each after those that it waits for
    layers_from: str  # how they were chosen, in words
    lineage: Lineage
    settings: Settings
