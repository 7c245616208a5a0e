import signal
import sys
import time

import pytest

TOGETHER = "together = threading.Barrier(4)\n"


@pytest.mark.parametrize(
    "source",
    [
        """
@pytest.fixture(scope="module")
def client():
    log("open")
    yield str.upper
    log("close")

@pytest.mark.eval(letters("abcdefgh"), max_concurrency=4)
def test_app(text, client):
    together.wait(20)
    log("call")
    return client(text)
""",
        """
@pytest.fixture(autouse=True)
def client(request):
    first = request.node.name.endswith("[a]")
    first and log("open")
    yield str.upper
    first and log("close")

@pytest.mark.eval(letters("abcdefgh"), max_concurrency=4, share_fixtures=True)
def test_app(text, client):
    together.wait(20)
    log("call")
    return client(text)
""",
        """
@pytest.fixture(scope="module")
def client():
    yield str.upper
    log("close")

@pytest.mark.eval(letters("abcdefgh"), max_concurrency=4, task_factory=True)
async def test_app(client):
    log("open")
    async def task(text):
        await asyncio.to_thread(together.wait, 20)
        log("call")
        return client(text)
    return task
""",
    ],
    ids=["wide fixture", "shared fixture", "factory"],
)
def test_cases_overlap_and_none_outlives_its_fixtures(suite, source):
    suite.write(TOGETHER + source)
    assert suite.run().code == 0
    assert suite.log == ["open", *["call"] * 8, "close"]


def test_each_set_of_parameters_has_its_own_batch(suite):
    suite.write(
        TOGETHER
        + """
@pytest.mark.eval(letters("abcd"))
@pytest.mark.parametrize("change", [str.upper, str.lower])
def test_app(text, change):
    together.wait(20)
    return change(text)
"""
    )
    assert list(suite.run().outcomes.values()) == ["passed"] * 4 + ["failed"] * 4


def test_a_case_with_its_own_fixture_runs_inside_it_on_the_main_thread(suite):
    suite.write("""
        import sqlite3

        @pytest.fixture
        def database(eval_case):
            log(f"open {eval_case.name}")
            if eval_case.name == "c":
                raise OSError("no disk")
            connection = sqlite3.connect(":memory:")
            yield connection
            connection.close()
            log("close")

        @pytest.mark.eval(letters("abc"), share_fixtures=True)
        def test_app(text, database):
            log(text)
            return database.execute("SELECT upper(?)", [text]).fetchone()[0]
    """)
    suite.run()
    assert suite.log == ["open a", "a", "close", "open b", "b", "close", "open c"]
    assert list(suite.statuses.values()) == ["passed", "passed", "error"]


def test_a_task_that_hangs_is_an_error_and_the_rest_finish(suite):
    suite.write("""
        @pytest.mark.eval(letters("ab"), task_timeout=1)
        async def test_app(text):
            await asyncio.sleep(60 if text == "a" else 0)
            return text.upper()
    """)
    assert list(suite.run().outcomes.values()) == ["error", "passed"]


@pytest.mark.parametrize("scope", ["function", "module"])
@pytest.mark.parametrize("plugin", ["anyio.pytest_plugin", "pytest_asyncio.plugin"])
def test_a_task_runs_on_the_loop_of_its_async_fixtures(suite, plugin, scope):
    pytest.importorskip(plugin.partition(".")[0])
    is_anyio = plugin.startswith("anyio")
    suite.write(f"""
        import {"anyio" if is_anyio else "pytest_asyncio"}
        pytestmark = pytest.mark.{"anyio" if is_anyio else f"asyncio(loop_scope={scope!r})"}

        @pytest.fixture(scope="module")
        def anyio_backend():
            return "asyncio"

        @{"pytest.fixture(" if is_anyio else f"pytest_asyncio.fixture(loop_scope={scope!r}, "}scope={scope!r})
        async def loop():
            return asyncio.get_running_loop()

        @pytest.mark.eval(letters("abc"))
        async def test_app(text, loop):
            return text.upper() if loop is asyncio.get_running_loop() and text != "c" else "nope"

        @pytest.mark.eval(letters("a"))
        async def test_plain(text):
            return text.upper()

        async def test_line(loop):
            async def on_the_loop(ctx):
                return loop is asyncio.get_running_loop()
            await assert_output_async("x", on_the_loop)
    """)
    run = suite.run("-p", plugin, "-o", "asyncio_default_fixture_loop_scope=function")
    assert list(run.outcomes.values()) == ["passed", "passed", "failed", "passed", "passed"], run.out


def test_a_rerun_asks_again_and_replaces_the_result(suite):
    pytest.importorskip("pytest_rerunfailures")
    suite.write("""
        asked = []

        @pytest.mark.eval(letters("abc"))
        def test_app(text):
            log(text)
            asked.append(text)
            return "nope" if text == "a" and asked.count("a") == 1 else text.upper()
    """)
    assert suite.run("-p", "pytest_rerunfailures", "--reruns=1").code == 0
    assert sorted(suite.log) == ["a", "a", "b", "c"]
    assert list(suite.statuses.values()) == ["passed"] * 3


@pytest.mark.parametrize("mode", ["load", "loadfile"])
def test_xdist_runs_each_case_once_and_stores_one_gated_report(suite, mode):
    suite.write(f"""
        together = threading.Barrier({2 if mode == "loadfile" else 1})

        @pytest.mark.eval(letters("abcdefgh"))
        def test_app(text):
            log(text)
            together.wait(20)
            return "nope" if text == "c" else text.upper()

        def test_line():
            assert_output((1, b"x"), expected_output=(1, b"x"))
    """)
    run = suite.run_apart("-p", "xdist.plugin", "-n2", f"--dist={mode}", "--evals-min-pass-rate=0.8")
    assert run.code == 0, run.out
    assert sorted(suite.log) == list("abcdefgh")
    assert list(suite.statuses.values()) == ["passed", "passed", "failed", *["passed"] * 6]
    assert suite.report.cases[-1].output == (1, b"x")


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stores_what_had_finished(suite):
    suite.write("""
        @pytest.mark.eval(letters("abcd"), max_concurrency=2)
        def test_app(text):
            log(text)
            time.sleep(100 if text in "ad" else 0)
            return text.upper()
    """)
    process = suite.spawn()
    while len(suite.log) < 4 and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert process.returncode == 2
    assert list(suite.statuses.values()) == ["not_run", "passed", "passed", "not_run"]
    assert not suite.report.info.finished
