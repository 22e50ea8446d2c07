"""Running the DAG file once, and describing what it made."""

from __future__ import annotations

import ast
import builtins
import resource
import sys
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any

from cosmos_shaper.dagfile.probe import contexts, shifts
from cosmos_shaper.dagfile.probe.dags import describe_tasks, serialize
from cosmos_shaper.dagfile.probe.origins import is_user_code, note_origins
from cosmos_shaper.dagfile.probe.recorder import Recorder
from cosmos_shaper.dagfile.probe.renders import Renders
from cosmos_shaper.dagfile.probe.stopwatch import OWN, Stopwatch
from cosmos_shaper.dagfile.probe.values import arguments_of
from cosmos_shaper.runtime.compat import DAG

_MODULE = "unusual_prefix_dag_file"  # the same for any file, so that two files' classes compare equal
_LOOKS_AT_CONTEXT = (b"needed_dags", b"parsing_context", b"PARSING_CONTEXT")


def parse(request: dict[str, Any], target: list[str] | None, show_progress: Callable[[str], None]) -> dict[str, Any]:
    watch = Stopwatch()
    renders = Renders(watch, show_progress if target is None else lambda _: None)
    recorder = Recorder(watch, renders)
    renders.install()
    recorder.install()
    origins = note_origins(request["file"])
    known_modules = set(sys.modules)
    try:
        dags = _run(request, watch, recorder)
    except BaseException as error:
        return {"error": _explain(error)}
    found: dict[str, Any] = {"seconds": {cause: seconds for cause, seconds in watch.seconds.items() if cause != OWN}}
    compares = request["compare"]
    if target:
        found["dags"] = [_on_worker(dag, target, compares) for dag in dags]
        return found
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if request["serialize"] and dags:
        show_progress("Serializing")
    found["dags"] = [
        {"dag_id": dag.dag_id, "tasks": describe_tasks(dag.tasks, with_arguments=compares)} for dag in dags
    ]
    for index, dag in enumerate(dags):
        found["dags"][index].update(
            origin=origins.get(id(dag), []),
            groups=renders.groups_of(dag),
            products=recorder.products_of(dag),
            arguments=arguments_of(dag, {}) if compares else {},
            **(serialize(dag, and_draw=compares) if request["serialize"] else {}),
        )
    if not compares:  # there serializing is part of the proof, not of the cost
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    modules = _own_modules(set(sys.modules) - known_modules)
    return {
        **found,
        "peak_mb": peak / (2**20 if sys.platform == "darwin" else 2**10),
        "sites": [site.describe() for site in recorder.sites.values()],
        "nodes": renders.nodes(),
        "modules": modules,
        "uses_shaper": "cosmos_shaper" in sys.modules,
        "samples": _samples(found["dags"]) if _differs_on_workers(renders, [request["file"], *modules]) else [],
    }


def _run(request: dict[str, Any], watch: Stopwatch, recorder: Recorder) -> list[Any]:
    path = request["file"]
    with open(request["source"], "rb") as file:
        tree = ast.parse(file.read(), path)
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    vars(module).update({"__file__": path, "__package__": request["package"], shifts.HOOK: recorder.shift})
    usual_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10 * usual_limit)  # a long chain takes more of the stack as a tree than as text
    code = compile(tree if request["compare"] else shifts.numbered(tree), path, "exec", dont_inherit=True)
    sys.setrecursionlimit(usual_limit)
    sys.path[:0] = request["import_path"]
    sys.argv[:] = ["airflow"]
    contexts.start_registering(_MODULE)
    plain_import, timed_import = builtins.__import__, watch.timed("imports", lambda *given: plain_import(*given))

    def import_module(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        is_new = name not in sys.modules or (fromlist and (globals or {}).get("__name__") == _MODULE)
        return (timed_import if is_new else plain_import)(name, globals, locals, fromlist, level)

    builtins.__import__ = import_module
    with watch.timing("other"):
        exec(code, vars(module))
        builtins.__import__ = plain_import
        named = (value for value in vars(module).values() if isinstance(value, DAG))
        dags = sorted(
            {id(dag): dag for dag in (*named, *contexts.registered_dags())}.values(), key=lambda dag: dag.dag_id
        )
        for dag in dags:
            dag.fileloc = path
            dag.validate()
    return dags


def _on_worker(dag: Any, target: list[str], compares: bool) -> dict[str, Any]:
    dag_id, task_id = target
    tasks = [dag.task_dict[task_id]] if dag.dag_id == dag_id and task_id in dag.task_dict else []
    arguments = arguments_of(dag, {}) if compares else {}
    return {"dag_id": dag.dag_id, "tasks": describe_tasks(tasks, with_arguments=compares), "arguments": arguments}


def _explain(error: BaseException) -> str:
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if is_user_code(frame.filename)]
    places = "".join(f"\n  {frame.filename}, line {frame.lineno}: {frame.line}" for frame in own[-5:])
    if isinstance(error, SystemExit):
        return f"called exit({error.code!r}).{places}"
    return f"raised {type(error).__name__}: {str(error)[:2000]}{places}"


def _own_modules(names: set[str]) -> list[str]:
    files = {getattr(sys.modules[name], "__dict__", {}).get("__file__") or "" for name in names - {_MODULE}}
    return sorted(filter(is_user_code, files))


def _differs_on_workers(renders: Renders, files: list[str]) -> bool:
    for path in files:
        with open(path, "rb") as file:
            source = file.read()
        if any(word in source for word in _LOOKS_AT_CONTEXT):
            return True
    return any(getattr(owner, "_slice_workers", False) for owner in renders.owners)


def _samples(dags: list[dict[str, Any]]) -> list[list[str]]:
    """A task of each kind in each group, in an order that spreads any first few over kinds, groups and DAGs."""
    picks: dict[Any, list[Any]] = {}
    for dag in dags:
        rendered = [
            (group["name"], key)
            for group in dag["groups"]
            for node in group["nodes"]
            for key in group["tasks"].get(node, ())
        ]
        kinds: dict[Any, list[str]] = {}
        for group, key in rendered or [("", key) for key in dag["tasks"]]:
            if key in dag["tasks"] and dag["tasks"][key]["takes_worker"]:
                kinds.setdefault((dag["tasks"][key]["operator"], key.count("."), group), []).append(key)
        for (operator, depth, _), keys in kinds.items():
            picks.setdefault((operator, depth), []).append([dag["dag_id"], sorted(keys)[len(keys) // 2]])
    ranked = [(rank, pick) for same in picks.values() for rank, pick in enumerate(reversed(same))]
    return [pick for _, pick in sorted(ranked)]
