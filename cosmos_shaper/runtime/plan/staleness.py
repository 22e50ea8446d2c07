"""Whether the dbt output that is deployed beside a plan is still what the plan was made from."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cosmos import settings

from cosmos_shaper.errors import InputError
from cosmos_shaper.plan.read import Plan


def changed_inputs(plan: Plan, arguments: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """Sentences that go on from "The plan". `arguments` are the DAG file's own, by layer."""
    inputs = arguments if plan.header.input_kind == "files" else {"": next(iter(arguments.values()))}
    for layer, given in inputs.items():
        path = next(filter(os.path.isfile, _places(plan, layer, given)), None)
        if path and find_spec("orjson") and (problem := _remembered_problem(plan, layer, path)):
            yield f"{problem}. The DAG follows the plan; run `cosmos-shaper shape` again."


def _places(plan: Plan, layer: str, arguments: Mapping[str, Any]) -> Iterator[str]:
    """A plan holds no paths, so look where the DAG file points, then in the usual places."""
    project = arguments.get("project_config")
    if plan.header.input_kind == "manifest":
        named, usual = getattr(project, "manifest_path", None), ["manifest.json", "target/manifest.json"]
    else:
        stems = [layer] if layer else [Path(plan.path).stem, "dbt_ls", "ls"]
        named, usual = (
            getattr(arguments.get("render_config"), "dbt_ls_path", None),
            [stem + suffix for stem in stems for suffix in (".jsonl", ".json")],
        )
    if named:
        yield str(named).removeprefix("file://")
        return
    for folder in filter(None, (os.path.dirname(plan.path), getattr(project, "dbt_project_path", None))):
        yield from (os.path.join(folder, name) for name in usual)


def _remembered_problem(plan: Plan, layer: str, path: str) -> str:
    """Decoding a manifest costs as much as the rest of the parse, so the answer is kept until a file changes."""
    stat = os.stat(path)
    identity = repr((plan.file.identity, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    memo = Path(settings.cache_dir, "cosmos_shaper", sha256(os.fsencode(f"{plan.path}\0{layer}\0{path}")).hexdigest())
    with suppress(OSError, ValueError):
        known, problem = json.loads(memo.read_bytes())
        if known == identity:
            return str(problem)
    problem = _problem(plan, layer, path)
    with suppress(OSError):
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(json.dumps([identity, problem]))
    return problem


def _problem(plan: Plan, layer: str, path: str) -> str:
    from cosmos_shaper.files import read_bytes
    from cosmos_shaper.read.inputs import read_graph

    try:
        graph = read_graph(read_bytes(path), path)
        if graph.is_manifest != (plan.header.input_kind == "manifest"):
            return ""
        is_current = plan.is_made_from(graph, layer)
    except InputError:
        is_current = False
    if is_current is None:
        return f"may be stale: its format cannot tell a change in {path} from dbt's listing sources in another order"
    return "" if is_current else f"is stale: {path} has changed since it was made"
