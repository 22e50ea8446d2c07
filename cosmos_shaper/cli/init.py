"""cosmos-shaper init"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Option

from cosmos_shaper.cli import options as flag
from cosmos_shaper.config.file import OWN_FILE, load_config
from cosmos_shaper.errors import UsageError


def init(
    dag_file: flag.DagFile,
    write: Annotated[bool, Option("--write", help="Save the config. No file is ever overwritten.")] = False,
    config: Annotated[str, Option("--config", metavar="FILE", help="The name of the new config.")] = OWN_FILE,
    python: flag.Python = None,
    timeout: flag.Timeout = "600",
    format: flag.TextOrJson = "text",
    output: flag.Output = None,
) -> None:
    """Run a DAG file, and print the config and the code with which it loads a plan.

    The file runs in a child process, with your environment and a throwaway metadata database. It is not changed.

    Example: cosmos-shaper init dags/warehouse.py --write
    """
    from cosmos_shaper.cli.output import check_output, deliver
    from cosmos_shaper.cli.running import child_for
    from cosmos_shaper.dagfile.init.result import adoption_of
    from cosmos_shaper.report.formats.init_text import adoption_json, adoption_text

    check_output(format, output, [dag_file, config], formats=("text", "json"))
    if os.path.isdir(dag_file):
        raise UsageError(f"{dag_file} is a folder. Name one DAG file; `cosmos-shaper profile` ranks a folder's files.")
    if output and os.path.isfile(output):
        raise UsageError(f"--output {output} exists, and init overwrites nothing. Give it another name.")
    if os.path.basename(config) == "pyproject.toml":
        raise UsageError("init writes a config of its own. Give --config another name, or leave it out.")
    if write and config == OWN_FILE and not os.path.lexists(config) and (in_use := load_config(None)[1]):
        raise UsageError(f"{OWN_FILE} would hide the config in {in_use}. Give --config another name.")
    adoption = adoption_of(child_for(python, timeout), dag_file, config)
    configs = {plan.config_file: plan.config.encode() for plan in adoption.draft.plans}
    if write:
        save_configs(configs)
    report = adoption_json if format == "json" else adoption_text
    deliver(report(adoption, python, is_written=write and bool(configs)), output)


def save_configs(configs: Mapping[str, bytes]) -> None:
    from cosmos_shaper.files import read_bytes, replace_file

    new = {name: data for name, data in configs.items() if not (os.path.isfile(name) and read_bytes(name) == data)}
    if taken := next(filter(os.path.lexists, new), None):
        raise UsageError(f"{taken} exists, so nothing was written. Give --config another name, or leave out --write.")
    for name, data in new.items():
        replace_file(Path(name), data)
