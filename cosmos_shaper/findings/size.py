"""Findings about how big the DAG is."""

from collections.abc import Iterable, Iterator

from cosmos_shaper.findings.finding import Finding, Subject
from cosmos_shaper.predict.measure import Boundary
from cosmos_shaper.settings import Budgets

NOTICEABLE_EDGES = 1_000
DEFAULT_EDGE_BUDGET = 50_000
DEFAULT_GROUP_SIZE = 1_000


def edge_explosions(subject: Subject) -> Iterator[Finding]:
    if subject.buffered:
        return
    by_buffer: dict[tuple[str, str], list[Boundary]] = {}
    for boundary in subject.measures.boundaries:
        if boundary.buffer:
            by_buffer.setdefault((boundary.buffer, boundary.downstream), []).append(boundary)
    for (_, downstream), boundaries in by_buffer.items():
        direct = sum(each.direct_edges for each in boundaries)
        fix = f"A buffer makes it {sum(each.shaped_edges for each in boundaries):,}: run `cosmos-shaper shape`."
        upstream = [each.upstream for each in boundaries]
        yield from explosion(upstream, [downstream], direct, fix, subject.settings.budgets)


def explosion(upstream: list[str], downstream: list[str], edges: int, fix: str, budgets: Budgets) -> Iterable[Finding]:
    budget = DEFAULT_EDGE_BUDGET if budgets.max_edges is None else budgets.max_edges
    if edges <= min(budget, NOTICEABLE_EDGES):
        return ()
    problem = f"{side(upstream)} >> {side(downstream)} makes {edges:,} edges"
    problem += f"; the budget is {budget:,}." if edges > budget else "."
    return [
        Finding("edge-explosion", "error" if edges > budget else "warning", problem, fix, (), (*upstream, *downstream))
    ]


def side(names: list[str]) -> str:
    shown = names if len(names) <= 3 else [*names[:2], f"{len(names) - 2:,} more"]
    return names[0] if len(names) == 1 else f"[{', '.join(shown)}]"


def oversized_groups(subject: Subject) -> Iterator[Finding]:
    budget = subject.settings.budgets.max_group_size
    limit = budget or subject.settings.passes.max_group_size or DEFAULT_GROUP_SIZE
    for name, tasks in subject.measures.largest_part.items():
        if tasks > limit:
            yield Finding(
                "oversized-group",
                "error" if budget else "warning",
                f"{name} holds {tasks:,} tasks in one group; the {'budget' if budget else 'limit'} is {limit:,}.",
                f"`shape --max-group-size {limit}` splits it and keeps every task id.",
                groups=(name,),
            )
