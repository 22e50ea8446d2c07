"""Letting a worker skip the other DAGs of a loop. These edits are only candidates, until `trial` has run them."""

import ast
from collections.abc import Collection, Iterator

import libcst as cst

from cosmos_shaper.dagfile.rewrite.edits import Edit, LeftAlone, Rewritten, first_change, unused_name, with_statements
from cosmos_shaper.dagfile.rewrite.id_source import for_older_pythons, source_of
from cosmos_shaper.dagfile.rewrite.inlining import Unproven, substituted, unpacked
from cosmos_shaper.dagfile.rewrite.loop_ids import dag_id_of
from cosmos_shaper.dagfile.rewrite.rounds import makes_dags

_Loop = ast.For | ast.ListComp | ast.DictComp | ast.GeneratorExp
_NESTED = "it is no `for` statement at the file's top level"
_FOR_AN_ODD_ITEM = """\
try:
    pass
except Exception:  # the loop itself may skip or mend an item whose id cannot be read
    pass
"""
_RUNNING_DAG = """
# The DAG whose task a worker is about to run. A task, a macro or a file that loads this one needs them all.
{name} = (
    get_parsing_context().dag_id
    if get_parsing_context().task_id
    and "AIRFLOW_CTX_TASK_ID" not in os.environ
    and sum(
        frame.f_code.co_name in ("<module>", "render_template", "render_template_fields")
        and frame.f_globals.get("__name__") != "__main__"
        for frame, _ in walk_stack(sys._getframe())
    ) < 2
    else None
)"""


def skip_other_dags(
    module: cst.Module,
    original: cst.Module,
    origins: Collection[tuple[int, ...]] = (),
    *,
    standalone_for: str | None,
    without: Collection[Edit] = (),
) -> Rewritten:
    """`standalone_for` is an Airflow version. Lines are reported as in the `original`, which has the same loops.

    `origins` are the stacks of lines at which DAGs were made when it ran.
    """
    tree = ast.parse(original.bytes)
    from_context = _names_from_the_context(tree) if "get_parsing_context" in module.code else set()
    loops = iter(statement for statement in tree.body if isinstance(statement, ast.For))
    running, item = unused_name("RUNNING_DAG", module), unused_name("item", module)
    body, left_alone, edits = list(module.body), [], []
    for index, statement in enumerate(body):
        if not isinstance(statement, cst.For):
            continue
        loop = next(loops)
        places = [origin for origin in origins if loop.lineno <= origin[0] <= (loop.end_lineno or 0)]
        edit = Edit("loop", loop.lineno, loop.end_lineno or loop.lineno)
        if _skips_already(loop, from_context) or edit in without or not (places or makes_dags(loop, tree)):
            continue
        try:
            if from_context:
                raise Unproven("the file reads the parsing context itself")
            if len(places) > 1:
                raise Unproven("a round makes more than one DAG, or makes it in more than one place")
            dag_id = dag_id_of(loop, tree, may_guess=not standalone_for)  # `needed_dags` survives a wrong id
            body[index] = (
                _guarded(statement, dag_id, running) if standalone_for else _filtered(statement, loop, dag_id, item)
            )
            edits.append(edit)
        except Unproven as reason:
            left_alone.append(loop_left_alone(loop.lineno, str(reason), standalone=bool(standalone_for)))
    for nested in _nested_loops(tree):
        has_run = any(nested.lineno <= line <= (nested.end_lineno or 0) for origin in origins for line in origin)
        if has_run and not _skips_already(nested, from_context):
            left_alone.append(loop_left_alone(nested.lineno, _NESTED, standalone=bool(standalone_for)))
    changed = module.with_changes(body=body)
    if (first_changed := first_change(module, changed)) < len(body):
        sources = ["from cosmos_shaper import needed_dags"]
        if standalone_for:
            home = "airflow.utils.dag_parsing_context" if standalone_for.startswith("2.") else "airflow.sdk"
            sources = ["import os", "import sys", "from traceback import walk_stack"]
            sources += [f"from {home} import get_parsing_context", _RUNNING_DAG.format(name=running)]
        changed = with_statements(changed, sources, before=first_changed)
    return Rewritten(changed, left_alone, edits)


def loop_left_alone(line: int, reason: str, *, standalone: bool) -> LeftAlone:
    by_hand = "skip the ids that get_parsing_context() does not name" if standalone else "use needed_dags()"
    problem = f"this loop makes DAGs that a worker does not need, but {reason}"
    return LeftAlone(None, line, problem, f"If no DAG depends on another's round, {by_hand}.")


def _names_from_the_context(tree: ast.Module) -> set[str]:
    """The function that gives the parsing context, and the variables that are set from it."""
    names = _words_in(tree) & {"get_parsing_context"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and names & _words_in(node):
            parts = (part for part in ast.walk(node) if isinstance(part, ast.Name))
            names |= {part.id for part in parts if isinstance(part.ctx, ast.Store)}
    return names


def _words_in(tree: ast.AST) -> set[str]:
    named = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Attribute | ast.alias))
    return {getattr(node, "id", "") or getattr(node, "attr", "") or getattr(node, "name", "") for node in named}


def _skips_already(loop: ast.AST, from_context: set[str]) -> bool:
    return not _words_in(loop).isdisjoint({"needed_dags", "planned_dags", *from_context})


def _nested_loops(tree: ast.Module) -> Iterator[_Loop]:
    """Comprehensions, and those in a function or a block, but in no other loop."""
    pending: list[ast.AST] = [statement for statement in tree.body if not isinstance(statement, ast.For)]
    for node in pending:
        if isinstance(node, _Loop):
            yield node
        else:
            pending += ast.iter_child_nodes(node)


def _guarded(loop: cst.For, dag_id: ast.expr, running: str) -> cst.For:
    if not isinstance(loop.body, cst.IndentedBlock):
        raise Unproven("it is written on one line")
    guard: cst.BaseCompoundStatement = cst.If(
        cst.parse_expression(f"{running} not in (None, {for_older_pythons(source_of(dag_id))})"),
        cst.IndentedBlock([cst.SimpleStatementLine([cst.Continue()])]),
    )
    if not all(map(_never_raises, ast.walk(dag_id))):
        template = cst.ensure_type(cst.parse_statement(_FOR_AN_ODD_ITEM), cst.Try)
        guard = template.with_changes(body=cst.IndentedBlock([guard]))
    return loop.with_changes(body=loop.body.with_changes(body=[guard, *loop.body.body]))


def _never_raises(node: ast.AST) -> bool:
    if isinstance(node, ast.FormattedValue):
        return node.format_spec is None
    return isinstance(node, ast.Name | ast.Load | ast.Constant | ast.JoinedStr)


def _filtered(loop: cst.For, parsed: ast.For, dag_id: ast.expr, item: str) -> cst.For:
    if isinstance(parsed.target, ast.Name):
        item = parsed.target.id
    key = substituted(dag_id, dict(unpacked(parsed.target, ast.Name(item, ast.Load()))))
    items = loop.iter
    if isinstance(items, cst.Tuple) and not items.lpar:
        items = items.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    call = cst.parse_expression(f"needed_dags(items, key=lambda {item}: {for_older_pythons(source_of(key))})")
    assert isinstance(call, cst.Call)
    call = call.with_changes(args=[call.args[0].with_changes(value=items), call.args[1]])
    space = cst.SimpleWhitespace(loop.whitespace_after_in.value or " ")  # `in(items)` needs none
    return loop.with_changes(iter=call, whitespace_after_in=space)
