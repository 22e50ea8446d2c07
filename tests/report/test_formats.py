"""Every format, with a file name and a model name that try to be markup."""

import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt

from tests.support.projects import SHARED, node, wide, write_manifest

NAME = "x\"'<img src=x onerror=alert(1)>|[red]*a*_b_[l](u)`{0}`@me\n::error::%0A##[warning]\x1b[31m"
SHOWN = NAME.replace("\n", "\\n").replace("\x1b", "\\x1b")
FILE = "models/bronze/a,b::c\n<d> %.sql"
SPECS = SHARED / "specs"

needs_specs = pytest.mark.skipif(not SPECS.exists(), reason="the schemas are not beside this repository")


@pytest.fixture
def report(shaper, tmp_path):
    hostile = {**node(f"bronze/{NAME}", "s0"), "original_file_path": FILE}
    (tmp_path / "dbt" / "target").mkdir(parents=True)
    (tmp_path / "dbt" / "dbt_project.yml").write_text("")
    write_manifest(tmp_path / "dbt" / "target" / "manifest.json", [*wide(40, 30), hostile, node("bronze/old", "s1")])
    (tmp_path / "cosmos-shaper.toml").write_text('waivers = [{code="backward-edge", nodes="old", reason="<known>"}]')

    def render(format):
        run = shaper("check", "dbt/target/manifest.json", "--format", format)
        assert run.code == 1, run.err
        return run.out

    return render


def test_text(report, monkeypatch):
    text = report("text")
    assert text.startswith("Failed: 2 errors, 1 warning, 1 accepted.")
    assert [line.split()[0] for line in text.splitlines() if len(line) > 80] == ["cosmos-shaper"]  # to be pasted
    assert "[red]" in text
    assert not re.search(r"\x1b|^\s*::|##\[", text, re.MULTILINE)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "31m" in report("text").replace("\\x1b[31m", "")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "31m" not in report("text").replace("\\x1b[31m", "")


def test_json(report):
    (finding,) = (each for each in json.loads(report("json"))["findings"] if each["code"] == "backward-edge")
    assert (finding["nodes"][0], finding["file"]) == (f"model.shop.{NAME}", FILE)


def test_github(report):
    verdict, *lines = report("github").splitlines()
    parsed = [re.fullmatch(r"::(error|warning|notice) (.*?)::(.*)", line).groups() for line in lines]
    assert (verdict[:6], [level for level, *_ in parsed]) == ("Failed", ["error", "error", "warning"])
    properties = {key: unquote(value) for key, value in (each.split("=") for each in parsed[1][1].split(","))}
    assert properties == {"file": f"dbt/{FILE}", "line": "1", "title": "backward-edge"}
    assert unquote(parsed[1][2]).startswith(SHOWN)


def test_sarif(report):
    (run,) = json.loads(report("sarif"))["runs"]
    assert {each["ruleId"] for each in run["results"]} == {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    places = [each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for each in run["results"]]
    assert [unquote(each) for each in places[1:3]] == [f"dbt/{FILE}", "dbt/target/manifest.json"]
    assert r"\[l\](u)`{{0}}`" in run["results"][1]["message"]["text"]
    assert [each["level"] for each in run["results"]] == ["error", "error", "warning"]  # not the waived one
    assert all(rule["fullDescription"]["text"] for rule in run["tool"]["driver"]["rules"])


@needs_specs
def test_sarif_follows_its_schema(report):
    schema = json.loads((SPECS / "sarif-schema-2.1.0.json").read_text())
    jsonschema.validate(json.loads(report("sarif")), schema, format_checker=jsonschema.FormatChecker())


def test_junit(report):
    (suite,) = ElementTree.fromstring(report("junit"))
    counted = [len(suite.findall(path)) for path in ("testcase", "testcase/failure", "testcase/skipped")]
    assert counted == [int(suite.get(key)) for key in ("tests", "failures", "skipped")] == [5, 2, 1]
    assert suite.findall("testcase/failure")[1].get("message").startswith(SHOWN)


@needs_specs
def test_junit_follows_its_schema(report):
    xmlschema = pytest.importorskip("xmlschema", reason="only the newest stack pins xmlschema")
    xmlschema.validate(report("junit"), str(SPECS / "junit-10.xsd"))


def test_markdown(report):
    tokens = MarkdownIt("commonmark").enable("table").parse(report("markdown"))
    (item,) = (token for token in tokens if token.type == "inline" and "needs s0" in token.content)
    assert {child.type for child in item.children} <= {"text", "text_special"}
    assert "".join(child.content for child in item.children).replace("\u200b", "").startswith(SHOWN)
    before, after = (token.content for token in tokens if token.info == "mermaid")
    assert '-->|"1,260 edges"|' in before
    assert '-->|"72 edges, buffer"|' in after
    assert '-.->|"2 backward"|' in after


@pytest.mark.parametrize("format", ["sarif", "gitlab"])
def test_fingerprints_are_distinct_and_outlast_a_change_elsewhere(shaper, tmp_path, format):
    def fingerprints(nodes):
        found = shaper("check", write_manifest(tmp_path / "m.json", nodes), "--max-tasks=9", "--format", format).json
        if format == "gitlab":
            return [issue["fingerprint"] for issue in found]
        return [result["partialFingerprints"]["primaryLocationLineHash"] for result in found["runs"][0]["results"]]

    early = [node("bronze/x", "s0", "s1"), node("bronze/y", "s0")]
    before, after = fingerprints([*wide(40, 30), *early]), fingerprints([*wide(50, 30), *early, node("bronze/a", "s2")])
    assert len(set(before)) == len(before) == 5
    assert set(before) < set(after)


def test_gitlab_s_code_quality(report):
    issues = json.loads(report("gitlab"))
    assert [issue["severity"] for issue in issues] == ["major", "major", "minor"]
    assert issues[1]["location"] == {"path": f"dbt/{FILE}", "lines": {"begin": 1}}
    assert (issues[1]["check_name"], issues[1]["description"][: len(SHOWN)]) == ("backward-edge", SHOWN)
    assert issues[2]["location"]["path"] == "dbt/target/manifest.json"


def test_github_s_first_annotations_have_each_cause(shaper, tmp_path):
    nodes = [*wide(1, 2), *(node(f"bronze/r{number}", "s0") for number in range(12)), node("bronze/z", "s1")]
    _, first, second, *_ = shaper(
        "check", write_manifest(tmp_path / "m.json", nodes), "--format=github"
    ).out.splitlines()
    assert "needs s0" in first and "needs s1" in second


def test_html(report, page_of):
    page = page_of(report("html"))
    assert not page.locator("img").count()
    assert {"1,260 edges", "72 edges, buffer"} <= set(page.locator("svg .label").all_text_contents())
    colours = page.locator(".arrow").evaluate_all("(all) => all.map((each) => getComputedStyle(each).stroke)")
    assert len(set(colours)) == 3
    assert page.locator("#path li").count() == 2
    page.select_option("#kind", "error backward-edge")
    assert SHOWN in page.locator("#list li:visible").text_content()
    page.select_option("#kind", "")
    page.fill("#search", "OLD s1")
    assert page.locator("#count").text_content() == "1 of 4"
