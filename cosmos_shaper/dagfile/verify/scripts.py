"""Scripts that a task of a linked DAG starts, and that take the DAG's id from their environment."""

import re
from collections.abc import Iterator
from functools import cache
from os.path import abspath
from pathlib import Path

from cosmos_shaper.dagfile.child import Checkouts
from cosmos_shaper.dagfile.environment import import_path
from cosmos_shaper.dagfile.loaded import Dag, Parse
from cosmos_shaper.dagfile.verify.arguments import Texts
from cosmos_shaper.dagfile.verify.checkouts import checkouts_of
from cosmos_shaper.dagfile.verify.comparison import NotCompared
from cosmos_shaper.dagfile.verify.mentions import strings_in
from cosmos_shaper.dagfile.verify.twin_files import twin_files

_SCRIPT = re.compile(r"(?<![\w.-])[\w.-]+\.(?:sh|bash|py|R|rb|js|pl)\b")


def scripts_that_read_the_id(dags: list[Dag], after: Parse, after_file: str, before_file: str) -> Iterator[NotCompared]:
    """A script is looked for by its name, in AFTER's checkout or else its `dags` folder."""
    roots = [own for own, _ in checkouts_of(after_file, before_file)] or import_path(Path(abspath(after_file)))[-1:]
    files = cache(lambda: [twins.own for twins in twin_files([Checkouts(str(root), str(root)) for root in roots], ())])
    imported = set(map(Path, (*after.modules, abspath(after_file), abspath(before_file))))  # compared as code

    @cache
    def reads_the_id(name: str) -> bool:
        scripts = [file for file in files() if file.name == name and file not in imported]
        return any(b"AIRFLOW_CTX_DAG_ID" in script.read_bytes() for script in scripts)

    texts = Texts(after.parts)
    for dag in dags:
        of_dbt = {task for group in dag.groups for tasks in group.tasks.values() for task in tasks}
        for task_id in sorted(dag.tasks.keys() - of_dbt):
            for argument, text in dag.tasks[task_id].arguments.items():
                if script := next(filter(reads_the_id, _SCRIPT.findall(strings_in(texts.in_full(text)))), None):
                    reason = f"names {script}, which reads the DAG's id, and that has changed"
                    yield NotCompared(dag.dag_id, task_id, argument, reason)
