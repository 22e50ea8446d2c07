"""The result of `init`."""

from typing import NamedTuple

from cosmos_shaper.dagfile.child import Child, Question
from cosmos_shaper.dagfile.failures import failure_report
from cosmos_shaper.dagfile.init.draft import Draft, draft
from cosmos_shaper.dagfile.init.trial import Trial, tried
from cosmos_shaper.errors import InputError
from cosmos_shaper.files import read_bytes
from cosmos_shaper.limits import MAX_DAG_FILE_BYTES


class Adoption(NamedTuple):
    file: str
    draft: Draft
    trial: Trial


def adoption_of(child: Child, name: str, config_file: str) -> Adoption:
    data = read_bytes(name, MAX_DAG_FILE_BYTES)
    (noted, before), output = child.ask(name, [Question(data, note_calls=True), Question(data, compare=True)])
    if error := before.full.error or noted.full.error:
        raise InputError(failure_report(name, error, output))
    if not noted.full.dags:
        raise InputError(f"{name} ran, but made no DAG. Name the file that Airflow loads.")
    ids = {dag.dag_id for dag in noted.full.dags}
    if not any(call.dag_id in ids for call in noted.full.calls):
        raise InputError(f"{name} makes no DbtTaskGroup and no DbtDag. To start from dbt's output, run `shape`.")
    found = draft(noted, name, data, config_file)
    return Adoption(name, found, tried(found, child, name, data, before) if found.plans else Trial("there is no plan"))
