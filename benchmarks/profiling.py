"""`profile` and `verify` on the medallion, against a process that loads and serializes the hand-tuned DAG."""

import subprocess
import time
from functools import partial

from benchmarks.harness import (
    DAGS,
    ROOT,
    SHAPER,
    STACKS,
    Table,
    best,
    environment,
    migrated,
    process,
    project,
    python_of,
)


def wall_clock(stack: str, wiring: str, *command: object) -> dict:
    variables = environment(stack, PROJECT=project("medallion"), WIRING=wiring, SERIALIZE=1)
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), env=variables, check=True, capture_output=True)
    return {"seconds": time.perf_counter() - start}


def run() -> None:
    time_profile()
    time_verify()


def time_verify() -> None:
    table = Table("verify, in CPU seconds", "Airflow", "Hand-tuned, loaded and serialized", "verify", "Ratio")
    python, file = python_of(migrated("3.3")), DAGS / "layers.py"
    variables = environment("3.3", PROJECT=project("medallion"), WIRING="hand-tuned", SERIALIZE=1)
    tuned, ours = best(
        partial(process, python, ROOT / "benchmarks" / "load.py", file, 600, env=variables),
        partial(process, *SHAPER, "verify", file, file, "--python", python, env=variables),
        rounds=1,
    )
    ratio = table.against(ours["seconds"] / tuned["seconds"], most=3.25)
    table.row("3.3", f"{tuned['seconds']:.1f}", f"{ours['seconds']:.1f}", ratio)


def time_profile() -> None:
    table = Table("profile, in wall-clock seconds", "Airflow", "Hand-tuned, loaded and serialized", "profile", "Ratio")
    for stack in map(migrated, STACKS):
        python, file = python_of(stack), DAGS / "layers.py"
        tuned, ours = best(
            partial(wall_clock, stack, "hand-tuned", python, ROOT / "benchmarks" / "load.py", file, 600),
            partial(wall_clock, stack, "plain", *SHAPER, "profile", file, "--python", python),
            rounds=1,
        )
        ratio = table.against(ours["seconds"] / tuned["seconds"], most=3)
        table.row(stack, f"{tuned['seconds']:.1f}", f"{ours['seconds']:.1f}", ratio)
