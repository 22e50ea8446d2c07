"""Each message that docs/troubleshooting.md quotes is one that the source can give."""

import ast
import re
from functools import cache
from pathlib import Path

import airflow
import pytest

from tests.support.projects import ROOT

AIRFLOW_S, *OURS = (ROOT / "docs" / "troubleshooting.md").read_text().split("\n## ")[1:]


def quoted(section):
    return [message for cell in re.findall(r"^\| (`.*?) \|", section, re.M) for message in re.findall("`(.*?)`", cell)]


@cache
def texts_in(folder):
    """Each string but the docstrings, with `…` for the fields of an f-string."""
    texts = []
    for path in folder.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.JoinedStr):
                texts.append("".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                texts.append(node.value)
    return texts


def is_said(message, folder):
    pattern = re.compile(".+".join(re.escape(words.strip()) for words in message.split("…")))
    return any(map(pattern.search, texts_in(folder)))


@pytest.mark.parametrize("section", OURS, ids=lambda section: section.partition("\n")[0])
def test_our_messages(section):
    assert quoted(section)
    assert [message for message in quoted(section) if not is_said(message, ROOT / "cosmos_shaper")] == []


def test_airflow_s_messages():
    folder = Path(airflow.__file__).parent / "dag_processing"
    assert quoted(AIRFLOW_S)
    assert [message for message in quoted(AIRFLOW_S) if not is_said(message, folder)] == []
