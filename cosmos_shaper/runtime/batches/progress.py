"""What a failed try leaves for the next one, in Airflow's database, so that any worker can go on from it."""

from __future__ import annotations

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from cosmos_shaper.runtime.batches.results import Result
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2

_KEY = "cosmos_shaper_batch"


class Progress(NamedTuple):
    results: list[Result]
    left_to_run: list[str]  # criteria for dbt
    datasets: dict[str, list[str]]  # URIs, under "inputs" and "outputs"


class ProgressStore:
    """Airflow 3.3 has a store for each task. Before that, XComs do not survive a retry, so it takes a Variable."""

    def __init__(self, context: Mapping[str, Any], selection: object) -> None:
        instance = context["ti"]
        self._store = context.get("task_state_store")
        self._variable = f"{_KEY}_{_digest(instance.dag_id, instance.run_id, instance.task_id, instance.map_index)}"
        # Clearing a task raises its max_tries, and a new plan may give it other nodes. Either way it starts anew.
        self._stamp = _digest(instance.max_tries, str(context["dag_run"].start_date), selection)

    def load(self) -> Progress | None:
        text = self._store.get(_KEY) if self._store is not None else _variables().get(self._variable, None)
        stamp, _, packed = str(text or "").partition(" ")
        if stamp != self._stamp:
            return None
        results, left_to_run, datasets = json.loads(zlib.decompress(b64decode(packed)))
        return Progress([Result(*fields) for fields in results], left_to_run, datasets)

    def save(self, progress: Progress) -> None:
        text = f"{self._stamp} {b64encode(zlib.compress(json.dumps(progress).encode())).decode()}"
        if self._store is not None:
            self._store.set(_KEY, text)
        else:
            _variables().set(self._variable, text)

    def delete(self) -> None:
        if self._store is not None:
            self._store.delete(_KEY)
        elif _variables().get(self._variable, None) is not None:
            _variables().delete(self._variable)


def _variables() -> Any:
    if IS_AIRFLOW_2:
        from airflow.models import Variable
    else:
        from airflow.sdk import Variable
    return Variable


def _digest(*values: object) -> str:
    return sha256(repr(values).encode()).hexdigest()[:32]
