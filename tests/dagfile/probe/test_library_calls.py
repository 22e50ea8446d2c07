"""Each form is run as a DAG file with `WORD` as "old", and then as "new"."""

import sys
from types import ModuleType

import pytest

from cosmos_shaper.dagfile.probe.library_calls import library_calls
from cosmos_shaper.dagfile.probe.walk import Walk

HEAD = "import atexit, csv, logging, os, sys, textwrap\nfrom textwrap import dedent as tell\n"
NAMED = {
    "tell('WORD')": "textwrap.dedent",
    "TEXT = 'WORD'.upper()\ntell(text=TEXT)": "textwrap.dedent",
    "if 'WORD' == 'new': tell('')": "textwrap.dedent",
    "for name in ['WORD', '']:\n try: tell(name)\n finally: pass": "textwrap.dedent",
    "textwrap.TextWrapper(initial_indent='WORD').fill('')": "textwrap.TextWrapper.fill",
    "textwrap.in_a_test = 'WORD'": "textwrap.in_a_test",
    "setattr(textwrap, 'in_a_test', 'WORD')": "textwrap",
    "class Pipe(csv.excel): delimiter = 'WORD'[0]\ncsv.register_dialect('in_a_test', Pipe)": "csv.register_dialect",
    "@atexit.unregister\ndef _(): return 'WORD'": "atexit.unregister",
    "def set_up(text):\n import string\n given = text * 2\n string.capwords(given)\nset_up('WORD')": "string.capwords",
    "class Setup:\n def __init__(self, text='WORD'): tell(text)\ndef make(): return Setup()\nmake()": "textwrap.dedent",
}
PASSED = [
    "print('WORD')\nlogging.getLogger('a').debug('WORD')",
    "text = tell('WORD')",
    "names = []\nnames.append('WORD')",
    "def never_called(): tell('WORD')",
    "tell('') if False else None\n'WORD'",
    "import textwrap as WORD\nWORD.dedent('')",
    "def set_up(text, unused): tell('')\nset_up('', 'WORD')",
    "import functools\n@functools.lru_cache\ndef unused(): return 'WORD'",
    "from airflow.utils.helpers import validate_key\nvalidate_key('WORD')",
]


@pytest.fixture
def changed_names(tmp_path, monkeypatch):
    monkeypatch.setattr("textwrap.in_a_test", None, raising=False)

    def told(source):
        module = ModuleType("a_dag_file")
        module.__file__ = str(tmp_path / "dag.py")
        monkeypatch.setitem(sys.modules, module.__name__, module)
        (tmp_path / "dag.py").write_text(HEAD + source)
        exec(compile(HEAD + source, module.__file__, "exec"), vars(module))
        return library_calls([(module, module.__file__)], Walk()).items()

    def compare(form):
        old, new = (form.replace("WORD", word) for word in ("old", "new"))
        assert told(old) == told(f"# a comment\n{old}")
        return {name for name, _ in told(old) ^ told(new)}

    return compare


@pytest.mark.parametrize("form", NAMED)
def test_a_change_to_what_a_library_is_told(changed_names, form):
    assert changed_names(form) == {NAMED[form]}


@pytest.mark.parametrize("form", PASSED)
def test_a_change_that_leaves_a_library_as_it_was(changed_names, form):
    assert changed_names(form) == set()
