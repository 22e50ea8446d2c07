"""Findings about tasks that can start before what they read is built."""

from collections.abc import Iterator

from cosmos_shaper.model.finding import Finding, Subject, short
from cosmos_shaper.model.shape import Unit
from cosmos_shaper.predict.reach import unordered
from cosmos_shaper.predict.tasks import is_detached


def broken_dependencies(subject: Subject) -> Iterator[Finding]:
    shape = subject.shape
    if subject.buffered and subject.settings.passes.reorders:
        return
    units, tests = shape.units, subject.layering.graph.tests
    earlier = subject.lineage.earlier
    suspects = {
        (upstream, downstream): through
        for upstream, downstream, through in subject.lineage.needs
        if units[upstream].layer not in earlier[units[downstream].layer] and units[downstream].node not in tests
    }
    for pair in sorted(unordered(shape, suspects), key=lambda pair: pair[::-1]):
        parent, child, through = units[pair[0]], units[pair[1]], suspects[pair]
        nodes = (child.node, parent.node, *([through] if through else []))
        via = f" through {short(through)}" if through else ""
        needs = f"{short(child.node)} ({child.layer}) needs {short(parent.node)} ({parent.layer}){via}"
        groups, file = (child.layer, parent.layer), subject.file_of(child.node)
        if parent.layer != child.layer:
            effect = "runs first and reads" if child.layer in earlier[parent.layer] else "does not wait, and may read"
            problem = f"{needs}, but {effect} the previous run's data."
            fix = "Move one of them to another layer, or shape with --fix-order."
            yield Finding("backward-edge", "error", problem, fix, nodes, groups, file)
        elif not subject.layering.layers[child.layer].spec.rendering.watches:  # there dbt itself keeps the order
            problem = f"{needs}, which has no task here, so Cosmos drops the edge."
            fix = "Add the node between them to the layer, or shape with --fix-order."
            yield Finding("dropped-edge", "warning", problem, fix, nodes, groups, file)


def early_tests(subject: Subject) -> Iterator[Finding]:
    shape, lineage = subject.shape, subject.lineage
    runs: dict[tuple[int, int], list[str]] = {}
    for test, at in _test_runs(subject):
        for parent in subject.layering.graph.nodes[test].parents:
            if parent in lineage.copies and (built := lineage.copy_for(parent, shape.units[at].layer, shape)) != at:
                runs.setdefault((built, at), []).append(test)
    late_parents: dict[tuple[str, int], dict[str, None]] = {}
    for built, at in sorted(unordered(shape, runs)):
        for test in runs[built, at]:
            late_parents.setdefault((test, at), {})[shape.units[built].node] = None
    for (test, at), parents in sorted(late_parents.items()):
        unit = shape.units[at]
        detached = unit.node == test
        yield Finding(
            "early-test",
            "warning",
            f"The test {short(test)} runs in {unit.task_ids[-1]}, "
            f"which can start before {' and '.join(map(short, parents))} is built.",
            _fix_for_early_test(subject, unit, detached),
            (test, *([] if detached or not unit.node else [unit.node]), *parents),
            (unit.layer,),
            subject.file_of(test),
        )


def _fix_for_early_test(subject: Subject, unit: Unit, detached: bool) -> str:
    if not unit.node:
        return "Use test_behavior after_each or build, with should_detach_multiple_parents_tests and --fix-order."
    if detached:
        return "Shape with --fix-order."
    reordered = subject.buffered and subject.settings.passes.reorders
    return "Set should_detach_multiple_parents_tests" + ("." if reordered else ", and shape with --fix-order.")


def _test_runs(subject: Subject) -> Iterator[tuple[str, int]]:
    """Each test on several nodes, with each unit that runs it."""
    units, copies = subject.shape.units, subject.lineage.copies
    after_all = {unit.layer: at for at, unit in enumerate(units) if not unit.node and unit.tasks[0].endswith("_test")}
    for name, layer in subject.layering.layers.items():
        rendering = layer.spec.rendering
        if rendering.test_behavior == "none":
            continue
        for node in layer.nodes.values():
            if node.kind != "test" or len(node.parents) < 2:
                continue
            if name in after_all:
                yield node.id, after_all[name]
                continue
            hosts = [node.id] if is_detached(node, rendering) else dict.fromkeys(node.parents)
            for host in hosts:
                for at in copies.get(host, ()):
                    untested_source = host.startswith("source.") and len(units[at].tasks) == 1
                    if units[at].layer == name and not untested_source:
                        yield node.id, at
