"""Each script is loaded three times: as it is, again, and with `@@` edited."""

import importlib
import sys
import textwrap
from pathlib import Path

import pytest

from typed_evals.core.fingerprint import fingerprint

PRELUDE = """
import argparse, collections, dataclasses, enum, functools, pathlib, re, string, types, typing
from unittest.mock import Mock
from pydantic import BaseModel, ConfigDict, Field
from typed_evals import strict_json
"""
AGENT = "class A:\n def __init__(s, p): s.p = p\n"
EVALUATOR = "from typed_evals.evaluators import Evaluator\nimport dataclasses\n@dataclasses.dataclass\n"

SCRIPTS = {
    "constant": "P = '@@'\ndef f(x): return P",
    "private class constant": "class A:\n _P = '@@'\n def __call__(s, x): return s._P\nf = A()",
    "base class": "class B:\n def g(s): return '@@'\nclass A(B):\n def g(s): return super().g()\nf = A().g",
    "unused setter": AGENT + " def set(s, p): s.p = p\n def __call__(s, x): return s.p\nf = A('@@')",
    "unused setter, out of sight": AGENT + " def put(s, p): s.p = p\na = A('@@')\ndef f(x): return vars(a)",
    "another instance": AGENT + "a = A('@@')\ndef f(x): return A(x).p + a.p",
    "property": AGENT + " @property\n def q(s): return s.p\na = A('@@')\ndef f(x): return a.q",
    "slots": "class A:\n __slots__ = ('p',)\na = A(); a.p = '@@'\ndef f(x): return a.p",
    "by name": "P = '@@'\nclass A:\n def on_a(s): return P\n def __call__(s, x): return getattr(s, x)()\nf = A()",
    "format of an attribute": AGENT + "a = A('@@')\ndef f(x): return '{a.p}'.format(a=a)",
    "linked objects": AGENT + "a = A(A(A('@@')))\ndef f(x):\n n = a\n while x: n = n.p\n return n",
    "constructor": "class A:\n def __init__(s): s.i = iter(['@@'])\n def __call__(s, x): return next(s.i)\nf = A()",
    "beside a counter": AGENT + " n = 0\n def __call__(s, x):\n  s.n += 1; return s.p\nf = A('@@')",
    "beside a counted key": "C = {'n': 0, 'p': '@@'}\ndef f(x):\n C['n'] += 1; return dict(**C)",
    "setdefault": "C = {'p': '@@'}\ndef f(x):\n C.setdefault('t', 0); return C['p']",
    "changed copy": "C = {'p': '@@'}\ndef g(c, x):\n c = dict(c); c[x] = 1; return c\ndef f(x): return g(C, x)",
    "grown copy": "M = ['@@']\ndef f(x):\n m = M.copy(); m.append(x); m += [x]; return m",
    "conversation": "M = [{'role': 'system', 'content': '@@'}]\ndef f(x):\n M.append(x); return str(M)",
    "first message": "M = ['@@']\ndef f(x):\n M.append(x); return M[0]",
    "namespace": "a = argparse.Namespace(p='@@')\ndef f(x): return a.p",
    "mapping proxy": "T = types.MappingProxyType({'a': '@@'})\ndef f(x): return T['a']",
    "chain map": "T = collections.ChainMap({'a': '@@'})\ndef f(x): return T['a']",
    "default dict": "T = collections.defaultdict(str, a='@@')\ndef f(x): return T[x]",
    "named tuple": "T = collections.namedtuple('T', 'p')('@@')\ndef f(x): return T.p",
    "set": "T = {'@@', 'b', ('c', 1)}\ndef f(x): return x in T",
    "table": "T = [{'a': '@@' if n == 700 else ''} for n in range(2000)]\ndef f(x): return T[x]",
    "enum": "class P(enum.Enum):\n S = '@@'\ndef f(x): return P.S.value",
    "enum member": "class P(enum.StrEnum):\n S = '@@'\nS = P.S\ndef f(x): return S",
    "template": "T = string.Template('@@')\ndef f(x): return T.substitute()",
    "jinja": "import jinja2\nT = jinja2.Template('@@')\ndef f(x): return T.render()",
    "format method": "f = '@@{}'.format",
    "get method": "f = {1: '@@'}.get",
    "mock": "f = Mock(return_value='@@')",
    "mock's effect": "f = Mock(side_effect=lambda x: '@@')",
    "partial": "def g(x, p): return p\nf = functools.partial(g, p='@@')",
    "cached helper": "@functools.cache\ndef g(): return '@@'\ndef f(x): return g()",
    "function attribute": "def f(x): return f.p\nf.p = '@@'",
    "tool's annotation": "def t(a: typing.Literal['@@']): ...\ndef f(x): return print(tools=[t])",
    "description": "class O(BaseModel):\n a: str = Field(description='@@')\ndef f(x): return O.model_json_schema()",
    "docstring": "class O(BaseModel):\n '@@'\ndef f(x): return print(O)",
    "config": "class O(BaseModel):\n model_config = ConfigDict(title='@@')\nf = strict_json(O)",
    "constraint": "class O(BaseModel):\n a: str = Field(pattern='@@')\nf = strict_json(O)",
    "annotated": "f = strict_json(list[typing.Annotated[str, Field(pattern='@@')]])",
    "nested": "class I(BaseModel):\n a: typing.Literal['@@']\nclass O(BaseModel):\n i: I | None\nf = strict_json(O)",
    "forward": "class O(BaseModel):\n i: list['I']\nclass I(BaseModel):\n a: str = '@@'\nf = strict_json(O)",
    "typed dict": "class O(typing.TypedDict):\n a: typing.Literal['@@']\nf = strict_json(O)",
    "model": "from typed_evals import Model\nm = Model('openai:x', stop=['@@'])\ndef f(x): return m.complete(x)",
    "sliced conversation": "M = ['@@']\ndef f(x):\n M.append(x); return M[-9:]",
    "joined conversation": "M = ['@@']\ndef f(x):\n global M\n M = M + [x]; return ' '.join(M)",
    "conversation in a request": "R = {'m': ['@@']}\ndef f(x):\n R['m'].append(x); return print(json=R)",
    "request that is filled in": "R = {'model': '@@'}\ndef f(x):\n R.update(prompt=x); return dict(**R)",
    "key that is got": "C = {'p': '@@'}\ndef f(x):\n C[x] = 1; return C.get('p')",
    "fallback": AGENT + " def __call__(s, x):\n  if x: s.p = 'other'\n  return print(s.p)\nf = A('@@')",
    "registry": "class R:\n def __init__(s): s.t = {}\n def put(s, k, v): s.t[k] = v\n"
    " def __call__(s, x): return s.t[x]\nf = R(); f.put('a', '@@')",
    "beside counters in a table": AGENT + " n = 0\nT = {'a': A('@@')}\ndef f(x):\n T[x].n += 1; return T[x].p",
    "same name on another object": AGENT + "a = A('@@')\ndef f(x):\n x.p = a.p",
    "either object": AGENT + "a, b = A('@@'), A('')\ndef f(x): return (a if x else b).p",
    "in a comprehension": "P = '@@'\nasync def f(x): return [P + each async for each in x if each]",
    "in a handler": "P = '@@'\ndef f(x):\n try: x()\n except OSError: return f'{P!r:>9}'",
    "factory": "@dataclasses.dataclass\nclass S:\n p: list = dataclasses.field(default_factory=lambda: ['@@'])\n"
    "def f(x): return S().p",
    "private": "class S(BaseModel):\n _p: str = ''\n def go(s, x): return s._p\ns = S(); s._p = '@@'\nf = s.go",
    "local": "def make():\n class I(BaseModel):\n  a: str = '@@'\n class O(BaseModel):\n  i: 'I'\n return O\n"
    "f = strict_json(make())",
    "validator": "import pydantic\nclass O(BaseModel):\n good: str\n bad: str\n"
    " @pydantic.field_validator('@@')\n def v(c, x): return x\nf = strict_json(O)",
    "struct": "import msgspec\nclass S(msgspec.Struct):\n p: str = '@@'\ndef f(x): return S().p",
    "struct instance": "import msgspec\nclass S(msgspec.Struct):\n p: str\ns = S('@@')\ndef f(x): return str(s)",
    "default at first use": AGENT + " def go(s, x):\n  if s.p is None: s.p = ''\n  return s.p\nf = A('@@').go",
    "default model": "from typed_evals import Model\nm = Model('openai:@@')\n"
    "def f(x):\n global m\n m = m or Model('openai:x')\n return m.complete(x)",
    "property's setter": AGENT + " t = property(lambda s: s.p)\n @t.setter\n def t(s, p): s.p = p\n"
    " def __call__(s, x): return s.t\nf = A(len('@@'))",
    "item setter": AGENT + " def __setitem__(s, k, v): s.p[k] = v\n def go(s, x): return s.p[x]\nf = A({1: '@@'}).go",
    "cached call": "class A:\n @functools.cache\n def __call__(s, x): return '@@'\nf = A()",
    "single dispatch": "@functools.singledispatch\ndef f(x): ...\nf.register(str, lambda x: '@@')",
    "tool by name": "def t(): return '@@'\ndef f(x): return globals()[x]()",
    "class in a closure": "def make(p):\n def f(x):\n  class C: q = p\n  return C\n return f\nf = make('@@')",
    "path": "P = pathlib.Path('@@')\ndef f(x): return P",
    "text subclass": "class T(str): ...\nP = T('@@')\ndef f(x): return P",
    "pattern": "f = re.compile('@@').findall",
    "mock's child": "c = Mock(); c.chat.create.return_value.text = '@@'\ndef f(x): return c.chat.create(x).text",
    "autospec": "from unittest.mock import create_autospec\nf = create_autospec(lambda x: x, return_value='@@')",
    "installed object": {
        "site-packages/app.py": "class A:\n def __init__(s, p): s._p = p\n def go(s, x): return s._p",
        "main.py": "from app import A\nf = A('@@').go",
    },
    "installed helper": {
        "site-packages/app/__init__.py": "from app import text\ndef f(x): return text.g()",
        "site-packages/app/text.py": "def g(): return '@@'",
        "main.py": "from app import f",
    },
    "dotted module": {"app/prompts.py": "P = '@@'", "main.py": "import app.prompts\ndef f(x): return app.prompts.P"},
    "module by name": {"prompts.py": "P = '@@'", "main.py": "import prompts\ndef f(x): return getattr(prompts, x)"},
    "late import": {
        "app/a.py": "from .deep.b import P",
        "app/deep/b.py": "P = '@@'",
        "main.py": "def f(x):\n from app import a\n return a.P",
    },
    "installed task": {"site-packages/app.py": "def f(x): return '@@'", "main.py": "from app import f"},
    "installed from source": {
        "site-packages/app.py": "def g(x): return '@@'",
        "site-packages/app-1.dist-info/direct_url.json": "{}",
        "site-packages/app-1.dist-info/INSTALLER": "pip",
        "main.py": "import app\ndef f(x): return app.g(x)",
    },
    "installed evaluator": {
        "site-packages/app.py": EVALUATOR + "class Is(Evaluator):\n want: str\n def evaluate(s, c): return s.want",
        "main.py": "from app import Is\nf = [~Is('@@')]",
    },
}


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.syspath_prepend(Path.cwd() / "site-packages")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] in ("main", "app", "prompts")]:
            del sys.modules[name]

    def load(files, text, above=""):
        forget()
        for name, source in (files if isinstance(files, dict) else {"main.py": PRELUDE + files}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(above + textwrap.dedent(source).replace("@@", text))
        importlib.invalidate_caches()
        return importlib.import_module("main").f

    yield load
    forget()


@pytest.mark.parametrize("name", SCRIPTS)
def test_an_edit_is_noticed_and_a_move_is_not(name, load):
    first = fingerprint(load(SCRIPTS[name], "good"))
    # A package is known by its files, and from Python 3.13 the code of a class body holds its line number.
    above = "" if name.startswith("installed") or name == "class in a closure" else "\n# moved\n"
    assert fingerprint(load(SCRIPTS[name], "good", above=above)) == first
    assert fingerprint(load(SCRIPTS[name], "bad")) != first


@pytest.mark.parametrize("name", ["late import", "forward", "mock", "jinja"])
def test_what_the_first_call_loads_changes_nothing(name, load):
    task = load(SCRIPTS[name], "good")
    before = fingerprint(task)
    task('{"i": []}')
    assert fingerprint(task) == before


def test_only_the_attributes_that_a_task_reads_count(load):
    script = "args = argparse.Namespace(model='m', resume='@@')\ndef f(x): return args.model.lower()"
    assert fingerprint(load(script, "")) == fingerprint(load(script, "latest"))


def test_a_module_that_a_task_imports_is_not_run(load):
    files = {"prompts.py": "raise SystemExit('@@')", "main.py": "def f(x):\n import absent, prompts"}
    assert fingerprint(load(files, "a")) == fingerprint(load(files, "a")) != fingerprint(load(files, "b"))


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports are new in Python 3.15")
def test_an_edit_behind_a_lazy_import_is_noticed(load):
    files = {"prompts.py": "P = '@@'", "main.py": "lazy from prompts import P\ndef f(x): return P"}
    assert fingerprint(load(files, "a")) == fingerprint(load(files, "a")) != fingerprint(load(files, "b"))


@pytest.mark.parametrize("edited", ["instructions='@@'", "model_settings={'user': '@@'}", "output_type=O", "tools=[t]"])
def test_the_settings_of_a_librarys_agent_are_noticed(edited, load):
    pytest.importorskip("pydantic_ai")
    script = (
        "from pydantic_ai import Agent\nclass O(BaseModel):\n a: str = '@@'\ndef t(): return '@@'\n"
        f"agent = Agent('test', {edited})\ndef f(x): return agent.run_sync(x).output"
    )
    task = load(script, "good")
    before = fingerprint(task)
    task("hello")
    assert fingerprint(task) == before
    assert fingerprint(load(script, "good")) == before
    assert fingerprint(load(script, "bad")) != before
