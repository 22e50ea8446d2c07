"""Run as a script: `python start.py REQUEST.json`. The answer is written beside the request."""

from __future__ import annotations

import importlib.util
import json
import os
import signal
import sys
import threading
import time
from functools import partial
from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = os.path.dirname(os.path.dirname(_HERE))


class _ThisCopyFinder:
    """Makes this copy of cosmos-shaper importable, and nothing else of its environment."""

    @staticmethod
    def find_spec(name: str, *_: Any, **__: Any) -> Any:
        if name != "cosmos_shaper":
            return None
        return importlib.util.spec_from_file_location(name, os.path.join(_PACKAGE, "__init__.py"))


def _end_with_parent(parent_alive: int) -> None:
    os.read(parent_alive, 1)  # returns when the parent is gone, however it went
    os.killpg(0, signal.SIGKILL)


def _start_watching(parent_alive: int) -> None:
    threading.Thread(target=_end_with_parent, args=[parent_alive], daemon=True).start()


def _prefer_own_checkout(own: str, other: str) -> None:
    """Before each folder of the other checkout that is on the import path, put this one's."""
    own, other = (os.path.join(os.path.realpath(folder), "") for folder in (own, other))
    for index, given in reversed(list(enumerate(sys.path))):
        place = os.path.join(os.path.realpath(given), "")
        is_own = place.startswith(own) and len(own) > len(other)  # one checkout may lie inside the other
        is_pythons = place.startswith((os.path.join(os.path.realpath(sys.prefix), "lib"), os.path.dirname(os.__file__)))
        if place.startswith(other) and not (is_own or is_pythons):
            sys.path.insert(index, os.path.normpath(own + place[len(other) :]))


def main(request_file: str) -> None:
    sys.path[:] = [place for place in sys.path if os.path.realpath(place) != os.path.realpath(_HERE)]
    with open(request_file, encoding="utf-8") as file:
        request = json.load(file)
    if request["checkouts"]:
        _prefer_own_checkout(*request["checkouts"])
    end_with_parent = partial(_start_watching, request["parent_alive"])
    end_with_parent()
    if importlib.util.find_spec("airflow") is None:
        sys.exit(request["no_airflow_code"])
    sys.meta_path.insert(0, _ThisCopyFinder)
    start = time.perf_counter()
    from cosmos_shaper.runtime import compat  # noqa: F401

    airflow_seconds = time.perf_counter() - start
    from cosmos_shaper.dagfile.probe.folder import answer_each_file
    from cosmos_shaper.dagfile.probe.session import answer, prepare

    # From here on `import cosmos_shaper` gives the DAG file the copy that is installed, if one is.
    sys.meta_path.remove(_ThisCopyFinder)
    for name in [name for name in sys.modules if name.partition(".")[0] == "cosmos_shaper"]:
        del sys.modules[name]
    is_installed = importlib.util.find_spec("cosmos_shaper") is not None
    sys.meta_path.append(_ThisCopyFinder)
    setting = {**prepare(request), "airflow_seconds": airflow_seconds, "has_shaper": is_installed}
    if "dags_folder" in request:
        found: object = answer_each_file(request, setting, end_with_parent)
    else:
        found = [answer({**request, **question}, setting) for question in request["questions"]]
    with open(os.path.join(request["folder"], "answer.json"), "w", encoding="utf-8") as file:
        file.write(json.dumps(found))
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
