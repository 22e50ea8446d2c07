import subprocess
import sys

from tests.support.projects import node, wide, write_manifest


def test_json_has_the_documented_keys(shaper, tmp_path):
    nodes = [*wide(20, 10), node("silver/sales", "b0", "b1", "s0")]
    report = shaper("analyze", write_manifest(tmp_path / "manifest.json", nodes), "--format=json").json
    assert report["format"] == 1
    assert report["groups"][1] == {"name": "silver", "nodes": 11, "tasks": 11, "edges": 1, "roots": 10, "leaves": 10}
    assert report["boundaries"] == [
        {
            "upstream": "bronze",
            "downstream": "silver",
            "direct_edges": 200,
            "shaped_edges": 30,
            "dbt_edges": 2,
            "buffer": "bronze_silver_buffer",
        }
    ]
    assert (report["before"], report["after"]) == ({"tasks": 31, "edges": 201}, {"tasks": 32, "edges": 31})


def test_text_leads_with_the_verdict(shaper, tmp_path):
    big = shaper("analyze", write_manifest(tmp_path / "manifest.json", wide(60, 50)))
    assert big.out.startswith("Plain >> makes 3,000 edges. With 1 buffer, the same order takes 110.")
    assert "bronze >> silver 3,000 110 0" in big.words
    small = shaper("analyze", write_manifest(tmp_path / "manifest.json", wide(3, 3)))
    assert small.out.startswith("This project needs nothing")


def test_shape_says_what_it_changed_and_what_to_paste(shaper, tmp_path):
    run = shaper("shape", write_manifest(tmp_path / "manifest.json", wide(60, 50)), "--out", "it's.plan")
    assert "Added bronze_silver_buffer: 110 edges in place of 3,000." in run.out
    assert 'plan=Path(__file__).parent / "it\'s.plan"' in run.out


def test_the_command_line_imports_no_airflow(tmp_path):
    manifest = write_manifest(tmp_path / "manifest.json", wide(3, 3))
    command = [sys.executable, "-X", "importtime", "-m", "cosmos_shaper", "shape", manifest, "--out=a.plan"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "orjson" in imported
    assert not imported & {"airflow", "cosmos", "libcst", "jinja2", "msgspec"}
