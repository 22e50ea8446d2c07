"""A real Airflow on loopback. Its database is PostgreSQL, or SQLite where Airflow 3 has no driver for that."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import psutil
import sqlalchemy

IS_AIRFLOW_2 = version("apache-airflow").startswith("2.")
AIRFLOW = Path(sys.executable).with_name("airflow")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what, seconds=900, every=1):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(every)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def family(process):
    """A process and its descendants. dbt is among them, though it has a session of its own."""
    try:
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def running(command, log, **options):
    with open(log, "w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        yield process
    finally:
        members = family(process)
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        kill(members)
        process.wait()


def postgres_programs():
    return max(Path("/usr/lib/postgresql").glob("*/bin"))


def psql(port, sql):
    """The rows of the last statement, as lists of text. It needs no driver in this environment."""
    command = [postgres_programs() / "psql", "-qAtX", "-h", "127.0.0.1", "-p", str(port), "-U", "airflow", "postgres"]
    done = subprocess.run([*command, "-c", sql], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line.split("|") for line in done.stdout.splitlines()]


@contextmanager
def postgres(log):
    """Gives the port of a new server, whose user `airflow` needs no password."""
    programs = postgres_programs()
    owner = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, "postgres")
        initdb = [programs / "initdb", "--auth=trust", "--username=airflow", "--no-sync", "--encoding=UTF8", folder]
        subprocess.run(initdb, check=True, capture_output=True, cwd=folder, **owner)
        port = free_port()
        server = [programs / "postgres", "-D", folder, "-k", folder, "-h", "127.0.0.1", "-p", str(port), "-F"]
        server += ["-c", "max_locks_per_transaction=1024"]  # to drop a schema of thousands of views
        with running(server, log, cwd=folder, **owner):
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "airflow"]
            wait_for(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL", 60)
            yield port


class Live(ExitStack):
    def __init__(self, home, dags, **variables):
        super().__init__()
        self.home, self.port = home, free_port()
        self.services = {}
        self.environment = {
            **os.environ,
            "PATH": f"{AIRFLOW.parent}{os.pathsep}{os.environ['PATH']}",
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{self.port}",
            "AIRFLOW__API_AUTH__JWT_SECRET": "only-for-this-test-" * 4,
            "AIRFLOW__CORE__DAGS_FOLDER": str(dags),
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{self.port}/execution/",
            "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
            "AIRFLOW__CORE__PARALLELISM": "3",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "True",
            "AIRFLOW__LOGGING__LOGGING_LEVEL": "INFO",
            "AIRFLOW__SCHEDULER__MIN_FILE_PROCESS_INTERVAL": "3600",
            **{key: str(value) for key, value in variables.items()},
        }

    def prepare(self):
        url = f"sqlite:///{self.home}/airflow.db"
        if IS_AIRFLOW_2 or find_spec("asyncpg"):
            port = self.enter_context(postgres(self.home / "postgres.log"))
            url = f"postgresql+psycopg2://airflow@127.0.0.1:{port}/postgres"
        self.environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = url
        self._engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.pool.NullPool)
        self.airflow("db", "migrate")
        self.airflow("dags", "reserialize")
        assert not self.query("select stacktrace from import_error")
        assert self.query("select dag_id from dag")

    def serve_api(self):
        self.start("api-server", "--host", "127.0.0.1", "--port", str(self.port), "--workers", "1")
        wait_for(lambda: listens(self.port), "the API server", 180)

    def schedule(self):
        if not IS_AIRFLOW_2:
            self.serve_api()
        self.start("scheduler", "--skip-serve-logs")

    def airflow(self, *arguments):
        done = subprocess.run([AIRFLOW, *arguments], env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def query(self, sql, **values):
        with self._engine.begin() as connection:
            result = connection.execute(sqlalchemy.text(sql), values)
            return result.all() if result.returns_rows else []

    def start(self, *arguments, name=None, **variables):
        name = name or arguments[0]
        environment = {**self.environment, **{key: str(value) for key, value in variables.items()}}
        service = running([AIRFLOW, *arguments], self.home / f"{name}.log", env=environment)
        self.services[name] = self.enter_context(service)

    def use_celery(self):
        port = free_port()
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        self.enter_context(running(redis, self.home / "redis.log", cwd=self.home))
        wait_for(lambda: listens(port), "Redis", 60)
        self.environment |= {
            "AIRFLOW__CELERY__BROKER_URL": f"redis://127.0.0.1:{port}/0",
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(self.home / "logs"),
        }

    def start_workers(self, *names):
        """Celery workers, each with a home, a temporary folder and a Cosmos cache of its own."""
        for name in names:
            folder = self.home / name
            folder.mkdir()
            worker = ("celery", "worker", "--skip-serve-logs", "--concurrency=2", f"--celery-hostname={name}@localhost")
            self.start(*worker, name=name, AIRFLOW_HOME=folder, TMPDIR=folder, AIRFLOW__COSMOS__CACHE_DIR=folder)
        logs = [self.home / f"{name}.log" for name in names]
        wait_for(lambda: all(" ready." in log.read_text() for log in logs), "the workers", 180)
