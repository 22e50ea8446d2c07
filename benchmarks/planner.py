"""The command line, against a process that only imports Typer and decodes the manifest."""

import sys
from functools import partial

from benchmarks.harness import ROUNDS, SHAPER, WORK, Table, best, manifest_arguments, process, projects

DECODE = "import sys, orjson, typer; orjson.loads(open(sys.argv[1], 'rb').read())"


def run() -> None:
    table = Table("The command line", "Project", "Command", "Seconds", "Against", "Ratio")
    for name, folder in projects("gitlab").items():
        arguments = manifest_arguments(folder)
        decode, analyze, shape = best(
            partial(process, sys.executable, "-c", DECODE, folder / "manifest.json"),
            partial(process, *SHAPER, "analyze", *arguments),
            partial(process, *SHAPER, "shape", *arguments, "--out", WORK / "planner.plan"),
            rounds=3 * ROUNDS,
        )
        for command, cost in (("analyze", analyze), ("shape", shape)):
            ratio = table.against(cost["seconds"] / decode["seconds"], most=3)
            table.row(name, command, f"{cost['seconds']:.2f}", f"decoding, {decode['seconds']:.2f} s", ratio)
