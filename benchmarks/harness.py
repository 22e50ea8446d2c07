"""Running one measurement in a fresh process."""

import json
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path

from sample_manifests.generate import generate

ROOT = Path(__file__).parents[1]
WORK = ROOT / "build" / "bench"
SHARED = ROOT.parent / "shared"
DAGS = ROOT / "benchmarks" / "dags"
STACKS = {"3.3": "airflow33", "2.11": "airflow211", "2.6.3": "airflow26"}
ROUNDS = int(os.environ.get("ROUNDS", "3"))
SHAPER = [sys.executable, "-m", "cosmos_shaper"]


def in_a_fork(action: Callable[[], object]) -> None:
    """This process must stay small, because a child's peak memory starts at its parent's."""
    child = multiprocessing.get_context("fork").Process(target=action)
    child.start()
    child.join()
    if child.exitcode:
        raise SystemExit(child.exitcode)


@cache
def project(name: str) -> Path | None:
    """A generated medallion, or a real graph from the folder beside this repository, if that is there."""
    generated = {"medallion": {}, "medallion+tests": {"tests": True}, "medallion-x10": {"scale": 10}}
    if name in generated:
        in_a_fork(partial(generate, WORK / name, **generated[name]))
        return WORK / name
    folder = SHARED / "projects" / name
    return folder if folder.exists() else None


def projects(*names: str) -> dict[str, Path]:
    return {name: folder for name in names if (folder := project(name))}


def layers_of(folder: Path) -> list[dict]:
    return json.loads((folder / "layers.json").read_text())


def layer_files(folder: Path) -> list[str]:
    return [str(folder / f"{layer['name']}.jsonl") for layer in layers_of(folder)]


def manifest_arguments(folder: Path) -> list[str]:
    flags = (f"--layer={layer['name']}={' '.join(layer['select'])}" for layer in layers_of(folder))
    return [str(folder / "manifest.json"), *flags]


@cache
def plan_for(folder: Path, *flags: str) -> Path:
    plan = WORK / f"{folder.name}{''.join(flags)}.plan"
    subprocess.run([*SHAPER, "shape", *layer_files(folder), "--out", plan, *flags], check=True, capture_output=True)
    return plan


@cache
def linked_plan_for(folder: Path) -> Path:
    """A DAG for each layer. It waits for those before it, and reads what the later ones last built."""
    layers, tables = layers_of(folder), []
    for number, layer in enumerate(layers):
        later = [other["name"] for other in layers[number + 1 :]]
        fields = {"id": layer["name"], "schedule": "@daily", "select": layer["select"], "no_wait": later}
        tables += ["[[dags]]", *(f"{key} = {json.dumps(value)}" for key, value in fields.items())]
    config = WORK / f"{folder.name}-linked.toml"
    config.write_text("\n".join(tables))
    plan = config.with_suffix(".plan")
    shape = [*SHAPER, "shape", *layer_files(folder), "--config", config, "--out", plan]
    subprocess.run(shape, check=True, capture_output=True)
    return plan


def python_of(stack: str) -> Path:
    return ROOT / ".venvs" / STACKS[stack] / "bin" / "python"


def environment(stack: str, **more: object) -> dict[str, str]:
    settings = {
        "AIRFLOW_HOME": WORK / f"home-{stack}",
        "AIRFLOW__CORE__LOAD_EXAMPLES": False,
        "AIRFLOW__COSMOS__ENABLE_TELEMETRY": False,
        "PROFILES": ROOT / "sample_manifests" / "shop" / "profiles.yml",
    }
    return {**os.environ, **{key: str(value) for key, value in {**settings, **more}.items()}}


@cache
def migrated(stack: str) -> str:
    command = [python_of(stack).with_name("airflow"), "db", "init" if stack == "2.6.3" else "migrate"]
    subprocess.run(command, env=environment(stack), check=True, capture_output=True)
    return stack


def load(stack: str, dag_file: Path, *, cap: int = 600, **variables: object) -> dict:
    command = [python_of(stack), ROOT / "benchmarks" / "load.py", dag_file, str(cap)]
    done = subprocess.run(command, env=environment(stack, **variables), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def load_layers(stack: str, folder: Path, wiring: str, *flags: str, **more: object) -> dict:
    if wiring.startswith("plan"):
        more["PLAN"] = plan_for(folder, *flags)
    return load(stack, DAGS / "layers.py", PROJECT=folder, WIRING=wiring, **more)


def on_worker(dag_id: str, task_id: str) -> dict[str, str]:
    return {"_AIRFLOW_PARSING_CONTEXT_DAG_ID": dag_id, "_AIRFLOW_PARSING_CONTEXT_TASK_ID": task_id}


def process(*command: object, env: Mapping[str, str] | None = None) -> dict:
    """The CPU seconds and peak memory of a whole process, with its children."""
    WORK.mkdir(parents=True, exist_ok=True)
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode > 1:
        raise SystemExit(f"exit {child.returncode}: {command}")
    return {"seconds": usage.ru_utime + usage.ru_stime, "peak_mb": usage.ru_maxrss / 1024}


def best(*runs: Callable[[], dict], rounds: int = ROUNDS) -> list[dict]:
    """Each one's fastest round. They take turns, so that a noisy minute hits all alike."""
    results = [[run() for run in runs] for _ in range(rounds)]
    return [min(each, key=lambda result: result["seconds"]) for each in zip(*results, strict=True)]


class Table:
    """Prints Markdown as it goes, and remembers whether every target was met."""

    missed = 0

    def __init__(self, title: str, *headings: str) -> None:
        print(f"\n### {title}\n")
        self.row(*headings)
        print("|---" * len(headings) + "|")

    def row(self, *cells: object) -> None:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    @classmethod
    def against(cls, value: float, *, most: float | None = None, least: float | None = None) -> str:
        shown = f"{value:.2f}" if value < 20 else f"{value:.0f}"
        if most is None and least is None:
            return shown
        met = value <= most if most is not None else value >= least
        cls.missed += not met
        return f"{shown} ({'≤' if most is not None else '≥'} {most or least}{'' if met else ', MISSED'})"
