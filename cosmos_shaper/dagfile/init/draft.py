"""From one run of a DAG file: a config for each plan, and the edits that load them."""

import ast
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cosmos_shaper.config.file import OWN_FILE
from cosmos_shaper.dagfile.init.code import Code, code_for
from cosmos_shaper.dagfile.init.config import config_text
from cosmos_shaper.dagfile.init.inputs import Inputs, commands_for, inputs_of
from cosmos_shaper.dagfile.init.layers import plannable, specs_of
from cosmos_shaper.dagfile.init.place import NoPlace, Place, Sources, place_of
from cosmos_shaper.dagfile.init.replacing import Replacement, replaced
from cosmos_shaper.dagfile.init.selection import with_the_same_nodes
from cosmos_shaper.dagfile.init.source import Source, expression, span_of
from cosmos_shaper.dagfile.loaded import Dag, GroupCall, Loaded
from cosmos_shaper.dagfile.profile.costs import shown_path
from cosmos_shaper.files import read_bytes
from cosmos_shaper.limits import MAX_DAG_FILE_BYTES
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.specs import Deployment, LayerSpec, version_in
from cosmos_shaper.phrases import listed
from cosmos_shaper.read.inputs import read_inputs

_LINES_BETWEEN_EDITS = 12


class Plan(NamedTuple):
    dags: Sequence[str]
    layers: Sequence[str]
    config_file: str
    config: str
    file: str
    inputs: Sequence[str]  # where dbt's output is now; several are one for each layer
    commands: Sequence[str]  # they write the plan


class Edit(NamedTuple):
    first_line: int
    last_line: int
    code: str  # in place of those lines


class HandEdit(NamedTuple):
    file: str
    line: int
    call: str
    imports: Sequence[str]
    reason: str


class Draft(NamedTuple):
    plans: Sequence[Plan]
    imports: Sequence[str]
    edits: Sequence[Edit]  # the last comes first, so that each one's line numbers hold
    by_hand: Sequence[HandEdit]
    notes: Sequence[str]
    left_alone: Sequence[str]  # the groups that no plan holds


class _DagDraft(NamedTuple):
    calls: list[GroupCall]
    specs: list[LayerSpec]
    place: Place
    config: str
    inputs: Inputs


def draft(loaded: Loaded, name: str, data: bytes, config_file: str = OWN_FILE) -> Draft:
    """`loaded` is a run of `data` that noted its calls."""
    deployment = Deployment(version_in(loaded.airflow), version_in(loaded.cosmos or "0.0"))

    @cache
    def sources(file: str) -> Source:
        is_own = file == os.path.abspath(name)
        return Source(data if is_own else read_bytes(file, MAX_DAG_FILE_BYTES), shown_path(file))

    notes: list[str] = []
    left: dict[str, list[str]] = {}
    dags, graphs = [], cache(lambda path: read_inputs([path]))
    for dag in loaded.full.dags:
        made = [call for call in loaded.full.calls if call.dag_id == dag.dag_id and not call.is_planned]
        calls, refused = plannable(made, deployment)
        try:
            dags += [_dag_draft(calls, dag, deployment, sources, graphs, notes)] if calls else []
        except NoPlace:
            refused["The code that makes it was not found."] = [call.group_id or call.dag_id for call in calls]
        for reason, names in refused.items():
            left.setdefault(reason, []).extend(names)
    plans = _plans(dags, name, config_file)
    imports: set[str] = set()
    replacements: list[Replacement] = []
    by_hand = []
    for place, code in _codes(dags, plans, loaded, sources):
        notes += code.notes
        if code.by_hand:
            line = place.region[0].lineno
            by_hand.append(HandEdit(shown_path(place.file), line, code.call, sorted(code.imports), code.by_hand))
        else:
            imports |= code.imports
            replacements += code.replacements
    left_alone = [f"{listed(names, 4)}: {reason}" for reason, names in left.items()]
    edits = _edits(sources(os.path.abspath(name)), replacements)
    return Draft(plans, sorted(imports), edits, by_hand, list(dict.fromkeys(notes)), left_alone)


def edited(data: bytes, name: str, imports: Sequence[str], edits: Sequence[Edit]) -> str:
    source = Source(data, name)
    changes = [Replacement(*source.range_of_lines(edit.first_line, edit.last_line), edit.code) for edit in edits]
    before = [statement for statement in source.tree.body if span_of(statement)[2] < edits[-1].first_line]
    last = max((span_of(node)[2] for node in before if isinstance(node, ast.Import | ast.ImportFrom)), default=0)
    start = source.range_of_lines(last + 1, last)[0]
    changes.insert(0, Replacement(start, start, "".join(f"{line}\n" for line in imports)))
    return replaced(source.text, changes, 0, len(source.text))


def _dag_draft(
    calls: list[GroupCall],
    dag: Dag,
    deployment: Deployment,
    sources: Sources,
    graphs: Callable[[str], DbtGraph],
    notes: list[str],
) -> _DagDraft:
    calls, specs, order_notes = specs_of(calls, dag)
    place = place_of(calls, dag.origin, sources)
    notes += order_notes
    inputs = inputs_of(calls)
    graph = graphs(inputs.files[0]) if inputs.is_read_by_cosmos and len(inputs.files) == 1 else None
    for number, (spec, call) in enumerate(zip(specs, calls, strict=True)):
        if len(calls) > len(inputs.files) and not (spec.select or spec.exclude or spec.selector):
            specs[number] = spec._replace(select=("fqn:*", "source:*"))
        if graph:
            specs[number], note = with_the_same_nodes(specs[number], call, graph)
            notes += [note] if note else []
    if not inputs.is_read_by_cosmos:
        notes.append(
            "Today Cosmos finds the nodes at each parse. A plan holds those of one moment, so give the dbt command "
            "this DAG's profile and vars, and write the plan again whenever the project changes."
        )
    return _DagDraft(calls, specs, place, config_text(specs, deployment), inputs)


def _plans(dags: Sequence[_DagDraft], name: str, config_file: str) -> list[Plan]:
    """DAGs share a plan if all have the same config."""
    is_shared = len({(dag.config, dag.inputs) for dag in dags}) == 1
    plans = []
    for same in [dags] if is_shared else [[dag] for dag in dags]:
        ids, config, inputs = [dag.calls[0].dag_id for dag in same], same[0].config, same[0].inputs
        layers = [spec.name for spec in same[0].specs]
        file = shown_path(str(Path(name).absolute().with_name(f"{Path(name).stem if is_shared else ids[0]}.plan")))
        own_config = config_file if is_shared else f"{config_file.removesuffix('.toml')}.{ids[0]}.toml"
        commands = commands_for(inputs, layers, file, own_config)
        plans.append(Plan(ids, layers, own_config, config, file, inputs.files, commands))
    return plans


def _codes(
    dags: Sequence[_DagDraft], plans: Sequence[Plan], loaded: Loaded, sources: Sources
) -> list[tuple[Place, Code]]:
    """One for each piece of code, which may make several DAGs."""
    by_statement: dict[ast.stmt, list[_DagDraft]] = {}
    for dag in dags:
        by_statement.setdefault(dag.place.region[0], []).append(dag)
    codes = []
    for same in by_statement.values():
        names = [_plan_name(dag, plans, sources, is_one_of_many=len(same) > 1) for dag in same]
        first, *others = (
            code_for(dag.calls, dag.specs, name or ast.Constant(...), dag.place, loaded, sources)
            for dag, name in zip(same, names, strict=True)
        )
        ids = {dag.calls[0].dag_id for dag in same}
        spans = {span_of(making) for making in same[0].place.making}
        users = {call.dag_id for call in loaded.full.calls if any(frame.call in spans for frame in call.frames)}
        if users - ids or any(set(other.replacements) != set(first.replacements) for other in others):
            reason = f"the same lines make the groups of {listed(sorted(users | ids), 3)}, each in its own way"
            first = first._replace(by_hand=reason)
        codes.append((same[0].place, first))
    return codes


def _plan_name(dag: _DagDraft, plans: Sequence[Plan], sources: Sources, *, is_one_of_many: bool) -> ast.expr | None:
    call = dag.calls[0]
    if len(plans) == 1 or not is_one_of_many:
        return ast.Constant(next(os.path.basename(plan.file) for plan in plans if call.dag_id in plan.dags))
    variables = call.frames[dag.place.depth].variables
    dag_id = next(
        (expression(f"{key}.dag_id") for key in variables if variables[key].identity == call.dag_identity), None
    )
    made = [dag.place.making[0]] if call.group_id is None else []
    for outer in sources(dag.place.file).ancestors(dag.place.making[0]):
        made += [item.context_expr for item in getattr(outer, "items", ()) if _makes_a_dag(item.context_expr)]
    for node in made if dag_id is None else ():
        dag_id = next((keyword.value for keyword in node.keywords if keyword.arg == "dag_id"), [*node.args, None][0])
    if dag_id is None:
        return None
    parts = dag_id.values if isinstance(dag_id, ast.JoinedStr) else [ast.FormattedValue(dag_id, -1, None)]
    return ast.JoinedStr([*parts, ast.Constant(".plan")])


def _makes_a_dag(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).endswith("DAG")


def _edits(source: Source, replacements: Sequence[Replacement]) -> list[Edit]:
    ranges: list[list[int]] = []
    for change in sorted(replacements):
        first, last = source.line_at(change.start), source.line_at(max(change.start, change.end - 1))
        if ranges and first <= ranges[-1][1] + _LINES_BETWEEN_EDITS:
            ranges[-1][1] = max(last, ranges[-1][1])
        else:
            ranges.append([first, last])
    return [
        Edit(first, last, replaced(source.text, replacements, *source.range_of_lines(first, last)))
        for first, last in reversed(ranges)
    ]
