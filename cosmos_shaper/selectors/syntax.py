"""dbt's selector syntax, from the command line or selectors.yml, parsed into a tree."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from cosmos_shaper.errors import UsageError, did_you_mean
from cosmos_shaper.limits import MAX_SELECTOR_NESTING
from cosmos_shaper.selectors.methods import check_method

UNLIMITED = -1
_UPWARD = re.compile(r"(\d{0,999})\+")
_DOWNWARD = re.compile(r"\+(\d{0,999})\Z")
_INDIRECT_SELECTIONS = ("eager", "cautious", "buildable", "empty")
_METHOD = re.compile(r"([\w.]+):")


class Criterion(NamedTuple):
    method: str
    value: Any  # text, but for a config's in YAML
    up: int = 0  # generations of parents
    down: int = 0
    parents_of_children: bool = False  # the @ operator
    indirect_selection: str = "eager"


class Combination(NamedTuple):
    operation: Literal["union", "intersection", "difference"]
    parts: tuple["Selection", ...]
    assumption: str = ""  # where the manifest's form of a selector has two readings


Selection = Criterion | Combination


def parse_selection(select: Iterable[str], exclude: Iterable[str] = ()) -> Selection:
    return Combination("difference", (_parse_terms(select), _parse_terms(exclude)))


def with_indirect_selection(selection: Selection, mode: str) -> Selection:
    """As `--indirect-selection` makes dbt read a selection from the command line."""
    if isinstance(selection, Criterion):
        return selection._replace(indirect_selection=mode)
    return selection._replace(parts=tuple(with_indirect_selection(part, mode) for part in selection.parts))


def _parse_terms(statements: Iterable[str]) -> Selection:
    """Spaces make a union and commas an intersection."""
    terms = (term for statement in statements for term in statement.split())
    return Combination(
        "union", tuple(Combination("intersection", tuple(map(_parse_criterion, term.split(",")))) for term in terms)
    )


def selection_problems(statements: Iterable[str]) -> Iterator[str]:
    for statement in statements:
        try:
            parse_selection([statement])
        except UsageError as error:
            yield str(error)


def parse_named(name: str, selectors: Mapping[str, Any]) -> Selection:
    if not selectors:
        raise UsageError(f"the selector {name!r} needs a manifest that holds selectors, and this input has none.")
    return _Definitions(selectors).named(name, 0)


def default_selector(selectors: Mapping[str, Any]) -> str | None:
    """The one that dbt uses when given neither --select nor --exclude."""
    defaults = (name for name, entry in selectors.items() if isinstance(entry, dict) and entry.get("default") is True)
    return next(defaults, None)


def _parse_criterion(text: str) -> Criterion:
    rest = text.removeprefix("@")
    up = down = 0
    if match := _UPWARD.match(rest):
        up, rest = int(match[1] or UNLIMITED), rest[match.end() :]
    if match := _DOWNWARD.search(rest):
        down, rest = int(match[1] or UNLIMITED), rest[: match.start()]
        if text.startswith("@"):
            raise _both_operators(rest)
    if match := _METHOD.match(rest):
        method, rest = match[1], rest[match.end() :]
    elif "/" in rest or "\\" in rest:
        method = "path"
    else:
        method = "file" if rest.lower().endswith((".sql", ".py", ".csv")) else "fqn"
    if not rest:
        raise UsageError(f"the selector {text!r} has no value. Leave no space after a comma or a colon.")
    if rest.startswith("--"):
        raise UsageError(f"{rest} is a flag, not a selector. Give exclusions with --exclude or in the config.")
    check_method(method, rest)
    return Criterion(method, rest, up, down, text.startswith("@"))


def _both_operators(value: object) -> UsageError:
    return UsageError(f"the selector for {value!r} has both @ and a trailing +, which dbt forbids.")


class _Definitions:
    def __init__(self, selectors: Mapping[str, Any]) -> None:
        self._selectors = selectors
        self._parsed: dict[str, Selection] = {}

    def named(self, name: str, depth: int) -> Selection:
        if name not in self._selectors:
            raise UsageError(f"the manifest has no selector {name!r}.{did_you_mean(name, self._selectors)}")
        if name not in self._parsed:
            entry = self._selectors[name]
            self._parsed[name] = self._parse(entry.get("definition") if isinstance(entry, dict) else None, depth + 1)
        return self._parsed[name]

    def _parse(self, definition: Any, depth: int) -> Selection:
        if depth > MAX_SELECTOR_NESTING:
            raise UsageError(f"a selector refers to itself, or nests deeper than {MAX_SELECTOR_NESTING} levels.")
        if isinstance(definition, str):
            return _parse_criterion(definition)  # in YAML, spaces and commas are part of the value
        if not isinstance(definition, dict):
            raise UsageError(f"the selector definition {definition!r} is neither text nor an object.")
        if "union" in definition:
            return self._combination("union", _as_list(definition["union"]), depth + 1)
        if "intersection" in definition:
            return self._combination("intersection", _as_list(definition["intersection"]), depth + 1)
        if definition.get("method") == "selector":  # dbt ignores all else beside it
            return self.named(str(definition.get("value")), depth)
        criterion = _leaf(definition)
        excluded = self._exclusions(definition, depth + 1)
        return Combination("difference", (criterion, *excluded)) if excluded else criterion

    def _combination(self, operation: Literal["union", "intersection"], items: list[Any], depth: int) -> Selection:
        """An item with `exclude` excludes from the whole, and dbt drops the rest of that item."""
        parts: list[Selection] = []
        excluded: list[Selection] = []
        assumption = ""
        for item in items:
            if not (isinstance(item, dict) and "exclude" in item):
                parts.append(self._parse(item, depth))
            elif name := self._name_of(item):
                parts.append(self.named(name, depth))
                assumption = f"writes a reference to the selector {name!r} and a copy of it alike; a reference was read"
            else:
                excluded += self._exclusions(item, depth)
        included = Combination(operation, tuple(parts), assumption)
        return Combination("difference", (included, *excluded)) if excluded else included

    def _exclusions(self, definition: dict[str, Any], depth: int) -> list[Selection]:
        return [self._parse(item, depth) for item in _as_list(definition.get("exclude", []))]

    def _name_of(self, item: dict[str, Any]) -> str | None:
        """The manifest has a selector's definition in place of each `method: selector` that names it."""
        for name, entry in self._selectors.items():
            if isinstance(entry, dict) and entry.get("definition") == item:
                return name
        return None


def _leaf(definition: dict[str, Any]) -> Criterion:
    if set(definition) == {"exclude"}:
        raise UsageError("the manifest keeps only the `exclude` of a definition that starts with it. Put it last.")
    if len(definition) == 1:
        ((method, value),) = definition.items()
    elif "method" in definition and "value" in definition:
        method, value = definition["method"], definition["value"]
    else:
        raise UsageError(f"the selector definition {definition!r} needs a 'method' and a 'value'.")
    check_method(str(method), value)
    mode = definition.get("indirect_selection", "eager")
    if mode not in _INDIRECT_SELECTIONS:
        raise UsageError(f"indirect_selection is {mode!r}. Use one of {', '.join(_INDIRECT_SELECTIONS)}.")
    parents_of_children = bool(definition.get("childrens_parents"))
    if parents_of_children and definition.get("children"):
        raise _both_operators(value)
    up, down = _generations(definition, "parents"), _generations(definition, "children")
    return Criterion(method, value, up, down, parents_of_children, mode)


def _generations(definition: dict[str, Any], direction: str) -> int:
    depth = definition.get(f"{direction}_depth")
    if depth and not re.fullmatch(r"\d{1,999}", str(depth)):
        raise UsageError(f"{direction}_depth must be a whole number, not {depth!r}.")
    if not definition.get(direction):
        return 0
    return int(depth) if depth else UNLIMITED  # to dbt the number 0 is no limit, and the text "0" is one


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
