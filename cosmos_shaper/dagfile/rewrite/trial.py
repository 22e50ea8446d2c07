"""Running edits in the file's place, to find those that change a DAG in a full parse or on its worker."""

from collections.abc import Callable, Sequence

from cosmos_shaper.dagfile.child import Child, Question
from cosmos_shaper.dagfile.loaded import Loaded
from cosmos_shaper.dagfile.rewrite.edits import Edit
from cosmos_shaper.dagfile.verify.comparison import Comparison, NotCompared, dags_by_id
from cosmos_shaper.dagfile.verify.differences import buffers_between
from cosmos_shaper.dagfile.verify.library_calls import FOR_FEWER_ROUNDS, changed_library_calls
from cosmos_shaper.dagfile.verify.writes import changed_writes
from cosmos_shaper.errors import InputError
from cosmos_shaper.model.naming import is_counted


def dags_of(edit: Edit, loaded: Loaded) -> list[str]:
    """The DAGs that a loop made."""
    made = (dag for dag in loaded.full.dags if dag.origin and edit.kind == "loop")
    return [dag.dag_id for dag in made if edit.line <= dag.origin[0] <= edit.number]


def _skips_no_round(dag_ids: set[str], after: Loaded) -> bool:
    workers = [worker for worker in after.workers if worker.dag_id in dag_ids and not is_counted(worker.task_id)]
    return bool(workers) and all(dag_ids <= dags_by_id(worker.parse).keys() for worker in workers)


class Trial:
    def __init__(
        self,
        child: Child,
        name: str,
        source: bytes,
        loaded: Loaded,
        source_with: Callable[[Sequence[Edit]], bytes],
        *,
        standalone: bool,
        every_dag: bool,
    ) -> None:
        self.not_compared: list[NotCompared] = []  # with the edits that passed
        self.is_discovered = False  # likewise
        self.unset_variables: list[str] = []
        self._child, self._name, self._source = child, name, source
        self._loaded, self._source_with, self._standalone = loaded, source_with, standalone
        self._every_dag = every_dag

    def harmful(self, edits: Sequence[Edit]) -> dict[Edit, str]:
        """The edits to leave out, with the reasons. The rest have run together, on every DAG's worker."""
        self._child.show_progress("Trying the new source")
        original = Question(self._source, compare=True)
        self._before, again, together = self._ask([original, original._replace(dag_ids=[]), self._question(edits)])
        self._again, self.unset_variables = again.full, self._before.full.unset_variables
        if error := self._before.full.error or again.full.error:
            raise InputError(f"{self._name} ran once, and the next time it {error}")
        problem = self._problem(edits, together)
        if problem is None:
            return {}
        if len(edits) == 1:
            return {edits[0]: problem}
        self._child.show_progress("Trying each edit alone")
        alone = self._ask([self._question([edit], dags_of(edit, self._loaded)) for edit in edits])
        problems = {edit: self._problem([edit], after) for edit, after in zip(edits, alone, strict=True)}
        refused = {edit: problem for edit, problem in problems.items() if problem}
        self.not_compared = []
        rest = [edit for edit in edits if edit not in refused]
        if rest and (not refused or self._run(rest)):
            refused |= self._one_after_another(rest)
        return refused

    def _one_after_another(self, edits: Sequence[Edit]) -> dict[Edit, str]:
        """For an edit that harms only beside another, or only the worker of a DAG that it does not make."""
        kept: list[Edit] = []
        refused = {}
        for edit in edits:
            if problem := self._run([*kept, edit]):
                refused[edit] = problem
            else:
                kept.append(edit)
        return refused

    def _run(self, edits: Sequence[Edit]) -> str | None:
        return self._problem(edits, self._ask([self._question(edits)])[0])

    def _question(self, edits: Sequence[Edit], dag_ids: list[str] | None = None) -> Question:
        return Question(self._source_with(edits), compare=True, dag_ids=dag_ids)

    def _ask(self, questions: Sequence[Question]) -> list[Loaded]:
        return self._child.ask(self._name, [each._replace(every_dag=self._every_dag) for each in questions])[0]

    def _problem(self, edits: Sequence[Edit], after: Loaded) -> str | None:
        if after.full.error:
            return f"with that edit the file {after.full.error.splitlines()[0].rstrip('.')}"
        comparison = Comparison(self._before, after, self._again)
        if comparison.differences:
            first = comparison.differences[0]
            return f"that edit would change {first.dag_id}. {first.message.splitlines()[0].rstrip('.')}"
        olds = dags_by_id(self._before.full)
        for dag in after.full.dags:
            if any(dag.tasks[key].priority_weight for key in buffers_between(olds[dag.dag_id], dag)[1]):
                return f"the file would give the buffer of {dag.dag_id} a priority_weight"
        if any(_skips_no_round(set(dags_of(edit, self._loaded)), after) for edit in edits):
            return "no worker would skip a round, as the DAGs do not get the ids that the loop gives"
        affected = self._affected_by(edits) & {worker.dag_id for worker in after.workers}
        writes = list(changed_writes(self._before, after))
        not_compared = [*comparison.not_compared, *changed_library_calls(self._before, after), *writes]
        only_named = {place for place in writes if self._is_a_log_or_temporary(place.argument, after)}
        for place in not_compared:
            if place.dag_id in affected and place.reason != FOR_FEWER_ROUNDS and place not in only_named:
                return f"not all could be compared. In {place.message.rstrip('.')}"
        self.not_compared, self.is_discovered = not_compared, after.full.is_discovered
        return None

    def _is_a_log_or_temporary(self, name: str, after: Loaded) -> bool:
        """A temporary file has another name in each load."""
        first, second = self._before.full.written.keys(), self._again.written.keys()
        write = (self._before.full.written | after.full.written).get(name)
        return bool(write and write.kind == "addition") or (first != second and name not in first & second)

    def _affected_by(self, edits: Sequence[Edit]) -> set[str]:
        """The DAGs whose workers skip rounds, so that any of their values may have changed."""
        loops = [edit for edit in edits if edit.kind == "loop"]
        if loops and self._standalone:  # its guard also skips a loop on the workers of DAGs from outside it
            return {dag.dag_id for dag in self._loaded.full.dags}
        return {dag_id for loop in loops for dag_id in dags_of(loop, self._loaded)}
