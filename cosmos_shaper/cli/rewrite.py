"""cosmos-shaper rewrite"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from cosmos_shaper.cli import options as flag


def rewrite(
    dag_file: flag.DagFile,
    write: Annotated[bool, Option("--write", help="Change the file. Without this, only the diff is shown.")] = False,
    standalone: Annotated[
        bool, Option("--standalone", help="Write plain EmptyOperator buffers, for an Airflow without cosmos-shaper.")
    ] = False,
    python: flag.Python = None,
    timeout: flag.Timeout = "600",
) -> None:
    """Run a DAG file, and print the diff that makes it load faster.

    The file runs in a child process, with your environment and a throwaway metadata database.

    Example: cosmos-shaper rewrite dags/warehouse.py --write
    """
    from cosmos_shaper.cli.output import deliver
    from cosmos_shaper.cli.running import child_for, within_timeout
    from cosmos_shaper.dagfile.child import NoAirflow, Question
    from cosmos_shaper.dagfile.rewrite import driver
    from cosmos_shaper.errors import InputError
    from cosmos_shaper.files import read_bytes, replace_file
    from cosmos_shaper.limits import MAX_DAG_FILE_BYTES
    from cosmos_shaper.report.formats.rewrite_text import diff_of, summary_of

    source = read_bytes(dag_file, MAX_DAG_FILE_BYTES)
    child = child_for(python, timeout)
    with within_timeout(child, dag_file):
        module = driver.parse_source(source, dag_file)
        try:
            loaded = child.load(dag_file, Question(source))
        except NoAirflow:
            if standalone or python:
                raise
            loaded = None
            print("This Python has no Airflow, so the file was not run, nor its imports followed.", file=sys.stderr)
        result = driver.rewrite(source, module, loaded, child, dag_file, standalone=standalone)
    if write and result.new != result.old:
        if read_bytes(dag_file) != source:
            raise InputError(f"{dag_file} changed while it was being rewritten, so it was left alone. Try again.")
        replace_file(Path(dag_file), result.data)
    deliver(diff_of(result, dag_file), None)
    print(summary_of(result, dag_file, written=write), file=sys.stderr)
