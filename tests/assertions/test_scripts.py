import os
import shutil
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from typed_evals.core.errors import SetupError
from typed_evals.core.fingerprint import fingerprint
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.scripts import ScriptError, inline_script, load_script, load_transform

HERE = Where("the test")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs node")
needs_ruby = pytest.mark.skipif(not shutil.which("ruby"), reason="needs ruby")
AWKWARD = ["中文 😀", "a\0b\r\n\u2028\x1e", "x" * 300_000, {"a": [1, 2.5, None, False]}]


@pytest.fixture
def project(tmp_path):
    def make(files=None, **env):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        return Project(tmp_path, {**os.environ, **env})

    return make


@pytest.fixture(scope="module")
def other_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=os.name != "nt")
    return str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))


def js(project, code):
    return inline_script(project, "javascript", code, ("output", "context"), HERE)


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("output.length;", 3),
        ("output.length // characters", 3),
        ("{ a: output }", {"a": "a;b"}),
        ("const parts = output.split(';'); parts.join(';') === 'a;b'", True),
        ("const n = 2; return n", 2),
        ("output.includes('a') &&\n  output.includes('b')", True),
        ("function twice(x) { return x + x }\nreturn twice(output)", "a;ba;b"),
        ("(text, given) => text + given.n", "a;b1"),
        ("await new Promise((done) => setTimeout(() => done(7), 5))", 7),
        ("process.env.COLOUR", "red"),
        ("undefined", None),
    ],
)
def test_inline_javascript_needs_no_node(project, code, result):
    assert js(project(PATH="", COLOUR="red"), code)("a;b", {"n": 1}) == result


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("len(output)", 1),
        ("len(output) == 1\n", True),
        ("(output +\n 'y')", "xy"),
        ('text = """a\nb"""\nreturn text', "a\nb"),
        ("import re; return bool(re.match('x', output))", True),
        ("json.loads('[1]')", [1]),
    ],
)
def test_inline_python(project, code, result):
    assert inline_script(project(), "python", code, ("output",), HERE)("x") == result


def test_javascript_files_need_no_node(project):
    made = project(
        {
            "lib/words.json": '["a"]',
            "lib/index.js": "exports.words = require('./words'); exports.calls = 0",
            "many.js": "const lib = require('./lib'); exports.count = () => ++lib.calls; exports.all = ()=>lib.words",
            "modern.js": "export const n = await Promise.resolve(2)\nexport default (x) => x * n",
            "data.cjs": "module.exports = [{vars: {a: 1}}]",
            "provider.mjs": "export default class {constructor(o) {this.o = o} callApi(p) {return this.o.id + p}}",
        },
        PATH="",
    )
    assert [load_script(made, "file://many.js:count", HERE)() for _ in range(2)] == [1, 2]
    assert load_script(made, "file://many.js:all", HERE)() == ["a"]
    assert load_script(made, "modern.js", HERE)(4) == 8
    assert load_script(made, "data.cjs", HERE)() == [{"vars": {"a": 1}}]
    assert load_script(made, "provider.mjs", HERE, method="callApi", construct=[{"id": "a"}])("b") == "ab"


@pytest.mark.parametrize(
    "code",
    [
        "try { new URL(output); return true } catch { return false }\n",
        "require('fs')",
        "try { fetch(output) } catch {}\nreturn await false",
        "(1e3).toLocaleString()",
        "/(a)/.test(output) && RegExp.$1 === 'a'",
    ],
)
def test_what_the_engine_lacks_is_an_error_even_when_caught(project, code):
    with pytest.raises(ScriptError, match="needs Node"):
        js(project(PATH=""), code)("http://a.test")


@needs_node
def test_prose_that_names_a_global_of_node_does_not_start_it(project):
    assert js(project(), "'Response is ' + typeof clearInterval")("") == "Response is undefined"
    assert js(project(), "new Response('') && typeof clearInterval")("") == "function"


@needs_node
def test_node_is_used_for_what_needs_it(project):
    made = project(
        {
            "node_modules/shout.js": "exports.shout = (x) => x.toUpperCase()",
            "a.js": "const {shout} = require('shout'); module.exports = (x) => { console.log('{'); return shout(x) }",
            "b.mjs": "import {basename} from 'node:path'\nexport const name = async (x) => basename(x)",
        }
    )
    assert js(made, "new URL(output).host")("http://a.test/x") == "a.test"
    assert load_script(made, "a.js", HERE)("é") == "É"
    assert load_script(made, "b.mjs:name", HERE)("a/b") == "b"
    assert load_script(made, "package:shout:shout", HERE)("a") == "A"


@needs_node
def test_typescript_imports_need_no_suffix(project):
    made = project({"a.ts": "import {n} from './b'\nexport default (x: number) => x * n", "b.ts": "export const n = 2"})
    if not js(made, "process.features.typescript && !!require('module').registerHooks")():
        pytest.skip("needs a Node that reads TypeScript")
    assert load_script(made, "a.ts", HERE)(4) == 8


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "from lib import b", "lib/b.py": "from . import c", "lib/c.py": "N = 1"},
        {"evals/a.py": "def f():\n    import app.main", "app/main.py": "N = 1"},
        {"a.js": "require('./lib')", "lib/index.js": "require('../a'); require('./c')", "lib/c.json": "1"},
        {"a.ts": "import {n} from './b.js'", "b.ts": "export const n = 1"},
        {"a.rb": "require_relative 'b'", "b.rb": "N = 1"},
    ],
)
def test_a_fingerprint_covers_the_files_that_a_script_imports(project, files):
    script, *_, helper = files

    def after(edits):
        return fingerprint(load_script(project(edits), script, HERE))

    assert after(files) == after({"unrelated.py": "N = 2"}) != after({helper: files[helper].replace("1", "2")})


ECHOES = {
    "embedded": ("e.js", "exports.echo = (x) => x; exports.edit = (x) => { x.n = 2 }; exports.boom = () => nope"),
    "node": (
        "e.js",
        "require('fs'); exports.echo = x => x; exports.edit = x => { x.n = 2 }; exports.boom = () => nope",
    ),
    "ruby": ("e.rb", "def echo(x)\n puts 1\n x\nend\ndef edit(x)\n x['n'] = 2\n nil\nend\ndef boom\n nope\nend"),
    "python": ("e.py", "async def echo(x):\n print(1)\n return x\ndef edit(x): x['n'] = 2\ndef boom(): nope"),
}


@pytest.mark.parametrize(
    "runtime",
    [
        "embedded",
        "python",
        "other python",
        pytest.param("node", marks=needs_node),
        pytest.param("ruby", marks=needs_ruby),
    ],
)
def test_every_runtime_behaves_alike(project, other_python, runtime):
    name, code = ECHOES[runtime.removeprefix("other ")]
    made = project({name: code}, **({"PROMPTFOO_PYTHON": other_python} if runtime == "other python" else {}))
    echo = load_script(made, f"{name}:echo", HERE)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(echo.call_sync, AWKWARD * 3)) == AWKWARD * 3
    given = {"n": 1}
    assert load_script(made, f"{name}:edit", HERE).call_changing(given) == (None, [{"n": 2}])
    assert given == {"n": 1}
    with pytest.raises((ScriptError, NameError), match="nope"):
        load_script(made, f"{name}:boom", HERE)()
    with pytest.raises(SetupError, match="absent"):
        load_script(made, f"{name}:absent", HERE).prepare()


def test_another_interpreter_is_one_lasting_worker(project, other_python):
    code = "import os, sys\ndef where(): return [os.getpid(), sys.prefix]\ndef die(): os._exit(3)"
    made = project({"a.py": code, "b.py": code}, PROMPTFOO_PYTHON=other_python)
    first = load_script(made, "a.py:where", HERE)()
    assert first == load_script(made, "b.py:where", HERE)()
    assert Path(first[1]).samefile(Path(other_python).parent.parent)
    with pytest.raises(ScriptError, match="exit code 3"):
        load_script(made, "a.py:die", HERE)()
    assert load_script(made, "a.py:where", HERE)()[0] not in (first[0], os.getpid())


def test_our_own_interpreter_runs_in_this_process(project):
    made = project({"a.py": "import os\ndef pid(): return os.getpid()"}, PROMPTFOO_PYTHON=sys.executable)
    assert load_script(made, "a.py:pid", HERE)() == os.getpid()


def test_code_that_takes_over_its_process_gets_one_of_its_own(project):
    code = """
import contextlib, io, signal, time
def printed(text):
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with contextlib.redirect_stdout(io.StringIO()) as captured:
        time.sleep(0.01)
        print(text, end="")
    return captured.getvalue()
"""
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(load_script(project({"a.py": code}), "a.py:printed", HERE), "abcd")) == list("abcd")


def test_a_script_that_only_ever_hangs_is_given_up(project):
    script = js(project(TYPED_EVALS_SCRIPT_TIMEOUT="0.02"), "while (true) {}\nreturn 1")
    with pytest.raises(ScriptError, match="hung in every call"):
        for _ in range(100):
            try:
                script()
            except ScriptError as error:
                if "no answer" not in str(error):
                    raise


def test_siblings_of_the_same_name_are_kept_apart(project):
    check = "def get():\n    import helper\n    return helper.NAME"
    files = {f"{name}/check.py": check for name in "abc"} | {f"{name}/helper.py": f"NAME = '{name}'" for name in "abc"}
    made = project(files)
    assert [load_script(made, f"{name}/check.py:get", HERE)() for name in "abcabc"] == list("abcabc")


def test_a_sibling_named_like_a_library_is_the_one_imported(project):
    made = project({"check.py": "import yaml\ndef get(): return yaml.NAME", "yaml.py": "NAME = 'mine'"})
    assert load_script(made, "check.py:get", HERE)() == "mine"


def test_a_later_project_sees_an_edited_helper(project):
    for name in ("old", "newer"):
        made = project({"check.py": "from helper import NAME\ndef get(): return NAME", "helper.py": f"NAME = {name!r}"})
        assert load_script(made, "check.py:get", HERE)() == name


@pytest.mark.parametrize(
    "code",
    [
        "while (output) {}\nreturn 1",
        "try { while (output) {} } catch {}\nreturn 1",
        "await 0\nwhile (output) {}\nreturn 1",
        "output ? /(a+)+$/.test('a'.repeat(50) + 'b') : 1",
        "output ? new Promise(() => {}) : 1",
        "output ? new Promise((done) => setTimeout(done, 1e6)) : 1",
        pytest.param("require('fs')\nwhile (output) {}\nreturn 1", marks=needs_node),
        pytest.param("output ? process.exit(0) : 1", marks=needs_node),
    ],
)
def test_a_hang_or_crash_is_an_error_for_that_call_alone(project, code):
    script = js(project(TYPED_EVALS_SCRIPT_TIMEOUT="0.3"), code)
    with pytest.raises(ScriptError, match=r"no answer within|never settled|exit code"):
        script(True)
    script.time_limit = 30
    assert script(False) == 1


def test_a_transform_must_give_a_value(project):
    assert load_transform(project(), "output.trim()", HERE)(" ", {}) == ""
    with pytest.raises(ScriptError, match="return"):
        load_transform(project(), "const a = 1\noutput.trim()", HERE)(" ", {})


def test_a_missing_interpreter_is_named_before_the_run(project):
    with pytest.raises(SetupError, match="needs `ruby`"):
        inline_script(project(PATH=""), "ruby", "true", (), HERE).prepare()
