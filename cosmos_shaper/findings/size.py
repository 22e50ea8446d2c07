"""Findings about how big the DAG is."""

from collections import Counter
from collections.abc import Iterable, Iterator

from cosmos_shaper.estimate.load_time import estimate_seconds
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.model.settings import Budgets
from cosmos_shaper.phrases import counted, duration
from cosmos_shaper.predict.barriers import roots_and_leaves
from cosmos_shaper.predict.buffers import EXACT_RULES, MIN_EDGES_SAVED

NOTICEABLE_EDGES = 1_000
DEFAULT_EDGE_BUDGET = 50_000
DEFAULT_GROUP_SIZE = 1_000
DEFAULT_IMPORT_TIMEOUT = 30


def edge_explosions(dag: CheckedDag) -> Iterator[Finding]:
    direct: Counter[str] = Counter()
    upstream: dict[str, list[str]] = {}
    for barrier in dag.measures.barriers:
        direct[barrier.downstream] += barrier.edges
        upstream.setdefault(barrier.downstream, []).append(barrier.upstream)
    buffered: Counter[str] = Counter()
    for barrier in dag.with_buffers.barriers:
        buffered[barrier.downstream] += barrier.edges
    for name, edges in direct.items():
        if buffered[name] < edges:
            fix = f"A buffer makes it {buffered[name]:,}: run `cosmos-shaper shape`."
        elif obstacle := _obstacle(dag, upstream[name], name, edges):
            fix = f"A buffer cannot stand in for them, because of {obstacle} in meta.cosmos.operator_kwargs."
        else:
            continue
        for finding in explosion(upstream[name], [name], edges, fix, dag.project.settings.budgets):
            yield finding._replace(shape_flags=() if buffered[name] < edges else None)


def _obstacle(dag: CheckedDag, upstream: list[str], name: str, edges: int) -> str | None:
    """What keeps a barrier's edges direct, if a buffer would pay but for that."""
    groups = dag.measures.groups
    if edges - sum(groups[other].leaves for other in upstream) - groups[name].roots < MIN_EDGES_SAVED:
        return None
    ends = roots_and_leaves(dag.shape)
    if waiting := [leaf for other in upstream for leaf in ends[other].leaves if leaf.waits_for_downstream]:
        return f"wait_for_downstream on {counted(len(waiting), 'node')}, such as {short(waiting[0].nodes[0])},"
    if special := [root for root in ends[name].roots if root.trigger_rule not in EXACT_RULES]:
        return f"the trigger_rule of {counted(len(special), 'node')}, such as {short(special[0].nodes[0])},"
    return None


def explosion(upstream: list[str], downstream: list[str], edges: int, fix: str, budgets: Budgets) -> Iterable[Finding]:
    budget = DEFAULT_EDGE_BUDGET if budgets.max_edges is None else budgets.max_edges
    if edges <= min(budget, NOTICEABLE_EDGES):
        return ()
    problem = f"{side(upstream)} >> {side(downstream)} makes {counted(edges, 'edge')}"
    problem += f"; the budget is {budget:,}." if edges > budget else "."
    return [
        Finding("edge-explosion", "error" if edges > budget else "warning", problem, fix, (), (*upstream, *downstream))
    ]


def side(names: list[str]) -> str:
    shown = names if len(names) <= 3 else [*names[:2], f"{len(names) - 2:,} more"]
    return names[0] if len(names) == 1 else f"[{', '.join(shown)}]"


def over_budget(dag: CheckedDag) -> Iterator[Finding]:
    budgets, size = dag.project.settings.budgets, dag.measures.size
    if budgets.max_edges is not None and size.edges > budgets.max_edges:
        shaped = dag.with_buffers.size.edges
        fix = "Try --wiring lineage, split the DAG, or raise the budget."
        if shaped < size.edges:
            fix = f"Buffers make it {shaped:,}: run `cosmos-shaper shape`."
        problem = f"{dag.subject} has {counted(size.edges, 'edge')}; the budget is {budgets.max_edges:,}."
        yield Finding("too-many-edges", "error", problem, fix, shape_flags=() if shaped <= budgets.max_edges else None)
    if budgets.max_tasks is not None and size.tasks > budgets.max_tasks:
        problem = f"{dag.subject} has {counted(size.tasks, 'task')}; the budget is {budgets.max_tasks:,}."
        fix = "Use test_behavior build, which needs no test tasks; split the DAG; or raise the budget."
        yield Finding("too-many-tasks", "error", problem, fix)


def slow_import(dag: CheckedDag) -> Iterator[Finding]:
    limit = dag.project.settings.budgets.import_timeout or DEFAULT_IMPORT_TIMEOUT
    shaped = estimate_seconds(dag.project, dag.with_buffers, from_plan=True)
    seconds = estimate_seconds(dag.project, dag.measures, from_plan=dag.from_plan)
    if seconds > limit:
        problem = f"Loading the DAG takes an estimated {duration(seconds)}; the import timeout is {limit:g} s."
        fix = "Split the DAG, or raise dagbag_import_timeout and set --import-timeout to match."
        if shaped <= limit:
            fix = f"From a plan it takes about {duration(shaped)}: run `cosmos-shaper shape`."
        yield Finding("slow-import", "error", problem, fix, shape_flags=() if shaped <= limit else None)


def oversized_groups(dag: CheckedDag) -> Iterator[Finding]:
    budget = dag.project.settings.budgets.max_group_size
    limit = budget or dag.project.settings.passes.get("max_group_size") or DEFAULT_GROUP_SIZE
    for name, tasks in dag.measures.largest_part.items():
        if tasks > limit:
            can_split = limit > 1  # a model and its test stay together
            yield Finding(
                "oversized-group",
                "error" if budget else "warning",
                f"{name} holds {tasks:,} tasks in one group; the {'budget' if budget else 'limit'} is {limit:,}.",
                f"`shape --max-group-size {limit}` splits it and keeps every task id."
                if can_split
                else "Raise the budget.",
                groups=(name,),
                shape_flags=(("max_group_size", str(limit)),) if can_split else None,
            )
