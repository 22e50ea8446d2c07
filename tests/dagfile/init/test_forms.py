"""Each form goes through init's draft and `shape`. Then one `verify` compares all the old files with all the new."""

import ast
import json
import os
import shlex
import shutil
import subprocess
import sys

import cosmos
import pytest

from cosmos_shaper.cli.app import app
from cosmos_shaper.cli.running import child_for
from cosmos_shaper.config.resolve import resolve_settings
from cosmos_shaper.dagfile.child import Question
from cosmos_shaper.dagfile.init.draft import draft, edited
from cosmos_shaper.model.specs import version_in
from tests.dagfile.init.forms import BY_HAND, NAMED_SELECTOR, SAME

IS_NEW_COSMOS = version_in(cosmos.__version__) >= (1, 13)
FORMS = {**SAME, "named_selector": NAMED_SELECTOR} if IS_NEW_COSMOS else SAME
FILE = "dags/dag.py"
SECRET = "correct-horse"


@pytest.fixture(scope="module")
def drafts(tmp_path_factory, dags_folder, head):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(dags_folder(tmp_path_factory.mktemp("forms")).parent)
        patch.setenv("WAREHOUSE_PASSWORD", SECRET)
        sources = {name: (head + body).encode() for name, body in {**FORMS, **BY_HAND}.items()}
        runs, output = child_for(None, "600").ask(FILE, [Question(data, note_calls=True) for data in sources.values()])
        assert [run.full.error for run in runs if run.full.error] == [], output
        yield {name: draft(run, FILE, sources[name], f"{name}.toml") for name, run in zip(sources, runs, strict=True)}


@pytest.fixture(scope="module")
def proof(drafts, head):
    old, new = "", ""
    for name, body in FORMS.items():
        found = drafts[name]
        assert not found.by_hand
        for plan in found.plans:
            with open(plan.config_file, "w", encoding="utf-8") as config:
                config.write(plan.config)
            for command in plan.commands:
                program, *arguments = shlex.split(command.replace("dag.plan", f"{name}.plan"))
                shutil.copy(*arguments) if program == "cp" else app(arguments, standalone_mode=False)
        old += head + body
        new += edited((head + body).encode(), FILE, found.imports, found.edits).replace("dag.plan", f"{name}.plan")
    for path, text in (("dags/old.py", old), ("dags/new.py", new)):
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    command = [sys.executable, "-m", "cosmos_shaper", "verify", "dags/old.py", "dags/new.py", "--format=json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def code_of(found):
    return "".join(edit.code for edit in reversed(found.edits))


@pytest.mark.parametrize("name", FORMS)
def test_verify_passes(proof, drafts, name):
    dags = {dag_id for plan in drafts[name].plans for dag_id in plan.dags}
    assert dags
    assert all(dag_id.startswith(name) for dag_id in dags)
    assert "DbtLayers(" in code_of(drafts[name])
    remarks = [found for found in proof["differences"] + proof["not_compared"] if found["dag_id"] in dags]
    # All forms share one file, and the plan of by_a_flag holds its flag's value of today.
    assert [found["argument"] for found in remarks] == ["the environment variable WITH_GOLD"] * len(dags)


def test_the_proof_covers_every_form(proof):
    assert proof["passed"]
    assert proof["before"]["tasks"] > 10 * len(FORMS)


@pytest.mark.parametrize(
    ("name", "order"),
    [
        *(
            (name, {"bronze": (), "silver": ("bronze",), "gold": ("silver",)})
            for name in (
                "chained",
                "inline",
                "chain_call",
                "loop",
                "by_name",
                "drop_in",
                "partly_nested",
                "task_between",
            )
        ),
        ("lists", {"bronze": (), "finance": ("bronze",), "rest": ("bronze",), "gold": ("finance", "rest")}),
        ("side_by_side", {"bronze": (), "silver": (), "gold": ()}),
        ("lenient_task_between", {"bronze": (), "silver": (), "gold": ("silver",)}),
        ("empty_layer", {"bronze": (), "silver": ("bronze",), "gold": ("silver",), "platinum": ("gold",)}),
    ],
)
def test_the_config_has_the_order(drafts, tmp_path, name, order):
    """`verify` would pass too if the joins had stayed in the file."""
    (plan,) = drafts[name].plans
    (tmp_path / "config.toml").write_text(plan.config)
    layers = resolve_settings(str(tmp_path / "config.toml"), {}, {}).layers
    before = [(), *((layer.name,) for layer in layers)]
    after = {layer.name: before[number] if layer.after is None else layer.after for number, layer in enumerate(layers)}
    assert after == order


@pytest.mark.parametrize(
    ("name", "joins"),
    [
        ("chained", ["start >> dbt >> end"]),
        ("inline", ["EmptyOperator(task_id='end') << dbt << EmptyOperator(task_id='start')"]),
        ("chain_call", ["chain(EmptyOperator(task_id='start'), dbt, EmptyOperator(task_id='end'))"]),
        ("side_by_side", ["EmptyOperator(task_id='start') >> dbt >> EmptyOperator(task_id='end')"]),
        (
            "lenient_task_between",
            ["dbt['bronze'] >> EmptyOperator(task_id='audit', trigger_rule='all_done') >> dbt['silver']"],
        ),
        *((name, []) for name in ("lists", "loop", "by_name", "drop_in", "options", "helper_module")),
    ],
)
def test_only_the_joins_to_the_user_s_tasks_stay(drafts, head, name, joins):
    tree = ast.parse(edited((head + FORMS[name]).encode(), FILE, drafts[name].imports, drafts[name].edits))
    (block,) = (node for node in tree.body if isinstance(node, ast.With))
    assert [ast.unparse(node) for node in ast.walk(block) if isinstance(node, ast.Expr | ast.For)] == joins


def test_the_call_keeps_the_user_s_expressions(drafts):
    assert 'os.getenv("DBT_TARGET", "dev")' in code_of(drafts["helper_module"])
    assert "from team import RETRIES" in drafts["helper_module"].imports
    assert '"silver": {"operator_args": LAYERS["silver"]}' in code_of(drafts["loop"])
    assert 'operator_args={"vars": {"tenant": tenant}}' in code_of(drafts["tenants"])
    assert 'overrides={"gold": {"operator_args": {"pool": "märts"}}}' in code_of(drafts["chained"])
    assert [name for name, found in drafts.items() if os.getcwd() in repr(found) or SECRET in repr(found)] == []


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("with_a_converter", "silver: node_converters"),
        ("read_otherwise", "only dbt picks audit_log" if IS_NEW_COSMOS else None),
        ("lenient_task_between", "leaves the two unordered"),
        ("loop_from_a_task", "still joins layers"),
        ("subclass_and_partial", "today's value of arguments"),
        ("tenants", "computes a selection"),
        ("by_a_flag", "decides which groups"),
        ("same_name_twice", "several groups are named dbt"),
        ("chained", None),
        ("loop", None),
        ("decorated", None),
    ],
)
def test_what_a_plan_cannot_express_is_named(drafts, name, said):
    remarks = [*drafts[name].notes, *drafts[name].left_alone]
    assert [said in remark for remark in remarks] == ([True] if said else [])


@pytest.mark.skipif(not IS_NEW_COSMOS, reason="Older Cosmos picks a package's models by path, as dbt does.")
def test_a_package_s_models_are_kept_out_without_naming_each_file(drafts):
    (plan,) = drafts["read_otherwise"].plans
    assert '"path:models,package:shop"' in plan.config


@pytest.mark.parametrize("reason", BY_HAND)
def test_an_edit_that_cannot_be_written_gets_the_config_and_the_call(drafts, reason):
    (plan,), (hand,) = drafts[reason].plans, drafts[reason].by_hand
    assert (plan.layers, drafts[reason].edits) == (["bronze", "silver"], [])
    assert reason in hand.reason
    assert {keyword.arg for keyword in ast.parse(hand.call).body[0].value.keywords} >= {"plan", "project_config"}
