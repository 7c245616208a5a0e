"""A task that counts or logs its calls is the same task afterwards."""

import asyncio
import inspect
import sys
import types

import pytest

from typed_evals import Case, Dataset
from typed_evals.core.fingerprint import fingerprint_parts

PRELUDE = """
import asyncio, collections, dataclasses, functools, io, itertools, logging, queue, threading, types
from unittest.mock import AsyncMock, MagicMock, Mock, create_autospec
from pydantic import BaseModel
n, log, counts, lock = 0, [], {}, threading.Lock()
class Stats:
 def __init__(s): s.n, s.seen = 0, []
 def note(s, x): s.n += 1; s.seen.append(x)
stats = Stats()
"""
STATEMENTS = [
    "log.append(x); len(log)",
    "log.extend([x]); log[-1]",
    "log.clear(); log.append(x)",
    "(log if x else []).append(x)",
    "counts[x] = counts.get(x, 0) + 1",
    "counts['n'] = counts.get('n', 0) + 1",
    "counts.setdefault(x, []).append(x)",
    "counts.update(last=x)",
    "counts.update({x: 1})",
    "with lock: stats.n += 1",
    "stats.n = stats.n + 1",
    "stats.last = x",
    "stats.note(x)",
    "s = stats; s.note(x)",
    "for each in [stats]: each.note(x)",
    "[log.append(each) for each in x]",
    "(lambda: stats.note(x))()",
    "try: 1 / 0\n except ZeroDivisionError: log.append(x)\n finally: stats.n += 1",
    "f.n = getattr(f, 'n', 0) + 1",
    "global n; n += 1; str(n)",
]
SCRIPTS = [
    *(f"def f(x):\n {statement}" for statement in STATEMENTS),
    "st = types.SimpleNamespace(n=0)\ndef f(x): st.n += 1",
    "@dataclasses.dataclass\nclass S:\n n: int = 0\nst = S()\ndef f(x): st.n += 1; return dataclasses.asdict(st)",
    "class S(BaseModel):\n n: int = 0\n _m: int = 0\nst = S()\ndef f(x): st.n += 1; st._m += 1; return st",
    "c = collections.Counter()\ndef f(x): c[x] += 1; c.update(x)",
    "c = collections.defaultdict(list)\ndef f(x): c[x].append(1)",
    "c = collections.deque()\ndef f(x): c.append(x)",
    "c = set()\ndef f(x): c.add(x)",
    "c = [0]\ndef f(x): c[0] += 1",
    "c = {'a': {'calls': []}}\ndef f(x): c[x]['calls'].append(x)",
    "c = [{'n': 0} for _ in range(99)]\ndef f(x): c[len(x)]['n'] += 1",
    "c, q, s = itertools.count(), queue.Queue(), io.StringIO()\ndef f(x): q.put(next(c)); print(x, file=s)",
    "out = logging.getLogger('counted')\ndef f(x): out.debug(x)",
    "put = log.append\ndef f(x): put(x)",
    "f = log.append",
    "def f(x):\n log.append(x)\n if log.count(x) > 9 or len(log) > 9 or x not in log or not log: raise OSError",
    "cache = {}\ndef f(x):\n if x not in cache: cache[x.lower() if x else ''] = x\n return cache[x]",
    "c = {'n': 0, 'at': 9}\ndef f(x):\n c['n'] += 1\n return c['n'] > c['at']",
    "c = collections.Counter()\ndef f(x): c[x] += 1; return sum(c.values())",
    "replies = ['a', 'b', 'c']\ndef f(x): return replies.pop(0)",
    "class T:\n now = peak = 0\n def __call__(s, x): s.now += 1; s.peak = max(s.peak, s.now)\nf = T()",
    "class T:\n def __init__(s): s.stats = Stats()\n def __call__(s, x): s.stats.note(x)\nf = T()",
    "from typed_evals.evaluators import Evaluator\nclass E(Evaluator):\n n = 0\n def evaluate(s, c): s.n += 1\n"
    "f = functools.partial(lambda e, x: getattr(e, 'evaluate')(x), E())",
    "f = stats.note",
    "def f(x, seen=[]): seen.append(x)",
    "def make():\n n = 0\n def f(x):\n  nonlocal n; n += 1\n return f\nf = make()",
    "def make():\n n = 0\n def f(x):\n  def g():\n   nonlocal n; n += 1\n  g()\n return f\nf = make()",
    "class T:\n n = 0\n def __call__(s, x): T.n += 1\nf = T()",
    "class T:\n n = 0\n def __call__(s, x): type(s).n += 1; s.__class__.n += 1\nf = T()",
    "class T:\n n = 0\n def __call__(s, x): s.n += 1\nf = T()",
    "class T:\n seen = []\n @classmethod\n def go(c, x): c.seen.append(x)\nf = T.go",
    "class T(Stats):\n async def __call__(s, x): super().note(x)\nf = T()",
    "class T(Stats):\n def __enter__(s): s.n += 1\n def __exit__(s, *_): ...\nt = T()\ndef f(x):\n with t: ...",
    "class T:\n @functools.cached_property\n def c(s): return 1\n def __call__(s, x): return s.c, s\nf = T()",
    "class T(list):\n def note(s, x): s.append(x)\nt = T()\ndef f(x): t.note(x)",
    "app = None\ndef f(x):\n global app\n app = app or Stats()\n app.note(x)",
    "def d(g):\n @functools.wraps(g)\n def w(*a):\n  w.n += 1; return g(*a)\n w.n = 0\n return w\n"
    "class T(Stats):\n @d\n def __call__(s, x): s.note(x)\nf = T()",
    "tools = {'a': lambda x: log.append(x)}\ndef f(x): tools[x](x)",
    "f = Mock(return_value='a')",
    "f = AsyncMock(side_effect=lambda x: log.append(x))",
    "f = Mock(side_effect=['a', 'b', 'c'])",
    "f = create_autospec(lambda x: x)",
    "client = MagicMock()\ndef f(x): return client.chat.create(x).text",
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_calls_leave_the_fingerprint_as_it_was(script, monkeypatch):
    def defined():
        module = types.ModuleType("counting")
        module.__file__ = "counting.py"
        monkeypatch.setitem(sys.modules, "counting", module)
        exec(compile(PRELUDE + script, module.__file__, "exec"), vars(module))
        return module.f

    task = defined()
    before = fingerprint_parts(task)
    for _ in range(2):
        if inspect.iscoroutine(result := task("a")):
            asyncio.run(result)
    assert fingerprint_parts(task) == before
    assert fingerprint_parts(defined()) == before


def test_a_task_that_calls_a_test_server_through_an_sdk_is_resumed(server):
    client = pytest.importorskip("openai").OpenAI(base_url=server.url + "/v1", api_key="x")

    def task(text):
        client.chat.completions.create(model="m", messages=[{"role": "user", "content": text}])
        return server.url

    dataset = Dataset(cases=[Case(inputs="a")])
    first = dataset.evaluate_sync(task)
    assert dataset.evaluate_sync(task, resume="latest").run_id == first.run_id
    assert len(server.requests) == 1
