"""The tutorial's commands are typed into a shell in order, and print what it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.projects import ROOT

PAGE = ROOT / "docs" / "tutorial.md"


def apply(diff, path):
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != absent) for absent in "+-")
        assert path.read_text().count(old) == 1
        path.write_text(path.read_text().replace(old, new))


def test_each_step_prints_what_the_page_shows(tmp_path, monkeypatch):
    (tmp_path / "cosmos-shaper").symlink_to(ROOT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for language, block in re.findall(r"^```(console|diff)\n(.*?)^```", PAGE.read_text(), re.M | re.S):
        if language == "diff":
            apply(block, Path("dags/warehouse.py"))
            continue
        for step in block.split("$ ")[1:]:
            command, *shown = step.splitlines()
            if command.startswith("cd "):
                monkeypatch.chdir(command.removeprefix("cd "))
                continue
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            assert [line for line in shown if line != "..." and line not in done.stdout.splitlines()] == [], done.stdout
    assert "DbtLayers(" in Path("dags/warehouse.py").read_text()
