"""A real Airflow on loopback: Airflow 3 on SQLite with its API server, Airflow 2 on PostgreSQL."""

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
from pathlib import Path

import sqlalchemy

IS_AIRFLOW_2 = version("apache-airflow").startswith("2.")
AIRFLOW = Path(sys.executable).with_name("airflow")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what, seconds=900):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(1)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, log, **options):
    with open(log, "w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def postgres(log):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    owner = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, "postgres")
        initdb = [programs / "initdb", "--auth=trust", "--username=airflow", "--no-sync", "--encoding=UTF8", folder]
        subprocess.run(initdb, check=True, capture_output=True, cwd=folder, **owner)
        port = free_port()
        server = [programs / "postgres", "-D", folder, "-k", folder, "-h", "127.0.0.1", "-p", str(port), "-F"]
        with running(server, log, cwd=folder, **owner):
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "airflow"]
            wait_for(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL", 60)
            yield f"postgresql+psycopg2://airflow@127.0.0.1:{port}/postgres"


class Live(ExitStack):
    def __init__(self, home, dags, **variables):
        super().__init__()
        self.home, self.port = home, free_port()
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
        if IS_AIRFLOW_2:
            url = self.enter_context(postgres(self.home / "postgres.log"))
        self.environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = url
        self._engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.pool.NullPool)
        self.airflow("db", "migrate")
        self.airflow("dags", "reserialize")
        assert not self.query("select stacktrace from import_error")

    def serve_api(self):
        self._start("api-server", "--host", "127.0.0.1", "--port", str(self.port), "--workers", "1")
        wait_for(lambda: listens(self.port), "the API server", 180)

    def schedule(self):
        if not IS_AIRFLOW_2:
            self.serve_api()
        self._start("scheduler", "--skip-serve-logs")

    def airflow(self, *arguments):
        done = subprocess.run([AIRFLOW, *arguments], env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def query(self, sql, **values):
        with self._engine.connect() as connection:
            return connection.execute(sqlalchemy.text(sql), values).all()

    def _start(self, *arguments):
        self.enter_context(running([AIRFLOW, *arguments], self.home / f"{arguments[0]}.log", env=self.environment))
