"""One question to the probe: a full parse, then some as on a worker, each in a fork, as Airflow does them."""

from __future__ import annotations

import faulthandler
import json
import os
import signal
import sys
import time
import traceback
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import airflow
from airflow.configuration import conf

from cosmos_shaper.dagfile.probe.database import create_tables
from cosmos_shaper.dagfile.probe.parse import parse


def answer(request: dict[str, Any]) -> dict[str, Any]:
    start = time.perf_counter()
    cosmos_version = None
    if find_spec("cosmos"):
        for module in ("converter", "airflow.dag", "airflow.task_group", "operators.local"):
            import_module(f"cosmos.{module}")
        cosmos_version = sys.modules["cosmos"].__version__
    cosmos_seconds = time.perf_counter() - start
    create_tables(request["database"])
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    _show_progress(request, f"Loading {request['name']} in Airflow {airflow.__version__}")
    full = _in_fork(request, None)
    workers = []
    for dag_id, task_id in full.get("samples", [])[: request["workers"]]:
        _show_progress(request, f"Loading it as the worker of {task_id}")
        workers.append({"dag_id": dag_id, "task_id": task_id, "parse": _in_fork(request, [dag_id, task_id])})
    section = "dag_processor" if conf.has_option("dag_processor", "dag_file_processor_timeout") else "core"
    return {
        "airflow": airflow.__version__,
        "cosmos": cosmos_version,
        "cosmos_seconds": cosmos_seconds,
        "import_timeout": conf.getfloat("core", "dagbag_import_timeout"),
        "processor_timeout": conf.getfloat(section, "dag_file_processor_timeout"),
        "full": full,
        "workers": workers,
    }


def _show_progress(request: dict[str, Any], message: str) -> None:
    os.write(request["progress"], json.dumps(message[:300]).encode() + b"\n")


def _in_fork(request: dict[str, Any], target: list[str] | None) -> dict[str, Any]:
    result = os.path.join(request["folder"], "parse.json")
    child = os.fork()
    if not child:
        try:
            with open(os.path.join(request["folder"], "stack.txt"), "w") as stack:
                faulthandler.register(signal.SIGUSR1, stack)  # the parent asks where a file hangs
                if target:
                    dag_id, task_id = target
                    os.environ.update(_AIRFLOW_PARSING_CONTEXT_DAG_ID=dag_id, _AIRFLOW_PARSING_CONTEXT_TASK_ID=task_id)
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
    return loaded
