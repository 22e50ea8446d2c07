"""The code that loads one DAG's plan: the DbtLayers call, and the edit that puts it in the file."""

import ast
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from cosmos_shaper.dagfile.init.arguments import SPREAD, Arguments, is_known
from cosmos_shaper.dagfile.init.call import (
    COSMOS_KEYWORDS,
    Keywords,
    call_of,
    has_computed_selection,
    layers_call,
    without_planned,
)
from cosmos_shaper.dagfile.init.dbt_dag_edit import edit_of_dbt_dag
from cosmos_shaper.dagfile.init.groups_edit import GroupsEdit
from cosmos_shaper.dagfile.init.joins import Layers
from cosmos_shaper.dagfile.init.layout import laid_out
from cosmos_shaper.dagfile.init.place import Place, Sources
from cosmos_shaper.dagfile.init.replacing import ByHand, Replacement
from cosmos_shaper.dagfile.init.source import Source, callee_of, expression, nodes_in, span_of
from cosmos_shaper.dagfile.loaded import GroupCall, Loaded
from cosmos_shaper.model.group_order import last_groups, without_empty_groups
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.phrases import listed

PLAN_FOLDER = "Path(__file__).parent"
_OF_COSMOS = COSMOS_KEYWORDS - {"render_config"}
_SAME_FOR_ANY_LAYER = {*_OF_COSMOS, "dag", "default_args", "parent_group"}
_IMPORTS = ("from cosmos_shaper import DbtLayers", "from pathlib import Path")
_DECIDES = "Line {} decides which groups are made or joined. The plan always has what it decided today."
_REPEATS_THE_PLAN = "Line {} still joins layers, as the plan does. Take that join out before you use --wiring lineage."


class Code(NamedTuple):
    call: str
    imports: frozenset[str]
    replacements: Sequence[Replacement]  # none if the edit must be made by hand
    by_hand: str | None  # why
    notes: Sequence[str]


def code_for(
    calls: Sequence[GroupCall],
    specs: Sequence[LayerSpec],
    plan_name: ast.expr,
    place: Place,
    loaded: Loaded,
    sources: Sources,
) -> Code:
    source, frame = sources(place.file), calls[0].frames[place.depth]
    arguments = [Arguments(call, place, sources) for call in calls]
    given = _keywords(arguments, calls[0])
    by_layer = {
        spec.name: without_planned(keywords, call) for spec, keywords, call in zip(specs, given, calls, strict=True)
    }
    notes = list(_notes(arguments, given))
    dag = None
    if calls[0].group_id is None:
        dag = call_of("DAG", arguments[0].positional(), _take_the_dag_s(by_layer[specs[0].name], calls[0]))
        notes.append(f"The tasks keep their ids, and the UI shows them inside a group, {specs[0].name}.")
    parents = _parents_made_early(place, source, list(by_layer.values()), calls)
    call = layers_call(ast.BinOp(expression(PLAN_FOLDER), ast.Div(), plan_name), by_layer)
    variable = _unused("dbt", source)
    replacements, by_hand = [], None
    try:
        if not frame.is_dag_file:
            raise ByHand("that module makes the groups, and other DAG files may use it")
        if not is_known(call):
            raise ByHand("some arguments could not be written out")
        if dag:
            replacements = [edit_of_dbt_dag(source, place, dag, call, _unused("dbt_dag", source))]
        else:
            layers = _layers(calls, specs, loaded, place)
            edit = GroupsEdit(source, place, layers, variable, _names(calls, place, sources), parents)
            replacements = edit.replacements(call)
            notes += (_REPEATS_THE_PLAN.format(line) for line in edit.repeating_lines)
            notes += (_DECIDES.format(line) for line in edit.deciding_lines())
    except ByHand as reason:
        by_hand = str(reason)
    airflow = "airflow" if loaded.airflow.startswith("2.") else "airflow.sdk"
    imports = {*_IMPORTS, f"from {airflow} import DAG"}.union(*(one.imports for one in arguments))
    missing = {getattr(node, "id", None) for node in nodes_in(filter(None, [call, dag]))} - frame.globals.keys()
    needed = frozenset(line for line in imports if line.split()[-1] in missing)
    return Code(f"{variable} = {laid_out(call, '', len(variable) + 3)}", needed, replacements, by_hand, notes)


def _keywords(arguments: Sequence[Arguments], first: GroupCall) -> list[Keywords]:
    """A `**mapping` stays whole if every group has it, and it holds nothing that the plan takes over."""
    keys = [_SAME_FOR_ANY_LAYER] if first.group_id else [_OF_COSMOS, first.arguments.keys() - COSMOS_KEYWORDS]
    given = [one.keywords(keys) for one in arguments]
    mappings = {ast.dump(keywords[SPREAD]) if SPREAD in keywords else None for keywords in given}
    return given if len(mappings) == 1 else [one.keywords() for one in arguments]


def _take_the_dag_s(keywords: Keywords, call: GroupCall) -> Keywords:
    """Leaves of a DbtDag's keywords those for DbtLayers, which then gives the same task ids."""
    is_spread = not keywords.keys() >= call.arguments.keys() & _OF_COSMOS
    staying = {*COSMOS_KEYWORDS, SPREAD} if is_spread else COSMOS_KEYWORDS
    own = {name: keywords.pop(name) for name in list(keywords) if name not in staying}
    keywords["as_dbt_dag"] = ast.Constant(True)
    return own


def _notes(arguments: Sequence[Arguments], given: Sequence[Keywords]) -> Iterator[str]:
    if any(map(has_computed_selection, given)):
        yield "The file computes a selection. The config has today's, and will not follow a change."
    if names := sorted({name for one in arguments for name in one.written_out}):
        yield f"The call has today's value of {listed(names, 6)}. Check that it holds in your deployment too."


def _unused(name: str, source: Source, taken: Collection[str] = ()) -> str:
    used = {getattr(node, field, None) for node in ast.walk(source.tree) for field in ("id", "name", "asname", "arg")}
    while name in used or name in taken:
        name += "_layers" if name == "dbt" else "_"
    return name


def _parents_made_early(
    place: Place, source: Source, by_layer: Sequence[Keywords], calls: Sequence[GroupCall]
) -> dict[ast.With, str]:
    """A TaskGroup around only some of the layers must exist before the call, which names it in their overrides."""
    parents: dict[ast.With, str] = {}
    for making, keywords, call in zip(place.making, by_layer, calls, strict=True):
        outers = source.ancestors(making)
        for outer in outers[next(number for number, node in enumerate(outers) if node in place.region) :]:
            if isinstance(outer, ast.For | ast.While):
                break
            if not isinstance(outer, ast.With) or "parent_group" in call.arguments:
                continue
            made, named = outer.items[0].context_expr, outer.items[0].optional_vars
            if isinstance(made, ast.Call) and callee_of(made) == "TaskGroup":
                label = next((str(given.value) for given in ast.walk(made) if isinstance(given, ast.Constant)), "")
                spare = _unused(f"{label}_group" if label.isidentifier() else "task_group", source, parents.values())
                keywords["parent_group"] = ast.Name(parents.setdefault(outer, getattr(named, "id", spare)))
    return parents


def _layers(calls: Sequence[GroupCall], specs: Sequence[LayerSpec], loaded: Loaded, place: Place) -> Layers:
    """The same code may have made the groups of other DAGs, which then count as these."""
    every = loaded.full.calls
    own = {(span_of(making), call.name) for making, call in zip(place.making, calls, strict=True)}
    names = {
        number: call.name
        for number, call in enumerate(every)
        if any((frame.call, call.name) in own for frame in call.frames)
    }
    held = {
        span: {tuple(names[number] for number in value) if names.keys() >= set(value) else () for value in values}
        for span, values in loaded.full.held
    }
    for making in place.making:
        if any(len(value) != 1 for value in held.get(span_of(making), [()])):
            raise ByHand(f"the call on line {making.lineno} does more than to make one of these groups")
    filled = {call.name for call in calls if call.tasks}
    order = without_empty_groups({spec.name: spec.after or () for spec in specs}, filled)
    return Layers(held, {name for name, before in order.items() if not before}, set(last_groups(order)))


def _names(calls: Sequence[GroupCall], place: Place, sources: Sources) -> dict[ast.Call, ast.expr]:
    """For a call in a loop, the expression that gave each group's id."""
    names: dict[ast.Call, ast.expr] = {}
    for call, making in zip(calls, place.making, strict=True):
        name: ast.expr | None = ast.Constant(call.name)
        if place.making.count(making) > 1:
            arguments = Arguments(call, place, sources, in_place=True)
            name = arguments.keywords().get("group_id") or next(iter(arguments.positional()), None)
            if call.parent != calls[place.making.index(making)].parent and "parent_group" not in call.arguments:
                raise ByHand(
                    f"line {making.lineno} puts each group in a TaskGroup of its own, which must now be made first "
                    "and be that layer's parent_group in `overrides`"
                )
        if name is None or not is_known(name) or ast.dump(names.setdefault(making, name)) != ast.dump(name):
            raise ByHand(f"it is not clear how line {making.lineno} names each group")
    return names
