"""`python -m benchmarks.run_ways MODELS WAY...` runs one project in each way under one live Airflow, and prints JSON.

It runs in the environment that has Airflow 3.3 with PostgreSQL's drivers.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import DAGS, ROOT, SHAPER, process
from benchmarks.run_project import LAYER_SHARES, write_project
from tests.e2e.live import Live, family, postgres, psql, wait_for

DBT = ROOT / ".venvs" / "dbt-postgres" / "bin" / "dbt"
BATCH_SIZES = {"batches": 200, "lean_batches": 200, "large_batches": 1000}
SLOTS = 4
SAMPLE_SECONDS = 30


def cpu_with_children(processes: list[psutil.Process]) -> float:
    """A process that has ended is counted with its parent."""
    seconds = 0.0
    for member in processes:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(member.cpu_times()[:4])
    return seconds


class Bench:
    def __init__(self, live: Live, warehouse: int, models: int) -> None:
        self.live, self.warehouse, self.models = live, warehouse, models
        self.project = live.home / "shop"

    def prepare(self, ways: list[str]) -> None:
        """Every way starts with dbt's partial parse ready."""
        write_project(self.project, self.models, self.warehouse)
        subprocess.run(self._dbt("parse"), env=self.live.environment, check=True, capture_output=True)
        manifest = shutil.copy(self.project / "target" / "manifest.json", self.live.home)
        (self.live.home / "dags").mkdir()
        for way in ways:
            shutil.copy(DAGS / "run_way.py", self.live.home / "dags" / f"{way}.py")
            if way in BATCH_SIZES:
                flags = [f"--layer={name}=path:models/{name}" for name in LAYER_SHARES]
                flags += [f"--batch-size={BATCH_SIZES[way]}", f"--out={self.live.home / way}.plan"]
                subprocess.run([*SHAPER, "shape", manifest, *flags], check=True, capture_output=True)

    def start_airflow(self) -> None:
        self.live.prepare()
        self.live.query("insert into slot_pool (pool, slots, include_deferred) values ('sampled', 0, false)")
        self.live.schedule()
        beating = "select 1 from job where latest_heartbeat > start_date + interval '3 seconds'"
        wait_for(lambda: self.live.query(beating), "the scheduler", 180)

    def bare(self) -> dict:
        began = time.monotonic()
        cpu = process(*self._dbt("build"), env=self.live.environment)["seconds"]
        result = {"wall": time.monotonic() - began, "cpu": cpu}
        self._check_and_drop_views()
        return result

    def whole_run(self, way: str) -> dict:
        before, began = self._cpu(), time.monotonic()
        self._unpause(way)
        ended = "select 1 from dag_run where dag_id = :way and state in ('success', 'failed')"
        wait_for(lambda: self.live.query(ended, way=way), way, 3600, every=0.5)
        wall, parts = time.monotonic() - began, self._cpu() - before
        cpu, notes = parts.total(), self._notes(way)
        for part in ("dbt", "task runners"):
            parts[part] = sum(note[part] for note in notes)
            parts["executor"] -= parts[part]
        self._check_and_drop_views()
        return {"wall": wall, "cpu": cpu, "tasks": len(notes), "parts": parts}

    def per_model(self) -> dict:
        self._unpause("per_model")
        wait_for(lambda: self._count("per_model", "scheduled"), "the first tasks")
        return self._extrapolated("per_model")

    def watcher(self) -> dict:
        """The sensors wait until dbt has ended, so that none is deferred and started twice. That favours WATCHER."""
        began = time.monotonic()
        self._unpause("watcher")
        wait_for(lambda: self._notes("watcher") or self._count("watcher", "failed"), "WATCHER's producer")
        wall = time.monotonic() - began
        self._check_and_drop_views()
        (producer,) = self._notes("watcher")
        sensors = self._extrapolated("watcher")
        cpu = sensors["cpu"] + producer["dbt"] + producer["task runners"]
        return {**sensors, "cpu": cpu, "wall": max(wall, sensors["wall"]), "tasks": sensors["tasks"] + 1}

    def _extrapolated(self, way: str) -> dict:
        """Lets the tasks of the pool run for a while, and scales what the finished ones cost to all of them."""
        before, began = self._cpu(), time.monotonic()
        self.live.query("update slot_pool set slots = :slots where pool = 'sampled'", slots=SLOTS)
        time.sleep(SAMPLE_SECONDS)
        self.live.query("update slot_pool set slots = 0 where pool = 'sampled'")
        wait_for(lambda: not self._count(way, "queued", "running"), "the sampled tasks", every=0.5)
        wall, cpu = time.monotonic() - began, (self._cpu() - before).total()
        pooled = "select state from task_instance where dag_id = :way and pool = 'sampled'"
        states = Counter(state for (state,) in self.live.query(pooled, way=way))
        if not states["success"] or states.keys() - {"success", "scheduled", None}:
            raise SystemExit(f"The tasks of {way} ended as {dict(states)}. The logs are in {self.live.home}.")
        self.live.query("update dag set is_paused = true where dag_id = :way", way=way)
        self.live.query("update dag_run set state = 'failed' where dag_id = :way", way=way)
        psql(self.warehouse, "drop schema if exists shop cascade")
        scale = states.total() / states["success"]
        return {"wall": wall * scale, "cpu": cpu * scale, "tasks": states.total(), "sampled": states["success"]}

    def _cpu(self) -> Counter:
        scheduler, *executor = family(self.live.services["scheduler"])
        own = sum(scheduler.cpu_times()[:2])
        return Counter(
            {
                "scheduler": own,
                "executor": cpu_with_children([scheduler, *executor]) - own,
                "API server": cpu_with_children(family(self.live.services["api-server"])),
            }
        )

    def _dbt(self, command: str) -> list:
        """With Cosmos's flags, because dbt drops a partial parse that was made with another --profile or --target."""
        folders = ["--project-dir", self.project, "--profiles-dir", self.project]
        return [DBT, command, *folders, "--profile", "shop", "--target", "dev"]

    def _unpause(self, way: str) -> None:
        self.live.query("update dag set is_paused = false where dag_id = :way", way=way)

    def _count(self, way: str, *states: str) -> int:
        counted = "select count(*) from task_instance where dag_id = :way and state = any(:states)"
        return self.live.query(counted, way=way, states=list(states))[0][0]

    def _notes(self, way: str) -> list[dict]:
        path = self.live.home / f"{way}.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def _check_and_drop_views(self) -> None:
        [[views]] = psql(self.warehouse, "select count(*) from pg_views where schemaname = 'shop'")
        failed = self.live.services and self.live.query("select task_id from task_instance where state = 'failed'")
        if failed or int(views) != self.models:
            raise SystemExit(f"The run failed, with {views} of {self.models} views. The logs are in {self.live.home}.")
        psql(self.warehouse, "drop schema shop cascade")


def measure(models: int, ways: list[str]) -> dict[str, dict]:
    work = Path(tempfile.mkdtemp(prefix="cosmos-shaper-run-"))
    settings = {
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": True,
        "AIRFLOW__CORE__LOAD_EXAMPLES": False,
        "AIRFLOW__CORE__PARALLELISM": SLOTS,
        "AIRFLOW__COSMOS__CACHE_DIR": work / "cache",
        "AIRFLOW__COSMOS__ENABLE_TELEMETRY": False,
        "DBT_SEND_ANONYMOUS_USAGE_STATS": False,
    }
    with (
        postgres(work / "warehouse.log") as warehouse,
        Live(work, work / "dags", RUN_WORK=work, RUN_DBT=DBT, **settings) as live,
    ):
        bench = Bench(live, warehouse, models)
        bench.prepare(ways)
        results = {"bare": bench.bare()}
        bench.start_airflow()
        for way in ways:
            results[way] = bench.whole_run(way) if way in BATCH_SIZES else getattr(bench, way)()
    shutil.rmtree(work)
    return results


if __name__ == "__main__":
    print(json.dumps(measure(int(sys.argv[1]), sys.argv[2:])))
