"""The edit that puts a DAG with a DbtLayers in place of a DbtDag."""

import ast

from cosmos_shaper.dagfile.init.layout import INDENT, laid_out, one_line
from cosmos_shaper.dagfile.init.place import Place
from cosmos_shaper.dagfile.init.replacing import ByHand, Replacement
from cosmos_shaper.dagfile.init.source import Source, callee_of


def edit_of_dbt_dag(source: Source, place: Place, dag: ast.Call, layers: ast.Call, spare_name: str) -> Replacement:
    (making,), (statement,) = place.making, place.region
    indent = source.indent_of(statement)
    outers = source.ancestors(making)
    is_direct = isinstance(outers[-1], ast.stmt | ast.withitem) and not isinstance(statement, ast.For | ast.While)
    if indent is None or not is_direct or callee_of(making) == "__init__":
        raise ByHand("the DbtDag is not made by a statement of its own")
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    is_named = len(targets) == 1 and isinstance(targets[0], ast.Name)
    name = one_line(targets[0]) if is_named else spare_name
    inner = indent + INDENT
    block = f"with {laid_out(dag, indent, len(f'with  as {name}:'))} as {name}:\n{inner}{laid_out(layers, inner)}"
    (start, end), (call_start, call_end) = source.range_of(statement), source.range_of(making)
    if is_named:
        return Replacement(start, end, block)
    return Replacement(start, call_end, f"{block}\n{indent}{source.text[start:call_start]}{name}")
