"""A batch's operator: Cosmos's `dbt build`, with failures, retries and datasets kept for each node."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging import Logger
from typing import TYPE_CHECKING, Any

from cosmos.operators.local import DbtBuildLocalOperator

from cosmos_shaper.runtime.batches.results import failure_message, table, warnings_of
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, task_exceptions

if IS_AIRFLOW_2:
    from airflow.datasets import Dataset
else:
    from airflow.sdk import Asset as Dataset

if TYPE_CHECKING:
    from cosmos_shaper.runtime.batches.attempt import Attempt

XCOM_KEY = "dbt_results"
_RENEW = "Run `cosmos-shaper shape` again, and deploy the plan with the project."


class BatchMixin:
    log: Logger
    select: str
    exclude: str | None
    callback: Any
    extra_context: dict[str, Any]
    on_warning_callback: Callable[[dict[str, Any]], None] | None = None
    _attempt: Attempt | None = None

    def execute(self, context: Any, **arguments: Any) -> None:
        from cosmos_shaper.runtime.batches.attempt import Attempt

        context.update(self.extra_context)  # as Cosmos's run task does, for callbacks
        attempt = Attempt(context, self.extra_context["dbt_batch"], (self.select, self.exclude), self.log)
        try:
            with self._set_up_for(attempt):
                super().execute(context, **arguments)  # type: ignore[misc]
        except task_exceptions().AirflowSkipException:
            self._conclude(attempt, context, has_failed=False)
            raise
        except Exception as error:
            self._conclude(attempt, context, has_failed=True)
            if message := failure_message(attempt.new_results):
                raise task_exceptions().AirflowException(message) from error
            raise
        self._conclude(attempt, context, has_failed=False)

    def get_datasets(self, source: str) -> list[Any]:
        """Airflow sends a task's events only when it succeeds, so that try speaks for the earlier ones too."""
        found = {dataset.uri: dataset for dataset in super().get_datasets(source)}  # type: ignore[misc]
        if self._attempt:
            found = {**{uri: Dataset(uri) for uri in self._attempt.earlier.datasets.get(source, ())}, **found}
            self._attempt.datasets[source] = list(found)
        return list(found.values())

    @contextmanager
    def _set_up_for(self, attempt: Attempt) -> Iterator[None]:
        changes: dict[str, object] = {
            "_attempt": attempt,
            "callback": _before(attempt.read_artifacts, self.callback),
            "on_warning_callback": None,  # Cosmos's build operator would call it without a warning
        }
        if left := attempt.earlier.left_to_run:
            self.log.info("Running only the %d nodes that failed or were skipped before.", len(left))
            changes |= {"select": " ".join(left), "exclude": None, "indirect_selection": "empty"}
        before = {name: getattr(self, name) for name in changes}
        vars(self).update(changes)
        try:
            yield
        finally:
            vars(self).update(before)

    def _conclude(self, attempt: Attempt, context: Any, *, has_failed: bool) -> None:
        faults = attempt.drift.faults
        attempt.finish(may_be_retried=has_failed and not faults)
        if remarks := attempt.drift.remarks:
            self.log.warning("The plan is stale: %s. %s", "; ".join(remarks), _RENEW)
        if attempt.unchecked_because:
            self.log.warning("The deployed project was not compared with the plan. %s", attempt.unchecked_because)
        if results := attempt.results:
            context["ti"].xcom_push(key=XCOM_KEY, value=[result.for_xcom() for result in results])
            self.log.info("%s", table(results))
        if self.on_warning_callback and (warned := warnings_of(attempt.new_results))["test_names"]:
            self.on_warning_callback({**context, **warned})
        if faults:
            raise task_exceptions().AirflowFailException(f"The plan is stale: {'; '.join(faults)}. {_RENEW}")


class DbtBatchLocalOperator(BatchMixin, DbtBuildLocalOperator):
    pass


def _before(ours: Callable[..., None], theirs: Any) -> object:
    if isinstance(theirs, (list, str)):  # only a Cosmos that takes a list takes these
        return [ours, *([theirs] if isinstance(theirs, str) else theirs)]

    def both(project_dir: str, **arguments: object) -> None:
        ours(project_dir)
        if theirs:
            theirs(project_dir, **arguments)

    return both
