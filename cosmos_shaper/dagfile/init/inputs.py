"""The dbt output that a DAG's plan is made from, and the commands that write both."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cosmos_shaper.config.file import OWN_FILE
from cosmos_shaper.dagfile.loaded import GroupCall
from cosmos_shaper.dagfile.profile.costs import shown_path

# Those that Cosmos asks for. With others, the tasks would get other facts about their nodes.
_LS_KEYS = "name unique_id resource_type depends_on original_file_path tags config freshness fqn"


class Inputs(NamedTuple):
    files: tuple[str, ...]  # several are one for each layer
    is_read_by_cosmos: bool
    command: str | None = None  # that writes the file


def inputs_of(calls: Sequence[GroupCall]) -> Inputs:
    first, project = calls[0], shown_path(calls[0].project or ".")
    if first.load_mode == "DBT_LS_FILE":
        return Inputs(tuple(shown_path(str(call.ls_file)) for call in calls), is_read_by_cosmos=True)
    if first.load_mode == "DBT_MANIFEST" and first.manifest:
        return Inputs((shown_path(first.manifest),), is_read_by_cosmos=True)
    if first.load_mode.startswith("DBT_LS") and not any(call.selector for call in calls):
        file = os.path.normpath(os.path.join(project, "dbt_ls.jsonl"))
        words = ["dbt", "ls", "--project-dir", project, "--output", "json", "--output-keys", _LS_KEYS]
        return Inputs((file,), False, f"{shlex.join(words)} > {shlex.quote(file)}")
    manifest = os.path.normpath(os.path.join(project, "target", "manifest.json"))
    return Inputs((manifest,), False, shlex.join(["dbt", "parse", "--project-dir", project]))


def commands_for(inputs: Inputs, layers: Sequence[str], plan: str, config: str) -> list[str]:
    files, commands = list(map(as_argument, inputs.files)), [inputs.command] if inputs.command else []
    for number, file in enumerate(files if len(files) > 1 else ()):
        if Path(file).stem != layers[number]:  # the file's name names the layer
            files[number] = as_argument(os.path.join(os.path.dirname(plan), f"{layers[number]}.jsonl"))
            commands.append(shlex.join(["cp", file, files[number]]))
    named = [] if config == OWN_FILE else ["--config", config]
    return [*commands, shlex.join(["cosmos-shaper", "shape", *files, "--out", plan, *named])]


def as_argument(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
