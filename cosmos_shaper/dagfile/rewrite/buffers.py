"""Writing EmptyOperator buffers into costly chains. Safe where one buffer keeps the behaviour of every join that the
`>>` made when the file was run, and gets an id of its own each time."""

import json
from collections.abc import Collection, Mapping
from typing import Any

import libcst as cst
from libcst import matchers as m

from cosmos_shaper.dagfile import joins
from cosmos_shaper.dagfile.loaded import Join, JoinSide, Loaded, Site
from cosmos_shaper.dagfile.rewrite.edits import Edit, LeftAlone, Rewritten, first_change, unused_name, with_statements
from cosmos_shaper.predict.buffers import buffer_id

_ARGUMENTS = """
# A buffer is a no-op task. With these it needs no worker, blocks no later run and changes no priority.
{name} = dict(
    priority_weight=0,
    depends_on_past=False,
    wait_for_downstream=False,
    on_execute_callback=None,
    on_success_callback=None,
    inlets=[],
    outlets=[],{sla}
)"""
_BLOCKS = (cst.For, cst.While, cst.FunctionDef, cst.With)
_BY_HAND = "Put an EmptyOperator with an id of its own between the two sides, or use cosmos_shaper's connect()."


class _Unsafe(Exception):
    def __init__(self, reason: str, edit: str = _BY_HAND) -> None:
        super().__init__(reason)
        self.reason = reason
        self.edit = edit


def add_buffers(module: cst.Module, loaded: Loaded, without: Collection[Edit] = ()) -> Rewritten:
    """The module must be the one that was loaded."""
    sites = joins.costly(loaded.full.sites)
    is_airflow_2 = loaded.airflow.startswith("2.")
    home = "airflow.operators.empty" if is_airflow_2 else "airflow.providers.standard.operators.empty"
    has_arguments = "\nBUFFER_ARGUMENTS = dict(" in module.code
    name = "BUFFER_ARGUMENTS" if has_arguments else unused_name("BUFFER_ARGUMENTS", module)
    taken = {(dag.dag_id, key.rpartition(".")[2]) for dag in loaded.full.dags for key in dag.tasks}
    shifts = {site.shift: site for site in sites if site.shift is not None and _edit_at(site) not in without}
    inserter = _Inserter(module, shifts, name, taken)
    changed = module.visit(inserter)
    if (first_changed := first_change(module, changed)) < len(module.body):
        sources = [] if _imports_empty_operator(module, before=first_changed) else [f"from {home} import EmptyOperator"]
        if not has_arguments:
            sources.append(_ARGUMENTS.format(name=name, sla="\n    sla=None," if is_airflow_2 else ""))
        changed = with_statements(changed, sources, before=first_changed)
    others = (
        LeftAlone(site.file, site.line, f"it makes {site.edges:,} edges, but not by a `>>` of this file", _BY_HAND)
        for site in sites
        if site.shift is None
    )
    return Rewritten(changed, [*inserter.left_alone, *others], inserter.edits)


def _edit_at(site: Site) -> Edit:
    return Edit("buffer", site.line, site.shift or 0)


def _imports_empty_operator(module: cst.Module, *, before: int) -> bool:
    return any(map(_always_imports_it, module.body[:before]))


def _always_imports_it(node: cst.CSTNode | None) -> bool:
    if isinstance(node, cst.If):
        return _always_imports_it(node.body) and _always_imports_it(node.orelse)
    if isinstance(node, cst.Try | cst.Else):
        return _always_imports_it(node.body)
    if isinstance(node, cst.IndentedBlock):
        return any(map(_always_imports_it, node.body))
    is_line = isinstance(node, cst.SimpleStatementLine | cst.SimpleStatementSuite)
    return bool(node and is_line and m.findall(node, m.ImportAlias(m.Name("EmptyOperator"), None)))


class _Inserter(cst.CSTTransformer):
    def __init__(
        self, module: cst.Module, sites: Mapping[int, Site], arguments: str, taken: set[tuple[str, str]]
    ) -> None:
        self.left_alone: list[LeftAlone] = []
        self.edits: list[Edit] = []
        self._module, self._sites, self._arguments, self._taken = module, sites, arguments, taken
        self._numbers: dict[cst.CSTNode, int] = {}
        self._blocks: list[cst.CSTNode] = []  # around the node that is being visited

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, _BLOCKS):
            self._blocks.append(node)
        return super().on_visit(node)

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(original_node, _BLOCKS):
            self._blocks.pop()
        return super().on_leave(original_node, updated_node)

    def visit_FormattedString(self, node: cst.FormattedString) -> bool:
        return False

    def visit_BinaryOperation_operator(self, node: cst.BinaryOperation) -> None:
        if isinstance(node.operator, cst.LeftShift | cst.RightShift):
            self._numbers[node] = len(self._numbers)

    def leave_BinaryOperation(
        self, original_node: cst.BinaryOperation, updated_node: cst.BinaryOperation
    ) -> cst.BinaryOperation:
        site = self._sites.get(self._numbers.get(original_node, -1))
        if site is None:
            return updated_node
        try:
            buffer = cst.parse_expression(self._buffer(site, original_node))
        except _Unsafe as unsafe:
            reason = f"it makes {site.edges:,} edges, but {unsafe.reason}"
            self.left_alone.append(LeftAlone(None, site.line, reason, unsafe.edit))
            return updated_node
        self.edits.append(_edit_at(site))
        operator = updated_node.operator
        # The copy keeps the line break of a chain that has one step a line, but not its comments.
        copy = operator.visit(_WithoutComments())
        assert isinstance(copy, cst.BaseBinaryOp)
        if m.findall(operator.whitespace_before, m.Comment()):  # type: ignore[attr-defined]
            operator, copy = copy, operator
        return updated_node.with_changes(left=cst.BinaryOperation(updated_node.left, copy, buffer), operator=operator)

    def _buffer(self, site: Site, node: cst.BinaryOperation) -> str:
        if not any(map(joins.pays, site.joins)) or site.calls > len(site.joins):
            raise _Unsafe("a few at a time, in a loop", "Collect each side in a list, and put one buffer between them.")
        if obstacle := joins.first_obstacle(site.joins):
            raise _Unsafe(obstacle, "Wire that task directly, and put a buffer before the rest; connect() does so.")
        if any(join.is_labelled for join in site.joins):
            raise _Unsafe("it has a Label", "Put an EmptyOperator before the Label.")
        if len(rules := {rule for join in site.joins for rule in join.rules}) > 1:
            raise _Unsafe("it runs several times, before tasks of different trigger rules")
        left = node.left
        while isinstance(left, cst.BinaryOperation):  # a chain's value is its last step
            left = left.right
        if isinstance(node.operator, cst.RightShift):
            upstream, downstream = self._as_name(left), self._as_name(node.right)
        else:
            upstream, downstream = self._as_name(node.right), self._as_name(left)
        arguments = [f"task_id={self._task_id(site.joins, upstream, downstream)}", f'trigger_rule="{rules.pop()}"']
        if len(owners := {join.owner for join in site.joins}) == 1 and (owner := owners.pop()):
            arguments.append(f"owner={json.dumps(owner, ensure_ascii=False)}")
        arguments += _placing(site.joins, upstream, downstream)
        inside = ", ".join([*arguments, f"**{self._arguments}"])
        has_own_line = m.findall(node.operator, m.ParenthesizedWhitespace())
        return (
            f"EmptyOperator({inside})" if has_own_line else f"EmptyOperator(\n{self._module.default_indent}{inside}\n)"
        )

    def _as_name(self, node: cst.BaseExpression) -> str | None:
        """The operand's text, if evaluating it once more does nothing."""
        is_pure = isinstance(node, cst.Name | cst.Attribute | cst.Subscript) and not m.findall(node, m.Call())
        text = self._module.code_for_node(node)
        return text if is_pure and "\n" not in text else None

    def _task_id(self, made: list[Join], upstream: str | None, downstream: str | None) -> str:
        are_groups = all(join.upstream.is_group and join.downstream.is_group for join in made)
        # With other items, it may run more often in one group than it did here.
        may_repeat = any(isinstance(block, cst.For | cst.While) for block in self._blocks[-1:])
        is_named_by_groups = may_repeat and are_groups and upstream and downstream
        if len({(join.dag_id, join.scope) for join in made}) == len(made) and not is_named_by_groups:
            name = stem = buffer_id(_word([join.upstream for join in made]), _word([join.downstream for join in made]))
            number = 1
            while any((join.dag_id, name) in self._taken for join in made):
                number += 1
                name = f"{stem}_{number}"
            self._taken.update((join.dag_id, name) for join in made)
            return json.dumps(name, ensure_ascii=False)
        if upstream and downstream and are_groups:
            if any(mark in upstream + downstream for mark in "\"'{}\\#"):
                return f'{upstream}.group_id + "_" + {downstream}.group_id + "_buffer"'
            return f'f"{{{upstream}.group_id}}_{{{downstream}.group_id}}_buffer"'
        raise _Unsafe("it runs several times in one group, and nothing in the line can name each buffer")


def _word(sides: list[JoinSide]) -> str:
    names = {name.rpartition(".")[2] for side in sides for name in side.nodes}
    return names.pop() if len(names) == 1 else "groups"


def _placing(made: list[Join], upstream: str | None, downstream: str | None) -> list[str]:
    """A buffer must lie in the innermost group that holds both sides, or it changes that group's roots and leaves."""
    anchors = [(upstream, [join.upstream for join in made]), (downstream, [join.downstream for join in made])]
    groups = [(name, sides) for name, sides in anchors if name and all(side.is_group for side in sides)]
    arguments = []
    if not all(join.in_dag_context for join in made):
        if not groups:
            raise _Unsafe("it stands outside `with DAG(...)`, and names no group that could tell the DAG")
        first_group, _ = groups[0]
        arguments.append(f"dag={first_group}.dag")
    if any(join.context_group != join.scope for join in made):
        member = next((name for name, sides in groups if all(side.is_in_scope for side in sides)), None)
        if not member:
            raise _Unsafe("it stands outside the task group in which the buffer belongs")
        arguments.append(f"task_group={member}.parent_group")
    return arguments


class _WithoutComments(cst.CSTTransformer):
    def leave_ParenthesizedWhitespace(
        self, original_node: cst.ParenthesizedWhitespace, updated_node: cst.ParenthesizedWhitespace
    ) -> cst.ParenthesizedWhitespace:
        return updated_node.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=())
