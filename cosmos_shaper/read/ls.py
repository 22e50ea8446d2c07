"""The output of `dbt ls --output json`, with whatever dbt logged around it."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from cosmos_shaper.errors import InputError
from cosmos_shaper.limits import MAX_NODES
from cosmos_shaper.model.graph import Node
from cosmos_shaper.read.decode import loads
from cosmos_shaper.read.nodes import LS_COMMAND, OUTPUT_KEYS, BadNode, to_node

_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_CLOCK = re.compile(rb"^\d\d:\d\d:\d\d(\.\d+)?\s+")
_FAILURE = re.compile(rb"Encountered an error|(Compilation|Runtime|Parsing|Database) Error\b|Error: |error: dbt\d")
_NOTHING_SELECTED = re.compile(rb"No nodes selected|does not match any (enabled )?nodes")
_BARE_NAME = re.compile(rb"(source:)?[\w-]+([./\\][\w-]+)+")
_FIRST_KEY = re.compile(rb'\{\s*"(\w*)("?)')
_NODE_KEYS = (*OUTPUT_KEYS.encode().split(), b"alias", b"database", b"path", b"data", b"info")
_FIX = f"Write it again with: {LS_COMMAND}"


def read_ls(data: bytes, name: str) -> list[Node]:
    """Empty only when the file is blank or dbt said that it selected nothing."""
    noise: list[bytes] = []
    try:
        nodes = collect_nodes(_records(data, name, noise), name, "line")
    except InputError:
        _raise_dbt_failure(noise, name)
        raise
    _raise_dbt_failure(noise, name)
    if nodes or not noise or any(map(_NOTHING_SELECTED.search, noise)):
        return nodes
    if any(map(_BARE_NAME.fullmatch, noise)):
        raise InputError(f"{name} holds names only; `--output json` was left out. {_FIX}")
    raise InputError(f"{name} holds no dbt nodes. It should be a manifest, or have one JSON node a line. {_FIX}")


def collect_nodes(records: Iterable[tuple[int, Any]], name: str, place: str) -> list[Node]:
    nodes: dict[str, Node] = {}
    for number, record in records:
        try:
            node = to_node(record.get("unique_id"), record)
        except BadNode as problem:
            subject = record.get("unique_id") or record.get("name") or "the node"
            raise InputError(f"{name}, {place} {number}: {subject} {problem}. {_FIX}") from None
        if node and nodes.setdefault(node.id, node) != node:
            raise InputError(f"{name}, {place} {number}: {node.id} is listed twice, in two ways. {_FIX}")
        if len(nodes) > MAX_NODES:
            raise InputError(f"{name} holds more nodes than the limit of {MAX_NODES:,}.")
    return list(nodes.values())


def is_node(value: Any) -> bool:
    return type(value) is dict and ("unique_id" in value or "resource_type" in value)


def _records(data: bytes, name: str, noise: list[bytes]) -> Iterator[tuple[int, Any]]:
    lines = data.rstrip().splitlines()
    for number, line in enumerate(lines, 1):
        try:
            value = _decode(line, noise, is_last=number == len(lines))
        except orjson.JSONDecodeError as error:
            problem = "is not UTF-8" if "UTF-8" in error.msg else f"is cut short or damaged ({error.msg})"
            raise InputError(f"{name}, line {number}: a node {problem}. {_FIX}") from None
        if value is not None:
            yield number, value


def _decode(line: bytes, noise: list[bytes], *, is_last: bool = False) -> Any:
    """The node on a line, if it holds one."""
    if not line.startswith(b"{"):
        line = _CLOCK.sub(b"", _COLOUR.sub(b"", line).strip().removeprefix(b"\xef\xbb\xbf"))
    try:
        value = loads(line)
    except orjson.JSONDecodeError:
        if _is_broken_node(line) or (is_last and line == b"{"):
            raise
        value = None
    if is_node(value):
        return value
    if type(value) is dict and type(value.get("info")) is dict and type(value.get("data")) is dict:
        # --log-format json wraps each line in an event.
        message = str(value["data"].get("msg") or value["info"].get("msg"))
        if value["info"].get("level") != "error":
            return _decode(message.encode(), noise)
        line = f"Error: {value['info'].get('msg')}".encode()
    if line:
        noise.append(line)
    return None


def _is_broken_node(line: bytes) -> bool:
    first = _FIRST_KEY.match(line)
    if not first:
        return b'"unique_id":' in line and b'"resource_type":' in line
    key, closed = first.groups()
    return key in _NODE_KEYS if closed else any(known.startswith(key) for known in _NODE_KEYS)


def _raise_dbt_failure(noise: list[bytes], name: str) -> None:
    for index, line in enumerate(noise):
        if _FAILURE.match(line):
            quoted = "\n".join(f"  {text[:300].decode(errors='replace')}" for text in noise[index : index + 8])
            raise InputError(f"{name} holds an error from dbt:\n{quoted}\nFix that, then run `dbt ls` again.")
