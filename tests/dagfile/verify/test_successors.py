"""One old DAG against the linked DAGs that take its place. The folders `fast` go to `hourly`."""

import pytest

from tests.support.dags import DEPLOYMENT
from tests.support.linked import write_config
from tests.support.projects import LAYER_FLAGS, check, node, write_project

NODES = [
    *(node("bronze/fast/orders"), check("bronze/fast/has_id", "orders"), node("bronze/rates"), node("bronze/stock")),
    *(node("silver/fast/priced", "orders", "rates"), node("silver/inline", "orders", materialized="ephemeral")),
    *(node("gold/revenue", "priced"), node("gold/shelves", "stock", "inline")),
]
OWN = """
    def own(name, *values, make=PythonOperator, **more):
        return make(task_id=name, python_callable=print, op_args=values, **more)
"""
OLD = """
    with DAG("warehouse", start_date=START, schedule="@daily", catchup=False) as dag:
        ingest = PythonOperator(task_id="ingest", python_callable=print)
        ingest >> layer("bronze") >> layer("silver") >> layer("gold")
"""
NEW = """
    from cosmos_shaper import DbtLayers, planned_dags

    for planned in planned_dags(PROJECT / "shop.plan"):
        if planned.dag_id in {dag_ids}:
            with DAG(planned.dag_id, start_date=START, schedule=planned.schedule, catchup=False) as dag:
                dbt = DbtLayers(
                    PROJECT / "shop.plan",
                    project_config=ProjectConfig(PROJECT, manifest_path=PROJECT / "manifest.json"),
                    profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath=PROFILES),
                    slice_workers=True,
                )
                ingest = PythonOperator(task_id="ingest", python_callable=print)
                {last_line}
"""


@pytest.fixture
def verify(shaper, dag_file, tmp_path):
    def run(*files, more_of_the_old=""):
        old = dag_file(f"{OWN}{OLD}        {more_of_the_old}")
        profiles = old.read_text().partition("profiles_yml_filepath=")[2].partition(")")[0]
        paths = [
            dag_file(OWN + NEW.format(dag_ids=dag_ids, last_line=line).replace("PROFILES", profiles), f"new{number}.py")
            for number, (dag_ids, line) in enumerate(files)
        ]
        folder = write_project(tmp_path, NODES)
        hourly = {"id": "hourly", "schedule": "@hourly", "select": ["path:models/*/fast"], "no_wait": ["nightly"]}
        write_config(tmp_path, hourly, {"id": "nightly", "schedule": "0 3 * * *"})
        shaper("shape", folder / "manifest.json", *LAYER_FLAGS, *DEPLOYMENT, "--out", folder / "shop.plan")
        return shaper("verify", old, *paths, "--format=json").json

    return run


def test_the_same_tasks_with_every_wait_kept_or_waived(verify):
    proof = verify((["hourly"], "ingest >> dbt"), (["nightly"], "ingest >> dbt"))
    assert (proof["differences"], proof["not_compared"], proof["successors"]) == ([], [], ["hourly", "nightly"])
    assert "2 linked DAGs, with every wait for data kept, but for 1 that no_wait waives" in proof["verdict"]
    assert proof["waived"] == [
        {
            "dag_id": "hourly",
            "task_id": "silver.priced_run",
            "upstream_dag_id": "nightly",
            "upstream_task_id": "bronze.rates_run",
        }
    ]
    assert "run in several DAGs, each for its own: ingest." in " ".join(proof["notes"])


def test_a_lost_wait_and_a_changed_argument(verify):
    cut = "dag.get_task('wait_for_hourly_bronze').external_task_ids.pop(); dag.get_task('gold.revenue_run').retries = 9"
    cut += "; dag.get_task('wait_for_hourly_silver').external_task_ids[:] = ['silver.gone']"
    proof = verify((["hourly"], "ingest >> dbt"), (["nightly"], cut))
    messages = {difference["message"] for difference in proof["differences"]}
    assert messages >= {
        "gold.revenue_run: retries was 0, and is 9.",
        "gold.revenue_run no longer waits for silver.priced_run of hourly.",
        "gold.shelves_run no longer waits for bronze.orders.test of hourly.",
        "wait_for_hourly_silver waits for silver.gone of hourly, which no new file has.",
        "bronze.stock_run no longer waits for ingest.",
    }


EARLY = "own('batch') >> ingest; (branch := own('branch', make=BranchPythonOperator)) >> ingest"
LATE = (
    "own('pull', '{{ ti.xcom_pull(task_ids=\"batch\") }}'); own('beside', '{{ ti.xcom_pull(task_ids=\"pull\") }}'); "
    "own('named', '{{ dag.dag_id }}'); own('table', dag.dag_id + '__report'); "
    "dag.get_task('gold.revenue_run') >> own('alert', trigger_rule='one_failed'); "
    "dag.get_task('gold.revenue_run') >> own('worked_out', '{{ ti.xcom_pull(params.source) }}'); "
    "own('tests', '{% if dag.dag_id %}1{% endif %}'); own('formats', '{dag.dag_id}'); "
    "own('by_name', lambda ti: [getattr(ti, key) for key in ('dag_id', 'task_id')]); "
    "own('given', own('gives').output); own('starts', 'airflow dags trigger warehouse')"
)


def test_what_no_sensor_stands_in_for_is_named(verify):
    soft = "dag.get_task('wait_for_hourly_bronze').soft_fail = True"
    files = (["hourly"], f"ingest >> dbt; {EARLY}"), (["nightly"], f"ingest >> dbt; {LATE}; {soft}")
    proof = verify(*files, more_of_the_old=f"{EARLY}; {LATE}")
    assert {(place["task_id"], place["argument"]) for place in proof["not_compared"]} == {
        *(("tests", "op_args"), ("formats", "op_args"), ("by_name", "op_args")),
        ("ingest", "its place in the order"),
        *(("pull", "op_args"), ("named", "op_args"), ("alert", "trigger_rule"), ("branch", "its work")),
        *(("wait_for_hourly_bronze", "soft_fail"), ("worked_out", "op_args"), ("starts", "op_args")),
    }
    assert [difference["task_id"] for difference in proof["differences"] if difference["argument"]] == ["table"]


def test_other_ways_to_read_the_id_or_an_xcom(verify, tmp_path):
    (tmp_path / "upload.sh").write_text("aws s3 cp rows.csv s3://lake/$AIRFLOW_CTX_DAG_ID/")
    tasks = (
        "own('braces', '{{ \"{}/{}\".format(dag.dag_id, ds) }}'); own('printed', '{{ dag }}'); "
        "own('nested', '{{ dict(a={1: {2: 3}}, b=dag.dag_id) }}'); own('after', '{{ ds }} dag_id'); "
        "own('key', lambda ti: ti.key); own('as_text', lambda dag: str(dag)); own('day', lambda ti: str(ti.ds)); "
        "own('by_key', lambda **context: str(context['dag'])); own('link', lambda ti: ti.log_url); "
        "own('dumped', lambda dag_run: dag_run.model_dump()['dag_id']); own('unspaced', '{{ds}}, dag_id'); "
        "own('shown', lambda dag: dag.dag_display_name); own('its_key', lambda **context: context['ti'].key); "
        "own('macro', '{{ pull(ti, \"batch\") }}'); "
        "dag.user_defined_macros = {'pull': lambda ti, task_id: ti.xcom_pull(task_id)}"
    )
    early = "own('batch') >> ingest; " + tasks.rpartition("; ")[2]
    files = (["hourly"], f"ingest >> dbt; {early}"), (["nightly"], f"ingest >> dbt; {tasks}")
    proof = verify(*files, more_of_the_old=f"{early}; {tasks}")
    named = {place["task_id"] for place in proof["not_compared"] if place["argument"] == "op_args"}
    assert named == {
        "shown",
        "its_key",
        "braces",
        "printed",
        "nested",
        "key",
        "as_text",
        "by_key",
        "link",
        "dumped",
        "macro",
    }
    assert {place["dag_id"] for place in proof["not_compared"] if "upload.sh" in place["argument"]} == {
        "hourly",
        "nightly",
    }


def test_the_old_id_is_named_beside_a_word_about_dags_and_an_outlet_keeps_its_name(verify):
    tasks = (
        "own('pulls', '{{ ti.xcom_pull(task_ids=\\'pulls\\', dag_id=\\'warehouse\\', key=\\'rows\\') }}'); "
        "own('runs', ['airflow', 'dags', 'trigger', 'warehouse']); own('schema', 'select * from warehouse.orders'); "
        "own('posts', 'http://airflow/api/v2/dags/{{ params.to }}/dagRuns', params={'to': 'warehouse'}); "
        "own('path', '/opt/airflow/dags/run.py warehouse'); own('fills', '$CLI backfill create --dag-id warehouse'); "
        "own('other', 'airflow dags trigger warehouse_copy'); own('marks', outlets=[f'{dag.dag_id}__done'])"
    )
    proof = verify((["hourly"], "ingest >> dbt"), (["nightly"], f"ingest >> dbt; {tasks}"), more_of_the_old=tasks)
    named = {(place["task_id"], place["argument"]) for place in proof["not_compared"]}
    assert named == {("pulls", "op_args"), ("runs", "op_args"), ("posts", "params"), ("fills", "op_args")}
    assert [(found["task_id"], found["argument"]) for found in proof["differences"]] == [("marks", "outlets")]


def test_a_sensor_with_its_readers_lenient_rule_is_no_new_edge(verify):
    lenient = "[setattr(task, 'trigger_rule', 'none_failed') for task in dag.tasks]"
    files = ((["hourly", "nightly"], f"ingest >> dbt; {lenient}"),)
    messages = [found["message"] for found in verify(*files, more_of_the_old=lenient)["differences"]]
    assert messages == []


def test_a_copy_s_lost_waits_and_a_path_that_hides_a_failure(verify):
    join = "(erp := own('erp')) >> own('loaded', trigger_rule='all_done') >> ingest"
    old = f"{join}; erp >> dag.get_task('gold.revenue_run') >> own('publish')"
    proof = verify((["hourly", "nightly"], f"{join} >> dbt >> own('publish')"), more_of_the_old=old)
    hidden = "gold.revenue_run waits for erp, but the rules between them no longer hand its state on."
    assert hidden in [found["message"] for found in proof["differences"]]
    named = {(place["dag_id"], place["task_id"]) for place in proof["not_compared"] if "copies" in place["reason"]}
    assert named == {("hourly", "publish"), ("nightly", "publish")}


def test_a_rule_that_a_skip_of_the_file_s_own_task_now_misses_is_named(verify):
    lenient = "dag.get_task('{}').trigger_rule = 'none_failed'".format
    early, late = lenient("silver.priced_run"), lenient("gold.revenue_run")
    for in_nightly, task_id in (("pass", "silver.priced_run"), (late, "wait_for_hourly_silver")):
        files = (["hourly"], f"ingest >> dbt; {early}"), (["nightly"], f"ingest >> dbt; {in_nightly}")
        proof = verify(*files, more_of_the_old=f"{early}; {in_nightly}")
        assert (task_id, "trigger_rule") in {(place["task_id"], place["argument"]) for place in proof["not_compared"]}


def test_a_dag_that_no_file_makes(verify):
    messages = [difference["message"] for difference in verify((["hourly"], "ingest >> dbt"))["differences"]]
    assert "gold.revenue_run is in none of the new DAGs." in messages
