"""The rewrites, in order, from a file's bytes to its new bytes."""

from collections.abc import Iterator
from symtable import symtable
from typing import NamedTuple

import libcst as cst

from cosmos_shaper.dagfile import joins
from cosmos_shaper.dagfile.child import Child
from cosmos_shaper.dagfile.loaded import Loaded
from cosmos_shaper.dagfile.rewrite.buffers import add_buffers
from cosmos_shaper.dagfile.rewrite.edits import LeftAlone
from cosmos_shaper.dagfile.rewrite.imports import swap_imports
from cosmos_shaper.dagfile.rewrite.loops import skip_other_dags
from cosmos_shaper.dagfile.verify.proof import changes_in_shape
from cosmos_shaper.errors import InputError
from cosmos_shaper.files import read_bytes
from cosmos_shaper.limits import MAX_SOURCE_NESTING


class Rewrite(NamedTuple):
    old: str
    new: str
    data: bytes  # in the file's own encoding
    left_alone: list[LeftAlone]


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


def rewrite(module: cst.Module, loaded: Loaded | None, *, standalone: bool) -> Rewrite:
    if standalone and loaded:
        first = add_buffers(module, loaded)
    else:
        first = swap_imports(module)._replace(left_alone=list(_beyond_imports(loaded)) if loaded else [])
    origins = {tuple(dag.origin) for dag in loaded.full.dags if dag.origin} if loaded else set()
    second = skip_other_dags(
        first.module, module, origins, standalone_for=loaded.airflow if standalone and loaded else None
    )
    left_alone = sorted([*first.left_alone, *second.left_alone], key=lambda place: (place.file or "", place.line))
    return Rewrite(module.code, second.module.code, second.module.bytes, left_alone)


def harm_done(result: Rewrite, before: Loaded, child: Child, name: str) -> str | None:
    """Run the new source in the file's place, and say what it gets wrong."""
    child.show_progress("Trying the new source")
    try:
        after = child.load(name, source=result.data)
        return next((difference.message for difference in changes_in_shape(before, after)), None)
    except InputError as error:
        return f"With it, {error}"


def _beyond_imports(loaded: Loaded) -> Iterator[LeftAlone]:
    for path in loaded.full.modules:
        module = parse_source(read_bytes(path), path)
        old, new = module.code.splitlines(), swap_imports(module).module.code.splitlines()
        if old != new:
            pairs = enumerate(zip(old, new, strict=False), 1)
            line = next((number for number, (was, now) in pairs if was != now), 1)
            yield LeftAlone(
                path, line, "this module imports Cosmos's classes", "Run `cosmos-shaper rewrite` on it too."
            )
    from_cosmos = {group.name for dag in loaded.full.dags for group in dag.groups}
    for site in joins.costly(loaded.full.sites):
        if not any(from_cosmos.issuperset(side) for side in joins.sides(site)):
            reason = f"it makes {site.edges:,} edges between plain groups or tasks, which no import changes"
            yield LeftAlone(site.file, site.line, reason, "Write connect(upstream, downstream), from cosmos_shaper.")
