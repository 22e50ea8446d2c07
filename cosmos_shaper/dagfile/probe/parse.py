"""Running the DAG file once, and describing what it made."""

from __future__ import annotations

import ast
import builtins
import gc
import linecache
import marshal
import os
import resource
import sys
import traceback
from collections.abc import Callable
from importlib.util import decode_source
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from airflow.configuration import conf
from airflow.utils.file import might_contain_dag

from cosmos_shaper.dagfile.probe import calls, contexts, shifts
from cosmos_shaper.dagfile.probe.dags import describe_dags, serialize
from cosmos_shaper.dagfile.probe.import_path import ImportPath, has_relative_import
from cosmos_shaper.dagfile.probe.inputs import Inputs
from cosmos_shaper.dagfile.probe.library_calls import LIBRARY_CALLS
from cosmos_shaper.dagfile.probe.origins import is_user_code, note_origins
from cosmos_shaper.dagfile.probe.recorder import READS_EDGES, Recorder
from cosmos_shaper.dagfile.probe.removals import RemovalGuard, WouldRemove
from cosmos_shaper.dagfile.probe.renders import Renders
from cosmos_shaper.dagfile.probe.side_effects import SideEffects
from cosmos_shaper.dagfile.probe.stopwatch import OWN, Stopwatch
from cosmos_shaper.dagfile.probe.walk import Walk
from cosmos_shaper.dagfile.probe.written_files import WrittenFiles
from cosmos_shaper.dagfile.probe.written_rows import WrittenRows
from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2
from cosmos_shaper.runtime.policies import active_policy

_MODULE = "unusual_prefix_dag_file"  # the same for any file, so that two files' classes compare equal
_LOCAL_SETTINGS = "airflow_local_settings"
_PYC_HEADER = 16  # bytes
_LOOKS_AT_CONTEXT = (b"parsing_context", b"PARSING_CONTEXT")
_SKIPS_DAGS = (b"needed_dags", b"planned_dags", *_LOOKS_AT_CONTEXT)


class Target(NamedTuple):
    """The task whose worker a parse is."""

    dag_id: str
    task_id: str
    is_whole: bool  # slices are off, and every task of the DAG is described


def parse(request: dict[str, Any], target: Target | None, show_progress: Callable[[str], None]) -> dict[str, Any]:
    watch = Stopwatch()
    renders = Renders(watch, show_progress if target is None else lambda _: None)
    known_modules = set(sys.modules)

    def may_read_edges() -> bool:
        files = [request["source"], *_own_modules(set(sys.modules) - known_modules)]
        return _mentions(files, tuple(map(str.encode, READS_EDGES)))

    recorder = Recorder(watch, renders, may_read_edges if request["compare"] else None)
    renders.install()
    recorder.install()
    kept: list[Any] = []
    origins = note_origins(request["file"], kept if request["every_dag"] else None)
    side_effects = SideEffects()
    if request["compare"]:
        side_effects.install()
    noted_calls = calls.Calls()
    if request["note_calls"]:
        noted_calls.install()
    guard = RemovalGuard(request.get("removable"))
    inputs, written_files, written_rows = Inputs(), WrittenFiles(guard), WrittenRows()
    if request["compare"] and target is None:
        inputs.install(notes_paths=bool(request["checkouts"]))
    if request["compare"]:
        written_files.install()
        written_rows.install()
        LIBRARY_CALLS.install()
    imported: set[str] = set()

    def note_import(name: str) -> None:
        imported.add(name)
        inputs.note_import(name)

    import_path = ImportPath(request["file"], is_in_a_subfolder=bool(request["package"]))
    import_path.install(request["import_path"])
    sys.argv[:] = ["airflow"]
    if target and IS_AIRFLOW_2:
        sys.argv += ["tasks", "run", target.dag_id, target.task_id, "manual__2025-01-01T00:00:00+00:00", "--local"]
    try:
        dags = _run(request, watch, {shifts.HOOK: recorder.shift, calls.HOOK: noted_calls}, note_import, kept)
    except BaseException as error:
        return {"error": _explain(error)}
    if guard.stop:
        return {"error": _explain(guard.stop)}
    found: dict[str, Any] = {"seconds": {cause: seconds for cause, seconds in watch.seconds.items() if cause != OWN}}
    found["cpu_seconds"] = watch.cpu_seconds
    compares = request["compare"]
    if compares:
        getattr(sys, "set_int_max_str_digits", int)(0)  # a number of any length is written out
        gc.disable()  # the walk keeps all that it makes, and this process ends soon
    walk = Walk(request["stand_ins"], dags, target.dag_id if target else None) if compares else None
    changed = side_effects.found() if compares else {}
    found["parts"] = walk.parts if walk else {}
    if walk:
        LIBRARY_CALLS.restore()
        told = [(name, given, walk.describe(given)) for name, given in LIBRARY_CALLS.told[:]]
        found["library_calls"] = [(name, described.text) for name, _, described in told]
        # As arguments of the DAGs, these get their remark.
        changed.update((name, given) for name, given, described in told if "looks up code" in str(described.doubts))
        found["read_files"] = written_files.read_files(walk)
        found["written"] = dict(written_rows.describe(walk))
        found["written"].update(written_files.describe(walk, request.get("written_paths", ())))
    if target:
        found["dags"] = [_on_worker(dag, target, walk, changed, recorder) for dag in dags]
        return found
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    found["set_late"] = inputs.set_late() if compares else []
    found["dags"] = describe_dags([(dag, dag.tasks) for dag in dags], walk, changed)
    if compares:
        own_files = [request["source"], *_own_modules(set(sys.modules) - known_modules)]  # also those that tasks import
        found["unset_variables"] = inputs.unset_variables(own_files)
        gc.freeze()
        gc.enable()
    if request["serialize"] and dags:
        show_progress("Serializing")
    for index, dag in enumerate(dags):
        recorder.add_products(dag, found["dags"][index])
        found["dags"][index].update(
            origin=origins.get(id(dag), []),
            groups=renders.groups_of(dag),
            **(serialize(dag, and_draw=compares) if request["serialize"] else {}),
        )
    if not compares:  # there serializing is part of the proof, not of the cost
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    modules = _own_modules(set(sys.modules) - known_modules)
    files = [request["source"], *modules]
    is_sliced = any(getattr(owner, "_shaper_slice_workers", False) for owner in renders.owners)
    # `profile` times one worker of any file that builds less there; `verify` gives each DAG a worker of its own.
    has_samples = is_sliced or _mentions(files, _LOOKS_AT_CONTEXT if compares else _SKIPS_DAGS)
    return {
        **found,
        "peak_mb": peak / (2**20 if sys.platform == "darwin" else 2**10),
        "sites": [site.describe() for site in recorder.sites.values()],
        **renders.nodes(),
        **noted_calls.describe(),
        "cache_writes": renders.cache_writes,
        "uses_cosmos": bool(renders.owners) or any(name.partition(".")[0] == "cosmos" for name in imported),
        "modules": modules,
        "early_modules": _own_modules(known_modules & set(sys.modules) - ({_LOCAL_SETTINGS} - imported)),
        "variables": sorted(inputs.variables),
        "read_paths": inputs.paths(),
        "removed_paths": sorted(guard.removed),
        "uses_the_database": written_rows.uses_the_database,
        "written_paths": written_files.paths(),
        "may_delete_rows": written_rows.lists_rows and _mentions(files, (b"delete",)),
        "policy": active_policy(),
        "uses_shaper": "cosmos_shaper" in sys.modules,
        "samples": _samples(found["dags"]) if has_samples else [],
        "airflow_modules": [name for name in sys.modules if name.startswith("airflow.") and name not in known_modules],
        "is_discovered": might_contain_dag(request["source"], _has_safe_mode()),
        "may_skip_dags": _mentions(files, (*_SKIPS_DAGS, b"argv") if IS_AIRFLOW_2 else _SKIPS_DAGS),
        "found_in_subfolder": sorted(import_path.found_in_subfolder),
        "has_relative_import": compares and has_relative_import(request["source"]),
    }


def _run(
    request: dict[str, Any],
    watch: Stopwatch,
    hooks: dict[str, Any],
    note_import: Callable[[str], None],
    kept: list[Any],
) -> list[Any]:
    path, code = request["file"], _compiled(request)
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    vars(module).update({"__file__": path, "__package__": request["package"], **hooks})
    contexts.start_registering(_MODULE)
    plain_import, timed_import = builtins.__import__, watch.timed("imports", lambda *given: plain_import(*given))

    def import_module(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        note_import(name)
        is_new = name not in sys.modules or (fromlist and (globals or {}).get("__name__") == _MODULE)
        return (timed_import if is_new else plain_import)(name, globals, locals, fromlist, level)

    builtins.__import__ = import_module
    with watch.timing("other"):
        exec(code, vars(module))
        builtins.__import__ = plain_import
        named = (value for value in vars(module).values() if isinstance(value, DAG))
        made = [*named, *contexts.registered_dags(), *kept]
        made += [subdag for dag in made for subdag in getattr(dag, "subdags", ())]
        dags = sorted({id(dag): dag for dag in made}.values(), key=lambda dag: dag.dag_id)
        for dag in dags:
            dag.fileloc = path
            dag.validate()
    return dags


def _compiled(request: dict[str, Any]) -> CodeType:
    with open(request["source"], "rb") as file:
        source = file.read()
    if request["file"].endswith(".pyc"):  # Airflow loads these from a zip archive
        code: CodeType = marshal.loads(source[_PYC_HEADER:])
        return code
    tree = ast.parse(source, request["file"])
    lines = [f"{line}\n" for line in decode_source(source).split("\n")]
    linecache.cache[request["file"]] = (len(source), None, lines, request["file"])  # it may not be the text on disk
    usual_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10 * usual_limit)  # a long chain takes more of the stack as a tree than as text
    if request["note_calls"]:
        tree = calls.watched(tree)
    elif not request["compare"]:
        tree = shifts.numbered(tree)
    compiled = compile(tree, request["file"], "exec", dont_inherit=True)
    if request["compare"] and not request["note_calls"]:
        compiled = LIBRARY_CALLS.reporting(compiled, tree)
    sys.setrecursionlimit(usual_limit)
    return compiled


def _on_worker(
    dag: Any, target: Target, walk: Walk | None, side_effects: dict[str, Any], recorder: Recorder
) -> dict[str, Any]:
    if dag.dag_id != target.dag_id:
        return {"dag_id": dag.dag_id, "tasks": {}}
    if target.is_whole:
        (described,) = describe_dags([(dag, dag.tasks)], walk, side_effects)
        recorder.add_products(dag, described)
        return described
    tasks = [dag.task_dict[target.task_id]] if target.task_id in dag.task_dict else []
    return describe_dags([(dag, tasks)], walk, side_effects)[0]


def _has_safe_mode() -> bool:
    return bool(conf.getboolean("core", "dag_discovery_safe_mode", fallback=True))


def _explain(error: BaseException) -> str:
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if is_user_code(frame.filename)]
    places = "".join(f"\n  {frame.filename}, line {frame.lineno}: {frame.line}" for frame in own[-5:])
    if isinstance(error, WouldRemove):
        return f"would remove {error}, which its full parse keeps, so it was stopped.{places}"
    if isinstance(error, SystemExit):
        return f"called exit({error.code!r}).{places}"
    return f"raised {type(error).__name__}: {str(error)[:2000]}{places}"


def _own_modules(names: set[str]) -> list[str]:
    files = {getattr(sys.modules[name], "__dict__", {}).get("__file__") or "" for name in names - {_MODULE}}
    return sorted(filter(is_user_code, files))


def _mentions(files: list[str], words: tuple[bytes, ...]) -> bool:
    for path in filter(os.path.isfile, files):  # a module may lie in a zip archive
        with open(path, "rb") as file:
            source = file.read()
        if any(word in source for word in words):
            return True
    return False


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
