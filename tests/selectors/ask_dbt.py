"""Run by dbt's Python: for each line with a project folder and lists of flags, prints what `dbt ls` lists."""

import json
import sys

from dbt.cli.main import dbtRunner
from dbt.flags import get_flags
from dbt.task.list import ListTask
from dbt_common.events.contextvars import task_contextvars

task = None
list_nodes = ListTask.run


def remember(self):
    global task
    task = self
    return list_nodes(self)


def answer(flags):
    """Starting a command is most of its cost, so one `dbt ls` is given each selection in turn."""
    options = dict(zip(flags[::2], flags[1::2], strict=True))
    for name in ("select", "exclude"):
        object.__setattr__(task.args, name, tuple(options.get(f"--{name}", "").split()))
    object.__setattr__(task.args, "selector", options.get("--selector"))
    object.__setattr__(get_flags(), "INDIRECT_SELECTION", options.get("--indirect-selection", "eager"))
    with task_contextvars(project_root=task.config.project_root):
        return sorted(task.get_node_selector().get_selected(task.get_selection_spec()))


ListTask.run = remember
for line in sys.stdin:
    request = json.loads(line)
    if folder := request.get("folder"):
        where = ["--project-dir", folder, "--profiles-dir", folder]
        everything = ["--select", "fqn:* source:*", "--output", "json", "--output-keys", request["keys"]]
        run = dbtRunner().invoke(["ls", "--log-level", "none", "--log-level-file", "none", *where, *everything])
        reply = run.result if run.success else {"error": str(run.exception)}
    else:
        reply = [answer(flags) for flags in request["cases"]]
    print("reply", json.dumps(reply), flush=True)
