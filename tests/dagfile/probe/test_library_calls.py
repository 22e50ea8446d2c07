"""Each form is imported with `WORD` as "old", and then as "new"."""

import builtins
import sys
from importlib import import_module, invalidate_caches
from importlib.machinery import SourceFileLoader

import pytest

from cosmos_shaper.dagfile.probe.library_calls import LibraryCalls
from cosmos_shaper.dagfile.probe.telling import HOOK
from cosmos_shaper.dagfile.probe.walk import Walk

HEAD = """\
import atexit, csv, functools, logging, sys, textwrap, own_compat
from textwrap import dedent as tell
from tests.support.dags import EmptyOperator
"""
TELL = "the call of textwrap.dedent"
SETTING = "the setting textwrap.in_a_test"
NAMED = {
    "tell('WORD')": TELL,
    "TEXT = 'WORD'.upper()\ntell(text=TEXT)\nTEXT = None": TELL,
    "def set_up(): tell('')\nif 'WORD' == 'new': set_up()": TELL,
    "def set_up(name):\n if name == 'old': return\n tell('')\nfor step in [set_up]: step('WORD')": TELL,
    "[tell(name) for name in ['WORD', '']]": TELL,
    "class Setup:\n text = 'WORD'\n def apply(self): tell(*[self.text])\nSetup().apply()": TELL,
    "own_compat.wrapping.dedent('WORD')": TELL,
    "from own_compat import dedent\ndedent('WORD')": TELL,
    "textwrap.TextWrapper(initial_indent='WORD').fill('')": "the call of textwrap.TextWrapper.fill",
    "textwrap.in_a_test = 'WORD'": SETTING,
    "textwrap.in_a_test = {}\ntextwrap.in_a_test['WORD'] = 1": SETTING,
    "setattr(textwrap, 'in_a_test', 'WORD')": "the call of textwrap.setattr",
    "class A(csv.excel): delimiter = 'WORD'[0]\ncsv.register_dialect('own', A)": "the call of csv.register_dialect",
    "@atexit.unregister\ndef _(): return 'WORD'": "the call of atexit.unregister",
    "def set_up():\n import string\n string.capwords('WORD')\nset_up()": "the call of string.capwords",
    "KEY = 'WORD'\ntextwrap.in_a_test = {}\ntextwrap.in_a_test[KEY] = 1": SETTING,
    "textwrap.in_a_test: str = 'WORD'": SETTING,
    "textwrap.in_a_test, other = 'WORD', 1": SETTING,
    "textwrap.in_a_test = {'old': 1, 'new': 1}\ndel textwrap.in_a_test['WORD']": SETTING,
    "textwrap.in_a_test = 1\nif 'WORD' == 'new': textwrap.in_a_test += 1\nelse: textwrap.in_a_test -= 1": SETTING,
    "textwrap.in_a_test = table = {}\ntable['a'] = 'WORD'": SETTING,
    "textwrap.in_a_test = []\nfrom textwrap import in_a_test\nin_a_test += ['WORD']": SETTING,
    "'WORD' == 'new' and tell('')": TELL,
    "from own_compat import *\nwrapping.dedent('WORD')\nprint('WORD')\nNAMES.append('WORD')": TELL,
    "from own_compat import conf\nconf.has_option('core', 'WORD')": "the call of airflow.configuration.conf.has_option",
}
PASSED = [
    "for tell in [{}]: tell['a'] = 'WORD'",
    "import copy\nWORD = 1\ncopy.copy(globals())",
    "textwrap.in_a_test = []\ntextwrap.in_a_test[:] = []",
    "print('WORD')\nlogging.getLogger('a').debug('WORD')",
    "text = tell('WORD')",
    "own_compat.NAMES.append('WORD')",
    "def never_called(): tell('WORD')",
    "if __name__ == '__main__': tell('WORD')",
    "WORD = ''\ntell(WORD)",
    "import textwrap as WORD\nWORD.dedent('')",
    "@functools.lru_cache\ndef unused(): return 'WORD'",
    "EmptyOperator(task_id='WORD')",
    "functools.reduce(max, 'WORD')",
]


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """The module of a source, and what it told libraries."""
    calls = LibraryCalls()
    monkeypatch.setattr(SourceFileLoader, "exec_module", SourceFileLoader.exec_module)
    monkeypatch.setattr(builtins, HOOK, None, raising=False)
    monkeypatch.setattr("textwrap.in_a_test", None, raising=False)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_compat.py").write_text(
        "import textwrap as wrapping\nfrom textwrap import dedent\nfrom airflow.configuration import conf\nNAMES = []"
    )
    calls.install()

    def load(source):
        (tmp_path / "own_form.py").write_text(HEAD + source)
        invalidate_caches()
        calls.told.clear()
        module = import_module("own_form")
        calls.restore()
        told = {(name, Walk().describe(given).text) for name, given in calls.told}
        del sys.modules["own_form"], sys.modules["own_compat"]
        return module, told

    return load


@pytest.mark.parametrize("form", [*NAMED, *PASSED])
def test_a_change_to_what_a_library_is_told(imported, form):
    old, new = (form.replace("WORD", word) for word in ("old", "new"))
    assert imported(old)[1] == imported(f"# a comment\n{old}")[1]
    assert {name for name, _ in imported(old)[1] ^ imported(new)[1]} == ({NAMED[form]} if form in NAMED else set())


def test_a_library_still_sees_its_caller_and_a_function_gets_its_code_back(imported):
    source = "import inspect\ndef run(): inspect.stack(0).sort(key=lambda frame: SEEN.append(frame.function) or 0)\n"
    module, told = imported(f"{source}SEEN = []\nrun()")
    assert (module.SEEN[0], len(told) > 0, HOOK in module.run.__code__.co_names) == ("run", True, False)
