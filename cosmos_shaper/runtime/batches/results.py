"""How each node of a batch fared, over all tries so far."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cosmos_shaper.model.naming import node_name

_DONE = frozenset({"success", "pass", "warn", "no-op", "reused"})
_MOST_NAMED = 20


class Result(NamedTuple):
    unique_id: str
    status: str
    seconds: float
    message: str
    try_number: int

    @property
    def is_done(self) -> bool:
        return self.status in _DONE

    def for_xcom(self) -> dict[str, object]:
        return dict(zip(("unique_id", "status", "seconds", "message", "try"), self, strict=True))


def read_results(path: Path, try_number: int) -> list[Result]:
    return [
        Result(
            listed["unique_id"],
            listed["status"],
            round(listed.get("execution_time") or 0, 2),
            listed.get("message") or "",
            try_number,
        )
        for listed in json.loads(path.read_bytes())["results"]
    ]


def failure_message(results: Iterable[Result]) -> str | None:
    not_done = [result for result in results if not result.is_done]
    failed = [result for result in not_done if result.status != "skipped"]
    if not failed:
        return None
    lines = [f"{result.unique_id}: {result.message or result.status}" for result in failed[:_MOST_NAMED]]
    if others := failed[_MOST_NAMED:]:
        lines.append(f"Also: {', '.join(result.unique_id for result in others)}")
    return "\n".join([f"dbt build: {len(failed)} failed, {len(not_done) - len(failed)} skipped.", *lines])


def warnings_of(results: Iterable[Result]) -> Mapping[str, list[str]]:
    """With the keys that Cosmos's test tasks add to the context of `on_warning_callback`."""
    warned = [result for result in results if result.status == "warn"]
    return {
        "test_names": [node_name(result.unique_id) for result in warned],
        "test_results": [result.message for result in warned],
    }


def table(results: Sequence[Result]) -> str:
    """What went wrong comes last, where a reader of the log starts."""
    rows = sorted(results, key=lambda result: (not result.is_done, result.status != "skipped" and not result.is_done))
    counts = Counter(result.status for result in results)
    return "\n".join(
        [
            f"Results: {', '.join(f'{count} {status}' for status, count in sorted(counts.items()))}",
            f"{'status':<9}{'seconds':>9}{'try':>5}  node",
            *(f"{row.status:<9}{row.seconds:>9.2f}{row.try_number:>5}  {row.unique_id}" for row in rows),
        ]
    )
