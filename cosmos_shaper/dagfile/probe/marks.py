"""What the walk notes of a value beside its doubts. A mark travels with them, but is never shown."""

from __future__ import annotations

from collections.abc import Sequence

# Each of these matters only where the thing that is read has changed.
READS_TASKS = "reads its DAG's tasks"
READS_NEIGHBOURS = "reads its neighbours"
HOLDS_A_TASK = "holds a task"  # whose neighbours may be the ones that are read
HOLDS_A_BRANCH = "holds a branch's class"  # whose `execute` would act on the task's own children
READS_A_FILE = "reads a file"
FILLS_A_TEMPLATE = "fills a template"  # if on a file's text, that may read anything
READS_OWNER = "reads an owner"  # a DAG's lists those of its tasks

# Each of these puts more among a task's arguments.
READS_GROUP = "reads its group"
READS_FOLDER = "reads its DAG's folder"
READS_TAGS = "reads its DAG's tags"  # Airflow 2 keeps their order
RENDERS = "renders"  # then the extensions of its template files
RENDERS_FIELDS = "has its task's fields rendered"
REFLECTION = "reflection"  # then an attribute, and a definition's value of it, or nothing for a reader
RUNS_A_QUERY = "runs a query"
NAMED_IN_A_QUERY = "has after an @"  # then a word

RUNS_OWN_CODE = "runs the user's code"  # so it matters which objects it shares
CHANGES_A_CONTAINER = "changes a list, a dictionary or a set"
RUNS_ON_IMPORT = "runs on import"  # then a digest of the code
IMPORT_HELD_BACK = f"{RUNS_ON_IMPORT} what is not imported yet"
IDENTITY = "identity"  # then a kind of use, a name, what tells one of that name from another, and the user

_MARKS = (
    *(READS_TASKS, READS_NEIGHBOURS, HOLDS_A_TASK, HOLDS_A_BRANCH, READS_A_FILE, FILLS_A_TEMPLATE, READS_OWNER),
    *(READS_GROUP, READS_FOLDER, READS_TAGS, REFLECTION, RUNS_OWN_CODE, CHANGES_A_CONTAINER, RUNS_ON_IMPORT, IDENTITY),
    *(RUNS_A_QUERY, NAMED_IN_A_QUERY),
)


def is_doubt(note: str) -> bool:
    """A mark of rendering is one, until its template files are compared."""
    return not note.startswith(_MARKS)


def renders_mark(extensions: Sequence[str]) -> str:
    return " ".join([RENDERS, *extensions])
