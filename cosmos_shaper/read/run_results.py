"""run_results.json: how long each node took."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from cosmos_shaper.errors import InputError
from cosmos_shaper.files import as_utf8, read_bytes
from cosmos_shaper.phrases import counted

_FIX = "Pass the target/run_results.json that `dbt build` wrote."


class RunResults(NamedTuple):
    seconds: dict[str, float]  # by unique id
    source: str  # the files, in words


class _Attempt(NamedTuple):
    seconds: float
    finished: bool  # an error cuts it short; a test that fails has still run to its end


def run_results_files(paths: Iterable[str]) -> list[str]:
    """Each file once. A folder stands for each run_results*.json in or below it."""
    files = []
    for path in filter(None, paths):
        found = sorted(map(str, Path(path).rglob("run_results*.json"))) if os.path.isdir(path) else [path]
        if not found:
            raise InputError(f"{path} is a folder with no run_results*.json in or below it. {_FIX}")
        files += found
    return list({os.path.realpath(file): file for file in files}.values())


def read_run_results(paths: Sequence[str]) -> RunResults:
    """A node that is in several files takes the median, of its finished attempts if it has any."""
    attempts: dict[str, list[_Attempt]] = {}
    for path in paths:
        for node, attempt in _read(path).items():
            attempts.setdefault(node, []).append(attempt)
    source = paths[0] if len(paths) == 1 else f"{paths[0]}, with {counted(len(paths) - 1, 'other file')},"
    return RunResults({node: _typical_seconds(found) for node, found in attempts.items()}, source)


def _typical_seconds(attempts: Sequence[_Attempt]) -> float:
    counting = [attempt for attempt in attempts if attempt.finished] or attempts
    return sorted(attempt.seconds for attempt in counting)[len(counting) // 2]


def _read(path: str) -> dict[str, _Attempt]:
    """Skipped nodes took no time that says anything, and are left out."""
    try:
        results = orjson.loads(as_utf8(read_bytes(path), path))["results"]
        attempts = {
            str(result["unique_id"]): _Attempt(max(float(result["execution_time"]), 0), result.get("status") != "error")
            for result in results
            if result.get("status") != "skipped"
        }
    except orjson.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: it is cut short or damaged ({error.msg}). {_FIX}") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} has no 'results' with a 'unique_id' and an 'execution_time'. {_FIX}") from None
    return {node: attempt for node, attempt in attempts.items() if attempt.seconds < float("inf")}
