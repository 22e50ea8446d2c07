"""Ten times the medallion, and a manifest of 400 MB."""

import json
import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import SHAPER, WORK, Table, best, in_a_fork, load_layers, on_worker, process, project
from benchmarks.planner import DECODE


def write_heavy_manifest(path: Path) -> None:
    """51,500 models, each with as much SQL and as many documented columns as a real one."""
    manifest = json.loads((project("medallion-x10") / "manifest.json").read_text())
    for node in manifest["nodes"].values():
        node["raw_code"] = f"select {node['name']}, " * 150
        columns = (f"{node['name']}_{number}" for number in range(22))
        node["columns"] = {name: {"name": name, "description": f"About {name}. " * 5, "tags": []} for name in columns}
    path.write_text(json.dumps(manifest))


def run() -> None:
    table = Table("51,500 tasks against 5,150", "What", "Seconds", "Time ratio", "Peak MB", "Memory ratio")
    worker = on_worker("layers", "silver.silver_00800_run")
    shape = partial(process, *SHAPER, "shape", "--out", WORK / "growth.plan")
    for what, measure, most in (
        ("shape", lambda folder: shape(folder / "manifest.json"), 13),
        ("A full parse on 3.3", lambda folder: load_layers("3.3", folder, "plan"), 13),
        ("A worker's parse on 3.3", lambda folder: load_layers("3.3", folder, "plan", **worker), 2),
    ):
        small, large = best(*(partial(measure, project(name)) for name in ("medallion", "medallion-x10")))
        time, memory = (table.against(large[key] / small[key], most=most) for key in ("seconds", "peak_mb"))
        table.row(what, f"{large['seconds']:.2f}", time, f"{large['peak_mb']:.0f}", memory)
    path = WORK / "heavy.json"
    in_a_fork(partial(write_heavy_manifest, path))
    table = Table(f"A manifest of {path.stat().st_size / 1e6:.0f} MB", "Decoding, peak MB", "analyze, peak MB", "Ratio")
    decode, analyze = process(sys.executable, "-c", DECODE, path), process(*SHAPER, "analyze", path)
    path.unlink()
    ratio = table.against(analyze["peak_mb"] / decode["peak_mb"], most=1.5)
    table.row(f"{decode['peak_mb']:.0f}", f"{analyze['peak_mb']:.0f}", ratio)
