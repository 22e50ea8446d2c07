"""The questions to the probe. Each is a full parse, then some as on a worker, in forks, as Airflow does them."""

from __future__ import annotations

import faulthandler
import gc
import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import airflow
from airflow.configuration import conf
from airflow.listeners.listener import get_listener_manager
from airflow.providers_manager import ProvidersManager

from cosmos_shaper.dagfile.probe.database import create_tables, empty_tables
from cosmos_shaper.dagfile.probe.parse import Target, parse
from cosmos_shaper.dagfile.probe.stopwatch import cpu_seconds
from cosmos_shaper.dagfile.probe.written_rows import ROW
from cosmos_shaper.model.naming import is_counted

_MOST_WORKERS_A_DAG = 6


def prepare(request: dict[str, Any]) -> dict[str, Any]:
    """Imports Cosmos and makes the database. What it returns is part of every answer."""
    start, cpu_start = time.perf_counter(), cpu_seconds()
    cosmos_version = None
    if find_spec("cosmos"):
        for module in ("converter", "airflow.dag", "airflow.task_group", "operators.local"):
            import_module(f"cosmos.{module}")
        cosmos_version = sys.modules["cosmos"].__version__
    cosmos_seconds, cosmos_cpu_seconds = time.perf_counter() - start, cpu_seconds() - cpu_start
    create_tables(request["database"])
    del os.environ["AIRFLOW__LOGGING__LOGGING_LEVEL"]  # it has made the loggers quiet, and the file may read it
    if all(question["warm"] for question in request.get("questions", [request])):
        _start_as_the_dag_processor()
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    section = "dag_processor" if conf.has_option("dag_processor", "dag_file_processor_timeout") else "core"
    return {
        "airflow": airflow.__version__,
        "cosmos": cosmos_version,
        "cosmos_seconds": cosmos_seconds,
        "cosmos_cpu_seconds": cosmos_cpu_seconds,
        "import_timeout": conf.getfloat("core", "dagbag_import_timeout"),
        "processor_timeout": conf.getfloat(section, "dag_file_processor_timeout"),
    }


def _start_as_the_dag_processor() -> None:
    """It has loaded the providers and the plugins before it forks, so no file pays for that."""
    ProvidersManager().initialize_providers_list()
    get_listener_manager()
    gc.freeze()  # or each fork's first collection would copy all of Airflow's memory


def answer(request: dict[str, Any], setting: dict[str, Any]) -> dict[str, Any]:
    _show_progress(request, f"Loading {request['name']} in Airflow {airflow.__version__}")
    full, cold = _in_fork(request, None), None
    if request["warm"] and full.get("cache_writes"):
        _show_progress(request, "Loading it again, now that Cosmos has filled its cache")
        again = _in_fork(request, None)
        if again.get("cache_writes", full["cache_writes"]) < full["cache_writes"]:
            full, cold = again, full
    workers: list[dict[str, Any]] = []
    of_workers = {**request, "removable": full.get("removed_paths", []), "written_paths": full.get("written_paths", [])}
    if request["compare"] and full.get("may_skip_dags"):
        wanted = [dag for dag in full["dags"] if request["dag_ids"] is None or dag["dag_id"] in request["dag_ids"]]
        for name in full["airflow_modules"]:  # or each fork would import them again
            with suppress(ImportError):
                import_module(name)
        for dag in wanted:
            workers += _whole_dag_workers(of_workers, dag)
    for dag_id, task_id in full.get("samples", [])[: request["workers"]]:
        _show_progress(request, f"Loading it as the worker of {task_id}")
        workers.append(_worker(of_workers, Target(dag_id, task_id, is_whole=False)))
    if request["compare"] and any(worker["parse"].get("written") or "error" in worker["parse"] for worker in workers):
        _in_fork(request, None)  # so that the files on the disk are not left as one worker has written them
    unspent = {} if full.get("uses_cosmos") else {"cosmos_seconds": 0, "cosmos_cpu_seconds": 0}
    return {**setting, **unspent, "full": full, "cold": cold, "workers": workers}


def _whole_dag_workers(request: dict[str, Any], dag: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """One is enough, unless it lacks some tasks: those may still be there on their own workers."""
    _show_progress(request, f"Rendering {dag['dag_id']} as on its worker")
    unseen = sorted(dag["tasks"], key=lambda task_id: (is_counted(task_id), task_id))  # such a worker skips no DAG
    for _ in range(min(len(unseen), _MOST_WORKERS_A_DAG)):
        worker = _worker(request, Target(dag["dag_id"], unseen[0], is_whole=True))
        yield worker
        seen = {task_id for built in worker["parse"].get("dags", ()) for task_id in built["tasks"]}
        unseen = [task_id for task_id in unseen if task_id not in seen]
        if not unseen or worker["task_id"] not in seen:
            return


def _worker(request: dict[str, Any], target: Target) -> dict[str, Any]:
    return {**target._asdict(), "parse": _in_fork(request, target)}


def _show_progress(request: dict[str, Any], message: str) -> None:
    if request["progress"] is not None:
        os.write(request["progress"], json.dumps(message[:300]).encode() + b"\n")


def _in_fork(request: dict[str, Any], target: Target | None) -> dict[str, Any]:
    result = os.path.join(request["folder"], "parse.json")
    child = os.fork()
    if not child:
        try:
            with open(os.path.join(request["folder"], "stack.txt"), "w") as stack:
                faulthandler.register(signal.SIGUSR1, stack)  # the parent asks where a file hangs
                if target:
                    os.environ["_AIRFLOW_PARSING_CONTEXT_DAG_ID"] = target.dag_id
                    os.environ["_AIRFLOW_PARSING_CONTEXT_TASK_ID"] = target.task_id
                    if target.is_whole:
                        os.environ["AIRFLOW__COSMOS_SHAPER__SLICE_WORKERS"] = "False"
                found = parse(request, target, lambda message: _show_progress(request, message))
            with open(f"{result}.part", "w", encoding="utf-8") as file:
                file.write(json.dumps(found, ensure_ascii=False).encode(errors="replace").decode())
            os.rename(f"{result}.part", result)
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(1)
    status = os.waitpid(child, 0)[1]
    if not os.path.exists(result):
        if os.WIFSIGNALED(status):
            name = signal.Signals(os.WTERMSIG(status)).name
            return {"error": f"was killed by {name}" + (", perhaps for lack of memory." if name == "SIGKILL" else ".")}
        return {"error": f"ended its process with code {os.WEXITSTATUS(status)}."}
    with open(result, encoding="utf-8") as file:
        loaded: dict[str, Any] = json.load(file)
    os.unlink(result)
    if any(kind == ROW for kind, _ in loaded.get("written", {}).values()):
        empty_tables()
    return loaded
