"""One try of a batch on a worker: what it has to run, and what it concludes from dbt's artifacts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from logging import Logger
from pathlib import Path
from typing import Any, TypeVar

from cosmos_shaper.errors import InputError, UsageError
from cosmos_shaper.files import read_bytes
from cosmos_shaper.limits import MAX_SELECTION_BYTES
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.read.inputs import read_graph
from cosmos_shaper.runtime.batches.drift import Drift, PlannedBatch
from cosmos_shaper.runtime.batches.progress import Progress, ProgressStore
from cosmos_shaper.runtime.batches.results import Result, read_results
from cosmos_shaper.selectors.criteria import Criteria

_Value = TypeVar("_Value")


class Attempt:
    def __init__(self, context: Mapping[str, Any], batch: Mapping[str, Any], selection: object, log: Logger) -> None:
        self._instance, self._log = context["ti"], log
        self._try_number: int = self._instance.try_number
        self._store = ProgressStore(context, selection)
        earlier = self._with_store(self._store.load) if self._try_number > 1 else None
        self.earlier = earlier or Progress([], [], {})
        self.datasets = dict(self.earlier.datasets)
        self.new_results: list[Result] = []
        self.drift = Drift([], [])
        self.unchecked_because = "dbt wrote no target/run_results.json."
        self._project: DbtGraph | None = None
        self._planned: PlannedBatch | InputError
        try:
            self._planned = PlannedBatch(batch)
        except InputError as error:
            self._planned = error

    @property
    def results(self) -> list[Result]:
        return list({result.unique_id: result for result in (*self.earlier.results, *self.new_results)}.values())

    def read_artifacts(self, project_dir: str, **_: object) -> None:
        results, manifest = (Path(project_dir, "target", name) for name in ("run_results.json", "manifest.json"))
        if not results.is_file():
            return
        self.new_results = read_results(results, self._try_number)
        try:
            self._project = read_graph(read_bytes(str(manifest)), str(manifest))
            if isinstance(self._planned, InputError):
                raise self._planned
            self.drift = self._planned.drift(self._project, {result.unique_id for result in self.results})
        except InputError as error:
            self.unchecked_because = str(error)
        else:
            self.unchecked_because = ""

    def finish(self, *, may_be_retried: bool) -> None:
        """A try that learned nothing leaves the store as it is."""
        if not may_be_retried or self._try_number > self._instance.max_tries:
            if self._try_number > 1:
                self._with_store(self._store.delete)
        elif self.new_results and (left_to_run := self._left_to_run()):
            self._with_store(lambda: self._store.save(Progress(self.results, left_to_run, self.datasets)))

    def _left_to_run(self) -> list[str]:
        if self._project is None:
            return []
        nodes = self._project.nodes
        left = [result.unique_id for result in self.results if not result.is_done]
        # With --fail-fast, dbt may stop before it has listed a node.
        if isinstance(self._planned, PlannedBatch):
            left += self._planned.not_reported({result.unique_id for result in self.results}, self._project)
        try:
            criteria = sorted(Criteria(self._project).one_by_one(key for key in left if _is_selectable(key, nodes)))
        except UsageError:
            return []
        return criteria if len(" ".join(criteria).encode()) <= MAX_SELECTION_BYTES else []

    def _with_store(self, use: Callable[[], _Value]) -> _Value | None:
        try:
            return use()
        except Exception as error:  # whichever backend it is, running too much is better than failing
            self._log.warning("Airflow could not keep this batch's progress, so a retry may run all of it: %s", error)
            return None


def _is_selectable(key: str, nodes: Mapping[str, object]) -> bool:
    return key in nodes and not key.startswith("operation.")  # hooks run with every command
