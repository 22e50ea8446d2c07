"""The throwaway metadata database, in which Variables and connections are looked up and not found."""

from __future__ import annotations

from contextlib import suppress

from airflow import models, settings
from airflow.models.base import Base
from sqlalchemy.exc import NoReferencedTableError


def create_tables(url: str) -> None:
    engine = settings.engine
    if str(engine.url) != url:
        raise SystemExit("Airflow's local settings replace the throwaway database, so the file was not run.")
    models.import_all_models()
    with engine.connect() as connection, connection.begin():
        connection.exec_driver_sql("pragma synchronous = off")
        for table in Base.metadata.tables.values():  # a tenth of the time that the migrations take
            with suppress(NoReferencedTableError):  # the tables of notes refer to the web server's users
                table.create(connection)
    engine.dispose()


def empty_tables() -> None:
    """Of what a file has written, since one that writes only what is missing would write nothing in the next load."""
    with settings.engine.connect() as connection, connection.begin():
        for table in ("slot_pool", "connection", "variable"):
            connection.exec_driver_sql(f"delete from {table}")
    settings.engine.dispose()
