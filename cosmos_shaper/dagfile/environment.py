"""Where the child looks for modules, and the settings that keep it away from the user's Airflow state."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import os
from pathlib import Path

# Each could point Airflow back at the real database, or make the parse a worker's.
_DROPPED = (
    "AIRFLOW__DATABASE__SQL_ALCHEMY_",
    "AIRFLOW__CORE__SQL_ALCHEMY_",
    "_AIRFLOW_PARSING_CONTEXT_",
    "AIRFLOW_CTX_",
)
_FIXED = {
    "PYTHONUNBUFFERED": "1",
    "AIRFLOW__COSMOS__REMOTE_CACHE_DIR": "",
    "AIRFLOW__COSMOS__ENABLE_TELEMETRY": "False",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
}
PRESET_VARIABLES = frozenset({*_FIXED, "PYTHONHASHSEED"})


def import_path(file: Path) -> list[Path]:
    """The file's folder, and the `dags` folder that it lies in."""
    dags_folder = next((folder for folder in file.parents if folder.name == "dags"), file.parent)
    return [file.parent] if dags_folder == file.parent else [file.parent, dags_folder]


def package_of(file: Path) -> str:
    """Lets a helper module use relative imports."""
    return ".".join(file.parent.relative_to(import_path(file)[-1]).parts)


def database_url(folder: Path) -> str:
    return f"sqlite:///{folder}/airflow.db"


def child_environment(folder: Path) -> dict[str, str]:
    home = Path(os.environ.get("AIRFLOW_HOME", "~/airflow")).expanduser()
    own_config = {} if (home / "airflow.cfg").exists() else {"AIRFLOW_CONFIG": str(folder / "airflow.cfg")}
    return {
        "PYTHONHASHSEED": "0",  # Cosmos takes some orders from sets
        **own_config,  # or Airflow would write one there
        **{name: value for name, value in os.environ.items() if not name.startswith(_DROPPED)},
        **({} if home.exists() else {"AIRFLOW_HOME": str(folder)}),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database_url(folder),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_ASYNC": database_url(folder).replace("sqlite", "sqlite+aiosqlite", 1),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_SCHEMA": "",
        "AIRFLOW__DATABASE__SQL_ALCHEMY_ENGINE_ARGS": "{}",
        "_AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK": "1",
        "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(folder / "logs"),
        "AIRFLOW__SCHEDULER__CHILD_PROCESS_LOG_DIRECTORY": str(folder / "logs"),
        "AIRFLOW__LOGGING__LOGGING_LEVEL": "ERROR",
        **_FIXED,
    }
