"""Findings about how big the DAG is."""

from collections.abc import Iterable, Iterator

from cosmos_shaper.estimate.load_time import estimate_seconds
from cosmos_shaper.model.finding import Finding, Subject
from cosmos_shaper.model.settings import Budgets
from cosmos_shaper.phrases import duration
from cosmos_shaper.predict.measure import Boundary

NOTICEABLE_EDGES = 1_000
DEFAULT_EDGE_BUDGET = 50_000
DEFAULT_GROUP_SIZE = 1_000
DEFAULT_IMPORT_TIMEOUT = 30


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


def over_budget(subject: Subject) -> Iterator[Finding]:
    budgets, size = subject.settings.budgets, subject.size
    if budgets.max_edges is not None and size.edges > budgets.max_edges:
        shaped = subject.measures.buffered.edges
        fix = "Try --wiring lineage, split the DAG, or raise the budget."
        if shaped < size.edges:
            fix = f"Buffers make it {shaped:,}: run `cosmos-shaper shape`."
        problem = f"The DAG has {size.edges:,} edges; the budget is {budgets.max_edges:,}."
        yield Finding("too-many-edges", "error", problem, fix)
    if budgets.max_tasks is not None and size.tasks > budgets.max_tasks:
        problem = f"The DAG has {size.tasks:,} tasks; the budget is {budgets.max_tasks:,}."
        fix = "Use test_behavior build, which needs no test tasks; split the DAG; or raise the budget."
        yield Finding("too-many-tasks", "error", problem, fix)


def slow_import(subject: Subject) -> Iterator[Finding]:
    if subject.shape.real_steps:  # a loaded file was measured
        return
    limit = subject.settings.budgets.import_timeout or DEFAULT_IMPORT_TIMEOUT
    plain, shaped = (
        estimate_seconds(subject.layering, subject.measures, subject.settings.deployment, shaped=each)
        for each in (False, True)
    )
    if (seconds := shaped if subject.buffered else plain) > limit:
        problem = f"Loading the DAG takes an estimated {duration(seconds)}; the import timeout is {limit:g} s."
        fix = "Split the DAG, or raise dagbag_import_timeout and set --import-timeout to match."
        if shaped <= limit:
            fix = f"From a plan it takes about {duration(shaped)}: run `cosmos-shaper shape`."
        yield Finding("slow-import", "error", problem, fix)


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
