"""The rewrites, in order, from a file's bytes to its new bytes."""

import ast
import os
from collections.abc import Collection, Iterator
from symtable import symtable
from typing import NamedTuple

import libcst as cst

from cosmos_shaper.dagfile import joins
from cosmos_shaper.dagfile.child import Child, Question
from cosmos_shaper.dagfile.loaded import Loaded
from cosmos_shaper.dagfile.rewrite.buffers import add_buffers
from cosmos_shaper.dagfile.rewrite.edits import Edit, LeftAlone, Rewritten, encoded
from cosmos_shaper.dagfile.rewrite.imports import first_use_of_cosmos, swap_imports
from cosmos_shaper.dagfile.rewrite.loops import loop_left_alone, skip_other_dags
from cosmos_shaper.dagfile.rewrite.trial import Trial, dags_of
from cosmos_shaper.dagfile.verify.comparison import NotCompared
from cosmos_shaper.errors import InputError
from cosmos_shaper.files import read_bytes
from cosmos_shaper.limits import MAX_SOURCE_NESTING

# By the number of DAGs that a loop made.
_UNTESTED = (
    "it made none here, so no run could test it",
    "it made only one here, so no run could skip a round. Set the Variables or environment that give its items",
)


class Rewrite(NamedTuple):
    old: str
    new: str
    data: bytes  # in the file's own encoding
    left_alone: list[LeftAlone]
    not_compared: list[NotCompared]
    loops: list[int]  # the lines of those that were changed
    has_guards: bool  # which repeat the ids
    has_buffers: bool
    buffers_in_functions: list[int]  # by line
    unset_variables: list[str]  # that the file reads
    may_hand_on_classes: bool  # it now takes ours, and another file may call its functions or import them from it
    is_newly_discovered: bool  # Airflow's safe mode skipped it before
    policy: str | None  # of the cluster, if it may now get buffers


class _NestingLimit(cst.CSTVisitor):
    """LibCST's walks are recursive, so each later one must fit on the stack."""

    depth = 0

    def on_visit(self, node: cst.CSTNode) -> bool:
        self.depth += 1
        if self.depth > MAX_SOURCE_NESTING:
            raise RecursionError
        return True

    def on_leave(self, original_node: cst.CSTNode) -> None:
        self.depth -= 1


def parse_source(source: bytes, name: str) -> cst.Module:
    try:
        # Python's errors are the ones that people know. `ast.parse` would crash 3.10 on deep nesting.
        symtable(source, name, "exec")  # type: ignore[arg-type]
        module = cst.parse_module(source)
        module.visit(_NestingLimit())
        return module
    except SyntaxError as error:
        raise InputError(f"{name}, line {error.lineno or 1}: this is not valid Python: {error.msg}.") from None
    except (cst.ParserSyntaxError, ValueError) as error:
        raise InputError(f"{name} cannot be read as Python: {str(error).splitlines()[0]}") from None
    except (MemoryError, RecursionError):
        raise InputError(
            f"A statement in {name} nests deeper than the limit of {MAX_SOURCE_NESTING} levels, as a very long chain "
            "does. Split it, or import DbtTaskGroup from cosmos_shaper by hand."
        ) from None


def rewrite(
    source: bytes, module: cst.Module, loaded: Loaded | None, child: Child, name: str, *, standalone: bool
) -> Rewrite:
    """Only the edits that a run shows to be harmless. Without Airflow nothing runs, and only imports change."""

    def source_without(edits: Collection[Edit]) -> bytes:
        return encoded(_edited(module, loaded, edits, standalone=standalone).module, module, source)

    proposed = _edited(module, loaded, (), standalone=standalone)
    every_dag = bool(loaded and not loaded.full.dags) and any(edit.kind == "loop" for edit in proposed.edits)
    if every_dag:  # Airflow finds none here, so the loops are tried on those that they make and drop
        loaded = child.load(name, Question(source, every_dag=True))
        proposed = _edited(module, loaded, (), standalone=standalone)
    counts = {edit: len(dags_of(edit, loaded)) if loaded else 0 for edit in proposed.edits if edit.kind == "loop"}
    refused = {edit: _UNTESTED[count] for edit, count in counts.items() if count < len(_UNTESTED)}
    testable = [edit for edit in proposed.edits if edit not in refused]
    not_compared: list[NotCompared] = []
    unset_variables: list[str] = []
    is_newly_discovered = False
    if loaded and testable:
        trial = Trial(
            child,
            name,
            source,
            loaded,
            lambda kept: source_without({*proposed.edits} - {*kept}),
            standalone=standalone,
            every_dag=every_dag,
        )
        refused |= trial.harmful(testable)
        not_compared, unset_variables = trial.not_compared, trial.unset_variables
        is_newly_discovered = trial.is_discovered and not loaded.full.is_discovered
    left_alone = [*proposed.left_alone, *(_refusal(*pair, standalone=standalone) for pair in refused.items())]
    if loaded and not standalone:
        left_alone += _beyond_imports(loaded)
    left_alone.sort(key=lambda place: (place.file or "", place.line))
    data = source_without(refused) if refused else encoded(proposed.module, module, source)
    made = [edit for edit in proposed.edits if edit not in refused]
    is_for_others = not (loaded and loaded.full.dags) or any(map(_is_a_definition, module.body))
    return Rewrite(
        source.decode(module.encoding),
        data.decode(module.encoding),
        data,
        left_alone,
        not_compared,
        [edit.line for edit in made if edit.kind == "loop"],
        standalone and any(edit.kind == "loop" for edit in made),
        any(edit.kind == "buffer" for edit in made),
        _in_functions([edit.line for edit in made if edit.kind == "buffer"], source),
        unset_variables if made else [],
        is_for_others and any(edit.kind == "imports" for edit in made),
        bool(made) and is_newly_discovered,
        loaded.full.policy if loaded and any(edit.kind != "loop" for edit in made) else None,
    )


def _is_a_definition(statement: cst.BaseStatement) -> bool:
    return isinstance(statement, cst.FunctionDef | cst.ClassDef)


def _in_functions(lines: list[int], source: bytes) -> list[int]:
    nodes = ast.walk(ast.parse(source)) if lines else ()
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda)]
    return sorted({line for line in lines for node in functions if node.lineno <= line <= (node.end_lineno or 0)})


def _edited(module: cst.Module, loaded: Loaded | None, without: Collection[Edit], *, standalone: bool) -> Rewritten:
    if standalone and loaded:
        first = add_buffers(module, loaded, without)
    elif any(edit.kind == "imports" for edit in without):
        first = Rewritten(module)
    else:
        first = swap_imports(module)
    origins = {tuple(dag.origin) for dag in loaded.full.dags if dag.origin} if loaded else set()
    airflow = loaded.airflow if standalone and loaded else None
    second = skip_other_dags(first.module, module, origins, standalone_for=airflow, without=without)
    return Rewritten(second.module, [*first.left_alone, *second.left_alone], [*first.edits, *second.edits])


def _refusal(edit: Edit, reason: str, *, standalone: bool) -> LeftAlone:
    if edit.kind == "loop":
        return loop_left_alone(edit.line, reason, standalone=standalone)
    if edit.kind == "buffer":
        return LeftAlone(None, edit.line, f"a buffer would pay here, but {reason}", "Use cosmos_shaper's connect().")
    problem = f"cosmos_shaper's classes would load faster, but {reason}"
    return LeftAlone(None, edit.line, problem, "Remove what tells the classes apart, or try --standalone.")


def _beyond_imports(loaded: Loaded) -> Iterator[LeftAlone]:
    for path in filter(os.path.isfile, loaded.full.modules):  # a module may lie in a zip archive
        try:
            line = first_use_of_cosmos(read_bytes(path))
        except (SyntaxError, RecursionError):  # Airflow's Python may be newer than this one
            continue
        if line:
            yield LeftAlone(
                path, line, "this module imports Cosmos's classes", "Run `cosmos-shaper rewrite` on it too."
            )
    from_cosmos = {group.name for dag in loaded.full.dags for group in dag.groups}
    for site in joins.costly(loaded.full.sites):
        if not any(from_cosmos.issuperset(side) for side in joins.sides(site)):
            reason = f"it makes {site.edges:,} edges between plain groups or tasks, which no import changes"
            yield LeftAlone(site.file, site.line, reason, "Write connect(upstream, downstream), from cosmos_shaper.")
