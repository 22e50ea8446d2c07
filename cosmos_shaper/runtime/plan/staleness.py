"""Warning when the dbt output that is deployed beside a plan is no longer what the plan was made from."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cosmos import settings

from cosmos_shaper.errors import InputError
from cosmos_shaper.plan.read import Plan


def warn_if_stale(plan: Plan, arguments: Mapping[str, Mapping[str, Any]]) -> None:
    for key, expected in plan.header.digests.items():
        path = next(
            filter(os.path.isfile, _places(plan, key, arguments.get(key) or next(iter(arguments.values())))), None
        )
        if (
            path
            and find_spec("orjson")
            and _digest_of(path, plan.header.input_kind == "manifest") not in (expected, "other")
        ):
            warnings.warn(
                f"The plan {plan.path} is stale: {path} has changed since it was made. "
                "The DAG follows the plan; run `cosmos-shaper shape` again.",
                stacklevel=3,
            )


def _places(plan: Plan, layer: str, arguments: Mapping[str, Any]) -> Iterator[str]:
    """A plan holds no paths, so look where the DAG file points, then in the usual places."""
    project = arguments.get("project_config")
    if plan.header.input_kind == "manifest":
        named, usual = getattr(project, "manifest_path", None), ["manifest.json", "target/manifest.json"]
    else:
        stems = [layer] if layer else [Path(plan.path).stem, "dbt_ls", "ls"]
        named, usual = (
            arguments["render_config"].dbt_ls_path,
            [stem + end for stem in stems for end in (".jsonl", ".json")],
        )
    if named:
        yield str(named).removeprefix("file://")
        return
    for folder in filter(None, (os.path.dirname(plan.path), getattr(project, "dbt_project_path", None))):
        yield from (os.path.join(folder, name) for name in usual)


def _digest_of(path: str, is_manifest: bool) -> str:
    """Decoding a manifest costs as much as the rest of the parse, so the answer is kept until the file changes."""
    stat = os.stat(path)
    identity = repr((path, is_manifest, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    memo = Path(settings.cache_dir, "cosmos_shaper", sha256(os.fsencode(path)).hexdigest())
    with suppress(OSError, ValueError):
        known, digest, _ = memo.read_text().split("\n")
        if known == identity:
            return digest
    digest = _read_digest(path, is_manifest)
    with suppress(OSError):
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(f"{identity}\n{digest}\n")
    return digest


def _read_digest(path: str, is_manifest: bool) -> str:
    from cosmos_shaper.files import read_bytes
    from cosmos_shaper.plan.records import digest_nodes
    from cosmos_shaper.read.inputs import read_graph

    try:
        graph = read_graph(read_bytes(path), path)
        return digest_nodes(graph.nodes.values(), graph.selectors) if graph.is_manifest == is_manifest else "other"
    except InputError:
        return "unreadable"
