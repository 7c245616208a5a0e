from pathlib import Path


def test_an_unrelated_project_is_left_alone(suite):
    Path("no_sockets.py").write_text(
        "import socket\ndef refuse(*_):\n    raise OSError('a socket')\nsocket.socket.connect = refuse\n"
    )
    suite.write(
        """
        import sys
        import pytest

        @pytest.mark.eval("a marker of this project's own")
        def test_nothing_is_loaded():
            ours = {name for name in sys.modules if name.startswith("typed_evals")}
            light = {"", "pytest_plugin", "pytest_plugin.lookout", "core", "core.hosts", "core.run_id"}
            assert {name.partition(".")[2] for name in ours} == light
            assert "@pytest_ar" not in vars(sys.modules["typed_evals.pytest_plugin.lookout"])
            heavy = {"pydantic", "msgspec", "anyio", "httpx", "rich", "yaml", "sqlite3", "opentelemetry", "logfire"}
            assert not heavy & sys.modules.keys()
        """,
        prelude="",
    )
    before = set(Path().iterdir())
    run = suite.run_apart("-p", "no_sockets", "-p", "no:cacheprovider", "-W", "error", "--strict-markers")
    assert run.code == 0, run.out
    assert "typed-evals" not in run.out
    assert set(Path().iterdir()) - before <= {Path("__pycache__")}
