"""Writing a DAG's id as source that every Python reads, after its parts were put into one expression."""

import ast
import copy
import re

import libcst as cst
from libcst import matchers as m

_NO_PLACE_IN_A_FIELD = re.compile(r"""[\\'"#]""")  # before Python 3.12


def source_of(expression: ast.expr) -> str:
    return ast.unparse(_ToFormatCalls().visit(_Deciding().visit(copy.deepcopy(expression))))


def for_older_pythons(source: str) -> str:
    """Early releases of 3.12 write an f-string's own quote inside its fields, which 3.11 cannot read."""
    module = cst.parse_module(source)
    for string in m.findall(module, m.FormattedString(end="'")):
        text = module.code_for_node(string)
        if "'" in text[2:-1] and '"' not in text:
            source = source.replace(text, f'f"{text[2:-1]}"')
    return source


class _Deciding(ast.NodeTransformer):
    """A literal argument can leave `"daily" is None`, of which Python warns."""

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match self.generic_visit(node):
            case ast.Compare(ast.Constant(value), [ast.Is() | ast.IsNot() as test], [ast.Constant(None)]):
                return ast.Constant((value is None) == isinstance(test, ast.Is))
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.test, ast.Constant):
            return node.body if node.test.value else node.orelse
        return node


class _ToFormatCalls(ast.NodeTransformer):
    """For an f-string that holds another, or whose strings would need an escape."""

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        values: list[ast.expr] = []
        template = _template_of(node, values)
        parts = [part for value in values for part in ast.walk(value)]
        strings = [part.value for part in parts if isinstance(part, ast.Constant) and type(part.value) in (str, bytes)]
        has_an_escape = any(_NO_PLACE_IN_A_FIELD.search(repr(text).lstrip("b")[1:-1]) for text in (template, *strings))
        if not (any(isinstance(part, ast.JoinedStr) for part in parts) or (strings and has_an_escape)):
            return node
        return ast.Call(ast.Attribute(ast.Constant(template), "format", ast.Load()), list(map(self.visit, values)), [])


def _template_of(string: ast.JoinedStr, values: list[ast.expr]) -> str:
    """Adds what its fields hold to `values`."""
    template = ""
    for part in string.values:
        if isinstance(part, ast.FormattedValue):
            values.append(part.value)
            conversion = f"!{chr(part.conversion)}" if part.conversion > 0 else ""
            spec = f":{_template_of(part.format_spec, values)}" if isinstance(part.format_spec, ast.JoinedStr) else ""
            template += f"{{{conversion}{spec}}}"
        elif isinstance(part, ast.Constant):
            template += str(part.value).replace("{", "{{").replace("}", "}}")
    return template
