"""The proof that two DAG files make the same DAGs, buffers aside."""

import ast
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial, reduce
from itertools import islice
from os.path import abspath
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from cosmos_shaper.dagfile.as_shape import graph_of
from cosmos_shaper.dagfile.child import Checkouts, Child, Question
from cosmos_shaper.dagfile.loaded import Dag, Loaded, Parse
from cosmos_shaper.dagfile.profile.costs import shown_path
from cosmos_shaper.dagfile.topology import Cycle, Topology
from cosmos_shaper.dagfile.verify.checkouts import borrowed, borrowed_after_a_move, checkouts_of, refuse_borrowed
from cosmos_shaper.dagfile.verify.comparison import UNSTABLE, Comparison, NotCompared, dags_by_id
from cosmos_shaper.dagfile.verify.differences import Difference, buffers_between
from cosmos_shaper.dagfile.verify.library_calls import changed_library_calls
from cosmos_shaper.dagfile.verify.listings import in_named_folders, listed_folders
from cosmos_shaper.dagfile.verify.named_files import changed_named_files
from cosmos_shaper.dagfile.verify.scripts import files_that_read_the_id
from cosmos_shaper.dagfile.verify.set_order import changes_with_the_seed, has_new_use_of_a_set
from cosmos_shaper.dagfile.verify.sources import is_same_code, trees_of
from cosmos_shaper.dagfile.verify.succession import Succession, Wait, old_and_successors
from cosmos_shaper.dagfile.verify.successors import SuccessorComparison
from cosmos_shaper.dagfile.verify.surroundings import notes_on_loading, notes_on_source
from cosmos_shaper.dagfile.verify.switches import read_by_one_file, read_in_another_way, switches_in
from cosmos_shaper.dagfile.verify.twin_files import Twins, are_alike, changed_files, files_for_tasks, twin_files
from cosmos_shaper.dagfile.verify.writes import changed_writes
from cosmos_shaper.phrases import counted

WORKERS_TRIED = 6
NEWLY_DISCOVERED = (
    "Airflow skipped the old file, which lacks the word 'airflow' or 'dag', and will load the new one. "
    "If it should not, list it in .airflowignore."
)
POLICY_NOT_APPLIED = "The cluster's {} was not applied here. It gets the buffers too, so it must accept them."
_PATHS_NAMED = 3
_Sources = tuple[list[ast.Module], list[ast.Module]]  # BEFORE's and AFTER's, with their modules


class FileCost(NamedTuple):
    file: str
    tasks: int
    edges: int
    load_seconds: float
    is_estimate: bool
    peak_mb: float


class Proof(NamedTuple):
    airflow: str
    cosmos: str | None
    reordered: bool
    dags: list[str]
    before: FileCost
    after: FileCost
    buffers: list[str]
    worker_seconds: dict[str, float]  # by task id
    differences: list[Difference]
    notes: list[str]
    not_compared: list[NotCompared]
    successors: list[str]  # the linked DAGs that took one old DAG's place
    waived: list[Wait]  # by `no_wait`


def verify(child: Child, before_file: str, after_file: str, *more_files: str, reordered: bool) -> Proof:
    checkouts = checkouts_of(before_file, after_file)
    before = child.load_dags(before_file, Question(compare=True), checkouts)
    question = Question(compare=True, serialize=True, workers=WORKERS_TRIED)
    after_files = (after_file, *more_files)
    after = _load_together(child, after_files, question, before_file)
    shared = sorted(set(before.full.modules) & set(after.full.modules))
    refuse_borrowed([*shared, *before.full.early_modules], checkouts)
    olds, news = dags_by_id(before.full), dags_by_id(after.full)
    lineage = graph_of(before.full, before_file) if reordered else None
    compare: Callable[..., Comparison] = Comparison
    successors: list[Dag] = []
    if found := old_and_successors(before.full, after.full):
        old, successors = found
        graph = lineage or graph_of(before.full, before_file)
        compare = partial(
            SuccessorComparison, Succession(old, successors, graph, before.full.ephemeral, reordered=reordered)
        )
        olds |= {dag.dag_id: old for dag in successors}
    comparison = compare(before, after, None, lineage)
    if comparison.has_changed_arguments:
        child.show_progress("Some arguments differ, so looking for those that change at every parse")
        again = child.load(before_file, Question(compare=True, dag_ids=[]), checkouts)
        comparison = compare(before, after, again.full, lineage)
    not_compared = [*comparison.not_compared, *_inputs_not_compared(before.full, after.full, checkouts)]
    dag_files = [before_file, *after_files]
    renamed = [dag.dag_id for dag in successors if olds[dag.dag_id].dag_id != dag.dag_id]
    not_compared += files_that_read_the_id(renamed, dag_files)
    alike = checkouts if are_alike(checkouts, dag_files) else []
    files = list(twin_files(alike, dag_files))
    for module, twin in islice(borrowed_after_a_move(shared, dag_files, files), _PATHS_NAMED):
        reason = f"is imported by both files, though {shown_path(str(twin))} differs from it"
        not_compared += (NotCompared(dag_id, None, shown_path(str(module)), reason) for dag_id in news)
    sources = trees_of([before_file, *before.full.modules]), trees_of([*after_files, *after.full.modules])
    is_same_program = (
        all(sources) and is_same_code(*sources) and _read_the_same(before.full, after.full, checkouts, dag_files)
    )
    not_compared += changed_writes(before, after, is_same_program=is_same_program)
    not_compared += changed_library_calls(before, after, is_same_program=is_same_program)
    explained = {(place.dag_id, place.task_id) for place in comparison.differences}
    not_compared += (place for place in _named_files(after.full, alike, dag_files, files) if place[:2] not in explained)
    if not comparison.differences and has_new_use_of_a_set(*sources):
        child.show_progress("The file uses a set in a new way, so looking for what follows its order")
        plain = Question(compare=True, dag_ids=[])
        not_compared += changes_with_the_seed(
            replace(after, workers=[]),
            lambda seed: _load_together(child._replace(hash_seed=seed), after_files, plain, before_file),
            known=comparison.not_compared,
        )
    notes = list(comparison.notes()) if isinstance(comparison, SuccessorComparison) else []
    if names := sorted({place.argument for place in comparison.not_compared if place.reason == UNSTABLE}):
        notes.append(f"Not compared, because they change at every parse of {before_file}: {', '.join(names)}.")
    if not is_same_program:
        notes += [*_notes_on_variables(before.full, after.full, sources), *notes_on_source(*sources)]
    notes += notes_on_loading(before, after)
    buffers = []
    for dag_id, new in news.items():
        old = olds.get(dag_id, new)
        gone, added = buffers_between(old, new)
        buffers += sorted(added)
        notes += _buffer_notes(old, gone, new, added)
    if buffers and after.full.policy:
        notes.append(POLICY_NOT_APPLIED.format(after.full.policy))
    notes += _notes_on_files(before, after, shared, _changed_for_tasks(before.full, after.full, alike, files))
    return Proof(
        after.airflow,
        after.cosmos,
        reordered,
        sorted({*olds, *news}),
        _cost(before, before_file),
        _cost(after, ", ".join(after_files)),
        buffers,
        {worker.task_id: worker.parse.total_seconds for worker in after.workers},
        comparison.differences,
        notes,
        not_compared,
        [dag.dag_id for dag in successors],
        comparison.waived if isinstance(comparison, SuccessorComparison) else [],
    )


def _read_the_same(before: Parse, after: Parse, checkouts: list[Checkouts], dag_files: list[str]) -> bool:
    code = {*before.modules, *after.modules, *map(abspath, dag_files)}  # which is compared without its comments
    read = {*before.read_paths, *after.read_paths} - code
    return not any(path.is_file() for path, _ in borrowed(read, checkouts))


def _named_files(
    parse: Parse, checkouts: list[Checkouts], dag_files: list[str], files: list[Twins]
) -> list[NotCompared]:
    named = {place[:3]: place for place in changed_named_files(parse, checkouts, dag_files, files)}
    return [*named.values(), *(place for place in listed_folders(parse, checkouts, files) if place[:3] not in named)]


def _notes_on_variables(before: Parse, after: Parse, sources: _Sources) -> Iterator[str]:
    if switches := switches_in(*sources, {*before.variables, *after.variables}):
        yield (
            f"The files choose by {', '.join(switches)}, and were loaded only as that is set here. "
            "Run `verify` with each value that you deploy."
        )
    if unshared := read_by_one_file(before, after):
        names = ", ".join(unshared[:_PATHS_NAMED])
        yield f"Only one of the files reads {names}, so they may agree only as that is set here."
    if unset := read_in_another_way(*sources, {*before.unset_variables} & {*after.unset_variables}):
        yield f"Not set here, and read in another way: {', '.join(unset)}. Run `verify` with your values."


def _inputs_not_compared(before: Parse, after: Parse, checkouts: list[Checkouts]) -> Iterator[NotCompared]:
    """Any of the DAGs may depend on what the file read."""
    unshared = sorted({*before.unset_variables} ^ {*after.unset_variables})
    reasons = dict.fromkeys(unshared, "is not set here, and only one of the files reads it")
    for name in sorted({*before.set_late} ^ {*after.set_late}):
        reasons[name] = "is set after a library has read it, in only one of the files"
    for name in () if before.found_in_subfolder else after.found_in_subfolder:
        reasons[f"the module {name}"] = "is found only beside the file, where Airflow does not look unless told to"
    for path, twin in islice(borrowed(sorted({*before.read_paths} & {*after.read_paths}), checkouts), _PATHS_NAMED):
        reasons[shown_path(str(path))] = f"is read by both files, though {shown_path(str(twin))} differs from it"
    return (NotCompared(dag.dag_id, None, *pair) for dag in after.dags for pair in reasons.items())


def _changed_for_tasks(before: Parse, after: Parse, checkouts: list[Checkouts], files: list[Twins]) -> list[Path]:
    """A module is compared as code, so it counts only where a task may also take it as a file."""
    modules = [*before.modules, *after.modules]
    changed, code = changed_files(files, modules), set(map(Path, modules))
    others = [twins for twins in changed if code.isdisjoint(twins)]
    as_files = in_named_folders(after, checkouts, [twins for twins in changed if not code.isdisjoint(twins)])
    return files_for_tasks([*others, *as_files], [*before.read_paths, *after.read_paths])


def _notes_on_files(before: Loaded, after: Loaded, shared_modules: list[str], changed: list[Path]) -> Iterator[str]:
    if shared_modules:
        names = ", ".join(map(shown_path, shared_modules[:_PATHS_NAMED]))
        yield f"Both files import the same {names}. To check a change there, keep it at one place in two checkouts."
    if changed:
        names = ", ".join(shown_path(str(path)) for path in changed[:_PATHS_NAMED])
        yield (
            f"The checkouts also differ in {counted(len(changed), 'file')}, such as {names}. "
            "A task may open one by a name that it works out as it runs."
        )
    if after.full.is_discovered and not before.full.is_discovered:
        yield NEWLY_DISCOVERED
    if after.full.uses_shaper and not after.has_shaper:
        yield "That Python has no cosmos-shaper, so this copy was lent to it. Install it before you deploy."


def _load_together(child: Child, files: Sequence[str], question: Question, before_file: str) -> Loaded:
    return reduce(_together, (child.load_dags(file, question, checkouts_of(file, before_file)) for file in files))


def _together(first: Loaded, second: Loaded) -> Loaded:
    one, other = first.full, second.full
    full = replace(
        one,
        dags=one.dags + other.dags,
        parts=one.parts | other.parts,
        sites=one.sites + other.sites,
        modules=one.modules + other.modules,
        early_modules=one.early_modules + other.early_modules,
        is_discovered=one.is_discovered and other.is_discovered,
        uses_shaper=one.uses_shaper or other.uses_shaper,
        found_in_subfolder=one.found_in_subfolder + other.found_in_subfolder,
        has_relative_import=one.has_relative_import or other.has_relative_import,
        read_paths=one.read_paths + other.read_paths,
        variables=one.variables + other.variables,
        unset_variables=one.unset_variables + other.unset_variables,
        library_calls=one.library_calls + other.library_calls,
        uses_the_database=one.uses_the_database or other.uses_the_database,
        may_delete_rows=one.may_delete_rows or other.may_delete_rows,
        set_late=one.set_late + other.set_late,
        written=one.written | other.written,
        seconds={"all": sum(one.seconds.values()) + sum(other.seconds.values())},
        peak_mb=max(one.peak_mb, other.peak_mb),
    )
    return replace(first, full=full, workers=first.workers + second.workers)


def _buffer_notes(old: Dag, gone: Collection[str], new: Dag, added: Collection[str]) -> Iterator[str]:
    for task_id in sorted(added):
        if new.tasks[task_id].priority_weight:
            yield f"The buffer {task_id} of {new.dag_id} adds its priority_weight to the tasks before it. Set it to 0."
    for task_id in sorted(gone):
        if old.tasks[task_id].priority_weight:
            yield f"The buffer {task_id} of {old.dag_id} is gone, so the tasks before it lose its priority_weight."


def _cost(loaded: Loaded, file: str) -> FileCost:
    parse = loaded.full
    try:
        edges = sum(Topology(dag).edges for dag in parse.dags)
    except Cycle:
        edges = sum(len(task.downstream) for dag in parse.dags for task in dag.tasks.values())
    tasks = sum(len(dag.tasks) for dag in parse.dags)
    return FileCost(file, tasks, edges, parse.total_seconds, parse.recorded_seconds > 0, parse.peak_mb)
