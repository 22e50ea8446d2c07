"""Whether a plan is the one that `shape` would write now."""

from collections.abc import Iterator

from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.phrases import counted
from cosmos_shaper.plan.format import Header
from cosmos_shaper.plan.read import Entry, Plan
from cosmos_shaper.plan.write import Draft

_MOST_NAMED = 8
_KINDS = {"manifest": "a manifest", "ls": "one ls file", "files": "one ls file a layer"}


def stale_plan(plan: Plan, fresh: Draft, graph: DbtGraph, command: str) -> Iterator[Finding]:
    fix = f"Renew it with: {command}"
    if plan.header.input_kind != fresh.header.input_kind:
        kinds = _KINDS.get(plan.header.input_kind, "other input"), _KINDS[fresh.header.input_kind]
        yield Finding("stale-plan", "error", "The plan was made from {}, but this is {}.".format(*kinds), fix)
        return
    old, new = _by_node(plan.entries), _by_node(fresh.entries)
    changes = {
        "added": new.keys() - old.keys(),
        "removed": old.keys() - new.keys(),
        "changed": {key for key in old.keys() & new.keys() if _records(old[key]) != _records(new[key])},
    }
    for verb, keys in changes.items():
        if nodes := tuple(sorted(keys)):
            named = ", ".join(map(short, nodes[:_MOST_NAMED])) + (", ..." if len(nodes) > _MOST_NAMED else ".")
            problem = f"{counted(len(nodes), 'node')} {verb} since the plan was made: {named}"
            file = graph.nodes[nodes[0]].path if nodes[0] in graph.nodes else None
            yield Finding("stale-plan", "error", problem, fix, nodes, file=file or None)
    if settings := _changed_settings(plan.header, fresh.header):
        problem = f"The plan was made with other {' and '.join(settings)}: the config, a flag or the inputs differ."
        yield Finding("stale-plan", "error", problem, fix)
    elif not any(changes.values()) and (old != new or plan.header.digests != fresh.header.digests):
        yield Finding("stale-plan", "error", "Nodes in no layer, or selectors, changed since the plan was made.", fix)


def _by_node(entries: dict[str, list[Entry]]) -> dict[str, dict[str, Entry]]:
    found: dict[str, dict[str, Entry]] = {}
    for layer, listed in entries.items():
        for entry in listed:
            found.setdefault(entry.id, {})[layer] = entry
    return found


def _records(by_layer: dict[str, Entry]) -> dict[str, bytes]:
    return {layer: entry.record_json for layer, entry in by_layer.items()}


def _changed_settings(old: Header, new: Header) -> list[str]:
    names = {"layers": "layer settings", "passes": "passes", "project": "project name"}
    changed = [words for field, words in names.items() if getattr(old, field) != getattr(new, field)]
    # A patch release makes the same tasks.
    if [version[:2] for version in old.deployment] != [version[:2] for version in new.deployment]:
        changed.append(f"versions ({old.deployment})")
    return changed
