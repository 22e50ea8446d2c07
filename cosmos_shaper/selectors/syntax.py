"""dbt's selector syntax, from the command line or selectors.yml, parsed into a tree."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from cosmos_shaper.errors import UsageError, did_you_mean
from cosmos_shaper.limits import MAX_SELECTOR_NESTING
from cosmos_shaper.selectors.methods import check_method

UNLIMITED = -1
_UPWARD = re.compile(r"(\d{0,9})\+")
_DOWNWARD = re.compile(r"\+(\d{0,9})\Z")
_METHOD = re.compile(r"([\w.]+):")


class Criterion(NamedTuple):
    method: str
    value: str
    up: int = 0  # generations of parents
    down: int = 0
    parents_of_children: bool = False  # the @ operator


class Combination(NamedTuple):
    operation: Literal["union", "intersection", "difference"]
    parts: tuple["Selection", ...]


Selection = Criterion | Combination


def parse_selection(statements: Iterable[str]) -> Selection:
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


def _parse_criterion(text: str) -> Criterion:
    rest = text.removeprefix("@")
    up = down = 0
    if match := _UPWARD.match(rest):
        up, rest = int(match[1] or UNLIMITED), rest[match.end() :]
    if match := _DOWNWARD.search(rest):
        down, rest = int(match[1] or UNLIMITED), rest[: match.start()]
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
    return _checked(Criterion(method, rest, up, down, text.startswith("@")))


def _checked(criterion: Criterion) -> Criterion:
    if criterion.parents_of_children and criterion.down:
        raise UsageError(f"the selector for {criterion.value!r} has both @ and a trailing +, which dbt forbids.")
    check_method(criterion.method, criterion.value)
    return criterion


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
            return parse_selection([definition])
        if not isinstance(definition, dict):
            raise UsageError(f"the selector definition {definition!r} is neither text nor an object.")
        included: Selection
        if "union" in definition or "intersection" in definition:
            operation: Literal["union", "intersection"] = "union" if "union" in definition else "intersection"
            items = _as_list(definition[operation])
            exclusions = [item for item in items if isinstance(item, dict) and set(item) == {"exclude"}]
            excluded = [part for item in exclusions for part in _as_list(item["exclude"])]
            parts = (self._parse(item, depth + 1) for item in items if item not in exclusions)
            included = Combination(operation, tuple(parts))
        else:
            included, excluded = self._leaf(definition, depth), _as_list(definition.get("exclude", []))
        if not excluded:
            return included
        return Combination("difference", (included, *(self._parse(item, depth + 1) for item in excluded)))

    def _leaf(self, definition: dict[str, Any], depth: int) -> Selection:
        if len(definition) == 1:
            ((method, value),) = definition.items()
        elif "method" in definition and "value" in definition:
            method, value = definition["method"], definition["value"]
        else:
            raise UsageError(f"the selector definition {definition!r} needs a 'method' and a 'value'.")
        if method == "selector":
            return self.named(str(value), depth)
        if definition.get("indirect_selection", "eager") != "eager":
            raise UsageError(f"indirect_selection: {definition['indirect_selection']} is not supported; only eager is.")
        up, down = _generations(definition, "parents"), _generations(definition, "children")
        return _checked(Criterion(str(method), str(value), up, down, bool(definition.get("childrens_parents"))))


def _generations(definition: dict[str, Any], direction: str) -> int:
    depth = definition.get(f"{direction}_depth")
    if depth is not None and not re.fullmatch(r"\d{1,9}", str(depth)):
        raise UsageError(f"{direction}_depth must be a whole number, not {depth!r}.")
    return (UNLIMITED if depth is None else int(depth)) if definition.get(direction) else 0


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
