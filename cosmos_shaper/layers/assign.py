"""Giving each layer its nodes."""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from cosmos_shaper.errors import UsageError, did_you_mean, raise_all
from cosmos_shaper.layers.complete import read_from_outside, with_nodes
from cosmos_shaper.layers.detect import detect_layers
from cosmos_shaper.limits import MAX_LAYERS
from cosmos_shaper.model.graph import CAN_BE_TASKS, DbtGraph, Node
from cosmos_shaper.model.group_order import After
from cosmos_shaper.model.project import Layer
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.selectors.root import possible_roots
from cosmos_shaper.selectors.select import Selector
from cosmos_shaper.selectors.syntax import default_selector, parse_named, parse_selection, selection_problems

_GROUP_ID = re.compile(r"[\w-]{1,200}")
_OTHER_SPACE = re.compile(r"[^\S ]")  # dbt splits a selection only at spaces


def assign_layers(graph: DbtGraph, settings: Settings) -> tuple[dict[str, Layer], str]:
    """The layers, each after those that it waits for, and how they were chosen."""
    selector = Selector(graph)
    specs, origin = _choose_specs(graph, settings, selector)
    problems = layer_problems(specs)
    after = _after(specs)
    layers = {}
    for spec in specs:
        try:
            nodes = graph.files[spec.name] if graph.files else _select(spec, graph, selector)
        except UsageError as error:
            problems.append(f"layer {spec.name!r}: {error}")
        else:
            with_tasks = {node.id: node for node in nodes if node.kind in CAN_BE_TASKS}
            layers[spec.name] = Layer(
                spec._replace(after=after[spec.name]), with_tasks, frozenset(selector.assumptions)
            )
    raise_all(problems)
    return {name: layers[name] for name in layers_in_order(after)}, origin


def layer_problems(specs: Sequence[LayerSpec], *, complete: bool = True) -> list[str]:
    """What can be told without the graph. Unless `complete`, files may yet name more layers."""
    if len(specs) > MAX_LAYERS:
        return [f"there are {len(specs):,} layers; the limit is {MAX_LAYERS:,}."]
    names = [spec.name for spec in specs]
    problems = []
    for spec in specs:
        where = f"layer {spec.name!r}"
        if not _GROUP_ID.fullmatch(spec.name):
            problems.append(f"{where}: a group id may have up to 200 letters, digits, '_' and '-'. Rename it.")
        if names.count(spec.name) > 1:
            problems.append(f"{where} is defined twice. Give it one list of selectors.")
        if spec.selector and (spec.select or spec.exclude):
            problems.append(f"{where}: dbt ignores 'select' and 'exclude' beside a named selector. Keep one kind.")
        for other in spec.after or ():
            if complete and other not in names:
                problems.append(f"{where}: 'after' names no layer {other!r}.{did_you_mean(other, names)}")
        problems += (f"{where}: {problem}" for problem in selection_problems((*spec.select, *spec.exclude)))
    try:
        TopologicalSorter(_after(specs)).prepare()
    except CycleError as error:
        problems.append(f"the layers wait for each other: {' >> '.join(error.args[1])}. Change an 'after'.")
    return problems


def _choose_specs(graph: DbtGraph, settings: Settings, selector: Selector) -> tuple[Sequence[LayerSpec], str]:
    if graph.files:
        given = {spec.name: spec for spec in settings.layers}
        if settings.exclude or settings.layers_from == "--layer":
            raise UsageError("With several inputs each file is a layer, so --layer and --exclude cannot be used.")
        raise_all([f"layer {name!r} has no input file of that name." for name in given if name not in graph.files])
        specs = [given.get(name) or LayerSpec(name, rendering=settings.rendering) for name in graph.files]
        return specs, "one a file"
    if settings.layers:
        raise_all(
            [
                f"layer {spec.name!r} has neither 'select' nor 'selector', and no input file of its own."
                for spec in settings.layers
                if not (spec.select or spec.selector or spec.exclude) and len(settings.layers) > 1
            ]
        )
        specs, origin = list(settings.layers), f"from {settings.layers_from}"
    else:
        specs, origin = _detected(graph, settings, selector)
    return [_as_dbt_reads_it(spec, settings, graph) for spec in specs], origin


def _detected(graph: DbtGraph, settings: Settings, selector: Selector) -> tuple[list[LayerSpec], str]:
    roots = possible_roots(graph)
    specs, origin = detect_layers(graph, roots)
    specs = [spec._replace(rendering=settings.rendering) for spec in specs]
    if len(specs) == 1:
        default = None if settings.exclude else default_selector(graph.selectors)
        return specs, f"detected from the default selector {default}" if default else origin
    excluded = selector.select(parse_selection(settings.exclude))
    held = [selector.select(parse_selection(spec.select, settings.exclude)) for spec in specs]
    outside = read_from_outside(graph, held, excluded)
    is_planned = [spec.select for spec in specs] == [spec.select for spec in settings.planned_layers]
    if is_planned and not any(node.kind == "model" for nodes in outside for node in nodes):
        # A plan of an earlier release left seeds and snapshots to something else, and stays current.
        return specs, "from the plan" if any(outside) else origin
    root = roots[0] if len(roots) == 1 else None
    return [with_nodes(spec, nodes, graph, selector, root) for spec, nodes in zip(specs, outside, strict=True)], origin


def _as_dbt_reads_it(spec: LayerSpec, settings: Settings, graph: DbtGraph) -> LayerSpec:
    select, exclude = (
        tuple(_OTHER_SPACE.sub(" ", text) for text in texts)
        for texts in (spec.select, dict.fromkeys(spec.exclude + settings.exclude))
    )
    if not (select or exclude or spec.selector):
        return spec._replace(selector=default_selector(graph.selectors))
    return spec._replace(select=select, exclude=exclude)


def _select(spec: LayerSpec, graph: DbtGraph, selector: Selector) -> list[Node]:
    if spec.selector:
        picked = selector.select(parse_named(spec.selector, graph.selectors))
    elif spec.select:
        picked = selector.select(parse_selection(spec.select, spec.exclude))
    else:
        picked = graph.nodes.keys() - selector.select(parse_selection(spec.exclude))
    if graph.is_manifest and (spec.selector or spec.exclude or any("," in term for term in spec.select)):
        picked |= graph.tests_on(picked)  # from a manifest, Cosmos puts back the tests that a selection cut
    return [graph.nodes[key] for key in sorted(picked)]


def _after(specs: Sequence[LayerSpec]) -> dict[str, tuple[str, ...]]:
    previous = [(), *((spec.name,) for spec in specs)]
    return {
        spec.name: before if spec.after is None else tuple(dict.fromkeys(spec.after))
        for spec, before in zip(specs, previous, strict=False)
    }


def layers_in_order(after: dict[str, tuple[str, ...]]) -> After:
    """As listed, except that a layer moves behind those that it waits for."""
    ordered: dict[str, tuple[str, ...]] = {}
    while len(ordered) < len(after):
        for name, before in after.items():
            if name not in ordered and all(other in ordered for other in before):
                ordered[name] = before
    return ordered
